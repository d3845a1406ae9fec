"""What the commands do, as functions."""

import json
import logging
import os
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from dotenv import find_dotenv, load_dotenv

from handover_audit.datasets_gen.options import Options
from handover_audit.datasets_gen.scenarios import load_scenario
from handover_audit.datasets_gen.streams import digest
from handover_audit.disk import ELSEWHERE, make_folder, write_whole
from handover_audit.engine import describe
from handover_audit.engine.trained_memory import MemoryInfo
from handover_audit.errors import InputError
from handover_audit.inputs.text import read_text
from handover_audit.report.comparison import COMPARISON_FILE, Compared, comparison_files
from handover_audit.report.files import write_reports
from handover_audit.results.compare import compare_all
from handover_audit.results.curves import make_curves
from handover_audit.results.failing_threads import failing_threads
from handover_audit.results.gate import check_arm, check_bar, gated_arm, judge
from handover_audit.results.logs.find import read_run
from handover_audit.results.logs.stored_run import StoredRun, is_run_folder, save_report
from handover_audit.results.rescoring import rescored
from handover_audit.results.schema import Results, described_by
from handover_audit.runner.config import MOST_CONFIG_BYTES, RunOptions, load_config
from handover_audit.runner.driver import INTERRUPTED
from handover_audit.runner.dry_run import workload
from handover_audit.runner.folder import RUNS_FOLDER, goes_on
from handover_audit.runner.grading import grader_of
from handover_audit.runner.prepare import Audit, get_consent, prepare, with_consent
from handover_audit.runner.progress import ProgressWatcher, Watcher
from handover_audit.runner.run import run_one
from handover_audit.systems.secrets import refusals_without_keys, without_secrets

Location = str | os.PathLike[str]
MEMORY_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MEMORY_STEPS = 240
logger = logging.getLogger(__name__)


class Runs(list[Results]):
    """Of several systems. They are compared unless they searched for a limit."""

    compared: Compared | None = None


def run_audit(
    *,
    config: Location | None = None,
    progress: bool | Watcher = True,
    command: str | None = None,
    **options: Any,
) -> Any:
    """Audit a system. The keywords are the flags of `handover-audit run`.

    Returns Results, or with `dry_run` a Workload; and a list of them for several systems.
    """
    load_dotenv(find_dotenv(usecwd=True))  # As Inspect does, but before a model is opened.
    with refusals_without_keys(f"{_text_of(config)}\n{list(options.values())}"):
        settled = load_config(config, options)
        audits, run = prepare(settled), settled.run
    if run.dry_run:
        workloads = list(map(workload, audits))
        return workloads if len(audits) > 1 else workloads[0]
    watcher = _watcher(progress)
    audits = [with_consent(audit, watcher) for audit in audits]
    command = command or _shown_call({"config": config} | options)
    runs = Runs()
    folders = _folders(audits, run.out)
    for place, audit in enumerate(audits):
        # The systems before an unfinished one are part of the same unfinished run.
        resume = any(goes_on(folder, run.reuse) for folder in folders[place:])
        with watcher:
            runs.append(results := run_one(audit, folders[place], watcher, command, resume))
        if results.stopped == INTERRUPTED:
            break
    if len(audits) == 1:
        return runs[0]
    if len(runs) == len(audits) and not run.find_limit:
        try:
            runs.compared = compare(*(each.folder or "" for each in runs), out=run.out)
        except InputError as error:
            logger.warning(str(error))
    return runs


def _text_of(config: Location | None) -> str:
    """Empty if it cannot be read, which loading it then reports."""
    with suppress(InputError):
        return read_text(Path(config), MOST_CONFIG_BYTES) if config else ""
    return ""


def _watcher(progress: bool | Watcher) -> Watcher:
    if isinstance(progress, Watcher):
        return progress
    return ProgressWatcher() if progress else Watcher()


def _folders(audits: Sequence[Audit], out: Path | None) -> list[Path]:
    if out is None or len(audits) == 1:
        folders = [out or audit.default_folder() for audit in audits]
    elif is_run_folder(out):
        raise InputError(f"{out} holds one system's run, and these are several. {ELSEWHERE}")
    else:
        folders = [out / audit.subfolder() for audit in audits]
    if len(set(folders)) < len(folders):
        raise InputError("Two systems are the same. Drop one, or give each a `name` and use --out.")
    return folders


def _shown_call(options: Mapping[str, Any]) -> str:
    def shown(value: Any) -> str:
        plain = json.dumps(value, default=lambda each: getattr(each, "__name__", None) or str(each))
        return repr(json.loads(plain))

    given = without_secrets({name: value for name, value in options.items() if value is not None})
    return f"run_audit({', '.join(f'{name}={shown(value)}' for name, value in given.items())})"


def report(
    *logs: Location,
    out: Location,
    label: str | None = None,
    bar: float | None = None,
    gate: bool = False,
    gate_arm: str | None = None,
    show_filler: bool = False,
) -> Results:
    """Build the results and the page from a run's folder or a framework's logs."""
    return _report(_read(logs, label), Path(out), bar, gated_arm(gate, gate_arm), show_filler)


def rescore(
    *logs: Location,
    out: Location,
    label: str | None = None,
    scenario: Location | None = None,
    transcripts: Location | None = None,
    encoding: str | None = None,
    grader: str | None = None,
    grader_base_url: str | None = None,
    send_filler: bool = False,
    progress: bool | Watcher = True,
    bar: float | None = None,
    gate: bool = False,
    gate_arm: str | None = None,
    show_filler: bool = False,
) -> Results:
    """As `report`, after reading the stored replies again. No audited model is called."""
    load_dotenv(find_dotenv(usecwd=True))
    corrected = (os.fspath(each) if each else None for each in (scenario, transcripts))
    run = rescored(_read(logs, label), *corrected, encoding=encoding)
    if reader := grader_of(grader, grader_base_url):
        watcher = _watcher(progress)
        if run.info.private and not (send_filler or reader.stays_on_machine):
            sources = {
                name: run.info.options.get(name) for name in ("filler", "dataset", "transcripts")
            }
            get_consent(Options.parse(sources), [reader.label], watcher)
        reader.check_name()
        with watcher, closing(reader):
            run = reader.grade_stored(run, Path(out), watcher)
    return _report(run, Path(out), bar, gated_arm(gate, gate_arm), show_filler)


def _report(
    run: StoredRun, out: Path, bar: float | None, arm: str | None, show_filler: bool
) -> Results:
    if bar is not None:
        check_bar(bar)
    with described_by(run.info):
        if arm is not None:
            check_arm(arm, run.info.arms)
        results = run.results(bar)
        save_report(run, results, out)
        try:
            failures = [
                f for plan in run.plans() for f in failing_threads(plan, run.records, show_filler)
            ]
        except InputError as error:
            logger.warning(
                f"The page shows no failing threads, as they cannot be made again. {error}"
            )
            failures = []
        results.folder, results.gate = out, judge(results, arm) if arm else None
        write_reports(results, out, failures, show_filler)
    return results


def compare(*runs: Location | Results, out: Location | None = None) -> Compared:
    """Pair each later run with the first, probe by probe, and draw them all as one curve."""
    if len(runs) < 2:
        raise InputError("Give at least two runs to compare.")
    paths = [Path((run.folder or "") if isinstance(run, Results) else run) for run in runs]
    stored = [_read([path]) for path in paths]
    with described_by(*(each.info for each in stored)):
        results = [
            each.results().model_copy(update={"folder": path})
            for each, path in zip(stored, paths, strict=True)
        ]
        comparisons = compare_all(stored, results)
        compared = Compared(results, comparisons, make_curves(stored, results, comparisons))
        files = comparison_files(compared)
    name = f"comparison-{digest([str(path.resolve()) for path in paths])[:8]}"
    folder = RUNS_FOLDER / name if out is None else Path(out)
    try:
        make_folder(folder)
        for file, text in files.items():
            write_whole(folder / file, text)
    except InputError as error:
        if out is not None:
            raise
        logger.warning(str(error))  # The figures are still worth having.
        return compared
    return replace(compared, page=folder / COMPARISON_FILE)


def train_memory(
    *,
    out: Location,
    model: str = MEMORY_MODEL,
    scenario: Location = "lockers",
    steps: int = MEMORY_STEPS,
    encoding: str | None = None,
    progress: bool | Watcher = True,
) -> MemoryInfo:
    """Train what the larimar arm needs, or go on with the training that `out` holds."""
    if steps < 1:
        raise InputError(f"steps: give 1 or more, not {steps}.")
    data = Options.parse({"encoding": encoding})
    loaded, model = (
        load_scenario(os.fspath(scenario), data.encoding),
        model.removeprefix("handover/"),
    )
    describe(model)  # A bad name or a missing extra is reported before the slow imports.
    from handover_audit.runner.memory_training import train

    with _watcher(progress) as watcher:
        return train(model, loaded, Path(out).expanduser(), steps, watcher)


def _read(paths: Sequence[Location], label: str | None = None) -> StoredRun:
    """A framework's log holds the model's arguments as they were typed, keys and all."""
    run = read_run([Path(path) for path in paths])
    run.info.model_settings = without_secrets(run.info.model_settings)
    run.info.label = RunOptions.parse({"label": label}).label or run.info.label
    return run
