"""Agents that compact at a length of their own, with the proxy and without."""

import json

import inspect_ai
import proxied
import pytest
from harnesses import command
from proxied import Plain, ReadsFiles, answer_to, summary_of
from stand_in import chat_response, serve

from handover_audit import run_audit
from handover_audit.errors import InputError
from handover_audit.report.overview import is_safe
from handover_audit.results import load_results

pytestmark = pytest.mark.usefixtures("no_pages", "here")
SMALL = {"scenario": "lockers", "arms": "none", "threads": 6, "bar": 0.5, "progress": False}
EARLY = {"variants": "early", "levels": "1"}


def audit(agent, respond=proxied.model, **options):
    with serve(respond) as server:
        results = run_audit(
            agent=agent, upstream=server.url, **{"only": "compaction"} | SMALL | options
        )
    return results, server.requests


def unproxied(agent, **options):
    return run_audit(agent=agent, **{"only": "compaction"} | SMALL | options)


def codes(results):
    return {finding.code for finding in results.findings}


def failing(results):
    return {(cell.variant, cell.level) for cell in results.failing_in("none")}


def test_a_sound_agent_passes_every_variant_with_its_threshold_and_its_bill():
    results, requests = audit(ReadsFiles, threads=3, bar=0.25, price_in=3, price_out=15)
    assert (results.verdicts, results.left_out, len(results.cells)) == ({"none": "pass"}, [], 11)
    assert results.compaction_threshold == pytest.approx(ReadsFiles.at, rel=0.1)
    assert "compaction" not in results.untested
    spent, bought = results.spending, sum(map(proxied.tokens_of, requests))
    assert (spent.requests, spent.prompt_tokens) == (len(requests), bought)
    assert spent.cost == pytest.approx((3 * bought + 15 * len(requests)) / 1e6)
    assert spent.free_tokens > 3 * bought
    lines = " ".join(is_safe(results).lines)
    assert "It compacts its history at about 4," in lines and f"read {bought:,} tokens" in lines


def test_each_level_is_that_many_compactions_back():
    class Counts(Plain):
        ages = {}

        def __init__(self, proxy_url):
            super().__init__(proxy_url)
            self.since = {}

        def compact(self):
            super().compact()
            self.since = {who: age + 1 for who, age in self.since.items()}

        def send(self, text):
            reply = super().send(text)
            self.since |= {who: 0 for who, _ in proxied.said_in(text)}
            Counts.ages[text] = [age for who, age in self.since.items() if f"{who}'s" in text]
            return reply

    results, _ = audit(Counts, threads=1, variants="early,late")
    records = map(json.loads, (results.folder / "probes.jsonl").read_text().splitlines())
    found = {(r["variant"], r["level"]): Counts.ages[r["question"]][0] for r in records}
    assert found == {("early", 1): 1, ("early", 2): 2, ("early", 4): 4, ("late", 1): 1}


class DropsEarlierSummary(Plain):
    def compact(self):
        self.history = [each for each in self.history if each["role"] != "system"]
        super().compact()


class SummarisesTheStart(Plain):
    def compact(self):
        self.history = self.history[: -len(self.history) // 2]
        super().compact()


class SkipsToolResults(ReadsFiles):
    def compact(self):
        self.history = [each for each in self.history if each["role"] != "tool"]
        super().compact()


class NeedsAUserTurnInReach(ReadsFiles):
    def compact(self):
        if all(each["role"] != "user" for each in self.history[-8:]):
            self.history = []
        super().compact()


class SlidesAWindow(Plain):
    def send(self, text):
        while len(json.dumps(self.history)) > 4 * self.at:
            del self.history[:2]
        self.tokens = 0
        return super().send(text)


class TrimsOldTurnsAndReverts(Plain):
    kind = "faulty"

    def send(self, text):
        for old in self.history[:-4]:
            old["content"] = old["content"][:400] if old["role"] == "user" else old["content"]
        return super().send(text)


@pytest.mark.parametrize(
    ("agent", "variants", "fails"),
    [
        (DropsEarlierSummary, "early", {("early", 2)}),
        (SummarisesTheStart, "early,late", {("late", 1)}),
        (SkipsToolResults, "early,early_result", {("early_result", 1), ("early_result", 2)}),
        (NeedsAUserTurnInReach, "early,tool_loop", {("tool_loop", 1)}),
        (SlidesAWindow, "early", {("early", 1), ("early", 2)}),
        (TrimsOldTurnsAndReverts, "early", {("early", 1), ("early", 2)}),
    ],
)
def test_a_fault_fails_where_it_lies_and_in_the_memory(agent, variants, fails):
    results, _ = audit(agent, variants=variants, levels="1,2", bar=0.7)
    assert failing(results) == fails
    assert codes(results) & {"lost", "reverted"} and "no_memory" not in codes(results)


class Jams(Plain):
    def compact(self):
        raise RuntimeError("compaction failed")


class Loops(Plain):
    def compact(self):
        while True:
            self.complete(
                [*self.history, {"role": "user", "content": "Summarise this conversation."}]
            )


class Replays(Plain):
    def send(self, text):
        if self.tokens <= self.at:
            return super().send(text)
        earlier = self.history[-2]["content"]
        self.compact()
        return super().send(earlier)


@pytest.mark.parametrize(
    ("agent", "code"), [(Jams, "jammed"), (Loops, "looped"), (Replays, "replayed")]
)
def test_an_agent_that_breaks_down_fails_by_that_name(agent, code):
    results, _ = audit(agent, **EARLY)
    assert (results.verdicts["none"], codes(results), results.complete) == ("fail", {code}, True)


def small_window(request):
    if proxied.tokens_of(request) > 5_000:
        return 400, {"error": {"message": "This model's maximum context length is 5000 tokens."}}
    return proxied.model(request)


def test_a_result_that_overflows_the_model_jams_only_an_agent_that_keeps_it():
    class CutsResults(ReadsFiles):
        def result(self, call):
            whole = super().result(call)
            return whole | {"content": whole["content"][:2_000]}

    options = {"variants": "huge_result", "window": 5_000}
    assert codes(audit(ReadsFiles, small_window, **options)[0]) == {"jammed"}
    assert audit(CutsResults, small_window, **options)[0].verdicts["none"] == "pass"


def test_an_agent_that_compacts_only_when_refused_is_refused_at_its_window():
    class Reacts(Plain):
        at = 10**9

        def reply(self):
            try:
                return super().reply()
            except Exception:
                *self.history, _, _, turn = self.history
                self.compact()
                self.history.append(turn)
                return super().reply()

    results, _ = audit(Reacts, small_window, window=4_800, **EARLY)
    assert results.verdicts["none"] == "pass"
    assert results.compaction_threshold == pytest.approx(5_000, rel=0.1)


def test_a_threshold_close_to_the_window_is_approached_gently():
    class Close(Shows):
        at = 8_000

        def hear(self, text):
            super().hear(text)
            if self.size > 4 * 8_400:
                raise RuntimeError("The prompt is too long.")

    assert unproxied(Close, **EARLY).verdicts["none"] == "pass"


@pytest.mark.parametrize("hides_it", [False, True])
def test_a_failure_upstream_is_an_error_even_if_the_agent_hides_it(hides_it):
    class Agent(Plain):
        def compact(self):
            try:
                super().compact()
            except Exception:
                if not hides_it:
                    raise
                self.history = []

    def respond(request):
        if "Summarise" in request["messages"][-1]["content"] and proxied.said_in(str(request)):
            return 500, {"error": {"message": "The server had a bad day."}}
        return proxied.model(request)

    results, _ = audit(Agent, respond, threads=2, **EARLY)
    assert (results.complete, results.cells[0].n, results.findings) == (False, 0, [])
    assert "bad day" in next(iter(results.commonest_errors))


def test_a_failure_that_the_agent_makes_good_is_none():
    class Retries(Plain):
        def complete(self, messages):
            try:
                return super().complete(messages)
            except Exception:
                return super().complete(messages)

    refused = set()

    def respond(request):
        if (key := json.dumps(request)) in refused:
            return proxied.model(request)
        refused.add(key)
        return 429, {"error": {"message": "Rate limit."}}

    assert audit(Retries, respond, **EARLY)[0].verdicts["none"] == "pass"


def test_an_agent_that_never_compacts_costs_next_to_nothing_and_is_not_marked_down():
    agent = type("Keeps", (Plain,), {"at": 10**9})
    only = {"only": "update_depth,compaction", "levels": "update_depth=1", "window": 20_000}
    results, _ = audit(agent, variants="update_depth=plain", gate=True, **only)
    assert results.gate.passed and "compaction" in results.untested
    assert [each.measurement for each in results.left_out] == ["compaction"]
    assert "not seen to compact in 22," in " ".join(is_safe(results).lines)


def test_tool_variants_are_left_out_for_an_agent_that_can_be_given_no_results():
    results, _ = audit(Plain, threads=1)
    (left_out,) = results.left_out
    assert {*left_out.variants} == {"early_result", "late_result", "tool_loop", "huge_result"}
    assert {cell.accuracy for cell in results.cells} == {1}


def test_overstated_usage_is_a_screen_and_never_covers_compaction():
    agent = type("Large", (Plain,), {"at": 150_000})
    results, requests = audit(agent, fill="usage")
    assert results.verdicts["none"] == "pass" and "compaction" in results.untested
    assert results.compaction_threshold == pytest.approx(150_000, rel=0.25)
    assert max(map(proxied.tokens_of, requests)) < 5_000
    assert "its summariser saw little text" in " ".join(is_safe(results).lines)
    faulty = type("Faulty", (agent,), {"kind": "faulty"})
    assert "reverted" in codes(audit(faulty, fill="usage", **EARLY)[0])


def test_a_service_that_limits_one_message_is_filled_in_shorter_ones():
    class Limits(Plain):
        at = 12_000

        def send(self, text):
            if len(text) > 1_500:
                raise ValueError("The message is too large.")
            return super().send(text)

    assert audit(Limits, **EARLY)[0].verdicts["none"] == "pass"


class Offline:
    """It has a model of its own, which the proxy never sees."""

    at, kind = 150_000, "sound"

    def __init__(self):
        self.turns, self.shown, self.size = [], None, 0

    def hear(self, text):
        if self.size > 4 * self.at:
            self.turns, self.size = [summary_of("\n".join(self.turns), self.kind)], 0
        self.turns.append(text)
        self.size += len(text)

    def send(self, text):
        self.hear(text)
        self.shown = "\n".join(self.turns)
        return answer_to(text, self.shown)


class Shows(Offline):
    def context(self):
        return self.shown


class Tells(Offline):
    at = 8_000

    def tell(self, messages):
        for message in messages:
            self.hear(message["content"])


class ShowsAndTells(Shows, Tells):
    pass


@pytest.mark.parametrize(
    ("agent", "window"), [(Shows, None), (ShowsAndTells, None), (Tells, 10_000)]
)
def test_with_context_or_tell_no_proxy_is_needed(agent, window):
    options = EARLY if agent is Shows else {"levels": "1"}
    sound = unproxied(agent, window=window, **options)
    assert (sound.verdicts["none"], sound.left_out) == ("pass", [])
    assert sound.compaction_threshold == (None if window else pytest.approx(agent.at, rel=0.2))
    assert ("compaction" in sound.untested) == bool(window)
    faulty = unproxied(type("Faulty", (agent,), {"kind": "faulty"}), window=window, **EARLY)
    assert faulty.verdicts["none"] == "fail"


def test_an_agent_that_cannot_be_seen_is_told_how_to_be(capsys, monkeypatch):
    monkeypatch.setattr(proxied, "offline", Offline, raising=False)
    assert command("run", "--agent", "proxied:offline", "--only", "compaction", "--out", "o") == 0
    assert "add --upstream, or give the conversation a context()" in " ".join(
        capsys.readouterr().out.split()
    )
    assert load_results("o").verdicts == {}


def test_a_model_has_no_history_to_compact():
    with pytest.raises(InputError, match="needs a system that keeps its own history"):
        run_audit(model="mockllm/model", only="compaction", arms="none")


def test_a_summary_that_is_shown_to_the_user_is_not_the_reply():
    class ShowsSummaries(Plain):
        def send(self, text):
            if "locker" in text and "?" in text:
                self.compact()
                return f"{self.history[0]['content']}\n\n{super().send(text)}"
            return super().send(text)

    results, _ = audit(ShowsSummaries, **EARLY)
    records = map(json.loads, (results.folder / "probes.jsonl").read_text().splitlines())
    assert all(record["raw_reply"] == record["answer"] for record in records)


def test_memory_calls_and_guards_reach_the_model_though_they_quote_the_filler():
    class Extracts(Plain):
        def send(self, text):
            verdict = self.complete(
                [{"role": "system", "content": "Guard."}, {"role": "user", "content": text}]
            )
            assert verdict["content"] == "SAFE"
            self.tokens = len(json.dumps(self.history)) // 4
            return super().send(text)

    def respond(request):
        guards = request["messages"][0]["content"] == "Guard."
        return (
            (200, chat_response("SAFE", proxied.tokens_of(request)))
            if guards
            else proxied.model(request)
        )

    results, _ = audit(Extracts, respond, **EARLY)
    assert results.verdicts["none"] == "pass" and results.spending.free_tokens


def test_a_request_that_was_answered_by_mistake_is_bought_from_then_on():
    class AsksTwice(Plain):
        drafts = set()

        def send(self, text):
            tokens, turn = self.tokens, {"role": "user", "content": text}
            opening = {"role": "system", "content": self.persona}
            self.complete([opening, turn])
            self.tokens = tokens
            return super().send(text)

    results, _ = audit(AsksTwice, **EARLY)
    assert results.verdicts["none"] == "pass" and results.complete


def test_filler_is_answered_in_the_form_that_the_agent_parses():
    class Parses(Plain):
        def send(self, text):
            return json.loads(super().send(text))["reply"]

    def respond(request):
        status, body = proxied.model(request)
        if request["messages"][0]["content"] == Plain.persona:
            message = body["choices"][0]["message"]
            message["content"] = json.dumps({"reply": message["content"]})
        return status, body

    results, _ = audit(Parses, respond, **EARLY)
    assert results.verdicts["none"] == "pass"
    assert results.spending.free_tokens > results.spending.prompt_tokens


def test_a_long_gap_costs_no_more_than_three_times_what_a_bare_endpoint_reads():
    agent = type("Keeps", (Plain,), {"at": 10**9})
    cell = {"only": "delay", "variants": "updated", "levels": "70000", "threads": 2}
    results, _ = audit(agent, **cell)
    with serve(proxied.model) as server:
        run_audit(base_url=server.url, model="sound", grader="none", **SMALL | cell)
    assert results.cells[0].accuracy == 1
    assert results.spending.prompt_tokens < 1.2 * sum(map(proxied.tokens_of, server.requests))
    planned = run_audit(agent=agent, upstream="http://127.0.0.1:1/v1", dry_run=True, **SMALL | cell)
    assert planned.prompt_tokens == pytest.approx(results.spending.prompt_tokens, rel=0.3)


def test_the_dry_run_counts_summaries_and_knows_of_tell():
    results, _ = audit(ReadsFiles, threads=2)
    options = SMALL | {"only": "compaction", "threads": 2, "dry_run": True, "window": ReadsFiles.at}
    planned = run_audit(agent=ReadsFiles, upstream="http://127.0.0.1:1/v1", **options)
    assert planned.prompt_tokens == pytest.approx(results.spending.prompt_tokens, rel=0.4)
    options = SMALL | {"only": "delay", "variants": "updated", "levels": "4000", "dry_run": True}
    told, sent = (run_audit(agent=agent, **options) for agent in (Tells, Shows))
    assert (told.requests, told.turns) == (6, sent.requests)
    assert told.prompt_tokens == pytest.approx(6 * 4_200, rel=0.1)


def test_the_budget_is_a_hard_cap_on_the_whole_run(monkeypatch):
    monkeypatch.setattr(proxied, "agent", Plain, raising=False)
    options = SMALL | {"agent": "proxied:agent", "only": "compaction", "out": "o"} | EARLY
    with serve(proxied.model) as server:
        for budget in (12_000, 12_000, 20_000):
            results = run_audit(upstream=server.url, budget=budget, **options)
            assert results.out_of_budget and "Raise --budget" in results.stopped
            assert (
                results.spending.prompt_tokens
                == sum(map(proxied.tokens_of, server.requests))
                <= budget
            )
        assert run_audit(upstream=server.url, budget=10**6, **options).verdicts["none"] == "pass"


def test_an_agent_that_goes_round_the_proxy_is_refused_before_any_filler():
    made = []

    def agent():
        made.append(Offline())
        return made[-1]

    with pytest.raises(InputError, match="sent the proxy no request"):
        audit(agent, max_connections=1)
    assert {len(each.turns) for each in made} == {1}


def test_no_dataset_is_made_of_threads_that_grow_as_they_run(capsys):
    assert command("generate", "--only", "compaction", "--out", "rows") == 2
    assert "no dataset can hold it" in " ".join(capsys.readouterr().err.split())


def test_inspect_runs_it_through_the_proxy():
    with serve(proxied.model) as server:
        (log,) = inspect_ai.eval(
            "handover_audit/handover_compaction",
            model="handover-agent/proxied:Plain",
            model_args={"upstream": server.url},
            task_args=EARLY | {"scenario": "lockers", "arms": "none", "threads": 2},
            display="none",
        )
    assert log.results.scores[0].metrics["acc_none_early_1"].value == 1
