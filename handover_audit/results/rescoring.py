"""Read a run's stored replies again. No audited model is called."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.plan import Plan
from handover_audit.datasets_gen.scenario import Scenario
from handover_audit.datasets_gen.scenarios import BUILT_IN, load_scenario
from handover_audit.datasets_gen.threads import Fact
from handover_audit.datasets_gen.transcripts import Transcripts, load_transcripts
from handover_audit.errors import InputError
from handover_audit.results.failing_threads import probe_of
from handover_audit.results.logs.stored_run import StoredRun
from handover_audit.results.migrations import scenario_of, with_raw_reply
from handover_audit.scorers.probe_scoring import ProbeScorer
from handover_audit.scorers.records import Record


def rescored(
    run: StoredRun,
    scenario: str | None = None,
    transcripts: str | None = None,
    *,
    encoding: str | None = None,
) -> StoredRun:
    """By the file that is named, or else the run's own: as it stands now, or as stored if gone."""
    if run.searched:
        raise InputError(
            "A limit search chose its levels by the old scores, so it cannot be rescored. Run it "
            "again with --reuse, which asks only what is new."
        )
    info, options = run.info.model_copy(update={"grader": None}), dict(run.info.options)
    encoding = encoding or options.get("encoding")
    own = None if options.keys() & {"dataset", "transcripts"} else scenario_of(options)
    if corrected := current_scenario(scenario, own, encoding):
        info.values = corrected.values
        if corrected.digest != info.scenario_digest:
            info.rescored_with = corrected.digest
    if transcripts and "transcripts" not in options:
        raise InputError("This run had no transcripts, so leave out --transcripts.")
    labelled = transcripts or options.get("transcripts")
    if transcripts or (labelled and Path(labelled).is_file()):
        rows = load_transcripts(str(labelled), encoding)
        run = replace(run, records=list(_relabelled(run.records, rows)))
        info.values = rows.scenario.values
        if rows.scenario.digest != info.scenario_digest:
            info.rescored_with = rows.scenario.digest
    named = {"scenario": scenario, "transcripts": transcripts, "encoding": encoding}
    moved = {name: value for name, value in named.items() if value}
    info.options = options | moved
    rebuilt = replace(run, info=info, options={k: v | moved for k, v in run.options.items()})
    records = list(_with_raw_replies(rebuilt))
    scorer = ProbeScorer(info.values)
    scorer.check(records)
    versions = info.task_versions.items()
    info.task_versions = {
        n: MEASUREMENTS[n].version if n in MEASUREMENTS else v for n, v in versions
    }
    trials = [trial.scored() for trial in run.trials]
    return replace(rebuilt, records=list(map(scorer.score, records)), trials=trials, folder=None)


def current_scenario(named: str | None, own: str | None, encoding: str | None) -> Scenario | None:
    """None where the run's scenario is in a dataset, or its file is no longer there."""
    there = own and (own.lower() in BUILT_IN or Path(own).is_file())
    wanted = named or (own if there else None)
    return load_scenario(wanted, encoding) if wanted else None


def _relabelled(records: Iterable[Record], transcripts: Transcripts) -> Iterator[Record]:
    """A reply takes the labels of the row that holds the messages it answered."""
    by_digest = {row.digest: row for row in transcripts.rows}
    by_place = {
        (index, number): row
        for index, rows in enumerate(transcripts.conversations)
        for number, row in enumerate(rows)
    }
    for record in records:
        row = by_place.get((record.thread_index, record.number))
        # An older record names its row only by its place.
        if record.row and not (row and row.digest == record.row):
            row = by_digest.get(record.row)
        if row is None or not record.question.startswith(row.question):
            raise InputError(
                f"{transcripts.path} no longer has the messages that {record.id} answered. Only "
                "labels can be corrected: run again with --reuse, which asks only what is new."
            )
        answer, stale, values = row.label
        labels: dict[str, object] = {"answer": answer, "stale": stale, "own_values": values}
        labels |= {"in_thread": row.label.said_in(row.history), "chance": 1 / len(values)}
        labels |= (row.asked or Fact("", ""))._asdict()
        if record.cause_if_wrong and (answer, stale) != (record.answer, record.stale):
            labels["cause_if_wrong"] = "unknown"  # Its context was read for the old labels.
        yield record.model_copy(update=labels)


def _with_raw_replies(run: StoredRun) -> Iterator[Record]:
    """A version 1 record holds the start of its reply, and its thread has to be made again."""
    plans: list[Plan] = []
    for record in run.records:
        if record.status != "scored" or record.raw_reply is not None or not record.in_a_cell:
            yield record
            continue
        plans = plans or list(run.plans())
        run.info.values = run.info.values or plans[0].scenario.values
        probe = next(filter(None, (probe_of(plan, record) for plan in plans)), None)
        if probe is None:
            raise InputError(f"The scenario no longer gives the thread of {record.id}.")
        yield with_raw_reply(record, probe)
