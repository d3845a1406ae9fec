import json
import sys
from pathlib import Path

import pytest
from harnesses import command
from readers import perfect
from stand_in import reading, serve
from systems.own_system import audit, correct, records

EXAMPLE = Path(__file__).parents[2] / "examples" / "app.py"
APPLICATION = """
import asyncio, itertools, sqlite3, sys, threading, time
from readers import perfect

database = sqlite3.connect(":memory:")  # Refuses any thread but this one.
calls = itertools.count()

def plain(messages):
    database.execute("select 1")
    time.sleep(0.02)
    reply = perfect(messages)
    messages.clear()
    return reply

async def waiting(messages):
    database.execute("select 1")
    await asyncio.sleep(0)
    return perfect(messages)

def with_its_own_loop(messages):
    return asyncio.run(waiting(messages))

def faulty(messages):
    call = next(calls)
    if call == 1:
        raise KeyError("history")
    if call == 2:
        sys.exit(1)
    if call == 3:
        threading.Event().wait()
    return 42 if call == 4 else perfect(messages)

def broken(messages):
    return {"text": "kettle"}

def needs_more(messages, user):
    pass
"""


@pytest.fixture(autouse=True)
def _application():
    Path("team_app.py").write_text(APPLICATION)
    yield
    sys.modules.pop("team_app", None)


@pytest.mark.parametrize(
    "app", ["team_app:plain", "team_app.py:waiting", "team_app:with_its_own_loop"]
)
def test_an_application_is_audited(app):
    assert audit("--app", app, threads=4) == 0
    assert correct() == 4


def test_faults_are_errors_and_the_run_resumes():
    arguments = ["--app", "team_app:faulty", "--timeout", 1, "--max-retries", 0]
    assert audit(*arguments, threads=6) == 3
    details = " ".join(str(record.get("detail")) for record in records())
    for word in ("KeyError", "SystemExit", "Timeout", "returned int"):
        assert word in details
    assert correct() == sum(record["status"] == "scored" for record in records()) == 2
    assert audit(*arguments, threads=6) == 0
    assert correct() == 6
    Path("team_app.py").write_text(f"{APPLICATION}\nEDITED = True")
    del sys.modules["team_app"]
    assert audit(*arguments, threads=6) == 3  # Its faults are back, so it was loaded and asked.


@pytest.mark.parametrize(
    ("app", "said"),
    [
        ("team_app", "module:function"),
        ("absent.py:reply", "no file absent.py"),
        ("absent:reply", "No module named 'absent'"),
        ("team_app:absent", "no attribute 'absent'"),
        ("team_app:needs_more", "takes one argument"),
        ("team_app:broken", "returned dict, not text"),
    ],
)
def test_an_unusable_application(app, said, capsys):
    assert audit("--app", app) == 2
    assert said in capsys.readouterr().err
    assert not Path("out").exists()


def test_the_examples_trimming_is_what_gets_audited(monkeypatch):
    with serve(reading(perfect)) as server:
        monkeypatch.setenv("APP_BASE_URL", server.url)
        monkeypatch.setenv("APP_MODEL", "reader")
        status = command(
            *("run", "--app", f"{EXAMPLE}:reply", "--scenario", "lockers", "--only", "delay"),
            *("--variants", "neutral", "--levels", 1_000, "--threads", 1, "--questions", 2),
            *("--out", "out"),
        )
    cells = json.loads(Path("out/results.json").read_text())["cells"]
    assert (status, {c["arm"]: c["accuracy"] for c in cells}) == (
        0,
        {"none": 0, "sheet": 1, "focused": 1},
    )
