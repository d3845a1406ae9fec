"""What a run costs through Inspect's real Anthropic client."""

import re
from dataclasses import replace

import pytest
from anthropic_stand_in import Billing, flags, turns
from harnesses import command, probes
from readers import perfect
from stand_in import reading, serve
from systems.own_system import records

from handover_audit.datasets_gen.options import Options
from handover_audit.datasets_gen.probes import Prompt
from handover_audit.resolving import load_plan
from handover_audit.scorers.records import prompt_hash
from handover_audit.tasks.prompts import shared_characters

LONG = {"only": "delay", "variants": "neutral", "levels": 6_000, "threads": 2, "questions": 1}
pytestmark = pytest.mark.usefixtures("no_pages")


def run(*target, **options):
    given = (each for name, value in (LONG | options).items() for each in (f"--{name}", value))
    return command("run", *target, *given, "--out", "out")


@pytest.mark.parametrize("layout", ["message", "chat"])
def test_three_prompts_a_thread_cost_under_half_and_read_the_same(layout, capsys):
    options, bill = {"arms": "none,sheet,restate", "layout": layout}, Billing(perfect)
    with serve(bill) as server:
        prices = ["--dry-run", "--price-in", 1_000_000]
        assert run(*flags(server), *prices, **options) == 0
        told = capsys.readouterr().out
        assert run(*flags(server), **options) == 0
    assert bill.billed <= 0.5 * bill.listed
    planned = [probe.content().messages for probe in probes(**LONG | options)]
    assert sorted(map(turns, server.requests), key=str) == sorted(planned, key=str)
    hashes = {prompt_hash([(m["role"], m["content"]) for m in each]) for each in planned}
    assert {record["prompt_hash"] for record in records()} == hashes
    assert sum(record["cached_tokens"] for record in records()) == bill.read
    assert sum(record["prompt_tokens"] for record in records()) == bill.listed
    assert {record["served_model"] for record in records()} == {"claude-dated"}
    ceiling = float(re.search(r"at most ([\d,.]+)", told)[1].replace(",", ""))
    assert ceiling > 1.25 * bill.listed
    assert "assumes 4,096 tokens a reply" in told


def test_a_thread_that_is_asked_once_pays_no_surcharge():
    bill = Billing(perfect)
    with serve(bill) as server:
        assert run(*flags(server), arms="none") == 0
    assert bill.billed == bill.listed > 0


def test_other_servers_get_each_message_whole():
    with serve(reading(perfect)) as server:
        assert run("--base-url", server.url, "--model", "x", arms="none,sheet") == 0
    assert {type(m["content"]) for each in server.requests for m in each["messages"]} == {str}


def test_a_thread_that_an_arm_rewrote_is_not_cached():
    plan = load_plan(Options.parse(LONG | {"arms": "none", "system": "Be brief."}))
    thread = Prompt.of(next(plan.probes()), plan.scenario)
    system, asked = thread.messages
    rewritten = [system, asked | {"content": asked["content"][100:]}]
    sent = replace(thread, content=thread.content._replace(messages=rewritten))
    assert shared_characters(thread, sent, alone=False) == len("Be brief.")
