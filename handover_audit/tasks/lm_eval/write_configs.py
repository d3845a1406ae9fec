"""lm-eval finds tasks by their YAML files. This writes ours from the registry:

python -m handover_audit.tasks.lm_eval.write_configs
"""

from collections.abc import Iterable, Mapping
from pathlib import Path

from handover_audit.datasets_gen.measurements import AUDIT, MEASUREMENTS
from handover_audit.datasets_gen.options import task_name
from handover_audit.datasets_gen.presets import BENCH
from handover_audit.datasets_gen.tulving.options import NAME as TULVING

TASK_FOLDER = Path(__file__).parent / "configs"
_HEADER = "# Written by write_configs.py.\n"


def measurement_configs(measurements: Iterable[str]) -> dict[str, str]:
    names = (task_name(each) + suffix for each in measurements for suffix in ("", "_ranked"))
    names = (name for name in names if name != f"{task_name(BENCH)}_ranked")
    function = f"{__package__}.task.MeasurementTask"
    return {
        f"{name}.yaml": f"{_HEADER}task: {name}\nclass: !function {function}\n" for name in names
    }


def configs() -> dict[str, str]:
    files = {}
    for suffix in ("", "_ranked"):
        name = TULVING + suffix
        files[name] = f"task: {name}\nclass: !function {__package__}.tulving.TulvingTask\n"
        # lm-eval hands `in_audit` to each member. summary.py gives the group its figures.
        group = task_name(None) + suffix
        members = "".join(f"  - {task_name(measurement)}{suffix}\n" for measurement in AUDIT)
        files[group] = f"group: {group}\nin_audit: true\ntask:\n{members}"
    return {f"{name}.yaml": _HEADER + text for name, text in files.items()} | measurement_configs(
        MEASUREMENTS.built_in
    )


def write(files: Mapping[str, str], folder: Path) -> None:
    for file, text in files.items():
        (folder / file).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    write(configs(), TASK_FOLDER)
