"""A run that is ended from outside, in a process of its own."""

import os
import resource
import signal
import subprocess
import sys
from itertools import count

import pytest
import readers
from harnesses import command
from stand_in import reading, serve

from handover_audit.errors import BAD_INPUT, INCOMPLETE
from handover_audit.results import load_results

GRID = ["--only", "capacity", "--levels", "4", "--arms", "none", "--threads", "40", "--gate"]
GRID += ["--scenario=lockers", "--layout=message"]


def start(server, out, **settings):
    flags = ["--base-url", server.url, "--model", "m", "--max-connections", "1", "--out", str(out)]
    return flags, subprocess.Popen(
        [sys.executable, "-B", "-m", "handover_audit", "run", *GRID, *flags],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **settings,
    )


def test_sigterm_saves_and_reports_as_an_interrupt_does(tmp_path, no_pages):
    asked = count(1)

    def reader(messages):
        if next(asked) == 10:
            os.kill(process.pid, signal.SIGTERM)
        return readers.perfect(messages)

    with serve(reading(reader)) as server:
        flags, process = start(server, tmp_path)
        printed = "".join(process.communicate(timeout=300))
        stopped = load_results(tmp_path)
        assert process.returncode == INCOMPLETE and "Interrupted" in printed, printed
        assert 9 <= stopped.finished < 40 and (tmp_path / "report.html").exists()
        command("run", *GRID, *flags)
    assert load_results(tmp_path).complete and next(asked) <= 43


@pytest.mark.parametrize("room", [100, 12_000])
def test_a_full_disk_gets_one_line_and_not_the_gates_status(tmp_path, room, no_pages):
    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    with serve(reading(readers.perfect)) as server:
        flags, process = start(server, tmp_path / "run", preexec_fn=fill)
        printed, complaints = process.communicate(timeout=300)
        assert process.returncode in (BAD_INPUT, INCOMPLETE), complaints
        assert "Traceback" not in complaints, complaints
        assert (printed + complaints).count("File too large") == 1, printed + complaints
        assert command("run", *GRID, *flags) == 0
