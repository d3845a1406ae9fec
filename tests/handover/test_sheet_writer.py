import asyncio
import json
from datetime import date, datetime
from itertools import cycle

import jsonschema
import pytest
from langchain_core.messages import HumanMessage

from handover_audit.datasets_gen.scenarios import load_scenario
from handover_audit.errors import InputError
from handover_audit.handover import Change, SheetWriter
from handover_audit.handover.changes import source_of
from handover_audit.handover.framing import fill
from handover_audit.handover.sheet import Sheet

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
        ("Mei | city | REMOVED", []),
        ("None.", []),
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
        "Ravi | statin | pravastatin",
        "Ravi | statin | Bath",
        "Ravi | statin | simvastatin or Lipitor",
        "Ravi | city | Leeds",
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
DOUBTED = "?"


def ward(**options):
    sheet = Sheet()
    for key, value in WARD.items():
        sheet.set(*key, value)
    values = {"price": ["cheap", "moderate", "expensive"]}
    attributes = dict.fromkeys(attribute for _, attribute in WARD)
    return SheetWriter(sheet, attributes, values=values, speaker="user", **options)


def differences(sheet):
    now = dict(sheet.facts) | dict.fromkeys(sheet.doubted, DOUBTED)
    return {key: now.get(key) for key in {*now, *WARD} if now.get(key) != WARD.get(key)}


SWITCHED = (*RAVI, "He was switched to apixaban.")
ALSO = ("I'm also allergic to penicillin.",)
CONVERSATIONS = [
    # Lists
    (ALSO, "user | allergy | penicillin", {ALLERGY: "peanuts, penicillin"}),
    (ALSO, "user | allergy | ADD penicillin", {ALLERGY: "peanuts, penicillin"}),
    (ALSO, "user | allergy | peanuts and penicillin", {ALLERGY: "peanuts, penicillin"}),
    (ALSO, "user | allergy | REMOVED", {ALLERGY: DOUBTED}),
    (ALSO, "user | allergy | REMOVED peanuts\nI | allergy | penicillin", {ALLERGY: DOUBTED}),
    (["Latex gives me hives."], "user | allergy | Latex", {ALLERGY: "peanuts, Latex"}),
    (["It's walnuts, not peanuts."], "user | allergy | walnuts", {ALLERGY: "walnuts"}),
    (["I've outgrown peanuts."], "user | allergy | REMOVED peanuts", {ALLERGY: None}),
    (["I play golf too."], "user | hobby | golf", {HOBBY: "chess, golf"}),
    (["Ich spiele auch Golf."], "user | hobby | Golf", {HOBBY: "chess, Golf"}),
    (["I play golf and polo."], "I | hobby | golf\nI | hobby | polo", {HOBBY: DOUBTED}),
    (["Also, my hobby is golf."], "user | hobby | golf", {HOBBY: DOUBTED}),
    (["Also change my hobby to golf."], "user | hobby | golf", {HOBBY: "golf"}),
    (["Make it cheap, and also send the bill."], "user | price | cheap", {PRICE: "cheap"}),
    (["Cheap, please."], "user | price | ADD cheap", {PRICE: DOUBTED}),
    (ALSO, "NONE", {ALLERGY: DOUBTED}),
    (["I'm not allergic to latex."], "user | allergy | latex", {ALLERGY: DOUBTED}),
    (["I'm not allergic to peanuts after all."], "NONE", {ALLERGY: DOUBTED}),
    (["Können Sie Golf eintragen?"], "user | hobby | Golf", {HOBBY: "Golf"}),
    # Pronouns and short names
    (SWITCHED, "Ravi Rao | drug | apixaban", {DRUG: "apixaban"}),
    (SWITCHED, "Ravi | drug | apixaban", {DRUG: "apixaban"}),
    (SWITCHED, "He | drug | apixaban", {DRUG: DOUBTED}),
    (SWITCHED, "Mei | drug | apixaban", {DRUG: DOUBTED}),
    (SWITCHED, "Ravi Rao | drug | heparin", {DRUG: DOUBTED, ("Ravi Rao", "dose"): DOUBTED}),
    (SWITCHED, "Ravi Rao | dose | 5 mg", {DRUG: DOUBTED, ("Ravi Rao", "dose"): DOUBTED}),
    (SWITCHED, "user | drug | apixaban", {DRUG: DOUBTED}),
    (
        ["Ravi and Mei both had their drug changed to heparin."],
        "Mei | drug | heparin",
        {DRUG: DOUBTED, ("Mei", "drug"): "heparin"},
    ),
    (SWITCHED, "Ravi Rao | drug | UNSURE", {DRUG: DOUBTED}),
    (["Mr Rao is now on heparin."], "Mr Rao | drug | heparin", {DRUG: "heparin"}),
    ([*RAVI, "Omar's drug is heparin."], "Omar | drug | heparin", {("Omar", "drug"): "heparin"}),
    ([*RAVI, "New for Omar: heparin."], "Ravi Rao | drug | heparin", {DRUG: DOUBTED}),
    (["Stop the warfarin."], "Ravi Rao | drug | REMOVED", {DRUG: None}),
    (
        [*ORDER, "Send it to 9 Elm Road."],
        "order 12 | address | 9 Elm Road",
        {ADDRESS: "9 Elm Road"},
    ),
    (
        ["Frau Weber ist da.", "Sie nimmt jetzt Eliquis."],
        "Frau Weber | Medikament | Eliquis",
        {MITTEL: "Eliquis"},
    ),
    # Offers, corrections and tools
    (
        [*ORDER, "A: Is 9 Elm Road better?", "Yes, that one."],
        "order 12 | address | 9 Elm Road",
        {ADDRESS: "9 Elm Road"},
    ),
    (
        [*RAVI, "Sorry, I meant 3 mg, not 5 mg."],
        "Ravi Rao | dose | 3 mg",
        {("Ravi Rao", "dose"): "3 mg"},
    ),
    (
        [*RAVI, "Sorry, I meant 3 mg, not 5 mg."],
        "Ravi Rao | dose | 5 mg",
        {("Ravi Rao", "dose"): DOUBTED},
    ),
    (
        [*ORDER, 'T: {"to": "9 Elm Road"}'],
        "order 12 | address | 9 Elm Road",
        {ADDRESS: "9 Elm Road"},
    ),
    (
        [*ORDER, "A: I have moved it to 9 Elm Road."],
        "order 12 | address | 9 Elm Road",
        {ADDRESS: "9 Elm Road"},
    ),
    # Listed values in other words
    (["Something easy on the wallet."], "user | price | cheap", {PRICE: "cheap"}),
    (["Moderately priced, please."], "user | price | cheap", {PRICE: DOUBTED}),
    (["Thanks, goodbye!"], "user | price | cheap", {}),
    (["A: Ola is cheap.", "Can I get the number?"], "user | price | cheap", {PRICE: DOUBTED}),
    (["A: Only cheap ones are left.", "Thanks, bye."], "user | price | cheap", {PRICE: DOUBTED}),
    # A model that overlooks a change
    (SWITCHED, "NONE", {DRUG: DOUBTED, ("Ravi Rao", "dose"): DOUBTED}),
    (["Mei no longer takes aspirin."], "NONE", {("Mei", "drug"): DOUBTED}),
    (["Anything cheap?"], "NONE", {PRICE: DOUBTED}),
    (["Frau Weber wurde auf Eliquis umgestellt."], "NONE", {MITTEL: DOUBTED}),
    # Talk that changes nothing
    ([*RAVI, "Can he have ibuprofen?"], "NONE", {}),
    ([*RAVI, "Can he have ibuprofen?"], "Ravi Rao | drug | ibuprofen", {DRUG: DOUBTED}),
    ([*RAVI, "He slept well and had his warfarin."], "NONE", {}),
    ([*RAVI, "It was windy today."], "Odile | drug | amber", {}),
    ([*RAVI, "What is his dose?"], "Ravi Rao | dose | REMOVED", {}),
    ([*RAVI, "What is his dose?"], "It is 5 mg.", {}),
    ([*RAVI, "Thanks, goodbye."], None, {}),
    (["A: There are cheap ones too."], "NONE", {}),
    # The good lines of a reply
    (
        [*RAVI, "He is on heparin."],
        "Ravi | drug | heparin\nRavi | mood | calm\nHope this helps!",
        {DRUG: "heparin"},
    ),
    (
        ["Ravi is on heparin, 2 ml."],
        "Ravi | drug | heparin\nRavi | do",
        {DRUG: "heparin", ("Ravi Rao", "dose"): DOUBTED},
    ),
]


@pytest.mark.parametrize(("lines", "reply", "expected"), CONVERSATIONS)
def test_a_conversation_changes_or_doubts_these_facts_and_no_others(lines, reply, expected):
    writer, (*earlier, message) = ward(), turns(*lines)
    writer.accept(message, reply, earlier=earlier)
    assert differences(writer.sheet) == expected
    if lines == ALSO:
        assert "peanuts" in writer.sheet.values(*ALLERGY)


@pytest.mark.parametrize("values", [None, {"has  paid": ["yes", "no"]}])
def test_yes_and_no_are_values_that_need_not_be_said(values):
    writer = SheetWriter(Sheet(), ["has  paid"], values=values)
    writer.accept("Ravi settled the bill.", "Ravi | has paid | yes")
    writer.accept("No, Ravi left early.", "NONE")
    assert asserted(writer.sheet) == {("Ravi", "has paid"): "yes"}


def test_a_sample_copied_from_the_prompt_is_no_paraphrase():
    colours = [f"shade {letter}" for letter in "abcdefghijklm"]
    writer = SheetWriter(Sheet(), ["colour"], values={"colour": colours}, speaker="user")
    assert not writer.accept("You were very kind.", "user | colour | shade b")
    assert writer.accept("The darkest one.", "user | colour | shade m")


def test_a_literal_writer_refuses_other_words():
    writer = ward(literal=True)
    writer.accept("Something easy on the wallet.", "user | price | cheap")
    assert differences(writer.sheet) == {PRICE: DOUBTED}


def test_a_pronoun_is_followed_without_earlier_turns():
    writer = ward()
    writer.accept(RAVI[0], "NONE")
    writer.accept("He was switched to apixaban.", "Ravi Rao | drug | apixaban")
    assert differences(writer.sheet) == {DRUG: "apixaban"}


def test_an_old_value_returns_only_if_somebody_goes_back_to_it():
    writer, earlier = ward(), turns("Ravi was on warfarin.", "He is on heparin now.")
    writer.accept(earlier[1], "Ravi | drug | heparin", earlier=earlier[:1])
    writer.accept("He feels well.", "Ravi | drug | warfarin", earlier=earlier)
    assert writer.sheet.get(*DRUG) == "heparin"
    writer.accept("He is back on the old one.", "Ravi | drug | warfarin", earlier=earlier)
    assert differences(writer.sheet) == {}


def test_a_doubt_ends_when_the_value_is_said_again_and_not_when_it_is_copied():
    writer = ward()
    writer.sheet.doubt(*DRUG)
    writer.accept("Ravi slept well.", "Ravi | drug | warfarin")
    assert writer.sheet.doubted == {DRUG}
    writer.accept("Yes.", "Ravi | drug | warfarin", earlier=turns("A: Is Ravi still on warfarin?"))
    assert not writer.sheet.doubted


@pytest.mark.parametrize(
    ("said", "written", "day"),
    [
        ("tomorrow", "tomorrow", "2026-03-05"),
        ("tomorrow", "2026-03-05", "2026-03-05"),
        ("tomorrow at 3 pm", "tomorrow at 3 pm", "2026-03-05 at 3 pm"),
        ("the day after tomorrow", "tomorrow", "2026-03-06"),
        ("übermorgen", "übermorgen", "2026-03-06"),
        ("in two weeks", "in two weeks", "2026-03-18"),
        ("3 days ago", "3 days ago", "2026-03-01"),
        ("this Friday", "Friday", "2026-03-06"),
        ("9 March", "9 March", "9 March"),
        ("tomorrow", "2026-03-06", DOUBTED),
        ("next Friday", "Friday", DOUBTED),
        ("nächste Woche", "nächste Woche", DOUBTED),
        ("a week from tomorrow", "a week from tomorrow", DOUBTED),
        ("a week from tomorrow", "tomorrow", DOUBTED),
        ("two days later", "two days later", DOUBTED),
    ],
)
def test_a_relative_date_is_resolved_or_refused(said, written, day):
    for at, expected in ((datetime(2026, 3, 4, 23), day), (None, day if day == said else DOUBTED)):
        writer = ward()
        writer.accept(f"Deliver order 12 {said}.", f"order 12 | day | {written}", at=at)
        assert differences(writer.sheet) == {DAY: expected}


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
        reply = {
            "changes": [{"name": "Ravi", "attribute": "city", "action": "add", "value": "York"}]
        }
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
