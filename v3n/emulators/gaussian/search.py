"""The search for a posterior mode."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import Bounds, minimize

from v3n.support.arrays import Array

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


def polish(
    objective: Objective, cheap: Objective, x: Array, low: Array, high: Array, tolerance: float
) -> tuple[float, Array]:
    """The mode of a costly objective, from the mode `x` of a cheap one of nearly the same shape.

    Newton's steps with the cheap one's curvature need only a few costly evaluations.
    """
    value, gradient = objective(x)
    with suppress(np.linalg.LinAlgError):
        slope = cheap(x)[1]
        curvature = np.array([slope - cheap(x + 0.02 * step)[1] for step in np.eye(len(x))]) / 0.02
        curvature = (curvature + curvature.T) / 2 + tolerance * np.eye(len(x))
        for _ in range(12):
            free = np.where(gradient > 0, x < high, x > low)
            step = np.zeros_like(x)
            step[free] = cho_solve(cho_factor(curvature[np.ix_(free, free)]), gradient[free])
            if gradient @ step < 2 * tolerance:
                return value, x
            moved = (x + step).clip(low, high)
            if (found := objective(moved))[0] < value:
                break
            x, (value, gradient) = moved, found
    return maximise(objective, x, low, high, tolerance=tolerance)
