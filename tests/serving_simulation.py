"""Simulated servers and readers with known faults, and a driver that needs no framework."""

import math
import random
from dataclasses import dataclass
from functools import cache
from typing import Any

import readers
from harnesses import command, scored

from handover_audit.datasets_gen.options import Options
from handover_audit.datasets_gen.plan import make_plan
from handover_audit.datasets_gen.tokens import MESSAGE_TOKENS, estimate_tokens
from handover_audit.results import load_results
from handover_audit.results.journal import Journal
from handover_audit.results.serving.diagnosis import diagnose
from handover_audit.runner.adaptive.narrowing import narrow
from handover_audit.runner.driver import Driver
from handover_audit.scorers.records import unanswered
from handover_audit.tasks.inspect_ai.task import ProbeWork

line_tokens = cache(lambda line: estimate_tokens(line) + 1)


@dataclass
class Server:
    """Cuts between lines, so a chat by whole messages. Its tokens are `rate` times our estimate."""

    drops: str = "none"
    window: int = 10**9
    counts: str | None = "cut"
    """What it reports: cut, uncut, constant, zero, uncached, or nothing."""
    rate: float = 1.0
    overhead: int = 0
    keeps_system: bool = False
    keeps: float = 1.0
    """The share of the window left after a cut."""
    head: float = 0.5
    """The share of what a cut in the middle leaves that comes before it."""
    reader: Any = readers.perfect
    fails: Any = ()
    """The numbers of the requests that fail."""
    _last: tuple = ()

    def respond(self, messages):
        """(reply, count), or None for a refusal."""
        lines = [
            (m["role"], line, self.rate * (line_tokens(line) + (MESSAGE_TOKENS - 1) * (n == 0)))
            for m in messages
            for n, line in enumerate(m["content"].split("\n"))
        ]
        kept = lines
        if self._size(lines) > self.window:
            if self.drops == "rejects":
                return None
            kept = self._cut(lines)
        reply = self.reader([{"role": role, "content": text} for role, text, _ in kept])
        fresh = [line for n, line in enumerate(kept) if (line,) != self._last[n : n + 1]]
        self._last = tuple(kept)
        sizes = {"cut": kept, "uncut": lines, "uncached": fresh}
        if self.counts in sizes:
            return reply, self._size(sizes[self.counts])
        return reply, {"constant": 1_000, "zero": 0, None: None}[self.counts]

    def _size(self, lines):
        return round(self.overhead + sum(tokens for *_, tokens in lines))

    def _cut(self, lines):
        system = [line for line in lines if line[0] == "system" and self.keeps_system]
        rest, room = lines[len(system) :], self.keeps * self.window - self._size(system)
        head = {"start": 0, "middle": self.head, "end": 1}[self.drops] * room
        return system + _fitting(rest, head) + _fitting(rest[::-1], room - head)[::-1]


def _fitting(lines, room):
    for count, (*_, tokens) in enumerate(lines):
        if (room := room - tokens) < 0:
            return lines[:count]
    return lines


def weak(recall, seed, failing="declines"):
    """Finds a visible fact with chance `recall(tokens, place)`, the place being from 0 to 1."""
    rng = random.Random(seed)
    objects = [value.name for value in plan().scenario.attributes[0].values]

    def read(messages):
        text = readers.text_of(messages)
        if found := readers.versions(text):
            place = text.find(f"locker holds a {found[-1]}.") / len(text)
            if rng.random() < recall(len(text) / 4, place):
                return found[-1]
        visible = [value for _, value in readers.statements(text)]
        options = {"declines": [], "guesses": objects, "confuses": visible}[failing]
        return rng.choice(options or ["I don't know."])

    return read


def _decline(tokens, half_at):
    return 1 / (1 + (tokens / half_at) ** 1.5)


WEAKNESSES = {
    "poor everywhere": lambda tokens, place: 0.2,
    "declines with length": lambda tokens, place: _decline(tokens, 2_000),
    "sags in the middle": lambda tokens, place: (
        1 - math.sin(math.pi * place) * (1 - _decline(tokens, 2_500))
    ),
    "forgets the distant": lambda tokens, place: _decline(tokens * (1 - place), 2_500),
}


class FakeDriver(Driver):
    def __init__(self, server):
        super().__init__(Journal())
        self.server, self.asked = server, []

    def ask(self, work, probes, waiting, stage):
        for probe in waiting:
            self.asked.append(probe)
            self.journal.add(self._record(probe, work.plan.scenario))

    def _record(self, probe, scenario):
        if len(self.asked) in self.server.fails:
            return unanswered(probe, "error", "HTTP 500")
        content = _contents.get(probe.id) or _contents.setdefault(probe.id, probe.content())
        answer = self.server.respond(content.messages)
        if answer is None:
            return unanswered(probe, "too_long", "the request exceeds the context size")
        sent = sum(
            MESSAGE_TOKENS - 1 + sum(map(line_tokens, message["content"].split("\n")))
            for message in content.messages
        )
        return scored(
            scenario, probe, content, answer[0], prompt_tokens=answer[1], estimated_tokens=sent
        )


_contents = {}


@cache
def plan(**options):
    return make_plan(
        Options(
            preset="quick", only="eviction", arms="none", **{"threads": 8, "questions": 4} | options
        )
    )


@cache
def _grid(**options):
    return list(plan(**options).probes(balanced=False))


@dataclass
class Audited:
    driver: FakeDriver
    grid: list
    extra: list

    @property
    def serving(self):
        return diagnose(self.grid + self.extra)


def audit(server, **options):
    driver = FakeDriver(server)
    grid = driver.run(ProbeWork(plan(**options)), _grid(**options), "Probes")
    return Audited(driver, grid, narrow(driver, plan(**options), grid))


def run_command(url, folder, *options, model="reader"):
    target = ["--base-url", url, "--model", model, "--out", str(folder)]
    command("run", *target, "--only", "eviction", "--arms", "none", *options)
    return load_results(folder)
