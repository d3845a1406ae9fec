# Written by write_configs.py.
task: handover_rules_ranked
class: !function handover_audit.tasks.lm_eval.task.MeasurementTask
