"""results.json. docs/results.md describes the fields. Readers tolerate new ones."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, computed_field

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.arms.base import ArmInfo
from handover_audit.datasets_gen.filler import FillerUse
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.measurements.base import MeasurementInfo, Risk
from handover_audit.datasets_gen.scenario import Values
from handover_audit.disk import write_whole
from handover_audit.results.coverage import untested_risks
from handover_audit.results.findings import Finding, make_findings
from handover_audit.results.gate import GateResult, run_verdict
from handover_audit.results.serving.diagnosis import Serving
from handover_audit.results.tulving.traces import TraceResult
from handover_audit.scorers.bench import BenchScore
from handover_audit.scorers.breakdown import Slice
from handover_audit.scorers.cells import Cell, CellKey
from handover_audit.scorers.effects import Effect
from handover_audit.scorers.estimates import Difference, Estimate, Verdict
from handover_audit.scorers.grader import GraderReport
from handover_audit.scorers.limits import Limit
from handover_audit.stored import Stored

RESULTS_FILE = "results.json"
RUN_FILE = "run.json"
"""Marks a folder as one that `run` resumes."""


class Described(BaseModel):
    """The measurements, arms and values that records name, so that no plugin or file is needed."""

    measurements: dict[str, MeasurementInfo] = {}
    arms: dict[str, ArmInfo] = {}
    values: Values = {}


@contextmanager
def described_by(*runs: Described) -> Iterator[None]:
    """Inside it, ARMS and MEASUREMENTS also know the plugins that these runs describe."""
    measurements = {name: each for run in runs for name, each in run.measurements.items()}
    arms = {name: each for run in runs for name, each in run.arms.items()}
    with MEASUREMENTS.describing(measurements), ARMS.describing(arms):
        yield


class TakenOver(BaseModel):
    """Stored replies that stood in for new ones."""

    replies: int
    since: datetime
    """None of them is older."""
    until: datetime
    """When they were taken over."""


class Spending(BaseModel):
    """What an agent's requests took, as the proxy counted them."""

    requests: int = 0
    """Those that went upstream."""
    estimated_requests: int = 0
    """Those of them for which the server gave no count."""
    prompt_tokens: int = 0
    cached_tokens: int = 0
    reply_tokens: int = 0
    free_tokens: int = 0
    """Of the prompts that the proxy answered itself."""
    cost: float | None = None


class LeftOut(BaseModel):
    """Variants that the agent could not be put to."""

    measurement: str
    variants: list[str]
    reason: str


class RunInfo(Stored, Described):
    """What was run."""

    VERSION_FIELD = "schema_version"
    schema_version: int = 1
    name: str | None = None
    """The system's, where a config gave it one."""
    label: str | None = None
    """The user's name for this run, such as a checkpoint or a release. It decides nothing."""
    model: str
    model_settings: dict[str, Any] = {}
    mixture: bool = False
    """The served model may vary, and the verdict is on the mixture."""
    scenario: str | None = None
    scenario_digest: str | None = None
    rescored_with: str | None = None
    """The digest of the scenario whose values the replies were read by, if it is another."""
    grader: GraderReport | None = None
    """Null unless there was one, and a reply for it to read."""
    filler: FillerUse | None = None
    seed: int
    answer: str
    bar: float
    first_round: int | None = None
    """Set where cells were sampled until decided: the threads that every cell had."""
    options: dict[str, Any] = {}
    tulving_options: dict[str, Any] | None = None
    task_versions: dict[str, int] = {}
    library_versions: dict[str, str] = {}
    command: str | None = None
    taken_over: TakenOver | None = None
    spending: Spending | None = None
    ended_early: Literal["failed", "unreadable", "swapped"] | None = None
    """The rest could not have changed the answer: the gate had failed, replies were no use, or
    they came from more than one model."""

    @property
    def private(self) -> bool:
        """Its prompts held the user's own conversations, which its replies may quote."""
        return bool((self.filler and self.filler.own) or self.options.get("transcripts"))

    @property
    def title(self) -> str:
        names = ", ".join(filter(None, [self.label, self.name]))
        return f"{names} ({self.model})" if names else self.model


class Results(RunInfo):
    planned: int
    finished: int
    complete: bool
    score: BenchScore | None = None
    cells: list[Cell] = []
    failing: list[CellKey] | None = None
    """The cells that fail the run. Null in older results, where every failing cell did."""
    untested: list[Risk] = []
    findings: list[Finding] = []
    served_models: dict[str, int] = {}
    fallbacks: dict[str, int] = {}
    """Replies by how their requests differed from those planned."""
    stateful: bool = False
    """The system was an agent."""
    has_users: bool = False
    """Its factory takes `user`."""
    compaction_threshold: int | None = None
    left_out: list[LeftOut] = []
    gains: dict[str, Difference] = {}
    effects: list[Effect] = []
    limits: list[Limit] = []
    serving: Serving | None = None
    traces: list[TraceResult] | None = None
    breakdown: list[Slice] = []
    commonest_no_answers: dict[str, int] = {}
    commonest_errors: dict[str, int] = {}
    folder: Path | None = Field(None, exclude=True)
    gate: GateResult | None = Field(None, exclude=True)
    out_of_budget: bool = Field(False, exclude=True)
    stopped: str | None = Field(None, exclude=True)
    """Why the run ended early. These four are for the caller of a run, and are not stored."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdicts(self) -> dict[str, Verdict]:
        """Each arm's, for the whole run."""
        with described_by(self):
            arms = ARMS.in_order([c.arm for c in self.cells] + [each.arm for each in self.limits])
            return {arm: run_verdict(self, arm) for arm in arms if not ARMS[arm].gives_answer}

    def failing_in(self, arm: str) -> list[Cell]:
        failed = [cell for cell in self.cells if cell.arm == arm and cell.verdict == "fail"]
        return [cell for cell in failed if self.failing is None or cell.key in self.failing]

    def examine(self, paused: Estimate | None = None) -> None:
        """Work out `untested` and `findings` from the cells."""
        with described_by(self):
            self.untested = untested_risks(self.cells, self.stateful, self.values, self.has_users)
            failing = [cell.key for arm in self.verdicts for cell in self.failing_in(arm)]
            self.findings = make_findings(self.cells, failing, self.serving, paused or Estimate())

    @property
    def searched(self) -> bool:
        return any(limit.searched for limit in self.limits)


def save_results(results: Results, folder: Path) -> None:
    write_whole(folder / RESULTS_FILE, results.model_dump_json(indent=1))


class RunIdentity(Stored):
    format_version: int = 1
    identity: dict[str, Any]
    """Everything that decides a probe's record."""
    threads: dict[str, int]
    design: str | None = None
    """A digest of the same, less what may be corrected in place: aliases, plugins, the grader."""

    since: datetime | None = None
    """No reply that the run holds, or may take over, is older. Null in older folders."""
    first_defaults: bool = False
    """The first release began the run, and what was left unsaid keeps the meaning it had then."""
    conversation_defaults: bool = False
    """It began under the defaults that give an endpoint, application or agent real turns."""

    def same_system(self, other: "RunIdentity") -> bool:
        return all(
            self.identity.get(k) == other.identity.get(k) for k in ("model", "model settings")
        )
