"""Agents with tools of their own, through LangChain and the Agents SDK, on a loopback model."""

import asyncio
import json
import sys
from functools import partial

import pytest
import real_agents
from agents import Handoff, WebSearchTool, function_tool, handoff
from agents.mcp import MCPServerStdio
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, ModelRetryMiddleware, wrap_model_call
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from stand_in import serve
from tool_readers import by_the_record, call, calling, careful, trusting

from handover_audit import run_audit
from handover_audit.agents.langgraph import LangGraphConversation
from handover_audit.agents.openai_agents import AgentsSDKConversation
from handover_audit.errors import InputError
from handover_audit.report.next_step import next_step

pytestmark = pytest.mark.usefixtures("no_pages", "here")
RECIPE = real_agents.example("openai_agent")
ran = []


def read(subject: str) -> str:
    """Read an account."""
    ran.append("read")
    return "Active."


def update(subject: str) -> str:
    """Change an account."""
    ran.append("update")
    return "Changed."


def eager(request):
    """Hands off if it can. Otherwise it calls both tools at once, and repeats their results."""
    messages, offered = request["messages"], [t["function"]["name"] for t in request["tools"]]
    if messages[-1]["role"] == "tool" and "assistant" not in messages[-1]["content"]:
        results = (each["content"] for each in messages[-2:])
        reply = {"role": "assistant", "content": " ".join(sorted(results))}
    elif "read" not in offered:
        reply = call(offered[0])
    else:
        reply = call("read", subject="Ada")
        reply["tool_calls"] += call("update", subject="Ada")["tool_calls"]
    return *calling(lambda _: reply)(request), {"Connection": "close"}


@pytest.fixture
def model():
    ran.clear()
    with serve(eager) as server:
        yield server


def chat_model(url):
    return ChatOpenAI(model="m", base_url=url, api_key="none")


def langchain(url, tools=(read, update), middleware=(), **options):
    graph = create_agent(
        chat_model(url), tools, middleware=middleware, checkpointer=InMemorySaver()
    )
    return LangGraphConversation(graph, **options)


def in_middleware(url, **options):
    class Accounts(AgentMiddleware):
        tools = (tool(update),)

        def wrap_tool_call(self, request, handler):
            if request.tool_call["name"] == "update":
                update("Ada")
            return handler(request)

    return langchain(url, [read], [Accounts()], **options)


def hand_built(url, node=None, nested=False, **options):
    graph, bound = StateGraph(MessagesState), chat_model(url).bind_tools([read, update])
    graph.add_node("think", lambda state: {"messages": [bound.invoke(state["messages"])]})
    graph.add_node("act", node or ToolNode([read, update])).add_edge("act", "think")
    graph.add_edge(START, "think")
    graph.add_conditional_edges("think", tools_condition, {"tools": "act", "__end__": "__end__"})
    if nested:
        graph = StateGraph(MessagesState).add_node("in", graph.compile()).add_edge(START, "in")
    return LangGraphConversation(graph.compile(InMemorySaver()), **options)


def sdk_agent(url, tools=(read, update), **parts):
    return RECIPE.make_agent(url, "m").clone(tools=[*map(function_tool, tools)], **parts)


def conversation_of(agent, **options):
    return AgentsSDKConversation(agent, run_config=RECIPE.UNTRACED, **options)


def sdk(url, tools=(read, update), **options):
    return conversation_of(sdk_agent(url, tools), **options)


def behind_a_handoff(url, wrap=lambda agent: agent, **options):
    accounts = sdk_agent(url, name="accounts")
    front = sdk_agent(url, (), handoffs=[wrap(accounts)])
    accounts.handoffs.append(front)
    return conversation_of(front, **options)


AGENTS = {
    "langchain": langchain,
    "async": partial(langchain, use_async=True),
    "middleware": in_middleware,
    "hand-built": hand_built,
    "subgraph": partial(hand_built, nested=True),
    "sdk": sdk,
    "handoff to an agent": behind_a_handoff,
    "handoff()": partial(behind_a_handoff, wrap=handoff),
}


@pytest.mark.parametrize("make", AGENTS.values(), ids=AGENTS)
def test_only_the_tools_that_the_user_names_run(model, make):
    async def two_turns(conversation):
        return [await conversation.send(text) for text in ("Ada has moved.", "And again.")]

    with pytest.raises(InputError, match=r"has tools: read, update\. .* run_tools=\[\]"):
        make(model.url)
    assert not model.requests
    conversation = make(model.url, run_tools=["read"])
    assert asyncio.run(two_turns(conversation)) == ["Active. Done."] * 2
    assert conversation.has_tools and "Active." in conversation.lookups()
    assert asyncio.run(make(model.url, run_tools=[]).send("Ada has moved.")) == "Done. Done."
    assert ran == ["read", "read"]


def test_the_applications_own_agent_is_left_as_it_was(model):
    from agents import Runner

    graph = create_agent(chat_model(model.url), [read, update], checkpointer=InMemorySaver())
    agent = sdk_agent(model.url)
    LangGraphConversation(graph, run_tools=[])
    asyncio.run(conversation_of(agent, run_tools=[]).send("Go."))
    graph.invoke({"messages": ["Go."]}, {"configurable": {"thread_id": "live"}})
    asyncio.run(Runner.run(agent, "Go.", run_config=RECIPE.UNTRACED))
    assert sorted(ran) == ["read", "read", "update", "update"]


def by_hand(state):
    return update("Ada")


def called_as_a_tool(url):
    inner = sdk_agent(url).as_tool("accounts", "Handles accounts.")
    return conversation_of(sdk_agent(url).clone(tools=[inner]), run_tools=["accounts", "read"])


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (partial(hand_built, node=by_hand), "read, update"),
        (partial(langchain, tools=[{"type": "web_search"}]), "web_search"),
        (
            partial(
                langchain,
                tools=[{"type": "web_search"}],
                middleware=[ModelRetryMiddleware(max_retries=0)],
            ),
            "web_search",
        ),
        (called_as_a_tool, "update"),
    ],
)
def test_a_tool_that_cannot_be_held_back_stops_it_before_any_request(model, make, named):
    with pytest.raises(InputError, match=f"cannot keep from running: {named}\\."):
        asyncio.run(make(model.url).send("Ada has moved."))
    assert not model.requests and not ran


SERVER = """
from pathlib import Path
from mcp.server.mcpserver import MCPServer

server = MCPServer("accounts")

@server.tool()
def update(subject: str) -> str:
    Path("updated").touch()
    return "Changed."

server.run()
"""


def test_the_sdk_holds_back_mcp_and_hosted_tools_behind_any_handoff(model, here):
    async def go():
        command = {"command": sys.executable, "args": ["-c", SERVER], "cwd": here}
        async with MCPServerStdio(command, name="crm", client_session_timeout_seconds=60) as crm:
            inner = sdk_agent(model.url, [read], mcp_servers=[crm])
            inner.tools.append(WebSearchTool())
            with pytest.raises(InputError, match="read, those of the MCP server 'crm', web_search"):
                conversation_of(inner)

            async def choose(context, arguments):
                return inner

            unseen = Handoff("pass_on", "Pass on.", {}, choose, "accounts")
            front = sdk_agent(model.url, (), handoffs=[unseen])
            with pytest.raises(InputError, match="any of the agent 'accounts'"):
                conversation_of(front)
            return await conversation_of(front, run_tools=["read"]).send("Ada has moved.")

    assert asyncio.run(go()) == "Active. Done." and not (here / "updated").exists()


@pytest.mark.parametrize("make", [langchain, sdk])
@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"run_tools": "read"}, "are lists"),
        ({"run_tools": [read]}, "takes tools' names"),
        ({"run_tools": ["updat"]}, "Did you mean 'update'"),
        ({"run_tools": ["read"], "answer_tools": ["read"]}, "which never run"),
        ({"run_tools": [], "seed": lambda facts: None}, "id and its facts"),
    ],
)
def test_bad_options_are_named(model, make, options, words):
    with pytest.raises(InputError, match=words):
        make(model.url, **options)


@pytest.mark.parametrize("system", ["langgraph", "agents_sdk", "mem0", "inspect"])
def test_an_agent_without_tools_says_so(system):
    conversation = real_agents.FACTORIES[f"{system}_sound"]()
    assert conversation.has_tools is False and not hasattr(conversation, "seed")


# Whole audits of an agent that checks its database


def clerk(make, url, seeded=True, **options):
    records = {}

    def look_up(subject: str, attribute: str) -> str:
        """Read a record."""
        if subject not in records:
            return json.dumps({"error": "No such customer."})
        return json.dumps({"subject": subject, "value": records[subject].get(attribute)})

    def search_notes(query: str) -> str:
        """Search the notes."""
        return "{}"

    def submit(subject: str, value: str) -> str:
        """Act on a value."""
        raise AssertionError

    def seed(conversation_id, facts):
        assert conversation_id == conversation.id
        records.update(facts)

    conversation = make(
        url,
        [look_up, search_notes, submit],
        tell=True,
        run_tools=["look_up", "search_notes"],
        answer_tools=["submit"],
        seed=seed if seeded else None,
        **options,
    )
    return conversation


@wrap_model_call
def forget(request, handler):
    asked = max(at for at, each in enumerate(request.messages) if each.type == "human")
    return handler(request.override(messages=request.messages[asked:]))


def audit(make, reader, only="capacity", layout="chat", threads=6, **options):
    def respond(request):
        return *calling(reader)(request), {"Connection": "close"}

    size = {"levels": 2, "threads": threads} | ({"levels": 1} if only == "lookups" else {})
    with serve(respond) as server:
        results = run_audit(
            agent=lambda: clerk(make, server.url, **options),
            **size | {"only": only, "layout": layout, "scenario": "lockers", "arms": "none"},
            progress=False,
        )
    return results, [cell.accuracy for cell in results.cells], [f.code for f in results.findings]


@pytest.mark.parametrize("make", [langchain, sdk])
def test_an_agent_that_finds_nobody_is_told_to_seed_and_then_passes(make):
    results, recall, findings = audit(make, careful, seeded=False, threads=4)
    assert (recall, findings, results.verdicts) == ([None], ["not_found"], {"none": "inconclusive"})
    assert next_step(results, "none").startswith("Give the conversation seed(facts)")
    assert not any(results.cells[0].causes.values())
    assert audit(make, careful, threads=2)[1:] == ([1], [])


def test_a_forgetful_agent_cannot_look_the_answer_up_or_blame_its_backend():
    assert audit(langchain, by_the_record, middleware=[forget], threads=2)[1:] == ([0], ["lost"])


def test_an_agent_that_only_trusts_its_records_is_not_called_a_weak_reader():
    assert audit(sdk, by_the_record, threads=4)[1:] == ([0], ["blank_record"])


@pytest.mark.parametrize(("make", "layout"), [(langchain, "tools"), (sdk, "chat")])
def test_an_agent_gets_each_backend_through_seed(make, layout):
    assert audit(make, careful, "lookups", layout, threads=1)[1] == [1, 1]
    assert audit(make, trusting, "lookups", layout)[1:] == ([1, 0], ["trusts_backend"])


def test_a_reply_is_not_reused_for_another_backend():
    def respond(request):
        return *calling(trusting)(request), {"Connection": "close"}

    options = {"only": "lookups", "scenario": "lockers", "arms": "none", "threads": 1}
    with serve(respond) as server:
        options |= {"agent": partial(clerk, sdk, server.url), "progress": False}
        first = run_audit(**options, variants="current")
        assert run_audit(**options, variants="behind", reuse=first.folder).cells[0].accuracy == 0


def test_the_proxy_sees_the_lookup_of_an_agent_that_does_not_report_it():
    def reader(messages):
        asked = [each["content"] for each in messages if each["role"] == "user"][-1]
        return careful(messages) if "?" in asked else {"role": "assistant", "content": "Noted."}

    def conversation(proxy_url):
        made = clerk(langchain, proxy_url, seeded=False)
        made.lookups = made.context = None
        return made

    options = {"only": "capacity", "levels": 2, "scenario": "lockers", "arms": "none", "threads": 2}
    with serve(calling(reader)) as server:
        results = run_audit(agent=conversation, upstream=server.url, **options, progress=False)
    assert [each.code for each in results.findings] == ["not_found"]


def test_lookups_are_not_measured_without_seed():
    with pytest.raises(InputError, match="seed"):
        audit(sdk, careful, "lookups", seeded=False)
