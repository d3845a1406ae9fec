"""A sheet with a team's own header and footer."""

import pytest

from handover_audit import Sheet
from handover_audit.errors import InputError

GERMAN = {"header": "[Übergabe]", "footer": "[Ende]"}
FRAMES = [GERMAN, {"header": "(a|b)* \\d:", "footer": "Ravi"}, {"header": "---", "footer": "---"}]


def with_value(value, wording="{subject}: {value}", **frame):
    sheet = Sheet({"Ort": wording}, **frame)
    sheet.set("Ravi", "Ort", value)
    return sheet


def asked(content):
    return [{"role": "user", "content": content}]


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize("content", ["Wo?", [{"type": "text", "text": "Wo?"}]])
def test_apply_replaces_its_earlier_sheet(frame, content):
    old, new = with_value("Bonn", **frame), with_value("Kiel", **frame)
    assert new.render().splitlines() == [frame["header"], "Ravi: Kiel", frame["footer"]]
    assert new.apply(old.apply(asked(content))) == new.apply(asked(content))
    assert Sheet(**frame).apply(old.apply(asked(content))) == asked(content)


def test_sheets_from_before_the_header_was_changed_go_too():
    new = with_value("Kiel", **GERMAN)
    assert new.apply(with_value("Bonn").apply(asked("Wo?"))) == new.apply(asked("Wo?"))


def test_a_users_text_that_only_starts_like_a_sheet_stays():
    for text in ("[Übergabe]\nist morgen", "[Übergabe]\nja\n[Ende] der Woche", "x\n[Ende]"):
        assert Sheet(**GERMAN).apply(asked(text)) == asked(text)


@pytest.mark.parametrize(
    ("value", "line"), [("Ende", "(Ende)"), ("Ende Mai", "Ende Mai"), ("a\nEnde\n\nb", "a Ende b")]
)
def test_a_fact_cannot_close_the_sheet(value, line):
    frame = {"header": "Stand", "footer": "Ende"}
    sheet = with_value(value, "{value}", **frame)
    assert sheet.render().splitlines() == ["Stand", line, "Ende"]
    assert Sheet(**frame).apply(sheet.apply(asked("Wo?"))) == asked("Wo?")


def test_a_loaded_sheet_knows_the_sheets_that_it_wrote(tmp_path):
    sheet = with_value("Bonn", **GERMAN)
    sheet.save(tmp_path / "sheet.json")
    loaded = Sheet.load(tmp_path / "sheet.json")
    loaded.set("Ravi", "Ort", "Kiel")
    assert loaded.apply(sheet.apply(asked("Wo?"))) == asked("[Übergabe]\nRavi: Kiel\n[Ende]\n\nWo?")


@pytest.mark.parametrize("name", ["header", "footer"])
@pytest.mark.parametrize("line", ["", " ", "two\nlines", None])
def test_a_header_or_footer_is_one_line(name, line):
    with pytest.raises(InputError, match=f"{name} must be one line"):
        Sheet(**{name: line})
