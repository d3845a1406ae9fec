# Written by write_configs.py.
task: handover_progress_ranked
class: !function handover_audit.tasks.lm_eval.task.MeasurementTask
