# Written by write_configs.py.
group: handover_audit
in_audit: true
task:
  - handover_capacity
  - handover_position
  - handover_delay
  - handover_update_depth
  - handover_eviction
