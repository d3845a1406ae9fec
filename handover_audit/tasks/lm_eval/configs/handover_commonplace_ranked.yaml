# Written by write_configs.py.
task: handover_commonplace_ranked
class: !function handover_audit.tasks.lm_eval.task.MeasurementTask
