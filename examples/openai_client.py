"""Keep a handover sheet beside a chat with any OpenAI-compatible server.

python examples/openai_client.py --model MODEL [--base-url URL]
"""

import argparse
import os

from openai import OpenAI
from openai.types.chat import ChatCompletionMessageParam

from handover_audit.handover.sheet import Sheet

# Each turn: what the user says, and the delivery address that your own records hold by then.
TURNS = [
    ("Ravi's parcel goes to 14 Alderfen Road.", "14 Alderfen Road"),
    ("He has moved, so make that 27 Marlwick Street.", "27 Marlwick Street"),
    ("Where should the courier take Ravi's parcel?", "27 Marlwick Street"),
]


def chat(client: OpenAI, model: str) -> None:
    sheet = Sheet()
    messages: list[ChatCompletionMessageParam] = []
    for said, address in TURNS:
        sheet.set("Ravi", "delivery address", address)
        messages.append({"role": "user", "content": said})
        # Only the request holds the sheet. The stored conversation stays as the user wrote it.
        response = client.chat.completions.create(model=model, messages=sheet.apply(messages))
        reply = response.choices[0].message.content or ""
        messages.append({"role": "assistant", "content": reply})
        print(f"User: {said}\nAssistant: {reply}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--base-url")
    options = parser.parse_args()
    key = os.getenv("OPENAI_API_KEY", "none")  # A local server needs none, but the client does.
    chat(OpenAI(base_url=options.base_url, api_key=key), options.model)
