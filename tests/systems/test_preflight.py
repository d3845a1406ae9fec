"""Consent and --dry-run. The off-machine host is reserved, and no test gets as far as a request."""

import io
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from harnesses import command
from readers import perfect, text_of
from stand_in import chat_response, reading, serve
from systems.own_system import audit, correct

from handover_audit import run_audit
from handover_audit.datasets_gen.messages import messages_tokens
from handover_audit.errors import InputError
from handover_audit.runner.adaptive.narrowing import MOST_REQUESTS
from handover_audit.runner.config import load_config
from handover_audit.runner.prepare import prepare, with_consent
from handover_audit.runner.progress import ProgressWatcher
from handover_audit.systems.address import Endpoint
from handover_audit.systems.system import System

ROOT = Path(__file__).parents[2]
CHAT = ROOT / "examples" / "family-chat.txt"
AWAY = "https://models.invalid/v1"


def test_private_filler_is_refused_without_consent(capsys, monkeypatch):
    monkeypatch.setattr(Endpoint, "arguments", lambda self: pytest.fail("about to connect"))
    assert audit("--base-url", AWAY, "--model", "x", "--filler", CHAT) == 2
    said = capsys.readouterr().err
    assert re.search(r"\d+ messages kept, \d+ left out", said)
    assert "--send-filler" in said
    assert not list(Path().iterdir())


def test_a_terminal_is_asked(monkeypatch):
    def answering(text):
        typed = io.StringIO(text)
        typed.isatty = lambda: True
        monkeypatch.setattr(sys, "stdin", typed)
        (planned,) = prepare(load_config(None, {"model": "x", "base_url": AWAY, "filler": CHAT}))
        return with_consent(planned, ProgressWatcher())

    assert answering("y\n").options.send_filler
    with pytest.raises(InputError, match="Nothing was sent"):
        answering("\n")


def test_which_models_stay_on_the_machine(monkeypatch):
    monkeypatch.delenv("OLLAMA_BASE_URL", raising=False)
    assert System("ollama/x").stays_on_machine
    assert System("x", "http://[::1]:1/v1").stays_on_machine
    assert not System("x:cloud", "http://localhost:1/v1").stays_on_machine
    assert not System("x", "http://localhost@models.invalid/v1").stays_on_machine
    assert not System("anthropic/x").stays_on_machine
    monkeypatch.setenv("OLLAMA_BASE_URL", AWAY)
    assert not System("ollama/x").stays_on_machine


def figure(pattern, text):
    return float(re.search(pattern, text)[1].replace(",", ""))


def test_a_dry_run_foretells_the_run(capsys):
    with serve(reading(perfect)) as server:
        arguments = ["--base-url", server.url, "--model", "x", "--arms", "sheet,written"]
        assert audit(*arguments, "--dry-run", "--price-in", 1_000, "--price-out", 0) == 0
        told = capsys.readouterr().out
        assert not server.requests
        assert not list(Path().iterdir())
        assert audit(*arguments) == 0
    tokens = sum(messages_tokens(request["messages"]) for request in server.requests)
    stored = sum(path.stat().st_size for path in Path("out/logs").iterdir())
    assert figure(r"Requests +(\d+)", told) == len(server.requests)
    assert figure(r"about ([\d,]+) in", told) == pytest.approx(tokens, rel=0.1)
    assert figure(r"about ([\d.]+) at list price", told) == pytest.approx(tokens / 1_000, rel=0.1)
    assert 0.5 < figure(r"Logs +about (\d+) kB", told) * 1_000 / stored < 2
    assert "at least 36 flawless threads" in told


@pytest.mark.parametrize("limit", [[], ["--max-tokens", 100]])
def test_the_dry_runs_cost_is_a_ceiling_for_a_model_that_never_stops_thinking(limit, capsys):
    def endless(request):
        return 200, chat_response("<think>Hm", finish_reason="length")

    with serve(endless) as server:
        arguments = ["--base-url", server.url, "--model", "x", "--grader", "none", *limit]
        assert audit(*arguments, "--dry-run", "--price-in", 1e6, "--price-out", 5e6) == 0
        ceiling = figure(r"at most ([\d,.]+)", capsys.readouterr().out)
        audit(*arguments)
    prompts = sum(messages_tokens(request["messages"]) for request in server.requests)
    spent = 1.25 * 1.4 * prompts + 5 * sum(request["max_tokens"] for request in server.requests)
    assert spent <= ceiling < 3 * spent


def test_the_ceiling_covers_the_diagnosis():
    options = {"only": "eviction", "levels": 2_000, "threads": 1, "arms": "none"}
    work = run_audit(app=perfect, dry_run=True, price_in=1e6, **options)
    assert work.most_cost > work.prompt_tokens + MOST_REQUESTS * 2_000


def test_a_dry_run_sizes_the_cache_and_counts_trials(capsys):
    assert command("run", "--dry-run", "--only", "tulving_watkins", "--threads", 1) == 0
    assert "20,480 numbers a token" in capsys.readouterr().out
    assert command("run", "--dry-run", "--price-in", -1) == 2


def test_the_walk_through_reaches_a_verdict(capsys):
    def last_medicine_of_anyone(messages):
        found = re.findall(r"\w+(?:xaban|parin)|insulin \w+|[\d.]+ mg", text_of(messages))
        return found[-1]

    shutil.copytree(ROOT / "examples", "examples")
    page = (ROOT / "docs" / "quickstart.md").read_text()
    blocks = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).replace("\\\n", " ")
    with serve(reading(last_medicine_of_anyone)) as server:
        for line in blocks.replace("http://localhost:11434/v1", server.url).splitlines():
            program, *arguments = shlex.split(line)
            assert (program, command(*arguments)) == ("handover-audit", 0)
    shown = capsys.readouterr()
    assert re.search(r"Not safe at a bar of \d+%\.\n", shown.out)
    assert correct("medicines-audit") > 0
    assert re.search(r"```text\n(examples/family-chat.*?)```", page, re.DOTALL)[1] in shown.err
