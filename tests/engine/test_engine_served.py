from dataclasses import replace

import anyio
import harnesses
import pytest
import torch
from engine import tiny
from engine.tiny import CHOICES, FACTS, PROMPT, QUESTION, THREAD, logprobs
from inspect_ai.model import GenerateConfig
from inspect_ai.model import get_model as inspect_model
from lm_eval.api.instance import Instance
from lm_eval.api.registry import get_model
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._python_dispatch import TorchDispatchMode

from handover_audit.engine import Request, eviction, served
from handover_audit.engine.requests import Cancelled, Job
from handover_audit.errors import InputError

POLICIES = ["recent", "sinks", "h2o"]
TOKEN_BYTES = 2 * 2 * 8 * 4
"""Of one layer: keys and values, two KV heads of width 8, float32."""


def always(policy, **allowance):
    return eviction(policy, **allowance, evict="always")


def victim(policy, budget, held, drawn):
    if policy == "sinks":
        return held[min(4, budget)]
    if policy == "h2o":
        return min(held[: len(held) - (budget + 1) // 2], key=drawn.__getitem__)
    return held[0]


def evicting_model(policy, budget, question_at=0, hidden=()):
    """A stock eager model without a cache, whose layers get dense masks built row by row.

    `at_question` is left holding what each layer's KV heads could read there.
    """
    model = tiny.model(attention="eager")
    model.at_question = {}

    def mask(module, args, kwargs):
        length = kwargs["hidden_states"].shape[1]
        bias = torch.full((1, 4, length, length), -torch.inf)
        _, unmasked = module.forward(*args, **kwargs | {"attention_mask": None})
        for group in range(2):
            heads = slice(2 * group, 2 * group + 2)
            held, drawn = [], [0.0] * length
            for row in range(length):
                read = [at for at in held if row < question_at or at not in hidden]
                if row == question_at:
                    model.at_question[module.layer_idx, group] = set(read)
                held, read = [*held, row], [*read, row]
                bias[0, heads, row, read] = 0
                weights = unmasked[0, heads, row, read].double()
                shares = (weights / weights.sum(-1, keepdim=True)).sum(0).tolist()
                for at, share in zip(read, shares, strict=True):
                    drawn[at] += share
                if len(held) > budget:
                    held.remove(victim(policy, budget, held, drawn))
        return args, kwargs | {"attention_mask": bias}

    for layer in model.model.layers:
        layer.self_attn.register_forward_pre_hook(mask, with_kwargs=True)
    return model


@pytest.fixture
def folder(tmp_path_factory):
    return tiny.folder(tmp_path_factory.getbasetemp())


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize(
    ("allowance", "chunk", "hidden"),
    [
        ({"keep": 50}, 256, False),
        ({"budget": 21}, 5, True),
        ({"budget": 3}, 1, False),
        ({"keep": 0}, 7, False),
    ],
)
def test_every_token_reads_what_a_brute_force_mask_allows(
    policy, allowance, chunk, hidden, monkeypatch
):
    monkeypatch.setattr(served, "CHUNK_TOKENS", chunk)
    engine = tiny.engine()
    request = Request(
        PROMPT,
        CHOICES,
        max_tokens=4,
        question_at=len(THREAD),
        eviction=always(policy, **allowance),
        hide=(THREAD.index(FACTS[3]), len(THREAD) - 2) if hidden else None,
        watch=(THREAD.index(FACTS[1]), len(THREAD)),
    )
    ranked, written = engine.answer([request, replace(request, choices=())])

    job = engine.prepare(request)
    prefix = len(tiny.tokenizer().encode(THREAD))
    budget = allowance.get("budget") or prefix * allowance["keep"] // 100
    reference = evicting_model(policy, budget, prefix, range(*job.hide or [0]))
    expected = [tiny.score(reference, job.prompt, choice) for choice in job.choices]
    assert logprobs(ranked) == pytest.approx(expected, abs=1e-3)
    assert written.text == tiny.greedy(reference, job.prompt, 4)
    watched = set(range(*job.watch))
    shares = [len(read & watched) / len(watched) for read in reference.at_question.values()]
    assert ranked.survived == written.survived == pytest.approx(sum(shares) / len(shares))


@pytest.mark.parametrize("kind", ["llama", "qwen2", "qwen3", "mixtral", "gpt2", "gpt_neox"])
def test_a_budget_that_holds_everything_changes_nothing(kind):
    engine = tiny.engine(kind, **({"head_dim": ...} if kind.startswith("gpt") else {}))
    free = Request(PROMPT, CHOICES, question_at=len(THREAD))
    [limited] = engine.answer([replace(free, eviction=always("h2o", budget=999))])
    assert logprobs(limited) == pytest.approx(logprobs(*engine.answer([free])), abs=1e-3)


class Allocations(TorchDispatchMode):
    """Follows the storage of every tensor that an operation makes."""

    def __init__(self, model):
        super().__init__()
        self.peak = 0
        self._storages = {}
        plain = [tensor for tensor in model.state_dict().values() if not tensor.is_mkldnn]
        self._weights = {StorageWeakRef(tensor.untyped_storage()) for tensor in plain}

    def alive(self):
        self._storages = {ref: size for ref, size in self._storages.items() if not ref.expired()}
        return sum(self._storages.values())

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        made = operation(*args, **kwargs or {})
        if isinstance(made, torch.Tensor) and made.is_floating_point() and not made.is_mkldnn:
            storage = made.untyped_storage()
            if StorageWeakRef(storage) not in self._weights:
                self._storages[StorageWeakRef(storage)] = storage.nbytes()
            self.peak = max(self.peak, self.alive())
        return made


@pytest.mark.parametrize("policy", POLICIES)
def test_memory_does_not_grow_with_the_prompt_or_the_reply(policy, monkeypatch):
    monkeypatch.setattr(served, "CHUNK_TOKENS", 32)
    peaks = []
    for length, reply in [(97, 2), (353, 6)]:
        engine = tiny.engine()
        prompt = tuple(range(3, 3 + length))
        job = Job(
            prompt, max_tokens=reply, question_at=length - 1, eviction=always(policy, budget=20)
        )
        with Allocations(engine.model) as allocations:
            [(_, result)] = engine.run([job])
        assert result.output_tokens == reply
        # All that remains is the thread's cache, and the rotary frequencies.
        assert 0 <= allocations.alive() - 2 * 20 * TOKEN_BYTES < TOKEN_BYTES
        assert engine.served.peak_bytes == (2 * 20 + 32) * TOKEN_BYTES
        peaks.append(allocations.peak)
    assert peaks[0] == peaks[1]


def test_questions_share_their_thread_and_survive_a_cancelled_one():
    engine = tiny.engine()
    limits = [always("h2o", keep=50), always("sinks", keep=50)]
    requests = [
        Request(thread + question, CHOICES[:1], question_at=len(thread), eviction=limit)
        for question in ("Omar?", "What does Ravi's locker hold?")
        for limit in limits
        for thread in (THREAD * 2, FACTS[1] + "\n")
    ]
    together = engine.answer(requests)
    jobs = [engine.prepare(request) for request in requests]
    asked = sum(len(job.prompt) - job.question_at for job in jobs)
    assert engine.served.tokens_computed == asked + sum(job.question_at for job in jobs) // 2

    for job, result in zip(jobs, together, strict=True):
        with pytest.raises(Cancelled):
            list(engine.run([job], iter([False, True]).__next__))
        [(_, again)] = engine.run([job])
        [(_, alone)] = tiny.engine().run([job])
        assert logprobs(again) == logprobs(result) == pytest.approx(logprobs(alone), abs=1e-4)


def test_a_longer_thread_carries_on_from_a_shorter_one():
    engine, limit = tiny.engine(), always("h2o", budget=9)
    short, long = (
        Request(thread + QUESTION, CHOICES[:1], question_at=len(thread), eviction=limit)
        for thread in (THREAD, THREAD * 2)
    )
    found, _ = engine.answer([long, short])
    assert logprobs(found) == pytest.approx(logprobs(*tiny.engine().answer([long])), abs=1e-4)
    encode = tiny.tokenizer().encode
    assert engine.served.tokens_computed == len(encode(long.prompt)) + len(encode(QUESTION))


@pytest.mark.parametrize("policy", POLICIES)
def test_any_lm_eval_task_runs_under_it(folder, policy):
    ours = get_model("handover")(pretrained=folder, policy=policy, keep=25, evict="always")
    text = THREAD.strip()
    tokens = ours.tok_encode(text)
    reference = evicting_model(policy, len(tokens) // 4)

    def ask(kind, *arguments):
        return getattr(ours, kind)([Instance(kind, {}, arguments, 0)])[0]

    whole = tiny.score(reference, [ours.prefix_token_id], tokens)
    assert ask("loglikelihood_rolling", text) == pytest.approx(whole, abs=1e-3)
    drum = tiny.score(reference, tokens, ours.tok_encode(" drum"))
    assert ask("loglikelihood", text, " drum")[0] == pytest.approx(drum, abs=1e-3)
    assert ask("generate_until", text, {"max_gen_toks": 3}) == tiny.greedy(reference, tokens, 3)
    with pytest.raises(InputError, match="Give budget"):
        ask("loglikelihood", "", "Ravi")


def test_inspect_runs_under_it_and_names_a_bad_setting(folder):
    name = "handover/" + folder
    model = inspect_model(name, memoize=False, policy="sinks", budget=9, evict="always")
    output = anyio.run(lambda: model.generate(PROMPT, config=GenerateConfig(max_tokens=4)))
    prompt = tiny.tokenizer().apply_chat_template(
        [{"role": "user", "content": PROMPT}], add_generation_prompt=True
    )["input_ids"]
    assert output.completion == tiny.greedy(evicting_model("sinks", 9), prompt, 4)
    with pytest.raises(InputError, match="once or always"):
        inspect_model(name, memoize=False, evict="often")


def test_the_cache_policy_task_keeps_its_controls(folder):
    records = {}
    for evict in ("once", "always"):
        ours = get_model("handover")(pretrained=folder, evict=evict)
        options = {"threads": 1, "questions": 2, "facts": 4, "arms": "none"}
        _, found = harnesses.in_lm_eval("handover_cache_policy", ours, **options)
        records[evict] = {(each["variant"], each["id"]): each for each in found}
        assert bool(ours.engine.served.tokens_computed) == (evict == "always")
    assert len(records["always"]) == 12
    for (variant, name), record in records["always"].items():
        once = records["once"][variant, name]
        if variant != "h2o":
            assert record["survived"] == once["survived"] is not None
        if variant not in POLICIES:
            assert record["reply"] == once["reply"]
