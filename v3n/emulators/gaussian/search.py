"""The search for a posterior mode."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import Bounds, minimize

from v3n.arrays import Array

Objective = Callable[[Array], tuple[float, Array]]


def maximise(
    objective: Objective,
    start: Array,
    low: Array,
    high: Array,
    *,
    evaluations: int = 200,
    tolerance: float = 1e-7,
) -> tuple[float, Array]:
    """The best value and point that L-BFGS visits. It backs away from singular matrices.

    The search ends when three steps together gain less than `tolerance`.
    """
    best = (-np.inf, start.clip(low, high))
    scale, trail = 0.0, []

    def loss(x: Array) -> tuple[float, Array]:
        nonlocal best, scale
        try:
            value, gradient = objective(x)
        except np.linalg.LinAlgError:
            if not scale:
                raise
            return 1 - best[0] / scale, np.zeros_like(x)
        # The first step is as long as the first gradient: keep it to about one unit.
        scale = scale or max(float(np.linalg.norm(gradient)), 1e-6)
        if value > best[0]:
            best = (value, x.copy())
        return -value / scale, -gradient / scale

    def check(_: Array) -> None:
        trail.append(best[0])
        if len(trail) > 3 and trail[-1] - trail[-4] < tolerance:
            raise StopIteration

    options = {"maxfun": evaluations, "ftol": 1e-14, "gtol": 0, "maxcor": 30, "maxls": 8}
    try:
        minimize(
            loss,
            best[1],
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(low, high),
            callback=check,
            options=options,
        )
    except np.linalg.LinAlgError:
        return -np.inf, start
    return best
