import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handover_audit.errors import InputError
from handover_audit.handover import Change
from handover_audit.handover.framing import FOOTER, HEADER
from handover_audit.handover.sheet import Sheet

BREAKS = ["\n", "\r", "\r\n", "\v", "\f", "\x1c", "\x1d", "\x1e", "\x85", "\u2028", "\u2029"]
HOSTILE = st.lists(st.sampled_from([*BREAKS, HEADER, FOOTER, "{value}", "x", " "]), max_size=6).map(
    lambda pieces: "".join(pieces) + "x"
)


def test_only_current_values_are_shown_in_alphabetical_order():
    sheet = Sheet({"locker": "{subject}'s locker holds a {value}."})
    sheet.set("Ravi", "locker", "kettle")
    sheet.set("Omar", "locker", "drum")
    sheet.set("Ravi", "age", 41)
    sheet.set("mei", "locker", "bell")
    sheet.set("Ravi", "locker", "lamp")
    sheet.remove("Omar", "locker")
    assert sheet.render().splitlines() == [
        "[Handover: current facts]",
        "mei's locker holds a bell.",
        "Ravi's age is 41.",
        "Ravi's locker holds a lamp.",
        "[End of handover]",
    ]
    assert (sheet.get("Ravi", "locker"), sheet.get("Omar", "locker")) == ("lamp", None)


def test_history_keeps_each_real_change():
    sheet = Sheet()
    for value in ("kettle", "kettle", "lamp"):
        sheet.set("Ravi", "locker", value)
    sheet.remove("Ravi", "locker")
    sheet.remove("Ravi", "locker")
    assert sheet.history == tuple(Change("Ravi", "locker", v) for v in ("kettle", "lamp", None))
    assert sheet.render() == ""


@settings(derandomize=True, deadline=None)
@given(HOSTILE, HOSTILE, HOSTILE)
def test_a_fact_cannot_forge_a_line(subject, attribute, value):
    sheet = Sheet()
    sheet.set(subject, attribute, value)
    header, line, footer = sheet.render().splitlines()
    assert (header, footer) == (HEADER, FOOTER)
    assert HEADER not in line and FOOTER not in line
    asked = [{"role": "user", "content": "Hi"}]
    assert Sheet().apply(sheet.apply(asked)) == asked


def test_a_bare_value_cannot_close_the_sheet():
    sheet = Sheet({"note": "{value}"})
    sheet.set("Ravi", "note", FOOTER.replace(" ", "\n"))
    assert sheet.render().count(FOOTER) == 1


@pytest.mark.parametrize("value", ["", " \n", "\x00", None, ["lamp"]])
def test_a_bad_value_is_refused_and_the_old_one_kept(value):
    sheet = Sheet()
    sheet.set("Ravi", "locker", "kettle")
    with pytest.raises(InputError, match="value must be text"):
        sheet.set("Ravi", "locker", value)
    assert dict(sheet.facts) == {("Ravi", "locker"): "kettle"}


@pytest.mark.parametrize("options", [{"wording": {"a": "no slot"}}, {"wording": "x"}, {"focus": 3}])
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        Sheet(**options)


def test_a_saved_sheet_comes_back_whole(tmp_path):
    class Nothing:
        def select(self, message, sheet):
            return ()

    sheet = Sheet({"allergy": "{subject} reacts to {value}."}, pinned=["allergy"])
    sheet.set("美咲", "allergy", "nuts\n\ud800")
    sheet.set("Ravi", "locker", "kettle")
    sheet.set("Omar", "locker", "drum")
    sheet.remove("Omar", "locker")
    sheet.save(tmp_path / "sheet.json")
    loaded = Sheet.load(tmp_path / "sheet.json", focus=Nothing())
    assert (loaded.history, loaded.render()) == (sheet.history, sheet.render())
    assert loaded.render("Hi").splitlines()[1:-1] == ["美咲 reacts to nuts \ud800."]
    assert [path.name for path in tmp_path.iterdir()] == ["sheet.json"]


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def disk_full(_):
        raise OSError(28, "No space left on device")

    sheet, path = Sheet(), tmp_path / "sheet.json"
    sheet.set("Ravi", "locker", "kettle")
    sheet.save(path)
    sheet.set("Ravi", "locker", "lamp")
    monkeypatch.setattr("os.fsync", disk_full)
    with pytest.raises(InputError, match="No space"):
        sheet.save(path)
    assert Sheet.load(path).get("Ravi", "locker") == "kettle"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "not a JSON file"),
        ("[]", "no format_version"),
        (json.dumps({"format_version": 3}), "Upgrade"),
        (json.dumps({"format_version": 1, "history": [{"subject": "a"}]}), "history.0.attribute"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, text, message):
    Path(tmp_path, "bad.json").write_text(text)
    with pytest.raises(InputError, match=f"bad.json.*{message}"):
        Sheet.load(tmp_path / "bad.json")


def test_using_a_sheet_loads_nothing_heavy():
    code = (
        "import sys; from handover_audit import Sheet; s = Sheet(); s.set('a', 'b', 'c');"
        "s.apply([{'role': 'user', 'content': 'Hi'}]); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "numpy", "datasets", "inspect_ai", "lm_eval", "pydantic"} & set(loaded)
