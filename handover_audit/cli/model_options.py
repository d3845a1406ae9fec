"""The options of `run` that say what is audited, and how it is called."""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

from handover_audit.cli.data_options import option
from handover_audit.errors import InputError

if TYPE_CHECKING:
    from handover_audit.systems.system import System


Model = Annotated[
    str | None,
    option("An Inspect model, or the endpoint's. Default: SmolLM2-360M on our engine.", "NAME"),
]
BaseUrl = Annotated[str | None, option("An OpenAI-compatible endpoint.", "URL")]
App = Annotated[str | None, option("Your application: messages in, text out.", "MODULE:FUNCTION")]
ModelArgs = Annotated[
    list[str] | None, option("A model argument, as in Inspect. May repeat.", "KEY=VALUE", "-M")
]
Generation = Annotated[
    list[str] | None,
    option("An Inspect generation setting, such as reasoning_effort=low.", "KEY=VALUE", "-G"),
]
MaxTokens = Annotated[int | None, option("Longest reply. Default: room to think, if needed.", "N")]
Temperature = Annotated[float | None, option("Default: 0, where it is accepted.", "T")]
MaxConnections = Annotated[int | None, option("Requests in flight at once.", "N")]
MaxRetries = Annotated[int | None, option("Retries of a failed request.", "N")]
Timeout = Annotated[int | None, option("Longest wait for one attempt.", "SECONDS")]
Answer = Annotated[str | None, option("generate, or rank (the engine's default).", "MODE")]


def make_system(given: Mapping[str, Any]) -> "System":
    from dotenv import find_dotenv, load_dotenv

    from handover_audit.systems.system import System

    load_dotenv(find_dotenv(usecwd=True))  # As Inspect does, but before the model is opened.
    named = ("max_tokens", "temperature", "max_connections", "max_retries")
    generation = {name: given[name] for name in named} | {"attempt_timeout": given["timeout"]}
    return System(
        model=given["model"],
        base_url=given["base_url"],
        app=given["app"],
        model_args=_pairs("-M", given["model_args"]),
        generation=_pairs("-G", given["generation"])
        | {name: value for name, value in generation.items() if value is not None},
    )


def _pairs(flag: str, pairs: Sequence[str] | None) -> dict[str, Any]:
    import yaml

    found = {}
    for pair in pairs or ():
        key, equals, text = pair.partition("=")
        if not equals:
            raise InputError(f"{flag} takes KEY=VALUE.")
        name = key.replace("-", "_")
        try:
            value = yaml.safe_load(text)
            json.dumps(value, allow_nan=False)  # YAML also reads dates, which cannot be stored.
        except (yaml.YAMLError, TypeError, ValueError):
            value = text
        found[name] = text if name == "api_key" else value
    return found
