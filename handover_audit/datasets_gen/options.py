"""The data options, which have the same names in the CLI and both frameworks."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from handover_audit.datasets_gen.presets import BENCH, PresetName, TierName
from handover_audit.datasets_gen.scenario import Layout
from handover_audit.errors import InputError, unknown
from handover_audit.inputs.text import check_encoding

T = TypeVar("T")
Answer = Literal["generate", "rank"]
EVERY = "*"
"""Key of a per-measurement option given without a measurement's name."""
PER_MEASUREMENT = ("levels", "variants", "facts")
MOST_THREADS = 100_000
_SCALARS = (str, int, float)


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


def as_text(given: Any) -> str:
    """Inspect splits a value at its commas, and reads a tag such as 2 as a number."""
    return ",".join(map(str, given)) if isinstance(given, list) else str(given)


def as_list(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


Typed = Annotated[str, BeforeValidator(as_text)]
Paths = Annotated[tuple[Typed, ...], BeforeValidator(as_list)]


class OptionError(InputError):
    def __init__(self, option: str, message: str) -> None:
        super().__init__(message)
        self.option = option


class CheckedOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", protected_namespaces=())

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """Options as a user typed them, with None for those left out."""
        for name in given:
            if name not in cls.model_fields:
                raise unknown("option", name, cls.model_fields)
        try:
            return cls(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            first = error.errors()[0]
            problem = first["msg"].removeprefix("Value error, ")
            name = str(first["loc"][0])
            # Settings that are misplaced or mistyped may hold a key under any name.
            is_settings = first["type"] == "dict_type" or not isinstance(first["input"], _SCALARS)
            got = "" if is_settings else f" (got {first['input']!r})"
            raise OptionError(name, f"{name}: {problem}{got}.") from None


class SharedOptions(CheckedOptions):
    """Those of both the measurements and the Tulving-Watkins test."""

    dataset: Annotated[Typed, Field(min_length=1)] | None = None
    """A folder from `generate`, or a Hub id, whose rows are run in place of new ones."""
    revision: Typed | None = None
    encoding: Annotated[Typed, AfterValidator(check_encoding)] | None = None
    """Of the user's text files that are not UTF-8."""
    system: Typed | None = None
    """The audited system's own system prompt, in place of the scenario's."""

    @field_validator("revision")
    @classmethod
    def _needs_dataset(cls, revision: str | None, info: ValidationInfo) -> str | None:
        if revision is not None and info.data.get("dataset") is None:
            raise ValueError("it is a Hub dataset's, so give dataset too")
        return revision


_Count = Annotated[int, Field(ge=0)]
_Positive = Annotated[int, Field(ge=1)]
_BY_MEASUREMENT = BeforeValidator(_by_measurement)
_SOME = Field(min_length=1)


class Options(SharedOptions):
    """What a user asked for. None leaves an option open."""

    seed: int | None = None
    scenario: Typed | None = None
    filler: Typed | None = None
    transcripts: Annotated[Typed, Field(min_length=1)] | None = None
    plugin: Paths = ()
    preset: PresetName | None = None
    tier: TierName | None = None
    split: Literal["test", "train"] | None = None
    """These two are the bench's."""
    only: Annotated[tuple[str, ...], BeforeValidator(_distinct_items), _SOME] | None = None
    levels: Annotated[dict[str, Annotated[tuple[_Count, ...], _SOME]], _BY_MEASUREMENT] = {}
    variants: Annotated[dict[str, Annotated[tuple[str, ...], _SOME]], _BY_MEASUREMENT] = {}
    facts: Annotated[dict[str, tuple[_Positive]], _BY_MEASUREMENT] = {}
    arms: Annotated[tuple[str, ...], BeforeValidator(_distinct_items), _SOME] | None = None
    threads: Annotated[int, Field(ge=1, le=MOST_THREADS)] | None = None
    questions: _Positive | None = None
    update_slots: _Count | None = None
    layout: Layout | None = None
    window: _Positive | None = None
    """The model's stated context window, in tokens."""
    answer: Literal[Answer, "structured"] | None = None
    memory: Annotated[Typed, Field(min_length=1)] | None = None
    """A folder from `train-memory`."""
    log_prompts: bool | None = None
    """Whether Inspect's log holds each thread. By default only a short one, and none in `run`."""
    send_filler: bool = False
    """Allow a user's own filler and transcripts to go to an endpoint off this machine."""

    @property
    def is_bench(self) -> bool:
        return BENCH in (self.preset, *map(short_name, self.only or ()))

    def with_defaults(self, **defaults: Any) -> Self:
        """They fill what is open, and for levels, variants and facts each measurement's own."""
        given = self.model_dump(exclude_defaults=True)
        if self.is_bench:  # It has defaults of its own, whatever the system.
            defaults = {name: defaults[name] for name in ("system", "window") if name in defaults}
        for name in set(PER_MEASUREMENT).intersection(given, defaults):
            if EVERY not in given[name]:
                given[name] = defaults[name] | given[name]
        return self.parse(defaults | given)


class Resolved(Options):
    """A plan's options, with nothing left open. Each measurement's sizes are in its Design.

    A dataset brings its own scenario, and transcripts their layout too, so those may be None.
    """

    seed: int = 0
    answer: Literal[Answer, "structured"] = "generate"
    only: tuple[str, ...]
    arms: tuple[str, ...]

    @classmethod
    def of(cls, asked: Options, **decided: Any) -> Self:
        return cls.parse(dict(asked) | decided)


def task_name(measurement: str | None) -> str:
    return f"handover_{measurement or 'audit'}"
