"""What every measurement owes, so that a new one is tested by being registered."""

import hashlib
import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest
import readers
from harnesses import probes

from handover_audit.datasets_gen.measurements import GENERATED, MEASUREMENTS
from handover_audit.datasets_gen.messages import messages_tokens
from handover_audit.datasets_gen.rendering import sheet_wording
from handover_audit.datasets_gen.scenarios import BUILT_IN, load_scenario
from handover_audit.datasets_gen.tokens import estimate_tokens
from handover_audit.handover.sheet import Sheet
from handover_audit.tasks.lm_eval.registration import TASK_FOLDER
from handover_audit.tasks.lm_eval.write_configs import configs

PINNED = json.loads((Path(__file__).parents[1] / "cases/dataset_hashes.json").read_text())
ARMS = "none,sheet,placebo,restate"
ADDED = {"updated": ("delay", "40d1b9cfad0c0f16"), "buried": ("update_depth", "e0914e4f4f240b2d")}
# Their own tests have readers that can follow the others' rows.
PLAIN = [name for name in GENERATED if name not in ("revision", "rules", "progress")]
PINNED["revision v1"] = "ba2dbedf732211f1"
every_measurement = pytest.mark.parametrize("name", GENERATED)
every_scenario = pytest.mark.parametrize("scenario", BUILT_IN)


def usual_variants(name, scenario="lockers"):
    return MEASUREMENTS[name].usual_variants(load_scenario(scenario))


def sample(name, **options):
    variants = usual_variants(name, options.get("scenario", "lockers"))
    return probes(**{"only": name, "variants": variants, "arms": ARMS, "threads": 2, **options})


def content_hash(name, added=False):
    """Of the first release's variants, or of those added since."""

    def variants(scenario):
        return [each for each in usual_variants(name, scenario) if (each in ADDED) == added]

    rows = [
        (probe.id, probe.content().messages, probe.answer, probe.stale, probe.choices)
        for scenario in ("lockers", "medicines", "support")
        for probe in sample(name, scenario=scenario, variants=variants(scenario))
    ]
    return hashlib.sha256(json.dumps(rows).encode()).hexdigest()[:16]


@every_measurement
def test_rows_change_only_with_their_version(name):
    assert content_hash(name) == PINNED[f"{name} v{MEASUREMENTS[name].rows_version}"]


@pytest.mark.parametrize(("name", "pinned"), ADDED.values())
def test_so_do_the_rows_of_later_variants(name, pinned):
    assert content_hash(name, added=True) == pinned


def test_rows_do_not_depend_on_hash_order():
    script = "import test_contract as t; print(*map(t.content_hash, t.GENERATED))"
    path = os.pathsep.join(map(str, Path(__file__).parents[:2]))
    environment = {**os.environ, "PYTHONHASHSEED": "12345", "PYTHONPATH": path}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.split() == [PINNED[f"{n} v{MEASUREMENTS[n].rows_version}"] for n in GENERATED]


@every_measurement
def test_lm_eval_knows_it(name):
    on_disk = {path.name: path.read_text() for path in TASK_FOLDER.glob("*.yaml")}
    assert f"handover_{name}_ranked.yaml" in on_disk, "run tasks/lm_eval/write_configs.py"
    assert on_disk == configs()


@pytest.mark.parametrize("name", PLAIN)
@pytest.mark.parametrize("layout", ["message", "chat"])
def test_an_independent_reader_finds_the_gold_answer(name, layout):
    asked = [p for p in sample(name, layout=layout, arms="none") if p.scoring == "current"]
    assert asked
    for probe in asked:
        said = readers.versions(readers.text_of(probe.content().messages))
        assert said == [*probe.stale, probe.answer]
        assert probe.answer in probe.choices


@every_measurement
def test_more_threads_extend_and_another_seed_differs(name):
    two, three = ([probe.id for probe in sample(name, threads=count)] for count in (2, 3))
    assert three[: len(two)] == two
    assert len(set(three)) == len(three)
    ours, theirs = (
        {json.dumps(probe.content().messages) for probe in sample(name, seed=seed)}
        for seed in (0, 1)
    )
    assert not ours & theirs


@every_measurement
@every_scenario
def test_prompts_are_valid_chats_of_the_estimated_length(name, scenario):
    for probe in sample(name, scenario=scenario, threads=1):
        messages = probe.content().messages
        roles = [message["role"] for message in messages if message["role"] != "system"]
        assert roles == ["user", "assistant"] * (len(roles) // 2) + ["user"]
        assert messages[-1]["content"].endswith(probe.question)
        assert probe.tokens == pytest.approx(messages_tokens(messages), rel=0.15, abs=25)


@every_measurement
@every_scenario
def test_arms_differ_only_in_what_stands_before_the_question(name, scenario):
    pairs, sheets = defaultdict(dict), defaultdict(set)
    for probe in sample(name, scenario=scenario, threads=1):
        pairs[probe.condition, probe.number][probe.arm] = probe
    for arms in pairs.values():
        none, sheet, placebo, restate = (arms[arm].content() for arm in ARMS.split(","))
        asked = arms["none"]
        for other in (sheet, placebo):
            without = readers.text_of(other.messages).replace(f"{other.insert}\n\n", "")
            assert without == readers.text_of(none.messages)
        assert estimate_tokens(placebo.insert) == pytest.approx(
            estimate_tokens(sheet.insert), abs=3
        )
        if asked.scoring == "current":
            assert len(restate.insert.splitlines()) == 3
            assert asked.answer in restate.insert
            assert set(restate.insert.splitlines()) <= set(sheet.insert.splitlines())
        sheets[asked.thread].add(sheet.insert)
    assert all(len(texts) == 1 for texts in sheets.values()), "the sheet saw the question"


def test_the_sheet_arm_is_what_a_team_would_ship():
    none, with_sheet = probes(only="update_depth", scenario="medicines", levels=3, threads=1)[:2]
    sheet = Sheet(sheet_wording(load_scenario("medicines")))
    for statement in none.content().statements:
        sheet.set(*statement.fact, statement.value)
    assert sheet.apply(none.content().messages) == with_sheet.content().messages
