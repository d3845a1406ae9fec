"""Word lists with kinds of cue of their own, and the files that a run's traces go to."""

import csv
import re
import subprocess
import sys
from collections import Counter
from itertools import product
from pathlib import Path

import pytest
from harnesses import chat_api, command, mock_model
from stand_in import reading, serve
from tasks.tulving_runs import in_inspect, in_lm_eval

from handover_audit import run_audit, score_reply
from handover_audit.api import report
from handover_audit.datasets_gen.tulving.checker import read_list
from handover_audit.datasets_gen.tulving.options import TulvingOptions
from handover_audit.datasets_gen.tulving.trials import plan_trials
from handover_audit.errors import InputError
from handover_audit.hub.rows import trial_row
from handover_audit.report import charts
from handover_audit.report.trace_tables import trace_section
from handover_audit.resolving import load_trials
from handover_audit.results import load_results, probe_frame, trial_frame
from handover_audit.results.tulving.traces import build_traces
from handover_audit.scorers.records import Reply
from handover_audit.scorers.tulving.records import record_trial

pytestmark = pytest.mark.usefixtures("here")
KINDS = ("associate", "category", "synonym")
STEMS = ["".join(letters) for letters in product("bdfgk", "aiou", "mz")]


def word_list(kinds=KINDS, relation="is a kind of"):
    """Made-up words, whose cues name their stem and their kind."""
    rows = [["target", *(f"{kind}_{n}" for kind in kinds for n in (1, 2)), "category_relation"]]
    for stem in STEMS:
        cues = [f"{stem}{kind[:3]}{end}" for kind in kinds for end in "ao"]
        rows.append([f"{stem}ut", *cues, relation if stem == STEMS[0] else ""])
    Path("words.csv").write_text("\n".join(map(",".join, rows)))
    return "words.csv"


def by_category(messages):
    """Recalls a studied word to its category, and to nothing else."""
    stem, kind = re.findall(r'"(...)(...)."', messages[-1]["content"])[-1]
    is_studied = any(f"\n{stem}ut " in message["content"] for message in messages)
    return f"{stem}ut" if kind == "cat" and is_studied else "No idea."


@pytest.mark.parametrize("running", [False, True])
def test_every_pair_is_a_balanced_test_on_the_same_words(running):
    trials = plan_trials(TulvingOptions(threads=2, words=word_list(), running=running))
    assert len({trial.id for trial in trials}) == len(trials) == 2 * 3 * 32
    assert set(Counter(trial.variant for trial in trials).values()) == {2 * 8}
    assert set(Counter((trial.thread, trial.target) for trial in trials).values()) == {3 * 2}
    assert max(len(trial.before) for trial in trials) == (6 if running else 0)
    trial = next(each for each in trials if each.variant == "category_category_then_synonym")
    assert f"\n{trial.target} is a kind of {trial.target[:3]}cat" in trial.messages()[-1]["content"]
    assert f'list has the synonym "{trial.target[:3]}syn' in trial.questions[1]
    assert all(cue not in str(each.study) for each in trials for cue in each.cues)


def test_another_wording_is_another_trial():
    before, after = (
        plan_trials(TulvingOptions(threads=1, words=word_list(relation=relation)))
        for relation in ("is a kind of", "belongs to")
    )
    for one, other in zip(before, after, strict=True):
        assert (one.id != other.id) == ("category" in one.order)


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ("It is a kind of {cue}.", "cue_echo"),
        ("Synonym, {target}", "recalled"),
        ("Saw, {target}", "intrusion"),
    ],
)
def test_a_reply_may_repeat_the_lists_own_wording(reply, outcome):
    trial = plan_trials(TulvingOptions(threads=1, words=word_list(KINDS[1:])))[0]
    said = Reply(text=reply.format(target=trial.target, cue=trial.cues[0]))
    assert record_trial(trial, [said]).outcomes == [outcome]
    assert score_reply(trial_row(trial), said.text) == (outcome == "recalled")


def test_a_run_finds_which_kind_works_and_writes_every_figure(no_pages):
    options = {"only": "tulving_watkins", "threads": 1, "words": word_list(), "label": "=A1"}
    results = run_audit(app=by_category, out="run", progress=False, **options)
    neither, first, second = (results.traces[n].encodings["pooled"] for n in (1, 0, 2))
    assert [each.kinds for each in results.traces] == [KINDS[:2], KINDS[::2], KINDS[1:]]
    assert (first.category_only.value, first.gross_associate.value) == (1, 0)
    assert (second.category_only.value, second.gross_synonym.value) == (1, 0)
    assert (neither.neither.value, neither.synonym_only) == (1, None)
    assert load_results("run").traces == results.traces
    page = Path("run/report.html").read_text()
    assert "Memory traces: category and synonym" in page and "People" not in page

    rows = list(csv.DictReader(Path("run/traces.csv").read_text().splitlines()))
    found = {(row["pair"], row["encoding"], row["figure"]): row for row in rows}
    row = found["associate and category", "pooled", "category_only"]
    assert (float(row["value"]), float(row["low"])) == (1, first.category_only.low)
    assert found["associate and synonym", "pooled", "both"]["value"] == ""
    assert len(found) == len(rows) and row["label"] == "'=A1"
    assert not Path("run/cells.csv").exists()

    frame = trial_frame("run")
    assert len(frame) == 96 and frame.equals(probe_frame("run"))
    assert frame.first_recalled.tolist() == list(frame.studied & (frame.first_kind == "category"))
    assert frame.context.notna().tolist() == frame.studied.tolist()


def test_a_probe_with_no_answer_is_not_a_miss_in_the_frame(no_pages):
    options = {"only": "tulving_watkins", "threads": 1, "control": False, "progress": False}
    blank = run_audit(app=lambda said: "" if 'rhymes with "' in str(said) else "Hm", **options)
    frame = trial_frame(blank.folder)
    assert frame.first_recalled.isna().tolist() == list(frame.first_kind == "rhyme")
    assert frame.second_recalled.isna().all()


def test_both_frameworks_run_a_stored_dataset_of_own_kinds(no_pages):
    made = ["--only", "tulving_watkins", "--threads", 1, "--words", word_list(), "--out", "data"]
    assert command("generate", *made) == 0
    fresh = plan_trials(TulvingOptions(threads=1, words="words.csv"))
    Path("words.csv").unlink()
    stored = load_trials({"dataset": "data"})
    assert [(t.id, t.messages(["a"])) for t in stored] == [(t.id, t.messages(["a"])) for t in fresh]
    options = {"dataset": "data", "control": False}
    _, metrics = in_inspect("logs", mock_model(by_category), options)
    with serve(reading(by_category)) as server:
        _, theirs = in_lm_eval(chat_api(server), options, apply_chat_template=True)
    for found in (metrics, theirs):
        assert found["associate_and_category_pooled_category_only_4"] == 1
        assert found["associate_and_synonym_pooled_neither_4"] == 1
    results = report("logs", out="report")
    assert (results.planned, results.complete, len(results.traces)) == (48, True, 3)


def test_a_list_without_rhymes_needs_no_dictionary_and_is_written_back_whole():
    code = (
        "import sys; sys.modules['pronouncing'] = None\n"
        "from handover_audit.cli.data_commands import Path, check_words\n"
        f"check_words({word_list()!r}, out=Path('again.csv'))"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "Cues of kind category: TARGET is a kind of CUE." in run.stdout
    assert read_list("again.csv") == read_list("words.csv")


def test_a_list_with_one_kind_gets_rhymes_and_a_column_that_is_not_read_is_named(caplog):
    Path("a.csv").write_text("Target;Category 1;Category 2;synonym\ncat;pet;mammal;puss")
    found = read_list("a.csv")
    assert found.relations == {"category": "has the category", "rhyme": "rhymes with"}
    assert found.rhymes_filled == 2 and "not read: 'synonym'" in caplog.text


@pytest.mark.parametrize(
    ("columns", "rows", "message"),
    [
        ("category_1", "pet", "needs two columns, category_1 and category_2"),
        ("rhymes 1,rhymes 2", "hat,mat", "Did you mean 'rhyme'"),
        ("sound alike 1,sound alike 2", "cap,cad", "in one word, not 'sound alike'"),
        ("pooled_1,pooled_2", "a,b", "not 'pooled'"),
        ("category_1,category_2", "pet,big cat", "line 2: category_2 'big cat' gives away"),
        ("category_1,category_2", "pet,meow", "line 2: associate_2 and category_2 are both"),
        ("associate_relation", "goes with the cat", "line 2: the prompts themselves use 'cat'"),
        ("associate_relation", "{cue}", "line 2: associate_relation must be one to ten words"),
        ("associate_relation", "goes with\ndog,bark,bone,suits", "line 3: .* 'goes with' above"),
    ],
)
def test_a_bad_kind_is_refused_with_its_cause(columns, rows, message):
    Path("a.csv").write_text(f"target,associate_1,associate_2,{columns}\ncat,purr,meow,{rows}")
    with pytest.raises(InputError, match=message):
        read_list("a.csv")


def plots(replies, **options):
    trials = plan_trials(TulvingOptions(threads=2, **options))
    records = [record_trial(t, [Reply(text=text) for text in replies(t)]) for t in trials]
    return trace_section(build_traces(records)[0]).encodings[0].plots


def test_published_traces_share_the_models_axes_only_under_their_protocol():
    (together,) = plots(lambda trial: [trial.target] * 2, running=True)
    ours, theirs = plots(lambda trial: [trial.target] * 2)
    for said in ("This model, Both cues: 1.00", "People, Both cues: 0.33", "7B, Neither: 0.42"):
        assert said in together.description
        assert (said in ours.description) != (said in theirs.description)
    assert "not comparable" in theirs.note
    assert {"This model", "People", "Mistral-7B"} <= set(
        re.findall(r">([^<]+)</text>", charts.svg(together.chart()))
    )


def test_a_negative_valence_stays_on_its_plot():
    chart = plots(lambda trial: ["No idea.", trial.target])[0].chart()
    assert "\N{MINUS SIGN}100%" in charts.svg(chart)
