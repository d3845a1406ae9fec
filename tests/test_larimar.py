"""`train-memory`, and the arm that reads what it trained."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from engine import tiny
from harnesses import SMALL_MODEL, command, in_inspect, in_lm_eval, probes

from handover_audit import run_audit, train_memory
from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.memory_lessons import Lessons
from handover_audit.datasets_gen.probes import Prompt
from handover_audit.datasets_gen.scenarios import load_scenario
from handover_audit.datasets_gen.streams import stream
from handover_audit.engine.trained_memory import open_memory
from handover_audit.errors import InputError
from handover_audit.results import probe_frame
from handover_audit.runner import memory_training
from handover_audit.runner.progress import Watcher

TOOLS = str(Path(__file__).parent / "cases/stored/v1/scenario.yaml")
SMALL = {"only": "capacity", "levels": 2, "threads": 2, "questions": 1, "scenario": TOOLS}
pytestmark = pytest.mark.usefixtures("here", "no_pages")


@pytest.fixture(scope="module")
def decoder(tmp_path_factory):
    return tiny.folder(tmp_path_factory.mktemp("models"))


@pytest.fixture(scope="module")
def memory(decoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("memory")
    train_memory(out=folder, model=decoder, scenario=TOOLS, steps=4, progress=False)
    return str(folder)


def test_a_real_model_answers_from_the_memory_alone():
    training = ("train-memory", "--out", "memory", "--scenario", TOOLS, "--steps", 12)
    assert command(*training) == 0
    audit = {"model": f"handover/{SMALL_MODEL}", "memory": "memory", "arms": "larimar"}
    audit |= {"only": "update_depth", "variants": "plain", "levels": "0,3", "facts": 3}
    run_audit(**audit, scenario=TOOLS, threads=8, out="run", progress=False)
    records = probe_frame("run")
    # A guess is right one time in four.
    assert len(records) == 16 and (records.outcome == "correct").mean() >= 0.85
    assert records.prompt_tokens.max() < 70


def test_no_fact_is_in_the_prompt_and_other_questions_get_no_readout(memory):
    options = {"only": "editing", "levels": 8, "threads": 1, "memory": memory}
    for probe in probes(**options, arms="larimar,larimar_unscoped"):
        sent = ARMS[probe.arm].apply(Prompt.of(probe, load_scenario("lockers")), [])
        assert sent.messages == [{"role": "user", "content": probe.question}]
        assert abs(probe.tokens - sent.tokens) < 8
        if probe.variant in ("edit", "unrelated"):
            assert (sent.memory is None) == ((probe.variant, probe.arm) == ("unrelated", "larimar"))


def test_both_frameworks_give_the_same_replies(decoder, memory, tmp_path):
    from handover_audit.tasks.lm_eval.backend import HandoverLM

    options = {k: v for k, v in SMALL.items() if k != "only"} | {"memory": memory}
    _, ours = in_inspect("handover_capacity", f"handover/{decoder}", tmp_path, **options)
    chat = {"apply_chat_template": True}
    metrics, theirs = in_lm_eval("handover_capacity", HandoverLM(decoder), chat, **options)
    assert "acc_larimar" in metrics
    assert {r["id"]: r["raw_reply"] for r in ours} == {r["id"]: r["raw_reply"] for r in theirs}


def test_an_interrupted_training_ends_where_an_unbroken_one_does(decoder, memory, monkeypatch):
    class Interrupting(Watcher):
        steps = 0

        def advance(self):
            self.steps += 1
            if self.steps == 3:
                raise KeyboardInterrupt

    monkeypatch.setattr(memory_training, "_STEPS_BETWEEN_SAVES", 2)
    same = {"out": "again", "model": decoder, "scenario": TOOLS, "steps": 4}
    with pytest.raises(KeyboardInterrupt):
        train_memory(**same, progress=Interrupting())
    with pytest.raises(InputError, match="Make or finish one"):
        open_memory("again")
    train_memory(**same, progress=(resumed := Interrupting()))
    assert resumed.steps == 2
    assert np.allclose(open_memory("again").weight, open_memory(memory).weight, atol=1e-4)
    assert [path.name for path in Path("again").iterdir()] == ["memory.safetensors"]


def test_a_stored_memory_is_read_and_a_stored_checkpoint_goes_on():
    """A release wrote these files, for a decoder with random weights. Never write them again."""
    shutil.copytree(Path(TOOLS).parents[1] / "memory", ".", dirs_exist_ok=True)
    stored = open_memory("trained")
    assert (stored.info.values, stored.info.scope) == (["chisel", "drill", "plane", "saw"], 0.485)
    audit = {"model": "handover/decoder", "memory": "trained", "arms": "larimar"}
    [cell] = run_audit(**SMALL, **audit, progress=False).cells
    assert (cell.n, cell.errors) == (2, 0)
    train_memory(out="interrupted", model="decoder", scenario=TOOLS, steps=4, progress=False)
    assert np.allclose(open_memory("interrupted").weight, stored.weight, atol=1e-3)


def test_training_overwrites_nothing(decoder, memory):
    before = open_memory(memory).digest
    same = {"model": decoder, "scenario": TOOLS, "steps": 4, "progress": False}
    assert train_memory(out=memory, **same).steps_done == 4
    for changed in ({"scenario": "lockers"}, {"steps": 5}, {"model": SMALL_MODEL}):
        with pytest.raises(InputError, match="holds another memory"):
            train_memory(out=memory, **same | changed)
    with pytest.raises(InputError, match="is not empty"):
        train_memory(out=decoder, **same)
    assert open_memory(memory).digest == before


@pytest.mark.parametrize("name", ["lockers", "medicines"])
def test_training_sees_no_subject_or_paraphrase_of_the_audit(name):
    scenario, rng = load_scenario(name), stream("test")
    lessons, held_out = Lessons(scenario), Lessons(scenario, held_out=True)
    facts = [lessons.fact(rng) for _ in range(3_000)]
    assert {fact.subject for fact in facts}.isdisjoint(scenario.subjects + scenario.more_subjects)
    seen, unseen = ({its.question(rng, facts[0]) for _ in facts} for its in (lessons, held_out))
    assert seen.isdisjoint(unseen)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": f"handover/{SMALL_MODEL}"}, "has other weights"),
        ({"model": "mockllm/model"}, "needs the `handover` engine"),
        ({"memory": None}, "needs `memory`"),
        ({"memory": "nowhere"}, "nowhere has no memory.safetensors"),
        ({"memory": TOOLS}, "is a file. Give the folder"),
        ({"arms": "none"}, "none of the arms reads it"),
        ({"layout": "tools"}, "needs plain answers"),
        ({"answer": "structured"}, "needs plain answers"),
    ],
)
def test_a_run_that_cannot_use_the_memory_never_starts(options, message, decoder, memory):
    usable = SMALL | {"model": f"handover/{decoder}", "memory": memory, "arms": "larimar"}
    with pytest.raises(InputError, match=message):
        run_audit(**usable | options, out="run")
    assert not Path("run").exists()


def test_values_that_it_never_saw_are_warned_of(decoder, memory, caplog):
    run_audit(model=f"handover/{decoder}", memory=memory, only="capacity", dry_run=True)
    assert "never saw 47 of these 47 values" in caplog.text
