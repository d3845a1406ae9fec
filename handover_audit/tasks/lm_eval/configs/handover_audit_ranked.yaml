# Written by write_configs.py.
group: handover_audit_ranked
in_audit: true
task:
  - handover_capacity_ranked
  - handover_position_ranked
  - handover_delay_ranked
  - handover_update_depth_ranked
  - handover_eviction_ranked
