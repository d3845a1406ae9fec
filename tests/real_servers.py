"""Real `ollama` and `llama-server` on loopback, serving a SmolLM2 model with a small window.

.ci/install-servers installs both. Each context manager gives the OpenAI-compatible base URL.
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from filelock import FileLock

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "handover-audit-tests"
_MODELS = CACHE / "ollama-models"
_START_SECONDS = 120
# Both servers' threads spin while they wait, so several all but stall on a busy machine.
_THREADS = 1
_CHATML = """{{- range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
"""Opens loopback URLs past any proxy that the environment names."""


def require(*programs):
    """Skip the test where a program is absent, or fail it if HANDOVER_REQUIRE_SERVERS=1."""
    if missing := [program for program in programs if not shutil.which(program)]:
        stop = pytest.fail if os.environ.get("HANDOVER_REQUIRE_SERVERS") == "1" else pytest.skip
        stop(f"{' and '.join(missing)} not on PATH: see .ci/install-servers")


def served_name(model=SMALL, bits=16):
    return model.rpartition("/")[2].lower() + ("-q8" if bits == 8 else "")


@contextmanager
def ollama(window, model=SMALL, bits=16):
    """Ask it for `served_name(model, bits)`."""
    _weights(model, bits)
    with _ollama_daemon(OLLAMA_CONTEXT_LENGTH=str(window)) as environment:
        yield f"http://{environment['OLLAMA_HOST']}/v1"


@contextmanager
def llama_server(window, model=SMALL, slots=1, threads=_THREADS, bits=16):
    """Each slot has a window of its own. Needs `ollama` too, once, to convert the model."""
    port = _free_port()
    weights = _weights(model, bits)
    command = ["llama-server", "--model", weights, "--host", "127.0.0.1", "--port", port]
    command += ["--ctx-size", window * slots, "--parallel", slots, "--chat-template", "chatml"]
    command += ["--threads", threads]
    # Ollama's conversion does not name the model's way of splitting words.
    command += ["--override-kv", "tokenizer.ggml.pre=str:smollm"]
    # Its BLAS has a thread pool of its own.
    environment = os.environ | dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(threads))
    with _running([str(part) for part in command], f"http://127.0.0.1:{port}/health", environment):
        yield f"http://127.0.0.1:{port}/v1"


def _weights(model, bits=16):
    """The model as a GGUF file in F16 or Q8_0, which Ollama converts on first use."""
    _MODELS.mkdir(parents=True, exist_ok=True)
    name = served_name(model, bits)
    with FileLock(CACHE / "convert.lock"):
        if not (manifests := list(_MODELS.glob(f"manifests/**/{name}/latest"))):
            _convert(model, bits)
            manifests = list(_MODELS.glob(f"manifests/**/{name}/latest"))
    layers = json.loads(manifests[0].read_text())["layers"]
    return (
        _MODELS / "blobs" / max(layers, key=lambda each: each["size"])["digest"].replace(":", "-")
    )


def _convert(model, bits):
    from huggingface_hub import snapshot_download

    source = snapshot_download(model, allow_patterns=["*.json", "*.safetensors"], max_workers=1)
    with tempfile.TemporaryDirectory() as scratch, _ollama_daemon() as environment:
        # Ollama does not follow the Hub cache's links out of the folder.
        folder = shutil.copytree(source, Path(scratch, "model"))
        recipe = Path(scratch, "Modelfile")
        recipe.write_text(
            f'FROM {folder}\nTEMPLATE """{_CHATML}"""\n'
            f"PARAMETER stop <|im_end|>\nPARAMETER num_thread {_THREADS}\n"
        )
        command = ["ollama", "create", served_name(model, bits), "--file", recipe]
        command += ["--quantize", "q8_0"] if bits == 8 else []
        made = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
        if made.returncode:
            raise RuntimeError(f"ollama create failed: {made.stderr[-1000:]}")


@contextmanager
def _ollama_daemon(**settings):
    address = f"127.0.0.1:{_free_port()}"
    # It writes a key under HOME.
    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | {
            "HOME": home,
            "OLLAMA_HOST": address,
            "OLLAMA_MODELS": str(_MODELS),
            "OLLAMA_NUM_PARALLEL": "1",
            "OLLAMA_NO_CLOUD": "1",
            "OLLAMA_NOPRUNE": "1",
            **settings,
        }
        with _running(["ollama", "serve"], f"http://{address}/api/version", environment):
            yield environment


@contextmanager
def _running(command, health_url, environment=None):
    """In a process group of its own, so that stopping it stops its workers."""
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            command, env=environment, stdout=log, stderr=log, start_new_session=True
        )
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not _answers(health_url):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    said = log.read()[-2000:].decode(errors="replace")
                    raise RuntimeError(f"{command[0]} did not start:\n{said}")
                time.sleep(0.1)
            yield
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _answers(url):
    try:
        with DIRECT.open(url, timeout=5):
            return True
    except OSError:
        return False


def _free_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        return held.getsockname()[1]
