"""report.html: one file, with no script and nothing to fetch."""

import logging
import re
from collections.abc import Sequence
from functools import partial

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup, escape

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.report import (
    charts,
    figures,
    notes,
    overview,
    search,
    sentences,
    tables,
)
from handover_audit.report.criteria import criteria
from handover_audit.report.fixes import what_fixes
from handover_audit.report.glossary import glossary
from handover_audit.report.limits import limit_rows
from handover_audit.report.serving import describe
from handover_audit.report.trace_tables import trace_section
from handover_audit.results.failing_threads import FailingThread
from handover_audit.results.schema import Results

_UNBROKEN = re.compile(
    r"(?<![\w-])--[a-z][a-z-]{0,24}|\([-+]?[\d.]{1,6}(?:-| to )[-+]?[\d.]{1,6}\)"
)


def template(name: str) -> Template:
    environment = Environment(
        loader=PackageLoader("handover_audit.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: sentences.printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["unbroken"] = _unbroken
    environment.globals |= {
        "ARMS": ARMS,
        "MEASUREMENTS": MEASUREMENTS,
        "drawn": _drawn,
        "figures": figures,
        "notes": notes,
        "overview": overview,
        "sentences": sentences,
        "tables": tables,
    }
    return environment.get_template(name)


def page(results: Results, failures: Sequence[FailingThread], private: bool) -> str:
    safe, fix, limits = overview.is_safe(results), what_fixes(results), limit_rows(results)
    return template("report.html").render(
        results=results,
        failures=failures,
        private=private,
        safe=safe,
        fix=fix,
        limits=limits,
        glossary=glossary(results, safe, limits),
        label=partial(sentences.label, results),
        serving=describe(results.serving) if results.serving else [],
        traces=[trace_section(result) for result in results.traces or ()],
        search_notes=search.notes(results.limits),
        criteria=criteria(results),
    )


def _unbroken(text: str) -> Markup:
    """A browser would break a flag or an interval at its hyphen."""
    escaped = str(escape(sentences.printable(text)))
    return Markup(_UNBROKEN.sub(r'<span class="whole">\g<0></span>', escaped))


def _drawn(figure: figures.Figure) -> Markup | None:
    try:
        return Markup(charts.svg(figure.chart()))
    except Exception as error:
        # The renderer is native code, and a run that took hours must still get its page.
        logging.getLogger(__name__).warning("A chart could not be drawn: %s", error)
        return None
