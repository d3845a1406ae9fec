"""The share of prompt tokens that hit llama-server's prompt cache under `handover-audit run`.

Beside it stands the most that any order could get: the share of tokens that lie in a prefix
common with another prompt. Needs the programs that .ci/install-servers installs.
"""

import json
import os.path
import sys
import tempfile
import urllib.request
from contextlib import redirect_stdout, suppress
from itertools import pairwise
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import real_servers
from stand_in import serve

from handover_audit.cli import main as handover_audit
from handover_audit.results import load_results

SAMPLE = ["--only", "capacity", "--levels", "16", "--threads", "4", "--questions", "4"]
SAMPLE += ["--arms", "none,sheet", "--scenario", "lockers", "--layout", "message"]
CONCURRENCY = {"default": [], "--max-connections 1": ["--max-connections", "1"]}


def post(url, body):
    headers = {"Content-Type": "application/json"}
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    with real_servers.DIRECT.open(request, timeout=600) as response:
        return json.load(response)


def tokens_of(root, messages):
    prompt = post(f"{root}/apply-template", {"messages": messages})["prompt"]
    return post(f"{root}/tokenize", {"content": prompt})["tokens"]


def shareable(prompts):
    """Sorted, each prompt follows the one with which it shares most."""
    return sum(len(os.path.commonprefix(pair)) for pair in pairwise(sorted(prompts)))  # noqa: RUF071


def measure(slots, options):
    usages = []
    with real_servers.llama_server(512, slots=slots) as url:

        def relay(request):
            response = post(f"{url}/chat/completions", request)
            usages.append(response["usage"])
            return 200, response

        with serve(relay) as relayed, tempfile.TemporaryDirectory() as folder:
            target = ["--base-url", relayed.url, "--model", real_servers.served_name()]
            with suppress(SystemExit), redirect_stdout(sys.stderr):
                handover_audit(
                    ["run", *target, *SAMPLE, *options, "--max-tokens", "1", "--out", folder]
                )
            if not load_results(folder).complete:
                sys.exit("The run did not finish.")
        root = url.removesuffix("/v1")
        prompts = [tokens_of(root, request["messages"]) for request in relayed.requests]
    total = sum(usage["prompt_tokens"] for usage in usages)
    cached = sum(usage["prompt_tokens_details"]["cached_tokens"] for usage in usages)
    return len(usages), total, f"{cached / total:.1%}", f"{shareable(prompts) / total:.1%}"


if __name__ == "__main__":
    print("slots | concurrency | requests | prompt tokens | cached | most possible")
    for slots in map(int, sys.argv[1:] or ["1", "4"]):
        for name, options in CONCURRENCY.items():
            print(slots, name, *measure(slots, options), sep=" | ", flush=True)
