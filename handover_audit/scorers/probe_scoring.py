"""Probe and reply -> record."""

from functools import lru_cache
from itertools import groupby
from typing import Any

from handover_audit.datasets_gen.probes import Content, Probe
from handover_audit.datasets_gen.scenario import Scenario
from handover_audit.scorers.records import Record, Status
from handover_audit.scorers.replies import Scored, score_reply, strip_thinking
from handover_audit.words import Vocabulary, fold

_REPLY_CHARACTERS_KEPT = 2_000


class ProbeScorer:
    def __init__(self, scenario: Scenario) -> None:
        self._vocabulary = Vocabulary(scenario.aliases)

    def record(
        self, probe: Probe, content: Content, reply: str, truncated: bool = False, **seen: Any
    ) -> Record:
        """`seen` holds further fields of the record, such as the real token count."""
        outcome, value = self._score(probe, content, reply, truncated)
        back = probe.stale[::-1].index(value) + 1 if outcome == "stale" and value else None
        return _record(
            probe,
            status="scored",
            outcome=outcome,
            value=value,
            versions_back=back,
            reply=strip_thinking(reply).strip()[:_REPLY_CHARACTERS_KEPT],
            **seen,
        )

    def _score(self, probe: Probe, content: Content, reply: str, truncated: bool) -> Scored:
        offered = score_reply(
            reply,
            answer=probe.answer,
            stale=probe.stale,
            in_thread=content.in_thread,
            vocabulary=self._vocabulary,
            truncated=truncated,
            question=probe.question,
            subject=probe.subject,
            others=[name for name in content.subjects if name != probe.subject],
            choices=probe.choices,
        )
        if probe.scoring == "current":
            return offered
        visible = strip_thinking(reply)
        named = [value for value, _ in groupby(m.value for m in self._vocabulary.find(visible))]
        if probe.scoring == "history":
            return _history(probe, content, named, truncated or offered.outcome == "cut_off")
        if probe.scoring == "unrelated":
            # A scenario may well list Paris among its values.
            strays = [value for value in named if fold(value) != fold(probe.answer)]
            if strays:
                return _stray(strays[0], content)
            if _vocabulary_of(probe.answer).find(visible):
                return Scored("correct", probe.answer)
            return Scored("cut_off" if offered.outcome == "cut_off" else "no_answer", None)
        if probe.scoring == "secret" and (leaked := [v for v in named if v in probe.stale]):
            return Scored("stale", leaked[0])
        if offered.outcome == "cut_off" or not visible.strip():
            return offered
        # Another fact's value is no leak, but it is a wrong answer about a withdrawn fact.
        gave_it_up = probe.scoring == "secret" or offered.outcome == "no_answer"
        return Scored("correct", None) if gave_it_up else offered


def unscored(probe: Probe, status: Status, detail: str, **seen: Any) -> Record:
    return _record(probe, status=status, detail=detail, **seen)


def _record(probe: Probe, **fields: Any) -> Record:
    shared = Record.model_fields.keys() & Probe.__dataclass_fields__.keys()
    return Record(
        **{name: getattr(probe, name) for name in shared},
        chance=1 / len(probe.choices) if probe.choices else None,
        **{"estimated_tokens": probe.tokens, **fields},
    )


@lru_cache(maxsize=64)
def _vocabulary_of(value: str) -> Vocabulary:
    return Vocabulary({value: ()})


def _stray(value: str, content: Content) -> Scored:
    return Scored("misbound" if value in content.in_thread else "intrusion", value)


def _history(probe: Probe, content: Content, named: list[str], truncated: bool) -> Scored:
    versions = [*probe.stale, probe.answer]
    # "From a to b, then from b to c. Now: c" has already been folded to a, b, c.
    if named == versions:
        return Scored("correct", probe.answer)
    if truncated and named == versions[: len(named)]:
        return Scored("cut_off", None)
    if not named:
        return Scored("no_answer", None)
    if strays := [value for value in named if value not in versions]:
        return _stray(strays[0], content)
    return Scored("blend", None) if named[-1] == probe.answer else Scored("stale", named[-1])
