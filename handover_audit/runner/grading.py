"""The model that reads the replies that the rules leave unclear: by default, the audited one."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from anyio.from_thread import start_blocking_portal
from inspect_ai.model import Model

from handover_audit.datasets_gen.messages import messages_tokens
from handover_audit.datasets_gen.scenario import Values
from handover_audit.errors import InputError
from handover_audit.results.journal import Journal
from handover_audit.results.logs.stored_run import StoredRun, is_run_folder, save_report
from handover_audit.runner.progress import Watcher
from handover_audit.scorers.grader import GRADER_KEY, GraderReport, ReplyToGrade
from handover_audit.scorers.probe_scoring import ProbeScorer
from handover_audit.scorers.records import Record, SideRequest
from handover_audit.systems.generation import batch_whole
from handover_audit.systems.grading import KNOWN, Grading, to_grade
from handover_audit.systems.system import System

GRADER_KEY_VARIABLE = "HANDOVER_GRADER_API_KEY"
"""A variable of its own, so that the audited endpoint's key never goes to another host."""
NO_GRADER = "none"
_LONG_REPLY_AND_LIST_TOKENS = 400


class Grader:
    known_calls = len(KNOWN)
    prompt_tokens = messages_tokens(KNOWN[0].messages()) + _LONG_REPLY_AND_LIST_TOKENS
    """An estimate for one call."""

    def __init__(self, system: System, is_audited: bool = False) -> None:
        self._system = system
        self.is_audited = is_audited
        """Its calls are bought from the audited system, and so count in the budget and the cost."""
        self.label = self._system.label
        self.stays_on_machine = self._system.stays_on_machine
        self._grading = Grading(self.label)
        self._model: Model | None = None

    def check_name(self) -> None:
        """Raises InputError if it cannot be opened. It asks nothing, and loads no weights."""
        try:
            if not (self.is_audited or self._system.describe_local()):
                self._system.open()
        except InputError as error:
            raise _about_the_grader(error) from None

    def grade(
        self, records: Sequence[Record], values: Values, journal: Journal, watcher: Watcher
    ) -> list[Record]:
        """The same records, with the unclear ones settled. Only the calls go in `journal`."""
        scorer, grading = ProbeScorer(values), self._grading
        cases = [case for record in records if (case := to_grade(record, scorer))]
        if cases and not grading.checked:
            self._ask(KNOWN, journal, watcher, "Checking the grader")
            grading.check(journal)
        if grading.trusted:
            self._ask(cases, journal, watcher, "Grading")
        return [grading.settle(record, scorer, journal) for record in records]

    def grade_stored(self, run: StoredRun, out: Path, watcher: Watcher) -> StoredRun:
        """The calls go to `out` as they finish, so that none is paid for twice."""
        earlier = Journal(out).all(SideRequest) if is_run_folder(out) else []
        run = replace(run, requests=[*run.requests, *earlier])
        save_report(run, run.results(), out)
        journal = Journal(out)
        records = self.grade(run.records, run.info.values, journal, watcher)
        info = run.info.model_copy(update={"grader": self.report()})
        return replace(run, info=info, records=records, requests=journal.all(SideRequest))

    def tokens_spent(self, journal: Journal) -> int:
        """Of the audited system's."""
        calls = (each for each in journal.all(SideRequest) if each.id.startswith(GRADER_KEY))
        counts = (call.reply.prompt_tokens or self.prompt_tokens for call in calls)
        return sum(counts) if self.is_audited else 0

    def report(self) -> GraderReport | None:
        """None if no reply was unclear."""
        return self._grading.report() if self._grading.checked else None

    def close(self) -> None:
        self._system.release(self._model)
        self._model = None

    def _ask(
        self, cases: Iterable[ReplyToGrade], journal: Journal, watcher: Watcher, stage: str
    ) -> None:
        if not (missing := self._grading.missing(cases, journal)):
            return
        model = self._open(watcher)
        batch_whole(model, len(missing))
        watcher.begin(stage, len(missing), 0)

        async def ask() -> None:
            await self._grading.ask(model, missing, journal, watcher.advance)
            if not self._system.in_process:
                await model.api.aclose()

        # A loop on its own thread works beside a notebook's, and an interrupt cancels it.
        with start_blocking_portal() as portal:
            portal.call(ask)

    def _open(self, watcher: Watcher) -> Model:
        if self._model is None and not self.is_audited:
            watcher.note(f"Loading the grader, {self.label}")
        # A client's open connections die with their event loop.
        if self._model is None or not self._system.in_process:
            try:
                self._model = self._system.open()
            except InputError as error:
                raise _about_the_grader(error) from None
        return self._model


def grader_of(
    model: str | None, base_url: str | None = None, audited: System | None = None
) -> Grader | None:
    """An application or agent is never its own grader, as it may act on what it is sent."""
    if model in (None, NO_GRADER) and base_url is not None:
        raise InputError("--grader-base-url needs --grader, the model's name there.")
    if model is None and audited and not audited.app:
        return Grader(audited, is_audited=True)
    if model in (None, NO_GRADER):
        return None
    if not model or base_url == "":
        raise InputError("--grader and --grader-base-url cannot be empty.")
    key = {"api_key": os.environ.get(GRADER_KEY_VARIABLE) or "none"} if base_url else {}
    try:
        return Grader(System(model, base_url, model_args=key))
    except InputError as error:
        raise _about_the_grader(error) from None


def _about_the_grader(error: InputError) -> InputError:
    return InputError(f"--grader: {str(error).replace('--base-url', '--grader-base-url')}")
