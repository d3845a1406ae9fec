"""The system under audit, as an Inspect model."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from inspect_ai.model import GenerateConfig, Model, get_model, get_model_info

from handover_audit.errors import InputError
from handover_audit.inputs.code import code_digest
from handover_audit.results.logs.task_log import reply_settings
from handover_audit.systems import providers  # noqa: F401
from handover_audit.systems.address import KEY_VARIABLE, Endpoint
from handover_audit.systems.agent import AgentAPI
from handover_audit.systems.consent import holds_history, is_loopback, reaches_only_this_machine
from handover_audit.systems.failures import Failure
from handover_audit.systems.generation import Backoff, check_generation
from handover_audit.systems.hosting import FUNCTIONS, HostedAPI, source_file
from handover_audit.systems.outputs import NO_SERVER
from handover_audit.systems.proxy.server import Proxy
from handover_audit.systems.proxy.settings import ProxySettings
from handover_audit.systems.secrets import without_secrets

if TYPE_CHECKING:
    from handover_audit.engine import Description

DEFAULT_MODEL = "handover/HuggingFaceTB/SmolLM2-360M-Instruct"
RETRIES = 4
ATTEMPT_SECONDS = 600
LOCAL_SERVER_CONNECTIONS = 4
"""More would only queue there, and run into the time limit."""
_INSPECT_CONNECTIONS, _MOST_ADAPTIVE = 20, 100
"""Where Inspect starts, and how far it goes by itself."""
_PROBES_A_CONVERSATION = 8
_SECONDS_FOR_WAITS = 120
_MARKUP = re.compile(r"\[/?(?:bold|blue)\]")


@dataclass(frozen=True)
class System:
    model: str | None = None
    base_url: str | None = None
    app: str | Callable[..., Any] | None = None
    model_args: dict[str, Any] = field(default_factory=dict)
    generation: dict[str, Any] = field(default_factory=dict)
    """Fields of Inspect's GenerateConfig."""
    prompt: str | None = None
    """Its system prompt."""
    nickname: str | None = None
    is_agent: bool = False
    """`app` makes conversations that keep state."""
    proxy_settings: ProxySettings | None = None
    program: tuple[str, dict[str, Any]] | None = None
    """The name and settings of an agent that is a program, which `app` starts."""
    mixture: bool = False
    """It is a router, whose served model may vary."""

    def __post_init__(self) -> None:
        check_generation(self.generation)
        if "" in (self.model, self.base_url, self.app):  # An unset shell variable, most likely.
            raise InputError(f"--model, --base-url and {self._flag} cannot be empty.")
        for name in ("default_headers", "default_query"):
            if not isinstance(self.model_args.get(name, {}), dict):
                raise InputError(f"-M {name} takes a mapping, such as '{{X-Team: blue}}'.")
        shaping = self.model_args or reply_settings(self.generation)
        if self.app and (self.model or self.base_url or shaping):
            raise InputError(
                f"With {self._flag}, the application chooses its model and settings. Leave out "
                "--model, --base-url, -M, -G, --max-tokens and --temperature."
            )
        if self.is_agent and self.prompt is not None:
            raise InputError("An agent has its own system prompt. Leave out --system.")
        if self.base_url and (self.model or "").startswith("handover/"):
            raise InputError("handover/ models run on this machine. Leave out --base-url.")
        self._stated_settings()  # Checks the address or the application's name, and notes the keys.

    @property
    def _flag(self) -> str:
        return "--agent" if self.is_agent else "--app"

    @cached_property
    def _endpoint(self) -> Endpoint | None:
        return Endpoint(self.base_url, self.model, self.model_args) if self.base_url else None

    @cached_property
    def proxy(self) -> Proxy | None:
        """It starts when it is first used."""
        return Proxy(self.proxy_settings) if self.proxy_settings else None

    @property
    def name(self) -> str:
        """Asks the endpoint, if no model was named."""
        if self._endpoint and not self.model:
            return self._endpoint.served_name()
        if self.program:
            return self.program[0]
        if callable(self.app):
            named = self.app if hasattr(self.app, "__qualname__") else type(self.app)
            return f"{named.__module__}:{named.__qualname__}"
        return self.app or self.model or DEFAULT_MODEL

    @property
    def label(self) -> str:
        """For messages. It makes no request."""
        if self._endpoint:
            return f"{self.model or 'the model'} at {self._endpoint.shown}"
        if self.proxy_settings:
            return f"{self.name} on {without_secrets(self.proxy_settings.upstream)}"
        return self.name

    @property
    def provider(self) -> str:
        if self.app:
            return "handover-agent" if self.is_agent else "handover-app"
        return "handover-endpoint" if self.base_url else self.name.partition("/")[0]

    @property
    def on_engine(self) -> bool:
        return self.provider == "handover"

    @property
    def holds_history(self) -> bool:
        return holds_history(self.provider, self.model_args.get("base_url"))

    @property
    def in_process(self) -> bool:
        return self.provider in NO_SERVER

    @property
    def lanes(self) -> int:
        """How many threads to ask about side by side. The engine wants each thread's at once."""
        return 1 if self.on_engine else self._config().max_connections or _INSPECT_CONNECTIONS

    def probes_at_once(self, model: Model) -> int:
        """At most. An agent's probes wait for their conversation, and must not hold up others."""
        connections = model.config.max_connections or _MOST_ADAPTIVE
        return connections * (_PROBES_A_CONVERSATION if self.is_agent else 1)

    @property
    def stays_on_machine(self) -> bool:
        """Without opening the model. The task checks again, against the address really used."""
        if self.proxy_settings:
            return is_loopback(self.proxy_settings.upstream)
        if self._endpoint:
            return reaches_only_this_machine(f"{self.provider}/{self.model}", self._endpoint.url)
        rest = self.name.partition("/")[2]
        service = rest.partition("/")[0] if self.provider == "openai-api" else self.provider
        names = (f"{service.upper().replace('-', '_')}_BASE_URL", "INSPECT_EVAL_MODEL_BASE_URL")
        urls = (self.model_args.get("base_url"), *map(os.environ.get, names))
        return reaches_only_this_machine(f"{self.provider}/{rest}", next(filter(None, urls), None))

    def settings(self) -> dict[str, Any]:
        """What decides the replies, beside the name. It is stored, so it holds no secret."""
        # A stored run that names no type was made in float32, and can be resumed in it.
        chosen = {} if self.dtype in (None, "float32") else {"dtype": self.dtype}
        return chosen | self._stated_settings()

    def _stated_settings(self) -> dict[str, Any]:
        address = {"base_url": self._endpoint and self._endpoint.shown, "source": self._app_digest}
        if through := self.proxy_settings:
            address |= {"upstream": without_secrets(through.upstream), "fill": through.fill}
        own = self.program[1] if self.program else {}
        given = without_secrets(self.model_args | self.generation | own)
        return reply_settings(address | given | {"system": self.prompt})

    @cached_property
    def dtype(self) -> str | None:
        """The number type that the engine will run in, which depends on the machine."""
        if not self.on_engine:
            return None
        from handover_audit.engine.source import configuration, placement

        given = self.model_args.get
        source, trusted = self.name.partition("/")[2], bool(given("trust_remote_code"))
        config = configuration(source, given("revision"), trusted)
        return placement(config, given("device"), given("dtype"))[1]

    @cached_property
    def _app_digest(self) -> str | None:
        """So that an edited application is not resumed with the old one's replies."""
        code = source_file(self.app, self._flag) if isinstance(self.app, str) else self.app
        return code_digest(code) if code and not self.program else None

    def describe_local(self) -> "Description | None":
        """What a local model's configuration says. Also checks its name."""
        if self.provider not in ("handover", "hf"):
            return None
        from handover_audit.engine import describe

        known = ("revision", "trust_remote_code")
        arguments = {key: value for key, value in self.model_args.items() if key in known}
        source = self.model_args.get("model_path") or self.name.partition("/")[2]
        return describe(str(source), **arguments)

    def local_window(self) -> int | None:
        description = self.describe_local()
        return description.window if description else None

    def listed_window(self) -> int | None:
        """Not for an endpoint or an application: their window is their own setting."""
        info = None if self.app or self.base_url else get_model_info(self.name)
        return info.context_length if info else None

    def open(self) -> Model:
        name, arguments = self.name, self.model_args
        if self._endpoint:
            _ = self._endpoint.served
            name = f"{self.provider}/{self._endpoint.served_name()}"
            arguments = self._endpoint.arguments()
        elif self.app:
            if callable(self.app):
                FUNCTIONS[name] = self.app
            name = f"{self.provider}/{name}"
        elif self.provider == "hf":
            arguments = {"do_sample": bool(self.generation.get("temperature"))} | arguments
        try:
            model = get_model(name, config=self._config(), memoize=self.on_engine, **arguments)
        except InputError:
            raise
        except Exception as error:
            words = Failure("other", _MARKUP.sub("", str(error))).detail
            hint = " For a model on your own server, add --base-url." * ("/" not in name)
            raise InputError(f"Cannot use {self.label}: {words}{hint}") from None
        if isinstance(model.api, AgentAPI):
            model.api.proxy = self.proxy
        if isinstance(model.api, HostedAPI):
            _ = model.api.function  # Code that cannot be loaded is bad input.
            # Inspect then does the queueing, so waiting for a turn is not timed as the call.
            at_once = model.api.calls_at_once()
            model.config.max_connections = model.config.max_connections or at_once
        if self.on_engine and not model.config.max_connections:
            model.config.max_connections = model.api.max_connections()
        if model.api.retry_wait() is None:
            backoff = Backoff()
            model.api.retry_wait = lambda: backoff  # type: ignore[method-assign]
        # A client's own retries would multiply Inspect's, and wait without a word.
        client: Any = getattr(model.api, "client", None)
        if hasattr(client, "max_retries") and "max_retries" not in arguments:
            client.max_retries = 0
        return model

    def release(self, model: Model | None) -> None:
        """Stop a proxy, and free an engine: leaving `with` takes it out of Inspect's memo."""
        if self.proxy:
            self.proxy.close()
        if model and self.on_engine:
            with model:
                pass

    def check_ranking(self, offline: bool) -> None:
        """Unless `offline`, an endpoint is given a trial, which holds none of the user's text."""
        refusal = (
            "--answer rank needs the engine (--model handover/<hub id or folder>), or vLLM, SGLang "
            f"or llama-server at --base-url. {self.label} cannot rank"
        )
        if not (self.on_engine or self._endpoint):
            raise InputError(f"{refusal}.")
        if self._endpoint and not offline:
            from handover_audit.systems.ranking import rank_on_server

            rank_on_server(self.open(), refusal)

    def _config(self) -> GenerateConfig:
        config = GenerateConfig(**{"max_retries": RETRIES, **self.generation})
        if self.provider == "hf":  # It rejects 0, and `do_sample` says the same.
            config.temperature = config.temperature or None
        elif not self.on_engine and not config.batch:
            config.attempt_timeout = config.attempt_timeout or ATTEMPT_SECONDS
            config.timeout = config.timeout or config.attempt_timeout + _SECONDS_FOR_WAITS
        local = is_loopback(self.base_url) if self.base_url else self.provider == "ollama"
        if local and not config.max_connections:
            config.max_connections = LOCAL_SERVER_CONNECTIONS
        return config

    def explain(self, failure: Failure) -> str:
        """A message for a system that has answered nothing."""
        advice = ""
        if failure.kind == "unreachable":
            advice = "Check that the server is running."
        elif self._endpoint and failure.kind == "denied":
            advice = f"Put the endpoint's key in {KEY_VARIABLE}."
        elif self._endpoint:
            advice = self._endpoint.offer()
        return f"Cannot use {self.label}: {failure.detail}\n{advice}".strip()
