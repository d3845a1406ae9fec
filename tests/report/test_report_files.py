import csv
import random
import re
from html import unescape

import pytest
from markdown_it import MarkdownIt
from report.simulated_results import erratic, info, right, simulate, stale_without_sheet, trials
from rich.console import Console

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.arms.base import ArmInfo
from handover_audit.datasets_gen.measurements import GENERATED
from handover_audit.errors import InputError
from handover_audit.report import charts, terminal
from handover_audit.report.figures import arm_style
from handover_audit.report.files import write_reports
from handover_audit.results.build import build_results
from handover_audit.results.failing_threads import failing_threads
from handover_audit.results.schema import described_by
from handover_audit.scorers.limits import Limit
from handover_audit.scorers.outcomes import UNSETTLED
from handover_audit.scorers.records import unanswered

SMALL = {"only": "capacity", "threads": 1}
UNRULY = "a|b <img src=x> @octocat #12 [x](http://a.test) www.a.test **b** `c`\n# d \x1b[2J \u202e"


def written(results, folder):
    write_reports(results, folder)
    names = ("report.html", "summary.md")
    return [(folder / name).read_text(encoding="utf-8") for name in names]


def csv_rows(folder):
    with (folder / "cells.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_the_csv_holds_every_cell_and_leaves_the_unmeasured_empty(tmp_path):
    def refuses_most(probe, content):
        return unanswered(probe, "too_long", "refused") if probe.level == 32 else probe.answer

    results = simulate(refuses_most, **SMALL).results
    write_reports(results, tmp_path)
    rows = csv_rows(tmp_path)
    assert [(r["level"], r["arm"]) for r in rows] == [(str(c.level), c.arm) for c in results.cells]
    assert (float(rows[0]["low"]), rows[0]["correct"]) == (results.cells[0].low, "1")
    assert [rows[-1][key] for key in ("accuracy", "stale", "not_measured")] == ["", "", "refused"]


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "\n=1"])
def test_a_formula_stays_text_in_the_csv(tmp_path, name):
    results = simulate(right, arms="none", levels="2", **SMALL).results
    results.model = results.scenario = results.cells[0].not_measured = name
    write_reports(results, tmp_path)
    (row,) = csv_rows(tmp_path)
    assert {row[key][0] for key in ("model", "scenario", "not_measured")} <= {"'", "\\"}


def test_users_text_stays_text_in_markdown(tmp_path):
    results = simulate(stale_without_sheet, only="update_depth").results
    parser = MarkdownIt().enable(["table", "strikethrough"])
    plain = parser.render(written(results, tmp_path)[1])
    results.model = results.scenario = UNRULY
    for each in results.breakdown:
        each.attribute = UNRULY
    unruly = parser.render(written(results, tmp_path)[1])
    assert re.findall(r"<\w+", unruly) == re.findall(r"<\w+", plain)
    assert "a|b &lt;img src=x&gt; @octocat #12 [x](http://a.test)" in unruly.replace("\u200b", "")
    for live in ("@octocat", "#12", "://", "www.", "\x1b", "\u202e"):
        assert live not in unruly
    assert "Not safe at a bar of 90%" in plain and "<td>3 updates (plain)</td>" in plain


def failing(probe, content):
    return unanswered(probe, "error", "connection refused")


def unsearched():
    where = {"measurement": "capacity", "variant": "lookalike", "arm": "none"}
    limit = Limit(
        **where, last_pass=None, first_fail=None, searched=True, ceiling=8, ended="budget"
    )
    return build_results(info(), [], planned=0, searched=[limit])


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: build_results(info(), [], planned=9), "Partial run: 0 of 9 probes finished."),
        (lambda: simulate(failing, **SMALL).results, "6 requests failed and were not scored"),
        (lambda: simulate(right, arms="restate", **SMALL).results, "No verdict"),
        (lambda: simulate(right, arms="placebo", **SMALL).results, "on its own was not measured"),
        (lambda: build_results(info(), [], 0, trials=trials()), "Studied with a rhyme"),
        (unsearched, "the budget ran out"),
    ],
    ids=["empty", "all errors", "ceiling only", "one arm", "traces only", "search cut short"],
)
def test_every_kind_of_run_gets_its_files(tmp_path, make, expected):
    for text in written(make(), tmp_path):
        assert expected in text
        assert "Safe" not in text and "None" not in text.replace("None can be singled out", "")


@pytest.mark.parametrize("seed", range(12))
def test_any_mix_of_arms_errors_and_missing_probes_gets_a_page(tmp_path, monkeypatch, seed):
    rng, guess = random.Random(seed), erratic(seed)
    monkeypatch.setattr(charts, "svg", lambda chart: "<svg></svg>")

    def flaky(probe, content):
        (status,) = rng.choices(["error", "too_long", None], [3, 1, 12])
        return unanswered(probe, status, "refused") if status else guess(probe, content)

    arms, only = rng.sample(ARMS.built_in, rng.randint(1, 3)), rng.sample(list(GENERATED), 2)
    run = simulate(flaky, arms=arms, only=only, threads=2)
    records = rng.sample(run.records, rng.randint(1, len(run.records)))
    results = build_results(info(), records, len(run.records) + 1)
    write_reports(results, tmp_path, failing_threads(run.plan, records))
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Partial run" in page and "could not be drawn" not in page and "✓" not in page
    assert len(csv_rows(tmp_path)) == len(results.cells)


@pytest.mark.parametrize(("running", "beside"), [(True, 2), (False, 0)])
def test_human_traces_stand_beside_comparable_ones_only(tmp_path, running, beside):
    results = build_results(info(), [], 0, trials=trials(running=running))
    assert written(results, tmp_path)[0].count("<caption>People</caption>") == beside


def test_a_broken_renderer_costs_only_the_charts(tmp_path, monkeypatch, caplog):
    def broken(chart):
        raise ValueError("no memory")

    monkeypatch.setattr(charts, "svg", broken)
    page, _ = written(simulate(right, **SMALL).results, tmp_path)
    assert "This chart could not be drawn" in page and "32 facts" in page
    assert "no memory" in caplog.text


def everything_said(results, folder):
    """The page without its markup, the summary and the terminal's output."""
    page, summary = written(results, folder)
    console = Console(width=200)
    with console.capture() as captured:
        console.print(*terminal.render(results))
    page = unescape(re.sub(r"(?s)<style>.*</style>|<[^>]*>", " ", page))
    return [" ".join(text.split()) for text in (page, summary, captured.get())]


def test_a_run_with_only_unclear_replies_still_shows_them(tmp_path):
    results = simulate(lambda probe, content: "A lot of things.", **SMALL, levels=2).results
    page, _ = written(results, tmp_path)
    assert "A lot of things" in page and "Not measured at 2 facts" in page


def test_one_of_anything_is_singular(tmp_path, no_pages):
    run = simulate(right, only="capacity", levels="2", arms="none,sheet", threads=8)
    alone = [record for record in run.records if record.arm == "none"]
    for record, outcome in zip(alone, [*UNSETTLED, "misbound"], strict=False):
        record.outcome = outcome
    alone[-1].status, alone[-1].outcome, alone[-1].detail = "error", None, "refused"
    results = build_results(info(), run.records, len(run.records))
    for text in everything_said(results, tmp_path):
        assert "1 reply was unclear, and counts as" in text
        assert "1 request failed and was not scored" in text
        plural = r"(?<![\d,.])1 (?:(?:wrong|more|unclear) )?(?!was|is|fails|passes)[a-z]+s\b"
        assert not re.findall(plural, text)


def test_an_agent_is_not_said_to_lack_a_sheet_and_is_told_what_to_mend(tmp_path, no_pages):
    run = simulate(stale_without_sheet, only="update_depth", levels="1", variants="buried")
    for record in run.records:
        record.stateful, record.cause_if_wrong = True, "reverted"
    results = build_results(info(), run.records, len(run.records))
    page, *others = everything_said(results, tmp_path)
    for text in (page, *others):
        assert "as built" in text and "Next: Change what it keeps of earlier turns" in text
        assert not re.findall(r"(?i)without the sheet|no sheet|onto the sheet|this model", text)
    assert "Only an old value (reverted): mend the memory 8 0" in page
    assert "“buried” : forty messages follow the last change" in page


def test_an_arm_is_named_by_the_words_that_the_results_carry(tmp_path, no_pages):
    words = {"label": "with a notebook", "short": "notebook", "title": "The notebook"}
    arm = ArmInfo.model_validate(ARMS["sheet"]).model_copy(update=words)
    run = simulate(stale_without_sheet, only="update_depth", levels="1", arms="none,sheet")
    for record in run.records:
        record.arm = record.arm.replace("sheet", "xq7")
    with described_by(about := info(arms={"xq7": arm})):
        said = list(everything_said(build_results(about, run.records, len(run.records)), tmp_path))
    for text in said:
        assert "the notebook helps" in text and "The notebook had a perfect record" in text
        assert "xq7" not in text


def test_no_two_arms_of_a_run_look_alike():
    results = simulate(right, arms=ARMS.built_in, levels="2", **SMALL).results
    looks = {arm_style(results, arm)[1:] for arm in ARMS.built_in}
    assert len(looks) == len(ARMS.built_in)


def test_a_file_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "report.html").mkdir()
    with pytest.raises(InputError, match=r"Cannot write .*report\.html"):
        write_reports(build_results(info(), [], planned=0), tmp_path)
