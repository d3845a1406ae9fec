"""Seven marks of working memory, after Baddeley and Cowan, and what this run says about each.

Which contrast speaks to which mark is fixed here, and never picked for how it came out.
"""

from collections.abc import Iterator
from typing import NamedTuple

from handover_audit.datasets_gen.arms.base import BASELINE
from handover_audit.report import sentences
from handover_audit.report.notes import wrong_answers
from handover_audit.report.sentences import condition
from handover_audit.results.schema import Results
from handover_audit.scorers.cells import judged
from handover_audit.scorers.effects import Effect


class Criterion(NamedTuple):
    name: str
    meaning: str
    evidence: list[str]
    """From the model alone. Empty if the run did not test it."""


def criteria(results: Results) -> list[Criterion]:
    return [
        Criterion("Temporary", "What was held for a task is gone once the task ends.", []),
        Criterion(
            "Limited capacity",
            "Only a handful of items can be held at a time.",
            [*_level(results, "capacity", "lookalike")],
        ),
        Criterion(
            "Loss without maintenance",
            "An item that is not refreshed slips away.",
            [*_level(results, "delay", "updated"), *_unchanged(results)],
        ),
        Criterion(
            "Interference",
            "Items that resemble each other compete, and earlier ones obscure later ones.",
            [*_crowding(results), *_level(results, "update_depth", "plain")],
        ),
        Criterion(
            "Executive control",
            "Some process decides what is kept, replaced and let go.",
            [
                *_hardest(results, "update_depth", "plain", "The latest value is given"),
                *_hardest(results, "editing", "forget", "A retracted fact is given up"),
                *_hardest(results, "revision", "cancelled", "The value that stands is given"),
            ],
        ),
        Criterion("Binding", "A value stays attached to whom it belongs.", [*_binding(results)]),
        Criterion(
            "A narrow focus",
            "At any moment, just part of what is held is within reach.",
            [*_level(results, "position", "lookalike", nearest=50)],
        ),
    ]


def _effects(results: Results, kind: str, name: str, variant: str) -> list[Effect]:
    wanted = (kind, name, variant, BASELINE)
    return [e for e in results.effects if (e.kind, e.measurement, e.variant, e.arm) == wanted]


def _level(results: Results, name: str, variant: str, nearest: int | None = None) -> Iterator[str]:
    """The highest level, or the one nearest a given level, against the lowest."""
    effects = {e.level: e for e in _effects(results, "level", name, variant) if e.level is not None}
    if effects:
        target = max(effects) if nearest is None else nearest
        level = min(effects, key=lambda level: abs(level - target))
        effect = effects[level]
        span = f"{int(effect.baseline):,} to {condition(name, variant, level)}"
        yield f"Going from {span} {sentences.change(effect)}."


def _unchanged(results: Results) -> Iterator[str]:
    for sentence in _level(results, "delay", "neutral"):
        yield f"{sentence} That is for unchanged facts, and says nothing of changed ones."


def _crowding(results: Results) -> Iterator[str]:
    for effect in _effects(results, "variant", "delay", "similar")[-1:]:
        yield (
            f"Filling a gap of {sentences.counted(effect.level or 0, 'token')} with similar facts "
            f"instead of unrelated text {sentences.change(effect)}."
        )


def _hardest(results: Results, name: str, variant: str, claim: str) -> Iterator[str]:
    cells = [
        cell
        for cell in judged(results.cells, BASELINE)
        if (cell.measurement, cell.variant) == (name, variant) and cell.accuracy is not None
    ]
    if cells and cells[-1].level:
        after = condition(name, variant, cells[-1].level)
        yield f"{claim} {sentences.recall(cells[-1])} of the time after {after}."


def _binding(results: Results) -> Iterator[str]:
    cells = [cell for cell in judged(results.cells, BASELINE) if cell.measurement == "capacity"]
    if answers := sum(cell.n for cell in cells):
        misbound = wrong_answers(cells, BASELINE)["misbound"]
        among = sentences.counted(answers, "answer")
        yield f"Among look-alike facts, {misbound:,} of {among} gave another fact's value."
