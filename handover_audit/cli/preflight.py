"""Before any request: consent to send private filler, and `--dry-run`."""

import math
import sys
from collections.abc import Iterator
from dataclasses import replace

import typer

from handover_audit.cli.console import complain, say
from handover_audit.errors import InputError
from handover_audit.runner.dry_run import REPLY_TOKENS, Workload, workload
from handover_audit.runner.narrowing import MOST_REQUESTS
from handover_audit.runner.prepare import Audit
from handover_audit.scorers.intervals import threads_to_pass
from handover_audit.systems.consent import refusal_to_send

_MILLION = 1_000_000


def confirm_filler(audit: Audit) -> Audit:
    """The audit, once the user knows what is sent of their own chats and has agreed to it."""
    if not (audit.plan and audit.plan.filler.own):
        return audit
    for line in _filler_lines(audit):
        complain(line)
    if audit.options.send_filler or audit.system.stays_on_machine:
        return audit
    refusal = refusal_to_send(audit.options, audit.system.label, "add --send-filler")
    if not (sys.stdin and sys.stdin.isatty()):
        raise refusal
    complain(str(refusal))
    if not typer.confirm("Or send them now?", default=False, err=True):
        raise InputError("Nothing was sent.")
    return replace(audit, options=audit.options.model_copy(update={"send_filler": True}))


def _filler_lines(audit: Audit) -> Iterator[str]:
    if not (audit.plan and (filler := audit.plan.filler).own):
        return
    if audit.options.filler:
        left_out = sum(filler.left_out.values())
        yield f"{audit.options.filler}: {filler.kept:,} messages kept, {left_out:,} left out."
        yield from (f"  {reason}: {count:,}" for reason, count in filler.left_out.items())
    if audit.system.app:
        yield f"The messages go to {audit.system.app}, and wherever it sends them."


def dry_run(audit: Audit, price_in: float | None, price_out: float | None) -> None:
    for flag, price in (("--price-in", price_in), ("--price-out", price_out)):
        if price is not None and not 0 <= price < math.inf:
            raise InputError(f"{flag} is the price of a million tokens, 0 or more (got {price}).")
    work = workload(audit)
    say(f"Dry run for {audit.system.label}. Nothing is sent or written.")
    for line in _filler_lines(audit):
        say(line)
    if audit.plan and audit.plan.filler.own and not audit.system.stays_on_machine:
        say("Your filler would leave this machine, which takes a confirmation or --send-filler.")
    for name, text in _figures(audit, work, price_in, price_out):
        say(f"{name:<10}{text}")


def _figures(
    audit: Audit, work: Workload, price_in: float | None, price_out: float | None
) -> Iterator[tuple[str, str]]:
    writing = f", of which {work.writer_requests:,} write the written arm's sheets"
    yield "Requests", f"{work.requests:,}{writing * bool(work.writer_requests)}"
    if audit.find_limit:
        budget = f"{audit.budget:,} tokens" if audit.budget else "--budget"
        yield "", f"That is without --find-limit, which picks its own probes, up to {budget}."
    elif "eviction" in audit.threads():
        yield "", f"Up to {MOST_REQUESTS} more, not counted here, if a window has to be located."
    if work.past_window:
        yield "", f"{work.past_window:,} probes are past the model's window, and are not sent."
    for name, variant, level, reason in audit.plan.skipped if audit.plan else ():
        yield "", f"Not measured: {name} ({variant}) at {level:,}, because {reason}."
    yield "Tokens", f"about {work.prompt_tokens:,} in; the longest prompt has {work.longest:,}"
    yield "", f"about {work.reply_tokens:,} out, at {REPLY_TOKENS} a reply. Thinking is extra."
    yield "Logs", f"about {_size(work.log_bytes)}"
    yield "Cost", _cost(work, price_in, price_out)
    if audit.plan:
        yield "Threads", _threads(min(design.threads for design in audit.plan.designs), audit.bar)
    if (local := audit.system.describe_local()) and (numbers := local.cache_numbers_per_token):
        held = numbers * work.longest
        sizes = f"{_size(4 * held)} in float32, {_size(2 * held)} in 16 bits"
        yield "KV cache", f"{numbers:,} numbers a token; for the longest prompt, {sizes}"


def _cost(work: Workload, price_in: float | None, price_out: float | None) -> str:
    if price_in is None and price_out is None:
        return "give --price-in and --price-out, per million tokens"
    cost = (work.prompt_tokens * (price_in or 0) + work.reply_tokens * (price_out or 0)) / _MILLION
    part = " for replies alone" * (price_in is None) + " for prompts alone" * (price_out is None)
    shown = f"{cost:,.2f}" if cost >= 0.1 else f"{cost:.4f}"
    return f"about {shown}{part}, in the prices' currency, before any cache discount"


def _threads(threads: int, bar: float) -> str:
    needed = threads_to_pass(bar)
    if needed is None:
        return f"{threads:,}. No run is large enough to pass a bar of {bar}."
    verdict = ", so this run can find failures but cannot pass" * (threads < needed)
    return f"{threads:,}. A bar of {bar} takes at least {needed:,} flawless threads{verdict}."


def _size(size: float) -> str:
    if size < 1e6:
        return f"{size / 1e3:.0f} kB"
    return f"{size / 1e6:.1f} MB" if size < 1e9 else f"{size / 1e9:,.1f} GB"
