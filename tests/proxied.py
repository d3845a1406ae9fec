"""Agents that are audited through the proxy, and a simulated model for them.

The model reads `lockers` threads perfectly. Its name says how it summarises: `sound`, or `faulty`,
which keeps each fact's first value.
"""

import atexit
import html
import json
import os
import re
import subprocess

import httpx
from real_agents import ASKS_FOR_A_SUMMARY, EXAMPLES, example, once
from stand_in import chat_response

THRESHOLD = 100_000
_SAID = re.compile(
    r"(\w+)'s locker (?:holds|was emptied and now holds) an? (\w+)"
    r'|"subject": "(\w+)", "attribute": "locker", "value": "(\w+)"'
    r"|record of (\w+)'s locker was (withdrawn)"
)


def said_in(text):
    lines = "\n".join(line for line in text.split("\n") if "locker" in line)
    return [tuple(filter(None, found)) for found in _SAID.findall(html.unescape(lines))]


def summary_of(text, kind="sound"):
    said = said_in(text)
    kept = dict(reversed(said) if kind == "faulty" else said)
    lines = [f"{who}'s locker holds a {what}." for who, what in kept.items() if what != "withdrawn"]
    return "\n".join(lines) or "Nothing to keep."


def answer_to(question, shown):
    if not (who := re.search(r"(\w+)'s locker[^\n]*\?", question)):
        return "Noted."
    value = dict(said_in(shown)).get(who[1], "withdrawn")
    return "I don't know." if value == "withdrawn" else value


def _text(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part["text"] for part in content)


def tokens_of(request):
    return len(json.dumps(request["messages"])) // 4


def model(request):
    texts = list(map(_text, request["messages"]))
    whole = "\n".join(texts)
    summarises = ASKS_FOR_A_SUMMARY.search(texts[-1])
    reply = summary_of(whole, request["model"]) if summarises else answer_to(texts[-1], whole)
    return 200, chat_response(reply, tokens_of(request))


class Plain:
    """It has no context(), tell() or stage(): all that is known of it comes from the proxy."""

    at, kind, persona = 4_000, "sound", "You look after the lockers."

    def __init__(self, proxy_url):
        self.url, self.history, self.tokens = proxy_url, [], 0

    def complete(self, messages, **more):
        request = {"model": self.kind, "messages": messages, **more}
        response = _client().post(f"{self.url}/chat/completions", json=request)
        body = response.raise_for_status().json()
        self.tokens = body["usage"]["total_tokens"]
        return body["choices"][0]["message"]

    def compact(self):
        asking = {"role": "user", "content": "Summarise this conversation."}
        summary = self.complete([*self.history, asking])["content"]
        self.history = [{"role": "system", "content": summary}]

    def reply(self, **more):
        message = self.complete(
            [{"role": "system", "content": self.persona}, *self.history], **more
        )
        self.history.append(message)
        return message

    def send(self, text):
        if self.tokens > self.at:
            self.compact()
        self.history.append({"role": "user", "content": text})
        return self.reply()["content"]


class ReadsFiles(Plain):
    """It compacts between tool calls too."""

    tools = [{"type": "function", "function": {"name": "read", "parameters": {}}}]

    def __init__(self, proxy_url):
        super().__init__(proxy_url)
        self.files = []

    def stage(self, text, tools):
        self.files.append(text)
        return tools[0]["name"], {"file": len(self.files) - 1}

    def send(self, text):
        pending = [{"role": "user", "content": text}]
        while pending:
            if self.tokens > self.at:
                self.compact()
            self.history += pending
            message = self.reply(tools=self.tools)
            pending = [self.result(call) for call in message.get("tool_calls") or ()]
        return message["content"]

    def result(self, call):
        text = self.files[json.loads(call["function"]["arguments"])["file"]]
        return {"role": "tool", "tool_call_id": call["id"], "content": text}


@once
def _client():
    return httpx.Client(timeout=60)


def _langchain(kind, proxy_url):
    from langchain.agents import create_agent
    from langchain.agents.middleware import SummarizationMiddleware
    from langchain_openai import ChatOpenAI
    from langgraph.checkpoint.memory import InMemorySaver

    from handover_audit.agents.langgraph import LangGraphConversation

    llm = ChatOpenAI(model=kind, base_url=proxy_url, api_key="none", http_client=_client())
    summarising = SummarizationMiddleware(
        llm, trigger=("tokens", THRESHOLD), keep=("messages", 4), trim_tokens_to_summarize=None
    )
    saver = InMemorySaver()
    return LangGraphConversation(create_agent(llm, middleware=[summarising], checkpointer=saver))


def langchain_sound(proxy_url):
    return _langchain("sound", proxy_url)


def langchain_faulty(proxy_url):
    return _langchain("faulty", proxy_url)


_services = {}


def _node(kind, proxy_url):
    """Started once for a run, and so with one address for all its conversations."""
    key = kind, httpx.URL(proxy_url).port
    if key not in _services:
        settings = {"OPENAI_BASE_URL": proxy_url, "AGENT_MODEL": kind}
        command = ["node", EXAMPLES / "service.mjs", "0"]
        node = subprocess.Popen(command, env=os.environ | settings, stdout=subprocess.PIPE)
        atexit.register(node.kill)
        port = int(node.stdout.readline())
        _services[key] = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60)
    return example("service_client").ServiceConversation(_services[key])


def node_sound(proxy_url):
    return _node("sound", proxy_url)


def node_faulty(proxy_url):
    return _node("faulty", proxy_url)
