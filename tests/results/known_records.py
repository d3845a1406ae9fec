"""Records with a known recall, for the gate and for comparisons."""

from handover_audit.report.comparison import Compared
from handover_audit.results.compare import compare_all
from handover_audit.results.curves import make_curves
from handover_audit.results.logs.stored_run import StoredRun
from handover_audit.results.schema import RunInfo
from handover_audit.scorers.records import Record


def records(is_right, threads, levels=(2, 8), arms=("none",), where=("capacity", "lookalike")):
    """`is_right(thread, level, arm)` may also give None, for a request that failed."""
    made = []
    for thread in range(threads):
        for level in levels:
            for arm in arms:
                right = is_right(thread, level, arm)
                made.append(
                    Record(
                        id=f"{where}.{level}.t{thread}.{arm}",
                        thread=f"{level}.t{thread}",
                        thread_index=thread,
                        measurement=where[0],
                        variant=where[1],
                        level=level,
                        arm=arm,
                        number=0,
                        answer="lamp",
                        estimated_tokens=50,
                        status="error" if right is None else "scored",
                        outcome=None if right is None else "correct" if right else "misbound",
                    )
                )
    return made


def always(thread, level, arm):
    return True


def run_of(made, **info):
    known = {"model": "m", "seed": 0, "answer": "generate", "bar": 0.9}
    known |= {"scenario": "lockers", "task_versions": {"capacity": 1}}
    return StoredRun(RunInfo(**known | info), made, [], len(made), {}, ())


def compared(*runs):
    results = [run.results() for run in runs]
    comparisons = compare_all(runs, results)
    return Compared(results, comparisons, make_curves(runs, results, comparisons))
