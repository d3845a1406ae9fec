"""Whole commands, start-up included: the engine against each framework's own `hf` backend.

python benchmarks/commands.py [--threads 1]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TASK = "handover_update_depth"
REPLY_TOKENS = 16


def commands(model, threads):
    for backend in ("handover", "hf"):
        lm_eval = (
            f"lm_eval --model {backend} --model_args pretrained={model},dtype=float32 "
            f"--device cpu --batch_size 4 --apply_chat_template "
            f'--metadata {{"handover":{{"threads":{threads},"variants":"plain"}}}} --tasks {TASK}'
        )
        yield f"lm-eval, {backend}, ranked", f"{lm_eval}_ranked"
        yield f"lm-eval, {backend}, free", f"{lm_eval} --gen_kwargs max_gen_toks={REPLY_TOKENS}"
    inspect = (
        f"inspect eval {TASK} -T threads={threads} -T variants=plain "
        f"--max-tokens {REPLY_TOKENS} -M dtype=float32"
    )
    yield "Inspect, handover, ranked", f"{inspect} --model handover/{model} -T answer=rank"
    yield "Inspect, handover, free", f"{inspect} --model handover/{model}"
    yield "Inspect, hf, free", f"{inspect} --model hf/{model} -M do_sample=false"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    for name, command in commands(options.model, options.threads):
        program, *arguments = command.split()
        with tempfile.TemporaryDirectory() as folder:
            started = time.perf_counter()
            executable = Path(sys.executable).with_name(program)
            done = subprocess.run(
                [executable, *arguments], cwd=folder, capture_output=True, text=True
            )
        if done.returncode:
            sys.exit(f"{name} failed:\n{done.stderr[-2000:]}")
        recall = next(line for line in done.stdout.splitlines() if "acc_none " in line)
        print(
            f"{name}: {time.perf_counter() - started:.0f} s  {' '.join(recall.split())}", flush=True
        )


if __name__ == "__main__":
    main()
