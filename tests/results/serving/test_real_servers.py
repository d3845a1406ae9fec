"""The diagnosis of real servers, each started on loopback with a small window."""

import real_servers
from serving_simulation import run_command

WINDOW = 256


def diagnosed(url, folder, *reply_options):
    options = ["--levels", "160,500", "--threads", "2", *reply_options]
    return run_command(url, folder, *options, model=real_servers.served_name()).serving


def test_ollama_silently_drops_the_start(tmp_path):
    real_servers.require("ollama")
    with real_servers.ollama(WINDOW) as url:
        # The model rambles on after its first sentence.
        serving = diagnosed(url, tmp_path, "-G", "stop_seqs=['.']")
    assert (serving.drops, serving.silent, serving.unit) == ("start", True, "tokens")
    assert abs(serving.window_tokens - WINDOW) <= 0.1 * WINDOW


def test_llama_server_refuses(tmp_path):
    real_servers.require("ollama", "llama-server")
    with real_servers.llama_server(WINDOW) as url:
        # This build writes a few tokens a second, and refusals need no reply.
        serving = diagnosed(url, tmp_path, "--max-tokens", "1")
    assert (serving.drops, serving.silent, serving.unit) == ("rejects", False, "tokens")
    assert abs(serving.window_tokens - WINDOW) <= 0.1 * WINDOW
