"""lm-eval finds tasks by their YAML files. This writes ours from the registry:

python -m handover_audit.tasks.lm_eval.write_configs
"""

from handover_audit.datasets_gen.measurements import AUDIT, MEASUREMENTS
from handover_audit.datasets_gen.options import task_name
from handover_audit.datasets_gen.tulving.options import NAME as TULVING
from handover_audit.tasks.lm_eval.registration import TASK_FOLDER

_HEADER = "# Written by write_configs.py.\n"


def configs() -> dict[str, str]:
    files = {}
    for suffix in ("", "_ranked"):
        for measurement in MEASUREMENTS:
            name = task_name(measurement) + suffix
            files[name] = f"task: {name}\nclass: !function {__package__}.task.MeasurementTask\n"
        name = TULVING + suffix
        files[name] = f"task: {name}\nclass: !function {__package__}.tulving.TulvingTask\n"
        # No aggregate metrics: lm-eval would weight the per-level ones wrongly.
        group = task_name(None) + suffix
        members = "".join(f"  - {task_name(measurement)}{suffix}\n" for measurement in AUDIT)
        files[group] = f"group: {group}\ntask:\n{members}"
    return {f"{name}.yaml": _HEADER + text for name, text in files.items()}


if __name__ == "__main__":
    for file, text in configs().items():
        (TASK_FOLDER / file).write_text(text, encoding="utf-8")
