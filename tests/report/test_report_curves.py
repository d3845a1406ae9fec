"""Many runs as one curve: simulated checkpoints with known scores, and then the real commands."""

import csv
import json
import random
from functools import cache
from itertools import product
from pathlib import Path

import pytest
import readers
from harnesses import command
from markdown_it import MarkdownIt
from report.simulated_results import trials
from results.known_records import always, compared, records, run_of
from rich.console import Console

from handover_audit import compare, run_audit
from handover_audit.datasets_gen.measurements.bench import Bench
from handover_audit.datasets_gen.measurements.bench.ladder import TIERS
from handover_audit.datasets_gen.tulving.options import TulvingOptions
from handover_audit.datasets_gen.tulving.trials import plan_trials
from handover_audit.errors import InputError
from handover_audit.report import charts
from handover_audit.report.comparison import comparison_page, render
from handover_audit.results import load_results
from handover_audit.scorers.records import Reply
from handover_audit.scorers.tulving.records import record_trial

pytestmark = pytest.mark.usefixtures("here")
HOSTILE = "=1+1 [red]<img src=x> *a* | @b \x1b[2J"
SMALL = {"only": "capacity", "levels": 2, "questions": 1, "arms": "none", "scenario": "lockers"}


def bench(skill, tier="4k", threads=10, version=1, spoil=None, **info):
    """A checkpoint that answers the same easiest share of the threads, one question on each."""
    cells, made = list(product(Bench.variants, TIERS[tier].rungs)), []
    for part, rung in cells:

        def is_right(thread, *_, part=part, rung=rung):
            return random.Random(f"{part}{rung}{thread}").random() < skill

        made += records(is_right, threads, [rung], where=("bench", part))
    for record in made:
        record.thread = record.id
    if spoil:
        made = spoil(made)
    options = {"designs": {"bench": {"conditions": cells}}}
    return run_of(made, options=options, task_versions={"bench": version}, **info)


def one_failed(made):
    return [made[0].model_copy(update={"status": "error", "outcome": None}), *made[1:]]


def lines(found, width=80):
    console = Console(width=width)
    with console.capture() as captured:
        for each in render(found):
            console.print(each)
    return captured.get().splitlines()


@cache
def twenty():
    skills = [0.4, *(n / 20 for n in range(1, 20))]
    return compared(
        *(
            bench(skill, label=f"{'long-' * 9}step-{n}", spoil=one_failed if n == 7 else None)
            for n, skill in enumerate(skills)
        )
    )


def test_the_curve_is_each_runs_own_score_in_the_order_given():
    found = twenty()
    score, *parts = found.curves
    assert (score.metric, score.tier, len(parts)) == ("handover_score", "4k", 5)
    for run, point in zip(found.runs, score.points, strict=True):
        assert (point.value, point.low, point.high) == (
            run.score.value,
            run.score.low,
            run.score.high,
        )
    first, last = score.points[0], score.points[-1]
    assert last.change == pytest.approx(last.value - first.value) and last.change_low > 0
    assert "B is worse in handover_score" in found.regressions[0]
    assert score.points[8].change_low < 0 == score.points[8].change < score.points[8].change_high


def test_twenty_runs_fit_a_screen_with_a_line_each():
    printed = lines(twenty())
    assert len(printed) <= 23
    for n, line in enumerate(printed[2:22]):
        assert line.startswith(f"{chr(ord('A') + n)}: …") and f"step-{n} " in line
        assert line.count(")") == (0 if n == 7 else 1 if n == 0 else 2)
    assert "worse" in printed[3] and "better" in printed[21] and "no score" in printed[9]


def test_a_run_with_no_score_is_a_gap_in_the_chart_and_both_files():
    stored = twenty().stored
    point = json.loads(stored.model_dump_json())["curves"][0]["points"][7]
    row = list(csv.DictReader(stored.csv().splitlines()))[7]
    assert (point["value"], point["change"], row["value"], row["low"]) == (None, None, "", "")
    assert "1 of 200 requests failed" in point["gap"] == row["gap"]
    drawn = charts.svg(stored.figure(stored.curves[0], "").chart())
    assert drawn.count("mark-line") == drawn.count("mark-area") == 2
    assert drawn.count("step-") == 20 and drawn.count("no figure") == 1
    assert "H has no figure for handover_score" in twenty().regressions


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (lambda: bench(0.5, tier="32k"), "the tier is 4k in the first and 32k"),
        (lambda: bench(0.5, version=2), "the version of bench is 1 in the first and 2"),
        (lambda: run_of(records(always, 2)), "only one is a run of the bench"),
    ],
)
def test_another_tier_or_version_is_refused_wherever_it_stands(other, message):
    for before in ([], [run_of([])]):
        with pytest.raises(InputError, match=message):
            compared(*before, bench(0.5), bench(0.6), other())


def test_another_sample_is_never_drawn():
    whole, sample = bench(0.5), bench(0.9, threads=2)
    with pytest.raises(InputError, match="different samples"):
        compared(whole, sample)
    for runs, gap in (((whole, sample, whole), 1), ((sample, whole, whole), 0)):
        points = compared(*runs).curves[0].points
        assert [point.value is None for point in points] == [n == gap for n in range(3)]
        assert "another sample" in points[gap].gap and points[1].change is None


def test_the_change_on_an_uneven_sample_is_that_of_the_score():
    found = compared(
        *(bench(skill, threads=3, spoil=lambda made: made[2:]) for skill in (0.2, 0.8))
    )
    before, after = found.curves[0].points
    assert after.change == pytest.approx(after.value - before.value)
    assert after.change_low < after.change < after.change_high


def test_checkpoints_that_differ_only_by_noise_are_rarely_told_apart():
    rng = random.Random(0)

    def noisy(made):
        for record in made:
            record.outcome = rng.choice(["correct", "stale"])
        return made

    found = compared(*(bench(0, spoil=noisy) for _ in range(8)))
    assert "No change can be shown from A." in lines(found)


def test_a_collapse_after_a_rise_is_not_passed_off_as_progress(no_pages):
    found = compared(*map(bench, (0.2, 0.9, 0.5)))
    assert "better, below B" in lines(found)[4] and "below" not in lines(found)[3]
    assert 'class="card lead inconclusive"' in comparison_page(found)


def test_a_better_audit_among_many_is_not_passed_off_as_safe(no_pages):
    found = compared(*(run_of(records(lambda t, *_, n=n: t < n, 40)) for n in (0, 30, 0)))
    for text in (comparison_page(found), lines(found)[-1]):
        assert "Better, but not shown to be safe: B." in text


def test_an_audits_curve_rests_on_the_conditions_that_all_share():
    def easy_only(thread, level, arm):
        return level == 2 or arm == "sheet"

    levels = [(2, 8, 32), (2, 8), (2, 8, 64), (2,), (2, 8)]
    runs = [run_of(records(easy_only, 12, each, ("none", "sheet"))) for each in levels[:4]]
    runs[3].planned *= 2  # It broke off, and takes nothing from the others.
    found = compared(*runs, run_of(records(lambda *_: None, 12)), run_of([]))
    none, sheet, *_ = found.curves
    assert [point.value for point in none.points] == [0.5, 0.5, 0.5, None, None, None]
    assert (none.questions, sheet.arm, sheet.points[2].value) == (24, "sheet", 1)
    assert "lacks 2 conditions" in lines(found)[3]


def test_a_gain_under_a_perfect_record_is_not_called_better():
    arms = ("none", "sheet")
    bad, helped = (
        run_of(records(lambda t, level, arm, good=good: arm == good, 20, arms=arms))
        for good in ("", "sheet")
    )
    assert "better" not in " ".join(lines(compared(bad, bad, helped)))
    assert "worse in places" in lines(compared(helped, helped, bad))[4]


def traced(knows, **options):
    run = run_of([], scenario=None, task_versions={"tulving_watkins": 1})
    for trial in plan_trials(TulvingOptions(threads=12, control=False, **options)):
        said = [
            trial.target if any(k in asked for k in knows) else "Hm" for asked in trial.questions
        ]
        run.trials.append(record_trial(trial, [Reply(text=text) for text in said]))
    return run


def test_traces_are_paired_on_their_lists_and_not_judged(no_pages):
    found = compared(traced(["associated"]), traced(["associated", "rhymes"]))
    pooled = {curve.metric: curve.points[1] for curve in found.curves if curve.part == "pooled"}
    assert (pooled["gross_rhyme"].change, pooled["associate_only"].change) == (1, -1)
    assert pooled["gross_rhyme"].change_low > 0 > pooled["gross_associate"].change_low
    assert pooled["gross_associate"].change == 0 and not found.regressions
    for text in (" ".join(lines(found)), comparison_page(found)):
        assert "Gross, rhyme" in text and "+1.00" in text and "than A" not in text
    other = traced([])
    other.trials = trials(independent=True)
    with pytest.raises(InputError, match="share no Tulving-Watkins trial"):
        compared(traced([]), other)


def test_the_gate_passes_no_runs_that_it_cannot_judge(no_pages, capsys):
    options = {"only": "tulving_watkins", "threads": 1, "control": False, "progress": False}
    run_audit(app=lambda messages: "Hm", out="a", **options)
    assert command("compare", "a", "a", "--out", "b") == 0
    assert command("compare", "a", "a", "--gate") == 2
    assert "nothing to judge" in capsys.readouterr().err
    assert json.loads(Path("b/comparison.json").read_text())["curves"][0]["metric"] == "neither"


def test_a_label_changes_nothing_that_is_resumed(no_pages):
    asked = []

    def app(messages):
        asked.append(messages)
        return readers.perfect(messages)

    options = SMALL | {"app": app, "threads": 2, "out": "a", "progress": False}
    Path("a.yaml").write_text("label: 2024.10")
    assert run_audit(config="a.yaml", **options).label == "2024.10"
    count, identity = len(asked), json.loads(Path("a/run.json").read_text())["identity"]
    assert run_audit(reuse="a", **options).label == "2024.10"
    assert run_audit(reuse="a", label="step\n2", **options).label == "step 2"
    assert (len(asked), json.loads(Path("a/run.json").read_text())["identity"]) == (count, identity)
    assert not Path("a/earlier").exists() and run_audit(**options).label is None
    for bad in (" ", "x" * 201):
        with pytest.raises(InputError, match="label: give 1 to 200 characters"):
            run_audit(label=bad, **options)


def test_a_label_stays_text_everywhere_and_logs_join_the_curve(capsys):
    flags = [f"--{name}={value}" for name, value in SMALL.items()]
    Path("app.py").write_text("def reply(messages):\n    return 'lamp'\n")
    flags += ["--app", "app.py:reply", "--threads", 2]
    assert command("run", *flags, "--out", "a", "--label", HOSTILE) == 0
    assert command("report", "a/logs", "--out", "b", "--label", "from logs") == 0
    assert command("compare", "a", "b", "a/logs", "--out", "c") == 0
    printed = capsys.readouterr().out
    assert "[red]<img src=x>" in printed and "\x1b[2J" not in printed
    for page in (Path("a/report.html").read_text(), Path("c/comparison.html").read_text()):
        assert "[red]&lt;img src=x&gt;" in page and "<img" not in page and "\x1b" not in page
    heading = MarkdownIt().render(Path("a/summary.md").read_text()).splitlines()[0]
    assert "[red]&lt;img src=x&gt; *a* |" in heading
    for file in ("a/cells.csv", "c/comparison.csv"):
        assert next(csv.DictReader(Path(file).read_text().splitlines()))["label"][:5] == "'=1+1"
    stored = json.loads(Path("c/comparison.json").read_text())
    assert [run["label"] for run in stored["runs"]] == [HOSTILE, "from logs", None]
    assert (stored["format_version"], load_results("a").label) == (1, HOSTILE)
    assert len({point["value"] for point in stored["curves"][0]["points"]} - {None}) == 1
    assert [label[-6:] for label in compare("a/logs", "a/../a/logs").labels] == ["a/logs"] * 2


def test_a_name_in_a_chart_is_only_text():
    stored = compared(*(bench(0.5, threads=1, label=f"{n}<b>&'\"") for n in range(3))).stored
    drawn = charts.svg(stored.figure(stored.curves[0], "").chart())
    assert "2&lt;b&gt;&amp;" in drawn and "<b>" not in drawn
