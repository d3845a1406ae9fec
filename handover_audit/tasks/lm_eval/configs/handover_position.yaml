# Written by write_configs.py.
task: handover_position
class: !function handover_audit.tasks.lm_eval.task.MeasurementTask
