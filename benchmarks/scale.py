"""Time and peak memory of making the data, each case in a process of its own.

python benchmarks/scale.py
"""

import resource
import subprocess
import sys
import time

from handover_audit.datasets_gen.options import Options
from handover_audit.datasets_gen.plan import make_plan

MILLION = {"levels": 1_000_000, "threads": 1, "questions": 1, "arms": "sheet"}
# Options, and for how many thread indexes every prompt is written out.
CASES = {
    "a million tokens, neutral": ({"only": "delay", "variants": "neutral", **MILLION}, 1),
    "a million tokens, look-alikes": ({"only": "delay", "variants": "similar", **MILLION}, 1),
    "standard": ({"preset": "standard"}, 300),
    "long": ({"preset": "long"}, 10),
}


def measure(name):
    options, written = CASES[name]
    started = time.perf_counter()
    probes = list(make_plan(Options.parse(options)).probes(balanced=False))
    planned = time.perf_counter()
    characters = sum(
        len(message["content"])
        for probe in probes
        if probe.thread_index < written
        for message in probe.content().messages
    )
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
    print(
        f"{name}: {len(probes):,} probes planned in {planned - started:.1f} s; "
        f"{characters / 1e6:,.0f} MB of prompts ({written} threads a level) "
        f"in {time.perf_counter() - planned:.1f} s; peak {peak:.0f} MB"
    )


def help_seconds():
    started = time.perf_counter()
    command = [sys.executable, "-m", "handover_audit", "run", "--help"]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - started


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(sys.argv[1])
    else:
        print(f"run --help: {sorted(help_seconds() for _ in range(5))[2]:.2f} s", flush=True)
        for case in CASES:
            subprocess.run([sys.executable, __file__, case], check=True)
