"""Physical bounds of a field."""

import re
from typing import Literal

import numpy as np

from v3n.support.arrays import Array
from v3n.support.errors import V3NError

Bounds = Literal["auto"] | tuple[float | None, float | None] | None

_DIMENSIONLESS = re.compile(
    r"|1|-|none|0-1|.*less|.*fraction.*|(\S+)( ?/ ?\1| \1-1)", re.IGNORECASE
)


def resolve(bounds: Bounds, values: Array, units: str) -> tuple[float, float]:
    """The bounds as numbers. "auto" keeps those that the values show."""
    least, most = float(values.min()), float(values.max())
    if bounds == "auto":
        near_an_end = least < 0.01 or most > 0.99
        fraction = least >= 0 and most <= 1 and near_an_end and _DIMENSIONLESS.fullmatch(units)
        return 0.0 if least >= 0 else -np.inf, 1.0 if fraction else np.inf
    try:
        low, high = bounds or (None, None)
        low, high = -np.inf if low is None else float(low), np.inf if high is None else float(high)
    except (TypeError, ValueError) as error:
        raise V3NError(f'bounds cannot be {bounds!r}. Give "auto", None or (low, high).') from error
    if not low <= least <= most <= high:
        raise V3NError(
            f"The runs span {least:g} to {most:g}, outside the bounds {low:g} to {high:g}. "
            "Widen the bounds."
        )
    return low, high
