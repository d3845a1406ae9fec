"""A LangChain agent that summarises old turns.

    handover-audit run --agent examples/agents/langgraph_agent.py:conversation

It calls smollm2:360m in Ollama, unless you set OPENAI_BASE_URL and AGENT_MODEL. AGENT_COMPACT_AT
is in tokens.
"""

import os

from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver

from handover_audit.agents.langgraph import LangGraphConversation

COMPACT_AT = int(os.getenv("AGENT_COMPACT_AT", "400"))

model = ChatOpenAI(
    model=os.getenv("AGENT_MODEL", "smollm2:360m"),
    base_url=os.getenv("OPENAI_BASE_URL", "http://localhost:11434/v1"),
    api_key=os.getenv("OPENAI_API_KEY", "none"),
    temperature=0,
    max_tokens=256,
)
agent = create_agent(
    model,
    system_prompt="You are a helpful assistant.",
    middleware=[
        SummarizationMiddleware(model, trigger=("tokens", COMPACT_AT), keep=("messages", 4))
    ],
    checkpointer=InMemorySaver(),
)


def conversation():
    return LangGraphConversation(agent, tell=True)
