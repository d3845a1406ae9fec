"""Audit a LangChain agent on a real small model, and again with the sheet's middleware.

    python benchmarks/agent_loop.py OUT [THREADS] [facts|fields|writer]

The facts come from a record, from a tool's results, or from the model's reading of the prose.
Our engine answers behind a loopback server, as it is faster on a CPU than the usual ones.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from uuid import uuid4

import anyio

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))
from real_agents import EXAMPLES, with_middleware  # noqa: E402
from stand_in import chat_response, serve  # noqa: E402

from handover_audit.engine import Request  # noqa: E402
from handover_audit.engine.chat import Chat  # noqa: E402
from handover_audit.engine.core import Engine  # noqa: E402
from handover_audit.tasks.inspect_ai.backend import Batcher  # noqa: E402

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
REPLY_TOKENS, ARGUMENT_TOKENS = 128, 16
FLAGS = ["--only", "update_depth", "--levels", "1", "--arms", "none", "--gate", "--log-prompts"]
CELLS = {
    "fields": ["--layout", "tools", "--scenario", "support", "--variants", "plain", "--facts", "3"],
    "facts": ["--scenario", "lockers", "--variants", "buried"],
    "writer": ["--scenario", "lockers", "--variants", "buried"],
}


def forced_call(ask, prompt, tools):
    """As with a server's guided decoding: the JSON is ours, the tool and its values the model's."""
    functions = {tool["function"]["name"]: tool["function"] for tool in tools}
    prompt += '<tool_call>{"name": "'
    scores = ask(Request(prompt, choices=tuple(functions))).scores
    name = max(zip(functions, scores, strict=True), key=lambda pair: pair[1].logprob)[0]
    prompt, arguments = f'{prompt}{name}", "arguments": {{', {}
    for argument in functions[name]["parameters"]["properties"]:
        prompt += f'"{argument}": "'
        arguments[argument] = ask(Request(prompt, max_tokens=ARGUMENT_TOKENS, stop=('"',))).text
        prompt += f'{arguments[argument]}", '
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"id": uuid4().hex, "type": "function", "function": function}


def agents(source, out):
    recipes = {
        "facts": ROOT / "benchmarks/record_agent.py",
        "fields": EXAMPLES / "support_agent.py",
    }
    if recipe := recipes.get(source):
        return {"before": f"{recipe}:conversation", "after": f"{recipe}:with_sheet"}
    recipe = EXAMPLES / "langgraph_agent.py"
    (changed := Path(out, "after.py")).write_text(with_middleware(recipe.read_text()))
    return {"before": f"{recipe}:conversation", "after": f"{changed}:conversation"}


def main(out, threads="36", source="fields"):
    engine = Engine.load(MODEL)
    chat, batcher = Chat(engine.tokenizer), Batcher(engine)

    def ask(request):
        return anyio.run(batcher.answer, request)

    def respond(request):
        messages = [
            message | {"content": message["content"] or ""} for message in request["messages"]
        ]
        prompt = chat.render(messages, tools := request.get("tools", ()))
        if not tools:
            result = ask(Request(prompt, max_tokens=REPLY_TOKENS))
            return 200, chat_response(result.text, result.prompt_tokens)
        response = chat_response("", finish_reason="tool_calls")
        response["choices"][0]["message"]["tool_calls"] = [forced_call(ask, prompt, tools)]
        return 200, response

    Path(out).mkdir(exist_ok=True)
    with serve(respond) as server:
        environment = os.environ | {"OPENAI_BASE_URL": server.url, "AGENT_MODEL": MODEL}
        for name, agent in agents(source, out).items():
            command = [sys.executable, "-m", "handover_audit", "run", *FLAGS, *CELLS[source]]
            command += ["--agent", agent, "--threads", threads, "--out", Path(out, name)]
            command += ["--max-connections", "6", "--timeout", "3600"]
            ended = subprocess.run(command, env=environment, check=False)
            print(f"{name}: the gate's exit code is {ended.returncode}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
