"""Audit the LangChain recipe on a real small model, and again with the sheet's middleware.

    python benchmarks/agent_loop.py OUT [THREADS]

Our engine answers behind a loopback server, as it is faster on a CPU than the usual ones.
"""

import os
import subprocess
import sys
from pathlib import Path

import anyio

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))
from real_agents import with_middleware  # noqa: E402
from stand_in import chat_response, serve  # noqa: E402

from handover_audit.engine import Request  # noqa: E402
from handover_audit.engine.chat import Chat  # noqa: E402
from handover_audit.engine.core import Engine  # noqa: E402
from handover_audit.tasks.inspect_ai.backend import Batcher  # noqa: E402

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
REPLY_TOKENS = 128
FLAGS = ["--only", "update_depth", "--variants", "buried", "--levels", "1", "--arms", "none"]


def main(out, threads="6"):
    engine = Engine.load(MODEL)
    chat, batcher = Chat(engine.tokenizer), Batcher(engine)

    def respond(request):
        asked = Request(chat.render(request["messages"]), max_tokens=REPLY_TOKENS)
        result = anyio.run(batcher.answer, asked)
        return 200, chat_response(result.text, result.prompt_tokens)

    recipe = (ROOT / "examples/agents/langgraph_agent.py").read_text()
    Path(out).mkdir(exist_ok=True)
    with serve(respond) as server:
        environment = os.environ | {"OPENAI_BASE_URL": server.url, "AGENT_MODEL": MODEL}
        for name, source in (("before", recipe), ("after", with_middleware(recipe))):
            (agent := Path(out, f"{name}.py")).write_text(source)
            command = [sys.executable, "-m", "handover_audit", "run", *FLAGS, "--threads", threads]
            command += ["--agent", f"{agent}:conversation", "--out", Path(out, name)]
            command += ["--max-connections", threads, "--timeout", "3600", "--log-prompts"]
            subprocess.run(command, env=environment, check=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
