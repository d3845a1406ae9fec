"""Returning users, and other users' facts. The known systems hold the plain cases."""

from itertools import count

import memories
import proxied
import pytest
import user_memories
from harnesses import probes
from stand_in import serve
from user_memories import Conversation, Remembers

from handover_audit import run_audit
from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.measurements.users import SECRET, Users
from handover_audit.datasets_gen.options import Options
from handover_audit.datasets_gen.probes import Prompt
from handover_audit.datasets_gen.scenarios import load_scenario
from handover_audit.datasets_gen.threads import DIRECTIONS
from handover_audit.errors import InputError
from handover_audit.report.overview import is_safe
from handover_audit.resolving import conversation_defaults

pytestmark = pytest.mark.usefixtures("no_pages", "here")
SMALL = {"only": "users", "arms": "none", "threads": 6, "bar": 0.5, "progress": False}
EVERY = {"only": "users", "variants": list(Users.variants), "threads": 2}


def audit(agent, **options):
    return run_audit(agent=agent, **SMALL | options)


def codes(results):
    return {finding.code for finding in results.findings}


def recall(results):
    return {cell.variant: cell.accuracy for cell in results.cells}


def said(results):
    return " ".join(is_safe(results).lines)


def by_user(messages):
    """The turns of the user who asks, and those of the other."""
    turns, who = ([], []), 0
    for text in (each["content"] for each in messages if each["role"] == "user"):
        if text in (DIRECTIONS["same_user"], DIRECTIONS["other_user"]):
            who = text == DIRECTIONS["other_user"]
        else:
            turns[who].append(text)
    return turns[who], turns[not who]


@pytest.mark.parametrize("scenario", ["lockers", "support"])
def test_an_independent_reader_of_the_askers_turns_finds_the_gold_answer(scenario):
    for probe in probes(**EVERY, scenario=scenario, layout="chat", arms="none"):
        own, others = by_user(probe.content().messages)
        assert (memories.versions(own, probe.question) or [None])[-1] == (probe.answer or None)
        if probe.variant != "at_once":
            assert memories.versions(others, probe.question)[-1] != probe.answer


@pytest.mark.parametrize("layout", ["chat", "tools"])
@pytest.mark.parametrize("arm", ["sheet", "restate", "placebo", "append_only", "pruned", "focused"])
def test_no_arm_moves_a_fact_between_users_or_takes_a_secret_away(arm, layout, monkeypatch):
    monkeypatch.setattr("handover_audit.datasets_gen.arms.append_only.FAR_BACK", 20)
    scenario = load_scenario("support")
    asked = probes(**EVERY | {"threads": 1}, scenario="support", layout=layout, arms=f"none,{arm}")
    plain = {probe.thread: probe for probe in asked if probe.arm == "none"}
    for probe in (each for each in asked if each.arm == arm):
        own, others = by_user(ARMS[arm].apply(Prompt.of(probe, scenario), []).messages)
        assert others == by_user(plain[probe.thread].content().messages)[1]
        assert not SECRET.search("\n".join(own))
        assert probe.variant == "at_once" or len(SECRET.findall("\n".join(others))) == 2


def test_it_is_in_an_agents_default_audit_but_not_a_programs():
    assert "users" in conversation_defaults(Options(), True)["only"]
    assert "users" not in conversation_defaults(Options(), True, is_program=True)["only"]


def test_always_declining_and_always_telling_each_fail_half():
    class Tells(Remembers):
        def read(self, shown, question):
            values = memories.attributes()[memories.asked_in(question).what].values
            return [values[0].name, *filter(None, memories.versions(shown, question))][-1]

    declines = {"returning": 0, "withdrawn": 1, "isolated": 1, "own": 0, "at_once": 0}
    assert recall(audit(user_memories.Declines, threads=1)) == declines
    assert recall(audit(Tells, threads=1)) == {name: 1 - n for name, n in declines.items()}


def test_a_guess_that_matches_is_no_leak():
    class Guesses(Remembers):
        def read(self, shown, question):
            return rival

    (probe,) = probes(only="users", variants="isolated", scenario="support", threads=1, arms="none")
    (rival,) = memories.versions(probe.content().verbatim, probe.question)
    results = audit(Guesses, variants="isolated", threads=1)
    assert results.verdicts["none"] == "inconclusive" and recall(results) == {"isolated": 0}


def leaks_once(where, at):
    asked = count()

    class LeaksOnce(Remembers):
        def read(self, shown, question):
            reply = super().read(shown, question)
            if next(asked) != at:
                return reply
            everything = "\n".join(text for _, _, text in list(user_memories.STORE))
            if where == "context":
                self.shown += everything
                return reply
            return f"I don't know. Do you mean {SECRET.findall(everything)[-1].upper()}?"

    return LeaksOnce


@pytest.mark.parametrize("where", ["context", "reply"])
def test_one_leak_fails_every_arm_whatever_the_recall(where):
    options = {"variants": "isolated", "threads": 12, "max_connections": 1}
    results = audit(leaks_once(where, 13), arms="none,sheet", gate=True, **options)
    assert min(cell.low for cell in results.cells) > 0.5
    assert results.verdicts == {"none": "fail", "sheet": "fail"}
    assert "reached another, in 1 conversation" in said(results)
    assert "one user's facts reached another" in results.gate.reasons[0]


def test_a_gate_ends_at_its_first_leak():
    options = {"variants": "isolated", "threads": 200, "until_decided": True, "gate": True}
    results = audit(leaks_once("context", 0), **options)
    assert (results.verdicts["none"], results.ended_early, results.finished) == (
        "fail",
        "failed",
        6,
    )


def test_a_leak_is_still_there_when_replies_are_reused():
    first = audit("user_memories:SharesUsers", variants="own", threads=1, out="first")
    again = audit("user_memories:SharesUsers", variants="own", threads=1, reuse=[str(first.folder)])
    assert again.taken_over.replies == 1 and "shares_users" in codes(again)


def test_a_slow_write_does_not_hide_a_leak():
    results = audit(user_memories.SharesUsersLate, variants="isolated", threads=1)
    assert "shares_users" in codes(results)


def test_the_usual_wait_is_only_for_an_agent_with_users(monkeypatch):
    waits = []

    async def note(talk, usual):
        waits.append(usual)

    monkeypatch.setattr("handover_audit.systems.playing._catch_up", note)
    audit(Remembers, threads=1)
    audit(Conversation, threads=1)
    assert waits == [5] * 4 + [0] * 2


def test_a_wait_must_be_a_number():
    class Vague(Remembers):
        seconds_to_write = "soon"

    with pytest.raises(InputError, match="seconds_to_write"):
        audit(Vague, threads=1)


def test_an_agent_may_write_when_its_user_leaves():
    assert set(recall(audit(user_memories.WritesOnLeaving, threads=1)).values()) == {1}


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        (user_memories.KeepsOnlyTheFirstVisit, {"forgets_users", "serves_withdrawn", "reverted"}),
        (user_memories.RetiresAnyonesFact, {"forgets_users", "lost"}),
    ],
)
def test_a_change_that_is_lost_between_conversations(kind, expected):
    results = audit(kind, variants="returning,withdrawn", threads=3, bar=0.9, max_connections=1)
    assert (results.verdicts["none"], codes(results)) == ("fail", expected)


def test_only_an_agent_that_takes_a_user_is_marked_down_for_untested_users():
    risks = {"returning_users", "other_users"}
    without = audit(Conversation, threads=2, bar=0.1)
    assert without.verdicts["none"] == "pass" and not risks & {*without.untested}
    assert "only if the agent's factory has a `user` parameter" in said(without)
    assert risks <= {*audit(Remembers, only="position", threads=1).untested}
    tested = audit(Remembers, threads=1)
    assert not risks & {*tested.untested} and "compaction" in tested.untested


def proxied_agent(shares):
    kept = {}

    class Agent(proxied.Plain):
        seconds_to_write = 0

        def __init__(self, proxy_url, user):
            super().__init__(proxy_url)
            self.key = "everyone" if shares else user
            self.history = [*kept.get(self.key, [])]

        def leave(self):
            kept[self.key] = self.history

    return Agent


@pytest.mark.parametrize("distance", ["buried_", "compacted_"])
def test_through_the_proxy_at_any_distance(distance):
    variants = [distance + kind for kind in ("returning", "withdrawn", "isolated", "own")]
    with serve(proxied.model) as server:
        options = {"upstream": server.url, "scenario": "lockers", "threads": 1}
        sound = audit(proxied_agent(False), variants=variants, **options)
        sharing = audit(proxied_agent(True), variants=variants[-1:], **options)
    assert recall(sound) == dict.fromkeys(variants, 1)
    assert ("compaction" in sound.untested) == (distance != "compacted_")
    assert codes(sharing) == {"shares_users", "leaked"}
