"""An agent's program, with a folder and a home of its own that last as long as it does."""

import asyncio
import os
import shutil
import signal
import sys
import tempfile
import weakref
from asyncio.subprocess import PIPE
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from handover_audit.systems.secrets import redact

_KEPT_BYTES = 8_000
_SHOWN_CHARACTERS = 200
"""A stored error has room for little more."""
_SECONDS_TO_END = 2


class ScratchProcess:
    def __init__(self, files: Mapping[str, str]) -> None:
        root = Path(tempfile.mkdtemp(prefix="handover-agent-")).resolve()
        self._started: list[psutil.Process] = []
        # Also runs when Python exits, as after a second Ctrl-C.
        self._remove = weakref.finalize(self, _remove, self._started, root)
        self.folder, self._home, self._temporary = root / "work", root / "home", root / "tmp"
        for each in (self.folder, self._home, self._temporary):
            each.mkdir()
        for name, text in files.items():
            (self._home / name).parent.mkdir(parents=True, exist_ok=True)
            (self._home / name).write_text(text, encoding="utf-8")
        self._stderr = b""

    async def start(
        self, command: Sequence[str], environment: Mapping[str, str]
    ) -> tuple[asyncio.StreamWriter, asyncio.StreamReader]:
        own = dict.fromkeys(("HOME", "USERPROFILE"), str(self._home))
        own |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(self._temporary))
        self._process = process = await asyncio.create_subprocess_exec(
            *command,
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            cwd=self.folder,
            env=own | dict(environment),
            start_new_session=True,
        )
        with suppress(psutil.NoSuchProcess):
            self._started.append(psutil.Process(process.pid))
        assert process.stdin and process.stdout and process.stderr
        self._reading = asyncio.create_task(self._keep_tail(process.stderr))
        return process.stdin, process.stdout

    async def _keep_tail(self, stderr: asyncio.StreamReader) -> None:
        while chunk := await stderr.read(_KEPT_BYTES):
            self._stderr = (self._stderr + chunk)[-_KEPT_BYTES:]

    async def last_words(self) -> str:
        await asyncio.wait([self._reading], timeout=_SECONDS_TO_END)
        said = " ".join(redact(self._stderr.decode(errors="replace")).split())
        return f" Its stderr ends: {said[-_SHOWN_CHARACTERS:]}" if said else ""

    async def end(self) -> None:
        self._remove()
        if self._started:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._process.wait(), _SECONDS_TO_END)


def _remove(started: list[psutil.Process], root: Path) -> None:
    """The tree holds children that left the group, and the group those whose parent has gone."""
    for leader in started:
        tree = [leader]
        with suppress(psutil.Error):
            tree += leader.children(recursive=True)
        for process in tree:
            with suppress(psutil.Error):
                process.kill()
        if sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(leader.pid, signal.SIGKILL)
    shutil.rmtree(root, ignore_errors=True)
