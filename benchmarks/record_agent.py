"""A LangChain agent that keeps its whole history, with and without `facts=`, for agent_loop.py."""

import os
import re

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver

from handover_audit.agents.langgraph import LangGraphConversation
from handover_audit.handover.langchain import HandoverMiddleware

model = ChatOpenAI(
    model=os.environ["AGENT_MODEL"],
    base_url=os.environ["OPENAI_BASE_URL"],
    api_key="none",
    temperature=0,
)


def database(conversation):
    """Stands in for a team's own record, and so is always right."""
    said = "\n".join(message.text for message in conversation.messages if message.type == "human")
    held = re.findall(r"(\w+)'s locker (?:was emptied and now )?holds an? (\w+)\.", said)
    return {subject: {"locker": value} for subject, value in held}


def conversation(*middleware):
    agent = create_agent(model, [], middleware=list(middleware), checkpointer=InMemorySaver())
    return LangGraphConversation(agent, tell=True)


def with_sheet():
    return conversation(HandoverMiddleware(facts=database, focus=True))
