"""The system under audit, as an Inspect model."""

from dataclasses import dataclass, field
from typing import Any

from inspect_ai.model import GenerateConfig, Model, get_model, get_model_info

from handover_audit.errors import InputError

DEFAULT_MODEL = "handover/HuggingFaceTB/SmolLM2-360M-Instruct"
# These change how requests are sent, not what comes back, so a resumed run may change them.
_TRANSPORT = {"max_retries", "timeout", "attempt_timeout", "max_connections", "api_key", "cache_mb"}


@dataclass(frozen=True)
class Target:
    model: str | None = None
    base_url: str | None = None
    app: str | None = None
    model_args: dict[str, Any] = field(default_factory=dict)
    generation: dict[str, Any] = field(default_factory=dict)
    """Fields of Inspect's GenerateConfig."""

    @property
    def name(self) -> str:
        return self.model or DEFAULT_MODEL

    @property
    def provider(self) -> str:
        return self.name.partition("/")[0]

    @property
    def on_engine(self) -> bool:
        return self.provider == "handover"

    def settings(self) -> dict[str, Any]:
        """What decides the replies, beside the name. It is stored, so it holds no secret."""
        given = {"base_url": self.base_url, **self.model_args, **self.generation}
        return {k: v for k, v in given.items() if v is not None and k not in _TRANSPORT}

    def local_window(self) -> int | None:
        """A local model's window, read from its configuration. Also checks its name."""
        if self.provider not in ("handover", "hf"):
            return None
        from handover_audit.engine import describe

        known = ("revision", "trust_remote_code")
        arguments = {key: value for key, value in self.model_args.items() if key in known}
        return describe(self.name.partition("/")[2], **arguments).window

    def listed_window(self) -> int | None:
        info = get_model_info(self.name)
        return info.context_length if info else None

    def open(self) -> Model:
        greedy = {"do_sample": False} if self.provider == "hf" else {}
        try:
            config = GenerateConfig(**{"max_retries": 4, **self.generation})
            return get_model(
                self.name, config=config, base_url=self.base_url, **{**greedy, **self.model_args}
            )
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"Cannot use the model {self.name}: {error}") from None
