"""Apps' JSON exports and OpenTelemetry's traces, beyond their plainest form."""

import json
import random
import zipfile
from pathlib import Path

import pytest

from handover_audit.datasets_gen.filler import load_filler
from handover_audit.datasets_gen.scenarios import load_scenario
from handover_audit.errors import InputError
from handover_audit.inputs.chats import parse_export, read_export

CASES = Path(__file__).parents[1] / "cases"
PADDING = "It rained on the trip. " * 50
WARFARIN, CORRECTION = "Is she still on warfarin?", "Not since Monday"


def kept(tmp_path, text):
    """`text` may be an archive's files, by name."""
    if isinstance(text, dict):
        with zipfile.ZipFile(tmp_path / "chat.json", "w") as archive:
            for name, content in text.items():
                archive.writestr(name, json.dumps(content))
    else:
        (tmp_path / "chat.json").write_text(text, encoding="utf-8")
    filler = load_filler(load_scenario("medicines"), str(tmp_path / "chat.json"))
    texts = {turn.text for turn in filler.take(random.Random(0), 2_000, False)[:-1]}
    return texts - {PADDING.strip()}, filler.left_out


def turns(export):
    return [(m.role, m.text) for m in parse_export(json.dumps(export), "chat").messages]


def node(parent, role, *parts, kind="text", **more):
    content = {"content_type": kind, "parts": parts}
    return {"parent": parent, "message": {"author": {"role": role}, "content": content, **more}}


def test_chatgpt_gives_the_branch_that_was_on_screen():
    mapping = {
        "root": {"parent": None, "message": None},
        "a": node("root", "user", "I live in Leeds", kind="user_editable_context"),
        "b": node("a", "user", {"asset_pointer": "file"}, "What is it?", kind="multimodal_text"),
        "c": node("b", "assistant", "search('it')", recipient="web"),
        "d": node("c", "assistant", "Hmm", kind="thoughts"),
        "e": node("d", "assistant", "A cat"),
        "retry": node("d", "assistant", "A dog"),
    }
    chat = {"mapping": mapping, "current_node": "e"}
    assert turns([chat]) == turns(chat) == [("user", "What is it?"), ("assistant", "A cat")]
    mapping["root"]["parent"] = "e"
    with pytest.raises(InputError, match="its own ancestor"):
        turns(chat)


def test_claude_gives_text_and_no_thinking(tmp_path):
    blocks = [{"type": "thinking", "thinking": "Hmm"}, {"type": "text", "text": "A cat"}]
    messages = [
        {"sender": "human", "text": "What is it?", "content": []},
        {"sender": "assistant", "text": "Hmm A cat", "content": blocks},
    ]
    export = [{"chat_messages": []}, {"chat_messages": messages}]
    assert turns(export) == [("user", "What is it?"), ("assistant", "A cat")]
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("README.txt", "Your data")
        archive.writestr("conversations.json", json.dumps(export))
    assert json.loads(read_export(str(tmp_path / "export.zip"))) == export


def test_telegram_account(tmp_path):
    def message(key, text, **more):
        sender = {"from": "Odile Marchetti", "from_id": "user4410"}
        return {"id": key, "type": "message", "date": "2024-03-05", "text": text, **sender, **more}

    mention = {"type": "mention_name", "text": "Zelda", "user_id": 77123456}
    messages = [
        {"id": 1, "type": "service", "date": "2024-03-05", "actor": "Tobias Wren", "text": ""},
        message(2, ["Ask ", mention, " or ", {"type": "bold", "text": "Wren"}, ", says user4410"]),
        message(3, WARFARIN),
        message(4, "Lovely day"),
        message(5, "", photo="photos/1.jpg"),
        message(6, PADDING),
        message(7, CORRECTION, reply_to_message_id=3),
    ]
    texts, left_out = kept(tmp_path, json.dumps({"chats": {"list": [{"messages": messages}]}}))
    assert texts == {"Ask Person 2 or Person 3, says Person 1"}
    assert left_out["follows a mention"] == 2 and left_out["system message"] == 1


def test_slack_days_joined_end_to_end(tmp_path):
    def message(ts, text, **more):
        return {
            "type": "message",
            "user": "U024BE7LH",
            "ts": f"170967301{ts}.1",
            "text": text,
        } | more

    profile = {"real_name": "Odile Marchetti", "display_name": "ferrygirl", "name": "om77"}
    first = [
        message(0, "<@U024BE7LH> has joined", subtype="channel_join"),
        message(1, "<@U024BE7LH> &amp; <@W99XY|zelda> will be in <#C12|general>, <!here>"),
        message(2, "see <https://example.com/a|the map>, om77 and ferrygirl"),
    ]
    newest_first = [
        message(6, CORRECTION, thread_ts="1709673013.1"),
        message(5, PADDING, user_profile=profile),
        message(4, "Lovely day"),
        message(3, WARFARIN, thread_ts="1709673013.1"),
    ]
    texts, _ = kept(tmp_path, json.dumps(first) + json.dumps(newest_first))
    assert texts == {
        "Person 1 & Person 2 will be in #general, here",
        "see the map, Person 1 and Person 1",
    }


def test_slacks_archive_names_its_users_apart_and_its_threads_cross_days(tmp_path):
    def message(ts, text, **more):
        return {"type": "message", "user": "U01", "ts": f"170967301{ts}.1", "text": text} | more

    files = {
        "users.json": [
            {"id": "U01", "name": "om77", "profile": {"real_name": "Odile Marchetti"}},
            {"id": "U02", "real_name": "Tobias Wren"},
        ],
        "channels.json": [{"id": "C1", "name": "general"}],
        "general/2024-03-05.json": [
            message(4, "Not any longer"),
            message(5, PADDING),
            message(6, CORRECTION, thread_ts="1709673012.1"),
        ],
        "general/2024-03-04.json": [message(1, "Odile met <@U02>"), message(2, WARFARIN)],
        "random/2024-03-04.json": [message(3, "Ask Wren or om77")],
    }
    texts, left_out = kept(tmp_path, files)
    assert texts == {"Person 2 met Person 1", "Ask Person 1 or Person 2"}
    assert left_out == {"names a value": 1, "follows a mention": 2}


@pytest.mark.parametrize("encrypted", [False, True])
def test_metas_exports_are_read_oldest_first_with_their_accents(tmp_path, encrypted):
    def escaped(text):
        return text if encrypted else text.encode().decode("latin-1")

    keys = ("senderName", "timestamp", "text")
    keys = keys if encrypted else ("sender_name", "timestamp_ms", "content")
    said = ["Zoë and Łucja are at the café 🙂", WARFARIN, CORRECTION, PADDING]
    rows = [(escaped("Zoë Wren"), 998 + at, escaped(text)) for at, text in enumerate(said)]
    messages = [dict(zip(keys, row, strict=True)) for row in reversed(rows)]
    messages.append(messages[0] | {keys[2]: "The call ended.", "call_duration": 5})
    silent = "Łucja Nowak" if encrypted else {"name": escaped("Łucja Nowak")}
    chat = {"participants": [silent], "messages": messages}
    name = "Zoe_1.json" if encrypted else "messages/inbox/zoe_1/message_1.json"
    texts, _ = kept(tmp_path, {name: chat})
    assert texts == {"Person 1 and Person 2 are at the café 🙂"}


def any_value(value):
    if isinstance(value, list):
        return {"arrayValue": {"values": [any_value(each) for each in value]}}
    if isinstance(value, dict):
        pairs = [{"key": key, "value": any_value(each)} for key, each in value.items()]
        return {"kvlistValue": {"values": pairs}}
    return {"stringValue": value}


@pytest.mark.parametrize("form", ["text", "structured", "printed"])
def test_a_trace_gives_each_conversation_once(form):
    def message(role, content, kind="text"):
        return {"role": role, "parts": [{"type": kind, "content": content}]}

    def span(*messages):
        given = {
            "gen_ai.input.messages": [*messages[:-1]],
            "gen_ai.output.messages": [messages[-1]],
        }
        if form != "structured":
            given = {key: json.dumps(value) for key, value in given.items()}
        if form == "printed":
            return {"name": "chat", "attributes": given}
        spans = [{"attributes": any_value(given)["kvlistValue"]["values"]}]
        return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}

    first = [message("system", "Be brief"), message("user", "Hi"), message("assistant", "Hello")]
    then = [message("user", "Rain?"), message("assistant", "", "tool_call")]
    then += [message("tool", "", "tool_call_response"), message("assistant", "Yes")]
    other = [message("user", "Hi"), message("assistant", "Welcome")]
    spans = [span(*first), span(*other), span(*first, *then), span(*first, *then[:2]), span(*other)]
    spans.append({"attributes": {"gen_ai.input.messages": json.dumps(first)[:50]}})
    export = parse_export("\n".join(map(json.dumps, spans)), "trace")
    assert [each.text for each in export.messages] == [
        "Hi",
        "Welcome",
        "Hi",
        "Hello",
        "Rain?",
        "Yes",
    ]
    assert len({each.conversation for each in export.messages}) == 2
    left_out = {"system message": 1, "tool call or result": 2, "cut short in the trace": 1}
    assert export.left_out == left_out


def test_a_short_trace_is_filler():
    filler = load_filler(load_scenario("lockers"), str(CASES / "otel-trace.jsonl"))
    texts = [turn.text for turn in filler.take(random.Random(0), 500, True)]
    assert filler.kept == 6 and any(text.startswith("Noted, thank you") for text in texts)


def test_telegram_with_unix_time_alone():
    message = {"type": "message", "date_unixtime": "1700000000", "from": "Odile", "text": "Hi"}
    assert turns({"messages": [message]}) == [(None, "Hi")]


def test_discord_nicknames_mentions_and_replies(tmp_path):
    def message(key, text, **more):
        author = {"id": "80351110224678912", "name": "odile_m", "nickname": "Skipper"}
        return {"id": str(key), "type": "Default", "content": text, "author": author} | more

    zelda = {"id": "90351110224678913", "name": "zq", "nickname": "Zelda Quist"}
    messages = [
        message(8, "Pinned a message.", type="ChannelPinnedMessage"),
        message(9, "@Zelda Quist and <@!90351110224678913>, meet Skipper", mentions=[zelda]),
        message(10, WARFARIN),
        message(11, "Lovely day"),
        message(12, PADDING),
        message(13, CORRECTION, type="Reply", reference={"messageId": "10"}),
    ]
    texts, _ = kept(tmp_path, json.dumps({"guild": {}, "messages": messages}))
    assert texts == {"Person 1 and Person 1, meet Person 2"}


@pytest.mark.parametrize(
    "export",
    [
        {"messages": [{"sender_name": "SECRET", "content": "Hi"}]},
        [{"ts": "1.1", "text": "Hi"}, {"SECRET": 1}],
        [{"chat_messages": [{"sender": "SECRET", "text": "Hi"}]}],
    ],
)
def test_another_apps_json_is_refused(export):
    with pytest.raises(InputError, match=r"message \d") as error:
        turns(export)
    assert "secret" not in str(error.value).lower()


def test_a_field_of_the_wrong_type_never_crashes():
    everything = {"date": "1", "type": "message", "ts": "1", "text": "Hi", "content": "Hi"}
    keys = [
        *everything,
        "author",
        "user",
        "from",
        "from_id",
        "id",
        "mentions",
        "subtype",
        "members",
    ]
    keys += ["attributes", "participants", "days", "profile", "sender_name", "timestamp_ms", "role"]
    keys += ["user_profile", "reference", "thread_ts", "mapping", "chat_messages", "current_node"]
    bases = [everything, {"ts": "1", "text": "Hi"}, {"author": {"name": "A"}, "content": "Hi"}]
    bases += [{"mapping": {"a": node(None, "user", "Hi")}}]
    bases += [{"sender_name": "A", "timestamp_ms": 1}, {"role": "user", "content": "Hi"}]
    read = 0
    for base in bases:
        for key in keys:
            for odd in (None, True, 1, [], [[]], {}, {"a": []}, [{"type": []}]):
                try:
                    read += len(turns([base | {key: odd}]))
                except InputError:
                    continue
    assert read > 400
