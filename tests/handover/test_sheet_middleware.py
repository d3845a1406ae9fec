"""The LangChain middleware and the Agents SDK hook, with the real libraries on loopback."""

import asyncio
import json
import re

import pytest
from agents import Agent, RunConfig, Runner, SQLiteSession, function_tool
from agents.models.openai_provider import OpenAIProvider
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from stand_in import chat_response, serve

from handover_audit.errors import InputError
from handover_audit.handover.framing import HEADER
from handover_audit.handover.hooks import Notes
from handover_audit.handover.langchain import HandoverMiddleware
from handover_audit.handover.openai_agents import HandoverHook
from handover_audit.handover.writer import SheetWriter

SUMMARY = "Summary: Ravi's locker holds a kettle."
ASKED = "What is in Ravi's locker?"


def told(name, value):
    return f"{name}'s locker holds a {value}."


def look(name: str) -> str:
    """Look in a locker."""
    return told(name, "drum")


class Model:
    """The agent, an ideal writer, and a summariser that is out of date."""

    def __init__(self):
        self.read, self.shown, self.reading = [], [], None

    def __call__(self, request):
        messages = request["messages"]
        if request["model"] == "summariser":
            return 200, chat_response(SUMMARY)
        if self.reading is not None:
            found = re.findall(r"(\w+)'s locker holds a (\w+)", self.reading)
            self.reading = None
            lines = "\n".join(f"{name} | locker | {value}" for name, value in found)
            return 200, chat_response(lines or "NONE")
        self.shown.append(messages)
        response = chat_response("Noted.")
        if messages[-1]["role"] == "user" and messages[-1]["content"].endswith("Look."):
            response["choices"][0]["message"]["tool_calls"] = [
                {
                    "id": f"{name}{len(self.shown)}",
                    "type": "function",
                    "function": {"name": "look", "arguments": json.dumps({"name": name})},
                }
                for name in ("Mei", "Omar")
            ]
        return 200, response

    @property
    def last(self):
        return self.shown[-1][-1]["content"]


@pytest.fixture(scope="module")
def server():
    # The libraries share one client, whose connections must not outlive a test's event loop.
    with serve(lambda request: (*running.model(request), {"Connection": "close"})) as running:
        yield running


@pytest.fixture
def model(server, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    model, request = Model(), SheetWriter.request

    def watched(writer, message, **options):
        model.reading = message["content"]
        model.read.append(message["content"])
        return request(writer, message, **options)

    monkeypatch.setattr(SheetWriter, "request", watched)
    server.model, model.url = model, server.url
    return model


def llm(model, name="agent"):
    return ChatOpenAI(model=name, base_url=model.url, api_key="none", max_retries=0)


def thread(name="1"):
    return {"configurable": {"thread_id": name}}


def langchain_agent(model, *middleware, saver=None):
    saver = saver or InMemorySaver()
    return create_agent(llm(model), [look], middleware=middleware, checkpointer=saver)


def users(*texts):
    return [{"role": "user", "content": text} for text in texts]


@pytest.mark.parametrize(("order", "awaited"), [(1, False), (-1, False), (1, True), (-1, True)])
def test_langchain_reads_everything_once_whatever_is_summarised(model, order, awaited):
    summariser = SummarizationMiddleware(
        llm(model, "summariser"), trigger=("messages", 3), keep=("messages", 1)
    )
    handover = HandoverMiddleware(["locker"], tools=["look"])
    agent = langchain_agent(model, *[handover, summariser][::order])
    batch = [told("Ravi", "kettle"), told("Ravi", "lamp"), told("Ana", "rope"), "Look."]

    async def talk():
        for texts in (batch, [told("Ana", "rope")], [ASKED]):
            given = {"messages": users(*texts)}, thread()
            await agent.ainvoke(*given) if awaited else agent.invoke(*given)

    asyncio.run(talk())
    results = [told("Mei", "drum"), told("Omar", "drum")]
    assert model.read == [*batch, *results, told("Ana", "rope"), ASKED]
    assert SUMMARY in model.shown[-1][0]["content"]
    assert "Ravi's locker is lamp." in model.last and "Omar's locker is drum." in model.last
    after_tools = model.shown[1][-1]
    assert after_tools["role"] == "tool" and "Mei's locker is drum." in after_tools["content"]
    state = agent.get_state(thread()).values
    assert HEADER not in str(state["messages"])
    assert handover.sheet(state).get("Ravi", "locker") == "lamp"


def test_langchain_keeps_threads_apart_and_survives_a_restart(model):
    saver = InMemorySaver()
    agent = langchain_agent(model, HandoverMiddleware(["locker"]), saver=saver)
    agent.invoke({"messages": users(told("Ravi", "lamp"))}, thread("a"))
    agent.invoke({"messages": users(ASKED)}, thread("b"))
    assert model.last == ASKED
    agent = langchain_agent(model, HandoverMiddleware(["locker"]), saver=saver)
    agent.update_state(thread("a"), {"messages": users(told("Mei", "rope"))})
    agent.invoke({"messages": users(ASKED)}, thread("a"))
    assert "Ravi's locker is lamp." in model.last and "Mei's locker is rope." in model.last
    assert model.read.count(told("Ravi", "lamp")) == 1


def sdk_config(model, **more):
    provider = OpenAIProvider(base_url=model.url, api_key="none", use_responses=False)
    return RunConfig(model="agent", model_provider=provider, tracing_disabled=True, **more)


async def sdk_say(model, hook, session, *texts, **more):
    agent, config = Agent("clerk", tools=[function_tool(look)]), sdk_config(model, **more)
    for text in texts:
        await Runner.run(agent, text, session=session, run_config=hook.run_config(session, config))


def talk(framework, model, texts, **options):
    if framework == "sdk":
        hook = HandoverHook(["locker"], **options)
        return asyncio.run(sdk_say(model, hook, SQLiteSession("1"), *texts))
    agent = langchain_agent(model, HandoverMiddleware(["locker"], **options))
    for text in texts:
        agent.invoke({"messages": users(text)}, thread())


@pytest.mark.parametrize("framework", ["langchain", "sdk"])
def test_append_only_sends_each_request_as_the_start_of_the_next(model, framework):
    texts = [told("Ravi", "kettle"), "Hi", "Look.", told("Ravi", "kettle"), told("Ravi", "lamp")]
    talk(framework, model, texts, append_only=True, tools=["look"])
    for before, after in zip(model.shown, model.shown[1:], strict=False):
        assert after[: len(before)] == before
    assert [HEADER in shown[-1]["content"] for shown in model.shown] == [1, 0, 0, 1, 0, 1]


@pytest.mark.parametrize("framework", ["langchain", "sdk"])
def test_prune_and_focus_leave_one_value_in_the_request(model, framework):
    class Ravi:
        def select(self, message, sheet):
            return [("Ravi", "locker")]

    texts = [told("Ravi", "kettle"), told("Ravi", "lamp"), told("Mei", "rope"), ASKED]
    talk(framework, model, texts, prune=True, focus=Ravi())
    assert "kettle" not in str(model.shown[-1]) and len(model.shown[-1]) == 7
    assert model.last.count("lamp") == 2 and model.last.count("rope") == 1


@pytest.mark.parametrize("kept", [0, 1, 2])
def test_the_sdk_hook_reads_everything_once_when_the_session_is_compacted(model, kept):
    hook, session = HandoverHook(["locker"], tools=["look"]), SQLiteSession("1")
    texts = [told("Ravi", "lamp"), "Look.", told("Ravi", "kettle"), told("Ravi", "lamp")]

    async def converse():
        await sdk_say(model, hook, session, *texts)
        items = await session.get_items()
        await session.clear_session()
        await session.add_items(users(SUMMARY) + items[len(items) - kept :] + users("A", "A"))
        await sdk_say(model, hook, session, ASKED)

    asyncio.run(converse())
    results = [told("Mei", "drum"), told("Omar", "drum")]
    assert model.read == [*texts[:2], *results, *texts[2:], "A", "A", ASKED]
    assert "Ravi's locker is lamp." in model.last


def test_a_compacting_session_has_its_items_sent_unchanged(model):
    class Compacting(SQLiteSession):
        async def run_compaction(self, args=None):
            pass

    asyncio.run(sdk_say(model, HandoverHook(["locker"]), Compacting("1"), told("Ravi", "lamp")))
    assert model.shown[-1][0]["content"] == told("Ravi", "lamp") and HEADER in model.last


def test_the_sdk_hook_keeps_conversations_apart_and_few(model):
    hook = HandoverHook(["locker"], most_conversations=2)
    for name in ("Ravi", "Mei", "Omar"):
        asyncio.run(sdk_say(model, hook, SQLiteSession(name), told(name, "lamp")))
    assert [len(hook.sheet(name).facts) for name in ("Ravi", "Mei", "Omar")] == [0, 1, 1]
    hook.forget("Mei")
    assert not hook.sheet("Mei").facts


def test_a_store_carries_the_sdk_hooks_sheets_over_a_restart(model):
    store = {}
    hook = HandoverHook(["locker"], store=store)
    asyncio.run(sdk_say(model, hook, SQLiteSession("1"), told("Ravi", "lamp")))
    restarted = HandoverHook(["locker"], store=json.loads(json.dumps(store)))
    assert restarted.sheet("1").get("Ravi", "locker") == "lamp"


def test_notes_from_a_newer_release_are_refused():
    notes = {"format_version": Notes().format_version + 1}
    with pytest.raises(InputError, match="Upgrade"):
        HandoverHook(["locker"], store={"1": notes}).sheet("1")
    with pytest.raises(InputError, match="Upgrade"):
        HandoverMiddleware(["locker"]).sheet({"handover": notes})


def test_bad_options_are_refused_at_once():
    with pytest.raises(InputError, match="append_only"):
        HandoverMiddleware(["locker"], prune=True, append_only=True)
    with pytest.raises(InputError, match="non-empty id"):
        HandoverHook(["locker"]).run_config(None)
    for options, said in [
        ({}, "Pass facts="),
        ({"facts": {"Ravi": {}}}, "a function"),
        ({"fields": {"look": {"subject": "name"}}}, "attributes to paths"),
        ({"fields": ["look"]}, "each tool's name"),
        ({"facts": dict, "tools": ["look"]}, "name the attributes"),
    ]:
        with pytest.raises(InputError, match=said):
            HandoverHook(**options)
