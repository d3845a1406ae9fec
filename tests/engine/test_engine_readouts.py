"""A memory's readout, as a key and a value in every layer."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from engine import tiny
from safetensors.numpy import save_file

from handover_audit.engine import Request, eviction
from handover_audit.engine.core import Engine
from handover_audit.engine.injection import injected
from handover_audit.engine.requests import Readout
from handover_audit.engine.trained_memory import (
    MEMORY_FILE,
    MemoryInfo,
    open_memory,
    weights_digest,
    write_tensors,
)
from handover_audit.errors import InputError

STATES = 2 * 2 * 16  # Two layers, each with a key and a value.


def memory_for(decoder, folder, **fields):
    rng = np.random.default_rng(0)
    described = dict.fromkeys(("encoder", "scenario", "scenario_digest"), "any") | fields
    digest = weights_digest(decoder)
    info = MemoryInfo(
        decoder="tiny", decoder_digest=digest, values=[], scope=0, steps=1, **described
    )
    shapes = {"weight": (STATES, 3), "bias": (STATES,)}
    tensors = {name: rng.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    write_tensors(folder / MEMORY_FILE, info, tensors)
    return open_memory(str(folder))


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


@pytest.mark.parametrize("kind", ["llama", "qwen3"])
def test_each_readout_is_answered_as_the_stock_model_would(kind, base, tmp_path):
    decoder = tiny.folder(base, kind)
    memory, stock = memory_for(decoder, tmp_path), tiny.model(kind)
    engine = Engine.load(decoder, pass_tokens=64)
    readouts = [None, *(Readout(memory.folder, (n, 1.0, -n / 2)) for n in range(12))]
    requests = [Request(tiny.PROMPT, tiny.CHOICES, readout=each) for each in readouts]
    requests += [Request(tiny.PROMPT, max_tokens=3, readout=each) for each in readouts[:3]]
    for _ in ("computed", "from the cache"):
        results = engine.answer(requests)
        for request, result in zip(requests, results, strict=True):
            job = engine.prepare(request)
            places = [len(job.prompt) - 2] if job.readout else []
            states = [memory.weight @ job.readout.vector + memory.bias for _ in places]
            given = torch.tensor(np.array(states)).view(-1, STATES)
            with injected(stock, torch.tensor(places, dtype=int), given):
                expected = [tiny.score(stock, job.prompt, choice) for choice in job.choices]
                assert tiny.logprobs(result) == pytest.approx(expected, abs=1e-3)
                assert job.choices or result.text == tiny.greedy(stock, job.prompt, 3)
        assert len({round(result.scores[0].logprob, 3) for result in results[:13]}) == 13


def test_the_projection_holds_each_layers_key_and_then_its_value():
    stock, states = tiny.model(), torch.arange(float(STATES))
    with injected(stock, torch.tensor([0]), states[None]), torch.no_grad():
        cache = stock(torch.tensor([[0, 5, 6]]), use_cache=True).cache
    # At position 0 a key is not turned.
    held = [part[0, :, 0].flatten() for each in cache.layers for part in (each.keys, each.values)]
    assert torch.equal(torch.cat(held), states)


def test_a_policy_that_acts_once_leaves_the_readout_alone(base, tmp_path):
    decoder = tiny.folder(base)
    memory, engine = memory_for(decoder, tmp_path), Engine.load(decoder)
    cut = Request(tiny.PROMPT, tiny.CHOICES, question_at=len(tiny.THREAD))
    cut = replace(cut, eviction=eviction("recent", 50))
    one, other = (replace(cut, readout=Readout(memory.folder, (n, 0, 0))) for n in (1, 2))
    assert len({result.scores for result in engine.answer([cut, one, other])}) == 3
    with pytest.raises(InputError, match="evict=always"):
        engine.prepare(replace(one, eviction=eviction("recent", 50, evict="always")))


def test_a_memory_belongs_to_weights_and_not_to_a_name(base, tmp_path):
    memory, stock = memory_for(tiny.folder(base), tmp_path), tiny.model()
    stock.save_pretrained(tmp_path / "copy", max_shard_size="100KB")
    memory.check_decoder(str(tmp_path / "copy"))
    stock.model.layers[1].self_attn.q_proj.weight.data *= 1.001
    stock.save_pretrained(tmp_path / "tuned")
    tiny.model(num_hidden_layers=3).save_pretrained(tmp_path / "deeper")
    for other in ("tuned", "deeper"):
        with pytest.raises(InputError, match=f"trained for tiny, and .*{other} has other weights"):
            memory.check_decoder(str(tmp_path / other))


def test_the_digest_of_weights_is_the_one_that_stored_memories_hold():
    assert weights_digest(tiny.REAL) == "53ce56fd34f143f3"


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.unlink(), "has no memory.safetensors"),
        (lambda path: path.write_bytes(path.read_bytes()[:-9]), "is damaged"),
        (lambda path: save_file({"weight": np.ones(2)}, path), "damaged or not ours"),
        (lambda path: path.write_bytes(path.read_bytes().replace(b'n\\":1', b'n\\":9')), "newer"),
    ],
)
def test_a_folder_that_holds_no_usable_memory_is_refused(spoil, message, base, tmp_path):
    memory_for(tiny.folder(base), tmp_path)
    spoil(tmp_path / MEMORY_FILE)
    with pytest.raises(InputError, match=message):
        open_memory(str(tmp_path))
