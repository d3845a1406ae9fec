"""What replies say about which part of a prompt reached the model.

A weak reader names a planted value less often as prompts grow. Behind a cut it names it no more
often than a guess would, from one length on.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Literal, NamedTuple

from handover_audit.datasets_gen.measurements.eviction import Eviction
from handover_audit.scorers.records import Record, grouped
from handover_audit.text.values import values_found

Part = Literal["start", "middle", "end"]
PARTS: tuple[Part, ...] = ("start", "middle", "end")
STRICT = 0.001
"""The significance level for claiming a cut from replies alone."""
LENIENT = 0.01
"""For naming the part, once a cut is known."""
_LUCK_WITHOUT_GUESSING = 0.001
_NEARBY = 1.25


class Tally(NamedTuple):
    """Threads in which a part's value was named."""

    hits: int = 0
    threads: int = 0
    lucky: float = 0
    """The hits that guessing would give."""
    estimated: float = 0

    @property
    def luck(self) -> float:
        return self.lucky / self.threads

    @property
    def seen(self) -> bool:
        return self._by_luck() < STRICT

    @property
    def unseen(self) -> bool:
        return self.threads > 0 and self._by_luck() > LENIENT

    def beats(self, other: "Tally", alpha: float) -> bool:
        """Fisher's exact test, one-sided."""
        from scipy.stats import hypergeom

        total, hits = self.threads + other.threads, self.hits + other.hits
        return self.hits > 0 and bool(
            hypergeom.sf(self.hits - 1, total, hits, self.threads) < alpha
        )

    def _by_luck(self) -> float:
        from scipy.special import bdtrc

        return float(bdtrc(self.hits - 1, self.threads, self.luck)) if self.hits else 1


Curve = list[Tally]
"""One part's tallies, shortest prompts first."""


class RecallDrop(NamedTuple):
    """The likeliest place for recall to fall to guessing."""

    below: Curve
    above: Curve

    @property
    def low(self) -> float:
        return self.below[-1].estimated

    @property
    def high(self) -> float:
        return self.above[0].estimated

    @property
    def is_abrupt(self) -> bool:
        before = pooled(each for each in self.below if each.estimated * _NEARBY >= self.low)
        after = pooled(each for each in self.above if each.estimated <= self.high * _NEARBY)
        return pooled(self.above).unseen and before.beats(after, STRICT)


def pooled(tallies: Iterable[Tally]) -> Tally:
    parts = list(tallies)
    if not parts:
        return Tally()
    hits, threads, lucky, lengths = zip(*parts, strict=True)
    return Tally(sum(hits), sum(threads), sum(lucky), fmean(lengths))


def curves(records: Sequence[Record]) -> dict[Part, Curve]:
    # What an unclear reply offers is not known, but it still shows whether a value got through.
    answered = [r for r in records if r.correct is not None or r.outcome == "unclear"]
    guesses = any(record.outcome == "intrusion" for record in answered)
    found: dict[Part, Curve] = {part: [] for part in PARTS}
    for at_level in grouped(answered, lambda record: record.level).values():
        threads = grouped(at_level, lambda record: record.thread).values()
        for part in PARTS:
            tally = pooled(each for one in threads if (each := _tally(one, part, guesses)))
            found[part] += [tally] if tally.threads else []
    return {part: sorted(found[part], key=lambda tally: tally.estimated) for part in PARTS}


def _tally(thread: list[Record], part: Part, guesses: bool) -> Tally | None:
    """Any reply that names a value of this part shows it, whichever fact was asked for."""
    asked = [record for record in thread if record.variant == part]
    if not asked:
        return None
    elsewhere = {record.answer for record in thread if record.variant != part}
    values = {record.answer for record in asked} - elsewhere
    hit = any(record.correct for record in asked) or any(_names(r, values) for r in thread)
    chance = max(record.chance or 0 for record in thread)
    # With fewer values than facts, another fact's value can be right by luck as well.
    if not guesses and chance * Eviction.facts <= 1:
        chance = 0
    luck = max(_LUCK_WITHOUT_GUESSING, 1 - (1 - chance) ** (len(thread) * len(asked)))
    return Tally(hit, 1, luck, fmean(record.estimated_tokens for record in asked))


def _names(record: Record, values: set[str]) -> bool:
    if record.outcome in ("blend", "unclear"):
        return bool(values_found(values, record.reply or ""))
    return record.value in values


def at_longest(found: Mapping[Part, Curve]) -> dict[Part, Tally]:
    longest = max((curve[-1].estimated for curve in found.values() if curve), default=0)
    return {
        part: curve[-1] if curve and curve[-1].estimated * _NEARBY > longest else Tally()
        for part, curve in found.items()
    }


def suspect(found: Mapping[Part, Curve]) -> Part | None:
    """The cut that would explain the longest prompts. A cut from either side takes the middle."""
    start, middle, end = at_longest(found).values()
    if end.unseen:
        return "end"
    if start.unseen and end.seen:
        return "start"
    return "middle" if middle.unseen and start.seen and end.seen else None


def find_drop(curve: Curve) -> RecallDrop | None:
    """By maximum likelihood: one rate of recall below it, and luck above."""

    def fit(split: int) -> float:
        below, above = pooled(curve[:split]), pooled(curve[split:])
        return _likelihood(below, below.hits / below.threads) + _likelihood(above, above.luck)

    split = max(range(1, len(curve)), key=fit, default=None)
    if split is None or not pooled(curve[:split]).seen:
        return None
    return RecallDrop(curve[:split], curve[split:])


def _likelihood(tally: Tally, rate: float) -> float:
    terms = ((tally.hits, rate), (tally.threads - tally.hits, 1 - rate))
    return sum(count * math.log(max(share, 1e-9)) for count, share in terms if count)


def lost_past(curve: Curve, whole: float) -> bool:
    """Whether a part that is read at just under `whole` tokens is lost in the longest prompts."""
    fitting = [tally for tally in curve if tally.estimated <= whole]
    if not fitting or not curve[-1].unseen:
        return False
    control = pooled(each for each in fitting if 2 * each.estimated >= fitting[-1].estimated)
    return control.beats(curve[-1], LENIENT)
