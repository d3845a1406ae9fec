# Written by write_configs.py.
task: handover_delay_ranked
class: !function handover_audit.tasks.lm_eval.task.MeasurementTask
