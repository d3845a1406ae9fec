# Written by write_configs.py.
task: tulving_watkins_ranked
class: !function handover_audit.tasks.lm_eval.tulving.TulvingTask
