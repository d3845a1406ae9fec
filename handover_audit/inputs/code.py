"""A user's Python: running a file, and telling when it has been edited."""

import hashlib
import importlib.util
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any


def run_file(path: Path) -> ModuleType:
    """As Python runs a script: its neighbours can be imported."""
    sys.path.insert(0, str(path.resolve().parent))
    spec = importlib.util.spec_from_file_location(f"_handover_user_{path.stem}", path)
    assert spec
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    # Not through the bytecode cache, which misses an edit made within the second.
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def code_digest(code: Path | Callable[..., Any]) -> str:
    """Of a file, or of the file or notebook cell that defines a function or class."""
    source = code.read_bytes() if isinstance(code, Path) else type(code).__qualname__.encode()
    if not isinstance(code, Path):
        with suppress(OSError, TypeError):
            source = "".join(inspect.findsource(code)[0]).encode()
    return hashlib.sha256(source).hexdigest()[:12]
