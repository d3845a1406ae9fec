"""The engine's speed targets, on whichever device is present, with random weights.

    python benchmarks/speed.py --shape 360M
    python benchmarks/speed.py --shape 8B --preset standard --threads 1
    python benchmarks/speed.py --shape tiny --threads 1 --sample 2 --skip default-run

It exits with 1 if a target is missed. The targets for a GPU are judged only on one. Run it on an
idle machine. Loading a model is timed only in the default run.
"""

import argparse
import gc
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM
from torch.utils._python_dispatch import TorchDispatchMode
from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig

from handover_audit.datasets_gen.options import Options
from handover_audit.datasets_gen.plan import make_plan
from handover_audit.engine.core import Engine
from handover_audit.engine.device import GPU_PASS_TOKENS, Sizes, inference
from handover_audit.engine.hints import Hints
from handover_audit.engine.matmul import speed_up_products
from handover_audit.engine.requests import Job, common_length
from handover_audit.engine.selfcheck import TOLERANCE
from handover_audit.engine.source import OFFLINE, placement
from handover_audit.tasks.lm_eval.backend import HandoverLM
from handover_audit.tasks.lm_eval.harness import Harness
from handover_audit.tasks.prompts import continuations

# `hf` cannot run the cache policies, and quick's eviction levels do not run on the engine.
QUICK = "capacity,position,delay,update_depth"
REPLY_TOKENS = 16
PARTS = ("rank", "generate", "operators", "default-run")
SIZES = (
    "num_hidden_layers",
    "hidden_size",
    "intermediate_size",
    "num_attention_heads",
    "num_key_value_heads",
    "vocab_size",
    "max_position_embeddings",
)
SHAPES = {
    "tiny": (8, 32, 48, 2, 1, 49_152, 16_384),
    "360M": (32, 960, 2560, 15, 5, 49_152, 8192),
    "8B": (32, 4096, 14_336, 32, 8, 128_256, 131_072),
}


def choose_probes(options):
    only = QUICK if options.preset == "quick" else None
    given = {"preset": options.preset, "threads": options.threads, "only": only}
    # Several questions a thread, since the engine's gain is from what they share.
    depth = ["plain"] if only else ["plain", "explicit", "indirect"]
    given |= {"questions": 4, "variants": {"delay": ["neutral", "similar"], "update_depth": depth}}
    threads = {}
    for probe in make_plan(Options.parse(given)).probes(balanced=False):
        if probe.choices:  # A withdrawn fact has no answer to rank.
            threads.setdefault(probe.thread, []).append(probe)
    names = [name for name, its in threads.items() if max(p.tokens for p in its) <= options.longest]
    if options.sample:
        names = random.Random(0).sample(names, options.sample)
    print("threads:", *names)
    return [probe for name in names for probe in threads[name]]


def random_model(shape, device="cpu", dtype="float32"):
    torch.manual_seed(0)
    config = LlamaConfig(**dict(zip(SIZES, SHAPES[shape], strict=True)))
    with torch.device(device):
        return AutoModelForCausalLM.from_config(config, dtype=dtype).eval()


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
    choices = [list(continuations(probe.choices)) if rank else [] for probe in probes]
    hints = [Hints(question=p.question, choices=c) for p, c in zip(probes, choices, strict=True)]
    arguments = map(harness.generation_arguments, hints)
    requests = [Instance("", {}, each, 0) for each in zip(contexts, arguments, strict=True)]
    return [reply.strip() for reply in lm.generate_until(requests, True)]


def through_plain_passes(lm, probes, batch_size):
    """No sharing and one row of logits a prompt: the logits of each candidate's first token."""
    prompts = [lm.tok_encode(context) for context in contexts_of(lm, probes, True)]
    order, found = sorted(range(len(prompts)), key=lambda index: -len(prompts[index])), {}
    for at in range(0, len(order), batch_size):
        batch = order[at : at + batch_size]
        rows = [torch.tensor(prompts[index]) for index in batch]
        # Padding on the right needs no mask.
        padded = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True).to(lm.device)
        hidden = lm.model.model(padded, use_cache=False).last_hidden_state
        last = hidden[range(len(rows)), [len(row) - 1 for row in rows]]
        found.update(zip(batch, lm.model.lm_head(last), strict=True))
    endings = {ending for probe in probes for ending in continuations(probe.choices)}
    firsts = {ending: lm.tok_encode(ending, add_special_tokens=False)[0] for ending in endings}
    return [
        found[index][[firsts[ending] for ending in continuations(probe.choices)]].float().cpu()
        for index, probe in enumerate(probes)
    ]


def timed(work):
    def now():
        if torch.accelerator.is_available():
            torch.accelerator.synchronize()
        return time.perf_counter()

    started = now()
    return work(), now() - started


def distinct_tokens(prompts):
    """The depth of each node of the prompts' prefix tree."""
    depths, previous = [], ()
    for prompt in sorted(map(tuple, prompts)):
        depths += range(common_length(prompt, previous) + 1, len(prompt) + 1)
        previous = prompt
    return depths


def useful_flops(model, depths, prompts):
    """Each distinct token's layers and attention, once, and one row of logits a prompt."""
    config = model.config
    weights = sum(p.numel() for p in model.model.layers.parameters() if p.ndim == 2)
    attention = 4 * config.hidden_size * config.num_hidden_layers * sum(depths)
    return 2 * weights * len(depths) + attention + 2 * model.lm_head.weight.numel() * prompts


@inference()
def roof(device, dtype):
    """FLOP/s of the best large matrix product, by torch's default library or by oneDNN."""
    size, best = 2048 if device == "cpu" else 8192, 0.0
    rows = torch.randn(size, size, device=device, dtype=dtype)
    for faster in (False, True):
        layer = torch.nn.Linear(size, size, bias=False, device=device, dtype=dtype)
        if faster:
            speed_up_products(layer)
        seconds = min(timed(lambda layer=layer: layer(rows))[1] for _ in range(10))
        best = max(best, 2 * size**3 / seconds)
    return best


@inference()  # Without cuDNN attention, which would slow the rivals too.
def at_best_batch_size(name, work, probes, sizes):
    """Try each size on a sample, then give all the rows to the fastest at which they fit."""

    def attempt(rows, size):
        try:
            return timed(lambda: work(rows, size))
        except torch.OutOfMemoryError:
            return None, float("inf")

    sample = random.Random(0).sample(probes, min(max(sizes), len(probes)))
    attempt(sample[:1], 1)
    if len(sizes) > 1:
        sizes = sorted(sizes, key=lambda size: attempt(sample, size)[1])
    for size in sizes:
        answers, seconds = attempt(probes, size)
        if answers:
            print(f"{name} at batch size {size}: {seconds:.2f} s", flush=True)
            return answers, seconds
    sys.exit(f"{name} ran out of memory. Give smaller --batch-sizes.")


def run_engine(name, options, probes, ranks):
    """The answers and seconds, ranking and generating. Each starts with an empty cache."""
    found = {}
    for rank in ranks:
        lm = HandoverLM(name, device=options.device, dtype=options.dtype)
        found[rank] = timed(lambda lm=lm, rank=rank: through_lm_eval(lm, probes, rank))
        print(f"engine, {'ranked' if rank else 'generating'}: {found[rank][1]:.2f} s", flush=True)
        if lm.engine.fallback:
            print(f"not read as a tree: {lm.engine.fallback}")
        del lm
        gc.collect()
    return found


def against_rivals(name, options, probes, judge):
    ranks = [part == "rank" for part in ("rank", "generate") if part not in options.skip]
    engine = run_engine(name, options, probes, ranks)
    hf = HFLM(name, device=options.device, dtype=options.dtype, **OFFLINE)
    on_gpu, sizes = options.device != "cpu", options.batch_sizes
    prompts = [hf.tok_encode(context) for context in contexts_of(hf, probes, True)]
    depths, total = distinct_tokens(prompts), sum(map(len, prompts))
    print(f"{len(probes)} rows, {total:,} prompt tokens, {len(depths):,} distinct")
    for rank, (ours, seconds) in engine.items():

        def stock(rows, size, rank=rank):
            hf.batch_size_per_gpu = size
            return through_lm_eval(hf, rows, rank)

        kind = "ranked" if rank else "generating"
        theirs, their_seconds = at_best_batch_size(f"hf, {kind},", stock, probes, sizes)
        judge(f"speed-up on hf, {kind}", their_seconds / seconds, least=1)
        # In 16 bits, rounding decides near ties, of which random weights make many.
        exact = hf.model.dtype == torch.float32
        judge("share of answers the same as hf's", same(ours, theirs), least=1, applies=exact)
    if True in engine:
        ours, seconds = engine[True]
        logits, plain_seconds = at_best_batch_size(
            "plain passes", lambda rows, size: through_plain_passes(hf, rows, size), probes, sizes
        )
        behind = max(
            float((row.max() - row[probe.choices.index(answer)]) / row.std())
            for row, probe, answer in zip(logits, probes, ours, strict=True)
        )
        # The self-check allows each score this error, and two scores decide an answer.
        rounding = 2 * TOLERANCE[hf.model.dtype]
        judge("most that a ranked answer is behind, in spreads", behind, most=rounding)
        large = on_gpu and (options.shape, options.preset) == ("8B", "standard")
        judge("speed-up on plain batched passes", plain_seconds / seconds, least=5, applies=large)
        peak = roof(options.device, hf.model.dtype)
        share = useful_flops(hf.model, depths, len(probes)) / seconds / peak
        judge(f"share of the roof of {peak / 1e9:,.0f} GFLOP/s", share, least=0.5, applies=large)


def same(ours, theirs):
    return sum(a == b for a, b in zip(ours, theirs, strict=True)) / len(ours)


class Operators(TorchDispatchMode):
    count = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        self.count += 1
        return operation(*args, **kwargs or {})


def count_operators(tokenizer, probes, judge):
    """On the CPU, at the tiny shape: a count depends on neither the device nor the width."""
    hf = HFLM(random_model("tiny"), tokenizer=tokenizer)
    prompts = [tuple(hf.tok_encode(context)) for context in contexts_of(hf, probes, True)]
    layers = hf.model.config.num_hidden_layers

    def ours(jobs):
        engine = Engine(random_model("tiny"), tokenizer)
        engine.shared.resize(Sizes(GPU_PASS_TOKENS, engine.sizes.cache_bytes))
        with Operators() as seen:
            list(engine.run(jobs))
        return seen.count / layers

    @inference()
    def stock(tokens):
        # Its count does not depend on the prompts, so long as some are padded.
        rows = torch.tensor([[0, 5, 6], [5, 6, 7]])
        with Operators() as seen:
            hf.model.generate(rows, attention_mask=rows.clamp(max=1), max_new_tokens=tokens)
        return seen.count / layers

    thousands = len(distinct_tokens(prompts)) / 1000
    count = ours([Job(prompt, ((5,), (6,))) for prompt in prompts]) / thousands
    full = 1000 * thousands >= GPU_PASS_TOKENS
    judge("operators a layer for 1,000 distinct tokens", count, most=40, applies=full)
    first, second = (ours([Job(prompt, max_tokens=n) for prompt in prompts]) for n in (1, 2))
    step, their_step = second - first, stock(2) - stock(1)
    print(f"operators a layer for a decoding step: {step:.0f}, and in generate {their_step:.0f}")
    judge("as a share of generate's", step / their_step, most=1.25)


def default_run(name, options, judge):
    program = [sys.executable, "-c", "from handover_audit.cli import main; main()"]
    with tempfile.TemporaryDirectory() as folder:
        command = [*program, "run", "--model", f"handover/{name}", "--out", f"{folder}/audit"]
        done, seconds = timed(lambda: subprocess.run(command, capture_output=True, text=True))
        if not Path(folder, "audit", "results.json").exists():
            sys.exit(f"The default run failed:\n{done.stderr[-2000:]}")
    usual = options.device != "cpu" and options.shape == "360M"
    judge("seconds for the default run", seconds, most=45, applies=usual)


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", choices=SHAPES, default="360M", help="of a Llama")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct", help="tokenizer")
    parser.add_argument("--trained", action="store_true", help="use --model's weights too")
    parser.add_argument("--preset", default="quick")
    parser.add_argument("--threads", type=int, help="for each level; default: the preset's")
    parser.add_argument("--sample", type=int, help="take this many of the threads at random")
    parser.add_argument("--longest", type=int, default=8_000, help="leave out longer threads")
    parser.add_argument("--skip", choices=PARTS, nargs="+", default=[])
    parser.add_argument("--device")
    parser.add_argument("--dtype", help="default: float32 on a CPU, and otherwise bfloat16")
    parser.add_argument("--batch-sizes", type=int, nargs="+")
    options = parser.parse_args()
    options.device, _ = placement(LlamaConfig(), options.device)
    on_cpu = options.device == "cpu"
    options.dtype = options.dtype or ("float32" if on_cpu else "bfloat16")
    options.batch_sizes = options.batch_sizes or ([1, 4, 8] if on_cpu else [1, 4, 16, 64, 256])
    return options


def main():
    options, missed = parse_options(), []
    probes, tokenizer = choose_probes(options), AutoTokenizer.from_pretrained(options.model)

    def judge(name, value, least=None, most=None, applies=True):
        met = value <= most if least is None else value >= least
        target = f"at most {most}" if least is None else f"at least {least}"
        verdict = f" ({'met' if met else 'MISSED'}: {target})" if applies else ""
        print(f"{name}: {value:.2f}{verdict}", flush=True)
        missed.append(applies and not met)

    with tempfile.TemporaryDirectory() as folder:
        name = options.model if options.trained else folder
        if not options.trained:
            random_model(options.shape, options.device, options.dtype).save_pretrained(folder)
            tokenizer.save_pretrained(folder)
        if "default-run" not in options.skip:
            gc.collect()
            torch.cuda.empty_cache()
            default_run(name, options, judge)
        if not {"rank", "generate"} <= set(options.skip):
            against_rivals(name, options, probes, judge)
    if "operators" not in options.skip:
        count_operators(tokenizer, probes, judge)
    return int(any(missed))


if __name__ == "__main__":
    sys.exit(main())
