"""Whole runs against servers that misbehave."""

import itertools
import json
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from readers import perfect
from stand_in import reading, serve
from systems.own_system import (
    TINY,
    asked,
    audit,
    closed_port,
    correct,
    listing,
    records,
    refusal,
)

answer = reading(perfect)


def test_names_reach_the_server_as_it_knows_them():
    served = {
        "smollm2:360m": "smollm2:360m",
        "org/model": "org/model",
        "google/gemma": "google/gemma",
        "openai/x": "x",
        "ollama/x": "x",
        "vllm/org/model": "org/model",
        "openai-api/svc/x": "x",
        "openai/gpt-oss-20b": "openai/gpt-oss-20b",
        None: "openai/gpt-oss-20b",
    }
    with serve(answer) as server:
        listing(server, "openai/gpt-oss-20b")
        for name in served:
            asked(server, model=name)
    assert [request["model"] for request in server.requests] == list(served.values())
    assert {path for path, _ in server.seen} == {"/v1/models", "/v1/chat/completions"}


def test_several_models_are_offered(capsys):
    with serve(answer) as server:
        listing(server, "big", "small")
        assert audit("--base-url", server.url) == 2
    assert "serves: big, small" in capsys.readouterr().err


def test_a_dead_server_is_bad_input(capsys):
    with closed_port() as held:
        url = f"http://127.0.0.1:{held.getsockname()[1]}/v1"
        assert audit("--base-url", url, "--model", "x") == 2
    assert f"No answer from {url}" in capsys.readouterr().err
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("response", "advice"),
    [
        (refusal(404, "model 'x' not found"), "serves: reader"),
        (refusal(401, "bad key"), "HANDOVER_API_KEY"),
        ((200, b"<html>Welcome</html>"), "Cannot use x"),
    ],
)
def test_a_corrected_command_can_follow_a_wrong_one(response, advice, capsys, no_waits):
    with serve(lambda r: answer(r) if r["model"] == "reader" else response) as server:
        listing(server, "reader")
        assert audit("--base-url", server.url, "--model", "x", "--max-retries", 0, threads=40) == 2
        assert advice in capsys.readouterr().err
        assert len(server.requests) < 20
        assert audit("--base-url", server.url, "--model", "reader") == 0


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["-G", "temprature=1"], "Did you mean 'temperature'"),
        (["-G", "top_p=much"], "top_p"),
        (["--max-connections", "0"], "--max-connections must be at least 1"),
        (["--timeout", "-1"], "--timeout"),
        (["--temperature", "nan"], "--temperature"),
        (["--base-url", "localhost:1/v1"], "--base-url takes an address"),
        (["--model", "nosuch/model"], "nosuch"),
        (["--model", "smollm2:360m"], "add --base-url"),
    ],
)
def test_bad_options(arguments, said, capsys):
    assert audit(*arguments) == 2
    assert said in capsys.readouterr().err
    assert not Path("out").exists()


def test_passing_faults_are_retried(no_waits):
    faults = iter([refusal(429, "slow down"), refusal(500, "oops"), (200, b"<html>"), "hang"])
    released = threading.Event()

    def respond(request):
        fault = next(faults, None)
        if fault == "hang":
            released.wait(30)
            return refusal(500, "late")
        return fault or answer(request)

    with serve(respond) as server:
        assert audit("--base-url", server.url, "--model", "x", "--timeout", 2) == 0
        released.set()
    assert correct() == 2


def test_a_server_that_dies_stops_the_run_and_it_resumes(no_waits, capsys):
    count, alive = itertools.count(), threading.Event()

    def respond(request):
        if next(count) >= 5 and not alive.is_set():
            raise ConnectionResetError  # The stand-in closes the connection without a response.
        return answer(request)

    with serve(respond) as server:
        server.handle_error = lambda *_: None
        arguments = ["--base-url", server.url, "--model", "x", "--max-retries", 1]
        assert audit(*arguments, threads=30) == 3
        assert "keeps failing" in capsys.readouterr().err
        assert correct() == 5
        assert len(records()) < 20
        [cell] = json.loads(Path("out/results.json").read_text())["cells"]
        assert cell["accuracy"] == 1
        alive.set()
        server.requests.clear()
        assert audit(*arguments, threads=30) == 0
    assert (correct(), len(server.requests)) == (30, 25)


def test_a_level_that_always_fails_does_not_stop_the_others():
    def respond(request):
        long = request["messages"][-1]["content"].count("locker") > 6
        return refusal(400, "no") if long else answer(request)

    with serve(respond) as server:
        arguments = ["--base-url", server.url, "--model", "x", "--questions", 8, "--levels", 8]
        assert audit(*arguments) == 3
        finished = correct()
        assert finished == sum(record["level"] == 2 for record in records()) > 0
        assert len(records()) == finished + 16
        assert audit(*arguments) == 3
    assert correct() == finished


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_process_loses_nothing(stop):
    count, released = itertools.count(), threading.Event()

    def respond(request):
        if next(count) >= 3:
            released.wait(120)
        return answer(request)

    with serve(respond) as server:
        server.handle_error = lambda *_: None
        arguments = ["--base-url", server.url, "--model", "x"]
        line = ["-m", "handover_audit", "run", *TINY, "--threads", "6", "--out", "out", *arguments]
        with subprocess.Popen(
            [sys.executable, *line],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            # A test run in the background inherits an ignored SIGINT.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        ) as process:
            while (correct() < 3 or len(server.requests) < 6) and process.poll() is None:
                time.sleep(0.05)
            process.send_signal(stop)
            assert "Traceback" not in process.communicate()[1]
        assert process.returncode == (3 if stop == signal.SIGINT else -stop)
        released.set()
        server.requests.clear()
        assert audit(*arguments, threads=6) == 0
    assert (correct(), len(server.requests)) == (6, 3)
