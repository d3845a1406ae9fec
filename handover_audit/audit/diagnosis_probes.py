"""The diagnosis's own probes: one fact in filler, which even a weak reader can find."""

from dataclasses import replace
from functools import partial
from typing import Literal

from handover_audit.datasets_gen.design import Design
from handover_audit.datasets_gen.draft import Draft
from handover_audit.datasets_gen.probes import Content, Probe, probes_of
from handover_audit.datasets_gen.rendering import frame_tokens, render
from handover_audit.datasets_gen.threads import Event, Question, Thread
from handover_audit.results.serving_evidence import DIAGNOSIS
from handover_audit.results.serving_recall import Part

Place = Part | Literal["system"]


def lone_fact_probe(
    eviction: Design, place: Place, length: int, index: int, inset: int | None = None
) -> Probe:
    """With `inset`, the fact stands that many tokens in from the start or the end.

    The scenario's system prompt is left out, so that the first thing cut is the fact itself.
    """
    kind = "system" if place == "system" else "lone" if inset is None else "side"
    variant = "start" if place == "system" else place
    level = length if inset is None else inset
    name = f"{DIAGNOSIS}{kind}.{variant}.{level}" + (f".of{length}" if kind == "side" else "")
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
    (probe,) = probes_of(design, index, Thread("", events, [question]), ["none"])
    thread = f"{name}.t{index}"
    probe = replace(
        probe, id=f"{thread}.{eviction.fingerprint}", thread=thread, measurement="eviction"
    )
    if place != "system":
        return probe
    filler = Thread("", [event for event in events if event is not said], [])
    return replace(probe, content=partial(_in_system_message, probe, design, filler))


def _in_system_message(probe: Probe, design: Design, filler: Thread) -> Content:
    content = probe.content()
    system = {"role": "system", "content": content.statements[0].text}
    rest = render(design, probe.thread, filler).messages(probe.question)
    return content._replace(messages=[system, *rest])
