import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch
from engine import tiny
from torch.nn.functional import scaled_dot_product_attention

from handover_audit import run_audit
from handover_audit.engine import Request, attention, device, matmul
from handover_audit.engine.source import placement
from handover_audit.errors import InputError

on_x86 = pytest.mark.skipif(not matmul._is_x86(), reason="other processors are left to torch")
RANKED = Request(tiny.PROMPT, tiny.CHOICES)


def assert_ranks_as_the_plain_model(engine, kind="llama"):
    job = engine.prepare(RANKED)
    expected = [tiny.score(tiny.model(kind), job.prompt, choice) for choice in job.choices]
    assert tiny.logprobs(*engine.answer([RANKED])) == pytest.approx(expected, abs=1e-3)


@on_x86
@pytest.mark.parametrize("kind", ["llama", "qwen2", "smollm3"])
@pytest.mark.parametrize("capability", ["AVX2", "AVX512"])
def test_weights_are_laid_out_for_the_faster_library(kind, capability, monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: capability)
    engine = tiny.engine(kind)
    weight = engine.model.model.layers[0].mlp.up_proj.weight
    assert weight.is_mkldnn if capability == "AVX512" else weight.T.is_contiguous()
    assert_ranks_as_the_plain_model(engine, kind)


@on_x86
@pytest.mark.parametrize("rows", [1, 40])
def test_widened_bfloat16_products_are_torchs_own(rows, monkeypatch):
    monkeypatch.setattr(matmul, "has_bfloat16", lambda: False)
    torch.manual_seed(0)
    layer, given = torch.nn.Linear(64, 1_100).bfloat16(), torch.randn(1, rows, 64).bfloat16()
    with torch.inference_mode():
        expected = layer(given)
        matmul.speed_up_products(layer)
        torch.testing.assert_close(layer(given), expected)
    assert layer.forward.func is matmul._widened and layer.weight.dtype == torch.bfloat16


@pytest.mark.skipif(not device.has_bfloat16(), reason="needs a processor with bfloat16")
def test_packed_bfloat16_weights_give_the_plain_ones_products():
    block = tiny.model().bfloat16().model.layers[0].mlp
    given = torch.randn(1, 40, tiny.SIZES["hidden_size"]).bfloat16()
    with torch.inference_mode():
        expected = block(given)
        matmul.speed_up_products(block)
        assert (block(given) - expected).norm() < 0.02 * expected.norm()
    assert block.up_proj.weight.is_mkldnn


def test_the_last_mlp_reads_only_the_rows_that_are_scored(monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "DEFAULT")
    engine, rows = tiny.engine(pass_tokens=16), [0, 0]

    def counter(index):
        def count(layer, given):
            rows[index] += given[0].shape[1]

        return count

    for index, layer in enumerate(engine.model.model.layers):
        layer.mlp.down_proj.register_forward_pre_hook(counter(index))
    assert_ranks_as_the_plain_model(engine)
    assert rows[0] - rows[1] == len(engine.prepare(RANKED).prompt) - 1


@pytest.mark.parametrize(
    ("saved", "has_bfloat16", "asked", "expected"),
    [
        ("bfloat16", True, None, "bfloat16"),
        ("bfloat16", False, None, "float32"),
        ("float32", True, None, "float32"),
        ("float16", True, None, "float32"),
        (None, True, None, "float32"),
        ("bfloat16", True, "float32", "float32"),
        ("bfloat16", False, "auto", "bfloat16"),
    ],
)
def test_a_processor_takes_the_checkpoints_type_if_it_multiplies_in_it(
    saved, has_bfloat16, asked, expected, monkeypatch
):
    monkeypatch.setattr(device, "has_bfloat16", lambda: has_bfloat16)
    assert placement(tiny.config(dtype=saved), "cpu", asked) == ("cpu", expected)


def test_a_run_records_its_type_and_takes_over_no_reply_made_in_another(tmp_path, monkeypatch):
    tiny.model().bfloat16().save_pretrained(tmp_path / "model")
    tiny.tokenizer().save_pretrained(tmp_path / "model")
    small = {"only": "capacity", "levels": 2, "threads": 1, "arms": "none"}
    system = {"model": f"handover/{tmp_path / 'model'}", "model_args": {"device": "cpu"}}

    def run(name, has_bfloat16, **more):
        monkeypatch.setattr(device, "has_bfloat16", lambda: has_bfloat16)
        return run_audit(out=tmp_path / name, **system, **small, **more)

    assert run("wide", False).model_settings["dtype"] == "float32"
    assert run("narrow", True).model_settings["dtype"] == "bfloat16"
    assert run("same", False, reuse=[str(tmp_path / "wide")]).taken_over.replies == 1
    with pytest.raises(InputError, match="no run of this model with these settings"):
        run("other", True, reuse=[str(tmp_path / "wide")])


@pytest.mark.parametrize("offset", [0, 40])
def test_attention_by_products_keeps_its_precision_when_all_logits_are_large(offset, monkeypatch):
    monkeypatch.setattr(attention, "_LOGITS_AT_ONCE", 2 * 24 * 50)
    torch.manual_seed(0)
    rows, values = torch.randn(2, 3, 24, 16).bfloat16(), torch.randn(2, 3, 50, 16).bfloat16()
    keys = (torch.randn(2, 3, 50, 16) + offset).bfloat16()
    bias = torch.full((2, 1, 24, 50), -torch.inf).triu(27)
    exact = scaled_dot_product_attention(rows.float(), keys.float(), values.float(), bias)
    read = attention._read_by_products(rows, keys, values, bias.bfloat16(), 0.25)
    assert (read - exact).norm() < 0.01 * exact.norm()


@pytest.mark.parametrize("hide", [None, (2, 6)])
def test_attention_by_products_gives_the_fused_kernels_answers(hide, monkeypatch):
    def scores():
        engine = tiny.engine()
        engine.shared.resize(replace(engine.sizes, causal_rows=1024))
        job = replace(engine.prepare(RANKED), hide=hide, question_at=8)
        return tiny.logprobs(dict(engine.run([job]))[0])

    expected, products = scores(), Mock(wraps=attention._read_by_products)
    monkeypatch.setattr(attention, "has_slow_attention", lambda rows: True)
    monkeypatch.setattr(attention, "_read_by_products", products)
    assert scores() == pytest.approx(expected, abs=1e-3) and products.called


@pytest.mark.skipif(sys.platform != "linux", reason="it counts threads in /proc")
def test_a_thread_that_is_done_with_torch_gives_up_its_helpers():
    tasks = Path("/proc/self/task")

    def helpers_left():
        before = set(tasks.iterdir())
        torch.set_num_threads(3)
        torch.ones(1 << 20).exp()
        helpers = set(tasks.iterdir()) - before
        device.dismiss_helper_threads()
        time.sleep(0.5)  # They leave /proc a moment after they end.
        return len(helpers), helpers & set(tasks.iterdir())

    threads = torch.get_num_threads()
    with ThreadPoolExecutor(1) as pool:
        started, left = pool.submit(helpers_left).result()
    torch.set_num_threads(threads)
    assert started >= 2 and len(left) <= started - 2
