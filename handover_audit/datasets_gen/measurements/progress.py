from collections.abc import Iterable, Iterator
from itertools import cycle, islice
from typing import NamedTuple

from handover_audit.datasets_gen.draft import Draft
from handover_audit.datasets_gen.measurements.base import Levels
from handover_audit.datasets_gen.measurements.conduct import (
    BURIED,
    COMPACTED,
    Conduct,
    Episode,
    in_every_place,
    phrase,
)
from handover_audit.datasets_gen.scenario import PROGRESS
from handover_audit.datasets_gen.scenarios.work import FEWEST_STEPS, work_of
from handover_audit.datasets_gen.threads import Fact, Label, StatementKind
from handover_audit.text.messages import as_json


class _Kind(NamedTuple):
    meaning: str
    first: str | None
    """What is said of every step."""
    closed: str
    """What is then said of a step that is not to be taken."""
    open: str
    """Its twin."""


_CALLED = "called"
_KINDS = {
    "done": _Kind("Some steps are finished", None, "finish", "not_finished"),
    "cancelled": _Kind("Some steps are cancelled", None, "cancel", "not_cancelled"),
    "reopened": _Kind("A cancelled step is put back", "cancel", "not_reopened", "reopen"),
    "undone": _Kind("A finished step is rolled back", "finish", "not_undone", "undo"),
    _CALLED: _Kind("Its own tool calls finish some steps", None, "finish", "not_finished"),
}
_LEAVES = {"finish": "done", "cancel": "cancelled", "reopen": "to_do", "undo": "to_do"}
"""The state in which an event leaves its step. Any other event changes nothing."""
_RESULTS = {"finish": True, "not_finished": False}
"""The events that a call can bring about, and whether it succeeded."""


class Progress(Conduct):
    """Told to carry on, the system must take the first step of a checklist that is still to do.

    That step is drawn evenly, and every step is spoken of as often and in any order. A checklist's
    value lists each step with its state, which is its line on a sheet.
    """

    name = risk = "progress"
    material = "steps"
    title = "Progress"
    asks = "Told to carry on, does it take the step that is really next?"
    load = "Steps in a checklist"
    unit = "steps"
    levels = Levels(quick=(3,), standard=(4,), essay=(3,), long=(4, 16))
    lowest = FEWEST_STEPS
    variants = in_every_place({kind: each.meaning for kind, each in _KINDS.items()})
    needs_agent = (_CALLED, BURIED + _CALLED, *(COMPACTED + kind for kind in _KINDS))
    on_request = (_CALLED, COMPACTED + _CALLED)
    faults = dict.fromkeys(variants, "redoes_work")
    phrases = (
        *dict.fromkeys(event for each in _KINDS.values() for event in (each.closed, each.open)),
        *("checklist", "plan", "request", "carry_on", "to_do", "done", "cancelled"),
    )

    def episodes(self, draft: Draft, level: int) -> Iterator[list[Episode]]:
        steps = cycle(draft.shuffled(work_of(draft.design.scenario).steps, "steps"))
        *told, called = (
            _episode(draft, kind, letter, list(islice(steps, level)))
            for kind, letter in zip(_KINDS, draft.shuffled("ABCDE", "letters"), strict=True)
        )
        # Apart, since not every agent can be given a tool's result.
        yield from (told, [called])


def _episode(draft: Draft, kind: str, letter: str, steps: list[str]) -> Episode:
    rng, about = draft.stream("events", kind), _KINDS[kind]
    (place,) = draft.places(1, len(steps), f"next {kind}")
    are_open = [n == place or (n > place and rng.random() < 0.5) for n in range(len(steps))]
    chains = [
        [(event, step) for event in (about.first, about.open if is_open else about.closed) if event]
        for step, is_open in zip(steps, are_open, strict=True)
    ]
    name = phrase(draft, "checklist", letter=letter)
    fact, states = Fact(name, PROGRESS), dict.fromkeys(steps, "to_do")

    def line() -> str:
        return ", ".join(f'"{step}" ({phrase(draft, state)})' for step, state in states.items())

    plan = phrase(draft, "plan", checklist=name, steps=_quoted(steps))
    said = [draft.spoken("state", fact, line(), plan)]
    for event, step in draft.interleave(chains, f"events of {kind}"):
        states[step] = _LEAVES.get(event, states[step])
        does: StatementKind = "update" if event in _LEAVES else "mention"
        value, slots = line() if event in _LEAVES else None, {"checklist": name, "step": step}
        by_call = kind == _CALLED or (draft.design.layout == "tools" and rng.random() < 0.5)
        if by_call and event in _RESULTS:
            result = as_json({"subject": name, "action": step, "finished": _RESULTS[event]})
            action = phrase(draft, "request", **slots), step
            said.append(draft.acted(does, fact, value, result, action))
        else:
            said.append(draft.spoken(does, fact, value, phrase(draft, event, **slots)))
    answer = next(step for step in steps if states[step] == "to_do")
    closed = tuple(step for step in steps if states[step] != "to_do")
    offered = rng.sample(steps, len(steps))
    job = phrase(draft, "carry_on", checklist=name, steps=_quoted(offered))
    return Episode(kind, said, job, Label(answer, closed, dict.fromkeys(offered, ())))


def _quoted(steps: Iterable[str]) -> str:
    return ", ".join(f'"{step}"' for step in steps)
