"""An OpenAI-compatible endpoint: its address, its key and the names that it serves."""

import os
from base64 import b64encode
from functools import cached_property
from typing import Any
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from handover_audit.errors import InputError
from handover_audit.systems.consent import is_loopback
from handover_audit.systems.failures import failure_of
from handover_audit.systems.secrets import without_secrets

KEY_VARIABLE = "HANDOVER_API_KEY"
_NO_KEY = "none"
_LISTING_SECONDS = 10
_NAMES_SHOWN = 8
_PROVIDER_PREFIXES = ("openai", "ollama", "vllm", "sglang", "llama-cpp-python", "hf")


def web_address(url: str) -> SplitResult | None:
    """None unless it is one that a client could call."""
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        return None
    return parts if usable else None


class Endpoint:
    def __init__(self, url: str, model: str | None, arguments: dict[str, Any]) -> None:
        self.shown: str = without_secrets(url).rstrip("/")
        if (parts := web_address(url.strip())) is None:
            raise InputError("--base-url takes an address such as http://localhost:11434/v1.")
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        self.url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"
        self._parts, self._model, self._given = parts, model, arguments

    def arguments(self) -> dict[str, Any]:
        """For the client. The address's secrets travel apart, since Inspect stores the address."""
        parts = self._parts
        arguments: dict[str, Any] = self._given | {"base_url": self.url, "api_key": self._key()}
        if parts.query:
            query = dict(parse_qsl(parts.query))
            arguments["default_query"] = query | arguments.get("default_query", {})
        if parts.username:
            login = b64encode(unquote(f"{parts.username}:{parts.password or ''}").encode())
            header = {"Authorization": f"Basic {login.decode()}"}
            arguments["default_headers"] = header | arguments.get("default_headers", {})
        return arguments

    def _key(self) -> str:
        names = [KEY_VARIABLE]
        provider, _, rest = (self._model or "").partition("/")
        if provider == "openai-api" and not rest.lower().startswith("openai/"):
            names.append(f"{rest.partition('/')[0].upper().replace('-', '_')}_API_KEY")
        if self._parts.hostname == "api.openai.com":
            names.append("OPENAI_API_KEY")
        keys = (self._given.get("api_key"), *map(os.environ.get, names))
        key = str(next(filter(None, keys), _NO_KEY)).strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError("The key holds a character that cannot be sent. Copy it again.")
        return key

    @cached_property
    def served(self) -> list[str]:
        """Empty where the server keeps no list. Asking also finds a dead server at once."""
        from openai import APIConnectionError, DefaultHttpxClient, OpenAI

        from handover_audit.systems.endpoint import without_account_ids

        wanted = ("base_url", "api_key", "default_headers", "default_query")
        arguments = {name: value for name, value in self.arguments().items() if name in wanted}
        remote = not is_loopback(self.url)
        http = DefaultHttpxClient(trust_env=remote, follow_redirects=remote)
        with OpenAI(**arguments, http_client=http, max_retries=0) as client:
            try:
                listed: Any = without_account_ids(client).get(
                    "/models", cast_to=object, options={"timeout": _LISTING_SECONDS}
                )
                models = listed if isinstance(listed, list) else listed["data"]
                return [str(model["id"]) for model in models]
            except APIConnectionError as error:
                raise InputError(
                    f"No answer from {self.shown} ({failure_of(error.__cause__ or error).detail}). "
                    "Check the address, and that the server is running."
                ) from None
            except Exception:  # An error status, or a body of any shape.
                return []

    def served_name(self) -> str:
        """`openai/gpt-oss-20b` is a served name as well as an Inspect one: the list decides."""
        name = self._model
        if not name:
            if len(self.served) == 1:
                return self.served[0]
            raise InputError(f"Say which model to audit with --model. {self.offer()}")
        provider, _, rest = name.partition("/")
        if name in self.served or not rest:
            return name
        if provider == "openai-api":
            return rest.partition("/")[2] or rest
        return rest if provider in _PROVIDER_PREFIXES or rest in self.served else name

    def offer(self) -> str:
        if not self.served:
            return (
                f"{self.shown} lists no models: check its path (usually /v1), and any key "
                f"({KEY_VARIABLE})."
            )
        more = ", ..." * (len(self.served) > _NAMES_SHOWN)
        return f"{self.shown} serves: {', '.join(self.served[:_NAMES_SHOWN])}{more}."
