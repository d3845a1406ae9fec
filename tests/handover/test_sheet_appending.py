"""When `append_only` adds a sheet, and what that sheet says."""

import sys
from types import SimpleNamespace

import pytest
from harnesses import probes

from handover_audit import Sheet
from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.probes import Prompt
from handover_audit.datasets_gen.scenarios import load_scenario


class Chat:
    def __init__(self, **options):
        self.sheet, self.messages = Sheet(**options), []
        self.sheet.set("Ravi", "locker", "kettle")
        self.sheet.set("Mei", "locker", "lamp")

    def say(self, text="Hi", **options):
        """The lines of the sheet that came with the message."""
        asked = [*self.messages, {"role": "user", "content": text}]
        sent = self.sheet.apply(asked, append_only=True, **options)
        assert sent[:-1] == self.messages
        self.messages = [*sent, {"role": "assistant", "content": "OK"}]
        return self.sheet.frame.lines_in(sent[-1]["content"].removesuffix(text))


def by_name(message, sheet):
    return [key for key in sheet.facts if key[0] in message]


def test_a_sheet_comes_with_news_or_when_the_last_is_far_back():
    chat = Chat()
    assert chat.say() == ["Mei's locker is lamp.", "Ravi's locker is kettle."]
    assert chat.say("word " * 400) == []
    assert len(chat.say("word " * 500)) == 2
    assert chat.say() == []
    assert len(chat.say(far_back=1)) == 2


def test_a_value_that_returns_is_news():
    chat = Chat()
    for value in ("kettle", "drum", "kettle"):
        chat.sheet.set("Ravi", "locker", value)
        assert f"Ravi's locker is {value}." in chat.say()


@pytest.mark.parametrize(
    ("change", "line"),
    [
        (("set", "drum"), "Ravi's locker is drum."),
        (("add", "drum"), "Ravi's locker is kettle, drum."),
        (("remove",), "Ravi's locker is no longer on record."),
        (("doubt",), "Unconfirmed, may have changed: Ravi's locker is kettle."),
    ],
)
def test_what_an_older_sheet_asserts_is_corrected_even_out_of_focus(change, line):
    chat = Chat(focus=SimpleNamespace(select=by_name))
    chat.say("Ravi?")
    getattr(chat.sheet, change[0])("Ravi", "locker", *change[1:])
    assert (chat.say("Hm"), chat.say("Hm")) == (["Mei's locker is lamp.", line], [])
    chat.sheet.set("Ravi", "locker", "kettle")
    assert chat.say("Hm") == ["Mei's locker is lamp.", "Ravi's locker is kettle."]


def test_with_no_news_only_a_pointer_that_moved_is_added():
    chat = Chat(focus=SimpleNamespace(select=by_name))
    mei, ravi = "Mei's locker is lamp.", "Ravi's locker is kettle."
    assert [chat.say(text) for text in ("Ravi?", "Ravi?", "Mei?", "Hm", "Ravi?")] == [
        [mei, ravi, ravi],
        [],
        [mei],
        [],
        [ravi],
    ]
    assert [each["content"] for each in Sheet().apply(chat.messages)[:5:4]] == ["Ravi?", "Mei?"]


def test_a_sheet_rebuilt_without_its_history_withdraws_lines_that_it_does_not_know():
    chat = Chat()
    chat.say()
    chat.sheet = Sheet()
    chat.sheet.set("Mei", "locker", "drum")
    assert chat.say() == ["Mei's locker is drum.", "No longer on record: Ravi's locker is kettle."]
    assert chat.say() == []
    chat.sheet.set("Ravi", "locker", "kettle")
    assert "Ravi's locker is kettle." in chat.say()


def test_a_loaded_sheet_does_not_withdraw_the_line_that_a_fact_is_gone(tmp_path):
    chat = Chat()
    chat.say()
    chat.sheet.remove("Ravi", "locker")
    chat.say()
    chat.sheet.save(tmp_path / "sheet.json")
    chat.sheet = Sheet.load(tmp_path / "sheet.json")
    assert chat.say() == ["Mei's locker is lamp.", "No longer on record: Ravi's locker is kettle."]


def test_the_note_that_lines_are_left_out_is_no_fact():
    chat = Chat(focus=SimpleNamespace(select=by_name, note="(mehr)"), token_limit=6)
    assert (chat.say(), chat.say()) == (["Mei's locker is lamp.", "(mehr)"], [])


def steps_of(work):
    """How many Python and C functions it calls, after a first run has filled any caches."""
    work()
    events = []
    sys.setprofile(lambda frame, event, _: events.append(event))
    try:
        work()
    finally:
        sys.setprofile(None)
    return len(events)


@pytest.mark.parametrize("wording", ["{subject} has {value}.", "{value} is with {subject}."])
def test_appending_is_linear_in_the_history(wording):
    def steps(turns):
        sheet, messages = Sheet({"tool": wording}), []
        for turn in range(turns):
            one = Sheet({"tool": wording})
            one.set(f"P{turn:03}", "tool", "saw")
            messages += one.apply([{"role": "user", "content": "Hi"}])
            sheet.set(f"P{turn:03}", "tool", "drill")
        return steps_of(lambda: sheet.apply(messages, append_only=True))

    assert steps(400) < 4.1 * steps(100)


def test_the_arm_is_linear_in_the_thread():
    def steps_a_change(changes):
        options = {"variants": "plain", "levels": changes, "threads": 1, "questions": 1}
        (probe,) = probes(only="update_depth", arms="append_only", layout="chat", **options)
        prompt = Prompt.of(probe, load_scenario("lockers"))
        work = steps_of(lambda: ARMS["append_only"].apply(prompt, []))
        return work / len(prompt.content.statements)

    assert steps_a_change(160) < 1.2 * steps_a_change(40)
