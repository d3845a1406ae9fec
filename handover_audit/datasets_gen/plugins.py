"""Arms and measurements from outside the package."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.arms.function import FunctionArm, Rewrite
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.measurements.base import Measurement, MeasurementInfo
from handover_audit.errors import InputError
from handover_audit.inputs.code import code_digest, run_file

M = TypeVar("M", bound=type[Measurement])
ENTRY_POINTS = "handover_audit.plugins"
_TAKEN = ("audit", "tulving_watkins")
_registered: list["Added"] = []


class Added(NamedTuple):
    arms: tuple[str, ...] = ()
    measurements: tuple[str, ...] = ()


def register_arm(
    name: str, rewrite: Rewrite, *, label: str | None = None, perfect_record: bool = True
) -> None:
    """`rewrite(messages, facts)` returns the messages to send, given each fact's current value.

    Without `perfect_record` it is given no facts, and is measured as it could be shipped.
    """
    if not callable(rewrite):
        raise InputError(f"The arm '{name}' needs a function of (messages, facts).")
    ARMS.add(name, FunctionArm(name, rewrite, label or f"with {name}", perfect_record))
    _registered.append(Added(arms=(name,)))


def register_measurement(kind: M) -> M:
    """Takes a subclass of Measurement, and returns it so that it can be a decorator."""
    if not (isinstance(kind, type) and issubclass(kind, Measurement)):
        raise InputError(f"register_measurement takes a subclass of Measurement, not {kind!r}.")
    needed = ("name", "levels", *MeasurementInfo.model_fields)
    missing = [field for field in needed if not hasattr(kind, field)]
    if missing := missing + ["threads"] * (kind.threads is Measurement.threads):
        raise InputError(f"The measurement {kind.__name__} lacks: {', '.join(missing)}.")
    if kind.name in _TAKEN or kind.name.startswith("handover_") or kind.name.endswith("_ranked"):
        raise InputError(f"'{kind.name}' would clash with a task's name. Choose another.")
    MEASUREMENTS.add(kind.name, kind())
    _registered.append(Added(measurements=(kind.name,)))
    return kind


def load_plugins(files: Sequence[str] = ()) -> Added:
    """Load the installed plugins and `files`. Returns what the files registered."""
    _load_entry_points()
    added: list[Added] = []
    for path in map(Path, files):
        if path.suffix != ".py" or not path.is_file():
            raise InputError(f"plugin: there is no Python file {path}.")
        added += _load_file(path.resolve(), code_digest(path))
    return Added(
        tuple(name for each in added for name in each.arms),
        tuple(name for each in added for name in each.measurements),
    )


def plugin_digests(arms: Iterable[str], measurements: Iterable[str]) -> dict[str, str]:
    """So that an edited plugin is not resumed with the old one's records."""
    code: dict[str, Callable[..., Any]] = {
        name: MEASUREMENTS[name].threads
        for name in measurements
        if name not in MEASUREMENTS.built_in
    }
    code |= {name: arm.rewrite for name in arms if isinstance(arm := ARMS[name], FunctionArm)}
    return {name: code_digest(each) for name, each in code.items()}


@cache
def _load_file(path: Path, content: str) -> list[Added]:
    """Once for each content, though every task of a run asks for it."""
    before = len(_registered)
    _load(path, partial(run_file, path))
    if len(_registered) == before:
        raise InputError(f"{path} calls neither register_arm nor register_measurement.")
    return _registered[before:]


@cache
def _load_entry_points() -> None:
    """Each names a module that registers as it is imported, or a function that does."""
    for point in entry_points(group=ENTRY_POINTS):
        if callable(loaded := _load(point.name, point.load)):
            _load(point.name, loaded)


def _load(name: object, step: Callable[[], object]) -> object:
    try:
        return step()
    except Exception as error:
        problem = error if isinstance(error, InputError) else repr(error)
        raise InputError(f"Cannot load the plugin {name}: {problem}") from error
