import asyncio
import json
from datetime import date, datetime
from itertools import cycle
from pathlib import Path

import jsonschema
import pytest
from langchain_core.messages import HumanMessage

from handover_audit.datasets_gen.scenarios import load_scenario
from handover_audit.errors import InputError
from handover_audit.handover import Change, SheetWriter
from handover_audit.handover.changes import source_of
from handover_audit.handover.framing import fill
from handover_audit.handover.sheet import Sheet
from handover_audit.handover.writer.checks import NOT_KNOWN

SAFETY_CASES = Path(__file__).parents[1] / "cases" / "sheet-safety-writer.json"
STATINS = {"atorvastatin": ["Lipitor"], "simvastatin": [], "pravastatin": []}
MESSAGE = "Ravi moved from Leeds to New York. He swapped simvastatin for Lipitor. Mei is in Bath."


def asserted(sheet):
    return {key: text for key, text in sheet.facts.items() if key not in sheet.doubted}


def turns(*lines):
    """ "A: " opens an assistant's turn, and "T: " a tool's."""
    roles = {"A: ": "assistant", "T: ": "tool"}
    return [
        {"role": roles.get(line[:3], "user"), "content": line[3:] if line[:3] in roles else line}
        for line in lines
    ]


@pytest.fixture
def writer():
    sheet = Sheet()
    sheet.set("Ravi", "city", "Leeds")
    return SheetWriter(sheet, ["city", "statin"], values={"statin": STATINS}, speaker="user")


@pytest.mark.parametrize(
    ("reply", "changes"),
    [
        ("Ravi | city | New York", [("Ravi", "city", "New York")]),
        ("- ravi's | City | New York.", [("Ravi", "city", "New York")]),
        ("<think>a | b</think>\n```\nMei|city|Bath\n```", [("Mei", "city", "Bath")]),
        ("<|channel>thought\nMei | city | Leeds<channel|>Mei|city|Bath", [("Mei", "city", "Bath")]),
        ("Mei | city | Leeds\n</think>\nMei | city | Bath", [("Mei", "city", "Bath")]),
        (
            "Ravi | city | New York\n[THINK]And Mei?[/THINK]Mei | city | Bath",
            [("Ravi", "city", "New York"), ("Mei", "city", "Bath")],
        ),
        ("Ravi | statin | Lipitor", [("Ravi", "statin", "atorvastatin")]),
        ("user | city | Bath", [("user", "city", "Bath")]),
        (
            "Ravi | city | REMOVED\nMei | city | Bath",
            [("Ravi", "city", None), ("Mei", "city", "Bath")],
        ),
        ("I | city | Bath", [("user", "city", "Bath")]),
        ("Mei's city | city | Bath", [("Mei", "city", "Bath")]),
        ("1. Mei | city | Bath", [("Mei", "city", "Bath")]),
        (
            "Here:\n| name | attribute | value |\n|-|-|-|\n| Mei | city | Bath |",
            [("Mei", "city", "Bath")],
        ),
        ("Sure, here it is: Mei | city | Bath\nAnything else?", [("Mei", "city", "Bath")]),
        (
            'Sure:\n{"changes": [{"name": "Mei", "attribute": "city", "value": "Bath"}]}\nDone.',
            [("Mei", "city", "Bath")],
        ),
        ("None.", []),
        ("[]", []),
    ],
)
def test_a_usable_reply_is_applied(writer, reply, changes):
    made = writer.accept(MESSAGE, reply)
    assert made == tuple(Change(*change) for change in changes)
    assert writer.sheet.history[1 : 1 + len(made)] == made
    assert "Leeds" not in asserted(writer.sheet).values()
    assert writer.rejected == 0


@pytest.mark.parametrize(
    "reply",
    [
        None,
        "",
        "Ravi lives in New York now.",
        "<|channel>thought\nMei | city | Bath",
        "Mei | city | Leeds\n<think>No, wait",
        "Ravi | city",
        "Ravi | city | ",
        "Ravi | city | New Yo",
        "Ravi | city | Paris",
        "Odile | city | Bath",
        " | city | Bath",
        "He | city | Bath",
        "Ravi | mood | Bath",
        '{"changes": [{"name": "Ravi", "attribute": "city", "value": "New Y',
        '{"changes": [{"name": "Ravi", "attribute": "city", "value": ["Bath"]}]}',
        '{"changes": 3}',
        pytest.param("[" * 100_000, id="deep"),
    ],
)
def test_an_unusable_reply_is_counted_and_leaves_a_doubt(writer, reply):
    assert writer.accept(MESSAGE, reply) == ()
    assert (writer.sheet.facts, writer.rejected) == ({("Ravi", "city"): "Leeds"}, 1)
    assert not asserted(writer.sheet)


def test_a_request_has_a_fixed_part_then_the_facts_and_turns_concerned(writer):
    *fixed, _ = SheetWriter(
        Sheet(), ["city", "statin"], values={"statin": STATINS}, speaker="user"
    ).request("One")
    writer.sheet.set("Mei", "city", "Bath")
    writer.sheet.set("user", "city", "Hull")
    writer.sheet.doubt("user", "city")
    earlier = writer.sheet.apply(turns("Mei rang.", "Ravi rang.", *["A: Go on.", "Hm."] * 3))
    *start, notes, _, last = writer.request("He moved.", earlier=earlier)
    assert (start, last) == (fixed, {"role": "user", "content": "He moved."})
    assert "Ravi's city is Leeds." in notes["content"] and "Ravi rang." in notes["content"]
    assert "Mei" not in notes["content"]


def test_requests_sent_at_once_are_accepted_in_order(writer):
    cities = ("York", "Leeds", "Bath")
    requests = [writer.request(f"Ravi is in {city}") for city in cities]
    for city, request in zip(cities, requests, strict=True):
        writer.accept(request[-1]["content"], f"Ravi | city | {city}")
    assert [change.value for change in writer.sheet.history] == ["Leeds", *cities]


@pytest.mark.parametrize("structured", [False, True])
def test_the_prompts_own_examples_are_accepted(writer, structured):
    *examples, _ = writer.request("", structured=structured)[1:]
    notes = []
    for asked, reply in zip(examples[::2], examples[1::2], strict=True):
        if reply["content"].endswith("?"):
            notes = [{"role": "assistant", "content": asked["content"]}]
        else:
            writer.accept(asked["content"], reply["content"], earlier=notes)
    assert writer.rejected == 0
    assert len(writer.sheet.history) > 5


def test_a_model_may_be_plain_or_async(writer):
    def model(request):
        return f"Ravi | city | {request[-1]['content'].split()[-1]}"

    async def async_model(request):
        return model(request)

    writer.update("Ravi is in York", model)
    asyncio.run(writer.aupdate("Ravi is in Bath", async_model))
    assert [change.value for change in writer.sheet.history] == ["Leeds", "York", "Bath"]


@pytest.mark.parametrize(
    ("attributes", "values"), [([], None), (["a|b"], None), (["a"], {"b": []})]
)
def test_bad_options_are_refused(attributes, values):
    with pytest.raises(InputError):
        SheetWriter(Sheet(), attributes, values=values)


WARD = {
    ("Ravi Rao", "drug"): "warfarin",
    ("Ravi Rao", "dose"): "5 mg",
    ("Mei", "drug"): "aspirin",
    ("user", "allergy"): "peanuts",
    ("user", "hobby"): "chess",
    ("user", "price"): "expensive",
    ("order 12", "address"): "4 Oak Street",
    ("order 12", "day"): "2026-03-02",
    ("Frau Weber", "Medikament"): "Marcumar",
}
RAVI = ("Ravi Rao is in bed 4.", "A: Noted.")
ORDER = ("Where is order 12?", "A: On its way.")
DRUG, ALLERGY, HOBBY = ("Ravi Rao", "drug"), ("user", "allergy"), ("user", "hobby")
PRICE, ADDRESS, DAY = ("user", "price"), ("order 12", "address"), ("order 12", "day")
MITTEL = ("Frau Weber", "Medikament")
MEI, DOSE = ("Mei", "drug"), ("Ravi Rao", "dose")


def ward(**options):
    sheet = Sheet()
    for key, value in WARD.items():
        sheet.set(*key, value)
    values = {"price": ["cheap", "moderate", "expensive"]}
    attributes = dict.fromkeys(attribute for _, attribute in WARD)
    return SheetWriter(sheet, attributes, values=values, speaker="user", **options)


def differences(sheet):
    """A doubted fact's text ends in a question mark."""
    now = {key: text + "?" * sheet.is_doubted(*key) for key, text in sheet.facts.items()}
    return {key: now.get(key) for key in {*now, *WARD} if now.get(key) != WARD.get(key)}


SWITCHED = (*RAVI, "He was switched to apixaban.")
ALSO = ("I'm also allergic to penicillin.",)
BUDGET = ("Something easy on the wallet.",)
ALL_OF_RAVI = {DRUG: "warfarin?", DOSE: "5 mg?"}
CONVERSATIONS = [
    # Quotes
    (SWITCHED, 'Ravi Rao | drug | apixaban | "Switched ... apixaban!"', {DRUG: "apixaban"}),
    (
        [*RAVI, "Apixaban, maybe."],
        'Ravi Rao | drug | apixaban | "he takes apixaban"',
        {DRUG: "warfarin, apixaban?"},
    ),
    (["Omar had tea."], 'Omar | drug | tea | "takes tea"', {("Omar", "drug"): "tea?"}),
    # Values that nobody said
    (["Mei waved."], 'Mei | drug | heparin | "Mei waved"', {MEI: "aspirin?"}),
    (["Mei waved."], "Mei | dose | 2 mg", {("Mei", "dose"): f"{NOT_KNOWN}?"}),
    (["Mei waved."], "Mei | dose | UNSURE", {("Mei", "dose"): f"{NOT_KNOWN}?"}),
    (["Mei waved."], "Mei | drug | warfarin", {MEI: "aspirin, warfarin?"}),
    (["Thanks, goodbye!"], "user | price | cheap", {PRICE: "expensive?"}),
    (["Thanks, goodbye!"], 'user | price | cheap | "Thanks, goodbye!"', {PRICE: "expensive?"}),
    (["Thanks, goodbye!"], 'user | price | REMOVED | "Thanks, goodbye!"', {PRICE: "expensive?"}),
    # Listed values in other words
    (BUDGET, 'user | price | cheap | "easy on the wallet"', {PRICE: "cheap"}),
    (BUDGET, 'user | price | cheap | "on a budget"', {PRICE: "expensive?"}),
    (["A: What price?", *BUDGET], "user | price | cheap", {PRICE: "cheap"}),
    (["Moderately priced."], 'user | price | cheap | "Moderately"', {PRICE: "expensive?"}),
    (["Make it free."], "user | price | free", {PRICE: "expensive, free?"}),
    (["Mei settled up."], 'Mei | day | yes | "settled up"', {("Mei", "day"): "yes"}),
    # Adding and replacing
    (ALSO, "user | allergy | penicillin", {ALLERGY: "peanuts, penicillin"}),
    (ALSO, "user | allergy | peanuts and penicillin", {ALLERGY: "peanuts, penicillin"}),
    (["I play golf too."], "user | hobby | golf", {HOBBY: "golf"}),
    (["I play golf."], "user | hobby | ADD golf", {HOBBY: "chess, golf"}),
    (["Golf and polo."], "I | hobby | golf\nI | hobby | polo", {HOBBY: "chess, golf, polo?"}),
    (["It's walnuts, not peanuts."], "user | allergy | walnuts", {ALLERGY: "peanuts, walnuts?"}),
    (
        ["It's walnuts, not peanuts."],
        "user | allergy | walnuts\nuser | allergy | REMOVED peanuts",
        {ALLERGY: "walnuts"},
    ),
    (["Just one for Mei."], "Mei | dose | 1", {("Mei", "dose"): "1"}),
    # Removals
    (["Mei is on heparin."], "Mei | drug | heparin\nMei | drug | REMOVED", {MEI: "heparin"}),
    (["I've outgrown peanuts."], "user | allergy | REMOVED peanuts", {ALLERGY: None}),
    (ALSO, 'user | allergy | REMOVED | "also allergic"', {ALLERGY: "peanuts?"}),
    (["Stop the warfarin."], "Ravi Rao | drug | REMOVED", {DRUG: None}),
    (["Mei takes nothing."], 'Mei | drug | REMOVED | "takes nothing"', {MEI: None}),
    (["Mei waved."], "Mei | drug | REMOVED", {MEI: "aspirin?"}),
    (["Mei rang.", "Omar's drug ran out."], "Mei | drug | REMOVED", {MEI: "aspirin?"}),
    (
        ["Omar's drug is heparin, and he had lunch with Mei."],
        'Omar | drug | heparin\nMei | drug | REMOVED | "lunch with Mei"',
        {("Omar", "drug"): "heparin", MEI: "aspirin?"},
    ),
    ([*RAVI, "What is his dose?"], "Ravi Rao | dose | REMOVED", {DOSE: "5 mg?"}),
    # Whose fact it is
    (SWITCHED, "Ravi | drug | apixaban", {DRUG: "apixaban"}),
    (SWITCHED, "He | drug | apixaban", ALL_OF_RAVI),
    (SWITCHED, "Mei | drug | apixaban", ALL_OF_RAVI | {MEI: "aspirin, apixaban?"}),
    (SWITCHED, "user | drug | apixaban", ALL_OF_RAVI | {("user", "drug"): "apixaban?"}),
    (["Mr Rao is now on heparin."], "Ravi Rao | drug | heparin", {DRUG: "heparin"}),
    (["Ravi Shah is on heparin."], "Ravi Rao | drug | heparin", {DRUG: "warfarin, heparin?"}),
    (
        [*RAVI, "Omar's drug is heparin."],
        "Ravi Rao | drug | heparin",
        {DRUG: "warfarin, heparin?"},
    ),
    (
        ["Frau Weber ist da.", "Sie nimmt jetzt Eliquis."],
        "Frau Weber | Medikament | Eliquis",
        {MITTEL: "Eliquis"},
    ),
    # Offers and tools
    (
        [*ORDER, "A: Is 9 Elm Road better?", "Yes, that one."],
        'order 12 | address | 9 Elm Road | "Yes"',
        {ADDRESS: "9 Elm Road"},
    ),
    (
        [*ORDER, 'T: {"to": "9 Elm Road"}'],
        "order 12 | address | 9 Elm Road",
        {ADDRESS: "9 Elm Road"},
    ),
    (
        ['T: [{"id": "order 12", "to": "9 Elm Road"}]'],
        'order 12 | address | 9 Elm Road | [{"id": "order 12", "to": "9 Elm Road"}]',
        {ADDRESS: "9 Elm Road"},
    ),
    # A model that misses a change
    (SWITCHED, "NONE", ALL_OF_RAVI),
    (ALSO, "NONE", {ALLERGY: "peanuts?"}),
    (["Mei no longer takes aspirin."], "NONE", {MEI: "aspirin?"}),
    (["Mei is on warfarin."], "NONE", {MEI: "aspirin?"}),
    (["Anything cheap?"], "NONE", {PRICE: "expensive?"}),
    (["Frau Weber nimmt jetzt Eliquis."], "NONE", {MITTEL: "Marcumar?"}),
    ([*RAVI, "Give him 3 mg, not 5 mg."], "Ravi Rao | dose | 5 mg", {DOSE: "5 mg?"}),
    # Talk that changes nothing
    ([*RAVI, "What is his dose?"], "NONE", {}),
    ([*RAVI, "He slept well."], "NONE", {}),
    ([*RAVI, "He had his warfarin."], "Ravi Rao | drug | warfarin", {}),
    (["A: There are cheap ones too."], "NONE", {}),
    # The good lines of a reply
    (
        [*RAVI, "He is on heparin."],
        "Ravi | drug | heparin\nRavi | mood | calm\nHope this helps!",
        {DRUG: "heparin"},
    ),
    (
        [*RAVI, "He is on heparin."],
        "Ravi | drug | heparin\nRavi | do",
        {DRUG: "heparin", DOSE: "5 mg?"},
    ),
]


@pytest.mark.parametrize(("lines", "reply", "expected"), CONVERSATIONS)
def test_a_conversation_changes_or_doubts_these_facts_and_no_others(lines, reply, expected):
    writer, (*earlier, message) = ward(), turns(*lines)
    writer.accept(message, reply, earlier=earlier)
    assert differences(writer.sheet) == expected


@pytest.mark.parametrize("case", json.loads(SAFETY_CASES.read_text("utf-8")))
def test_a_right_reply_is_applied_whatever_the_grammar(case):
    sheet, key = Sheet(), ("Mei", case["attribute"])
    for value in case["held"]:
        sheet.add(*key, value)
    SheetWriter(sheet, [case["attribute"]]).accept(case["message"], case["reply"])
    assert (list(sheet.values(*key)), sheet.doubted) == (case["right"], set())


@pytest.mark.parametrize(
    ("known", "new", "may_be_the_same"),
    [
        ("Unit4401", "Unit4402", False),
        ("Unit 4401", "Unit 4402", False),
        ("Marian", "Marion", False),
        ("Omar Haddad", "Omar Lindqvist", False),
        ("Omar Haddad", "Omar", True),
        ("Omar", "Omar Lindqvist", True),
    ],
)
def test_a_similar_name_overwrites_nothing(known, new, may_be_the_same):
    sheet = Sheet()
    sheet.set(known, "room", "Cedar")
    SheetWriter(sheet, ["room"]).accept(f"{new}'s room is Birch.", f"{new} | room | Birch")
    assert sheet.facts == {(known, "room"): "Cedar", (new, "room"): "Birch"}
    assert sheet.is_doubted(known, "room") == may_be_the_same


def test_a_literal_writer_needs_the_value_itself():
    writer = ward(literal=True)
    writer.accept(BUDGET[0], 'user | price | cheap | "easy on the wallet"')
    assert differences(writer.sheet) == {PRICE: "expensive?"}


def test_an_old_value_copied_from_an_old_turn_is_unconfirmed():
    writer, earlier = ward(), turns("Ravi Rao was on warfarin.", "He is on heparin now.")
    writer.accept(earlier[1], "Ravi | drug | heparin", earlier=earlier[:1])
    writer.accept("He feels well.", "Ravi | drug | warfarin", earlier=earlier)
    assert differences(writer.sheet) == {DRUG: "heparin, warfarin?"}
    writer.accept("He is back on warfarin.", "Ravi | drug | warfarin", earlier=earlier)
    assert differences(writer.sheet) == {}


def test_a_doubt_ends_when_the_value_is_said_again_and_not_when_it_is_copied():
    writer = ward()
    writer.sheet.doubt(*DRUG)
    writer.accept("Ravi slept well.", "Ravi Rao | drug | warfarin")
    assert writer.sheet.doubted == {DRUG}
    asked = turns("A: Is Ravi still on warfarin?")
    writer.accept("Yes.", "Ravi Rao | drug | warfarin", earlier=asked)
    assert not writer.sheet.doubted


@pytest.mark.parametrize(
    ("said", "written", "dated", "undated"),
    [
        ("tomorrow", "tomorrow", "2026-03-05", "tomorrow (as said earlier)"),
        ("tomorrow", "2026-03-05", "2026-03-05", "2026-03-02?"),
        ("tomorrow", "2026-03-06", "2026-03-02?", "2026-03-02?"),
        ("this Friday", "Friday", "2026-03-06", "this Friday (as said earlier)"),
        (
            "next week",
            "next week",
            "next week (as said on 2026-03-04)",
            "next week (as said earlier)",
        ),
        ("9 March", "9 March", "9 March", "9 March"),
    ],
)
def test_a_relative_date_is_tied_to_its_own_day(said, written, dated, undated):
    for at, expected in ((datetime(2026, 3, 4, 23), dated), (None, undated)):
        writer = ward()
        writer.accept(f"Deliver order 12 {said}.", f"order 12 | day | {written}", at=at)
        assert writer.sheet.get(*DAY) + "?" * writer.sheet.is_doubted(*DAY) == expected


@pytest.mark.parametrize(
    "stamp", ["2024-03-04T09:00:00Z", date(2024, 3, 4), 1709542800, 1709542800_000]
)
def test_each_message_is_dated_by_its_own_timestamp(stamp):
    text, reply = "Order 12 comes tomorrow.", "order 12 | day | tomorrow"
    stamped = {"role": "assistant", "content": text, "timestamp": stamp}
    for message, options in (
        (stamped, {}),
        (HumanMessage(text, additional_kwargs={"timestamp": stamp}), {}),
        ("Fine.", {"earlier": [stamped], "at": "2024-03-09"}),
    ):
        writer = ward()
        writer.update(message, lambda request: reply, **options)
        assert writer.sheet.get(*DAY) == "2024-03-05"


@pytest.mark.parametrize(
    "message",
    [
        {"role": "user", "parts": [{"text": "He moved to York."}]},
        {"role": "user", "content": [{"text": "He moved to York."}]},
        {"role": "user", "content": [{"type": "input_text", "text": "He moved to York."}]},
        HumanMessage("He moved to York."),
        {"role": "tool", "content": {"name": "Ravi", "city": "York"}},
        {"role": "tool", "content": [{"name": "Ravi", "city": "York"}]},
        {"role": "user", "content": [{"type": "tool_result", "content": "Ravi: York"}]},
        {"parts": [{"function_response": {"name": "f", "response": {"Ravi": "York"}}}]},
    ],
)
def test_messages_are_read_in_every_providers_format(writer, message):
    earlier = [{"role": "model", "parts": [{"text": "What about Ravi?"}]}]
    *_, notes, _, asked = writer.request(message, earlier=earlier)
    assert "Assistant: What about Ravi?" in notes["content"] and "York" in asked["content"]
    assert asked["content"].startswith("He moved" if "moved" in str(message) else "Tool result")
    writer.accept(message, "Ravi | city | York", earlier=earlier)
    assert asserted(writer.sheet) == {("Ravi", "city"): "York"}


def test_changes_say_when_and_from_which_message(writer):
    (first,) = writer.accept("Ravi is in York", "Ravi | city | York")
    writer.update("Ravi left.", lambda request: None, at="2026-03-04", source="m2")
    assert (first.at, first.source) == (None, source_of("Ravi is in York"))
    doubt = writer.sheet.history[-1]
    assert (doubt.kind, doubt.at, doubt.source) == ("doubt", date(2026, 3, 4), "m2")


def test_a_failed_or_cancelled_call_doubts_the_facts_concerned():
    def down(request):
        raise ConnectionError

    async def cancelled(request):
        raise asyncio.CancelledError

    *earlier, message = turns(*SWITCHED)
    for error, model in (
        (ConnectionError, down),
        (InputError, len),
        (asyncio.CancelledError, cancelled),
    ):
        writer = ward()
        with pytest.raises(error):
            if model is cancelled:
                asyncio.run(writer.aupdate(message, model, earlier=earlier))
            else:
                writer.update(message, model, earlier=earlier)
        assert writer.sheet.doubted == {DRUG, ("Ravi Rao", "dose")}


@pytest.mark.parametrize("form", [json.dumps, dict])
def test_a_model_with_a_schema_parameter_is_asked_for_json(writer, form):
    def model(request, schema):
        jsonschema.validate(json.loads(request[4]["content"]), schema)
        change = {"name": "Ravi", "attribute": "city", "action": "add", "value": "York"}
        reply = {"changes": [change | {"quote": "a flat in York"}]}
        jsonschema.validate(reply, schema)
        return form(reply)

    writer.update("Ravi has a flat in York as well.", model)
    assert writer.sheet.values("Ravi", "city") == ("Leeds", "York")


@pytest.mark.parametrize("name", ["lockers", "medicines", "support"])
def test_right_replies_keep_a_right_sheet_in_every_wording_of_the_audit(name):
    scenario = load_scenario(name)
    writer = SheetWriter(Sheet(), scenario.values, values=scenario.values, several=())
    truth = {}
    for attribute in scenario.attributes[:2]:
        wording, values = attribute.wording, cycle(value.name for value in attribute.values)
        for template in (*wording.state, *wording.update, *wording.explicit, *wording.retract):
            for subject in scenario.subjects[:2]:
                key, value = (subject, attribute.name), next(values)
                slots = {"subject": subject, "attribute": attribute.name, "value": value}
                text = fill(template, previous=truth.pop(key, ""), **slots)
                truth |= {} if template in wording.retract else {key: value}
                writer.accept(text, " | ".join([*key, truth.get(key, "REMOVED")]))
                assert (asserted(writer.sheet), writer.rejected) == (truth, 0), text


@pytest.mark.parametrize("keywords", [{"earlier": "Hi"}, {"earlier": [3]}, {"at": "soon"}])
def test_bad_keywords_are_refused(writer, keywords):
    with pytest.raises(InputError):
        writer.accept("Hi", "NONE", **keywords)


def test_a_word_that_two_attributes_share_doubts_neither_once_one_has_changed():
    writer = SheetWriter(Sheet(), ["visit day", "visit hour"], speaker="user")
    writer.sheet.set("user", "visit day", "Monday")
    writer.accept("Make the visit at noon.", "user | visit hour | noon")
    assert not writer.sheet.doubted
    writer.accept("Make the visit later.", "NONE")
    assert len(writer.sheet.doubted) == 2
