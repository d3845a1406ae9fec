# Written by write_configs.py.
task: handover_compaction
class: !function handover_audit.tasks.lm_eval.task.MeasurementTask
