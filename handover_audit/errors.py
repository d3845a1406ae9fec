"""Errors whose message is written for the user, and shown without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec

GATE_NOT_PASSED, BAD_INPUT, INCOMPLETE = 1, 2, 3
"""Exit statuses."""


class InputError(ValueError):
    """An option, file or model name that cannot be used. The message names the cause."""


def require_extra(extra: str, *modules: str) -> None:
    """Stop with the install command if an optional dependency is absent."""
    missing = [module for module in modules if find_spec(module) is None]
    if missing:
        raise InputError(
            f"This needs {' and '.join(missing)}. In a clone of handover-audit, run: "
            f'pip install ".[{extra}]"'
        )


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    names = list(known)
    close = get_close_matches(name, names, n=1)
    hint = f" Did you mean '{close[0]}'?" if close else ""
    return InputError(f"There is no {kind} '{name}'.{hint} Choose from: {', '.join(names)}.")
