"""The diagnosis's own probes: one fact in filler, which even a weak reader can find."""

from dataclasses import replace
from functools import partial
from typing import Literal

from handover_audit.datasets_gen.design import Design
from handover_audit.datasets_gen.draft import Draft
from handover_audit.datasets_gen.probes import Content, Probe, probes_of
from handover_audit.datasets_gen.rendering import frame_tokens, render
from handover_audit.datasets_gen.threads import Event, Question, Thread
from handover_audit.results.serving import DIAGNOSIS

Place = Literal["start", "middle", "end", "system"]


def lone_fact_probe(eviction: Design, place: Place, level: int, index: int) -> Probe:
    """Without the scenario's system prompt, so that the first thing cut is the fact itself."""
    name = f"{DIAGNOSIS}{place}.{level}"
    scenario = eviction.scenario.model_copy(update={"system": None})
    design = replace(eviction, measurement=name, scenario=scenario)
    draft = Draft(design, index)
    (said,) = draft.states(draft.facts(1))
    variant = "start" if place == "system" else place
    question = Question(variant, level, 0, said.fact, draft.ask(said.fact))
    room = max(0, level - frame_tokens(design, question.text) - said.tokens)
    centred = min(room, max(0, level - said.tokens) // 2)
    before = {"start": 0, "middle": centred, "end": room}[variant]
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
