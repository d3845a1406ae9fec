# Written by write_configs.py.
task: handover_cache_policy
class: !function handover_audit.tasks.lm_eval.task.MeasurementTask
