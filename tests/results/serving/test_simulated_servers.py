"""Servers with a known cut, under the default preset: 8 threads at 500, 2,000 and 8,000 tokens."""

import pytest
from serving_simulation import WEAKNESSES, Server, audit, plan, weak

from handover_audit.results.serving.diagnosis import diagnose
from handover_audit.runner.adaptive.narrowing import MOST_REQUESTS, narrow

CUTS = ["start", "middle", "end", "rejects"]


def assert_found(server, **options):
    audited = audit(server, **options)
    serving = audited.serving
    counted = server.counts in ("cut", "uncut")
    window = server.window if counted else (server.window - server.overhead) / server.rate
    assert (serving.drops, serving.silent) == (server.drops, server.drops != "rejects")
    assert serving.unit == ("tokens" if counted else "estimated tokens")
    assert serving.window_tokens == pytest.approx(window, rel=0.1)
    assert serving.window_low <= serving.window_tokens <= serving.window_high
    assert len(audited.extra) <= MOST_REQUESTS
    return serving


@pytest.mark.parametrize("counts", ["cut", None])
@pytest.mark.parametrize("drops", CUTS)
@pytest.mark.parametrize(("layout", "window"), [("message", 350), ("chat", 1_300), ("chat", 5_000)])
def test_each_cut_is_found_below_and_between_the_levels(drops, counts, layout, window):
    assert_found(Server(drops, window, counts), layout=layout)


@pytest.mark.parametrize(
    "server",
    [
        Server("start", 1_024, rate=0.6, overhead=40),
        Server("start", 10_400, rate=1.4),
        Server("rejects", 4_096, rate=1.4, overhead=900),
        Server("start", 4_096, keeps=0.5),
        Server("start", 1_000, keeps=0.5),
        Server("start", 2_048, "uncut", rate=1.4),
        Server("middle", 3_000, "constant"),
        Server("start", 3_000, "zero"),
        Server("start", 1_024, "uncached"),
        Server("middle", 1_500, None, head=0.1),
        Server("middle", 1_500, None, head=0.75),
        Server("middle", 5_500, head=0.1),
    ],
    ids=lambda s: f"{s.drops}-{s.window}-{s.counts}-x{s.rate}-keeps{s.keeps}-head{s.head}",
)
def test_awkward_counts_and_cuts(server):
    assert_found(server, layout="chat")


@pytest.mark.parametrize("counts", ["cut", None])
@pytest.mark.parametrize("failing", ["guesses", "confuses"])
def test_a_cut_is_found_through_an_unreliable_reader(counts, failing):
    assert_found(Server("start", 1_300, counts, reader=weak(lambda *_: 0.6, 0, failing)))


@pytest.mark.parametrize("counts", ["cut", None])
@pytest.mark.parametrize("keeps_system", [True, False])
def test_whether_the_system_prompt_survives(counts, keeps_system):
    serving = assert_found(Server("start", 1_300, counts, keeps_system=keeps_system), layout="chat")
    assert serving.system_prompt_survives is keeps_system


def test_the_system_prompt_is_not_blamed_when_the_question_is_cut():
    assert audit(Server("end", 1_300), layout="chat").serving.system_prompt_survives is None


@pytest.mark.parametrize(
    "server",
    [
        Server(),
        Server(rate=0.6),
        Server(rate=1.4, overhead=3_000),
        *(Server(counts=counts) for counts in (None, "constant", "zero", "uncached")),
    ],
)
def test_nothing_more_is_asked_of_a_server_that_drops_nothing(server):
    audited = audit(server)
    serving = audited.serving
    assert (serving.drops, serving.window_tokens, serving.tested_up_to) == ("none", None, 8_000)
    assert ("token_counts" in serving.evidence) == (server.counts == "cut")
    assert audited.extra == []


@pytest.mark.parametrize("failing", ["declines", "guesses", "confuses"])
@pytest.mark.parametrize("weakness", WEAKNESSES)
def test_a_weak_reader_is_not_a_cut(weakness, failing):
    for seed, counts in enumerate([None, "cut"]):
        reader = weak(WEAKNESSES[weakness], seed, failing)
        serving = audit(Server(counts=counts, reader=reader)).serving
        assert serving.drops in ("none", "unknown")
        assert (serving.window_tokens, serving.silent) == (None, None)


def test_none_needs_evidence():
    def blind(messages):
        return "I don't know."

    assert audit(Server(counts=None, reader=blind)).serving.drops == "unknown"
    assert audit(Server(reader=blind)).serving.evidence == ["token_counts"]
    cut = audit(Server("start", 1_300, reader=blind)).serving
    assert (cut.drops, cut.silent) == ("unknown", True)
    assert cut.window_tokens == pytest.approx(1_300, rel=0.1)


@pytest.mark.parametrize("drops", ["start", "rejects"])
def test_failed_requests_are_not_a_cut_and_do_not_end_the_search(drops):
    assert_found(Server(drops, 1_300, fails=range(0, 1_000, 5)))


def test_the_levels_alone_give_a_wide_bracket():
    serving = diagnose(audit(Server("middle", 1_300, None), layout="chat").grid)
    assert (serving.drops, serving.window_tokens) == ("middle", None)
    assert serving.window_low == pytest.approx(500, rel=0.05)
    assert serving.window_high == pytest.approx(2_000, rel=0.05)


def test_narrowing_again_asks_nothing_new():
    audited = audit(Server("start", 1_300, None))
    asked = len(audited.driver.asked)
    assert narrow(audited.driver, plan(), audited.grid) == audited.extra
    assert len(audited.driver.asked) == asked
    assert all(record.id.startswith("diagnosis.") for record in audited.extra)
    assert max(record.level for record in audited.extra) == 8_000
