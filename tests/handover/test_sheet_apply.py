import copy
import json
from types import SimpleNamespace

import pytest

from handover_audit.errors import InputError
from handover_audit.handover.framing import FOOTER, HEADER
from handover_audit.handover.placing import place
from handover_audit.handover.sheet import Sheet


def sheet_of(value, **options):
    sheet = Sheet(**options)
    sheet.set("Ravi", "locker", value)
    return sheet


def user(content):
    return {"role": "user", "content": content}


def text(words):
    return {"type": "text", "text": words}


IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
RESULT = {"type": "tool_result", "tool_use_id": "1", "content": "42"}
CALL = {"id": "1", "type": "function", "function": {"name": "f", "arguments": "{}"}}
USE = {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "f", "input": {}}]}
CONVERSATIONS = {
    "text": [{"role": "system", "content": "Be brief."}, user("Hi") | {"name": "ann"}],
    "blank": [user("")],
    "leading blank lines": [user("\n\nHi")],
    "parts": [user([IMAGE, text("What is this?") | {"cache_control": {"type": "ephemeral"}}])],
    "tool call": [
        user("Hi"),
        {"role": "assistant", "content": None, "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "1", "content": "42"},
    ],
    "tool result": [user("Hi"), USE, user([RESULT])],
    "tool result and text": [user("Hi"), USE, user([RESULT, RESULT, text("And?")])],
    "prefill": [user("Hi"), {"role": "assistant", "content": "Answer:"}],
    "header alone": [user(f"{HEADER}\nWhat does this line mean?")],
    "quoted sheet": [user(f"Is this right?\n{HEADER}\nMei's age is 3.\n{FOOTER}\n\nThanks")],
    "prose between markers": [user(f"{HEADER}\nOne.\n\nTwo.\n{FOOTER}\n\nWhy?")],
    "echoed by the model": [
        {"role": "assistant", "content": f"{HEADER}\nMei's age is 3.\n{FOOTER}\n\n"},
        user("Hi"),
    ],
}


@pytest.mark.parametrize("messages", CONVERSATIONS.values(), ids=CONVERSATIONS)
def test_a_sheet_is_replaced_and_nothing_else_changes(messages):
    original = copy.deepcopy(messages)
    first = sheet_of("kettle").apply(messages)
    stored = json.loads(json.dumps(first))
    second = sheet_of("lamp").apply(stored)
    assert (messages, stored) == (original, first)
    assert second == sheet_of("lamp").apply(original)
    assert json.dumps(second).count("Ravi's locker") == 1
    assert [message["role"] for message in second] == [message["role"] for message in original]
    assert Sheet().apply(second) == original


def test_the_sheet_moves_to_the_latest_user_message():
    sheet, reply = sheet_of("lamp"), {"role": "assistant", "content": "Hello"}
    messages = [*sheet.apply([user("Hi")]), reply, user("And?")]
    assert sheet.apply(messages) == [user("Hi"), reply, user(f"{sheet.render()}\n\nAnd?")]


def test_tool_results_stay_first():
    placed = place(CONVERSATIONS["tool result and text"], "Note")
    assert placed[-1] == user([RESULT, RESULT, text("Note\n\n"), text("And?")])


def test_the_responses_api_gets_its_own_kind_of_part():
    placed = place([user([{"type": "input_text", "text": "Hi"}])], "Note")
    assert [part["type"] for part in placed[0]["content"]] == ["input_text", "input_text"]


def test_a_sheet_is_found_after_text_was_turned_into_parts():
    sent = sheet_of("lamp").apply([user("Hi")])[0]["content"]
    assert Sheet().apply([user([text(sent)])]) == [user([text("Hi")])]


def test_a_clients_reply_object_is_passed_on():
    reply = SimpleNamespace(role="assistant", content="Hello")
    assert sheet_of("lamp").apply([user("Hi"), reply, user("And?")])[1] is reply


def test_the_gate_sees_the_users_words_and_no_sheet_or_tool_result():
    seen = []
    gate = SimpleNamespace(select=lambda message, sheet: seen.append(message) or sheet.facts)
    sheet = sheet_of("lamp", focus=gate)
    sheet.apply(sheet.apply(CONVERSATIONS["tool result"]))
    assert seen == ["Hi", "Hi"]


@pytest.mark.parametrize(
    "messages", ["Hi", user("Hi"), [], [user(None)], [SimpleNamespace(role="user", content="Hi")]]
)
def test_a_request_with_no_usable_user_message_is_refused(messages):
    with pytest.raises(InputError):
        sheet_of("lamp").apply(messages)
