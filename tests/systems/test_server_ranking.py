"""Ranked answers from servers that return log-probabilities."""

import json
import math
import random
import re
from pathlib import Path

import anyio
import inspect_ai
import pytest
import readers
from harnesses import command, in_inspect
from inspect_ai.model import ChatMessageUser, get_model
from logprob_stand_ins import LlamaServer, OlderVllm, Sglang, Vllm, serving
from systems.own_system import audit, correct, records, stored_text

from handover_audit.engine.hints import Hints
from handover_audit.errors import InputError
from handover_audit.systems.asking import ask
from handover_audit.systems.ranking import likeliest, rank_on_server
from handover_audit.systems.system import System

pytestmark = pytest.mark.usefixtures("no_pages")
every_server = pytest.mark.parametrize("kind", [Vllm, OlderVllm, Sglang, LlamaServer])


def reader(which=-1):
    """Believes a fact's last value, or with 0 its first."""

    def logprobs(text):
        questions = re.findall(r"What does .*", text)
        found = readers.versions(text, questions[-1]) if questions else []
        return {f" {found[which]}": -0.1} if found else {" red": -1.0}

    return logprobs


def ranked(stand_in, choices, prompt="Which?", model="m", **generation):
    hints = Hints(question=prompt, prefill="It is", choices=choices)

    async def put(opened):
        async with opened:
            return await ask(opened, [ChatMessageUser(content=prompt)], hints)

    with serving(stand_in) as url:
        opened = System(model, url, generation={"max_retries": 0, **generation}).open()
        rank_on_server(opened, "Refused")
        return anyio.run(put, opened)


def by_ending(table):
    return lambda text: next((table[end] for end in table if text.endswith(end)), {" red": -1.0})


def test_the_search_agrees_with_summing_every_candidate():
    asked = nodes = 0

    def distribution(path):
        rng = random.Random(f"{seed}{path}")
        # Powers of two make exact ties.
        return {token: -(2.0 ** rng.randrange(-2, 4)) for token in range(6)}

    async def next_tokens(path, wanted):
        nonlocal asked
        asked += 1
        order = sorted(distribution(path).items(), key=lambda item: -item[1])
        first = next(n for n, (token, _) in enumerate(order) if token in wanted)
        return dict(order[: first + 1 + seed % 6])

    for seed in range(600):
        rng = random.Random(seed)
        candidates = [tuple(rng.choices(range(6), k=rng.randint(1, 4))) for _ in range(12)]
        sums = [sum(distribution(c[:n])[t] for n, t in enumerate(c)) for c in candidates]
        assert anyio.run(likeliest, candidates, next_tokens) == sums.index(max(sums))
        nodes += len({c[:n] for c in candidates for n in range(len(c))})
    assert asked < nodes / 2


@every_server
def test_the_likeliest_first_token_can_lose_to_one_outside_any_short_list(kind):
    model = by_ending({"It is": {" brass": -0.5}, " brass": {" drum": -40.0, " bell": -30.0}})
    assert ranked(kind(model), [" brass drum", " kettle", " brass bell"]).text == "kettle"


@every_server
def test_candidates_far_down_the_list_are_told_apart(kind):
    model = by_ending({"It is": {" kettle": -31.0, " lamp": -30.0, " drum": -32.0}})
    assert ranked(kind(model), [" kettle", " lamp", " drum"]).text == "lamp"


def test_more_candidates_than_vllm_takes_at_once():
    choices = [f" item{number}" for number in range(300)]
    model = by_ending({"It is": {" item7": -3.0, " item290": -2.0}})
    assert ranked(Vllm(model), choices).text == "item290"


@pytest.mark.parametrize(("kind", "which", "right"), [(Vllm, -1, 2), (LlamaServer, 0, 0)])
def test_a_run_tells_a_stale_model_from_a_sound_one(kind, which, right):
    flags = ["--only", "update_depth", "--variants", "plain", "--levels", "1", "--arms", "none"]
    flags += [
        "--threads",
        "2",
        "--questions",
        "1",
        "--answer",
        "rank",
        "--out",
        "out",
        "--scenario=lockers",
    ]
    with serving(kind(reader(which))) as url:
        assert command("run", *flags, "--base-url", url) == 0
    assert [each["outcome"] for each in records()] == ["correct" if right else "stale"] * 2
    assert all(each["prompt_tokens"] > 50 and each["served_model"] == "m" for each in records())


@pytest.mark.parametrize(("name", "kind"), [("vllm/m", Vllm), ("openai-api/mine/m", Sglang)])
def test_inspect_s_own_providers_rank(name, kind, tmp_path):
    with serving(kind(reader())) as url:
        model = get_model(name, base_url=url, api_key="none", memoize=False)
        options = {
            "levels": 2,
            "arms": "none",
            "threads": 1,
            "answer": "rank",
            "scenario": "lockers",
        }
        metrics, _ = in_inspect("handover_capacity", model, tmp_path, **options)
    assert metrics["acc_none"] == 1


def test_tulving_watkins_ranks_too():
    with serving(stand_in := Sglang(reader())) as url:
        flags = ["--only", "tulving_watkins", "--levels", "4", "--threads", "1", "--no-control"]
        assert command("run", *flags, "--answer", "rank", "--base-url", url, "--out", "out") == 0
    assert {path for path, *_ in stand_in.requests} == {"/tokenize", "/generate"}
    assert json.loads(Path("out/results.json").read_text())["traces"][0]["n"] > 0


def test_every_request_carries_the_keys_and_none_is_stored(monkeypatch):
    monkeypatch.setenv("HANDOVER_API_KEY", "made-up-key")
    with serving(stand_in := LlamaServer(reader())) as url:
        header = 'extra_headers={"X-Pass": "made-up-pass"}'
        audit("--base-url", f"{url}?key=made-up-query", "-G", header, "--answer", "rank")
    assert correct() == 2 and "made-up" not in stored_text()
    sent = {
        (path.partition("?")[2], headers["Authorization"], headers["X-Pass"])
        for path, headers, _ in stand_in.requests
    }
    assert sent == {("key=made-up-query", "Bearer made-up-key", "made-up-pass")}


def test_own_filler_is_not_ranked_elsewhere_without_consent(monkeypatch, capsys):
    monkeypatch.setattr("handover_audit.systems.consent.is_loopback", lambda url: False)
    chat = Path(__file__).parents[2] / "examples/family-chat.txt"
    with serving(stand_in := Vllm(reader())) as url:
        flags = ["--only", "delay", "--filler", chat, "--answer", "rank", "--arms", "none"]
        assert command("run", *flags, "--base-url", url) == 2
    assert "would leave this machine" in "".join(capsys.readouterr())
    chats = [body["messages"] for *_, body in stand_in.requests if "messages" in body]
    assert [messages[0]["content"] for messages in chats] == ["Name a colour."]


def test_template_options_and_an_adapter_reach_the_server():
    body = {"chat_template_kwargs": {"enable_thinking": False}}
    ranked(stand_in := Sglang(reader()), [" red", " blue"], model="m:tuned", extra_body=body)
    sent = [body for *_, body in stand_in.requests]
    assert all(each.items() >= body.items() for each in sent if "messages" in each)
    assert {each["lora_path"] for each in sent if "input_ids" in each} == {"tuned"}


def test_a_prompt_that_the_server_cuts_is_too_long_and_not_ranked():
    reply = ranked(Sglang(reader(), window=30), [" red", " blue"], "word " * 40)
    assert (reply.status, reply.text) == ("too_long", "")


def as_logits(shift):
    def edit(body):
        for choice in body.get("choices", ()):
            [top] = choice["logprobs"]["top_logprobs"]
            top.update({token: logprob + shift for token, logprob in top.items()})
        return body

    return edit


def in_steps(change):
    def edit(body):
        if steps := body.get("completion_probabilities"):
            body["completion_probabilities"] = change(steps[0])
        return body

    return edit


def biased(step):
    return [step | {"top_logprobs": [{"id": step["id"], "logprob": 0.0}]}]


def short(step):
    return [step | {"top_logprobs": step["top_logprobs"][:5]}]


def not_a_number(step):
    return [
        step | {"top_logprobs": [each | {"logprob": math.nan} for each in step["top_logprobs"]]}
    ]


@pytest.mark.parametrize(
    ("kind", "fault", "reason"),
    [
        (Vllm, {"edit": as_logits(20)}, "not log-probabilities"),
        (Vllm, {"edit": as_logits(-90)}, "not log-probabilities"),
        (Vllm, {"edit": lambda body: {"error": {"code": 404, "message": "No route"}}}, "No route"),
        (Sglang, {"edit": lambda body: {"tokens": "many"}}, "not in the expected shape"),
        (LlamaServer, {"prefills": False}, "end with the start of an answer"),
        (LlamaServer, {"edit": in_steps(biased)}, "not the model's own"),
        (LlamaServer, {"edit": in_steps(not_a_number)}, "not log-probabilities"),
        (LlamaServer, {"edit": in_steps(lambda step: [step, step])}, "not in the expected shape"),
    ],
)
def test_a_server_whose_ranking_would_be_wrong_is_refused(kind, fault, reason):
    with pytest.raises(InputError, match=f"Refused: .*{reason}"):
        ranked(kind(reader(), **fault), [" red", " blue"])


def test_a_list_that_stops_short_of_the_candidates_is_an_error_and_no_answer():
    reply = ranked(LlamaServer(reader(), edit=in_steps(short)), [" kettle", " lamp"])
    assert reply.status == "error" and "lists only 5" in reply.detail


def test_another_server_is_refused_before_the_run_and_a_dry_run_asks_nothing(tmp_path, capsys):
    stand_in = Vllm(reader())
    stand_in.owner = "library"  # Ollama's.
    with serving(stand_in) as url:
        assert audit("--base-url", url, "--answer", "rank") == 2
        assert "cannot rank: its list of models" in " ".join("".join(capsys.readouterr()).split())
        assert not list(tmp_path.iterdir())
        [log] = inspect_ai.eval(
            "handover_capacity",
            model=System("m", url).open(),
            task_args={"answer": "rank", "threads": 1},
            limit=1,
            display="none",
        )
        assert "cannot rank: its list of models" in log.error.message
        stand_in.owner = "vllm"
        assert audit("--base-url", url, "--answer", "rank", "--dry-run") == 0
    assert not stand_in.requests
