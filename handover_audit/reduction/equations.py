"""The reduction itself, on exact fractions or on whole arrays of resampled data."""

from collections.abc import Sequence
from typing import Any


def order_free_terms(xy: Sequence[Any], yx: Sequence[Any]) -> dict[str, Any]:
    """What two matrices of proportions give even when one order recalls nothing."""
    return {"neither": (xy[3] + yx[3]) / 2, "discrepancy": xy[3] - yx[3]}


def valences(xy: Sequence[Any], yx: Sequence[Any]) -> dict[str, Any]:
    """Only a successful cue is assumed to change the trace, so each order is trusted for its first
    cue, and for its second cue after a failure. Both are rescaled to the mean rate of recall."""
    recalled = 1 - order_free_terms(xy, yx)["neither"]
    scale_xy = recalled / (xy[0] + xy[1] + xy[2])
    scale_yx = recalled / (yx[0] + yx[1] + yx[2])
    gross_x = (xy[0] + xy[1]) * scale_xy
    x_only = yx[2] * scale_yx
    return {
        "both": gross_x - x_only,
        "x_only": x_only,
        "y_only": xy[2] * scale_xy,
        "gross_x": gross_x,
        "gross_y": (yx[0] + yx[1]) * scale_yx,
    }
