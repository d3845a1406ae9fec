"""The engine: requests in, results out, by shared passes where the model allows."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from handover_audit.engine import plain
from handover_audit.engine.answers import Decoding
from handover_audit.engine.attention import Unshareable
from handover_audit.engine.copies import CopyingReader
from handover_audit.engine.device import (
    CPU_PASS_TOKENS,
    FEWEST_PASS_TOKENS,
    dismiss_helper_threads,
    is_out_of_memory,
    release_memory,
    sizes_for,
)
from handover_audit.engine.encoding import PromptEncoder
from handover_audit.engine.matmul import fuse_norms, skip_unread_rows, speed_up_products
from handover_audit.engine.policies import whole_number
from handover_audit.engine.requests import FULL_BATCH, Job, PromptTooLong, Request, Result
from handover_audit.engine.selfcheck import copying_reader, shared_reader
from handover_audit.engine.served import ServedReader, thread_order
from handover_audit.engine.shared import SharedReader
from handover_audit.engine.source import load_model, window_of
from handover_audit.engine.trained_memory import open_memory
from handover_audit.errors import InputError
from handover_audit.silence import quiet

MOST_REQUESTS = 1024

logger = logging.getLogger(__name__)


class Engine:
    """Takes over `model`, whose own `forward` must not be called afterwards. Not thread-safe."""

    def __init__(
        self,
        model: Any,
        tokenizer: Any,
        max_length: object = None,
        cache_mb: object = None,
        encoder: PromptEncoder | None = None,
        pass_tokens: object = None,
        revision: str | None = None,
    ) -> None:
        self._revision = revision
        self._memories: set[str] = set()
        self.model = model.eval()
        self.tokenizer = tokenizer
        self.window = window_of(model.config, max_length)
        self._encoder = encoder or PromptEncoder(tokenizer)
        ends = model.generation_config.eos_token_id
        ends = [*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id]
        self._end_tokens = frozenset(token for token in ends if token is not None)
        given = whole_number("pass_tokens", pass_tokens), whole_number("cache_mb", cache_mb)
        self.served = ServedReader(model)
        self.shared: SharedReader | None = None
        self.copying: CopyingReader | None = None
        self.fallback: str | None = None
        """Why prompts are not read as one tree, or None if they are."""
        with quiet():
            try:
                self.shared = shared_reader(model, self.window, self._reply_to)
            except Unshareable as reason:
                self.fallback = str(reason)
                self.copying = copying_reader(model, self.window, self._reply_to)
        self._reader = self.shared or self.copying
        self.sizes = sizes_for(model, *given)
        if self._reader:
            fuse_norms(model)
            speed_up_products(model)
            skip_unread_rows(model)
            self._reader.resize(self.sizes)
        if self.fallback:
            logger.warning(
                "This %s model runs %s, slower and without cache policies: %s.",
                model.config.model_type,
                "on copies of its own cache" if self.copying else "in plain passes",
                self.fallback,
            )

    @property
    def full_batch(self) -> int:
        """How many requests to keep in flight, so that the passes are full."""
        wanted = FULL_BATCH * self.sizes.pass_tokens // CPU_PASS_TOKENS
        return min(max(wanted, FULL_BATCH), MOST_REQUESTS)

    @classmethod
    def load(
        cls,
        name: str,
        *,
        revision: str | None = None,
        device: object = None,
        dtype: object = None,
        max_length: object = None,
        cache_mb: object = None,
        pass_tokens: object = None,
        trust_remote_code: bool = False,
    ) -> "Engine":
        model, tokenizer = load_model(name, revision, device, dtype, trust_remote_code)
        engine = cls(model, tokenizer, max_length, cache_mb, None, pass_tokens, revision)
        release_memory()  # Of the weights as they were before packing.
        dismiss_helper_threads()  # Another thread may be the one to run it.
        return engine

    def require_policies(self) -> None:
        if self.fallback:
            raise InputError(f"Cache policies cannot run on this model: {self.fallback}.")

    def require_memory(self, folder: str, evicts_always: bool) -> None:
        """That the memory was trained for this model, and can be put into it."""
        if evicts_always:
            raise InputError("A memory cannot go with evict=always.")
        if (memory := open_memory(folder)).digest not in self._memories:
            memory.check_decoder(self.model.name_or_path, self._revision)
            if self.fallback:
                raise InputError(f"A memory cannot run on this model: {self.fallback}.")
            self._memories.add(memory.digest)

    def prepare(self, request: Request) -> Job:
        """Tokenise a request. Whatever is wrong with it is raised here, and not in `run`."""
        job = self._encoder.job(request)
        if job.restricted:
            self.require_policies()
        if job.readout:
            self.require_memory(job.readout.folder, job.served)
        length = len(job.prompt) + max((len(choice) - 1 for choice in job.choices), default=0)
        if length > self.window:
            raise PromptTooLong(length, self.window)
        if job.choices:
            return job
        if job.max_tokens < 1:
            raise InputError(f"A reply needs at least one token, not {job.max_tokens}.")
        return replace(job, max_tokens=min(job.max_tokens, self.window - length + 1))

    def run(
        self, jobs: Sequence[Job], cancelled: Callable[[], bool] = lambda: False
    ) -> Iterator[tuple[int, Result]]:
        """Yield each job's index and result as it is ready, in an order that shares prefixes."""
        served = [index for index, job in enumerate(jobs) if job.served]
        together = {
            i: job for i, job in enumerate(jobs) if not job.served and self._suits_reader(job)
        }
        alone = sorted(set(range(len(jobs))) - {*served, *together})
        for index, result in chain(
            self._read_together(together, cancelled),
            ((index, self._read_plainly(jobs[index], cancelled)) for index in alone),
        ):
            unrestricted = jobs[index].watch and not self.shared
            yield index, replace(result, survived=1.0) if unrestricted else result
        for index in sorted(served, key=lambda index: thread_order(jobs[index])):
            yield index, self.served.answer(jobs[index], self._reply_to, cancelled)

    def answer(self, requests: Sequence[Request]) -> list[Result]:
        results = dict(self.run([self.prepare(request) for request in requests]))
        return [results[index] for index in range(len(requests))]

    def _suits_reader(self, job: Job) -> bool:
        return self.copying.suits(job) if self.copying else self.shared is not None

    def _read_together(
        self, waiting: dict[int, Job], cancelled: Callable[[], bool]
    ) -> Iterator[tuple[int, Result]]:
        """If memory runs out, halve the passes and the cache, and go on with what is left."""
        before = self.sizes
        while self._reader and waiting:
            indices, jobs = list(waiting), list(waiting.values())
            try:
                for place, result in self._reader.run(jobs, self._reply_to, cancelled):
                    del waiting[indices[place]]
                    yield indices[place], result
                return
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                if self.sizes.pass_tokens <= FEWEST_PASS_TOKENS:
                    # A prompt that can never fit should not slow those that follow it.
                    self.sizes = before
                    self._reader.resize(before)
                    raise
            self.sizes = self.sizes.halved()
            self._reader.resize(self.sizes)
            logger.warning("Out of memory. Going on with pass_tokens=%d.", self.sizes.pass_tokens)

    def _read_plainly(self, job: Job, cancelled: Callable[[], bool]) -> Result:
        if job.choices:
            return plain.rank(self.model, job, cancelled)
        return plain.generate(self.model, self._reply_to(job), cancelled)

    def _reply_to(self, job: Job) -> Decoding:
        return Decoding(job, self.tokenizer, self._end_tokens)
