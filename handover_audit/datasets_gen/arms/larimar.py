from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import zip_longest

from handover_audit.datasets_gen.arms.base import Arm
from handover_audit.datasets_gen.messages import Message
from handover_audit.datasets_gen.probes import Prompt
from handover_audit.datasets_gen.rendering import sheet_of
from handover_audit.datasets_gen.scenario import Scenario
from handover_audit.datasets_gen.threads import Fact, replay
from handover_audit.engine.hints import MemoryHint
from handover_audit.engine.trained_memory import open_memory
from handover_audit.handover.framing import fill
from handover_audit.handover.memory.encoder import shared_encodings
from handover_audit.handover.memory.episodic import ROWS
from handover_audit.handover.memory.larimar import LarimarMemory

Versions = tuple[tuple[Fact, tuple[str | None, ...]], ...]
_DECIMALS = 6
"""Past these, a readout differs with the batch that its texts were encoded in."""


class Larimar(Arm):
    """No fact is in the prompt. The model reads one readout of a matrix that holds them all."""

    name = "larimar"
    label = "from the Larimar memory"
    short = "Larimar"
    title = "The Larimar memory"
    adds = "A memory's readout, in place of the thread."
    perfect_record = at_run_time = reads_memory = True
    scoped = True

    def apply(self, prompt: Prompt, replies: Sequence[str]) -> Prompt:
        probe, content = prompt.probe, prompt.content
        assert probe.memory
        trained = open_memory(probe.memory)
        # A transcript has no statements, only the facts that hold at its end.
        versions = replay(content.statements) or {f: [v] for f, v in content.facts.items()}
        hashable = tuple((fact, tuple(values)) for fact, values in versions.items())
        memory = _written(trained.info.encoder, prompt.scenario, hashable)
        readout = memory.read(probe.question, trained.info.scope if self.scoped else -1)
        opening = [message for message in prompt.messages if message["role"] == "system"]
        question: Message = {"role": "user", "content": probe.question}
        alone = prompt.rewritten([*opening, question])
        if readout is None:
            return alone
        vector = readout.round(_DECIMALS).tolist()
        hint = MemoryHint(folder=probe.memory, digest=trained.digest, readout=vector)
        return replace(alone, memory=hint)


class LarimarUnscoped(Larimar):
    """The control for the scope detector: every question gets a readout."""

    name = "larimar_unscoped"
    label = "from the Larimar memory, with no scope detector"
    short = "Larimar, unscoped"
    title = "The Larimar memory with no scope detector"
    scoped = False


@lru_cache(maxsize=16)
def _written(encoder: str, scenario: Scenario, versions: Versions) -> LarimarMemory:
    """Every version is written, and forgotten for the next. Different facts' writes commute, so
    the first versions of all go in together, then the second."""
    sheet = sheet_of(scenario, {})

    def line(fact: Fact, value: str | None) -> str:
        if value is None:
            return fill(scenario.attribute(fact.attribute).wording.retract[0], **fact._asdict())
        return sheet.line(*fact, value)

    # Rows that no fact takes stay zero, so leaving them out changes nothing.
    memory = LarimarMemory(shared_encodings(encoder), min(ROWS, len(versions)))
    for lines in zip_longest(*([(f, line(f, v)) for v in values] for f, values in versions)):
        memory.write(dict(filter(None, lines)))
    return memory
