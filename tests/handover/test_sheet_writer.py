import asyncio

import pytest

from handover_audit.errors import InputError
from handover_audit.handover import Change, SheetWriter
from handover_audit.handover.sheet import Sheet

STATINS = {"atorvastatin": ["Lipitor"], "simvastatin": [], "pravastatin": []}
MESSAGE = "Ravi moved from Leeds to New York. He swapped simvastatin for Lipitor. Mei is in Bath."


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
        ("Ravi | city | Leeds", []),
        ("Mei | city | REMOVED", []),
        ("None.", []),
    ],
)
def test_a_usable_reply_is_applied(writer, reply, changes):
    made = writer.accept(MESSAGE, reply)
    assert made == writer.sheet.history[1:] == tuple(Change(*change) for change in changes)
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
        "Mei | city | Bath\nRavi | city",
    ],
)
def test_an_unusable_reply_changes_nothing_and_is_counted(writer, reply):
    assert writer.accept(MESSAGE, reply) == ()
    assert (len(writer.sheet.history), writer.rejected) == (1, 1)


def test_requests_differ_only_in_the_message(writer):
    first = writer.request("One")
    writer.accept(MESSAGE, "Mei | city | Bath")
    with_sheet = writer.sheet.apply([{"role": "user", "content": "Two"}])[0]["content"]
    assert writer.request(with_sheet) == [*first[:-1], {"role": "user", "content": "Two"}]


def test_the_prompts_own_examples_are_accepted(writer):
    turns = [turn["content"] for turn in writer.request("")[1:-1]]
    for message, reply in zip(turns[::2], turns[1::2], strict=True):
        writer.accept(message, reply)
    assert writer.rejected == 0
    assert len(writer.sheet.history) > 1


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
