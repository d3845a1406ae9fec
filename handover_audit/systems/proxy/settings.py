"""The proxy's options, checked without starting it."""

from dataclasses import dataclass
from typing import Literal

from handover_audit.errors import InputError
from handover_audit.systems.address import web_address
from handover_audit.systems.consent import is_loopback

Fill = Literal["tokens", "usage"]
USUAL_BUDGET = 30_000_000
"""Prompt tokens, for a model that is not on this machine."""
_REQUEST_PATHS = ("/completions", "/responses", "/messages")


@dataclass(frozen=True)
class ProxySettings:
    upstream: str
    fill: Fill = "tokens"
    port: int = 0
    budget: int | None = None
    window: int | None = None

    @property
    def cap(self) -> int | None:
        return self.budget or (None if is_loopback(self.upstream) else USUAL_BUDGET)

    def __post_init__(self) -> None:
        parts = web_address(self.upstream)
        if parts is None or parts.path.rstrip("/").endswith(_REQUEST_PATHS):
            raise InputError("--upstream takes a base address, such as https://api.openai.com/v1.")
        if parts.username or parts.password or parts.query or parts.fragment:
            raise InputError(
                "--upstream takes no login or query. The agent's own key and query are passed on."
            )
        if self.fill not in ("tokens", "usage"):
            raise InputError(f"--fill is tokens or usage (got {self.fill}).")
        if parts.port and parts.port == self.port and parts.hostname in ("127.0.0.1", "localhost"):
            raise InputError("--upstream is the model's address, and cannot be the proxy's own.")
