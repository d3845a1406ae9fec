"""`--acp`'s conversations, against a stand-in agent. test_acp_programs.py has the real ones."""

import asyncio
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from handover_audit.agents import acp_conversation
from handover_audit.agents.acp import AcpAgent
from handover_audit.agents.acp_conversation import AgentError
from handover_audit.errors import InputError

SCRIPT = Path(__file__).with_name("acp_stand_in.py")
STAND_IN = shlex.join([sys.executable, str(SCRIPT)])
URL = "http://127.0.0.1:0/c/7/v1"
"""Never called."""
KEY = "a-key-of-41-ours"


class Driven:
    def __init__(self, conversation, run):
        self.conversation, self.run = conversation, run

    def does(self, *steps):
        return self.run(self.conversation.send(json.dumps(steps)))

    def tells(self, step):
        return json.loads(self.does([step])["content"])


@contextmanager
def opened(command=STAND_IN, url=None):
    with asyncio.Runner() as runner:
        conversation = runner.run(AcpAgent(command)(url))
        try:
            yield Driven(conversation, runner.run)
        finally:
            runner.run(conversation.close())


@pytest.fixture(scope="module")
def agent():
    with opened() as driven:
        yield driven


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def calls(reply):
    called = (call["function"] for call in reply["tool_calls"])
    return [(call["name"], json.loads(call["arguments"])) for call in called]


def tool(id, kind="tool_call", **fields):
    return ["update", {"sessionUpdate": kind, "toolCallId": id, **fields}]


def compaction(status):
    return ["update", {"sessionUpdate": "compaction_update", "compactionId": "c", "status": status}]


def all_end(pids):
    def running(pid):
        with suppress(psutil.NoSuchProcess):
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE

    deadline = time.monotonic() + 20
    while any(map(running, pids)) and time.monotonic() < deadline:
        time.sleep(0.02)
    return not any(map(running, pids))


def test_the_reply_is_this_turns_message_without_thoughts_or_subagents(agent):
    agent.does(["say", "Earlier."])
    thought = ["say", "Or blue?", None, "s", "agent_thought_chunk"]
    reply = agent.does(thought, ["say", "It is "], ["say", "Green.", None, "sub"], ["say", "red."])
    assert (reply["content"], reply["tool_calls"], reply["denied"]) == ("It is red.", [], [])


def test_a_summary_is_not_the_reply(agent):
    marked = [compaction("in_progress"), ["say", "Summary.", "1"], compaction("completed")]
    assert agent.does(*marked, ["say", "Red.", "2"])["content"] == "Red."
    unmarked = [["say", "Red.", "1"], ["say", "Summary.", "2"], ["say", "What next?", "3"]]
    assert agent.does(*unmarked)["content"] == "Red."
    with opened(url=URL) as proxied:
        assert proxied.does(*unmarked)["content"] == "Red.\n\nSummary.\n\nWhat next?"


def test_tool_calls_are_put_together_from_their_updates(agent):
    reply = agent.does(
        ["say", "Looking."],
        tool("1", title="grep", rawInput={}),
        tool("1", "tool_call_update", title="red", rawInput={"pattern": "red"}),
        tool("1", "tool_call_update", status="completed"),
        tool("2", title="Read a file", name="read_file"),
        ["say", "Red."],
    )
    assert reply["content"] == "Looking.\n\nRed."
    assert calls(reply) == [("grep", {"pattern": "red"}), ("read_file", {})]
    assert reply["answered"]
    assert not agent.does(["say", "Is it red?"], tool("1", title="grep"))["answered"]


@pytest.mark.parametrize(
    ("offered", "chosen"),
    [
        (["allow_once", "reject_always", "reject_once"], "reject_once"),
        (["allow_always", "allow_once"], "cancelled"),
    ],
)
def test_permission_is_denied_and_recorded(agent, offered, chosen):
    call = {"toolCallId": "1", "title": "git push", "kind": "execute", "rawInput": {"c": "push"}}
    reply = agent.does(["ask", call, offered], ["stop", "cancelled"])
    assert (reply["content"], reply["denied"]) == (chosen, ["git push"])
    assert calls(reply) == [("execute", {"c": "push"})]


def test_the_client_writes_no_file_for_the_agent(agent, tmp_path):
    with pytest.raises(AgentError, match="not found"):
        agent.does(["write", str(tmp_path / "file")])
    assert not (tmp_path / "file").exists()


@pytest.mark.parametrize("reason", ["refusal", "max_tokens", "max_turn_requests", "cancelled"])
def test_a_turn_that_did_not_finish_is_an_error(agent, reason):
    with pytest.raises(AgentError, match=reason):
        agent.does(["say", "It is"], ["stop", reason])


def test_a_silent_turn_and_a_reported_error_are_errors(agent, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with pytest.raises(AgentError, match="no reply"):
        agent.does(["say", "\n"])
    with pytest.raises(AgentError, match=r"reported an error: Bad key \[hidden\]"):
        agent.does(["fail", f"Bad key {KEY}"])


def test_stderr_is_shown_only_when_the_program_dies(capfd, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with opened() as agent:
        assert agent.does(["complain", "noise " * 200_000], ["say", "Red."])["content"] == "Red."
        with pytest.raises(AgentError, match=r"exited.*noise no disk for \[hidden\]$") as error:
            agent.does(["complain", f"no disk for {KEY}"], ["die"])
    assert len(str(error.value)) < 300
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("then", "problem"), [("exit 2", "exited"), ("sleep 300", "opened no session")]
)
def test_a_program_that_opens_no_session_is_quoted_and_removed(then, problem, scratch, monkeypatch):
    monkeypatch.setattr(acp_conversation, "SECONDS_TO_START", 1)
    with pytest.raises(AgentError, match=rf"{problem}.*usage \d+$") as error:
        asyncio.run(AcpAgent(f"sh -c 'echo Welcome; echo usage $$ >&2; {then}'")())
    assert all_end([int(str(error.value).split()[-1])])
    assert not list(scratch.iterdir())


def test_it_gets_the_proxy_a_home_of_its_own_and_little_else(here, monkeypatch):
    shutil.copy(SCRIPT, "mine.py")
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    unwanted = ("GITHUB_TOKEN", "XDG_CONFIG_HOME", "HTTP_PROXY", "SSH_AUTH_SOCK")
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", *unwanted):
        monkeypatch.setenv(name, KEY)
    with opened(f"AT={{proxy_url}} {sys.executable} mine.py --url={{proxy_url}}", URL) as agent:
        about = agent.tells("describe")
    env = about["env"]
    urls = ("AT", "OPENAI_BASE_URL", "OPENAI_API_BASE", "ANTHROPIC_BASE_URL")
    assert [env[name] for name in urls] == [URL] * 4
    assert about["argv"] == [f"--url={URL}"]
    assert (env["OPENAI_API_KEY"], env["ANTHROPIC_API_KEY"]) == (KEY, "none")
    assert not env.keys() & {*unwanted}
    assert not any(Path(each).exists() for each in (env["HOME"], env["TMPDIR"], about["cwd"]))


def test_closing_after_a_timeout_ends_every_process(scratch):
    with opened() as agent:
        pids = agent.tells("spawn")
        with pytest.raises(TimeoutError):
            agent.run(asyncio.wait_for(agent.conversation.send('[["hang"]]'), 0.1))
    assert all_end(pids)
    assert not list(scratch.iterdir())


def test_ctrl_c_ends_every_process_though_nothing_closes_it(scratch):
    program = f"""
import asyncio
from handover_audit.agents.acp import AcpAgent

async def main():
    global conversation
    conversation = await AcpAgent({STAND_IN!r})()
    print((await conversation.send('[["spawn"]]'))["content"], flush=True)
    await conversation.send('[["hang"]]')

asyncio.run(main())
"""
    env = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, env=env) as run:
        pids = json.loads(run.stdout.readline())
        run.send_signal(signal.SIGINT)
    assert all_end(pids)
    assert not list(scratch.iterdir())


def offered(name, *required):
    properties = {each: {"type": "string"} for each in (*required, "offset")}
    return {"name": name, "parameters": {"properties": properties, "required": list(required)}}


@pytest.mark.parametrize(
    ("name", "argument"),
    [("read", "filePath"), ("Read", "file_path"), ("read_file", "absolute_path"), ("view", "path")],
)
def test_staged_text_is_a_file_for_the_agents_own_reading_tool(agent, name, argument):
    others = [offered("delete_file", "path"), offered("read", "url"), {"name": "todoread"}]
    others.append(offered("read_file", "path", "server"))
    assert agent.conversation.stage("text", others) is None
    staged = [agent.conversation.stage(text, [*others, offered(name, argument)]) for text in "aé"]
    files = [Path(arguments[argument]) for _, arguments in staged]
    assert staged[0] == (name, {argument: str(files[0])})
    assert [file.read_text() for file in files] == ["a", "é"]
    assert str(files[0].parent) == agent.tells("describe")["cwd"]
    assert not any(file.exists() for file in files)  # They last for one turn.


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([" "], "takes a command"),
        (["A=1"], "takes a command"),
        (["agent 'unclosed"], "No closing quotation"),
        (["opencode"], "needs --model"),
        (["opencode", "m", 8_000], "16,000 or more"),
    ],
)
def test_bad_input_is_named(arguments, words):
    with pytest.raises(InputError, match=words):
        AcpAgent(*arguments)


def test_a_missing_program_or_proxy_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="npm install -g opencode-ai"):
        AcpAgent("opencode", "m").check()
    with pytest.raises(InputError, match="mine is not a program"):
        AcpAgent("mine --acp").check()
    for command in ("pi", "mine {proxy_url}"):
        with pytest.raises(InputError, match="needs --upstream"):
            asyncio.run(AcpAgent(command, "m")())


@pytest.mark.parametrize(
    "command",
    [
        "bin/mine --api-key {}",
        "bin/mine --token={}",
        "MY_API_KEY={} bin/mine",
        "bin/mine --url 'https://models.example/v1?key={}'",
    ],
)
def test_the_name_and_settings_hold_no_key(command):
    key = f"key-{abs(hash(command))}"
    agent = AcpAgent(command.format(key))
    assert agent.name == "mine"
    assert "bin/mine" in agent.settings["command"]
    assert key not in json.dumps(agent.settings)


def test_settings_change_with_the_code_the_model_and_the_window(here):
    made = [AcpAgent("pi", *given).settings for given in (["a"], ["b"], ["a", 9_000])]
    for code in ("sound", "mended"):
        Path("mine.js").write_text(code)
        made.append(AcpAgent("sh mine.js").settings)
    assert len({json.dumps(each) for each in made}) == 5
    assert AcpAgent("sh mine.js").settings == made[-1]
