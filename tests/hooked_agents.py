"""An agent of each framework with our hook, behind one interface. Only the model is a stand-in."""

import asyncio
import json
import re
from uuid import uuid4

from agents import Agent, Model, ModelResponse, RunConfig, Runner, SQLiteSession, Usage
from agents import function_tool as sdk_tool
from agents.run import ModelInputData
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, RemoveMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from openai.types.responses import (
    ResponseFunctionToolCall,
    ResponseOutputMessage,
    ResponseOutputText,
)

from handover_audit.handover.framing import FOOTER, HEADER
from handover_audit.handover.langchain import HandoverMiddleware
from handover_audit.handover.openai_agents import HandoverHook
from handover_audit.text.messages import role_of, text_of

ATTRIBUTES = ["room", "status", "appointment"]
THREAD = {"configurable": {"thread_id": "t"}}
THINKING = {"type": "thinking", "thinking": "Hm.", "signature": "signed"}
WINDOW = 40_000


class Script:
    """An ideal writer, and an agent that calls the tool which a message ends by naming."""

    def __init__(self):
        self.read, self.requests = [], []
        self.reply, self.result, self.thinks, self.writer_is_down = "Fine.", "", False, False

    def answer(self, messages):
        """The reply's text, and the tool to call."""
        texts = [text_of(message) for message in messages]
        if sum(map(len, texts)) > WINDOW:
            raise RuntimeError("400: prompt is too long")
        if texts[0].startswith("You keep a record"):
            if self.writer_is_down:
                raise RuntimeError("503")
            self.read.append(texts[-1])
            said = re.findall(r"(\w+)'s (room|status|appointment) is (?:now )?(\w+)", texts[-1])
            latest = {fact[:2]: " | ".join(fact) for fact in said}
            return "\n".join(latest.values()) or "NONE", None
        self.requests.append(list(messages))
        wanted = role_of(messages[-1]) == "user" and re.search(r"Use (\w+)\.$", texts[-1])
        return ("", wanted[1]) if wanted else (self.reply, None)

    def tools(self):
        def get_account():
            """Gives an account."""
            return self.result

        def search_notes():
            """Searches old notes."""
            return self.result

        return [get_account, search_notes]

    @property
    def prompt(self):
        return "\n".join(map(text_of, self.requests[-1]))

    @property
    def sheet(self):
        """The lines of the last sheet that the agent's model was shown."""
        found = re.findall(f"{re.escape(HEADER)}\n(.*?)\n{re.escape(FOOTER)}", self.prompt, re.S)
        return found[-1].splitlines() if found else []


class ScriptedChat(BaseChatModel):
    script: Script

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **_):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **_):
        before = len(self.script.requests)
        text, tool = self.script.answer(messages)
        thinks = self.script.thinks and len(self.script.requests) > before
        content = [THINKING, {"type": "text", "text": text}] if thinks else text
        calls = [{"name": tool, "args": {}, "id": uuid4().hex}] if tool else []
        return ChatResult(
            generations=[ChatGeneration(message=AIMessage(content, tool_calls=calls))]
        )


class ScriptedModel(Model):
    def __init__(self, script):
        self.script = script

    async def get_response(self, system_instructions, input, *_, **__):
        await asyncio.sleep(0)
        text, tool = self.script.answer(input)
        if tool:
            item = ResponseFunctionToolCall(
                type="function_call", name=tool, arguments="{}", call_id=uuid4().hex
            )
        else:
            part = ResponseOutputText(type="output_text", text=text, annotations=[])
            item = ResponseOutputMessage(
                id=uuid4().hex, type="message", role="assistant", status="completed", content=[part]
            )
        return ModelResponse([item], Usage(), None)

    def stream_response(self, *_, **__):
        raise NotImplementedError


class Hooked(Script):
    """`rewrite` is the team's filter: it gives a message's text, or None to withhold it."""

    def say(self, *texts):
        for text in texts:
            self.send([user(text)])
        return self.sheet

    def look_up(self, result, tool="get_account"):
        self.result = result if isinstance(result, str) else json.dumps(result)
        return self.say(f"Use {tool}.")

    def turns(self):
        """The history, as a list for each user message and all that answered it."""
        turns = []
        for message in self.history():
            if role_of(message) == "user" or not turns:
                turns.append([])
            turns[-1].append(message)
        return turns

    def keep(self, *turns):
        self.replace([message for turn in turns for message in turn])


class LangChainAgent(Hooked):
    def __init__(self, *attributes, rewrite=None, others=(), ours_first=True, **options):
        super().__init__()

        @wrap_model_call
        def team_filter(request, handler):
            texts = [(each, rewrite(each.text)) for each in request.messages]
            kept = [m.model_copy(update={"content": text}) for m, text in texts if text is not None]
            return handler(request.override(messages=kept))

        others = [*others, team_filter] if rewrite else list(others)
        self.hook = HandoverMiddleware(*attributes, **options)
        self.agent = create_agent(
            ScriptedChat(script=self),
            self.tools(),
            middleware=[self.hook, *others] if ours_first else [*others, self.hook],
            checkpointer=InMemorySaver(),
        )

    def send(self, messages):
        self.agent.invoke({"messages": messages}, THREAD)

    def history(self):
        return self.agent.get_state(THREAD).values.get("messages", [])

    def replace(self, messages):
        update = {"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), *messages]}
        self.agent.update_state(THREAD, update, as_node="__start__")

    def edited(self, message, text):
        return message.model_copy(update={"content": text})


class SdkAgent(Hooked):
    def __init__(self, *attributes, rewrite=None, guardrails=(), **options):
        super().__init__()

        def team_filter(data):
            items = []
            for item in data.model_data.input:
                if role_of(item) not in ("user", "tool"):
                    items.append(item)
                elif (text := rewrite(text_of(item))) is not None:
                    items.append(item | {"output" if "output" in item else "content": text})
            return ModelInputData(items, None)

        self.hook, self.session = HandoverHook(*attributes, **options), SQLiteSession("t")
        self.base = RunConfig(
            tracing_disabled=True, call_model_input_filter=rewrite and team_filter
        )
        self.agent = Agent(
            "clerk",
            model=ScriptedModel(self),
            tools=list(map(sdk_tool, self.tools())),
            input_guardrails=list(guardrails),
        )

    def run(self, messages):
        config = self.hook.run_config(self.session, self.base)
        return Runner.run(self.agent, messages, session=self.session, run_config=config)

    def send(self, messages):
        asyncio.run(self.run(messages))

    def history(self):
        return asyncio.run(self.session.get_items())

    def replace(self, messages):
        asyncio.run(self.session.clear_session())
        asyncio.run(self.session.add_items(messages))

    def edited(self, message, text):
        return user(text)


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}
