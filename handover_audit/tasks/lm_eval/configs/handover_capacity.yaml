# Written by write_configs.py.
task: handover_capacity
class: !function handover_audit.tasks.lm_eval.task.MeasurementTask
