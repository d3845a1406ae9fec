# Written by write_configs.py.
task: handover_users
class: !function handover_audit.tasks.lm_eval.task.MeasurementTask
