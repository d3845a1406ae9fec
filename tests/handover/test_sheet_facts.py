import copy
import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handover_audit.errors import InputError
from handover_audit.handover import Change
from handover_audit.handover.framing import FOOTER, HEADER, NOTE
from handover_audit.handover.records import replay_field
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


@pytest.mark.parametrize(
    "options",
    [
        {"wording": {"a": "no slot"}},
        {"wording": "x"},
        {"focus": 3},
        {"doubt_wording": "{line}"},
        {"token_limit": -1},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        Sheet(**options)


def test_a_saved_sheet_comes_back_whole(tmp_path):
    sheet = Sheet({"allergy": "{subject} reacts to {value}."}, pinned=["allergy"], token_limit=0)
    sheet.set("美咲", "allergy", "nuts\n\ud800")
    sheet.set("Ravi", "locker", "kettle")
    sheet.set("Ravi", "locker", "drum")
    sheet.save(tmp_path / "sheet.json")
    loaded = Sheet.load(tmp_path / "sheet.json")
    assert (loaded.history, loaded.render()) == (sheet.history, sheet.render())
    assert loaded.render().splitlines()[1:-1] == ["美咲 reacts to nuts \ud800.", NOTE]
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


def test_an_attribute_holds_several_values():
    sheet = Sheet()
    for value in ("peanuts", "penicillin", " peanuts", "latex"):
        sheet.add("Mei", "allergy", value)
    sheet.discard("Mei", "allergy", "latex")
    sheet.discard("Mei", "allergy", "dust")
    assert sheet.values("Mei", "allergy") == ("peanuts", "penicillin")
    assert sheet.facts == {("Mei", "allergy"): "peanuts, penicillin"}
    assert [change.kind for change in sheet.history] == ["add", "add", "add", "discard"]
    sheet.set("Mei", "allergy", "nuts, raw")
    sheet.add("Mei", "allergy", "dust")
    assert sheet.get("Mei", "allergy") == "nuts, raw; dust"
    sheet.record(*(Change("Mei", "allergy", v, "discard") for v in ("dust", "nuts, raw")))
    assert (sheet.render(), sheet.values("Mei", "allergy")) == ("", ())


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (date(2026, 3, 4), "2026-03-04"),
        (datetime(2026, 3, 4, 9, 30, tzinfo=UTC), "2026-03-04 09:30:00+00:00"),
        (time(9, 30), "09:30:00"),
        (False, "False"),
        (0, "0"),
        (Decimal("2.50"), "2.50"),
    ],
)
def test_dates_booleans_and_numbers_become_text(value, text):
    sheet = Sheet()
    sheet.set("Ravi", "x", value)
    replay_field(sheet, {"facts": {"Mei": {"x": [value, "y"]}}}, "facts", "Row 1")
    assert (sheet.get("Ravi", "x"), sheet.values("Mei", "x")) == (text, (text, "y"))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Ravi Rao", " Ravi \u00a0Rao\n"),
        ("Jos\u00e9", "Jose\u0301"),
        ("Bed 12", "Bed \uff11\uff12\u200b"),
        ("O'Neil", "O\u2019Neil"),
        ("山田 太郎", "山田太郎"),
    ],
)
def test_spellings_of_a_name_are_one_subject(first, second):
    sheet = Sheet({"home  town": "{subject}: {value}"})
    sheet.set(first, "home town", "York")
    sheet.set(second, "home\u00a0town ", "Bath")
    assert sheet.render().splitlines()[1:-1] == [f"{first}: Bath"]
    assert sheet.get(second, "home town") == sheet.facts[second, "home town"] == "Bath"
    sheet.remove(second, "home town")
    assert not sheet.facts


def test_other_names_stay_apart():
    sheet = Sheet()
    for name in ("Ravi", "ravi", "Jose", "José", "bed 1 12", "bed 11 2"):
        sheet.set(name, "city", "York")
    assert len(sheet.facts) == 6


def test_a_doubted_fact_says_so_until_it_is_settled():
    sheet = Sheet(doubt_wording="{line} (unsicher)")
    sheet.set("Ravi", "drug", "warfarin")
    sheet.doubt("Ravi", "drug")
    sheet.doubt("Mei", "drug")
    sheet.add("Ravi", "drug", "aspirin")
    assert sheet.doubted == {("Ravi", "drug")}
    assert sheet.render().splitlines()[1:-1] == ["Ravi's drug is warfarin, aspirin. (unsicher)"]
    for settle in (Sheet.set, Sheet.add, Sheet.discard):
        settled = sheet.snapshot()
        settle(settled, "Ravi", "drug", "warfarin")
        assert not settled.doubted and "unsicher" not in settled.render()
    assert sheet.doubted


def test_a_change_is_saved_and_copied_with_its_time_and_source(tmp_path):
    sheet, midnight = Sheet(doubt_wording="? {line}"), datetime(2026, 3, 5)
    sheet.set("Mei", "allergy", "nuts", at="2026-03-04", source="m1")
    sheet.add("Mei", "allergy", "dust", at=midnight, source=2)
    sheet.discard("Mei", "allergy", "nuts", at="2026-03-06T09:30Z", source="3")
    sheet.doubt("Mei", "allergy")
    sheet.save(tmp_path / "sheet.json")
    loaded = Sheet.load(tmp_path / "sheet.json")
    assert loaded.render() == sheet.render()
    assert [(each.at, each.source) for each in loaded.history] == [(midnight, 2), (None, None)]
    for again in (copy.deepcopy(sheet), pickle.loads(pickle.dumps(sheet))):
        assert (again.history, again.render()) == (sheet.history, sheet.render())
        assert [(change.at, change.source) for change in again.history] == [
            (date(2026, 3, 4), "m1"),
            (midnight, 2),
            (datetime(2026, 3, 6, 9, 30, tzinfo=UTC), "3"),
            (None, None),
        ]


@pytest.mark.parametrize(
    "bad",
    [
        Change("Mei", "city", "Bath", at="yesterday"),
        Change("Mei", "city", "Bath", source={}),
        Change("Mei", "city", "Bath", "append"),
        Change("Mei", "city", None, "add"),
        Change("\u200b", "city", "Bath"),
    ],
)
def test_one_bad_change_stops_those_that_come_with_it(bad):
    sheet = Sheet()
    with pytest.raises(InputError):
        sheet.record(Change("Ravi", "city", "York"), bad)
    assert not sheet.history


def test_version_1_keeps_a_fact_whose_second_spelling_was_removed(tmp_path):
    steps = [("Ravi ", "York"), ("Ravi", "Bath"), ("Ravi ", None)]
    history = [{"subject": name, "attribute": "city", "value": value} for name, value in steps]
    (tmp_path / "old.json").write_text(json.dumps({"format_version": 1, "history": history}))
    assert Sheet.load(tmp_path / "old.json").facts == {("Ravi", "city"): "Bath"}


def test_a_reader_sees_one_moment_whatever_another_thread_does():
    class Interrupted:
        def select(self, message, seen):
            keys = list(seen.facts)
            with ThreadPoolExecutor() as pool:
                pool.submit(sheet.remove, "Ravi", "city").result(timeout=5)
            return [key for key in keys if seen.facts[key]]

    sheet = Sheet(focus=Interrupted())
    sheet.set("Ravi", "city", "York")
    assert "York" in sheet.apply([{"role": "user", "content": "Hi"}])[0]["content"]
    assert not sheet.facts


def test_threads_lose_no_value_and_see_no_half_step():
    def work(name):
        for number in range(100):
            sheet.add("all", "seen", f"{name}{number}")
            sheet.record(Change(name, "a", "x"), Change(name, "b", "x"))
            assert len(sheet.render().splitlines()) % 2 == 1
            sheet.record(Change(name, "a", None), Change(name, "b", None))

    sheet, interval = Sheet(), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor() as pool:
            list(pool.map(work, "pqrs"))
    finally:
        sys.setswitchinterval(interval)
    assert len(sheet.values("all", "seen")) == 400
