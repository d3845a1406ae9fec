"""Further probes that narrow down a failure: a server's window, or an agent's late writes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

from handover_audit.datasets_gen.arms.base import BASELINE
from handover_audit.datasets_gen.design import Design
from handover_audit.datasets_gen.draft import Draft
from handover_audit.datasets_gen.filler import load_filler
from handover_audit.datasets_gen.generator import probes_of
from handover_audit.datasets_gen.measurements.eviction import Eviction
from handover_audit.datasets_gen.messages import system_messages
from handover_audit.datasets_gen.plan import Plan
from handover_audit.datasets_gen.probes import Content, Probe, Purpose
from handover_audit.datasets_gen.rendering import frame_tokens, render
from handover_audit.datasets_gen.threads import Event, Question, Thread
from handover_audit.results.findings import weakest_recent
from handover_audit.results.serving import recall
from handover_audit.results.serving.diagnosis import diagnose
from handover_audit.results.serving.evidence import NARROW, Bracket, Observed
from handover_audit.results.serving.recall import Part
from handover_audit.runner.driver import Driver
from handover_audit.scorers.cells import Cell
from handover_audit.scorers.records import Record
from handover_audit.tasks.inspect_ai.task import ProbeWork

Place = Part | Literal["system"]
MOST_REQUESTS = 250
PAUSED_THREADS = 8
_MOST_STEPS = 12
_FINE = 1.06
_CLEAR = 1.1
"""Far enough from a cut that every thread falls on the same side of it."""
_SHORTEST = 0
"""The level of a prompt that holds one fact, its question and nothing else."""
_BATCH = 8
_THREADS_TO_COUNT = 2
_THREADS_TO_BISECT = 5
_MOST_THREADS = 24
_CONTROL_SHARE = 0.8


def narrow(driver: Driver, plan: Plan, records: list[Record]) -> list[Record]:
    """Locate a window, with lone facts in filler that even a weak reader can find.

    It asks at most MOST_REQUESTS probes, and none is longer than a level that was asked for.
    """
    seen = Observed(records)
    nothing_dropped = seen.all_parts_seen() and not seen.by_counts() and not seen.by_refusals()
    if nothing_dropped or not (seen.answered or seen.refused):
        return []
    search = _WindowSearch(driver, plan, records)
    search.run()
    return list(search.extra.values())


class _WindowSearch:
    """Each step depends only on the records so far, so a resumed run retraces it for free."""

    def __init__(self, driver: Driver, plan: Plan, records: list[Record]) -> None:
        self._driver, self._plan, self._grid = driver, plan, records
        self._design = next(each for each in plan.designs if each.measurement == Eviction.name)
        if plan.options.dataset:  # It holds finished prompts, and no filler to make more from.
            self._design = replace(self._design, filler=load_filler(plan.scenario))
        self.extra: dict[str, Record] = {}
        self._seen = Observed(records)
        self._longest = max((record.level for record in self._seen.answered), default=0)

    def run(self) -> None:
        self._ask(["start"], _SHORTEST, _THREADS_TO_COUNT)
        if self._seen.by_counts():
            self._bisect_counts()
        elif self._longest and not self._seen.all_parts_seen():
            self._bisect_recall()
        serving = diagnose([*self._grid, *self.extra.values()])
        if serving and serving.silent and serving.whole_up_to:
            self._examine_cut(serving.whole_up_to)
            # Its controls measure the tokenizer's rate afresh, which can reopen the bracket.
            self._bisect_counts()
        else:
            self._bisect_refusals()

    def _ask(
        self, places: Sequence[Place], level: float, threads: int, inset: int | None = None
    ) -> bool:
        """Whether there was anything new to ask, within the bound."""
        wanted = [
            lone_fact_probe(self._design, place, round(level), index, inset)
            for place in places
            for index in range(threads)
        ]
        probes = [probe for probe in wanted if probe.id not in self.extra]
        if not probes or len(self.extra) + len(probes) > MOST_REQUESTS:
            return False
        records = self._driver.run_with_retry(ProbeWork(self._plan), probes, "Serving diagnosis")
        self.extra |= {record.id: record for record in records}
        self._seen = Observed([*self._grid, *self.extra.values()])
        return True

    def _bisect_refusals(self) -> None:
        for _ in range(_MOST_STEPS):
            bracket = self._seen.by_refusals()
            if not bracket or bracket.low is None or bracket.within(_FINE):
                return
            if not self._ask(["start"], bracket.middle, 1):
                return

    def _calibrate(self) -> None:
        """Learn the tokenizer's rate near the window. The shortest prompt is mostly template."""
        for share in (0.7, 0.5, 0.35):
            counts = self._seen.counts
            if counts and counts.cut and not counts.calibrated:
                level = max(_SHORTEST, counts.scale.estimated(share * counts.most))
                self._ask(["start"], level, _THREADS_TO_COUNT)

    def _bisect_counts(self) -> None:
        self._calibrate()
        for _ in range(_MOST_STEPS):
            counts, bracket = self._seen.counts, self._seen.by_counts()
            if not counts or not bracket:
                return
            if bracket.within(NARROW if counts.fills_window else _FINE):
                return
            if counts.fills_window:
                # Just past the count: cut if that is the window, whole if it is half of it.
                level = counts.scale.estimated(1.15 * counts.most)
            else:
                level = bracket.middle
            if not self._ask(["start"], min(level, bracket.high), _THREADS_TO_COUNT):
                return

    def _bisect_recall(self) -> None:
        self._ask(["start"], _SHORTEST, _BATCH)
        if not recall.pooled(self._seen.lone["start"]).hits:
            return
        part = self._find_suspect()
        if part is None:
            return
        self._ask([part], _SHORTEST, _BATCH)
        for _ in range(_MOST_STEPS):
            if self._seen.by_counts() or not self._close_in_on_step(part):
                break
        if self._seen.by_counts():
            self._bisect_counts()
        elif part == "middle" and (found := self._seen.by_recall()):
            self._measure_sides(found[1].middle)

    def _close_in_on_step(self, part: recall.Part) -> bool:
        """Whether there is more to do."""
        step = recall.find_drop(self._seen.lone[part])
        if step is None:
            return False
        bracket = Bracket(step.low, step.high)
        if not bracket.within(_FINE) and self._ask([part], bracket.middle, _THREADS_TO_BISECT):
            return True
        # Bisection finds a step in any noise. Only a real one shows again on fresh threads.
        for level in (bracket.middle / _CLEAR, min(bracket.middle * _CLEAR, self._longest)):
            self._ask([part], level, 2 * _BATCH)
        again = recall.find_drop(self._seen.lone[part])
        return again is not None and (again.low, again.high) != bracket

    def _measure_sides(self, centre_lost: float) -> None:
        """How much a cut in the middle leaves of its shorter side."""
        self._ask(["start", "end"], self._longest, _BATCH, round(0.45 * centre_lost))
        inset = 0
        while (side := self._seen.short_side()) and self._ask([side], self._longest, _BATCH, inset):
            step = recall.find_drop(self._seen.sides[side])
            if step and step.high - step.low > 0.04 * centre_lost:
                inset = round((step.low + step.high) / 2)

    def _find_suspect(self) -> recall.Part | None:
        for threads in range(_BATCH, _MOST_THREADS + 1, _BATCH):
            self._ask(recall.PARTS, self._longest, threads)
            if (part := recall.suspect(self._seen.lone)) or self._seen.all_parts_seen():
                return part
        return None

    def _examine_cut(self, whole: int) -> None:
        """Which part goes, if that is still open, and whether the system prompt goes with it."""
        if not self._seen.part_cut(whole) and not self._seen.by_recall():
            self._name_part(whole)
        for threads in range(_BATCH, 2 * _BATCH + 1, _BATCH):
            self._ask(["system"], self._longest, threads)
            if recall.pooled(self._seen.system[-1:]).seen:
                return
            self._ask(["system"], _CONTROL_SHARE * whole, threads)
            if recall.lost_past(self._seen.system, whole):
                return

    def _name_part(self, whole: int) -> None:
        part = self._find_suspect()
        for threads in range(_BATCH, _MOST_THREADS + 1, _BATCH):
            if part is None or self._seen.part_cut(whole):
                return
            self._ask([part], self._longest, threads)
            self._ask([part], _CONTROL_SHARE * whole, threads)
            part = recall.suspect(self._seen.lone)


def lone_fact_probe(
    eviction: Design, place: Place, length: int, index: int, inset: int | None = None
) -> Probe:
    """With `inset`, the fact stands that many tokens in from the start or the end.

    The scenario's system prompt is left out, so that the first thing cut is the fact itself.
    """
    kind: Purpose = "system" if place == "system" else "lone" if inset is None else "side"
    variant = "start" if place == "system" else place
    level = length if inset is None else inset
    name = f"diagnosis.{kind}.{variant}.{level}" + (f".of{length}" if kind == "side" else "")
    scenario = eviction.scenario.model_copy(update={"system": None})
    design = replace(eviction, measurement=name, scenario=scenario)
    draft = Draft(design, index)
    (said,) = draft.states(draft.facts(1))
    question = Question(variant, level, 0, said.fact, draft.ask(said.fact))
    room = max(0, length - frame_tokens(design, question.text) - said.tokens)
    starts_at = {"start": inset or 0, "middle": (length - said.tokens) // 2}
    before = max(0, min(room, starts_at.get(variant, length - (inset or 0))))
    first, second = draft.gap(before, "first gap"), draft.gap(room - before, "second gap")
    events: list[Event] = [event for event in (first, said, second) if event.tokens]
    (probe,) = probes_of(design, index, Thread("", events, [question]), [BASELINE])
    thread = f"{name}.t{index}"
    probe = replace(
        probe,
        id=f"{thread}.{eviction.fingerprint}",
        thread=thread,
        measurement=Eviction.name,
        purpose=kind,
    )
    if place != "system":
        return probe
    filler = Thread("", [event for event in events if event is not said], [])
    return replace(probe, content=partial(_in_system_message, probe, design, filler))


def _in_system_message(probe: Probe, design: Design, filler: Thread) -> Content:
    content = probe.content()
    rest = render(design, probe.thread, filler).messages(probe.question)
    return content._replace(messages=[*system_messages(content.statements[0].text), *rest])


def ask_after_a_pause(
    driver: Driver, plan: Plan, probes: Sequence[Probe], failed: Sequence[Cell], reusing: bool
) -> list[Record]:
    """A failing cell's first threads are told again, and the agent then gets time to catch up."""
    if (cell := weakest_recent(failed)) is None:
        return []
    again = [
        replace(probe, id=f"paused.{probe.id}", thread=f"paused.{probe.thread}", purpose="paused")
        for probe in probes
        if (probe.condition, probe.arm, probe.number) == (cell.condition, cell.arm, 0)
    ][:PAUSED_THREADS]
    # Beside replies that were reused, new ones could differ for any change to the agent.
    return (
        driver.recorded(again) if reusing else driver.run(ProbeWork(plan), again, "After a pause")
    )
