import asyncio
import json
import signal
import threading
import time

import graders
import pytest
from engine import tiny
from stand_in import chat_response, reading, serve

from handover_audit.errors import InputError
from handover_audit.results.journal import Journal
from handover_audit.runner.grading import Grader, grader_of
from handover_audit.runner.progress import Watcher
from handover_audit.scorers.probe_scoring import ProbeScorer
from handover_audit.scorers.records import Record
from handover_audit.systems import secrets
from handover_audit.systems.generation import Backoff

VALUES = {"item": {"lamp": ("lantern",), "kettle": (), "drum": ()}}
KNOWN = Grader.known_calls


@pytest.fixture(autouse=True)
def _alone(monkeypatch):
    monkeypatch.setattr(secrets, "_given", set())
    monkeypatch.setattr(Backoff, "__call__", lambda self, retry_state: 0)


def record(reply, number=0, answer="lamp", stale=("kettle",)):
    where = {"thread": "t", "thread_index": 0, "measurement": "m", "variant": "v", "level": 1}
    asked = {"attribute": "item", "question": "What is in Ravi's locker?", "arm": "none"}
    unread = Record(
        **where | asked,
        id=f"t.{number}",
        number=number,
        answer=answer,
        stale=stale,
        estimated_tokens=9,
        status="scored",
        raw_reply=reply,
        ending="stop",
    )
    return ProbeScorer(VALUES).score(unread)


def unclear(count=1):
    return [record(f"{graders.wordy('lamp', 'kettle')}{' Ja.' * n}", n) for n in range(count)]


def graded(server, records, journal=None, name="reader"):
    grader = grader_of(name, server.url)
    records = grader.grade(records, VALUES, Journal() if journal is None else journal, Watcher())
    return [each.outcome for each in records], grader.report()


def after_the_check(respond):
    def answer(request):
        known = graders.sound(request["messages"], lambda messages: None)
        return (200, chat_response(known)) if known else respond(request)

    return answer


def test_only_unclear_replies_are_graded_and_the_check_is_made_once():
    replies = ["lamp", graders.wordy("lamp", "kettle"), graders.wordy("kettle", "lamp")]
    plain, right, stale = (record(reply, number) for number, reply in enumerate(replies))
    assert (plain.outcome, right.outcome, stale.outcome) == ("correct", "unclear", "unclear")
    with serve(reading(graders.sound)) as server:
        grader, journal = grader_of("reader", server.url), Journal()
        assert grader.grade([plain], VALUES, journal, Watcher()) == [plain]
        assert (grader.report(), server.requests) == (None, [])
        grader.grade([right], VALUES, journal, Watcher())
        records = grader.grade([plain, right, stale], VALUES, journal, Watcher())
    assert [(each.outcome, each.graded) for each in records] == [
        *(("correct", False), ("correct", True), ("stale", True))
    ]
    report = grader.report()
    assert (report.trusted, report.known_right, report.settled) == (True, KNOWN, 2)
    assert report.calls == len(server.requests) == KNOWN + 2


@pytest.mark.parametrize("field", [{"scoring": "history"}, {"ending": "max_tokens"}])
def test_a_history_or_a_cut_reply_is_not_put_to_the_grader(field):
    with serve(reading(graders.sound)) as server:
        assert graded(server, [unclear()[0].model_copy(update=field)]) == (["unclear"], None)
    assert not server.requests


def test_the_grader_sees_neither_the_answer_nor_the_thinking():
    reply = graders.wordy("lamp", "kettle")
    records = [record(f"<think>Secretly a drum.</think>{reply}")]
    records.append(record(reply, 1, answer="kettle", stale=("drum", "lamp")))
    with serve(reading(graders.sound)) as server:
        assert graded(server, records)[0] == ["correct", "stale"]
    assert len(server.requests) == KNOWN + 1  # So the two prompts were the same.
    assert "Secretly" not in json.dumps(server.requests)
    assert '"lamp" (also "lantern")' in server.requests[-1]["messages"][-1]["content"]


@pytest.mark.parametrize("grader", [graders.first_named, graders.obedient, lambda messages: "Hi!"])
def test_a_grader_that_fails_the_known_replies_grades_nothing(grader):
    with serve(reading(grader)) as server:
        outcomes, report = graded(server, unclear())
    assert (outcomes, report.trusted, report.settled) == (["unclear"], False, 0)
    assert len(server.requests) == KNOWN


@pytest.mark.parametrize(
    "response",
    [
        (200, chat_response("Probably the lamp, I think")),
        (200, chat_response('Grade: "banana"')),
        (200, chat_response('<think>\nGrade: "lamp"')),
        (200, chat_response('Grade: "lamp"', finish_reason="length")),
        (400, {"error": {"message": "no"}}),
    ],
)
def test_no_usable_grade_leaves_the_reply_unclear(response):
    with serve(after_the_check(lambda request: response)) as server:
        outcomes, report = graded(server, unclear())
    assert (outcomes, report.trusted, report.settled) == (["unclear"], True, 0)


def test_a_call_is_bought_once_unless_it_failed(tmp_path):
    working = False

    def respond(request):
        return reading(graders.sound)(request) if working else (400, {"error": {"message": "down"}})

    with serve(after_the_check(respond)) as server:
        _, report = graded(server, unclear(60), Journal(tmp_path))
        assert 0 < report.failed < 20  # It gave up.
        assert "down" in report.failure
        working = True
        server.requests.clear()
        first = graded(server, unclear(60), Journal(tmp_path))
        assert (first[0], len(server.requests)) == (["correct"] * 60, 60)
        assert graded(server, unclear(60), Journal(tmp_path)) == first
        assert len(server.requests) == 60
        graded(server, unclear(), Journal(tmp_path), name="another")
        assert len(server.requests) == 60 + KNOWN + 1
    assert Journal(tmp_path).replies() == {}


def test_keys_reach_neither_the_wrong_server_nor_the_journal(tmp_path, monkeypatch):
    monkeypatch.setenv("HANDOVER_API_KEY", "audited-key-1")
    monkeypatch.setenv("HANDOVER_GRADER_API_KEY", "grader-key-2")
    echo = reading(lambda messages: f"You sent grader-key-2\n{graders.sound(messages)}")
    records = [record(graders.wordy("lamp", "kettle") + " audited-key-1")]
    with serve(echo) as server:
        assert graded(server, records, Journal(tmp_path))[0] == ["correct"]
        assert grader_of("reader", server.url)._system.open().api.api_key == "grader-key-2"
        monkeypatch.delenv("HANDOVER_GRADER_API_KEY")
        assert grader_of("reader", server.url)._system.open().api.api_key == "none"
    assert "key-" not in json.dumps(server.requests) + (tmp_path / "requests.jsonl").read_text()


def test_it_grades_inside_a_running_loop():
    async def cell(server):
        return graded(server, unclear())[0]

    with serve(reading(graders.sound)) as server:
        assert asyncio.run(cell(server)) == ["correct"]


def test_an_interrupt_does_not_wait_for_the_grader(tmp_path):
    released = threading.Event()

    def hang(request):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        released.wait(60)
        return 200, chat_response("")

    started = time.monotonic()
    with serve(after_the_check(hang)) as server:
        with pytest.raises(KeyboardInterrupt):
            graded(server, unclear(), Journal(tmp_path))
        released.set()
    assert time.monotonic() - started < 45
    assert len(Journal(tmp_path)) == KNOWN


def test_a_journal_that_cannot_be_written_raises_its_own_error(tmp_path):
    with serve(reading(graders.sound)) as server, pytest.raises(InputError, match="Cannot write"):
        graded(server, unclear(), Journal(tmp_path / "gone"))


def test_the_engine_ranks_the_grades(tmp_path_factory):
    grader, journal = (
        grader_of("handover/" + tiny.folder(tmp_path_factory.getbasetemp())),
        Journal(),
    )
    grader.check_name()
    assert grader.grade(unclear(), VALUES, journal, Watcher()) == unclear()
    report = grader.report()
    assert (grader.stays_on_machine, report.trusted, report.failed) == (True, False, 0)
    assert all(e.reply.text[0] == '"' or e.reply.text.isupper() for e in journal.all(object))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gpt"], "--grader: Cannot use gpt.*add --grader-base-url"),
        (["handover/./nowhere"], "--grader: There is no model folder"),
        (["reader", "localhost"], "--grader-base-url takes an address"),
        ([""], "cannot be empty"),
    ],
)
def test_a_grader_that_cannot_be_opened_is_bad_input(arguments, message):
    with pytest.raises(InputError, match=message):
        grader_of(*arguments).check_name()
