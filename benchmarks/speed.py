"""The engine against lm-eval's `hf`, llama-server and the matrix-multiply roof, on the same rows.

    python benchmarks/speed.py --preset quick --threads 1
    python benchmarks/speed.py --preset standard --sample 4 --longest 1500 --llama-server

Run it on an idle machine. Loading a model is not timed; benchmarks/commands.py includes it.
"""

import argparse
import json
import os
import random
import sys
import time
from pathlib import Path

import torch
from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM

from handover_audit.datasets_gen.options import Options
from handover_audit.datasets_gen.plan import make_plan
from handover_audit.datasets_gen.probes import Prompt
from handover_audit.engine.matmul import use_onednn
from handover_audit.tasks.lm_eval.backend import HandoverLM
from handover_audit.tasks.lm_eval.harness import Harness
from handover_audit.tasks.prompts import continuations

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import real_servers

# `hf` cannot run the cache policies, and quick's eviction levels do not run on the engine.
QUICK = "capacity,position,delay,update_depth"
REPLY_TOKENS = 16
SWEEP_ROWS = 8


def choose_probes(options):
    only = QUICK if options.preset == "quick" else None
    given = {"preset": options.preset, "threads": options.threads, "only": only}
    # Several questions a thread, since the engine's gain is from what they share.
    depth = ["plain"] if only else ["plain", "explicit", "indirect"]
    given |= {"questions": 4, "variants": {"delay": ["neutral", "similar"], "update_depth": depth}}
    threads = {}
    for probe in make_plan(Options.parse(given)).probes(balanced=False):
        threads.setdefault(probe.thread, []).append(probe)
    names = [name for name, its in threads.items() if max(p.tokens for p in its) <= options.longest]
    if options.sample:
        names = random.Random(0).sample(names, options.sample)
    print("threads:", *names)
    return [probe for name in names for probe in threads[name]]


def harness_of(lm):
    return Harness(lm, lm.apply_chat_template, None, {"max_gen_toks": REPLY_TOKENS})


def contexts_of(lm, probes, rank):
    harness = harness_of(lm)
    return [harness.context(p.content().messages, p.answer_prefix, rank) for p in probes]


def through_lm_eval(lm, probes, rank):
    """The requests that our lm-eval tasks send to this backend."""
    harness, contexts = harness_of(lm), contexts_of(lm, probes, rank)
    if rank and not harness.is_engine:
        pairs = [
            (c, e) for c, p in zip(contexts, probes, strict=True) for e in continuations(p.choices)
        ]
        scores = iter(lm.loglikelihood([Instance("", {}, pair, 0) for pair in pairs], True))
        return [max((next(scores)[0], choice) for choice in p.choices)[1] for p in probes]
    arguments = [harness.generation_arguments(Prompt(p, p.content()).hints(rank)) for p in probes]
    requests = [Instance("", {}, each, 0) for each in zip(contexts, arguments, strict=True)]
    return [reply.strip() for reply in lm.generate_until(requests, True)]


def through_llama_server(url, lm, probes, rank):
    replies = []
    for probe, context in zip(probes, contexts_of(lm, probes, rank), strict=True):
        request = {"prompt": lm.tok_encode(context), "cache_prompt": True, "temperature": 0}
        request["n_predict"] = 1 if rank else REPLY_TOKENS
        if rank:  # Each candidate is one token, so lifting them all alike ranks them.
            request["logit_bias"] = [
                [lm.tok_encode(e)[0], 100] for e in continuations(probe.choices)
            ]
        address = url.removesuffix("/v1") + "/completion"
        with real_servers.DIRECT.open(address, json.dumps(request).encode()) as response:
            replies.append(json.load(response)["content"].strip())
    return replies


def timed(work):
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def distinct_tokens(prompts):
    """The depth of each node of the prompts' prefix tree."""
    depths, previous = [], []
    for prompt in sorted(prompts):
        shared = os.path.commonprefix([prompt, previous])  # noqa: RUF071
        depths += range(len(shared) + 1, len(prompt) + 1)
        previous = prompt
    return depths


def useful_flops(model, depths, prompts):
    """Each distinct token's layers and attention, once, and one row of logits a prompt."""
    config = model.config
    weights = sum(p.numel() for p in model.model.layers.parameters() if p.ndim == 2)
    attention = 4 * config.hidden_size * config.num_hidden_layers * sum(depths)
    return 2 * weights * len(depths) + attention + 2 * model.lm_head.weight.numel() * prompts


@torch.inference_mode()
def roof(dtype):
    """FLOP/s of the best large matrix product, by torch's default library or by oneDNN."""
    size, best = 2048, 0.0
    rows = torch.randn(size, size, dtype=dtype)
    for faster in (False, True):
        layer = torch.nn.Linear(size, size, bias=False, dtype=dtype)
        if faster:
            use_onednn(layer)
        seconds = min(timed(lambda layer=layer: layer(rows))[1] for _ in range(10))
        rate = 2 * size**3 / seconds
        print(f"matrix product, {'oneDNN' if faster else 'default'}: {rate / 1e9:.0f} GFLOP/s")
        best = max(best, rate)
    return best


def best_batch_size(hf, probes, rank, sizes):
    if len(sizes) == 1:
        return sizes[0]
    sample, seconds = random.Random(0).sample(probes, min(SWEEP_ROWS, len(probes))), {}
    for size in sizes:
        hf.batch_size_per_gpu = size
        seconds[size] = timed(lambda: through_lm_eval(hf, sample, rank))[1]
        print(f"hf at batch size {size}: {seconds[size]:.1f} s on {len(sample)} rows", flush=True)
    return min(seconds, key=seconds.get)


def profile(lm, probes, rank):
    lm.engine.shared.cache.clear()
    with torch.profiler.profile() as recorded:
        _, seconds = timed(lambda: through_lm_eval(lm, probes, rank))
    for step in sorted(recorded.key_averages(), key=lambda step: -step.self_cpu_time_total)[:5]:
        print(f"{step.self_cpu_time_total / 1e6 / seconds:6.1%} of {seconds:.1f} s  {step.key}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--preset", default="quick")
    parser.add_argument("--threads", type=int, help="for each level; default: the preset's")
    parser.add_argument("--sample", type=int, help="take this many of the threads at random")
    parser.add_argument("--longest", type=int, default=8_000, help="leave out longer threads")
    parser.add_argument("--answer", choices=["rank", "generate"], default="rank")
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--batch-sizes", type=int, nargs="*", default=[1, 4, 8])
    parser.add_argument("--llama-server", action="store_true")
    parser.add_argument("--profile", action="store_true", help="of a second run of the engine")
    options = parser.parse_args()
    rank, probes = options.answer == "rank", choose_probes(options)

    lm = HandoverLM(options.model, device="cpu", dtype=options.dtype)
    prompts = [lm.tok_encode(context) for context in contexts_of(lm, probes, rank)]
    depths, total = distinct_tokens(prompts), sum(map(len, prompts))
    ratio = total / len(depths)
    print(
        f"{len(probes)} rows, {total:,} prompt tokens, {len(depths):,} distinct: ratio {ratio:.2f}"
    )
    ours, our_seconds = timed(lambda: through_lm_eval(lm, probes, rank))
    rate = useful_flops(lm.model, depths, len(probes)) / our_seconds
    share = rate / roof(lm.model.dtype)
    print(
        f"engine: {our_seconds:.1f} s, {rate / 1e9:.0f} GFLOP/s, {share:.0%} of the roof",
        flush=True,
    )

    if options.profile:
        profile(lm, probes, rank)

    def compare(name, work):
        theirs, seconds = timed(work)
        same = sum(a == b for a, b in zip(ours, theirs, strict=True))
        speed_up = seconds / our_seconds
        print(
            f"{name}: {seconds:.1f} s, speed-up {speed_up:.2f} ({speed_up / ratio:.0%} of the "
            f"ratio), {same} of {len(ours)} answers the same",
            flush=True,
        )

    if options.batch_sizes:
        hf = HFLM(options.model, device="cpu", dtype=options.dtype)
        size = hf.batch_size_per_gpu = best_batch_size(hf, probes, rank, options.batch_sizes)
        compare(f"hf at batch size {size}", lambda: through_lm_eval(hf, probes, rank))
    if options.llama_server:
        window, threads = max(map(len, prompts)) + 256, torch.get_num_threads()
        with real_servers.llama_server(window, options.model, threads=threads, f32=True) as url:
            compare("llama-server", lambda: through_llama_server(url, lm, probes, rank))


if __name__ == "__main__":
    main()
