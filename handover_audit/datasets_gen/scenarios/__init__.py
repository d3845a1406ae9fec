"""The shipped scenarios."""

from functools import cache
from pathlib import Path

import yaml

from handover_audit.datasets_gen.scenario import Scenario
from handover_audit.datasets_gen.scenarios.names import MORE_SUBJECTS, SUBJECTS
from handover_audit.errors import InputError

BUILT_IN = ("lockers", "medicines", "support")


@cache
def load_scenario(name_or_path: str) -> Scenario:
    if name_or_path not in BUILT_IN:
        raise InputError(f"No scenario {name_or_path!r}. Choose from {', '.join(BUILT_IN)}.")
    path = Path(__file__).with_name(f"{name_or_path}.yaml")
    data = yaml.safe_load(path.read_text(encoding="utf-8"))
    del data["format_version"]
    shared = data.pop("wording")
    for attribute in data["attributes"]:
        attribute["wording"] = {
            kind: [text] if isinstance(text, str) and kind != "answer" else text
            for kind, text in (shared | attribute.get("wording", {})).items()
        }
        attribute["values"] = [
            {"name": value} if isinstance(value, str) else value for value in attribute["values"]
        ]
    return Scenario(subjects=SUBJECTS, more_subjects=MORE_SUBJECTS, **data)
