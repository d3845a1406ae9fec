"""Write files without harming what is there."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from handover_audit.errors import InputError

ELSEWHERE = "Choose another folder with --out."


def is_taken(folder: Path) -> bool:
    """Whether it is a file, or holds one that is not hidden."""
    return folder.is_file() or any(folder.glob("[!.]*"))


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write to {path}: {error.strerror}.") from None


def write_whole(path: Path, content: str | bytes) -> None:
    """A reader, or a crash, finds the old file or the new one and never half of either."""
    if isinstance(content, str):
        # A lone surrogate has no UTF-8 form; backslashreplace writes its JSON escape.
        content = content.encode(errors="backslashreplace")
    with writing(path):
        target = path.resolve()
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-") as folder:
            draft = Path(folder, target.name)
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)


def make_folder(folder: Path) -> None:
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
