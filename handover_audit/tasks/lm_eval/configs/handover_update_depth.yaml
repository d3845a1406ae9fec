# Written by write_configs.py.
task: handover_update_depth
class: !function handover_audit.tasks.lm_eval.task.MeasurementTask
