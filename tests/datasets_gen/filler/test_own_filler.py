import json
import random
import re
import socket
import string
from pathlib import Path

import pytest

from handover_audit.datasets_gen.filler import load_filler
from handover_audit.datasets_gen.filler.privacy import Redactor
from handover_audit.datasets_gen.filler.screen import Screen
from handover_audit.datasets_gen.scenario import Scenario
from handover_audit.datasets_gen.scenarios import load_scenario
from handover_audit.errors import InputError

EXAMPLE = Path(__file__).parents[3] / "examples" / "family-chat.txt"
MEDICINES = load_scenario("medicines")
SCREEN = Screen(MEDICINES)
NEUTRAL = [f"It rained on day {day} of the trip." for day in range(30)]


def load(tmp_path, lines, scenario=MEDICINES):
    path = tmp_path / "chat.txt"
    path.write_text("\n".join(lines), encoding="utf-8")
    return load_filler(scenario, str(path))


def everything(filler, chat=False):
    return [turn.text for turn in filler.take(random.Random(0), 10_000, chat)]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("She is on ELIQUIS now", "names a value"),
        ("she's on *warfarin*", "names a value"),
        ("warfarin5mg at night", "names a value"),
        ("ran out of warfrin", "names a value"),
        ("is it apixiban?", "names a value"),
        ("no more ACE inhibitors", "names a value"),
        ("Which blood thinners are safe?", "names an attribute"),
        ("ravi's coming", "names a subject"),
        ("Mr Kowalski rang", "names a subject"),
        ("Sorry, scratch that", "could correct a fact"),
        ("They stopped it yesterday", "could correct a fact"),
        ("The bus stopped outside the station", None),
        ("Don't forget the ravioli", None),
    ],
)
def test_what_could_state_or_change_a_fact(text, reason):
    assert SCREEN.suspects(text) == reason


def test_the_reply_to_a_mention_goes_with_it(tmp_path):
    filler = load(tmp_path, ["Still on warfarin?", "Not since Monday.", *NEUTRAL])
    assert filler.left_out == {"names a value": 1, "follows a mention": 1}
    assert (filler.own, filler.kept) == (True, len(NEUTRAL))
    assert set(everything(filler)[:-1]) == set(NEUTRAL)


def test_a_name_wrapped_over_two_lines_is_broken_up(tmp_path):
    filler = load(tmp_path, ["Ask about her blood", "thinner today", *NEUTRAL])
    assert filler.left_out == {"names an attribute": 1}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ann Lee and ann and ANN's cat", "Person 1 and Person 1 and Person 1's cat"),
        ("Anns annual plan, Dr Lee", "Person 1 annual plan, Dr Person 1"),
        ("Tom Lee met Ann Lee", "Person 1 met Person 2"),
        ("jose O'Brien is at work", "Person 1 is at work"),
        ("I will ask Will", "I will ask Person 1"),
        ("@Ann Lee and @stranger_9, come @5pm", "Person 1 and Person 2, come @5pm"),
        ("告诉小明和王小明", "告诉Person 1和Person 1"),
        ("कविता आई", "Person 1 आई"),
        ("ann.lee+x@mail.example.com.", "[email]."),
        ("see https://example.com/ann?id=1234567.", "see [link]."),
        ("+44 (0)7700 900123 or (202) 555\u20110143", "[phone] or [phone]"),
        ("@447700900123, 555-0143, 06.39.98.12.34", "[phone], [phone], [phone]"),
        ("on 14/01/2025 07700 900123", "on 14/01/2025 [phone]"),
        ("2025-01-14, 10.30-11.30, 2.5 mg, 1,250,000", None),
    ],
)
def test_private_details_are_replaced(text, expected):
    people = ["Ann Lee", "Dr Tom Lee", "José O\u2019Brien (work)", "Will", "王小明", "कविता"]
    assert Redactor(people, SCREEN).redact(text) == (expected or text)


def made_up(length, letters=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(letters, k=length))


@pytest.mark.parametrize(
    "secret",
    [
        "AKIA" + made_up(16, string.ascii_uppercase),
        "ghp_" + made_up(36),
        "xoxb-" + "1234-5678-" + made_up(24),
        "sk-ant-api03-" + made_up(95),
        "AIza" + made_up(35),
        made_up(32, "0123456789abcdef"),
        "postgres://admin:" + "hunter22@db/shop",
        "Password: hunter22",
        "DB_PASSWORD=hunter22",
        "la " * 660 + "ghp_" + made_up(36),
    ],
    ids=range(10),
)
def test_a_message_with_a_credential_is_left_out_offline(tmp_path, monkeypatch, secret):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: pytest.fail("A key was tried online."))
    ordinary = [
        "I forgot my password again, and the secret is out.",
        "The router is 81.2.69.160 and the file is minutes_of_the_spring_meeting_2024.",
        "Try the Donaudampfschifffahrtsgesellschaft",
    ]
    link = f"See https://example.com/d/{made_up(44)}/edit"
    filler = load(tmp_path, [f"Use {secret} for now", link, *ordinary, *NEUTRAL])
    assert filler.left_out == {"holds a credential": 1}
    assert "See [link]" in everything(filler) and not any("Use" in t for t in everything(filler))


def test_stand_ins_are_never_subjects():
    scenario = Scenario(name="mine", subjects=("Person 1", "phone"), attributes=())
    assert Redactor(["Ann"], Screen(scenario)).redact("Ann: 555-0143") == "Contact 1: [...]"


@pytest.mark.parametrize("chat", [False, True])
def test_nothing_private_is_left_in_the_example(chat):
    private = re.compile(r"Beth|Harlow|Colin|Josie|Trish|@|\d{3} \d|warfarin|Eliquis|omitted")
    assert len(set(private.findall(EXAMPLE.read_text(encoding="utf-8")))) > 9
    text = "\n".join(everything(load_filler(MEDICINES, str(EXAMPLE)), chat))
    assert "crossword" in text
    assert not private.search(text)


@pytest.mark.parametrize("chat", [False, True])
def test_stretches_are_consecutive_and_wrap_around(tmp_path, chat):
    days = [NEUTRAL.index(text) for text in everything(load(tmp_path, NEUTRAL), chat)[:100]]
    assert days == [(days[0] + step) % len(NEUTRAL) for step in range(100)]


def test_roles_are_kept_and_conversations_are_not_mixed(tmp_path):
    def line(*turns):
        return json.dumps([{"role": role, "content": text} for role, text in turns])

    lines = [
        line(("assistant", "Welcome"), ("user", "A"), ("user", "B"), ("assistant", "C")),
        line(("user", "Unanswered")),
        line(("assistant", "Welcome"), ("user", " ".join(NEUTRAL)), ("assistant", "Wet")),
    ]
    texts = everything(load(tmp_path, lines), chat=True)[:12]
    replies = dict(zip(texts[::2], texts[1::2], strict=True))
    assert replies.pop("Unanswered") != "Welcome"
    assert replies == {"A\nB": "C", " ".join(NEUTRAL): "Wet"}


def test_digest_follows_the_messages_not_the_file(tmp_path):
    android = EXAMPLE.read_text(encoding="utf-8")
    ios = re.sub(r"(?m)^(\d\d)/(\d\d)/20(\d\d), (\S+) - ", r"[\2/\1/\3, \4:00 AM] ", android)
    expected = load_filler(MEDICINES, str(EXAMPLE)).digest
    path = tmp_path / "export.json"
    for text, encoding in [(android.replace("\n", " \r\n\r\n"), "utf-16"), (ios, "utf-8-sig")]:
        path.write_bytes(text.encode(encoding))
        assert load_filler(MEDICINES, str(path)).digest == expected
    path.write_text(android.replace("porridge", "toast"), encoding="utf-8")
    assert load_filler(MEDICINES, str(path)).digest != expected


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([], "only about 0 tokens"),
        (["She takes warfarin."] * 50, "messages kept: 0; names a value: 50"),
        ([json.dumps({"role": "assistant", "content": text}) for text in NEUTRAL], "from a user"),
        ([f"1/2/24, 10:00 - Ann {number}: Hi" for number in range(2001)], "limit of 2,000"),
    ],
    ids=range(4),
)
def test_unusable_conversations_are_refused(tmp_path, lines, message):
    with pytest.raises(InputError, match=f"chat.txt: .*{message}"):
        load(tmp_path, lines)
