"""The tokens that an audit buys through the proxy, and the proxy's own time and memory.

    python benchmarks/proxy.py tokens | load

The model is simulated, and counts a token for every four characters.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import httpx

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import proxied
from stand_in import serve

from handover_audit import run_audit
from handover_audit.systems.proxy.lines import Turn
from handover_audit.systems.proxy.server import Proxy
from handover_audit.systems.proxy.settings import ProxySettings

WINDOWS, TURNS = (100_000, 1_000_000), 20
USUAL = {"scenario": "lockers", "arms": "none", "progress": False}


def bought(**options):
    with serve(proxied.model) as server, tempfile.TemporaryDirectory() as folder:
        given = {"upstream": server.url} if "agent" in options else {"base_url": server.url}
        results = run_audit(**USUAL, **given, **options, out=Path(folder, "run"))
        return results, sum(map(proxied.tokens_of, server.requests))


def tokens():
    cell = {"only": "delay", "variants": "updated", "levels": "70000"}
    _, bare = bought(model="sound", grader="none", **cell)
    print(f"The 70,000-token cell on a bare endpoint: {bare:,} tokens")
    for at in (50_000, 100_000):
        _, spent = bought(agent=type("Agent", (proxied.Plain,), {"at": at}), **cell)
        print(f"  on an agent that compacts at {at:,}: {spent:,} ({spent / bare:.2f} times)")
    for window in WINDOWS:
        agent = type("Agent", (proxied.ReadsFiles,), {"at": window * 9 // 10})
        results, spent = bought(agent=agent, only="compaction", threads=1)
        print(
            f"One thread of each kind, compacting at {agent.at:,}: {spent:,} tokens bought and "
            f"{results.spending.free_tokens:,} free; threshold {results.compaction_threshold:,}"
        )


def serve_turns(upstream):
    """In a process of its own, so that its time and memory are the proxy's alone."""
    with closing(Proxy(ProxySettings(upstream))) as proxy:
        line = proxy.current = proxy.open_line()
        print(line.url, flush=True)
        for order in sys.stdin:
            if line.turn:
                while line.pending:
                    time.sleep(0.001)
                line.finish("Noted.")
            line.turn = Turn("Hello.", "Noted." if order.strip() == "free" else None)
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
            print(time.process_time(), peak, flush=True)


def load():
    for window in WINDOWS:
        with serve(proxied.model) as server:
            command = [sys.executable, __file__, "serve_turns", server.url]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            with subprocess.Popen(command, **pipes) as process:
                measure(process, window)


def measure(process, window):
    url = f"{process.stdout.readline().strip()}/chat/completions"

    def begin(kind):
        print(kind, file=process.stdin, flush=True)
        return [float(each) for each in process.stdout.readline().split()]

    def request(tokens):
        turn = [
            {"role": role, "content": "word " * (tokens // 125)} for role in ("user", "assistant")
        ]
        return json.dumps(
            {"model": "sound", "messages": [*turn * 50, {"role": "user", "content": "Hello."}]}
        )

    with httpx.Client(timeout=60) as client:
        begin("bought")
        client.post(url, content=request(0))
        for kind in ("bought", "free"):
            start, before = begin(kind)
            for _ in range(TURNS):
                client.post(url, content=request(window)).raise_for_status()
                end, peak = begin(kind)
            each = 1_000 * (end - start) / TURNS
            print(
                f"{window:,} tokens, {kind}: {each:.1f} ms of CPU a request; "
                f"peak {before:.0f} -> {peak:.0f} MB"
            )
    process.stdin.close()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
