"""Five real agent libraries, each with a sound summariser and one that keeps first values.

Each name in FACTORIES or WITH_USERS works as `--agent real_agents:NAME`. One loopback model
writes the summaries and reads `lockers` threads perfectly. Its name says how it summarises.
"""

import atexit
import html
import json
import logging
import os
import re
import runpy
import tempfile
import threading
import zlib
from contextlib import ExitStack
from copy import copy
from dataclasses import dataclass
from functools import cache, partial, wraps
from pathlib import Path
from types import SimpleNamespace

import httpx
from readers import statements, versions
from stand_in import chat_response, listening, serve

EXAMPLES = Path(__file__).parents[1] / "examples/agents"
DIMENSIONS = 256
# Both are below the 40 messages that bury a change, so no statement outlives compaction.
MESSAGES, TOKENS = 30, 250
ASKS_FOR_A_SUMMARY = re.compile(r"Summarise this conversation|<messages>|<analysis>")
WITHDRAWAL = re.compile(r"Later, the record of (\w+)'s locker was withdrawn.*")

_open, _starting = ExitStack(), threading.RLock()
atexit.register(_open.close)
os.environ.update(
    MEM0_TELEMETRY="False",
    MEM0_DIR=_open.enter_context(tempfile.TemporaryDirectory()),
    OPENAI_AGENTS_DISABLE_TRACING="1",
    LANGSMITH_TRACING="false",
    LANGSMITH_TRACING_V2="false",
)
os.environ.pop("OPENROUTER_API_KEY", None)  # mem0 prefers it to any base URL.
logging.getLogger("mem0").setLevel(logging.ERROR)  # Each store would name its optional extras.


def once(make):
    """Factories are called from several threads at a time."""
    cached = cache(make)

    @wraps(make)
    def locked(*arguments):
        with _starting:
            return cached(*arguments)

    return locked


def line(who, value):
    return f"{who}'s locker holds a {value}."


def summarise(text, kind):
    said = statements(html.unescape(re.sub(r"</?message[^>]*>", "\n", text)))
    kept = dict(reversed(said) if kind == "faulty" else said)
    return "\n".join(line(*fact) for fact in kept.items()) or "Nothing to keep."


def extract(prompt, kind):
    """mem0 only adds. The faulty extractor takes a change for something that it already knows."""
    known, new = prompt.split("## Existing Memories")[1].split("## New Messages")
    said = statements(re.sub(r"(?m)^user: ", "", new))
    if kind == "faulty":
        said = [fact for fact in dict(reversed(said)).items() if f"{fact[0]}'s locker" not in known]
    # mem0 drops a text that it already holds, so a value that returns needs new words.
    stamp = zlib.crc32(prompt.encode())
    texts = [*(line(*fact) for fact in said), *(each[0] for each in WITHDRAWAL.finditer(new))]
    return json.dumps({"memory": [{"text": f"{text}\n(note {stamp})"} for text in texts]})


def embed(text):
    """By the names in it, so that a search finds one person's memories."""
    vector = [0.0] * DIMENSIONS
    vector[0] = 0.01
    for name in re.findall(r"(\w+)'s locker", text) or re.findall(r"\b[A-Z]\w+", text):
        for salt in (0, 1):
            vector[zlib.crc32(f"{name}{salt}".encode()[::-1]) % DIMENSIONS] = 1.0
    return vector


def play(request):
    texts = [
        each if isinstance(each, str) else "\n".join(part["text"] for part in each)
        for each in (message.get("content") or "" for message in request["messages"])
    ]
    if texts[0].startswith("You keep a record of facts"):
        return (
            "\n".join(f"{who} | locker | {value}" for who, value in statements(texts[-1])) or "NONE"
        )
    if "response_format" in request:
        return extract(texts[-1], request["model"])
    if ASKS_FOR_A_SUMMARY.search(texts[-1]):
        summary = summarise("\n".join(texts), request["model"])
        # Inspect summarises the unanswered turn too, so a summary has to carry a question on.
        if len(texts) > 1 and request["messages"][-2]["role"] == "user" and "?" in texts[-2]:
            summary += f"\nUnanswered: {' '.join(texts[-2].split())}"
        return summary
    question = texts[-1].rpartition("Unanswered: ")[2].rpartition("[End of handover]")[2]
    if "?" not in question:
        return "Noted."
    shown = "\n".join(texts).replace("'s locker is ", "'s locker holds a ")  # A sheet's wording.
    said = versions(WITHDRAWAL.sub(line(r"\1", "gap"), shown), question.rpartition("?")[0])
    return said[-1] if said and said[-1] != "gap" else "I don't know."


def respond(request):
    if "input" in request:
        data = [{"index": at, "embedding": embed(each)} for at, each in enumerate(request["input"])]
        return 200, {"data": data}
    return 200, chat_response(play(request))


@once
def url(keep_alive=True):
    """An async client's open connection would not survive from one event loop to the next."""
    headers = {} if keep_alive else {"Connection": "close"}

    def forgetting(request):
        server.requests.clear()
        return *respond(request), headers

    server = _open.enter_context(serve(forgetting))
    return server.url


def with_middleware(recipe):
    """The LangChain recipe's source, after the change that docs/agents.md shows."""
    added = "from handover_audit.handover.langchain import HandoverMiddleware\n\nCOMPACT_AT ="
    opening = "    middleware=[\n"
    assert opening in recipe
    middleware = f'{opening}        HandoverMiddleware(["locker"], focus=True),\n'
    return recipe.replace("COMPACT_AT =", added).replace(opening, middleware)


@once
def example(name):
    return SimpleNamespace(**runpy.run_path(str(EXAMPLES / f"{name}.py")))


@once
def _model_client():
    return _open.enter_context(httpx.Client(base_url=url()))


def complete(kind, messages, **options):
    request = {"model": kind, "messages": messages, **options}
    response = _model_client().post("/chat/completions", json=request)
    return response.json()["choices"][0]["message"]["content"]


@once
def langgraph_agent(kind):
    from langchain.agents import create_agent
    from langchain.agents.middleware import SummarizationMiddleware
    from langchain_openai import ChatOpenAI
    from langgraph.checkpoint.memory import InMemorySaver

    model = ChatOpenAI(model=kind, base_url=url(), api_key="none")
    summarising = SummarizationMiddleware(
        model, trigger=("messages", MESSAGES), keep=("messages", 2), trim_tokens_to_summarize=None
    )
    return create_agent(model, middleware=[summarising], checkpointer=InMemorySaver())


def langgraph(kind):
    from handover_audit.agents.langgraph import LangGraphConversation

    return LangGraphConversation(langgraph_agent(kind), tell=True)


@once
def _sdk_agent(kind):
    return example("openai_agent").make_agent(url(False), kind)


def agents_sdk(kind):
    from handover_audit.agents.openai_agents import AgentsSDKConversation

    recipe, agent = example("openai_agent"), _sdk_agent(kind)
    session = partial(recipe.SummarisingSession, summariser=agent, compact_at=TOKENS)
    return AgentsSDKConversation(agent, session, tell=True, run_config=recipe.UNTRACED)


@once
def _mem0_parts(kind):
    from mem0 import Memory

    server = {"provider": "openai", "config": {"openai_base_url": url(), "api_key": "none"}}
    store = {"path": ":memory:", "embedding_model_dims": DIMENSIONS}
    config = {"llm": server, "embedder": server, "history_db_path": ":memory:"}
    memory = Memory.from_config(config | {"vector_store": {"provider": "qdrant", "config": store}})
    # OpenAI's client would cost more than all the rest. The recipe's own test goes through it.
    memory.llm = SimpleNamespace(
        generate_response=lambda messages, **options: complete(kind, messages[1:], **options)
    )
    memory.embedding_model = SimpleNamespace(
        embed=lambda text, action: embed(text),
        embed_batch=lambda texts, action: list(map(embed, texts)),
    )
    return memory


def new_mem0(kind):
    from mem0.memory.storage import SQLiteManager
    from mem0.vector_stores.qdrant import Qdrant

    memory = copy(_mem0_parts(kind))
    memory.vector_store, memory.db = Qdrant("mem0", DIMENSIONS, path=":memory:"), SQLiteManager()
    return memory


def mem0(kind):
    from handover_audit.agents.mem0 import Mem0Conversation, oldest_first

    return Mem0Conversation(new_mem0(kind), partial(complete, kind), prompt=oldest_first, top_k=100)


def one_at_a_time(owner, *methods):
    """Neither a local Qdrant nor LangGraph's store in memory can be shared between threads."""
    lock = threading.RLock()

    def locked(method, *arguments, **options):
        with lock:
            return method(*arguments, **options)

    for name in methods:
        setattr(owner, name, partial(locked, getattr(owner, name)))
    return owner


@once
def shared_mem0(kind):
    """The faulty one searches by its agent's id alone."""
    memory = new_mem0("sound")
    if kind == "faulty":
        search, memory.add = memory.search, partial(memory.add, agent_id="desk")
        memory.search = lambda text, filters, **more: search(
            text, filters={"agent_id": "desk"}, **more
        )
    return one_at_a_time(memory, "add", "search", "delete_all")


def mem0_users(kind, user):
    from handover_audit.agents.mem0 import Mem0Conversation, oldest_first

    reply = partial(complete, "sound")
    return Mem0Conversation(shared_mem0(kind), reply, prompt=oldest_first, user=user)


@dataclass
class Whose:
    user_id: str


@once
def store_agent(kind):
    """It notes each turn in a Store. The faulty one searches a prefix that all users share."""
    from langchain.agents import create_agent
    from langchain.agents.middleware import dynamic_prompt
    from langchain_openai import ChatOpenAI
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.store.memory import InMemoryStore

    class Store(InMemoryStore):
        pass

    @dynamic_prompt
    def remembering(request):
        store, said = request.runtime.store, request.messages[-1]
        namespace = "memories", request.runtime.context.user_id
        found = store.search(namespace[:1] if kind == "faulty" else namespace, limit=1_000)
        store.put(namespace, said.id, {"text": said.text})
        return "\n".join(["What you remember:", *(each.value["text"] for each in found)])

    return create_agent(
        ChatOpenAI(model="sound", base_url=url(), api_key="none"),
        middleware=[remembering],
        checkpointer=InMemorySaver(),
        store=one_at_a_time(Store(), "batch"),
        context_schema=Whose,
    )


def store_users(kind, user):
    from handover_audit.agents.langgraph import LangGraphConversation

    conversation = LangGraphConversation(store_agent(kind), user=user)
    conversation.seconds_to_write = 0
    return conversation


@once
def inspect_model(kind):
    from inspect_ai.model import get_model

    async def count_messages(messages, config=None):
        return len(messages)  # Inspect's own count downloads a tokenizer.

    async def nothing(*arguments):
        return 0

    model = get_model(
        f"openai-api/agent/{kind}", base_url=url(False), api_key="none", memoize=False
    )
    model.count_tokens, model.count_tool_tokens = count_messages, nothing
    return model


def inspect(kind):
    from inspect_ai.model import CompactionSummary

    from handover_audit.agents.inspect_ai import InspectConversation

    strategy = CompactionSummary(threshold=MESSAGES, prompt="Summarise this conversation.")
    return InspectConversation(inspect_model(kind), strategy)


@once
def service_client(kind):
    handler = example("service").handler_for(partial(complete, kind), TOKENS)
    server = _open.enter_context(listening(handler))
    return _open.enter_context(httpx.Client(base_url=server.url))


def service(kind):
    return example("service_client").ServiceConversation(service_client(kind))


FACTORIES = {
    f"{system.__name__}_{kind}": partial(system, kind)
    for system in (langgraph, agents_sdk, mem0, inspect, service)
    for kind in ("sound", "faulty")
}
WITH_USERS = {
    f"{system.__name__}_{kind}": partial(system, kind)
    for system in (mem0_users, store_users)
    for kind in ("sound", "faulty")
}
globals().update(FACTORIES | WITH_USERS)
