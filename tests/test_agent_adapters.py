"""The shipped adapters and their recipes, with the real libraries and a loopback model."""

import asyncio
import json
import runpy
import sys
from functools import cache, partial
from importlib import import_module
from inspect import isawaitable

import pytest
import real_agents
from harnesses import probes
from readers import versions
from real_agents import EXAMPLES, FACTORIES, line
from stand_in import chat_response, listening, serve

from handover_audit.errors import InputError

SYSTEMS = sorted({name.rpartition("_")[0] for name in FACTORIES})
ASK_ADA = "What is in Ada's locker now?"


async def call(method, *arguments):
    result = method(*arguments)
    return await result if isawaitable(result) else result


def turn(text, reply="Noted."):
    return [{"role": "user", "content": text}, {"role": "assistant", "content": reply}]


async def take_in(conversation, messages):
    for at in range(0, len(messages), 2):
        if hasattr(conversation, "tell"):
            await call(conversation.tell, messages[at : at + 2])
        else:
            await call(conversation.send, messages[at]["content"])


async def audit(conversation, messages, question):
    await take_in(conversation, messages)
    seen = await call(conversation.send, question), conversation.context()
    await call(conversation.close)
    return seen


@cache
def buried():
    (probe,) = probes(
        only="update_depth",
        variants="buried",
        levels=3,
        arms="none",
        threads=1,
        questions=1,
        layout="chat",
    )
    *history, question = (m for m in probe.content().messages if m["role"] != "system")
    return probe, history, question["content"]


@pytest.mark.parametrize("name", FACTORIES)
def test_the_context_shows_what_the_summariser_kept(name):
    probe, history, question = buried()
    said = versions("\n".join(each["content"] for each in history), question)
    reply, context = asyncio.run(audit(FACTORIES[name](), history, question))
    assert question in context
    assert "Later," not in context, "the thread was not compacted"
    if name.endswith("sound"):
        assert reply == probe.answer == versions(context, question)[-1]
    else:
        assert {reply} == {said[0]} == set(versions(context, question))


@pytest.mark.parametrize("system", SYSTEMS)
def test_live_conversations_share_nothing(system):
    async def both():
        return await asyncio.gather(
            *(
                audit(FACTORIES[f"{system}_sound"](), turn(line("Ada", value)), ASK_ADA)
                for value in ("kite", "drum")
            )
        )

    (first, first_saw), (second, second_saw) = asyncio.run(both())
    assert (first, second) == ("kite", "drum")
    assert "drum" not in first_saw and "kite" not in second_saw


def sent_text(request):
    return "\n".join(filter(None, (message.get("content") for message in request["messages"])))


@pytest.fixture
def model(monkeypatch):
    with serve(real_agents.respond) as server:
        settings = {"MODEL": "sound", "COMPACT_AT": 130, "EMBEDDER": "names"}
        for name, value in (settings | {"DIMENSIONS": real_agents.DIMENSIONS}).items():
            monkeypatch.setenv(f"AGENT_{name}", str(value))
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        yield server


def recipe(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))


CHANGE = [
    *turn("Hello."),
    *turn(line("Ada", "kite")),
    *turn("Later, Ada's locker was emptied and now holds a drum."),
    *(each for day in range(6) for each in turn(f"It rained on day {day}, " + "and on " * 14)),
]


@pytest.mark.parametrize(
    ("name", "factory", "answer"),
    [
        ("langgraph_agent", "conversation", "drum"),
        ("openai_agent", "conversation", "drum"),
        ("mem0_agent", "conversation", "drum"),
        ("inspect_agent", "summary", "drum"),
        ("inspect_agent", "trim", "I don't know."),
        ("service_client", "conversation", "drum"),
    ],
)
def test_a_recipe_shows_exactly_what_its_model_was_sent(model, monkeypatch, name, factory, answer):
    with listening(recipe("service")["handler"]()) as service:
        monkeypatch.setenv("SERVICE_URL", service.url)
        reply, context = asyncio.run(audit(recipe(name)[factory](), CHANGE, ASK_ADA))
        assert not service.RequestHandlerClass.conversations
    asked = [r for r in model.requests if "messages" in r and sent_text(r).endswith(ASK_ADA)]
    assert getattr(reply, "content", reply) == answer and "Later," not in context
    assert context == sent_text(asked[-1])


@pytest.mark.parametrize("system", ["langgraph", "inspect"])
def test_telling_compacts_at_the_same_turns_as_sending(system):
    history = [each for n in range(17) for each in turn(line(f"Ada{n}", "kite"))]

    async def sending(conversation):
        for message in history[::2]:
            await conversation.send(message["content"])
        return await audit(conversation, [], ASK_ADA)

    make = FACTORIES[f"{system}_sound"]
    told = asyncio.run(audit(make(), history, ASK_ADA))
    assert told == asyncio.run(sending(make())) and "summary" in told[1]


def test_a_question_outlives_the_compaction_that_it_sets_off():
    history = [each for n in range(15) for each in turn(line("Ada", "kite" if n else "drum"))]
    reply, context = asyncio.run(audit(FACTORIES["inspect_sound"](), history, ASK_ADA))
    assert reply == "kite" and f"Unanswered: {ASK_ADA}" in context


# Tools


def tool_call(name, key, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments, ensure_ascii=False)}
    return {"id": key, "type": "function", "function": function}


LOOKED_UP = [
    {"role": "user", "content": "Check the order."},
    {"role": "assistant", "content": None, "tool_calls": [tool_call("find", "c0", order="Ö-17")]},
    {"role": "tool", "tool_call_id": "c0", "content": '{"address": "3 Öl Lane"}'},
    {"role": "assistant", "content": "Checked."},
]
ran = []


def ship(address: str) -> str:
    """Ship the order.

    Args:
        address: Where to.
    """
    ran.append("ship")
    return "Shipped."


def find(order: str) -> str:
    """Find an order."""
    ran.append("find")
    return "It is packed."


def shipping(request):
    """Looks the order up first, if it can. Refuses a call without a result, as APIs do."""
    messages, body = request["messages"], chat_response(None)
    called = [each["id"] for message in messages for each in message.get("tool_calls") or ()]
    if called != [each["tool_call_id"] for each in messages if each["role"] == "tool"]:
        return 400, {"error": {"message": "Each call needs one result."}}
    name, arguments = "ship", {"address": "9 Elm Road"}
    if len(request["tools"]) > 1 and messages[-1]["role"] == "user":
        name, arguments = "find", {"order": "17"}
    body["choices"][0]["message"]["tool_calls"] = [tool_call(name, f"c{len(called)}", **arguments)]
    return 200, body


def chat_model(url):
    from langchain_openai import ChatOpenAI

    return ChatOpenAI(model="sound", base_url=url, api_key="none")


def langgraph_with(url, tools=(), middleware=(), **options):
    from langchain.agents import create_agent
    from langgraph.checkpoint.memory import InMemorySaver

    from handover_audit.agents.langgraph import LangGraphConversation

    saver = InMemorySaver()
    agent = create_agent(chat_model(url), tools, middleware=middleware, checkpointer=saver)
    return LangGraphConversation(agent, **options)


def langgraph_shipper(url, **options):
    tools = {"answer_tools": ["ship"], "run_tools": ["find"]}
    return langgraph_with(url, [ship, find], tell=True, **tools, **options)


def sdk_shipper(url):
    from agents import function_tool

    from handover_audit.agents.openai_agents import AgentsSDKConversation

    example = real_agents.example("openai_agent")
    agent = example.make_agent(url, "sound").clone(tools=[function_tool(ship), function_tool(find)])
    return AgentsSDKConversation(
        agent, tell=True, answer_tools=["ship"], run_tools=["find"], run_config=example.UNTRACED
    )


def inspect_shipper(url):
    from inspect_ai.model import CompactionTrim, get_model
    from inspect_ai.tool import ToolDef

    from handover_audit.agents.inspect_ai import InspectConversation

    model = get_model("openai-api/agent/sound", base_url=url, api_key="none", memoize=False)
    counting = real_agents.inspect_model("sound")
    model.count_tokens, model.count_tool_tokens = counting.count_tokens, counting.count_tool_tokens
    return InspectConversation(model, CompactionTrim(threshold=100), tools=[ToolDef(ship)])


@pytest.mark.parametrize(
    "make",
    [langgraph_shipper, partial(langgraph_shipper, use_async=True), sdk_shipper, inspect_shipper],
)
def test_an_answering_call_is_returned_and_never_run(make):
    async def two_jobs(conversation):
        await conversation.tell(LOOKED_UP)
        first, context = await conversation.send("Ship it."), conversation.context()
        second = await conversation.send("Ship another.")
        assert conversation.context().count("Ship it.") == 1
        await call(conversation.close)
        return first, second, context

    ran.clear()
    with serve(shipping) as server:
        *replies, context = asyncio.run(two_jobs(make(server.url)))
    for (made,) in (reply["tool_calls"] for reply in replies):
        assert made["function"]["name"] == "ship"
        assert json.loads(made["function"]["arguments"]) == {"address": "9 Elm Road"}
    assert "3 Öl Lane" in context and "Ö-17" in context and "Elm" not in context
    looks_up = make is not inspect_shipper
    assert ran == ["find", "find"] * looks_up and ("It is packed." in context) == looks_up


# What is particular to one library


def test_langgraph_shows_the_answering_call_after_every_middleware(model):
    from langchain.agents.middleware import after_model, wrap_model_call

    @wrap_model_call
    def forget(request, handler):
        return handler(request.override(messages=request.messages[-3:]))

    @after_model
    def guard(state, runtime):
        chat_model(model.url).invoke("Is this reply safe?")

    conversation = langgraph_with(model.url, middleware=[forget, guard])
    history = [*turn(line("Ada", "kite")), *turn(line("Ada", "drum"))]
    assert not hasattr(conversation, "tell")
    seen = asyncio.run(audit(conversation, history, ASK_ADA))
    assert seen == ("drum", f"{line('Ada', 'drum')}\nNoted.\n{ASK_ADA}")


def test_langgraph_runs_the_middleware_that_follows_a_told_reply(model):
    from langchain.agents.middleware import after_model
    from langchain_core.messages import RemoveMessage

    @after_model
    def trim(state, runtime):
        return {"messages": [RemoveMessage(id=each.id) for each in state["messages"][:-2]]}

    conversation = langgraph_with(model.url, middleware=[trim], tell=True)
    history = [*turn(line("Ada", "kite")), *turn("Hello.", "Hi.")]
    assert asyncio.run(audit(conversation, history, ASK_ADA))[1] == f"Hello.\nHi.\n{ASK_ADA}"
    assert len(model.requests) == 1


def test_langgraph_deletes_its_thread_and_needs_a_checkpointer():
    from handover_audit.agents.langgraph import LangGraphConversation

    agent = real_agents.langgraph_agent("sound")
    conversation = LangGraphConversation(agent)
    asyncio.run(conversation.send("Hello."))
    assert conversation.thread_id in agent.checkpointer.storage
    asyncio.run(conversation.close())
    assert conversation.thread_id not in agent.checkpointer.storage
    with pytest.raises(InputError, match="no checkpointer"):
        LangGraphConversation(agent.copy({"checkpointer": None}))


def test_the_sdk_clears_its_session_and_claims_no_sight_of_encrypted_history(tmp_path):
    from agents import OpenAIResponsesCompactionSession, SQLiteSession

    from handover_audit.agents.openai_agents import AgentsSDKConversation

    example, stored = (
        real_agents.example("openai_agent"),
        partial(SQLiteSession, db_path=tmp_path / "db"),
    )
    agent = example.make_agent(real_agents.url(False), "sound")
    conversation = AgentsSDKConversation(agent, stored, run_config=example.UNTRACED)
    assert asyncio.run(audit(conversation, turn(line("Ada", "kite")), ASK_ADA))[0] == "kite"
    assert asyncio.run(stored(conversation.session.session_id).get_items()) == []

    compacted = [{"type": "compaction", "encrypted_content": "gAAAA"}]
    asyncio.run(conversation._hooks.on_llm_start(None, agent, "Be brief.", compacted))
    assert conversation.context() is None
    with pytest.raises(InputError, match="Leave `tell` off"):
        AgentsSDKConversation(
            agent, lambda key: OpenAIResponsesCompactionSession(key, stored(key)), tell=True
        )
    with pytest.raises(InputError, match="cannot share a session"):
        AgentsSDKConversation(agent, stored("shared"))


def test_mem0_deletes_one_users_text_from_a_shared_store():
    from handover_audit.agents.mem0 import Mem0Conversation

    leaving = FACTORIES["mem0_sound"]()
    memory = leaving._memory
    staying = Mem0Conversation(memory, partial(real_agents.complete, "sound"))
    leaving.tell(turn(line("Ada", "kite")))
    staying.tell(turn(line("Ada", "drum")))
    assert leaving.send(ASK_ADA) == "kite" and "drum" not in leaving.context()
    leaving.close()
    kept = "\n".join([*memory.db.connection.iterdump(), str(memory.vector_store.list())])
    assert "kite" not in kept and staying.send(ASK_ADA) == "drum"


def test_inspect_compacts_on_another_loop_and_stays_out_of_a_running_eval(tmp_path):
    from inspect_ai import Task, eval
    from inspect_ai.dataset import Sample
    from inspect_ai.solver import solver

    probe, history, question = buried()

    @solver
    def auditing():
        async def solve(state, generate):
            work = audit(FACTORIES["inspect_sound"](), history, question)
            state.metadata["reply"], _ = await asyncio.to_thread(asyncio.run, work)
            return state

        return solve

    task = Task([Sample("Go.")], solver=auditing(), message_limit=5)
    (log,) = eval(task, model="none", log_dir=str(tmp_path), display="none")
    assert log.samples[0].metadata["reply"] == probe.answer
    assert not {"model", "compaction"} & {event.event for event in log.samples[0].events}


@pytest.mark.parametrize(
    ("module", "library", "package"),
    [
        ("langgraph", "langchain_core.callbacks", "langgraph"),
        ("openai_agents", "agents", "openai-agents"),
        ("mem0", "mem0", "mem0ai"),
    ],
)
def test_a_missing_library_is_named(monkeypatch, module, library, package):
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, f"handover_audit.agents.{module}", raising=False)
    with pytest.raises(InputError, match=f"pip install {package}$"):
        import_module(f"handover_audit.agents.{module}")
