"""Load a shipped scenario by name, or a user's own from a file."""

from functools import cache
from pathlib import Path

from handover_audit.datasets_gen.scenario import Scenario
from handover_audit.datasets_gen.scenarios.document import build_scenario, people
from handover_audit.datasets_gen.scenarios.fields import Fault
from handover_audit.datasets_gen.scenarios.table import COLUMNS, table_document
from handover_audit.errors import InputError
from handover_audit.inputs.documents import read_document
from handover_audit.inputs.tables import ignored_columns

__all__ = ["BUILT_IN", "STARTER", "load_scenario", "training_scenario", "unread_columns"]

BUILT_IN = ("lockers", "medicines", "support", "coding")
STARTER = Path(__file__).with_name("starter.yaml")
MOST_BYTES = 1_000_000

_DOCUMENTS = (".yaml", ".yml", ".json")
_TABLES = (".csv", ".tsv", ".txt", ".xlsx")


def load_scenario(name_or_path: str, encoding: str | None = None) -> Scenario:
    if (name := name_or_path.lower()) in BUILT_IN:
        return _built_in(name)
    path = Path(name_or_path)
    if path.suffix.lower() not in _DOCUMENTS + _TABLES:
        raise InputError(
            f"{name_or_path}: not a scenario. Choose {', '.join(BUILT_IN)}, or a file saved as "
            f"{', '.join(_DOCUMENTS + _TABLES)}."
        )
    return _read(path, True, encoding)


def unread_columns(name_or_path: str, encoding: str | None = None) -> list[str]:
    is_table = Path(name_or_path).suffix.lower() in _TABLES
    return ignored_columns(name_or_path, *COLUMNS, MOST_BYTES, encoding) if is_table else []


@cache
def training_scenario() -> Scenario:
    """Of the bench's train split."""
    names = zip(("subjects", "more_subjects"), people("training_names.txt"), strict=True)
    return _built_in("training").model_copy(update=dict(names))


@cache
def _built_in(name: str) -> Scenario:
    return _read(Path(__file__).with_name(f"{name}.yaml"), own=False)


def _read(path: Path, own: bool, encoding: str | None = None) -> Scenario:
    read = read_document if path.suffix.lower() in _DOCUMENTS else table_document
    try:
        return build_scenario(read(path, MOST_BYTES, encoding), path.stem, own)
    except Fault as fault:
        raise InputError(f"{path}, {fault}") from None
