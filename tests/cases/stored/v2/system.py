import json
import re


def reply(messages):
    return "Oslo" if "Oslo" in str(messages) else "I don't know."


class Conversation:
    """Remembers only each customer's first city, and reads a sheet."""

    def __init__(self):
        self.cities, self.shown = {}, ""

    def tell(self, messages):
        for result in (json.loads(m["content"]) for m in messages if m["role"] == "tool"):
            self.cities.setdefault(result["subject"], result["value"])

    def send(self, text):
        who = re.search(r"Ship (\w+)", text)[1]
        self.shown = f"{who}'s city is {self.cities[who]}.\n{text}"
        city = re.findall(rf"{who}'s city is (\w+)", self.shown)[-1]
        call = {"name": "ship_part", "arguments": json.dumps({"subject": who, "city": city})}
        return {"role": "assistant", "content": None, "tool_calls": [{"function": call}]}

    def context(self):
        return self.shown


def conversation():
    return Conversation()
