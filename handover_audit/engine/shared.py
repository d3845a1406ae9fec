"""Reading many prompts as one prefix tree."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from handover_audit.engine.answers import Decoding, summed, token_scores
from handover_audit.engine.attention import CURRENT_PASS, Pass, Unshareable
from handover_audit.engine.cache import PrefixCache
from handover_audit.engine.packing import PassCounts, Stretch, blocks, passes
from handover_audit.engine.requests import Job, Result, Score
from handover_audit.engine.waves import slots_needed


@dataclass
class TreePath:
    """One sequence in the tree, and what its next tokens may read."""

    tokens: list[int] = field(default_factory=list)
    slots: list[int] = field(default_factory=list)
    restriction: Hashable = None
    kept: Tensor | None = None

    def fork(self) -> "TreePath":
        return replace(self, tokens=self.tokens.copy(), slots=self.slots.copy())


class SharedReader:
    def __init__(self, model: Any, cache_tokens: int) -> None:
        self.model = model
        self.cache = PrefixCache(cache_tokens)
        self.tokens_computed = 0
        self._queue: list[Stretch] = []
        self._queued: set[int] = set()
        self._tallies: dict[int, PassCounts] = {}

    @torch.inference_mode()
    def answer(
        self,
        jobs: Sequence[Job],
        reply_to: Callable[[Job], Decoding],
        cancelled: Callable[[], bool],
    ) -> list[Result]:
        self._cancelled = cancelled
        self.cache.begin(slots_needed(jobs))
        try:
            paths = self._read_prefixes(jobs)
            results = self._answer(jobs, paths, reply_to)
        except BaseException:
            # The tree may now name slots that were never filled.
            self.cache.clear()
            self._queue, self._queued, self._tallies = [], set(), {}
            raise
        return [
            replace(result, survived=_survived(job, path))
            for job, path, result in zip(jobs, paths, results, strict=True)
        ]

    def _read_prefixes(self, jobs: Sequence[Job]) -> list[TreePath]:
        """Place what precedes each question, and settle what the question may read of it."""
        paths = [TreePath() for _ in jobs]
        for job, path in zip(jobs, paths, strict=True):
            prefix = job.prompt[: job.question_at]
            needs_tally = job.compared or (job.eviction and job.eviction.policy.reads_attention)
            self._extend(path, prefix, tallied=bool(prefix and needs_tally))
        if self._tallies:
            list(self._compute(set()))
        masks: dict[Hashable, Tensor] = {}
        for job, path in zip(jobs, paths, strict=True):
            if job.restricted and path.slots:
                path.restriction = (job.eviction, job.hide, job.question_at)
                key = (path.slots[-1], path.restriction)
                if key not in masks:
                    masks[key] = self._kept(job, path)
                path.kept = masks[key]
        return paths

    def _kept(self, job: Job, path: TreePath) -> Tensor:
        attention = np.zeros((1, 1, len(path.slots)), dtype=np.float32)
        if job.eviction and job.eviction.policy.reads_attention:
            attention = self.cache.noted(path.slots)
        kept = job.eviction.kept(attention) if job.eviction else np.ones(attention.shape, bool)
        if job.hide:
            kept[..., slice(*job.hide)] = False
        return torch.from_numpy(kept)

    def _answer(
        self, jobs: Sequence[Job], paths: list[TreePath], reply_to: Callable[[Job], Decoding]
    ) -> list[Result]:
        # For each slot whose logits matter: the tokens to score there, and the replies to go on.
        asked: dict[int, set[int]] = defaultdict(set)
        waiting: dict[int, list[tuple[Decoding, TreePath]]] = defaultdict(list)
        steps: list[list[list[tuple[int, int]]]] = []
        replies = [reply_to(job) for job in jobs]
        for job, path, reply in zip(jobs, paths, replies, strict=True):
            self._extend(path, job.prompt[job.question_at :], wanted=1)
            steps.append([self._place(path, choice) for choice in job.choices])
            for slot, token in (step for choice in steps[-1] for step in choice):
                asked[slot].add(token)
            if not job.choices:
                waiting[path.slots[-1]].append((reply, path))
        scores: dict[tuple[int, int], Score] = {}
        while self._queue:
            going_on = []
            for slot, logits in self._compute(asked.keys() | waiting.keys()):
                if tokens := list(asked.pop(slot, ())):
                    found = zip(tokens, token_scores(logits, tokens), strict=True)
                    scores.update(((slot, token), score) for token, score in found)
                for reply, path in waiting.pop(slot, ()):
                    if reply.add(int(logits.argmax())):
                        going_on.append((reply, path))
            for reply, path in going_on:
                self._extend(path, reply.tokens[-1:], wanted=1)
                waiting[path.slots[-1]].append((reply, path))
        return [
            Result(len(job.prompt), tuple(summed([scores[s] for s in each]) for each in choices))
            if choices
            else reply.result()
            for job, choices, reply in zip(jobs, steps, replies, strict=True)
        ]

    def _place(self, path: TreePath, choice: Sequence[int]) -> list[tuple[int, int]]:
        """Pair each token of a choice with the slot whose logits score it."""
        if len(choice) > 1:
            path = path.fork()
            self._extend(path, choice[:-1], wanted=len(choice) - 1)
        return list(zip(path.slots[-len(choice) :], choice, strict=True))

    def _extend(
        self, path: TreePath, tokens: Iterable[int], wanted: int = 0, tallied: bool = False
    ) -> None:
        """Queue the tokens that the cache lacks, and the last `wanted`, for it holds no logits."""
        before = len(path.tokens)
        path.tokens += tokens
        new = self.cache.extend(path.slots, path.tokens[before:], path.restriction)
        stop = len(path.slots)
        start = stop - max(new, wanted)
        if tallied and path.slots[-1] not in self._tallies:
            earlier = self.cache.noted(path.slots)
            if earlier.shape[-1] < stop:
                self._tallies[path.slots[-1]] = PassCounts(path.slots.copy(), earlier)
                start = earlier.shape[-1]
        for at in range(start, stop):
            if path.slots[at] in self._queued:
                continue
            self._queued.add(path.slots[at])
            last = self._queue[-1] if self._queue else None
            if last and last.slots is path.slots and last.stop == at and last.kept is path.kept:
                last.stop += 1
            else:
                self._queue.append(Stretch(path.tokens, path.slots, at, at + 1, path.kept))

    def _compute(self, wanted: set[int]) -> Iterator[tuple[int, Tensor]]:
        """Run everything queued, and yield the logits of the wanted slots."""
        queue, tallies = self._queue, self._tallies
        self._queue, self._queued, self._tallies = [], set(), {}
        for pieces in passes(queue):
            yield from self._forward(pieces, wanted, list(tallies.values()))
        for slot, tally in tallies.items():
            self.cache.attention[slot] = tally.total()

    def _forward(
        self, pieces: list[Stretch], wanted: set[int], tallies: list[PassCounts]
    ) -> Iterable[tuple[int, Tensor]]:
        rows = [(p.tokens[at], at, p.slots[at]) for p in pieces for at in range(p.start, p.stop)]
        tokens, positions, slots = torch.tensor(rows, device=self.model.device).T
        chosen = {slot: row for row, (_, _, slot) in enumerate(rows) if slot in wanted}
        current = Pass(self.cache, slots, blocks(pieces, tallies), self._cancelled)
        reset = CURRENT_PASS.set(current)
        try:
            logits = self.model(
                input_ids=tokens[None],
                position_ids=positions[None],
                logits_to_keep=slots.new_tensor(list(chosen.values())),
                use_cache=False,
            ).logits[0]
        finally:
            CURRENT_PASS.reset(reset)
        if not current.layer or len(logits) != len(chosen):
            raise Unshareable("it does not use transformers' attention interface")
        self.tokens_computed += len(rows)
        return zip(chosen, logits, strict=True)


def _survived(job: Job, path: TreePath) -> float | None:
    if job.watch is None:
        return None
    return 1.0 if path.kept is None else float(path.kept[..., slice(*job.watch)].double().mean())
