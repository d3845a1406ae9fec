"""An application to audit: it keeps only the recent part of a chat, as many do.

    handover-audit run --app examples/app.py:reply

Set APP_BASE_URL and APP_MODEL to the OpenAI-compatible server behind it.
"""

import os

from openai import AsyncOpenAI

KEPT_MESSAGES = 21

client = AsyncOpenAI(base_url=os.environ["APP_BASE_URL"], api_key=os.getenv("APP_API_KEY", "none"))


async def reply(messages):
    system = [message for message in messages if message["role"] == "system"]
    recent = [message for message in messages if message["role"] != "system"][-KEPT_MESSAGES:]
    response = await client.chat.completions.create(
        model=os.environ["APP_MODEL"], messages=system + recent, temperature=0, max_tokens=256
    )
    return response.choices[0].message.content
