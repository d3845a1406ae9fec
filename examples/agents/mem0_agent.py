"""A model that remembers through mem0, with one store in memory for all its users.

    handover-audit run --agent examples/agents/mem0_agent.py:conversation

Set OPENAI_BASE_URL, AGENT_MODEL, AGENT_EMBEDDER and AGENT_DIMENSIONS, the size of its vectors.
AGENT_EMBEDDER_URL is for an embedder on another server. AGENT_TOP_K memories reach the prompt.
"""

import os
import tempfile
import threading
from inspect import ismethod

# mem0 reads both when it is imported.
folder = tempfile.TemporaryDirectory()
os.environ.setdefault("MEM0_DIR", folder.name)
os.environ.setdefault("MEM0_TELEMETRY", "False")

from mem0 import Memory  # noqa: E402
from openai import OpenAI  # noqa: E402
from qdrant_client import QdrantClient  # noqa: E402

from handover_audit.agents.mem0 import Mem0Conversation  # noqa: E402


class LocalQdrant(QdrantClient):
    """Conversations run on threads of their own, and a local Qdrant takes one call at a time."""

    lock = threading.RLock()

    def __getattribute__(self, name):
        found = super().__getattribute__(name)

        def locked(*arguments, **options):
            with LocalQdrant.lock:
                return found(*arguments, **options)

        return locked if ismethod(found) and not name.startswith("_") else found


URL, MODEL = os.environ["OPENAI_BASE_URL"], os.environ["AGENT_MODEL"]
KEY = os.getenv("OPENAI_API_KEY", "none")
CONFIG = {
    "llm": {
        "provider": "openai",
        "config": {"model": MODEL, "openai_base_url": URL, "api_key": KEY, "temperature": 0},
    },
    "embedder": {
        "provider": "openai",
        "config": {
            "model": os.environ["AGENT_EMBEDDER"],
            "openai_base_url": os.getenv("AGENT_EMBEDDER_URL", URL),
            "api_key": KEY,
        },
    },
    "vector_store": {
        "provider": "qdrant",
        "config": {
            "client": LocalQdrant(":memory:"),
            "path": ":memory:",
            "embedding_model_dims": int(os.environ["AGENT_DIMENSIONS"]),
        },
    },
    "history_db_path": ":memory:",
}
memory = Memory.from_config(CONFIG)
client = OpenAI(base_url=URL, api_key=KEY)


def reply(messages):
    response = client.chat.completions.create(
        model=MODEL, messages=messages, temperature=0, max_tokens=256
    )
    return response.choices[0].message


def conversation(user=None):
    return Mem0Conversation(memory, reply, user=user, top_k=int(os.getenv("AGENT_TOP_K", "20")))
