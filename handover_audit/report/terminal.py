"""Results -> the terminal. Everything is passed as Text, so nothing is read as markup."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.report import sentences
from handover_audit.report.sentences import ARM_LABELS, capitalised
from handover_audit.report.traces import render_traces
from handover_audit.results.schema import Results
from handover_audit.scorers.cells import Cell

_VERDICT_STYLES = {"pass": "green", "fail": "red"}
_CAUSES = {
    "sheet": "The sheet",
    "placebo": "The placebo",
    "focused": "The focused sheet",
    "written": "The model-written sheet",
}
_WRONG = {
    "stale": "an older value",
    "misbound": "another fact's value",
    "intrusion": "a value not in the thread",
    "blend": "several values",
    "no_answer": "no known value",
}


def plain(text: str, style: str = "") -> Text:
    """Control characters in a reply or a file could otherwise drive the terminal."""
    kept = (c if c == "\n" or unicodedata.category(c) != "Cc" else repr(c)[1:-1] for c in text)
    return Text("".join(kept), style)


def render(results: Results) -> Iterator[RenderableType]:
    yield plain(f"Handover Audit of {results.model}", "bold")
    if results.cells:
        answers = "ranked" if results.answer == "rank" else "free-text"
        bar = sentences.bar_text(results.bar)
        yield plain(
            f"Scenario {results.scenario}, {answers} answers, bar {bar}."
            " Brackets are 95% intervals."
        )
    for name in dict.fromkeys(cell.measurement for cell in results.cells):
        cells = [cell for cell in results.cells if cell.measurement == name]
        yield plain(f"\n{MEASUREMENTS[name].title}", "bold")
        yield _indented(_table(cells))
        yield from (_indented(plain(line)) for line in _findings(results, name, cells))
    if results.traces:
        yield Text()
        yield render_traces(results.traces)
    if notes := list(_notes(results)):
        yield plain("\n" + "\n".join(notes))


def _indented(renderable: RenderableType) -> Padding:
    return Padding(renderable, (0, 0, 0, 2), expand=False)


def _table(cells: Sequence[Cell]) -> Table:
    arms = list(dict.fromkeys(cell.arm for cell in cells))
    table = Table("", *(ARM_LABELS[arm] for arm in arms), box=None, pad_edge=False)
    rows: dict[str, dict[str, Text]] = {}
    for cell in cells:
        label = sentences.condition(cell.measurement, cell.variant, cell.level)
        decided = cell.verdict if cell.verdict in _VERDICT_STYLES else ""
        figure = Text.assemble(
            sentences.recall(cell), " ", (decided, _VERDICT_STYLES.get(decided, ""))
        )
        rows.setdefault(label, {})[cell.arm] = figure
        for fate, part in sorted(cell.survival.items()):
            split = rows.setdefault(
                f"{label}\0  asked fact {fate.replace('partly', 'partly kept')}", {}
            )
            split[cell.arm] = Text(f"{sentences.recall(part)} n={part.n}", "dim")
        if cell.sheet_right and cell.when_sheet_right:
            for name, part in (
                ("sheet right", cell.sheet_right),
                ("then used", cell.when_sheet_right),
            ):
                rows.setdefault(f"{label}\0  {name}", {})[cell.arm] = Text(
                    sentences.recall(part), "dim"
                )
    for label, figures in rows.items():
        table.add_row(Text(label.rpartition("\0")[2]), *(figures.get(arm, "") for arm in arms))
    return table


def _findings(results: Results, name: str, cells: Sequence[Cell]) -> Iterator[str]:
    for arm in dict.fromkeys(cell.arm for cell in cells if cell.arm != "restate"):
        verdict = sentences.verdict([cell for cell in cells if cell.arm == arm])
        yield f"{capitalised(ARM_LABELS[arm])}: {verdict}."
    for effect in results.effects:
        if effect.measurement == name and effect.variant is None and effect.arm in _CAUSES:
            yield f"{_CAUSES[effect.arm]} {sentences.change(effect)}."
    wrong: Counter[str] = Counter()
    for cell in cells:
        if cell.arm == "none" and cell.verdict:
            wrong.update({outcome: cell.outcomes.get(outcome, 0) for outcome in _WRONG})
    if wrong.total():
        outcome, count = wrong.most_common(1)[0]
        yield f"Of {wrong.total()} wrong answers without the sheet, {count} gave {_WRONG[outcome]}."
    reasons: dict[str, Cell] = {}
    for cell in cells:
        if cell.not_measured:
            reasons.setdefault(cell.not_measured, cell)
    for reason, cell in reasons.items():
        yield f"Not measured at {cell.level:,}: {reason.rstrip('.')}."


def _notes(results: Results) -> Iterator[str]:
    sizes = [
        cell.sheet_tokens for cell in results.cells if cell.arm == "sheet" and cell.sheet_tokens
    ]
    if sizes:
        yield (
            f"The sheet here is always correct and takes {min(sizes):,} to {max(sizes):,} tokens: "
            "it shows what a correct record buys."
        )
    if cut_off := sum(cell.outcomes.get("cut_off", 0) for cell in results.cells):
        yield f"{cut_off:,} replies ran out of tokens and were not scored. Raise --max-tokens."
    for detail, count in list(results.commonest_errors.items())[:3]:
        yield f"{count:,} requests failed and were not scored: {detail}"
    if unknown := list(results.commonest_no_answers.items())[:3]:
        listed = ", ".join(f"{reply[:50]!r} ({count})" for reply, count in unknown)
        yield f"Commonest replies that name no known value (a missing alias?): {listed}."
    threads = max((cell.threads for cell in results.cells), default=0)
    if note := sentences.partial(results) or (
        threads and sentences.too_small(results.bar, threads)
    ):
        yield note
