"""CPU time and peak memory around the model, each case in a process of its own.

    python benchmarks/overhead.py [CASE ...]

The system is a function that answers at once, so all that is measured is ours and Inspect's.
"""

import resource
import subprocess
import sys
import tempfile
import time

LONG_CHAT = {"only": "delay", "variants": "neutral", "layout": "chat", "questions": 1}
CASES = {
    "short": {"only": "update_depth", "variants": "plain,buried", "threads": 40},
    "200k": {**LONG_CHAT, "levels": 200_000, "threads": 6},
    "200k-more": {**LONG_CHAT, "levels": 200_000, "threads": 18},
    "1m": {**LONG_CHAT, "levels": 1_000_000, "threads": 2},
}


def measure(name):
    from handover_audit import run_audit

    def audit(**options):
        with tempfile.TemporaryDirectory() as out:
            started = time.process_time()
            results = run_audit(
                app=lambda messages: "kettle",
                arms="none,sheet",
                scenario="lockers",
                out=out,
                progress=False,
                **options,
            )
            return time.process_time() - started, results.finished

    # The first run pays for the imports, and the second shows what a run costs with two probes.
    fixed, _ = [audit(only="capacity", levels=2, threads=1) for _ in range(2)][-1]
    seconds, probes = audit(**CASES[name])
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
    each = 1000 * (seconds - fixed) / probes
    print(f"{name}: {probes} probes, {each:,.1f} ms of CPU each, peak {peak:,.0f} MB", flush=True)


if __name__ == "__main__":
    if len(cases := sys.argv[1:] or list(CASES)) == 1:
        measure(cases[0])
    else:
        for case in cases:
            subprocess.run([sys.executable, __file__, case], check=True)
