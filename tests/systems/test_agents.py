"""`--agent`: how a stateful system is told, asked, closed and resumed."""

import asyncio
import os
import signal
import threading
from collections import Counter

import pytest
import simulated_agents as agents
from harnesses import command, in_inspect, probes
from readers import perfect

from handover_audit import run_audit
from handover_audit.errors import InputError
from handover_audit.report.causes import where_lost
from handover_audit.results import load_results, probe_frame

pytestmark = pytest.mark.usefixtures("no_pages", "here")
SMALL = {"only": "capacity", "levels": 4, "threads": 3, "questions": 2, "arms": "none,sheet"}
SMALL |= {"scenario": "lockers"}


@pytest.fixture(autouse=True)
def made():
    agents.MADE.clear()
    return agents.MADE


def audit(agent, **options):
    return run_audit(agent=agent, **{**SMALL, "out": "run", "progress": False, **options})


def test_a_thread_is_told_once_an_arm_then_asked_and_closed(made):
    results = audit(agents.sound)
    assert {cell.accuracy for cell in results.cells} == {1}
    assert [len(each.heard) for each in made] == [4 + 2] * 6
    assert {(each.closed, len(each.threads)) for each in made} == {(1, 1)}
    sheets = Counter(tuple("[Handover" in text for text in each.heard) for each in made)
    assert sheets == {(False,) * 6: 3, (False,) * 4 + (True, True): 3}
    work = audit(agents.sound, dry_run=True)
    assert (work.turns, work.conversations) == (36, 6)
    assert "Turns     36, in 6 conversations" in work.text
    audit(agents.sound, reuse="run")
    assert [len(each.heard) for each in made[6:]] == [0]  # The dry run's look at its methods.


@pytest.mark.parametrize("failing_turn", [2, 6])
def test_after_a_failure_the_thread_starts_afresh_and_the_rest_are_kept(made, failing_turn):
    failures = [ConnectionResetError("the store went away")]

    class Flaky(agents.Compacting):
        def send(self, text):
            reply = super().send(text)
            if len(self.heard) == failing_turn and self is made[1] and failures:
                raise failures.pop()
            return reply

    results = audit(Flaky)
    assert (results.finished, results.complete) == (10, False)
    assert "the store went away" in next(iter(results.commonest_errors))
    assert audit(Flaky).complete
    assert made[1].heard[failing_turn:] == ["Hello."]  # It answers, so it has not jammed.
    assert [len(each.heard) for each in made if each is not made[1]] == [6] * 6
    assert all(len(set(each.heard)) == len(each.heard) and each.closed == 1 for each in made)


def test_an_interruption_closes_what_is_live_and_keeps_what_finished(made):
    pending = [signal.SIGINT]

    class Interrupted(agents.Compacting):
        def send(self, text):
            if len(made) == 3 and len(self.heard) == 5 and pending:
                os.kill(os.getpid(), pending.pop())
                threading.Event().wait(0.5)
            return super().send(text)

    stopped = audit(Interrupted, max_connections=1)
    assert (stopped.stopped, stopped.finished) == ("Interrupted.", 4)
    assert [each.closed for each in made] == [1, 1, 1]
    assert audit(Interrupted, max_connections=1).complete
    assert len(made) == 7


def test_conversations_run_side_by_side_and_may_be_async(made):
    everyone = asyncio.Barrier(3)

    class Told:
        def __init__(self):
            self.messages = []
            made.append(self)

        async def tell(self, messages):
            assert [message["role"] for message in messages] == ["user", "assistant"]
            self.messages += messages

        async def send(self, text):
            await asyncio.wait_for(everyone.wait(), 20)
            return perfect([*self.messages, {"content": text}])

    async def factory():
        return Told()

    assert {cell.accuracy for cell in audit(factory, max_connections=3).cells} == {1}
    assert [len(each.messages) for each in made] == [8] * 6


def test_a_turn_that_hangs_fails_its_thread_alone(made):
    class Hanging(agents.Compacting):
        async def send(self, text):
            await asyncio.sleep(60 if self is made[0] else 0)
            return super().send(text)

    results = audit(Hanging, timeout=1)
    assert results.finished == 10
    assert "more than 1 s" in next(iter(results.commonest_errors))
    assert {each.closed for each in made} == {1}


def test_in_inspect_a_one_message_thread_is_told_line_by_line(made, here):
    options = {name: value for name, value in SMALL.items() if name != "only"}
    model = "handover-agent/simulated_agents:sound"
    metrics, records = in_inspect("handover_capacity", model, here, layout="message", **options)
    assert (metrics["acc_none"], metrics["acc_sheet"], len(records)) == (1, 1, 12)
    assert [len(each.heard) for each in made] == [6] * 6
    assert all(text.count("\n") == 0 for each in made for text in each.heard[:4])


ONE = agents.Compacting()


@pytest.mark.parametrize(
    ("agent", "options", "words"),
    [
        (lambda messages: "", {}, "takes no arguments"),
        (lambda: "a reply", {"max_connections": 1}, "returned str, with no send"),
        (lambda: ONE, {}, "same conversation twice"),
        (agents.sound, {"layout": "tools"}, "only through tell"),
        (agents.sound, {"arms": "written"}, "needs the model behind an agent"),
        (agents.sound, {"system": "Be brief."}, "own system prompt"),
        (agents.sound, {"app": perfect}, "just one of --app, --agent"),
    ],
)
def test_a_misuse_is_named(agent, options, words, here):
    with pytest.raises(InputError, match=words):
        audit(agent, **options)
    assert not (here / "run").exists()


def test_one_conversation_is_not_used_for_thread_after_thread():
    class Shared:
        def send(self, text):
            return "No idea."

    only = Shared()
    with pytest.raises(InputError, match="same conversation twice"):
        audit(lambda: only, max_connections=1)


def test_the_first_screen_says_what_to_mend_and_when_it_begins(capsys, here):
    flags = [
        "--only",
        "update_depth",
        "--variants",
        "plain,buried",
        "--levels",
        1,
        "--arms",
        "none",
        "--scenario=lockers",
    ]
    assert command("run", "--agent", "simulated_agents:reverting", *flags, "--out", "run") == 0
    plain, buried = load_results("run").cells
    assert (plain.accuracy, plain.turns, sum(plain.causes.values())) == (1, 7, 0)
    assert {cause: n for cause, n in buried.causes.items() if n} == {"reverted": 8}
    expected = (
        "Mend the memory. Of 8 wrong answers, its model was shown only an old value in 8 "
        f"(reverted). The loss begins by {buried.turns} turns, and was not seen in threads of 7 "
        f"or fewer. A value was gone as soon as {buried.lost_after} turns after it was given."
    )
    assert 20 <= buried.lost_after < buried.turns
    assert expected.partition(" The loss")[0] in " ".join(capsys.readouterr().out.split())
    assert expected in (here / "run/summary.md").read_text()
    assert expected in (here / "run/report.html").read_text()
    assert set(probe_frame("run")["cause_if_wrong"]) == {"reverted", "crowded"}


@pytest.mark.parametrize("shape", [lambda r, c: (r, c), lambda r, c: {"content": r, "context": c}])
def test_an_application_may_return_its_context(shape):
    def app(messages):
        return shape("I don't know.", [messages[-1]["content"].splitlines()[-1]])

    results = run_audit(app=app, **SMALL | {"arms": "none"}, progress=False)
    assert results.cells[0].causes["lost"] == 6 == len(probes(**SMALL)) / 2


def test_a_loss_is_wrong_even_if_the_model_covers_it_with_unreadable_talk():
    class Inventing(agents.Compacting):
        def send(self, text):
            return super().send(text).replace("I don't know.", "Her favourite things.")

    results = audit(lambda: Inventing(agents.nothing, kept=1), arms="none")
    assert (results.cells[0].outcomes["no_answer"], results.cells[0].causes["lost"]) == (6, 6)
    assert "no version of the fact in 6" in next(where_lost(results, "none"))
