"""The engine: requests in, results out, by shared passes where the model allows."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from transformers import AutoModelForCausalLM, AutoTokenizer

from handover_audit.engine import plain
from handover_audit.engine.answers import Decoding
from handover_audit.engine.encoding import PromptEncoder
from handover_audit.engine.matmul import use_onednn
from handover_audit.engine.policies import whole_number
from handover_audit.engine.requests import Job, PromptTooLong, Request, Result
from handover_audit.engine.selfcheck import enable_sharing
from handover_audit.engine.served import ServedReader, thread_order
from handover_audit.engine.shared import SharedReader
from handover_audit.engine.source import (
    cache_numbers_per_token,
    describe,
    loading,
    locate,
    placement,
    window_of,
)
from handover_audit.engine.waves import waves
from handover_audit.errors import InputError
from handover_audit.silence import quiet

DEFAULT_CACHE_MB = 1024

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
    ) -> None:
        self.model = model.eval()
        self.tokenizer = tokenizer
        self.window = window_of(model.config, max_length)
        self._encoder = encoder or PromptEncoder(tokenizer)
        ends = model.generation_config.eos_token_id
        ends = [*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id]
        self._end_tokens = frozenset(token for token in ends if token is not None)
        cache_bytes = (whole_number("cache_mb", cache_mb) or DEFAULT_CACHE_MB) << 20
        with quiet():
            self.fallback = enable_sharing(model, self.window, self._reply_to)
            """Why prefixes are not shared, or None if they are."""
        self.served = ServedReader(model)
        self.shared: SharedReader | None = None
        if self.fallback:
            logger.warning(
                "This %s model runs in plain passes, slower and without cache policies: %s.",
                model.config.model_type,
                self.fallback,
            )
        else:
            use_onednn(model)
            token_bytes = (cache_numbers_per_token(model.config) or 1) * model.dtype.itemsize
            self.shared = SharedReader(model, min(cache_bytes // token_bytes, 1 << 18))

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
        trust_remote_code: bool = False,
    ) -> "Engine":
        describe(name, revision, trust_remote_code)
        device, dtype = placement(device, dtype)
        options: dict[str, Any] = {"revision": revision, "trust_remote_code": trust_remote_code}
        with loading(name):
            tokenizer = AutoTokenizer.from_pretrained(locate(name), **options)
            loaded: Any = AutoModelForCausalLM.from_pretrained(
                locate(name), dtype=dtype, device_map=device, output_loading_info=True, **options
            )
        model, report = loaded
        if missing := sorted(report["missing_keys"]):
            raise InputError(f"{name} is not a whole causal language model: it lacks {missing[0]}.")
        return cls(model, tokenizer, max_length, cache_mb)

    def require_policies(self) -> None:
        if self.fallback:
            raise InputError(f"Cache policies cannot run on this model: {self.fallback}.")

    def prepare(self, request: Request) -> Job:
        """Tokenise a request. Whatever is wrong with it is raised here, and not in `run`."""
        job = self._encoder.job(request)
        if job.restricted:
            self.require_policies()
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
        if self.shared is None:
            for index, job in enumerate(jobs):
                if job.choices:
                    result = plain.rank(self.model, job, cancelled)
                else:
                    result = plain.generate(self.model, self._reply_to(job), cancelled)
                yield index, replace(result, survived=1.0 if job.watch else None)
            return
        others = [index for index, job in enumerate(jobs) if not job.served]
        for places in waves([jobs[index] for index in others], self.shared.cache.capacity):
            wave = [others[place] for place in places]
            results = self.shared.answer([jobs[i] for i in wave], self._reply_to, cancelled)
            yield from zip(wave, results, strict=True)
        served = [index for index, job in enumerate(jobs) if job.served]
        for index in sorted(served, key=lambda index: thread_order(jobs[index])):
            yield index, self.served.answer(jobs[index], self._reply_to, cancelled)

    def answer(self, requests: Sequence[Request]) -> list[Result]:
        results = dict(self.run([self.prepare(request) for request in requests]))
        return [results[index] for index in range(len(requests))]

    def _reply_to(self, job: Job) -> Decoding:
        return Decoding(job, self.tokenizer, self._end_tokens)
