import copy
import cProfile
import json
import pstats
from pathlib import Path

import pytest
from langchain_core.messages import AIMessage, HumanMessage

from handover_audit import Sheet
from handover_audit.handover.changes import source_of

OLD, NEW = "Tom's blood thinner is warfarin.", "Tom's blood thinner is now apixaban."
SAFETY_CASES = Path(__file__).parents[1] / "cases" / "sheet-safety-pruning.json"
STUB = "(Tom's earlier blood thinner is left out.)"


def switched(old_source=None, new_source=None):
    sheet = Sheet()
    sheet.set("Tom", "blood thinner", "warfarin", source=old_source and source_of(old_source))
    sheet.set("Tom", "allergy", "latex")
    sheet.set("Rosa", "blood thinner", "warfarin")
    sheet.set("Tom", "blood thinner", "apixaban", source=new_source and source_of(new_source))
    return sheet


def chat(*turns):
    roles = ["user", "assistant"] * len(turns)
    return [{"role": role, "content": turn} for role, turn in zip(roles, turns, strict=False)]


@pytest.mark.parametrize("old", [OLD, "Tom takes warfarin.", "Noted: Tom is on Warfarin."])
def test_a_superseded_statement_gives_way_to_a_note(old):
    messages = chat(old, old, NEW, "OK", "Well?")
    original = copy.deepcopy(messages)
    assert switched().prune(messages) == chat(STUB, STUB, NEW, "OK", "Well?")
    assert messages == original


@pytest.mark.parametrize("sourced", [False, True])
@pytest.mark.parametrize("case", json.loads(SAFETY_CASES.read_text("utf-8")))
def test_a_sentence_that_says_more_stays_even_if_the_old_value_came_from_it(case, sourced):
    sheet, said = Sheet(), case["must_stay"]
    sheet.set("Tom", case["attribute"], case["old"], source=source_of(said) if sourced else None)
    sheet.set("Tom", case["attribute"], case["new"])
    plain = f"Tom's {case['attribute']} is {case['old']}."
    rest = (f"Tom's {case['attribute']} is {case['new']}.", "OK", "Well?")
    note = f"(Tom's earlier {case['attribute']} is left out.)"
    assert sheet.prune(chat(said, plain, *rest)) == chat(said, note, *rest)


def test_the_work_grows_with_the_history_and_no_faster():
    def calls(subjects):
        sheet, said = Sheet(), []
        for value in ("warfarin", "apixaban"):
            for number in range(subjects):
                sheet.set(f"Patient{number}", "blood thinner", value)
                said += [f"Patient{number}'s blood thinner is {value}.", "OK"]
        with cProfile.Profile() as profile:
            left = sheet.prune(chat(*said, "Well?"))
        assert "warfarin" not in str(left)
        return pstats.Stats(profile).total_calls

    calls(2)
    assert calls(400) < 4.5 * calls(100)


@pytest.mark.parametrize(
    "said",
    [
        "Rosa's blood thinner is warfarin.",
        "Tom and Rosa take warfarin.",
        "Tom takes warfarin and reacts to latex.",
        "Tom takes warfarin and he is diabetic.",
        "Tom takes warfarin because of a valve.",
        "Is Tom on warfarin?",
        "Tom once bled on warfarin.",
        "Tom takes warfarin with his evening insulin.",
        "Tom went from warfarin to apixaban.",
        "Tom's blood thinner is no longer warfarin. It is now apixaban.",
        "Tom takes warfarin. It gave him a bleed.",
        "Tom does not take warfarin.",
        "Tom Lindqvist takes warfarin.",
        "Warfarin was first sold as rat poison.",
    ],
)
def test_whatever_says_more_stays(said):
    messages = chat(said, "OK", NEW, "OK", "Well?")
    assert switched().prune(messages) == messages


def test_a_later_remark_on_the_old_value_stays():
    bleed = "Tom had a bleed on warfarin."
    assert switched().prune(chat(OLD, "OK", bleed, "OK", NEW)) == chat(STUB, "OK", bleed, "OK", NEW)


def test_a_change_back_that_the_sheet_missed_stays():
    messages = chat(NEW, "OK", OLD, "OK", "Well?")
    assert switched().prune(messages) == messages
    assert switched(new_source=NEW).prune(messages[2:]) == messages[2:]


def test_a_doubted_fact_is_left_alone():
    sheet, messages = switched(), chat(OLD, "OK", NEW, "OK", "Well?")
    sheet.doubt("Tom", "blood thinner")
    assert sheet.prune(messages) == messages


def test_a_source_finds_a_statement_that_names_nobody():
    messages = chat("Tom is in.", "Good.", "He takes warfarin.", "OK", NEW, "OK", "Well?")
    assert switched().prune(messages) == messages
    assert switched("He takes warfarin.", NEW).prune(messages) == chat(
        "Tom is in.", "Good.", STUB, "OK", NEW, "OK", "Well?"
    )


@pytest.mark.parametrize("gap", ["\n", " "])
def test_one_long_message_loses_its_stale_lines(gap):
    kept = ["Rain fell.", "Tom's allergy is latex.", NEW]
    message = gap.join([kept[0], OLD, *kept[1:]]) + "\n\nWell?"
    assert switched().prune(chat(message)) == chat(message.replace(OLD, STUB))


@pytest.mark.parametrize("latest", [OLD, f"{OLD} Please note that."])
def test_the_latest_message_may_be_news(latest):
    assert switched().prune(chat("Hi", "Hello", latest)) == chat("Hi", "Hello", latest)


def test_the_statement_that_ended_a_value_stays():
    sheet = switched()
    sheet.discard("Tom", "allergy", "latex")
    rest = ("Tom's allergy is not latex after all.", "OK", "Well?")
    assert sheet.prune(chat("Tom's allergy is latex.", "OK", *rest)) == chat(
        "(Tom's earlier allergy is left out.)", "OK", *rest
    )


@pytest.mark.parametrize(
    ("result", "left"),
    [
        ({"name": "Tom", "blood_thinner": "warfarin", "bed": 4}, {"name": "Tom", "bed": 4}),
        (
            {"Tom": {"bloodThinner": ["warfarin"]}, "Rosa": {"bloodThinner": ["warfarin"]}},
            {"Tom": {"bloodThinner": []}, "Rosa": {"bloodThinner": ["warfarin"]}},
        ),
        (
            [{"subject": "Tom", "attribute": "blood thinner", "value": "warfarin"}],
            [{"subject": "Tom", "attribute": "blood thinner"}],
        ),
        (
            {"name": "Tom", "mother": {"blood_thinner": "warfarin"}},
            {"name": "Tom", "mother": {"blood_thinner": "warfarin"}},
        ),
        ({"note": OLD, "id": 1}, {"id": 1}),
        ({"name": "Tom", "never_give": "warfarin"}, {"name": "Tom", "never_give": "warfarin"}),
    ],
)
def test_a_json_result_loses_its_stale_field_and_keeps_its_call(result, left):
    def conversation(data):
        call = {"role": "assistant", "content": None, "tool_calls": [{"id": "c"}]}
        tool = {"role": "tool", "tool_call_id": "c", "content": json.dumps(data)}
        return [*chat("Look."), call, tool, {"role": "assistant", "content": "OK"}, *chat(NEW)]

    assert switched().prune(conversation(result)) == conversation(left)


def test_a_reply_that_calls_a_tool_is_never_dropped():
    call = AIMessage("OK", tool_calls=[{"id": "c", "name": "f", "args": {}}])
    pruned = switched().prune([HumanMessage(OLD), call, HumanMessage(NEW)])
    assert pruned == [HumanMessage(STUB), call, HumanMessage(NEW)]
