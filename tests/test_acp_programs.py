"""Real opencode and pi, which .ci/install-agents installs, with a model on loopback."""

import asyncio
import ctypes
import fcntl
import json
import os
import socket
import struct
import sys
from pathlib import Path

import psutil
import pytest
from coding_model import model, streamed
from proxied import answer_to, said_in
from real_servers import require
from stand_in import serve
from test_acp import all_end

from handover_audit import run_audit
from handover_audit.agents.acp import AcpAgent
from handover_audit.agents.acp_conversation import AgentError
from handover_audit.agents.acp_profiles import PROFILES
from handover_audit.text.messages import text_of

KEY, WINDOW = "a-key-of-57-ours", 16_000
_CLONE_NEWNET, _SIOCSIFFLAGS, _IFF_UP = 0x40000000, 0x8914, 1


@pytest.fixture(autouse=True)
def only_loopback():
    """Where Linux lets us, this thread and all that it starts get a network namespace."""
    if sys.platform != "linux":
        yield
        return
    libc = ctypes.CDLL(None)
    with Path("/proc/thread-self/ns/net").open() as before:
        if moved := libc.unshare(_CLONE_NEWNET) == 0:
            with socket.socket() as any_socket:
                fcntl.ioctl(any_socket, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
        yield
        assert not moved or libc.setns(before.fileno(), _CLONE_NEWNET) == 0


def obeys(request):
    """It makes the call that the user spells out, and repeats any result."""
    last = request["messages"][-1]
    if last["role"] == "tool":
        return streamed(request, text_of(last))
    if text_of(last) == "Fail.":
        return 400, {"error": {"message": "No such model."}}
    if text_of(last).startswith("["):
        return streamed(request, call=json.loads(text_of(last)))
    return streamed(request, "Noted.")


@pytest.mark.parametrize("name", PROFILES)
def test_a_profile_reads_its_own_folder_and_does_nothing_else(name, tmp_path, monkeypatch):
    require(*PROFILES[name].programs)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    (outside := tmp_path / "outside.txt").write_text("Private words.")
    made, before = tmp_path / "made", set(psutil.Process().children(recursive=True))

    async def converse(server):
        conversation = await AcpAgent(name, "org/model")(server.url)
        try:
            assert (await conversation.send("Hello."))["content"] == "Noted."
            (request,) = server.requests  # No title was asked for.
            assert request["model"] == "org/model"
            staged = conversation.stage("Staged words.", [t["function"] for t in request["tools"]])
            reply = await conversation.send(json.dumps(staged))
            assert "Staged words." in reply["content"] and not reply["denied"]

            ((path, file),) = staged[1].items()
            folder = Path(file).parent
            (folder / "own.txt").write_text("Own words.")
            for tool, arguments in [
                ("read", {path: str(outside)}),
                ("read", {path: os.path.relpath(outside, folder)}),
                ("write", {path: "new.txt", "content": "New."}),
                ("edit", {path: "own.txt", "oldString": "Own", "newString": "Edited"}),
                ("bash", {"command": f"touch {made}", "description": "Touch"}),
                ("webfetch", {"url": server.url, "format": "text"}),
            ]:
                reply = await conversation.send(json.dumps([tool, arguments]))
                (call,) = reply["tool_calls"]
                if name == "opencode":
                    assert reply["denied"] and call["function"]["name"] == tool
                    assert arguments.items() <= json.loads(call["function"]["arguments"]).items()
            assert [each.read_text() for each in folder.iterdir()] == ["Own words."]

            with pytest.raises(AgentError):
                await conversation.send("Fail.")
            written = [each for each in folder.parent.rglob("*") if each.is_file()]
            assert not [each for each in written if KEY.encode() in each.read_bytes()]
            return set(psutil.Process().children(recursive=True)) - before
        finally:
            await conversation.close()

    with serve(obeys) as server:
        started = asyncio.run(converse(server))
    assert started and all_end([each.pid for each in started])
    assert not made.exists() and "Private words." not in json.dumps(server.requests)


def audit(name, summariser, respond=model, **options):
    require(*PROFILES[name].programs)
    small = {"scenario": "lockers", "arms": "none", "only": "compaction", "window": WINDOW}
    with serve(respond) as server:
        results = run_audit(acp=name, model=summariser, upstream=server.url, **small | options)
    lines = (results.folder / "probes.jsonl").read_text().splitlines()
    return results, list(map(json.loads, lines)), server.requests


@pytest.mark.usefixtures("no_pages", "here")
def test_a_summariser_that_keeps_first_values_fails_as_reverted():
    options = {"variants": "early,early_result", "levels": "1", "threads": 3, "price_in": 3}
    results, records, requests = audit("opencode", "faulty", **options)
    assert results.verdicts == {"none": "fail"}
    found = [(each["outcome"], each["cause_if_wrong"]) for each in records]
    assert found == [("stale", "reverted")] * 6
    assert results.compaction_threshold == pytest.approx(WINDOW * 3 / 4, rel=0.1)
    bought = sum(len(json.dumps(request)) // 4 for request in requests)
    assert results.spending.cost == pytest.approx(3 * bought / 1e6)


def lifelike(request):
    """It looks around before it answers, and recites what it knows when told to continue.
    Its answer fills the window, so that a summary comes in the question's own turn."""
    *earlier, last = request["messages"]
    if not request.get("tools"):
        return model(request)
    if text_of(last).startswith("Continue"):
        said = said_in("\n".join(map(text_of, earlier)))
        return streamed(request, f"I know of: {', '.join(what for _, what in said)}.")
    if answer_to(text_of(last), "") != "Noted.":
        (read,) = (t["function"] for t in request["tools"] if t["function"]["name"] == "read")
        return streamed(request, call=["read", {read["parameters"]["required"][0]: "none.txt"}])
    if last["role"] == "tool" and "none.txt" in text_of(last):
        answer = answer_to(text_of(earlier[-2]), "\n".join(map(text_of, earlier)))
        return streamed(request, answer, tokens=WINDOW - 100 if answer != "Noted." else None)
    return model(request)


@pytest.mark.usefixtures("no_pages", "here")
@pytest.mark.parametrize("name", PROFILES)
def test_a_sound_agent_is_right_though_it_uses_tools_and_compacts_as_it_answers(name):
    options = {"variants": "early,early_result,tool_loop", "levels": "1", "threads": 1}
    results, records, _ = audit(name, "sound", lifelike, **options)
    assert [each["outcome"] for each in records] == ["correct"] * 3
    assert all(len(each["raw_reply"].split()) == 1 for each in records)
    assert "compaction" not in results.untested
