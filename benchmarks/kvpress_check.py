"""Our `sinks` policy against kvpress's StreamingLLMPress, which runs in its own environment.

python benchmarks/kvpress_check.py PYTHON [--model NAME] [--threads 8]

PYTHON is the interpreter that has kvpress. It runs this same file, and needs nothing of ours,
which is why imports are inside functions. benchmarks/README.md has the set-up.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

KEEP = (25, 50, 75)
REPLY_TOKENS = 4
TOLERANCE = 1e-3


def make_cases(threads):
    from handover_audit.datasets_gen.options import Options
    from handover_audit.datasets_gen.plan import make_plan

    data = {"only": "cache_policy", "variants": "sinks", "levels": KEEP, "arms": "none"}
    for probe in make_plan(Options.parse(data | {"threads": threads, "questions": 1})).probes():
        [message] = probe.content().messages
        yield {
            # kvpress tokenises the context apart, so a blank line here would split otherwise.
            "context": message["content"].rpartition(probe.question)[0].rstrip() + "\n",
            "question": probe.question,
            "prefix": probe.answer_prefix,
            "choices": [f" {choice}" for choice in probe.choices],
            "keep": probe.level,
        }


def our_readings(model, cases):
    import numpy as np

    from handover_audit.engine import Request, eviction
    from handover_audit.engine.chat import Chat
    from handover_audit.engine.core import Engine

    engine = Engine.load(model, device="cpu", dtype="float32")
    for case in cases:
        message = {"role": "user", "content": case["context"] + case["question"]}
        prompt = Chat(engine.tokenizer).render([message]) + case["prefix"]
        request = Request(
            prompt,
            tuple(case["choices"]),
            max_tokens=REPLY_TOKENS,
            question_at=prompt.rindex(case["question"]),
            eviction=eviction("sinks", case["keep"]),
        )
        job = engine.prepare(request)
        ranked, written, full = engine.answer(
            [request, replace(request, choices=()), replace(request, eviction=None)]
        )
        kept = job.eviction.kept(np.zeros((1, 1, job.question_at), np.float32))
        yield {
            "tokens": list(job.prompt),
            "positions": list(range(len(job.prompt))),
            "kept": [kept[0, 0].nonzero()[0].tolist()],
            "logprobs": [score.logprob for score in ranked.scores],
            "text": written.text,
            "full": [score.logprob for score in full.scores],
        }


def their_reading(pipe, case):
    """Run kvpress's own pipeline, and watch through hooks what it feeds the model and keeps."""
    import torch
    from kvpress import StreamingLLMPress
    from transformers import DynamicCache

    model, cache = pipe.model, DynamicCache()
    tokens, positions, logits, unpressed = [], [], [], {}

    def note_keys(module, *_):
        unpressed.setdefault(module.layer_idx, cache.layers[module.layer_idx].keys[0])

    def note_positions(module, args, kwargs, output):
        positions.append(kwargs["position_ids"][0].tolist())

    hooks = [
        model.model.embed_tokens.register_forward_pre_hook(lambda _, args: tokens.append(args[0])),
        model.model.layers[0].register_forward_hook(note_positions, with_kwargs=True),
        model.lm_head.register_forward_hook(lambda *passed: logits.append(passed[-1][0, -1])),
        # These come before the press's own hooks, and so see every key.
        *(layer.self_attn.register_forward_hook(note_keys) for layer in model.model.layers),
    ]
    output = pipe(
        case["context"],
        question=case["question"],
        answer_prefix=case["prefix"],
        press=StreamingLLMPress(compression_ratio=1 - case["keep"] / 100),
        max_new_tokens=REPLY_TOKENS,
        cache=cache,
    )
    for hook in hooks:
        hook.remove()
    kept = {
        tuple((before[:, None] == after).all(-1).any(-1).nonzero()[:, 0].tolist())
        for index, layer in enumerate(cache.layers)
        for before, after in zip(unpressed[index], layer.keys[0], strict=True)
    }
    choices = [token for [token] in map(pipe.tokenizer.encode, case["choices"])]
    return {
        "tokens": torch.cat(tokens[:2], 1)[0].tolist(),
        "positions": positions[0] + positions[1],
        "kept": list(kept),
        "logprobs": logits[0].log_softmax(-1)[choices].tolist(),
        "text": output["answer"],
    }


def as_peer(model, exchange):
    import kvpress  # noqa: F401  It registers the pipeline.
    from transformers import logging, pipeline

    print(*(f"{name} {version(name)}" for name in ("kvpress", "transformers", "torch")), sep=", ")
    logging.disable_progress_bar()
    pipe = pipeline("kv-press-text-generation", model=model, device="cpu", dtype="float32")
    readings = [their_reading(pipe, case) for case in json.loads(exchange.read_text())]
    exchange.write_text(json.dumps(readings))


def agree(ours, theirs):
    import numpy as np

    for reading in (*ours, *theirs):
        reading["ranked answer"] = np.argmax(reading["logprobs"])
    differing = 0
    for name in ("tokens", "positions", "kept", "ranked answer", "text"):
        same = sum(a[name] == b[name] for a, b in zip(ours, theirs, strict=True))
        print(f"same {name}: {same} of {len(ours)}")
        differing += len(ours) - same
    expected = np.array([reading["logprobs"] for reading in theirs])
    gap, unevicted = (
        abs(np.array([reading[name] for reading in ours]) - expected).max(1)
        for name in ("logprobs", "full")
    )
    print(f"largest difference in {expected.size:,} log-probabilities: {gap.max():.1e}")
    print(
        f"the same per prompt if we evict nothing: {unevicted.min():.1f} to {unevicted.max():.1f}"
    )
    return not differing and gap.max() < TOLERANCE


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="the interpreter that has kvpress")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--threads", type=int, default=8)
    parser.add_argument("--exchange", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.exchange:
        return as_peer(options.model, options.exchange)

    cases = list(make_cases(options.threads))
    with tempfile.TemporaryDirectory() as folder:
        exchange = Path(folder, "cases.json")
        exchange.write_text(json.dumps(cases))
        peer = [options.python, __file__, *sys.argv[1:], "--exchange", exchange]
        if not shutil.which(options.python) or subprocess.run(peer, check=False).returncode:
            return f"kvpress did not run under {options.python}. See benchmarks/README.md."
        theirs = json.loads(exchange.read_text())
    return int(not agree(list(our_readings(options.model, cases)), theirs))


if __name__ == "__main__":
    sys.exit(main())
