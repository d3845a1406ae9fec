"""Cache policies: which tokens stay readable."""

from dataclasses import dataclass, replace
from typing import ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from handover_audit.errors import InputError

Attention = NDArray[np.float32]
"""The attention that each token has drawn so far, as [layer, KV head, token]."""


class Policy(Protocol):
    reads_attention: ClassVar[bool]
    """If not, `priority` gets zeros for one layer and head, and decides for all of them."""

    def priority(self, attention: Attention, budget: int) -> Attention:
        """Rate every token. The `budget` highest are kept, and a tie goes to the later token."""
        ...


@dataclass(frozen=True)
class Recent:
    """Keep the latest tokens, as a sliding window does."""

    reads_attention: ClassVar[bool] = False

    def priority(self, attention: Attention, budget: int) -> Attention:
        return np.zeros_like(attention)


@dataclass(frozen=True)
class Sinks:
    """Keep the first few tokens too, where heads park spare attention (StreamingLLM)."""

    reads_attention: ClassVar[bool] = False
    sinks: int = 4

    def priority(self, attention: Attention, budget: int) -> Attention:
        rating = np.zeros_like(attention)
        rating[..., : min(self.sinks, budget)] = 1
        return rating


@dataclass(frozen=True)
class HeavyHitters:
    """Spend half on recent tokens and half on the most read, as likely to be read again (H2O)."""

    reads_attention: ClassVar[bool] = True

    def priority(self, attention: Attention, budget: int) -> Attention:
        rating = attention.copy()
        rating[..., rating.shape[-1] - (budget - budget // 2) :] = np.inf
        return rating


POLICIES: dict[str, Policy | None] = {
    "full": None,
    "recent": Recent(),
    "sinks": Sinks(),
    "h2o": HeavyHitters(),
}


@dataclass(frozen=True)
class CacheLimit:
    """A policy and its allowance: `keep` per cent of the tokens, and at most `budget` of them."""

    policy: Policy
    keep: float = 100
    budget: int | None = None
    always: bool = False
    """Evict after every token, and not once at the question."""

    def with_budget(self, tokens: int) -> "CacheLimit":
        """Settle `keep` as a share of `tokens`, since evicting as one reads needs a fixed size."""
        if self.budget is not None:
            return self
        budget = self.allowance(tokens)
        if self.keep and not budget:
            raise InputError(
                f"keep={self.keep:g} leaves no cache for a text of {tokens} token(s). "
                "Give budget=<tokens> in its place."
            )
        return replace(self, budget=budget)

    def allowance(self, tokens: int) -> int:
        share = int(tokens * self.keep / 100)
        return share if self.budget is None else min(share, self.budget)

    def kept(self, attention: Attention) -> NDArray[np.bool_]:
        tokens = attention.shape[-1]
        allowance = self.allowance(tokens)
        order = np.argsort(self.policy.priority(attention, allowance), axis=-1, kind="stable")
        kept = np.zeros(attention.shape, dtype=bool)
        np.put_along_axis(kept, order[..., tokens - allowance :], True, axis=-1)
        return kept


POLICY_ARGUMENTS = ("policy", "keep", "budget", "evict")


def eviction(
    policy: object = None, keep: object = None, budget: object = None, evict: object = None
) -> CacheLimit | None:
    """Check a user's settings. None stands for the full cache."""
    names = ", ".join(POLICIES)
    if evict not in (None, "once", "always"):
        raise InputError(f"evict is once or always, not {evict!r}.")
    if policy is None:
        if keep is not None or budget is not None:
            raise InputError(f"keep and budget need a policy: add policy= one of {names}.")
        return None
    if not isinstance(policy, str) or policy not in POLICIES:
        raise InputError(f"Unknown cache policy {policy!r}. Choose from {names}.")
    if keep is not None and budget is not None:
        raise InputError("Give keep (per cent) or budget (tokens), not both.")
    percent, tokens = _percent(keep), whole_number("budget", budget)
    chosen = POLICIES[policy]
    if chosen is None:
        return None
    if keep is None and budget is None:
        raise InputError(f"policy={policy} needs keep=<per cent> or budget=<tokens>.")
    return CacheLimit(chosen, percent, tokens, always=evict == "always")


def whole_number(name: str, value: object) -> int | None:
    if value is None:
        return None
    if not str(value).isdecimal() or int(str(value)) < 1:
        raise InputError(f"{name} must be a whole number of at least 1, not {value!r}.")
    return int(str(value))


def _percent(keep: object) -> float:
    try:
        percent = 100.0 if keep is None else float(str(keep))
    except ValueError:
        percent = -1
    # Anyone who writes 0.5 means half, and would get a cache that is all but empty.
    if percent != 0 and not 1 <= percent <= 100:
        raise InputError(f"keep is in per cent, 0 or 1 to 100 (50 for half), not {keep!r}.")
    return percent
