import itertools
import traceback
from pathlib import Path
from uuid import uuid4

import pytest
from harnesses import command
from readers import perfect
from stand_in import reading, serve
from systems.own_system import asked, audit, correct, listing, refusal, stored_text

from handover_audit import run_audit
from handover_audit.errors import InputError
from handover_audit.systems.secrets import shown_command

answer = reading(perfect)
MARK = "made-up-4417"


def test_no_key_is_stored_or_shown(monkeypatch, capsys):
    monkeypatch.setenv("HANDOVER_API_KEY", f"env-{MARK}")
    count = itertools.count()

    def respond(request):
        if next(count):
            path, headers = server.seen[-1]
            echo = [headers[name] for name in ("Authorization", "X-Team", "X-Pass")]
            return refusal(400, f"{echo} {path} env-{MARK} arg-{MARK}")
        return answer(request)

    with serve(respond) as server:
        listing(server)
        url = f"{server.url.replace('//', f'//me:password-{MARK}@')}?key=query-{MARK}"
        status = audit(
            *("--base-url", url, "--model", "x", "-M", f"api_key=arg-{MARK}"),
            *("-M", f"default_headers={{X-Team: team-{MARK}}}"),
            *("-G", f'extra_headers={{"X-Pass": "pass-{MARK}"}}'),
        )
    assert (status, correct()) == (3, 1)
    path, headers = server.seen[-1]
    assert path == f"/v1/chat/completions?key=query-{MARK}"
    assert (headers["X-Team"], headers["X-Pass"]) == (f"team-{MARK}", f"pass-{MARK}")
    written = stored_text() + "".join(capsys.readouterr())
    assert "[hidden]" in written
    assert MARK not in written
    assert headers["Authorization"].removeprefix("Basic ") not in written


def test_a_key_in_a_reply_is_not_stored():
    with serve(reading(lambda messages: f"Your key is {MARK}.")) as server:
        target = ("--base-url", server.url, "--model", "x", "-M", f"api_key={MARK}")
        both = ("--only", "capacity,tulving_watkins", "--threads", 1, "--no-control")
        assert command("run", *target, *both, "--out", "out") == 0
    assert "Your key is [hidden]." in Path("out/trials.jsonl").read_text()
    assert MARK not in stored_text()


def test_the_cleaned_log_still_opens():
    from inspect_ai.log import list_eval_logs, read_eval_log

    with serve(answer) as server:
        assert audit("--base-url", server.url, "--model", "x", "-M", f"api_key={MARK}") == 0
    [log] = map(read_eval_log, list_eval_logs("out/logs"))
    assert (log.status, len(log.samples)) == ("success", 2)


def test_only_the_endpoints_own_key_is_sent(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, MARK)
    monkeypatch.setenv("SVC_API_KEY", "for-svc")
    with serve(answer) as server:
        listing(server)
        asked(server, model="openai/gpt-4o")
        asked(server, model="openai-api/svc/x")
        monkeypatch.setenv("HANDOVER_API_KEY", "for-the-endpoint")
        asked(server)
    assert not any(MARK in str(headers) for _, headers in server.seen)
    sent = [headers["Authorization"] for path, headers in server.seen if "chat" in path]
    assert sent == ["Bearer none", "Bearer for-svc", "Bearer for-the-endpoint"]


@pytest.mark.parametrize(
    "argument",
    [
        f"api_key={MARK}",
        f"-Mapi-key={MARK}",
        f"aws_secret_access_key={MARK}",
        f"extra_body={{auth: {{user: {MARK}}}}}",
        f"--base-url=https://{MARK}@example.invalid/v1",
        f"https://example.invalid/v1?api-version=1&code={MARK}",
    ],
)
def test_the_stored_command_hides(argument):
    shown = shown_command(["run", "-G", "max_tokens=9", argument])
    assert shown.startswith("handover-audit run -G max_tokens=9 ")
    assert MARK not in shown


def test_a_long_key_is_not_left_in_a_coloured_traceback(monkeypatch):
    key, count = f"{MARK}-" + "Zq7x" * 25, itertools.count()
    monkeypatch.setenv("HANDOVER_API_KEY", key)
    with serve(lambda r: refusal(400, f"bad ?key={key}") if next(count) else answer(r)) as server:
        audit("--base-url", server.url, "--model", "x")
    assert correct() == 1 and "Zq7x" not in stored_text()


@pytest.mark.parametrize(
    "lines",
    [
        "model_args: api_key=KEY",
        "model_args: KEY",
        "model_args: [api_key: KEY]",
        "model_args:\n  api_key: *KEY",
        "model_args:\n  api_key: !KEY",
        "model_args:\n  api_key: KEY #1",
        "model_args:\n  default_headers:\n    X-Team: *KEY",
        "model_args:\n  default_headers:\n    X-Team: KEY #1",
        "generation: 'Authorization: Bearer KEY'",
        "timeout:\n  X-Team: KEY",
        "max_tokens: api_key=KEY",
        "base_url: ['http://me:KEY@localhost/v1']",
        "base_url: http://me:KEY@localhost/v1 #1",
        "base_url: http://localhost/v1?code=KEY #1",
        "scenario: http://me:KEY@localhost/scenario.yaml",
        "systems:\n  - {model: x, api_key:KEY}",
        "systems:\n  - model: x\n    model_args: [KEY]",
        "api_key: KEY",
    ],
)
def test_a_refused_config_never_prints_its_key(lines, capsys):
    # A key that no earlier test has made known.
    key = f"made-up-{uuid4().hex}"
    Path("audit.yaml").write_text(f"app: readers:perfect\n{lines.replace('KEY', key)}\n")
    assert command("run", "--config=audit.yaml", "--out=out") == 2
    shown = "".join(capsys.readouterr())
    with pytest.raises(InputError) as refused:
        run_audit(config="audit.yaml", out="out")
    shown += "".join(traceback.format_exception(refused.value))
    assert "Error: " in shown and key[-20:] not in shown and not Path("out").exists()


@pytest.mark.parametrize(
    "options",
    [
        lambda key: {"model_args": f"api_key={key}"},
        lambda key: {"generation": [("extra_headers", {"X-Team": key})]},
        lambda key: {"base_url": [f"http://me:{key}@localhost/v1"]},
        lambda key: {"arms": {"api_key": key}},
    ],
)
def test_nor_do_refused_keywords(options):
    key = f"made-up-{uuid4().hex}"
    with pytest.raises(InputError) as refused:
        run_audit(app=perfect, **options(key))
    assert key not in "".join(traceback.format_exception(refused.value))
