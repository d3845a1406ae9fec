"""The memory that a trained decoder reads: one matrix of fixed size, behind a scope detector."""

from collections.abc import Mapping

import numpy as np

from handover_audit.handover.changes import Key
from handover_audit.handover.memory.encoder import Array, Encodings
from handover_audit.handover.memory.episodic import cue, passages
from handover_audit.handover.memory.matrix import MemoryMatrix, gaussian


class LarimarMemory:
    """The first `rows` facts get a row each. Later ones share the nearest, and blur it."""

    def __init__(self, encodings: Encodings, rows: int) -> None:
        self._encodings, self._rows = encodings, rows
        self._matrix: MemoryMatrix | None = None
        self._cues: dict[Key, Array] = {}
        self._written: dict[Key, Array] = {}
        """Forgetting subtracts exactly what was written. No read looks here."""

    def write(self, lines: Mapping[Key, str]) -> None:
        """Each line takes the place of its fact's last one."""
        contents = self._encodings(list(lines.values()))
        self._cues |= zip(lines, self._encodings([cue(*key) for key in lines]), strict=True)
        self._matrix = self._matrix or MemoryMatrix(self._rows, contents.shape[1])
        addresses = self._addresses(np.array([self._cues[key] for key in lines]))
        if old := [place for place, key in enumerate(lines) if key in self._written]:
            before = [self._written[key] for key in lines if key in self._written]
            self._matrix.forget(addresses[old], np.array(before))
        self._matrix.write(addresses, contents)
        self._written |= zip(lines, contents, strict=True)

    def read(self, question: str, scope: float = -1) -> Array | None:
        """None unless the question, or a sentence of it, has a cosine of `scope` with some cue."""
        if self._matrix is None:
            return None
        query, closeness = nearest(self._encodings, question, np.array([*self._cues.values()]))
        return self._matrix.read(self._addresses(query[None]))[0] if closeness >= scope else None

    def _addresses(self, cues: Array) -> Array:
        weights = gaussian(cues, np.array([*self._cues.values()][: self._rows]))
        return np.pad(weights, ((0, 0), (0, self._rows - weights.shape[1])))


def nearest(encodings: Encodings, question: str, cues: Array) -> tuple[Array, float]:
    """The part of a question that is closest to a cue, and its cosine with that cue."""
    queries = encodings(passages(question))
    closeness = (queries @ cues.T).max(axis=1)
    return queries[closeness.argmax()], float(closeness.max())
