"""Ask a grader about unclear replies. Each call is stored, and each grade read from the store."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import anyio
from inspect_ai.model import Model

from handover_audit.engine.hints import Hints
from handover_audit.results.journal import Journal
from handover_audit.scorers.grader import GRADE_PREFIX, KNOWN_REPLIES, GraderReport, ReplyToGrade
from handover_audit.scorers.probe_scoring import ProbeScorer
from handover_audit.scorers.records import Record, Reply, SideRequest, prompt_hash
from handover_audit.scorers.replies import UNCLEAR, Offered
from handover_audit.systems.asking import ask
from handover_audit.systems.inspect_types import chat_messages
from handover_audit.systems.secrets import known_secrets, redact, struck

KNOWN = [case for case, _ in KNOWN_REPLIES]
_CALLS_AT_ONCE = 10
_FAILURES_BEFORE_GIVING_UP = 12


def to_grade(record: Record, scorer: ProbeScorer) -> ReplyToGrade | None:
    """None where the rules settled the reply, or a grade could not."""
    if record.scoring == "choice":  # An action is scored with no judge.
        return None
    if record.outcome != "unclear" or record.redacted or not (stored := record.stored_replies()):
        return None
    # A grade names one value, so it cannot tell a history's order, or what a cut reply led up to.
    if record.scoring == "history" or stored[0].truncated:
        return None
    # A framework's log may hold a key that the audited server echoed.
    return ReplyToGrade(record.question, redact(stored[0].visible), scorer.candidates(record))


class Grading:
    """One grader's work in one run. `settings` is whatever else decides its replies."""

    def __init__(self, name: str, settings: object = None) -> None:
        self._name, self._settings = name, settings
        self._known_right: int | None = None
        self._replies: dict[str, Reply] = {}
        self._settled: set[tuple[str, int]] = set()
        self._locks: dict[str, anyio.Lock] = defaultdict(anyio.Lock)

    def missing(self, cases: Iterable[ReplyToGrade], journal: Journal) -> list[ReplyToGrade]:
        """One of each that is new, or whose call failed."""
        by_id = {self._id(case): case for case in cases}
        return [case for name, case in by_id.items() if _is_open(journal, name)]

    async def ask(
        self,
        model: Model,
        cases: Sequence[ReplyToGrade],
        journal: Journal,
        advance: Callable[[], None] = lambda: None,
    ) -> None:
        waiting, failures_in_a_row = iter(cases), 0

        async def work() -> None:
            nonlocal failures_in_a_row
            while failures_in_a_row < _FAILURES_BEFORE_GIVING_UP and (case := next(waiting, None)):
                name = self._id(case)
                async with self._locks[name]:  # Inspect scores equal replies side by side.
                    if _is_open(journal, name):
                        journal.add(_side_request(name, await _ask_about(model, case)))
                failures_in_a_row = failures_in_a_row + 1 if _is_open(journal, name) else 0
                advance()

        at_once = min(len(cases), model.config.max_connections or _CALLS_AT_ONCE)
        try:
            async with anyio.create_task_group() as group:
                for _ in range(at_once):
                    group.start_soon(work)
        except ExceptionGroup as errors:  # Such as a full disk, which every worker meets.
            raise errors.exceptions[0] from None

    def grade(self, case: ReplyToGrade, journal: Journal) -> Offered:
        entry = journal.get(self._id(case))
        if not isinstance(entry, SideRequest):
            return UNCLEAR
        reply = self._replies[entry.id] = entry.reply
        whole = reply.status == "scored" and reply.ending == "stop"
        return case.read(reply.visible) if whole else UNCLEAR

    def check(self, journal: Journal) -> None:
        """Once `KNOWN` has been asked."""
        self._known_right = sum(self.grade(case, journal) == right for case, right in KNOWN_REPLIES)

    @property
    def checked(self) -> bool:
        return self._known_right is not None

    @property
    def trusted(self) -> bool:
        return self._known_right == len(KNOWN_REPLIES)

    def settle(self, record: Record, scorer: ProbeScorer, journal: Journal) -> Record:
        case = to_grade(record, scorer) if self.trusted else None
        if case is None or (offered := self.grade(case, journal)) == UNCLEAR:
            return record
        graded = scorer.score(record, offered)
        if graded.outcome == "unclear":
            return record
        self._settled.add(record.key)
        return graded

    def report(self) -> GraderReport:
        failed = [reply for reply in self._replies.values() if reply.status != "scored"]
        return GraderReport(
            model=self._name,
            known=len(KNOWN_REPLIES),
            known_right=self._known_right or 0,
            trusted=self.trusted,
            calls=len(self._replies),
            settled=len(self._settled),
            failed=len(failed),
            failure=failed[-1].detail if failed else None,
        )

    def _id(self, case: ReplyToGrade) -> str:
        return f"grader.{prompt_hash(case.messages(), [self._name, self._settings])}"


def _is_open(journal: Journal, name: str) -> bool:
    entry = journal.get(name)
    return not isinstance(entry, SideRequest) or entry.reply.status == "error"


async def _ask_about(model: Model, case: ReplyToGrade) -> Reply:
    """Our engine ranks the possible grades. Other models never see the hints."""
    messages = chat_messages(case.messages())
    choices = [f" {option}" for option in case.options()]
    hints = Hints(question=messages[-1].text, prefill=GRADE_PREFIX, choices=choices)
    return await ask(model, messages, hints)


def _side_request(name: str, reply: Reply) -> SideRequest:
    # With no prompt hash, `Journal.replies` cannot offer it as the audited model's.
    said = reply.model_dump(mode="json", exclude={"prompt_hash"})
    clean = struck(said, known_secrets())
    return SideRequest(id=name, reply=Reply(**clean), redacted=clean != said)
