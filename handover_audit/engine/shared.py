"""Reading many prompts as one prefix tree."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from handover_audit.engine.answers import Decoding, Scoring, summed
from handover_audit.engine.attention import CURRENT_PASS, Pass, Unshareable
from handover_audit.engine.cache import Kept, Node, PrefixCache
from handover_audit.engine.device import Sizes, inference
from handover_audit.engine.injection import injected
from handover_audit.engine.packing import Piece, lay_out, passes, slots_needed, waves
from handover_audit.engine.policies import Attention
from handover_audit.engine.requests import Job, Result, Score, Tokens
from handover_audit.engine.trained_memory import open_memory

MOST_CACHE_TOKENS = 1 << 20
Step = tuple[int, int]
"""A slot, and a token to score against that slot's logits."""


class SharedReader:
    def __init__(self, model: Any, window: int, sizes: Sizes) -> None:
        self.model = model
        self.window = window
        self.sizes = sizes
        self.cache = PrefixCache(0)
        self.tokens_computed = 0
        self._token_bytes = 0
        self._tallies: dict[Node, Attention | None] = {}
        """The attention that each node's own tokens have paid, summed as their passes go by."""

    def resize(self, sizes: Sizes) -> None:
        """Start afresh. What a token takes of the cache is known from the passes so far."""
        self.sizes = sizes
        self._token_bytes = self._token_bytes or self.cache.token_bytes
        self.cache = PrefixCache(min(sizes.cache_bytes // self._token_bytes, MOST_CACHE_TOKENS))

    def run(
        self,
        jobs: Sequence[Job],
        reply_to: Callable[[Job], Decoding],
        cancelled: Callable[[], bool],
    ) -> Iterator[tuple[int, Result]]:
        self._cancelled = cancelled
        for wave in waves(jobs, self.cache.capacity, self.sizes.pass_tokens):
            try:
                results = self._answer([jobs[index] for index in wave], reply_to)
            except BaseException:
                # The tree may now name slots that were never filled.
                self.cache.clear()
                self._tallies = {}
                raise
            yield from zip(wave, results, strict=True)

    @inference()
    def _answer(self, jobs: Sequence[Job], reply_to: Callable[[Job], Decoding]) -> list[Result]:
        self.cache.begin(slots_needed(jobs))
        ends = self._place_prompts(jobs)
        steps = [
            [self._place_choice(end, choice) for choice in job.choices]
            for job, end in zip(jobs, ends, strict=True)
        ]
        asked: dict[int, set[int]] = defaultdict(set)
        for slot, token in (step for choices in steps for choice in choices for step in choice):
            asked[slot].add(token)
        due = self.cache.due()
        scores, likeliest = self._compute([Piece(n, 0, len(n.tokens)) for n in due], asked)
        replies = {index: reply_to(job) for index, job in enumerate(jobs) if not job.choices}
        order = {node: place for place, node in enumerate(due)}
        depth_first = sorted(replies, key=lambda index: order[ends[index]])
        self._decode([(replies[index], ends[index]) for index in depth_first], likeliest)
        results = []
        for index, (job, end, choices) in enumerate(zip(jobs, ends, steps, strict=True)):
            ranked = tuple(summed([scores[step] for step in choice]) for choice in choices)
            result = Result(len(job.prompt), ranked) if choices else replies[index].result()
            results.append(replace(result, survived=_survived(job, end.kept)))
        return results

    def _place_prompts(self, jobs: Sequence[Job]) -> list[Node]:
        """Give each prompt's last token a node of its own, and settle what its question reads."""
        cache = self.cache
        threads = [cache.extend(cache.root, job.prompt[: job.question_at]) for job in jobs]
        self._tally([node for job, node in zip(jobs, threads, strict=True) if _needs_tally(job)])
        masks: dict[Hashable, Kept] = {}
        ends = []
        for job, node in zip(jobs, threads, strict=True):
            restriction = kept = None
            if job.restricted and job.question_at:
                restriction = (job.eviction, job.hide, job.question_at)
                if (node, restriction) not in masks:
                    masks[node, restriction] = _kept(job, node)
                kept = masks[node, restriction]
            last = -2 if job.readout else -1
            node = cache.extend(node, job.prompt[job.question_at : last], restriction, kept)
            if job.readout:
                memory = open_memory(job.readout.folder)
                identity = restriction, memory.digest, job.readout.vector
                node = cache.extend(node, job.prompt[-2:-1], identity, kept)
                vector = np.array(job.readout.vector, np.float32)
                node.injected = memory.weight @ vector + memory.bias
            node = cache.extend(node, job.prompt[-1:], restriction, kept)
            # The cache holds no logits.
            node.due = node.scored = True
            ends.append(node)
        return ends

    def _place_choice(self, end: Node, choice: Tokens) -> list[Step]:
        slots = end.slots.tolist()
        if len(choice) > 1:
            for node in self.cache.extend(end, choice[:-1], end.restriction, end.kept).path(end):
                node.due = node.scored = True
                slots += node.slots.tolist()
        return list(zip(slots, choice, strict=True))

    def _tally(self, threads: list[Node]) -> None:
        """Note the attention that each thread pays itself, reading only what has no note yet."""
        unread: dict[Node, tuple[Node | None, list[Node]]] = {}
        for thread in threads:
            noted = next((n for n in reversed(thread.path()) if n.attention is not None), None)
            if nodes := thread.path(noted):
                unread[thread] = noted, nodes
                for node in nodes:
                    node.due, self._tallies[node] = True, None
        if not unread:
            return
        self._compute([Piece(node, 0, len(node.tokens)) for node in self.cache.due()], {})
        for thread, (noted, nodes) in unread.items():
            earlier = noted.attention if noted else None
            thread.attention = _added(earlier, *(self._tallies[node] for node in nodes))
        self._tallies = {}

    def _decode(self, replies: list[tuple[Decoding, Node]], likeliest: dict[int, int]) -> None:
        """One pass takes every live reply a token further. Replies stay out of the tree."""
        live = []
        for reply, end in replies:
            if reply.add(likeliest[int(end.slots[0])]):
                slots = self.cache.take(reply.job.max_tokens - 1)
                live.append((reply, Node(end, end.stop, reply.tokens, slots, kept=end.kept)))
        nodes, step = [node for _, node in live], 0
        while live:
            for _, node in live:
                node.scored = True
            _, likeliest = self._compute([Piece(node, step, step + 1) for _, node in live], {})
            live = [(r, node) for r, node in live if r.add(likeliest[int(node.slots[step])])]
            step += 1
        self.cache.release(nodes)

    def _compute(
        self, pieces: list[Piece], asked: dict[int, set[int]]
    ) -> tuple[dict[Step, Score], dict[int, int]]:
        """The scores asked for, and the likeliest token after each slot of the scored nodes."""
        # Nothing is fetched until all are under way, so each is laid out while the last one runs.
        started = [self._start(each, asked) for each in passes(pieces, self.sizes)]
        scores: dict[Step, Score] = {}
        likeliest: dict[int, int] = {}
        for slots, scoring in started:
            found, best = scoring.fetch()
            scores.update(((slots[row], token), score) for (row, token), score in found.items())
            likeliest.update(zip(slots, best, strict=True))
        for piece in pieces:
            piece.node.due = piece.node.scored = False
        return scores, likeliest

    def _start(self, pieces: list[Piece], asked: dict[int, set[int]]) -> tuple[list[int], Scoring]:
        runs, blocks = lay_out(pieces, self._tallies, self.sizes, self.cache.capacity)
        slots = np.concatenate([piece.slots for piece in pieces])
        tokens: list[int] = []
        positions: list[int] = []
        rows: list[int] = []
        for node, start, stop, row in pieces:
            tokens += node.tokens[start:stop]
            positions += range(node.start + start, node.start + stop)
            if node.scored:
                rows += range(row, row + stop - start)
        scored = slots[rows].tolist()
        pairs = [(row, token) for row, slot in enumerate(scored) for token in asked.get(slot, ())]
        current = Pass(self.cache, slots, runs, blocks, self.window, self._cancelled)
        scoring = Scoring(pairs, self.model.device)
        with self._with_readouts(pieces):
            scoring.start(self._forward(current, tokens, positions, rows))
        for block, layers in current.drawn.items():
            drawn = torch.stack([each.to(self.model.device) for each in layers]).cpu().numpy()
            for index, group in enumerate(block.groups):
                node, part = group.first.node, drawn[:, index, :, 0, : group.columns]
                self._tallies[node] = _added(self._tallies[node], part)
        self.tokens_computed += len(tokens)
        return scored, scoring

    def _with_readouts(self, pieces: list[Piece]) -> AbstractContextManager[None]:
        states = {p.row: p.node.injected for p in pieces if p.node.injected is not None}
        if not states:
            return nullcontext()
        return injected(
            self.model, torch.tensor([*states]), torch.tensor(np.array([*states.values()]))
        )

    def _forward(
        self, current: Pass, tokens: list[int], positions: list[int], rows: list[int]
    ) -> Tensor:
        given = torch.from_numpy(np.array([*tokens, *positions, *rows])).to(self.model.device)
        ids, places, wanted = given.split([len(tokens), len(positions), len(rows)])
        current.on(given.device)
        current.scored = wanted
        reset = CURRENT_PASS.set(current)
        try:
            logits: Tensor = self.model(
                input_ids=ids[None],
                position_ids=places[None],
                logits_to_keep=wanted,
                use_cache=False,
            ).logits[0]
        finally:
            CURRENT_PASS.reset(reset)
        if not current.layer or len(logits) != len(rows):
            raise Unshareable("it does not use transformers' attention interface")
        return logits


def _needs_tally(job: Job) -> bool:
    return job.compared or bool(job.eviction and job.eviction.policy.reads_attention)


def _added(*parts: Attention | None) -> Attention:
    """Each part covers a prefix of the same tokens."""
    total, *others = sorted((p for p in parts if p is not None), key=lambda p: -p.shape[-1])
    total = total.copy()
    for part in others:
        total[..., : part.shape[-1]] += part
    return total


def _kept(job: Job, thread: Node) -> Kept:
    attention = np.zeros((1, 1, thread.stop), dtype=np.float32)
    if job.eviction and job.eviction.policy.reads_attention:
        assert thread.attention is not None
        attention = thread.attention
    kept = job.eviction.kept(attention) if job.eviction else np.ones(attention.shape, bool)
    if job.hide:
        kept[..., slice(*job.hide)] = False
    return kept


def _survived(job: Job, kept: Kept | None) -> float | None:
    if job.watch is None:
        return None
    return 1.0 if kept is None else float(kept[..., slice(*job.watch)].mean())
