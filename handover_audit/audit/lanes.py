"""An order of requests that lets a server's prompt cache hit."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import groupby

from handover_audit.datasets_gen.probes import Probe


def in_lanes(probes: Iterable[Probe], lanes: int) -> Iterator[Probe]:
    """Take turns among as many threads as there are requests in flight.

    Questions on one thread that arrive together all miss the cache. This way each follows the one
    that filled it.
    """
    waiting = deque(deque(its) for _, its in groupby(probes, lambda probe: probe.thread))
    running = deque(waiting.popleft() for _ in range(min(lanes, len(waiting))))
    while running:
        thread = running.popleft()
        yield thread.popleft()
        if thread or waiting:
            running.append(thread or waiting.popleft())
