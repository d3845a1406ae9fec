"""The engine beside Ollama and llama-server, on the same sample of `standard`, on a CPU.

    python benchmarks/peers.py [--sample 12] [--model NAME]

Both servers must be on PATH: .ci/install-servers gives them, but put a llama-server that was built
for this processor first. Each runs at 16 and 8 bits with its prompt cache, on as many threads as
the engine, and gets a thread's rows one after another. Loading is not timed. It exits with 1
unless the engine is three times as fast as the best of them, both generating and ranking.
"""

import argparse
import json
import random
import sys
from functools import partial
from pathlib import Path

import torch
from speed import (
    REPLY_TOKENS,
    contexts_of,
    distinct_tokens,
    roof,
    same,
    through_lm_eval,
    timed,
    useful_flops,
)

from handover_audit.datasets_gen.options import Options
from handover_audit.datasets_gen.plan import make_plan
from handover_audit.tasks.lm_eval.backend import HandoverLM
from handover_audit.tasks.prompts import continuations

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import real_servers

TARGET = 3
THREADS = torch.get_num_threads()


def sample_of_standard(count, longest):
    threads = {}
    for probe in make_plan(Options.parse({"preset": "standard", "threads": 2})).probes(False):
        if probe.choices:
            threads.setdefault(probe.thread, []).append(probe)
    short = [its for its in threads.values() if max(p.tokens for p in its) <= longest]
    return [probe for its in random.Random(0).sample(short, count) for probe in its]


def post(url, path, request):
    address = url.removesuffix("/v1") + path
    with real_servers.DIRECT.open(address, json.dumps(request).encode()) as response:
        return json.load(response)


def ask_llama_server(url, lm, name, prompt, choices):
    request = {"prompt": lm.tok_encode(prompt), "cache_prompt": True, "temperature": 0}
    request["n_predict"] = 1 if choices else REPLY_TOKENS
    # Each candidate is one token, so lifting them all alike ranks them.
    request["logit_bias"] = [[lm.tok_encode(each)[0], 100] for each in continuations(choices)]
    return post(url, "/completion", request)["content"].strip()


def ask_ollama(url, lm, name, prompt, choices):
    """It cannot rank. Its one likeliest token is the least that ranking would cost."""
    options = {"num_predict": 1 if choices else REPLY_TOKENS, "num_thread": THREADS}
    options |= {"temperature": 0, "repeat_penalty": 1}
    request = {"model": name, "prompt": prompt, "raw": True, "stream": False, "options": options}
    return post(url, "/api/generate", request)["response"].strip()


PEERS = {
    "Ollama": (real_servers.ollama, ask_ollama),
    "llama-server": (partial(real_servers.llama_server, threads=THREADS), ask_llama_server),
}


def speed_up(lm, model, probes, rank):
    """Over the fastest peer. Every cache starts empty."""
    contexts = contexts_of(lm, probes, rank)
    prompts = [lm.tok_encode(context) for context in contexts]
    depths = distinct_tokens(prompts)
    print(f"{len(probes)} rows, {sum(map(len, prompts)):,} prompt tokens, {len(depths):,} distinct")
    lm.engine.shared.resize(lm.engine.sizes)
    ours, seconds = timed(lambda: through_lm_eval(lm, probes, rank))
    peak = roof("cpu", lm.model.dtype)
    share = useful_flops(lm.model, depths, len(probes)) / seconds / peak
    print(f"engine, {lm.model.dtype}: {seconds:.1f} s, {share:.0%} of {peak / 1e9:.0f} GFLOP/s")
    rows = [(c, p.choices if rank else ()) for c, p in zip(contexts, probes, strict=True)]
    times = []
    for peer, (serve, ask) in PEERS.items():
        for bits in (16, 8):
            with serve(max(map(len, prompts)) + 256, model, bits=bits) as url:
                reply = partial(ask, url, lm, real_servers.served_name(model, bits))
                reply("Hello", ())
                theirs, taken = timed(lambda reply=reply: [reply(*row) for row in rows])
            print(f"{peer}, {bits} bits: {taken:.1f} s, {same(ours, theirs):.0%} the same")
            times.append(taken)
    return min(times) / seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--sample", type=int, default=12, help="threads, taken at random")
    parser.add_argument("--longest", type=int, default=4_000, help="leave out longer threads")
    options = parser.parse_args()
    probes = sample_of_standard(options.sample, options.longest)
    lm, met = HandoverLM(options.model, device="cpu"), []
    for kind, rank in (("Generating", False), ("Ranking", True)):
        print(f"{kind}: ", end="")
        gain = speed_up(lm, options.model, probes, rank)
        met.append(gain >= TARGET)
        print(f"speed-up on the best peer: {gain:.2f} ({'met' if met[-1] else 'MISSED'})\n")
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
