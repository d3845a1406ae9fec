"""What decides the speed on a GPU, checked without one."""

import random
from collections import Counter
from dataclasses import replace

import pytest
import torch
from engine import tiny
from engine.tiny import CHOICES, PROMPT, QUESTION, THREAD, logprobs
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from transformers import AutoTokenizer

from handover_audit.engine import Request, device, eviction, shared
from handover_audit.engine.core import Engine
from handover_audit.engine.encoding import PromptEncoder
from handover_audit.engine.requests import Job
from handover_audit.errors import InputError

ATTENTION = "scaled_dot_product_attention"


class Operators(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        self.calls.append((operation.overloadpacket.__name__, args, kwargs or {}))
        return operation(*args, **kwargs or {})

    def named(self, name):
        return [(args, named) for each, args, named in self.calls if each == name]


def threads(count, length, questions, **settings):
    rng = random.Random(0)

    def tokens(n):
        return tuple(rng.choices(range(3, 600), k=n))

    opening = tokens(20)
    texts = [opening + tokens(rng.randint(length * 3 // 4, length)) for _ in range(count)]
    return [
        Job(text + tokens(rng.randint(8, 16)), question_at=len(text), **settings)
        for text in texts
        for _ in range(questions)
    ]


def test_ranking_takes_few_operators_and_reads_threads_with_no_mask():
    engine = tiny.engine(pass_tokens=16_384)
    with Operators() as seen:
        list(engine.run(threads(20, 500, 8, choices=((5,), (6, 7)))))
    assert len(seen.calls) / 2 / (engine.shared.tokens_computed / 1000) < 40
    unmasked = [args for args, _ in seen.named(ATTENTION) if args[3:] == (None, 0.0, True)]
    assert len(unmasked) == 2 * 20
    assert len(seen.named("embedding")) == len(seen.named("log_softmax")) == 1


def test_a_decoding_step_makes_as_many_attention_calls_for_any_number_of_replies():
    def calls(count, max_tokens):
        engine = tiny.engine(pass_tokens=16_384)
        with Operators() as seen:
            list(engine.run(threads(count, 100, 4, max_tokens=max_tokens)))
        return len(seen.named(ATTENTION))

    assert [calls(count, 2) - calls(count, 1) for count in (1, 40)] == [2, 2]


def test_the_layers_neither_wait_for_the_device_nor_copy_to_it(monkeypatch):
    """A meta tensor has no numbers, so any layer that read one on the host would raise."""
    engine, inside, passes = tiny.engine(), [], []
    engine.shared.resize(replace(engine.sizes, pass_tokens=700, continued_rows=64))
    model = engine.shared.model = tiny.model(attention="handover").to("meta")
    model.model.layers[0].register_forward_pre_hook(lambda *_: inside.append(len(seen.calls)))
    model.model.layers[-1].register_forward_hook(lambda *_: inside.append(len(seen.calls)))
    model.register_forward_hook(lambda *_: passes.append(torch.backends.cuda.cudnn_sdp_enabled()))
    fetched = []
    monkeypatch.setattr(torch.Tensor, "tolist", lambda t: fetched.append(1) or [9.0] * len(t))
    monkeypatch.setattr(torch.Tensor, "cpu", lambda t: torch.ones(t.shape))
    jobs = threads(1, 1600, 2, max_tokens=3) + threads(2, 100, 2, choices=((5, 6),))
    for policy in ("sinks", "h2o"):
        jobs += threads(2, 150, 2, max_tokens=2, eviction=eviction(policy, 50))
    with Operators() as seen:
        assert len(list(engine.run(jobs))) == len(jobs)
    spans = zip(inside[::2], inside[1::2], strict=True)
    given = tree_leaves([call for start, stop in spans for call in seen.calls[start:stop]])
    assert {each.device.type for each in given if isinstance(each, torch.Tensor)} == {"meta"}
    assert len(fetched) == len(passes) > 5
    assert not any(passes)
    assert torch.backends.cuda.cudnn_sdp_enabled()


def test_a_thread_longer_than_a_pass_is_continued_by_the_causal_kernel(monkeypatch):
    engine, runs, lay_out = tiny.engine(), [], shared.lay_out
    engine.shared.resize(replace(engine.sizes, pass_tokens=100, continued_rows=64))
    monkeypatch.setattr(shared, "lay_out", lambda *a: runs.extend(lay_out(*a)[0]) or lay_out(*a))
    [job] = threads(1, 300, 1, choices=((5, 6),))
    [(_, result)] = engine.run([job])
    assert Counter(run.continued for run in runs) == {False: 1, True: len(runs) - 1} != {False: 1}
    assert logprobs(result) == pytest.approx([tiny.score(tiny.model(), job.prompt, (5, 6))], 1e-4)


@pytest.mark.parametrize("options", [{}, {"kind": "mistral", "sliding_window": 24}])
def test_running_out_of_memory_shrinks_the_pass(options, caplog):
    engine, room = tiny.engine(pass_tokens=1024, **options), [150]

    def allocate(module, args):
        if args[0].shape[:2].numel() > room[0]:
            raise torch.OutOfMemoryError("CUDA out of memory")

    engine.model.model.layers[1].mlp.register_forward_pre_hook(allocate)
    jobs = threads(2, 300, 2, choices=((5,), (6, 7))) + threads(1, 50, 2, max_tokens=3)
    found, expected = dict(engine.run(jobs)), dict(tiny.engine(**options).run(jobs))
    for index, result in expected.items():
        assert logprobs(found[index]) == pytest.approx(logprobs(result), abs=1e-3)
        assert found[index].text == result.text
    assert engine.sizes.pass_tokens == 128
    assert "pass_tokens=128" in caplog.text
    room[0] = 0
    with pytest.raises(torch.OutOfMemoryError):
        list(engine.run(jobs))
    assert engine.sizes.pass_tokens == 128


def test_a_buffer_that_mps_will_not_make_is_out_of_memory():
    assert device.is_out_of_memory(RuntimeError("Invalid buffer size: 18.00 GiB"))
    assert not device.is_out_of_memory(RuntimeError("shape '[2, 3]' is invalid for input"))


@pytest.mark.parametrize(
    ("free_mb", "pass_tokens", "batch"), [(60_000, 16_384, 1024), (24, 4096, 682), (1, 768, 128)]
)
def test_sizes_follow_free_memory(free_mb, pass_tokens, batch, monkeypatch):
    monkeypatch.setattr(device, "_free_bytes", lambda _: free_mb << 20)
    engine = tiny.engine()
    assert engine.sizes.pass_tokens == pass_tokens
    assert engine.shared.cache.capacity == min((free_mb << 19) // (2 * 2 * 2 * 8 * 4), 1 << 20)
    assert engine.full_batch == batch
    engine.answer([Request(PROMPT, CHOICES)])
    assert len(engine.shared.cache._stores[0]) < 200


@pytest.mark.parametrize("given", [0, -1, "many", 2.5])
def test_a_bad_pass_size_is_named(given):
    with pytest.raises(InputError, match="pass_tokens must be a whole number"):
        Engine(tiny.model(), tiny.tokenizer(), pass_tokens=given)


@pytest.mark.parametrize("ends", [False, True])
def test_a_shared_prefix_is_tokenised_once_and_as_if_afresh(ends):
    tokenizer = AutoTokenizer.from_pretrained(tiny.REAL, add_bos_token=ends, add_eos_token=ends)
    encoder, rng, read = PromptEncoder(tokenizer), random.Random(0), []
    encode = encoder._with_offsets
    encoder._with_offsets = lambda text, special: read.append(len(text)) or encode(text, special)
    odd = [
        "🫖",
        "é",
        "漢字",
        "12345",
        " ",
        "   ",
        "\n\n",
        "<|im_end|>",
        "<|im_",
        "aaaa",
        "'s",
        "the",
    ]
    thread = THREAD * 8
    for _ in range(60):
        stem = thread + "".join(rng.choices(odd, k=2)) * rng.choice([1, 1, 1, 40])
        for _ in range(2):
            text = stem + "".join(rng.choices(odd, k=3)) + rng.choice(["", QUESTION])
            choices = rng.choice([(), CHOICES, ("s", " é")])
            request = Request(text, choices * (not ends), question_at=len(thread), watch=(9, 30))
            try:
                expected = PromptEncoder(tokenizer).job(request)
            except InputError:
                continue
            assert encoder.job(request) == expected
    encoder.job(Request("Notes. " + thread + QUESTION))
    read.clear()
    encoder.job(Request("Notes. " + thread + "Who?"))
    assert sum(read) < len(thread) / 4
