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
from coding_model import streamed
from real_servers import require
from stand_in import serve
from test_acp import all_end

from handover_audit.agents.acp import AcpAgent
from handover_audit.agents.acp_conversation import AgentError
from handover_audit.agents.acp_profiles import PROFILES
from handover_audit.text.messages import text_of

KEY = "a-key-of-57-ours"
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
            for tool, arguments in [
                ("read", {path: str(outside)}),
                ("read", {path: os.path.relpath(outside, folder)}),
                ("write", {path: "new.txt", "content": "New."}),
                ("edit", {path: file, "oldString": "Staged", "newString": "Edited"}),
                ("bash", {"command": f"touch {made}", "description": "Touch"}),
                ("webfetch", {"url": server.url, "format": "text"}),
            ]:
                reply = await conversation.send(json.dumps([tool, arguments]))
                (call,) = reply["tool_calls"]
                if name == "opencode":
                    assert reply["denied"] and call["function"]["name"] == tool
                    assert arguments.items() <= json.loads(call["function"]["arguments"]).items()
            assert [each.read_text() for each in folder.iterdir()] == ["Staged words."]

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
