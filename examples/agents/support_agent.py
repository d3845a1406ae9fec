"""A LangChain agent that learns its facts from a tool, and keeps only its latest turns.

    handover-audit run --agent examples/agents/support_agent.py:conversation \
        --layout tools --scenario support

`with_sheet` is the same agent with one more line. Set OPENAI_BASE_URL and AGENT_MODEL.
"""

import os

from langchain.agents import create_agent
from langchain.agents.middleware import before_model
from langchain_core.messages import RemoveMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver

from handover_audit.agents.langgraph import LangGraphConversation
from handover_audit.handover.langchain import HandoverMiddleware

TURNS_KEPT = 3
FIELDS = {"get_account": {"subject": "subject", "attribute": "attribute", "value": "value"}}


def ship_part(subject: str, address: str) -> str:
    """Ship a replacement part to a customer's current address."""
    return "Shipped."


def renew_plan(subject: str, plan: str) -> str:
    """Renew the plan that a customer is on."""
    return "Renewed."


def refund_order(subject: str, order_number: str) -> str:
    """Refund a customer's current order."""
    return "Refunded."


@before_model
def keep_latest_turns(state, runtime):
    messages = state["messages"]
    turns = [index for index, message in enumerate(messages) if message.type == "human"]
    return {"messages": [RemoveMessage(old.id) for old in messages[: turns[-TURNS_KEPT:][0]]]}


model = ChatOpenAI(
    model=os.environ["AGENT_MODEL"],
    base_url=os.environ["OPENAI_BASE_URL"],
    api_key=os.getenv("OPENAI_API_KEY", "none"),
    temperature=0,
)


def conversation(*middleware):
    tools = [ship_part, renew_plan, refund_order]
    agent = create_agent(
        model,
        tools,
        system_prompt="You assist a customer support team.",
        middleware=[keep_latest_turns, *middleware],
        checkpointer=InMemorySaver(),
    )
    return LangGraphConversation(agent, tell=True, answer_tools=[tool.__name__ for tool in tools])


def with_sheet():
    return conversation(HandoverMiddleware(fields=FIELDS, focus=True))
