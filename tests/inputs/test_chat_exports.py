import json
import zipfile

import pytest

from handover_audit.errors import InputError
from handover_audit.inputs.chats import LARGEST_FILE, parse_export, read_export


def parse(text):
    return parse_export(text, "chat")


def texts(transcript):
    return [message.text for message in transcript.messages]


@pytest.mark.parametrize(
    "stamp",
    [
        "31/12/2024, 21:05 - ",
        "12/31/24, 9:05 PM - ",
        "12/31/24, 9:05\u202fpm - ",
        "31/12/24, 9:05\u00a0p.\u00a0m. - ",
        "31.12.24, 21:05 - ",
        "31-12-2024 21:05 - ",
        "2024-12-31, 9:05 p.m. - ",
        "31/12/2024 à 21:05 - ",
        "31.12.2024 klo 21.05 - ",
        "2024/12/31 下午9:05 - ",
        "2024. 12. 31. 오후 9:05 - ",
        "31/12/2024, 9:05 in the evening - ",
        "٣١\u200f/١٢\u200f/٢٠٢٤، ٩:٠٤ م - ",
        "[31/12/2024, 21:05:07] ",
        "\u200e[12/31/24, 9:05:07\u202fPM] ",
        "[31.12.24, 21:05:07] ~\u202f",
        "[21:05, 31/12/2024] ",
        "[9:05 PM, 12/31/2024] ",
    ],
)
def test_whatsapp_time_stamps(stamp):
    transcript = parse(f"{stamp}Ann Lee: Note: bring\nbread\n\n10:30 - milk\n{stamp}Bo: Fine\n")
    assert texts(transcript) == ["Note: bring\nbread\n10:30 - milk", "Fine"]
    assert transcript.people == {"Ann Lee", "Bo"}


def test_android_notices_and_media():
    bodies = [
        "Messages and calls are end-to-end encrypted. Tap to learn more.",
        'Ann changed the subject from "Gran" to "Gran: rota"',
        "Ann changed the group description\nRota: see the fridge",
        "Ann: <Media omitted>",
        "Ann: <Medien ausgeschlossen>",
        "Ann: location: https://maps.example.com/?q=1,2",
        "Cy: This message was deleted",
        "Ann: null",
        "Ann:",
        "Ann: IMG-20240101-WA0001.jpg (file attached)\nThe new rail",
        "Bo: Nice <This message was edited>",
        "Bo: Try example.com (the cheap one)",
    ]
    transcript = parse("".join(f"01/02/2024, 10:00 - {body}\n" for body in bodies))
    assert texts(transcript) == ["The new rail", "Nice", "Try example.com (the cheap one)"]
    assert transcript.left_out == {"system message": 3, "media or no text": 6}
    assert transcript.people == {"Ann", "Bo", "Cy"}


def test_ios_notices_media_and_mentions():
    bodies = [
        "Family: \u200eMessages and calls are end-to-end encrypted.",
        "Family: \u200eAnn hat Bo hinzugefügt.",
        "Ann: \u200eimage omitted",
        "Ann: \u200e<attached: 00000012-PHOTO.jpg>",
        "Ann: The new rail \u200eimage omitted",
        "\u202a+44 7700 900123\u202c: Ask @\u2068Di Fox\u2069",
    ]
    transcript = parse("".join(f"[01/02/2024, 10:00:00] {body}\n" for body in bodies))
    assert texts(transcript) == ["The new rail", "Ask @Di Fox"]
    assert transcript.left_out == {"system message": 2, "media or no text": 2}
    assert transcript.people == {"Ann", "Di Fox", "+44 7700 900123"}


def test_openai_parts_tools_and_system_messages():
    messages = [
        {"role": "developer", "content": "Be brief."},
        {
            "role": "user",
            "name": "ann_lee",
            "content": [{"type": "text", "text": "Look"}, {"type": "image_url", "image_url": {}}],
        },
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
        {"role": "tool", "content": {"secret": 1}},
        {"role": "Assistant ", "content": "A cat\u2028on a wall \ud83d"},
        {"role": "user", "content": [{"type": "input_audio"}]},
        {"role": "user", "content": 1.10},
    ]
    transcript = parse(json.dumps({"messages": messages}))
    assert [(message.role, message.text) for message in transcript.messages] == [
        ("user", "Look"),
        ("assistant", "A cat\non a wall"),
        ("user", "1.1"),
    ]
    assert transcript.people == {"ann_lee"}
    assert transcript.left_out == {
        "system message": 1,
        "tool call or result": 2,
        "media or no text": 1,
    }


OPENAI = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
GEMINI = [{"role": r, "parts": [{"text": t}]} for r, t in (("user", "Hi"), ("model", "Hello"))]
SHAREGPT = [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Hello"}]


@pytest.mark.parametrize(
    "text",
    [
        (json.dumps({"messages": OPENAI}) + "\n\n") * 2,
        (json.dumps(OPENAI) + "\n") * 2,
        "\n".join(map(json.dumps, OPENAI * 2)),
        json.dumps([OPENAI] * 2),
        json.dumps([{"id": 7, "conversations": SHAREGPT}] * 2, indent=2),
        (json.dumps({"conversations": SHAREGPT}) + "\n") * 2,
        json.dumps([{"contents": GEMINI}] * 2),
        "User: Hi\nAssistant: Hello\n\nUSER: Hi\nassistant:\nHello",
    ],
)
def test_layouts_of_the_same_conversation(text):
    turns = [(message.role, message.text) for message in parse(text).messages]
    assert turns == [("user", "Hi"), ("assistant", "Hello")] * 2


def test_plain_text_is_a_message_a_line():
    lines = ["[draft] Rain again.", "Note: the gate sticks.", "{so it goes}", "Sun later."]
    transcript = parse("\n\n".join(lines))
    assert texts(transcript) == lines
    assert not transcript.people


def test_speakers_of_a_transcript_are_found():
    transcript = parse("Ann: Hi\n\x1b[1mBo Fox\x1b[0m: Hello\nthere\nAnn: Tea?\nBo Fox: Yes")
    assert texts(transcript) == ["Hi", "Hello\nthere", "Tea?", "Yes"]
    assert transcript.people == {"ann", "bo fox"}


GOOD = json.dumps({"messages": OPENAI}) + "\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GOOD + '{"messages": [SECRET]}', "line 2: not valid JSON .* at line 2, column 15"),
        (GOOD + '{"messages": [{"content": "SECRET\n' + GOOD, "line 2: not valid JSON .* line 3"),
        ("// SECRET\n" + json.dumps([OPENAI], indent=1), "line 1: not valid JSON"),
        ('// SECRET\n{"resourceSpans": []}', "line 1: not valid JSON"),
        ("SECRET export\n" + GOOD, "line 1: not valid JSON"),
        (GOOD + '{"prompt": "SECRET"}', 'line 2: expected a list under "messages"'),
        ('[{"messages": []}, {"messages": ["SECRET"]}]', "conversation 2, message 1: a message"),
        (GOOD + '{"messages": [{"from": "SECRET"}]}', "line 2, message 1: a message needs"),
        ('{"resourceSpans": [{"name": "SECRET"}]}', "has no gen_ai.input.messages"),
        ("[" * 100_000, "nested too deeply"),
        ("Log\n10:01 <SECRET> hi\n10:02 <bo> hello", "line 2: lines start or end with times"),
        ("<!DOCTYPE html><p>SECRET", "formatted documents"),
        ("<b>SECRET</b> hi\n<b>Bo</b> hello", "formatted documents"),
    ],
    ids=range(13),
)
def test_errors_give_the_place_and_quote_nothing(text, message):
    with pytest.raises(InputError, match=f"^chat.*{message}") as error:
        parse(text)
    assert "secret" not in str(error.value).lower()


def archive(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in files.items():
            file.writestr(name, content)
    return str(path)


def test_whatsapp_archive_is_opened(tmp_path):
    path = archive(tmp_path / "chat.zip", {"_chat.txt": "Olé\r\n", "photo.jpg": b"\0"})
    assert read_export(path) == "Olé\n"


def test_unusable_archives_and_large_files_are_refused(tmp_path):
    large = "a" * (LARGEST_FILE + 1)
    days = {f"general/2024-03-0{day}.json": large[: LARGEST_FILE // 2] for day in (1, 2, 3)}
    (tmp_path / "large.txt").write_text(large)
    (tmp_path / "cut.zip").write_bytes(b"PK\x03\x04 cut short")
    for path, message in [
        (archive(tmp_path / "two.zip", {"a.txt": "", "b.txt": ""}), "exactly one"),
        (archive(tmp_path / "large.zip", {"a.txt": large}), "limit of 10,000,000 bytes"),
        (archive(tmp_path / "days.zip", days), "limit of 10,000,000 bytes"),
        (tmp_path / "large.txt", "limit of 10,000,000 bytes"),
        (tmp_path / "cut.zip", "cannot be read"),
    ]:
        with pytest.raises(InputError, match=message):
            read_export(str(path))
