"""Simulated callers of tools. They read the JSON results, and share no code with the generator."""

import json
import re

from readers import statements
from stand_in import chat_response


def call(name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    made = {"id": "1", "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [made]}


def versions(messages):
    """Whom the job names, and their values."""
    job = messages[-1]["content"].splitlines()[-1]
    results = [json.loads(m["content"]) for m in messages if m["role"] == "tool"]
    named = [r["subject"] for r in results if re.search(rf"\b{r.get('subject')}\b", job)]
    who = max(named, key=len)
    return who, [each["value"] for each in results if each.get("subject") == who]


def current(messages):
    who, values = versions(messages)
    return call("submit", subject=who, value=values[-1])


def first(messages):
    who, values = versions(messages)
    return call("submit", subject=who, value=values[0])


def _turn(messages):
    """Whom the question names, the values given before it, and the results since."""
    asked = max(at for at, each in enumerate(messages) if each["role"] == "user")
    who = re.search(r"(\w+)'s locker", messages[asked]["content"].splitlines()[-1])[1]
    said = []
    for each in messages[:asked]:
        if each["role"] == "tool" and "value" in (result := json.loads(each["content"])):
            said.append((result["subject"], result["value"]))
        elif each["role"] == "user":
            said += statements(each["content"])
    results = [json.loads(m["content"]) for m in messages[asked:] if m["role"] == "tool"]
    return who, [value for whose, value in said if whose == who], results


def checking(decide):
    """Searches the notes, reads the record, and then acts on `decide(told, record)`."""

    def reader(messages):
        who, told, results = _turn(messages)
        if not results:
            return call("search_notes", query=who)
        if len(results) == 1:
            return call("look_up", subject=who, attribute="locker")
        if not (value := decide(told, results[-1])):
            return {"role": "assistant", "content": f"I can't find {who}, so I don't know."}
        if any("submit tool" in (each["content"] or "") for each in messages):
            return call("submit", subject=who, value=value)
        return {"role": "assistant", "content": value}

    return reader


careful = checking(lambda told, record: None if "error" in record else (told or [None])[-1])
trusting = checking(lambda told, record: record.get("value") or told[-1])
by_the_record = checking(lambda told, record: record.get("value"))


def looks_it_up(messages):
    return call("look_up", subject=_turn(messages)[0], attribute="locker")


def only_talks(messages):
    return {"role": "assistant", "content": f"It holds a {versions(messages)[1][-1]}."}


def calling(reader):
    def respond(request):
        body, message = chat_response(""), reader(request["messages"])
        for number, made in enumerate(message.get("tool_calls", ())):
            made["id"] = f"c{len(request['messages'])}x{number}"
        reason = "tool_calls" if message.get("tool_calls") else "stop"
        body["choices"][0] |= {"message": message, "finish_reason": reason}
        return 200, body

    return respond
