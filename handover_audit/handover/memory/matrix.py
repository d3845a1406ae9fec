"""Larimar's memory matrix (Das et al. 2024): the least-squares map from addresses to contents."""

from functools import lru_cache

import numpy as np

from handover_audit.handover.memory.encoder import Array, unit

# Keeps the covariance invertible while there are fewer facts than rows.
RIDGE = 1e-6
# The kernel's variance, as a share of the squared distance to the nearest reference row.
GAUSSIAN_WIDTH = 1e-3


class MemoryMatrix:
    """A K x C matrix M that minimises |WM - Z|^2 + RIDGE |M|^2 over what is written in it.

    Each row of `weights` (W, N x K) is an address and each row of `contents` (Z, N x C) is what
    is stored there. A write into an empty matrix is the one-shot solution. Later writes and
    forgetting correct M to the new solution without seeing the other facts again.
    """

    def __init__(self, rows: int, columns: int) -> None:
        self.matrix: Array = np.zeros((rows, columns))
        self._covariance: Array = np.zeros((rows, rows))

    def write(self, weights: Array, contents: Array) -> None:
        self._update(weights, contents, +1)

    def forget(self, weights: Array, contents: Array) -> None:
        """Undo a write, given the same weights and contents."""
        self._update(weights, contents, -1)

    def read(self, weights: Array) -> Array:
        return weights @ self.matrix

    def _update(self, weights: Array, contents: Array, sign: int) -> None:
        self._covariance += sign * weights.T @ weights
        # Solving afresh costs more than keeping the inverse, but does not drift as that does.
        gain = np.linalg.solve(self._covariance + RIDGE * np.eye(len(self.matrix)), weights.T)
        self.matrix += sign * gain @ (contents - self.read(weights))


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
