# Written by write_configs.py.
group: handover_audit
task:
  - handover_capacity
  - handover_position
  - handover_delay
  - handover_update_depth
  - handover_eviction
