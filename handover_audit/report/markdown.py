"""summary.md: the page's text and tables, for a pull request. It quotes no reply and no thread."""

import re
from collections.abc import Iterable, Iterator, Sequence

from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.report import notes, overview, search, sentences, tables
from handover_audit.report.fixes import what_fixes
from handover_audit.report.limits import limit_rows
from handover_audit.report.notes import Answer
from handover_audit.report.sentences import VERDICT_WORDS, capitalised
from handover_audit.report.serving import describe
from handover_audit.report.tables import Table, TableEntry
from handover_audit.report.trace_tables import trace_section
from handover_audit.results.schema import Results

_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$!#]")
# A forge finds mentions, references and addresses after rendering, so a backslash is no defence.
_LINKED = re.compile(r"@|#|:(?=//)|www(?=\.)|\bgh(?=-\d)", re.IGNORECASE)


def escaped(text: str) -> str:
    text = _MARKUP.sub(r"\\\g<0>", " ".join(sentences.printable(text).split()))
    return _LINKED.sub(r"\g<0>&#8203;", text)


def summary(results: Results) -> str:
    return "\n\n".join(_blocks(results)) + "\n"


def _blocks(results: Results) -> Iterator[str]:
    yield f"## Handover Audit of {escaped(results.title)}"
    for note in filter(None, [sentences.partial_note(results), sentences.taken_over_note(results)]):
        yield f"> **{note}**"
    if results.gate and results.gate.caveat:
        yield f"> **{escaped(results.gate.caveat)}**"
    safe = overview.is_safe(results)
    if results.cells or not results.traces:
        yield _answer("", safe)
    if rows := limit_rows(results):
        yield _table(
            [capitalised(sentences.label(results, arm)) for arm in rows[0].answers],
            ([row.label, *map(_limit, row.answers.values())] for row in rows),
        )
        yield _answer("What fixes it? ", fix := what_fixes(results))
        if fix.code:
            yield f"```python\n{fix.code}\n```"
        yield _answer(f"{overview.moves_question(results)} ", overview.what_moves(results))
    if results.serving:
        yield f"**Serving.** {escaped(' '.join(describe(results.serving)))}"
    remarks = [*search.notes(results.limits), *notes.unscored(results, quote=False)]
    for remark in filter(None, [*remarks, notes.size_warning(results)]):
        if remark not in (safe.step, *safe.details):
            yield escaped(remark)
    if results.cells:
        yield f"{escaped(sentences.setting(results))} Brackets are 95% intervals."
        yield "<details><summary>Recall in every condition</summary>"
        for name in dict.fromkeys(cell.measurement for cell in results.cells):
            cells = [cell for cell in results.cells if cell.measurement == name]
            yield from _titled(MEASUREMENTS[name].title, tables.cell_table(results, cells))
            yield from map(escaped, notes.measurement_notes(results, name, quote=False))
            yield from _titled(
                "By the asked fact's fate in the cache", tables.survival_table(cells)
            )
        for arm in notes.judged_arms(results.cells)[:1]:
            title = f"Wrong answers {sentences.label(results, arm)}"
            yield from _titled(title, tables.wrong_answer_table(results))
        yield "</details>"
    for section in map(trace_section, results.traces or ()):
        yield f"**Tulving-Watkins.** {escaped(section.setting)}"
        for encoding in section.encodings:
            if table := encoding.tables.get("This model"):
                yield from _titled(encoding.title, table)
            yield escaped(" ".join(encoding.notes))


def _answer(question: str, answer: Answer) -> str:
    points = "".join(f"\n- {escaped(line)}" for line in answer.lines)
    return f"**{question}{escaped(answer.headline)}.**{points}"


def _limit(answer: Answer) -> str:
    return ". ".join([answer.headline, *answer.details])


def _titled(title: str, table: Table) -> Iterator[str]:
    if table.rows:
        yield f"**{title}**"
        yield _table(table.columns, ([label, *map(_entry, row)] for label, row in table.rows))


def _entry(entry: TableEntry) -> str:
    verdict = VERDICT_WORDS[entry.verdict] if entry.verdict else ""
    return f"{entry.text} {verdict}{';' if verdict and entry.note else ''} {entry.note}"


def _table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [["", *columns], ["---"] * (len(columns) + 1), *rows]
    return "\n".join(f"| {' | '.join(map(escaped, line))} |" for line in lines)
