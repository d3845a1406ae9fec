"""The data options, which have the same names in the CLI and both frameworks."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from handover_audit.datasets_gen.presets import PresetName
from handover_audit.datasets_gen.scenario import Layout
from handover_audit.errors import InputError

T = TypeVar("T")
Arm = Literal["none", "sheet", "placebo", "restate", "focused", "written"]
ARMS: tuple[str, ...] = get_args(Arm)
LIVE_ARMS = ("focused", "written")
"""Arms whose sheet a model makes at run time."""
Answer = Literal["generate", "rank"]
EVERY = "*"
"""Key of a per-measurement option given without a measurement's name."""
MOST_THREADS = 100_000


def split_items(given: Any) -> list[str]:
    """Frameworks deliver `1,2` as a string, as strings or as numbers, and `4` as a scalar."""
    parts = given if isinstance(given, list | tuple) else [given]
    items = [item.strip() for part in parts for item in str(part).replace(";", ",").split(",")]
    return [item for item in items if item]


def _distinct_items(given: Any) -> list[str]:
    return list(dict.fromkeys(split_items(given)))


def _by_measurement(given: Any) -> dict[str, list[str]]:
    """Read `0,1`, `update_depth=0,1,capacity=8` or a mapping."""
    if isinstance(given, Mapping):
        return {short_name(name): split_items(items) for name, items in given.items()}
    found: dict[str, list[str]] = {}
    name = EVERY
    for item in split_items(given):
        if "=" in item:
            name, _, item = item.partition("=")
        found.setdefault(short_name(name), []).extend(split_items(item))
    return found


def given_for(option: Mapping[str, T], measurement: str) -> T | None:
    return option.get(measurement, option.get(EVERY))


def short_name(task: str) -> str:
    return task.strip().removeprefix("handover_")


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    names = list(known)
    close = get_close_matches(name, names, n=1)
    hint = f" Did you mean '{close[0]}'?" if close else ""
    return InputError(f"There is no {kind} '{name}'.{hint} Choose from: {', '.join(names)}.")


def as_text(given: Any) -> str:
    """Inspect splits a value at its commas, and reads a tag such as 2 as a number."""
    return ",".join(map(str, given)) if isinstance(given, list) else str(given)


class CheckedOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    seed: int = 0
    dataset: Annotated[str, BeforeValidator(as_text), Field(min_length=1)] | None = None
    """A folder from `generate`, or a Hub id, whose rows are run in place of new ones."""
    revision: Annotated[str, BeforeValidator(as_text)] | None = None

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """Options as a user typed them, with None for those left out."""
        for name in given:
            if name not in cls.model_fields:
                raise unknown("option", name, cls.model_fields)
        try:
            options = cls(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            first = error.errors()[0]
            problem = first["msg"].removeprefix("Value error, ")
            raise InputError(f"{first['loc'][0]}: {problem} (got {first['input']!r}).") from None
        if options.revision is not None and options.dataset is None:
            raise InputError("revision: it is a Hub dataset's, so give dataset too.")
        return options


_Count = Annotated[int, Field(ge=0)]
_Positive = Annotated[int, Field(ge=1)]
_PER_MEASUREMENT = BeforeValidator(_by_measurement)
_SOME = Field(min_length=1)


class Options(CheckedOptions):
    """What is left unset comes from the preset, the scenario or the measurement."""

    scenario: str = "lockers"
    filler: str | None = None
    preset: PresetName | None = None
    only: Annotated[tuple[str, ...], BeforeValidator(_distinct_items), _SOME] | None = None
    levels: Annotated[dict[str, Annotated[tuple[_Count, ...], _SOME]], _PER_MEASUREMENT] = {}
    variants: Annotated[dict[str, Annotated[tuple[str, ...], _SOME]], _PER_MEASUREMENT] = {}
    facts: Annotated[dict[str, tuple[_Positive]], _PER_MEASUREMENT] = {}
    arms: Annotated[tuple[Arm, ...], BeforeValidator(_distinct_items), _SOME] | None = None
    threads: Annotated[int, Field(ge=1, le=MOST_THREADS)] | None = None
    questions: _Positive | None = None
    update_slots: _Count | None = None
    layout: Layout | None = None
    window: _Positive | None = None
    """The model's stated context window, in tokens."""
    answer: Answer = "generate"
    send_filler: bool = False
    """Allow a user's own filler to go to an endpoint off this machine."""


def task_name(measurement: str | None) -> str:
    return f"handover_{measurement or 'audit'}"


def describe(options: Options) -> Mapping[str, Any]:
    """The options that were set, as JSON from which the same probes can be made again."""
    return options.model_dump(mode="json", exclude_defaults=True)
