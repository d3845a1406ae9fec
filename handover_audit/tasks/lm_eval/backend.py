"""Our engine as lm-eval's `--model handover`. Loading and chat templates are `hf`'s own."""

import inspect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM
from lm_eval.models.utils import normalize_gen_kwargs, postprocess_generated_text
from lm_eval.utils import get_rolling_token_windows, make_disjoint_window
from tqdm import tqdm  # type: ignore[import-untyped]

from handover_audit.engine import Request, Result, eviction
from handover_audit.engine.chat import Chat
from handover_audit.engine.core import Engine
from handover_audit.engine.encoding import PromptEncoder
from handover_audit.engine.hints import HINTS_KEY, Reading, hinted, reading, reply_text
from handover_audit.engine.requests import Job
from handover_audit.engine.source import (
    OFFLINE,
    configuration,
    loading,
    locate,
    model_class,
    placement,
)
from handover_audit.errors import InputError

LM_EVAL_DEFAULT_DEVICE = "cuda:0"


class EngineText(str):
    """A reply that carries what the engine saw while reading the prompt."""

    reading: Reading


class HandoverLM(HFLM):  # type: ignore[misc]
    def __init__(
        self,
        pretrained: str | None = None,
        policy: str | None = None,
        keep: float | None = None,
        budget: int | None = None,
        cache_mb: int | None = None,
        max_length: int | None = None,
        device: str | None = None,
        dtype: str | None = None,
        evict: str | None = None,
        pass_tokens: int | None = None,
        **hf_arguments: Any,
    ) -> None:
        if not pretrained:
            raise InputError("Name the model: --model_args pretrained=<hub id or folder>.")
        if unknown := sorted(hf_arguments.keys() - inspect.signature(HFLM).parameters.keys()):
            raise InputError(f"Unknown model argument {unknown[0]}. See docs/your-system.md.")
        self._eviction, self._evict = eviction(policy, keep, budget, evict), evict
        name, revision = str(pretrained), str(hf_arguments.get("revision") or "main")
        config = configuration(name, revision, bool(hf_arguments.get("trust_remote_code")))
        self.AUTO_MODEL_CLASS = model_class(config)
        if device == LM_EVAL_DEFAULT_DEVICE and not torch.cuda.is_available():
            device = None
        device, dtype = placement(config, device, dtype)
        hf_arguments |= OFFLINE
        with loading(name):
            super().__init__(locate(name), "causal", device=device, dtype=dtype, **hf_arguments)
        # `hf` splits the work only across GPUs. On CPUs every process would do all of it.
        if accelerator := getattr(self, "accelerator", None):
            self._rank, self._world_size = accelerator.process_index, accelerator.num_processes
        encoder = PromptEncoder(self.tokenizer, self.add_bos_token, self.prefix_token_id)
        self.engine = Engine(
            self.model, self.tokenizer, max_length, cache_mb, encoder, pass_tokens, revision
        )
        if self._eviction:
            self.engine.require_policies()
        self.window = self._max_length = self.engine.window
        self._chat = Chat(self.tokenizer, **self.chat_template_args)

    def loglikelihood(
        self, requests: list[Instance], disable_tqdm: bool = False
    ) -> list[tuple[float, bool]]:
        by_context: dict[str, list[str]] = defaultdict(list)
        for context, continuation in dict.fromkeys(request.args for request in requests):
            by_context[context].append(continuation)
        asked = [self._hinted(Request(c, tuple(choices))) for c, choices in by_context.items()]
        jobs = [self.engine.prepare(request) for request in asked]
        scores: dict[tuple[str, ...], tuple[float, bool]] = {}
        for index, result in self._run(jobs, "loglikelihood", disable_tqdm):
            for choice, score in zip(asked[index].choices, result.scores, strict=True):
                pair = (asked[index].prompt, choice)
                scores[pair] = (score.logprob, score.is_greedy)
                self.cache_hook.add_partial("loglikelihood", pair, scores[pair])
        return [scores[request.args] for request in requests]

    def loglikelihood_rolling(
        self, requests: list[Instance], disable_tqdm: bool = False
    ) -> list[float]:
        if self._eviction and not self._eviction.always:
            raise InputError(
                "This policy acts once, before a question, and perplexity has none. "
                "Add evict=always to the model arguments."
            )
        jobs, owners = [], []
        for index, request in enumerate(requests):
            tokens = self.tok_encode(request.args[0])
            length = min(len(tokens), self.window)
            limit = self._eviction.with_budget(length) if self._eviction and tokens else None
            for window in get_rolling_token_windows(tokens, self.prefix_token_id, self.window, 1):
                context, continuation = make_disjoint_window(window)
                jobs.append(Job(tuple(context), (tuple(continuation),), eviction=limit))
                owners.append(index)
        totals = [0.0] * len(requests)
        for index, result in self._run(jobs, "loglikelihood_rolling", disable_tqdm):
            totals[owners[index]] += result.scores[0].logprob
        for request, total in zip(requests, totals, strict=True):
            self.cache_hook.add_partial("loglikelihood_rolling", request.args, total)
        return totals

    def generate_until(self, requests: list[Instance], disable_tqdm: bool = False) -> list[str]:
        asked = [self._generation(*request.args) for request in requests]
        jobs = [self.engine.prepare(request) for request in asked]
        replies: dict[int, EngineText] = {}
        for index, result in self._run(jobs, "generate_until", disable_tqdm):
            text = reply_text(asked[index], result)
            if self.think_end_token and not result.scores:
                until = requests[index].args[1].get("until")
                text = postprocess_generated_text(text, until, self._thinking_ends())
            reply = replies[index] = EngineText(text)
            reply.reading = reading(result)
            self.cache_hook.add_partial("generate_until", requests[index].args, reply)
        return [replies[index] for index in range(len(requests))]

    def _generation(self, prompt: str, gen_kwargs: dict[str, Any]) -> Request:
        options: Any = normalize_gen_kwargs(gen_kwargs, self.max_gen_toks)
        if options["do_sample"] or options.get("num_beams", 1) > 1:
            raise InputError(
                "The handover engine is greedy: pass --gen_kwargs do_sample=False, with no beams."
            )
        # Stop strings apply to the answer, and not to the thinking before it.
        stop = () if self.think_end_token else tuple(options["until"])
        request = Request(prompt, max_tokens=options["max_gen_toks"], stop=stop)
        return self._hinted(request, options.get(HINTS_KEY))

    def _hinted(self, request: Request, hints: Any = None) -> Request:
        asked_until = self._chat.asked_until(request.prompt)
        return hinted(request, hints, self._eviction, self._evict, asked_until)

    def _thinking_ends(self) -> str:
        end = self.think_end_token
        return str(self.tokenizer.decode([end]) if isinstance(end, int) else end)

    def _run(self, jobs: Sequence[Job], kind: str, silent: bool) -> Iterator[tuple[int, Result]]:
        yield from tqdm(
            self.engine.run(jobs),
            total=len(jobs),
            desc=f"Running {kind} prompts",
            disable=silent or self.rank != 0,
        )
