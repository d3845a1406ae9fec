"""A scenario in its own language, through the German example."""

import json
import random
import re
from pathlib import Path

import pytest
import yaml
from harnesses import command, probes
from stand_in import reading, serve

from handover_audit import Sheet
from handover_audit.cli.data_commands import check
from handover_audit.datasets_gen.filler import load_filler
from handover_audit.datasets_gen.measurements import GENERATED, MEASUREMENTS
from handover_audit.datasets_gen.options import Options
from handover_audit.datasets_gen.plan import make_plan
from handover_audit.datasets_gen.scenario import Phrases
from handover_audit.datasets_gen.scenarios import load_scenario
from handover_audit.errors import InputError
from handover_audit.results import load_results

EXAMPLE = str(Path(__file__).parents[3] / "examples" / "medikamente.yaml")
DRUG = "attributes:\n  - name: drug\n    values: [warfarin, heparin, apixaban]\n"
ARMS = "none,sheet,placebo,restate"
CHAT = """\
Uwe: Hallo Jutta, ruf mich unter 0171 5550143 an oder schreib an uwe@example.org.
Jutta: Mache ich, Uwe. Die Fotos liegen auf https://example.org/fotos für dich bereit.
"""


def document():
    return yaml.safe_load(Path(EXAMPLE).read_text(encoding="utf-8"))


def written(tmp_path, text, name="own.yaml"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return str(tmp_path / name)


def without(tmp_path, key):
    changed = document()
    del changed["phrases"][key]
    return written(tmp_path, json.dumps(changed), "own.json")


def words(text):
    return set(re.findall(r"[^\W\d_]+", text))


def texts(node):
    if isinstance(node, str):
        return [re.sub(r"\{\w+\}", "", node)]
    parts = node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    return [text for part in parts for text in texts(part)]


def added_words(name, scenario=EXAMPLE, **options):
    """The words in a measurement's prompts that neither the example nor CHAT holds."""
    source = document()
    given = words(" ".join([*texts(source), *source["phrases"]["general_knowledge"], CHAT]))
    about = MEASUREMENTS[name]
    apart = (*about.wording, *about.on_request, *about.needs_agent)
    variants = [each for each in about.variants if each not in apart]
    asked = probes(scenario=scenario, only=name, variants=variants, arms=ARMS, threads=1, **options)
    assert {probe.variant for probe in asked} == set(variants)
    read = {turn["content"] for probe in asked for turn in probe.content().messages}
    return words(" ".join([*read, *(probe.answer_prefix for probe in asked)])) - given


@pytest.mark.parametrize("name", sorted({*GENERATED} - {"revision", "rules", "progress"}))
@pytest.mark.parametrize("layout", ["message", "chat"])
def test_no_prompt_holds_a_word_of_ours(name, layout):
    near_names = {"Albrechta"} if name == "commonplace" else set()
    assert added_words(name, layout=layout, answer="structured") == near_names


@pytest.mark.parametrize("layout", ["message", "chat"])
def test_nor_with_a_users_own_filler(tmp_path, layout):
    options = {"filler": written(tmp_path, CHAT * 20, "chat.txt"), "layout": layout}
    assert added_words("delay", **options) == set()
    english = added_words("delay", without(tmp_path, "stand_ins"), **options)
    assert english == {"Person", "email", "link", "phone"}


@pytest.mark.parametrize("key", [key for key in Phrases.model_fields if key != "stand_ins"])
def test_a_phrase_that_is_left_out_is_english_and_check_says_so(tmp_path, capsys, key):
    path = without(tmp_path, key)
    assert added_words("editing", path, levels=1, answer="structured")
    assert load_scenario(path).digest != load_scenario(EXAMPLE).digest
    check(path)
    assert f"Still in built-in English: phrases.{key}, the wording of" in capsys.readouterr().out


def test_check_names_the_wording_that_is_english(tmp_path, capsys):
    check(EXAMPLE)
    assert "English: the wording of revision and conversational\n" in capsys.readouterr().out
    changed = document()
    changed["attributes"][0]["wording"]["retract"] = changed["wording"].pop("retract")
    del changed["wording"]["answer"]
    check(written(tmp_path, json.dumps(changed), "own.json"))
    said = " ".join(capsys.readouterr().out.split())
    assert (
        "conversational, wording.answer, wording.retract (Cholesterinsenker, Blutdrucksenker) "
        in said
    )


def test_the_example_fills_the_default_preset():
    plan = make_plan(Options.parse({"scenario": EXAMPLE, "preset": "quick"}))
    assert (plan.skipped, plan.filler.left_out) == ((), {})
    lines = [turn.text for turn in plan.filler.take(random.Random(0), 8_000, chat=False)]
    assert len(set(lines)) > 0.95 * len(lines)


def test_the_measured_sheet_is_the_one_a_team_would_ship():
    options = {"only": "update_depth", "variants": "plain", "levels": 3, "arms": "none,sheet"}
    none, with_sheet = probes(scenario=EXAMPLE, threads=1, **options)[:2]
    sheet = Sheet(
        dict.fromkeys(load_scenario(EXAMPLE).values, "Der {attribute} von {subject} ist {value}."),
        header="[Übergabe: aktueller Stand]",
        footer="[Ende der Übergabe]",
    )
    for statement in none.content().statements:
        sheet.set(*statement.fact, statement.value)
    assert sheet.apply(none.content().messages) == with_sheet.content().messages


def test_a_run_tells_a_stale_reader_from_one_that_the_sheet_helps(tmp_path):
    scenario = load_scenario(EXAMPLE)

    def first_value_unless_on_a_sheet(messages):
        *sheet, question = messages[-1]["content"].splitlines()
        about = words(question) & {*scenario.subjects, *scenario.values}
        lines = sheet or [message["content"] for message in messages]
        (value,) = next(words(x) for x in lines if about <= words(x)) & set(scenario.aliases)
        return value

    shape = ["--only", "update_depth", "--variants", "plain", "--levels", 2, "--threads", 2]
    with serve(reading(first_value_unless_on_a_sheet)) as server:
        system = ["--model", "reader", "--base-url", server.url]
        rest = ["--scenario", EXAMPLE, "--arms", "none,sheet", "--out", tmp_path / "run"]
        assert command("run", *system, *shape, *rest) == 0
    cells = load_results(tmp_path / "run").cells
    assert {cell.arm: cell.accuracy for cell in cells} == {"none": 0, "sheet": 1}


@pytest.mark.parametrize(
    ("lacking", "languages"), [("stand_ins", ["de"]), ("small_talk", ["de", "en"])]
)
def test_a_dataset_carries_the_phrases_and_names_its_languages(tmp_path, lacking, languages):
    path, folder = without(tmp_path, lacking), tmp_path / "data"
    shape = ["--only", "capacity", "--levels", 2, "--threads", 1]
    assert command("generate", "--scenario", path, *shape, "--out", folder) == 0
    header = (folder / "README.md").read_text(encoding="utf-8").split("---\n")[1]
    assert yaml.safe_load(header)["language"] == languages
    fresh = probes(
        scenario=path, only="capacity", levels=2, threads=1, questions=1, answer="structured"
    )
    stored = probes(dataset=str(folder), answer="structured")
    assert [(p.id, p.answer_prefix, p.content().messages) for p in stored] == [
        (p.id, p.answer_prefix, p.content().messages) for p in fresh
    ]


def test_a_language_alone_changes_no_id(tmp_path):
    plain = load_scenario(written(tmp_path, DRUG))
    labelled = load_scenario(written(tmp_path, "language: pt-BR\nphrases: {}\n" + DRUG))
    assert (labelled.language, labelled.digest) == ("pt", plain.digest)


def test_small_talk_that_names_a_value_is_left_out(tmp_path, capsys):
    talk = [f"Zeile {n} | {{Regen|Warfarin}}." for n in range(10)]
    path = written(tmp_path, f"phrases: {json.dumps({'small_talk': talk})}\n{DRUG}")
    lines = load_filler(load_scenario(path)).take(random.Random(0), 2_000, chat=False)
    assert {turn.text for turn in lines} == {f"Zeile {n} | Regen." for n in range(10)}
    check(path)
    assert "Small talk: 10 lines; left out, names a value: 10" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("phrases", "cause"),
    [
        ("instructions: Kurz.", "line 2: unknown key.*Did you mean 'instruction'"),
        ("instruction: Etwa Warfarin.", "line 2: `instruction` names the value 'warfarin'"),
        ("sheet_header: Stand von {subject}", "line 2: .*cannot hold {subject}"),
        ("sheet_header: [Übergabe]", "line 2: `sheet_header` must be text. Quote"),
        ("""ask_for_json: 'Als {"antwort": "..."}'""", "line 2: `ask_for_json` must show"),
        ("general_knowledge: [Wo?]", "line 2: .*`question: answer`"),
        ("general_knowledge: {Liegt Rom in Italien: Rom}", "line 2: .*its own answer"),
        ("stand_ins: {person: Kontakt}", "line 2: `stand_ins` has no `email`"),
        ("small_talk: ['Hallo {subject}']", "line 2: .*braces hold choices"),
        ("small_talk: ['{a|{b|c}}']", "line 2: .*do not nest"),
        ("small_talk: ['a >> b >> c']", "line 2: .*once in a line"),
        ("small_talk: ['{a >> b|c}']", "line 2: .*outside braces"),
        ("small_talk: ['a >>']", "line 2: .*blank message"),
        ("small_talk: [Regen., Sonne.]", "`small_talk` needs at least 10 remarks.*has 2"),
        ("acknowledgements: ['a >> b']", "line 2: only `small_talk`"),
        ("acknowledgements: [Gut., 'Ja, Warfarin.', Danke.]", "at least 3 lines.*has 2"),
    ],
)
def test_a_bad_phrase_is_refused_with_its_cause(tmp_path, phrases, cause):
    with pytest.raises(InputError, match=cause):
        check(written(tmp_path, f"phrases:\n  {phrases}\n{DRUG}"))


def test_a_language_is_a_code(tmp_path):
    with pytest.raises(InputError, match="line 1: `language` is a code such as de"):
        check(written(tmp_path, "language: Deutsch\n" + DRUG))
