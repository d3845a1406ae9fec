"""An application to audit: it keeps only the recent part of a chat, as many do.

    handover-audit run --app examples/app.py:reply

It calls smollm2:360m in Ollama. For another OpenAI-compatible server, set APP_BASE_URL and
APP_MODEL.
"""

import os

from openai import AsyncOpenAI

KEPT_MESSAGES = 21
BASE_URL = os.getenv("APP_BASE_URL", "http://localhost:11434/v1")
MODEL = os.getenv("APP_MODEL", "smollm2:360m")

client = AsyncOpenAI(base_url=BASE_URL, api_key=os.getenv("APP_API_KEY", "none"))


async def reply(messages):
    system = [message for message in messages if message["role"] == "system"]
    recent = [message for message in messages if message["role"] != "system"][-KEPT_MESSAGES:]
    response = await client.chat.completions.create(
        model=MODEL, messages=system + recent, temperature=0, max_tokens=256
    )
    return response.choices[0].message.content
