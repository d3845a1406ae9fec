from collections.abc import Iterator, Sequence
from dataclasses import replace

from handover_audit.datasets_gen.design import Design
from handover_audit.datasets_gen.draft import Draft
from handover_audit.datasets_gen.measurements.base import Measurement
from handover_audit.datasets_gen.measurements.bench import parts
from handover_audit.datasets_gen.measurements.bench.ladder import LADDER
from handover_audit.datasets_gen.presets import BENCH
from handover_audit.datasets_gen.threads import Thread

_BUILDERS = {"messy_changes": parts.messy_changes, "rules": parts.rules}
_ONE_WORD = "Answer with one word."


class Bench(Measurement):
    """A fixed test with one score: five parts, each on a ladder of harder and longer threads."""

    name = BENCH
    title = "Handover Bench"
    asks = "How often does it give what stands now, as threads get longer and harder?"
    load = "Rung of the ladder"
    unit = "rungs"
    has_limit = False
    variants = {
        "look_alikes": "More and more facts that look alike, all of them changed",
        "updates": "Facts that change again and again",
        "distance": "A few changes, amid more and more small talk",
        "messy_changes": "Changes that are called off, arrive late, or follow from another",
        "rules": "A job under a standing rule that may have been changed",
    }
    wording = dict.fromkeys(variants, ())

    def conditions(self, variants: Sequence[str], levels: Sequence[int]) -> list[tuple[str, int]]:
        """Along diagonals, so that even the first few rows differ in both part and rung."""
        return [
            (variant, levels[(start + place) % len(levels)])
            for start in range(len(levels))
            for place, variant in enumerate(variants)
        ]

    def difficulty(self, level: int) -> float:
        return (level - 1) / (len(LADDER) - 1)

    def threads(self, design: Design, index: int) -> Iterator[Thread]:
        phrases = design.scenario.phrases
        phrases = phrases.model_copy(update={"instruction": phrases.instruction or _ONE_WORD})
        scenario = design.scenario.model_copy(update={"phrases": phrases})
        for part, rung in design.conditions:
            load = getattr(LADDER[rung], part)
            own = replace(
                design,
                # Streams of its own for each thread: the score's error takes them as independent.
                measurement=f"{BENCH}.{scenario.name}.{part}.{rung}",
                scenario=scenario,
                facts=load.facts,
                update_slots=load.facts * load.changes,
            )
            attribute = Draft(own, index).shuffled(scenario.attributes, "attribute")[:1]
            draft = Draft(own, index, attribute)
            yield _BUILDERS.get(part, parts.changes)(draft, part, rung, load)
