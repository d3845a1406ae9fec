"""What `compare` returns, and the names of its runs and rows."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.presets import BENCH
from handover_audit.report import curves, sentences
from handover_audit.report.curves import Curves, RunName
from handover_audit.results.compare import Comparison, RecallChange, Scope
from handover_audit.results.curves import Curve
from handover_audit.results.schema import Results, described_by
from handover_audit.scorers.bench import SCORE


@dataclass(frozen=True)
class Compared:
    runs: list[Results]
    comparisons: list[Comparison]
    """Of each later run with the first."""
    curves: list[Curve] = field(default_factory=list)
    page: Path | None = None

    @property
    def in_detail(self) -> bool:
        """Two audits have room for every row."""
        rows = self.comparisons[0].changes
        return len(self.runs) == 2 and any(row.scope.measurement != BENCH for row in rows)

    @property
    def stored(self) -> Curves:
        runs = [
            RunName(
                letter=letter,
                name=name,
                path=str(run.folder) if run.folder else None,
                **run.model_dump(include={"label", "model", "complete"}),
            )
            for letter, name, run in zip(self.letters, _names(self.runs), self.runs, strict=True)
        ]
        return Curves(runs=runs, curves=self.curves)

    def title(self, curve: Curve) -> str:
        return curves.title(curve, self.label(curve.arm) if curve.arm else "")

    @property
    def letters(self) -> list[str]:
        return [chr(ord("A") + n) if n < 26 else f"R{n + 1}" for n in range(len(self.runs))]

    @property
    def labels(self) -> list[str]:
        return [f"{run.letter}: {run.name}" for run in self.stored.runs]

    @property
    def pairs(self) -> list[tuple[str, Results, Comparison]]:
        return list(zip(self.letters[1:], self.runs[1:], self.comparisons, strict=True))

    def label(self, arm: str) -> str:
        """If one run is of an agent, the baseline takes the words that also fit an agent."""
        return sentences.label(max(self.runs, key=lambda run: run.stateful), arm)

    def name(self, scope: Scope) -> str:
        if scope.measurement == BENCH:
            return scope.variant or SCORE
        with described_by(*self.runs):
            title = (
                MEASUREMENTS[scope.measurement].title if scope.measurement else "All measurements"
            )
            where = f" at {condition(scope)}" if scope.variant else ""
            return f"{title}{where}, {self.label(scope.arm)}"

    @property
    def regressions(self) -> list[str]:
        """A cell that a later run failed to measure is one too, or a dead system would pass."""
        found = []
        for letter, _, comparison in self.pairs:
            worse = [change for change in comparison.changes if change.direction == "worse"]
            found += [f"{letter} is worse in {self.name(c.scope)}: {points_of(c)}" for c in worse]
            found += [f"{letter} has no figure for {self.name(e)}" for e in comparison.dropped]
        return found


def _names(runs: Sequence[Results]) -> list[str]:
    """Each run's label; and where that does not tell it from another, its system, or its path."""
    names = [run.label or _system(run, runs) for run in runs]
    for more in (lambda run: _system(run, runs), lambda run: str(run.folder or "")):
        added = list(map(more, runs))
        names = [
            f"{name}, {own}"
            if any(name == other and own != its for other, its in zip(names, added, strict=True))
            else name
            for name, own in zip(names, added, strict=True)
        ]
    return names


def _system(run: Results, among: Sequence[Results]) -> str:
    if run.name:
        return run.name
    # A file's digest means nothing to a reader, so it is given only where the names are alike.
    # Among many runs there is room for no other setting either.
    namesakes = [other for other in among if other.model == run.model]
    own = [
        f"{name}={json.dumps(value, ensure_ascii=False)}"
        for name, value in run.model_settings.items()
        if any(
            other.model_settings.get(name) != value
            for other in (namesakes if name == "source" or len(among) > 2 else among)
        )
    ]
    return f"{run.model} ({', '.join(own)})" if own else run.model


def condition(scope: Scope) -> str:
    assert scope.measurement and scope.variant
    if scope.level is None:
        return scope.variant
    return sentences.condition(scope.measurement, scope.variant, scope.level)


def points_of(change: RecallChange, unit: str = "") -> str:
    found = change.difference
    if found.difference is None or found.low is None or found.high is None:
        return "not measured"
    low, high = sentences.outward(found.low, found.high)
    return f"{round(100 * found.difference):+} ({low:+} to {high:+}){unit}"
