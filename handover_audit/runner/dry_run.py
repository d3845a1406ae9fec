"""What a run will take, worked out from its probes without calling a model."""

from dataclasses import dataclass

from handover_audit.datasets_gen.plan import Plan
from handover_audit.datasets_gen.probes import Probe
from handover_audit.datasets_gen.rendering import messages_tokens
from handover_audit.datasets_gen.tokens import estimate_tokens
from handover_audit.runner.prepare import Audit
from handover_audit.tasks import live_sheets
from handover_audit.tasks.prompts import Prompt, past_window

REPLY_TOKENS = 20
"""Assumed: one short sentence."""
# Measured; docs/own-system.md has the commands.
_LOG_BYTES_A_REQUEST = 3_500
_LOG_BYTES_A_TOKEN = 1.2
_LOG_BYTES_A_TOKEN_OF_CHAT = 3.8


@dataclass
class Workload:
    requests: int = 0
    prompt_tokens: int = 0
    longest: int = 0
    log_bytes: float = 0
    writer_requests: int = 0
    """Those of `requests` in which the model writes the `written` arm's sheets."""
    past_window: int = 0
    """Probes that are not sent."""

    def add(self, requests: int, tokens: int, layout: str = "chat") -> None:
        self.requests += requests
        self.prompt_tokens += tokens
        self.longest = max(self.longest, tokens // max(requests, 1))
        rate = _LOG_BYTES_A_TOKEN_OF_CHAT if layout == "chat" else _LOG_BYTES_A_TOKEN
        self.log_bytes += requests * _LOG_BYTES_A_REQUEST + tokens * rate

    @property
    def reply_tokens(self) -> int:
        return self.requests * REPLY_TOKENS


def workload(audit: Audit) -> Workload:
    work = Workload()
    if audit.plan:
        _add_probes(work, audit.plan)
    for trial in audit.trials:
        work.add(len(trial.cues), trial.tokens)
    return work


def _add_probes(work: Workload, plan: Plan) -> None:
    layouts = {design.measurement: design.layout for design in plan.designs}
    written: set[str] = set()
    for probe in plan.probes(balanced=False):
        if past_window(probe, plan.options.window):
            work.past_window += 1
            continue
        work.add(1, probe.tokens, layouts[probe.measurement])
        if probe.arm == "written" and probe.thread not in written:
            written.add(probe.thread)
            _add_writing(work, plan, probe)


def _add_writing(work: Workload, plan: Plan, probe: Probe) -> None:
    """One request for each message of the thread, shared by all the thread's questions."""
    said = live_sheets.raw_messages(Prompt(probe, probe.content()))
    instructions = messages_tokens(live_sheets.new_writer(plan.scenario).request(""))
    work.add(len(said), len(said) * instructions + sum(map(estimate_tokens, said)))
    work.writer_requests += len(said)
