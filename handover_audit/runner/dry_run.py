"""What a run will take, worked out from its probes without calling a model."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.arms.base import BASELINE
from handover_audit.datasets_gen.backend import MOST_LOOKUPS
from handover_audit.datasets_gen.messages import messages_tokens
from handover_audit.datasets_gen.plan import Plan
from handover_audit.datasets_gen.probes import Prompt
from handover_audit.errors import InputError
from handover_audit.handover.writer import NO_CHANGE
from handover_audit.report.sentences import money
from handover_audit.runner.adaptive.narrowing import MOST_REQUESTS, PAUSED_THREADS
from handover_audit.runner.agent_bill import AgentBill
from handover_audit.runner.prepare import Audit, private_lines
from handover_audit.scorers.cells import gets_verdict
from handover_audit.scorers.intervals import recall_to_pass, threads_to_pass
from handover_audit.scorers.records import Condition, Reply
from handover_audit.systems.prompt_cache import WRITE_PRICES
from handover_audit.systems.request_style import NEED_A_LIMIT, ROOM
from handover_audit.systems.script import Script
from handover_audit.systems.system import System
from handover_audit.tasks.prompts import ArmRequests, asking_key, conversations_of, past_window

REPLY_TOKENS = 20
"""Assumed: one short sentence."""
_UNBOUNDED_REPLY_TOKENS = 4_096
_ESTIMATE_ERROR = 1.5
"""Measured: 15% in English, and up to 40% in other languages."""
_PROVIDERS_TOKENS = 300
"""Allowed a request for what a provider adds: a default system prompt, a schema's instructions."""
# Measured; benchmarks/README.md has the commands.
_LOG_BYTES_A_REQUEST = 3_500
_LOG_BYTES_A_TOKEN = 1.2
_LOG_BYTES_A_TOKEN_OF_CHAT = 3.8


@dataclass
class Workload:
    requests: int = 0
    prompt_tokens: int = 0
    longest: int = 0
    log_bytes: float = 0
    arm_requests: int = 0
    """Those of `requests` that an arm makes for itself, as `written` does."""
    turns: int = 0
    """The user turns that an agent is told or sent, apart from those that fill it up."""
    agent: AgentBill | None = None
    conversations: int = 0
    past_window: int = 0
    """Probes that are not sent."""
    longest_eviction: int = 0
    """No request of the serving diagnosis is longer."""
    grader_requests: int = 0
    """At most, if every reply were unclear. They are not among `requests`."""
    judged: dict[str, set[Condition]] = field(default_factory=lambda: defaultdict(set))
    """Each arm's cells that get a verdict."""
    most_cost: float | None = None
    text: str = ""
    """All of it in words."""
    logs_prompts: bool = False

    def add(self, requests: int, tokens: int, layout: str = "chat") -> None:
        self.requests += requests
        self.prompt_tokens += tokens
        self.longest = max(self.longest, tokens // max(requests, 1))
        rate = _LOG_BYTES_A_TOKEN if layout == "message" else _LOG_BYTES_A_TOKEN_OF_CHAT
        self.log_bytes += requests * _LOG_BYTES_A_REQUEST + tokens * rate * self.logs_prompts

    @property
    def diagnosis_requests(self) -> int:
        """At most. They are not among `requests`."""
        return MOST_REQUESTS if self.longest_eviction else 0

    @property
    def reply_tokens(self) -> int:
        return self.requests * REPLY_TOKENS


def workload(audit: Audit) -> Workload:
    for flag, price in (("--price-in", audit.run.price_in), ("--price-out", audit.run.price_out)):
        if price is not None and not 0 <= price < math.inf:
            raise InputError(f"{flag} is the price of a million tokens, 0 or more (got {price}).")
    work = Workload(logs_prompts=bool(audit.options.log_prompts))
    if audit.plan:
        _add_probes(work, audit.plan)
        probes = work.requests - work.arm_requests
        if audit.system.is_agent:
            _count_turns(work, audit, audit.plan)
        if audit.grader and audit.options.answer != "rank":
            asked = math.ceil(probes * _most_rounds(audit)) + work.diagnosis_requests
            work.grader_requests = audit.grader.known_calls + asked
    for trial in audit.trials:
        work.add(len(trial.cues), trial.tokens)
    if audit.run.price_in is not None or audit.run.price_out is not None:
        work.most_cost = _most_cost(audit, work)
    lines = [
        f"Dry run for {audit.system.label}. Nothing is sent or written.",
        *private_lines(audit),
    ]
    if audit.plan and audit.plan.private and audit.destinations():
        lines += [
            "Your messages would leave this machine, which takes a confirmation or --send-filler."
        ]
    work.text = "\n".join([*lines, *(f"{name:<10}{text}" for name, text in _figures(audit, work))])
    return work


def _add_probes(work: Workload, plan: Plan) -> None:
    layouts = {design.measurement: design.layout for design in plan.designs}
    prepared: set[Hashable] = set()
    growth: dict[tuple[Condition, str], float] = {}
    for probe in plan.probes(balanced=False):
        if past_window(probe, plan.options.window):
            work.past_window += 1
            continue
        tokens, arm, cell = probe.tokens, ARMS[probe.arm], (probe.condition, probe.arm)
        if arm.rewrites or not (probe.arm in ARMS.built_in or arm.makes_requests):
            # Only running such an arm shows what it adds, so it runs once for each cell.
            if cell not in growth:
                applied = arm.apply(Prompt.of(probe, plan.scenario), [])
                growth[cell] = applied.tokens / tokens
            tokens = round(tokens * growth[cell])
        if gets_verdict(probe.measurement, probe.variant, probe.arm):
            work.judged[probe.arm].add(probe.condition)
        work.add(1, tokens, layouts[probe.measurement])
        if probe.measurement == "eviction" and probe.arm == BASELINE:
            work.longest_eviction = max(work.longest_eviction, tokens)
        if arm.makes_requests and asking_key(probe) not in prepared:
            prepared.add(asking_key(probe))
            asking = ArmRequests(arm, Prompt.of(probe, plan.scenario))
            while asking.request:
                work.add(1, messages_tokens(asking.request))
                work.arm_requests += 1
                asking.answer(Reply(text=NO_CHANGE))


def _count_turns(work: Workload, audit: Audit, plan: Plan) -> None:
    work.requests = work.prompt_tokens = work.longest_eviction = 0
    work.agent = bill = AgentBill(audit.system, plan.options.window)
    sent = (p for p in plan.probes(balanced=False) if not past_window(p, plan.options.window))
    for _, probes in groupby(sent, lambda probe: (probe.thread, probe.arm)):
        prompts = [Prompt.of(probe, plan.scenario) for probe in probes]
        filler = prompts[0].filler()
        # Only an arm that rewrites the thread changes its turns.
        if ARMS[prompts[0].probe.arm].rewrites:
            prompts = [ARMS[each.probe.arm].apply(each, []) for each in prompts]
        for told, asked in conversations_of(prompts):
            bill.add(Script(told, [question for _, question in asked], filler))
    work.turns, work.conversations = bill.turns, bill.conversations
    work.requests, work.prompt_tokens, work.longest = bill.requests, bill.tokens, bill.longest


def _figures(audit: Audit, work: Workload) -> Iterator[tuple[str, str]]:
    writing = f", of which {work.arm_requests:,} are an arm's own"
    if work.agent:
        yield "Turns", f"{work.turns:,}, in {work.conversations:,} conversations"
        yield "Requests", f"about {work.requests:,}"
        yield from (("", line) for line in work.agent.assumptions())
        yield "", f"Nor are {PAUSED_THREADS} short conversations that test for late writes."
    else:
        yield "Requests", f"{work.requests:,}{writing * bool(work.arm_requests)}"
    if lookups := _most_lookups(audit):
        yield "", f"Up to {lookups} times as many more if it looks things up. The ceiling has them."
    if audit.run.find_limit:
        budget = f"{audit.run.budget:,} tokens" if audit.run.budget else "--budget"
        yield "", f"That is without --find-limit, which picks its own probes, up to {budget}."
    elif work.longest_eviction:
        yield "", f"Up to {MOST_REQUESTS} more, not counted here, if a window has to be located."
    if audit.plan and (most := audit.plan.most_threads):
        yield "", f"That is the first round. Undecided cells go on, up to {most:,} threads."
    if work.past_window:
        yield "", f"{work.past_window:,} probes are past the model's window, and are not sent."
    for name, variant, level, reason in audit.plan.skipped if audit.plan else ():
        yield "", f"Not measured: {name} ({variant}) at {level:,}, because {reason}."
    yield "Tokens", f"about {work.prompt_tokens:,} in; the longest prompt has {work.longest:,}"
    yield "", f"about {work.reply_tokens:,} out, at {REPLY_TOKENS} a reply. Thinking is extra."
    if (proxy := audit.system.proxy_settings) and proxy.cap:
        yield "", f"The proxy stops the run at {proxy.cap:,} in (--budget)."
    yield "Logs", f"about {_size(work.log_bytes)}"
    yield from _cost(audit, work)
    if audit.grader and work.grader_requests:
        calls = (
            f"up to {work.grader_requests:,} calls of about {audit.grader.prompt_tokens:,} tokens"
        )
        known = f"{audit.grader.known_calls} known replies, then one for each unclear reply"
        own = "The audited model reads them, and the cost's ceiling counts them (--grader none)."
        cost = own if audit.grader.is_audited else "They are not in the cost."
        yield "Grader", f"{calls}: {known}. {cost}"
    if audit.plan and not audit.options.is_bench:
        yield from _power(audit.plan, work, audit.run.bar)
    if (local := audit.system.describe_local()) and (numbers := local.cache_numbers_per_token):
        held = local.cache_numbers(work.longest)
        sizes = f"{_size(4 * held)} in float32, {_size(2 * held)} in 16 bits"
        yield "KV cache", f"{numbers:,} numbers a token; for the longest prompt, {sizes}"


def _most_rounds(audit: Audit) -> float:
    """How many times its first round a run may grow to."""
    plan = audit.plan
    return plan.most_threads / plan.designs[0].threads if plan and plan.most_threads else 1


def _most_lookups(audit: Audit) -> int:
    """Requests that may follow each probe's first."""
    answered = audit.plan and audit.plan.has_tools and not audit.system.is_agent
    return MOST_LOOKUPS if answered and audit.options.answer != "rank" else 0


def _reply_limits(system: System) -> tuple[int, ...]:
    """Of each try at one prompt. Empty where we set none."""
    if given := system.generation.get("max_tokens"):
        return (int(given),)
    return ROOM if system.provider in NEED_A_LIMIT else ()


def _write_price(system: System) -> float:
    return WRITE_PRICES["1h" if system.model_args.get("cache_ttl") == "1h" else "5m"]


def _priced(audit: Audit, tokens_in: float, tokens_out: float) -> float:
    return audit.run.price(tokens_in, tokens_out) or 0


def _most_cost(audit: Audit, work: Workload) -> float:
    limits = _reply_limits(audit.system) or (_UNBOUNDED_REPLY_TOKENS,)
    steps = 1 + _most_lookups(audit)
    diagnosis = work.diagnosis_requests * steps
    requests = work.requests * _most_rounds(audit) * steps + diagnosis
    planned = work.prompt_tokens * _most_rounds(audit) * steps
    if audit.run.until_decided and audit.run.budget:
        planned = min(planned, audit.run.budget + sum(trial.tokens for trial in audit.trials))
    if audit.grader and audit.grader.is_audited:
        requests += work.grader_requests
        planned += work.grader_requests * audit.grader.prompt_tokens
    tokens = _ESTIMATE_ERROR * (planned + diagnosis * work.longest_eviction)
    tokens += requests * _PROVIDERS_TOKENS
    tokens += sum(trial.replies_read for trial in audit.trials) * limits[-1]
    return _priced(audit, len(limits) * tokens * _write_price(audit.system), requests * sum(limits))


def _cost(audit: Audit, work: Workload) -> Iterator[tuple[str, str]]:
    run, limits = audit.run, _reply_limits(audit.system)
    if work.most_cost is None:
        yield "Cost", "give --price-in and --price-out, per million tokens"
        return
    part = " for replies alone" * (run.price_in is None)
    part += " for prompts alone" * (run.price_out is None)
    part += " without --find-limit" * bool(run.find_limit)
    likely = _priced(audit, work.prompt_tokens, work.reply_tokens)
    if work.agent:  # What an agent does with a turn has no ceiling but the proxy's.
        yield "Cost", f"about {money(likely)}{part}, in the prices' currency"
        return
    yield "Cost", f"at most {money(work.most_cost)}{part}, in the prices' currency"
    yield "", f"about {money(likely)} at list price for the tokens above, before caching"
    error, write = _ESTIMATE_ERROR, _write_price(audit.system)
    yield (
        "",
        f"The ceiling allows {error} times the tokens, all cached at {write:g} times the price.",
    )
    if work.longest_eviction:
        yield "", f"It counts {MOST_REQUESTS} more requests to locate a window."
    if not limits:
        assumed = f"It assumes {_UNBOUNDED_REPLY_TOKENS:,} tokens a reply, thinking included"
        yield "", f"{assumed}. Only --max-tokens makes sure of that."
    elif len(limits) > 1:
        steps = ", then ".join(f"{limit:,}" for limit in limits)
        yield "", f"It lets every reply run to {steps} tokens. --max-tokens lowers it."


def _power(plan: Plan, work: Workload, bar: float) -> Iterator[tuple[str, str]]:
    sizes = {each.measurement: plan.most_threads or each.threads for each in plan.designs}
    threads, anytime = min(sizes.values()), plan.most_threads is not None
    cells = Counter(sizes[name] for name, *_ in max(work.judged.values(), key=len, default=()))
    size = f"{'up to ' * anytime}{threads:,}"
    if cells and (recall := recall_to_pass(bar, cells, anytime)):
        # Rounded up, since a little less would pass less often.
        share = f"{math.ceil(recall * 1000) / 10:g}%"
        yield "Threads", f"{size}. A true recall of {share} passes a bar of {bar} in 9 runs of 10."
    elif (needed := threads_to_pass(bar)) is None:
        yield "Threads", f"{size}. No run is large enough to pass a bar of {bar}."
    else:
        flawless = f"A bar of {bar} takes at least {needed:,} flawless threads"
        more = f"{', and more when sampled until decided' * anytime}"
        yield "Threads", f"{size}. {flawless}{more}, so this run can find failures but cannot pass."


def _size(size: float) -> str:
    if size < 1e6:
        return f"{size / 1e3:.0f} kB"
    return f"{size / 1e6:.1f} MB" if size < 1e9 else f"{size / 1e9:,.1f} GB"
