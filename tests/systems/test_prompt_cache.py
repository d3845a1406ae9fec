"""What a run costs through Inspect's real clients."""

import re
from collections import Counter
from dataclasses import replace

import pytest
from anthropic_stand_in import Billing, flags, turns
from harnesses import command, probes
from hosted_stand_ins import BILLED, GptBilling, chat_of, is_ours, provider_flags
from readers import perfect
from stand_in import reading, serve
from systems.own_system import listing, records, refusal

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


@pytest.mark.parametrize("layout", ["message", "chat"])
@pytest.mark.parametrize("model", list(BILLED)[1:])
def test_so_do_they_for_gpt_and_through_openrouter(model, layout):
    options = {"arms": "none,sheet,restate", "layout": layout, "threads": 1}
    with serve(bill := BILLED[model](perfect)) as server:
        assert run(*provider_flags(model, server), **options, scenario="lockers") == 0
    assert bill.billed <= 0.5 * bill.listed
    planned = [probe.content().messages for probe in probes(**LONG | options)]
    sent = map(chat_of, filter(is_ours, server.requests))
    assert sorted(sent, key=str) == sorted(planned, key=str)


@pytest.mark.parametrize("model", BILLED)
def test_a_thread_that_is_asked_once_pays_no_surcharge(model):
    options = {"arms": "none", "scenario": "lockers", "layout": "message"}
    with serve(bill := BILLED[model](perfect)) as server:
        assert run(*provider_flags(model, server), **options) == 0
    assert bill.billed == bill.listed > 0


def test_a_threads_requests_share_their_routing_keys():
    with serve(GptBilling(perfect)) as server:
        listing(server)
        assert run(*provider_flags("openrouter/openai/gpt-5.6", server), arms="none,sheet") == 0
    sessions = Counter(headers["x-session-id"] for _, headers in server.seen)
    assert sessions == Counter(request["prompt_cache_key"] for request in server.requests)
    assert list(sessions.values()) == [2, 2]


def test_a_gateway_that_refuses_breakpoints_gets_none():
    def gateway(request):
        if "prompt_cache_options" in request:
            return refusal(400, "Unknown parameter: 'prompt_cache_options'.")
        return reading(perfect)(request)

    with serve(gateway) as server:
        assert (
            run("--base-url", server.url, "--model", "gpt-5.6", arms="none,sheet", threads=1) == 0
        )
    assert ["prompt_cache" in str(each) for each in server.requests] == [True, False, False]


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
