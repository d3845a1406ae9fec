"""Errors whose message is written for the user, and shown without a traceback."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class InputError(ValueError):
    """An option, file or model name that cannot be used. The message names the cause."""


def first_problem(error: "ValidationError") -> str:
    """Which field of a stored file is wrong, and how."""
    first = error.errors()[0]
    return ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))


def require_extra(extra: str, *modules: str) -> None:
    """Stop with the install command if an optional dependency is absent."""
    missing = [module for module in modules if find_spec(module) is None]
    if missing:
        raise InputError(
            f"This needs {' and '.join(missing)}. In a clone of handover-audit, run: "
            f'pip install ".[{extra}]"'
        )
