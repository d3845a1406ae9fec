"""Turn cue encodings (N x C) into weights over a memory's rows (N x K)."""

from functools import lru_cache

import numpy as np

from handover_audit.handover.memory.encoder import Array, unit

# The kernel's variance, as a share of the squared distance to the nearest reference row.
GAUSSIAN_WIDTH = 1e-3


def gaussian(cues: Array, reference: Array) -> Array:
    """Weights that fall off with distance from each reference row, and sum to one.

    With stored cues as the reference, a paraphrase gets nearly the address of its cue.
    """
    squared = (cues**2).sum(1)[:, None] - 2 * cues @ reference.T + (reference**2).sum(1)
    nearest = squared.min(axis=1, keepdims=True)
    weights = np.exp((nearest - squared) / (2 * GAUSSIAN_WIDTH * np.maximum(nearest, 1e-9)))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def pseudo_inverse(cues: Array, rows: int) -> Array:
    """The weights that best rebuild each cue from the rows of a fixed random reference."""
    return cues @ _inverse_reference(rows, cues.shape[1])


@lru_cache(maxsize=4)
def _inverse_reference(rows: int, columns: int) -> Array:
    reference = unit(np.random.default_rng(0).standard_normal((rows, columns)))
    return np.asarray(np.linalg.pinv(reference), dtype=np.float64)
