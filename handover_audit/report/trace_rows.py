"""traces.csv: one row for each Tulving-Watkins figure."""

from collections.abc import Iterator

from handover_audit.report.csv_text import csv_text
from handover_audit.results.schema import Results
from handover_audit.results.tulving.metrics import named_figures, wrong_replies
from handover_audit.results.tulving.traces import Interval

TRACES_FILE = "traces.csv"
_OF_RUN = ("schema_version", "model", "label", "complete")
_OF_TRACE = ("level", "answer", "independent", "running", "threads", "n")


def traces_csv(results: Results) -> str:
    header = [*_OF_RUN, "pair", *_OF_TRACE, "encoding", "figure", "value", "low", "high"]
    return csv_text([header, *_rows(results)])


def _rows(results: Results) -> Iterator[list[object]]:
    for result in results.traces or ():
        start = [getattr(results, name) for name in _OF_RUN]
        start += [" and ".join(result.kinds), *(getattr(result, name) for name in _OF_TRACE)]
        counts = wrong_replies(result) | result.unscored
        figures = list(named_figures(result, control=result.control is not None))
        for encoding, name, value in figures + [("", *each) for each in counts.items()]:
            if isinstance(value, Interval):
                yield [*start, encoding, name, value.value, value.low, value.high]
            else:
                yield [*start, encoding, name, value, None, None]
