"""The training recipes through their real libraries, and the fine-tuning benchmark."""

import json
import os
import runpy
import subprocess
import sys
from itertools import islice
from pathlib import Path

import datasets
import pyarrow.parquet as pq
import pytest
import torch
from engine import tiny
from harnesses import command
from huggingface_hub import constants
from real_servers import require
from stand_in import chat_response, serve

import handover_audit
from handover_audit import score_reply, training_rows
from handover_audit.engine.source import locate

ROOT = Path(__file__).parents[1]
RECIPES = ROOT / "examples/training"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("train")
    options = ["--preset=bench", "--split=train", "--levels=1", "--threads=1"]
    assert command("generate", "--out", made, *options) == 0
    return made


@pytest.fixture(scope="module")
def rows(folder):
    return pq.read_table(folder / "bench_4k/train.parquet").to_pylist()


@pytest.fixture
def model(tmp_path_factory):
    return tiny.folder(tmp_path_factory.getbasetemp())


def test_train_rows_have_a_difficulty_and_no_canary_and_do_not_end(folder, rows):
    assert not (folder / "eval.yaml").exists()
    assert "canary 4599" not in (folder / "README.md").read_text() + json.dumps(rows)
    assert {row["difficulty"] for row in rows} == {0}
    assert all(score_reply(row, row["answer"]) == 1 for row in rows)
    endless = list(islice(training_rows(max_difficulty=0), 12 * len(rows)))
    assert endless[: len(rows)] == rows
    assert len({row["prompt"] for row in endless}) == len(endless)


def test_grpo_learns_from_score_reply(folder, rows, model, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    by_id, rewards = {row["id"]: row for row in rows}, []

    def every_second_right(row, reply, truncated):
        """A random model is never right, and without a difference in reward nothing is learnt."""
        assert score_reply(row, reply, truncated=truncated) == 0
        right = score_reply(row, by_id[row["id"]]["answer"])
        rewards.append(right * (len(rewards) % 2))
        return rewards[-1]

    monkeypatch.setattr(handover_audit, "score_reply", every_second_right, raising=False)
    settings = "--max_steps 1 --num_generations 2 --per_device_train_batch_size 2 --use_cpu"
    settings += " --max_completion_length 3 --learning_rate 0.01 --bf16 false --report_to none"
    arguments = [str(folder), "--model", model, "--output_dir", str(tmp_path), *settings.split()]
    monkeypatch.setattr(sys, "argv", ["grpo.py", *arguments])
    runpy.run_path(str(RECIPES / "grpo.py"), run_name="__main__")
    assert rewards == [0, 1]
    trained = type(tiny.model()).from_pretrained(locate(str(tmp_path)))
    assert not torch.equal(trained.lm_head.weight, tiny.model().lm_head.weight)


def test_verifiers_rewards_the_right_reply_and_not_a_list(folder, rows, tmp_path):
    require("vf-eval")
    right, listed, *_ = rows
    replies = {right["prompt"]: right["answer"], listed["prompt"]: ", ".join(listed["in_thread"])}

    def respond(request):
        (message,) = request["messages"]
        assert not request.get("tools")
        chunk = chat_response(replies[message["content"]], prompt_tokens=300)
        chunk["choices"][0]["delta"] = chunk["choices"][0].pop("message")
        events = f"data: {json.dumps(chunk | {'object': 'chat.completion.chunk'})}\n\n"
        return 200, f"{events}data: [DONE]\n\n".encode(), {"Content-Type": "text/event-stream"}

    with serve(respond) as server:
        arguments = f"handover-taskset --env.taskset.dataset {folder} --model m -n 2 --no-rich"
        arguments += f" --client.base-url {server.url} --client.api-key-var STAND_IN_KEY"
        arguments += " --env.agent.runtime.type subprocess --no-push"
        environment = {"PYTHONPATH": f"{RECIPES}{os.pathsep}{ROOT}", "HF_HUB_OFFLINE": "1"}
        environment |= {"HF_DATASETS_CACHE": str(tmp_path / "cache"), "STAND_IN_KEY": "none"}
        subprocess.run(
            ["vf-eval", *arguments.split()], cwd=tmp_path, env=os.environ | environment, check=True
        )
    (written,) = tmp_path.glob("outputs/*/traces.jsonl")
    traces = [t for line in written.read_text().splitlines() for t in json.loads(line)["traces"]]
    rewards = {t["task"]["data"]["id"]: t["rewards"]["handover"]["score"] for t in traces}
    assert rewards == {right["id"]: 1, listed["id"]: 0}


def test_the_benchmark_packs_a_threads_questions_without_changing_their_loss():
    script = runpy.run_path(str(ROOT / "benchmarks/training.py"))
    examples = [([5, 6, 7, 8, 9], [10, 2]), ([5, 6, 7, 11], [12, 13, 2]), ([5, 6, 7, 8], [14, 2])]
    network = tiny.model(attention="sdpa")
    loss, tokens = script["loss_of"](network, examples)
    plain = -sum(tiny.score(network, prompt, reply) for prompt, reply in examples) / 7
    assert (loss.item(), tokens) == (pytest.approx(plain, rel=1e-4), 11)
