"""What our lm-eval tasks share: generated docs, requests built with the model in view, and
metrics computed over all records at once."""

import logging
import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

from lm_eval.api.instance import Instance
from lm_eval.api.task import Task
from lm_eval.config.task import TaskConfig

from handover_audit.errors import InputError
from handover_audit.results.logs.logged_plan import OPTIONS_KEY
from handover_audit.scorers.metrics import NULL_KEY, MetricValue, why_null
from handover_audit.scorers.records import RECORD_KEY
from handover_audit.tasks.lm_eval.harness import Harness, running_model
from handover_audit.tasks.lm_eval.summary import SERVED_KEY, summarise_after_aggregation

logger = logging.getLogger("lm_eval.handover_audit")
Doc = dict[str, Any]
Request = tuple[str, tuple[Any, ...]]
"""The name of the model's method, and its arguments."""
_CARRIER = "probes"


class Answered(NamedTuple):
    """A request that the task has already sent. lm-eval logs it, and does not send it again."""

    request: Request
    response: Any


class _RecordCarrier(float):
    """Logged as a plain 1.0, but brings its record along, also from another process."""

    record: Any

    @classmethod
    def of(cls, record: Any) -> Self:
        carrier = cls(1)
        carrier.record = record
        return carrier


class GeneratedTask(Task):  # type: ignore[misc]
    ANSWERS_IN_JSON = False

    def __init__(self, config: Mapping[str, Any]) -> None:
        metadata = dict(config["metadata"])
        given = metadata.get(OPTIONS_KEY, {})
        if not isinstance(given, Mapping):
            raise InputError("""Give options as --metadata '{"handover": {"threads": 8}}'.""")
        self.ranked = config["task"].endswith("_ranked")
        self.OUTPUT_TYPE = "loglikelihood" if self.ranked else "generate_until"
        name = config["task"].removesuffix("_ranked")
        answer = "rank" if self.ranked else "generate"
        if given.get("answer") == "structured":
            if self.ranked or not self.ANSWERS_IN_JSON:
                raise InputError(
                    f'{config["task"]} cannot take "answer": "structured". It is for the '
                    "handover_ tasks that generate, and not the _ranked or tulving_watkins ones."
                )
            answer = "structured"
        elif given.get("answer", answer) != answer:
            raise InputError(f"In lm-eval, {name} generates and {name}_ranked ranks.")
        self.in_audit = bool(config.get("in_audit"))
        self.docs = self.make_docs(name, {**given, "answer": answer}, metadata)
        self.VERSION = metadata["version"]
        self._config = TaskConfig(
            task=config["task"],
            task_alias=config.get("task_alias"),
            # A configured 0 is the one value that --num_fewshot leaves alone.
            num_fewshot=0,
            generation_kwargs={"until": [], "do_sample": False},
            # lm-eval merges the model's arguments in, and those may hold a key.
            metadata={k: v for k, v in metadata.items() if k == "version" or "handover" in k},
        )
        self._name = config.get("task_alias") or config["task"]
        self.records: list[Any] = []
        self._instances: list[Instance] = []
        self._figures: Mapping[str, MetricValue] = {}
        self._metric_names: list[str] = []

    @abstractmethod
    def make_docs(self, name: str, given: dict[str, Any], metadata: dict[str, Any]) -> list[Doc]:
        """Also sets `metadata["version"]`. Keys of it that hold "handover" reach the results."""

    @abstractmethod
    def label(self, name: str) -> str:
        """The name as the table shows it. `self.harness` is set by now."""

    @abstractmethod
    def make_requests(self, docs: Sequence[Doc]) -> Iterable[Sequence[Request | Answered]]:
        """At least one request for each doc. `self.harness` is set by now."""

    @abstractmethod
    def make_record(self, doc: Doc, results: Sequence[Any]) -> Any:
        """A pydantic model."""

    @abstractmethod
    def metric_names(self) -> Iterable[str]:
        """Every name that `make_figures` might give; lm-eval needs them beforehand."""

    @abstractmethod
    def make_figures(self, records: list[Any]) -> Mapping[str, MetricValue]: ...

    def placeholder(self) -> Request | Answered:
        """lm-eval fails on a doc with no request, so one that is not measured has this."""
        context = self.harness.context([{"role": "user", "content": "Skipped."}], "Answer:")
        arguments = self.harness.generation_arguments()
        arguments["max_gen_toks"] = 1
        request = "generate_until", (context, arguments)
        # lm-eval's own backends fail on an empty batch, so they are really asked.
        return Answered(request, "") if self.harness.sees_responses else request

    def build_all_requests(
        self,
        *,
        limit: int | None = None,
        samples: list[int] | None = None,
        rank: int = 0,
        world_size: int = 1,
        system_instruction: str | None = None,
        chat_template: Callable[..., Any] | None = None,
        **ignored: Any,
    ) -> None:
        """Ignores --cache_requests, which would pair old prompts with new options."""
        generation = dict(self.config.generation_kwargs)
        self.harness = Harness(running_model(), chat_template, system_instruction, generation)
        self.config.task_alias = self.label(self._name)
        summarise_after_aggregation()
        chosen = list(
            self.doc_iterator(rank=rank, limit=limit, samples=samples, world_size=world_size)
        )
        requests = self.make_requests([doc for _, doc in chosen])
        self._instances = [
            self._instance(request, doc, doc_id, number)
            for (doc_id, doc), its_requests in zip(chosen, requests, strict=True)
            for number, request in enumerate(its_requests)
        ]
        self._metric_names = list(self.metric_names())
        if world_size > 1 and self._instances:
            # lm-eval evens out the processes by repeating a request of this type.
            kinds = {instance.request_type for instance in self._instances}
            self.OUTPUT_TYPE = self.OUTPUT_TYPE if self.OUTPUT_TYPE in kinds else kinds.pop()

    def _instance(
        self, request: Request | Answered, doc: Doc, doc_id: int, number: int
    ) -> Instance:
        responses = [request.response] if isinstance(request, Answered) else []
        kind, arguments = request.request if isinstance(request, Answered) else request
        repeats = 1 - len(responses)
        return Instance(
            kind, doc, arguments, number, (self.config.task, doc_id, repeats), responses
        )

    def apply_filters(self) -> None:
        for instance in self._instances:
            instance.filtered_resps["none"] = instance.resps[0]
            self.harness.forget_if_failed(instance.args, instance.resps[0])

    def process_results(self, doc: Doc, results: Sequence[Any]) -> dict[str, Any]:
        record = self.make_record(doc, results)
        doc[RECORD_KEY] = record.model_dump(mode="json")
        # A figure has no value for one doc. Each error follows its figure, to replace lm-eval's.
        names = (f"{name}{suffix}" for name in self._metric_names for suffix in ("", "_stderr"))
        return {_CARRIER: _RecordCarrier.of(record), **dict.fromkeys(names)}

    def aggregation(self) -> dict[str, Callable[[list[Any]], Any]]:
        functions: dict[str, Callable[[list[Any]], Any]] = {_CARRIER: self._summarise}
        for name in self._metric_names:
            functions[name] = partial(self._value, name)
            functions[f"{name}_stderr"] = partial(self._stderr, name)
        return functions

    def _summarise(self, carriers: list[_RecordCarrier]) -> int:
        """Runs first, being the first metric of every doc."""
        self.records = [carrier.record for carrier in carriers]
        self._figures = self.make_figures(self.records)
        if reason := why_null(self._figures):
            logger.warning(f"{self.config.task}: {reason}")
            self.config.metadata[NULL_KEY] = reason
        served = {reply.served_model for each in self.records for reply in each.stored_replies()}
        self.config.metadata[SERVED_KEY] = sorted(filter(None, served))
        return len(carriers)

    def _value(self, name: str, _: list[None]) -> float | None:
        return self._figures.get(name, MetricValue(None)).value

    def _stderr(self, name: str, _: list[None]) -> float | str:
        stderr = self._figures.get(name, MetricValue(None)).stderr
        return "N/A" if stderr is None or math.isnan(stderr) else stderr

    def higher_is_better(self) -> dict[str, bool]:
        return {name: True for name in self._metric_names if name.startswith(("acc", "gain"))}

    def override_metric(self, metric_name: str) -> None:
        """--predict_only has nothing to save here: scoring costs no model time."""

    def test_docs(self) -> list[Doc]:
        return self.docs

    def has_test_docs(self) -> bool:
        return True

    def has_training_docs(self) -> bool:
        return False

    def has_validation_docs(self) -> bool:
        return False

    def doc_to_text(self, doc: Doc) -> str:
        return str(doc.get("question", ""))

    def doc_to_target(self, doc: Doc) -> str:
        return str(doc.get("answer", ""))

    def construct_requests(self, doc: Doc, ctx: Any, **kwargs: Any) -> list[Instance]:
        return [instance for instance in self._instances if instance.doc is doc]
