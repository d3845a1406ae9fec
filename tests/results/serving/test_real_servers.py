"""The diagnosis of real servers, and their ranking. Each starts on loopback with a small window."""

import pytest
import real_servers
from harnesses import command
from serving_simulation import run_command
from systems.own_system import records

pytestmark = pytest.mark.usefixtures("no_pages")
WINDOW = 256
# Ollama's diagnosis takes scores of requests that fill the window, so this sets the test's time.
OLLAMA_WINDOW = 128


def diagnosed(url, folder, *options):
    small = ("--scenario", "lockers", "--layout", "message", "--threads", "2")
    return run_command(url, folder, *small, *options, model=real_servers.served_name()).serving


@pytest.fixture(scope="module")
def llama_server():
    real_servers.require("ollama", "llama-server")
    with real_servers.llama_server(WINDOW) as url:
        yield url


def test_ollama_silently_drops_the_start(tmp_path):
    real_servers.require("ollama")
    with real_servers.ollama(OLLAMA_WINDOW) as url:
        # The model rambles on after its first sentence.
        options = ["--levels", "300", "--questions", "1", "-G", "stop_seqs=['.']"]
        serving = diagnosed(url, tmp_path, *options)
    assert (serving.drops, serving.silent, serving.unit) == ("start", True, "tokens")
    assert abs(serving.window_tokens - OLLAMA_WINDOW) <= 0.1 * OLLAMA_WINDOW


def test_llama_server_refuses(llama_server, tmp_path):
    # This build writes a few tokens a second, and refusals need no reply.
    serving = diagnosed(llama_server, tmp_path, "--levels", "160,500", "--max-tokens", "1")
    assert (serving.drops, serving.silent, serving.unit) == ("rejects", False, "tokens")
    assert abs(serving.window_tokens - WINDOW) <= 0.1 * WINDOW


def test_llama_server_ranks_as_the_engine_does(llama_server, tmp_path):
    """Medicines are of several tokens. Without a system prompt, only one template would add one."""
    options = ["--scenario", "medicines", "--only", "capacity", "--levels", "4", "--arms", "none"]
    options += ["--threads", "1", "--questions", "3", "--answer", "rank", "--system", "Be brief."]
    replies = []
    engine = ["--model", f"handover/{real_servers.SMALL}", "-M", "dtype=float32"]
    for system in (["--base-url", llama_server], engine):
        folder = tmp_path / system[0].strip("-")
        assert command("run", *options, *system, "--out", folder) == 0
        replies.append({r["id"]: (r["value"], r["prompt_tokens"]) for r in records(folder)})
    assert replies[0] == replies[1] and len({value for value, _ in replies[0].values()}) > 1
