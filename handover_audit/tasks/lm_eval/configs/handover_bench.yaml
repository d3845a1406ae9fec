# Written by write_configs.py.
task: handover_bench
class: !function handover_audit.tasks.lm_eval.task.MeasurementTask
