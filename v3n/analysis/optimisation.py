"""The parameters that are best by a user's measure of the field."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy.optimize import differential_evolution

from v3n.analysis import fields
from v3n.emulators.base import Emulator
from v3n.support.arrays import Array
from v3n.support.errors import V3NError


@dataclass(frozen=True)
class Optimum:
    """`lower` to `upper` is the 95% interval of the objective there, from the emulator's error."""

    parameters: dict[str, float]
    value: float
    lower: float
    upper: float


def optimise(
    emulator: Emulator,
    objective: Callable[[xr.DataArray], float],
    *,
    maximise: bool = False,
    seed: int = 0,
) -> Optimum:
    """Minimise `objective`, a function of one field, over the design's range."""
    space, sign = emulator.fitted.space, -1 if maximise else 1

    def losses(theta: Array) -> Array:
        predicted = fields.labelled(emulator, fields.means(emulator, theta.T), "run")
        values = np.array([float(objective(field)) for field in predicted])
        if not np.isfinite(values).all():
            raise ArithmeticError
        return sign * values

    try:
        found = differential_evolution(
            losses,
            [(0, 1)] * len(space.names),
            popsize=10,
            maxiter=100,
            tol=1e-4,
            rng=seed,
            polish=False,
            vectorized=True,
            updating="deferred",
        )
    except ArithmeticError as error:
        raise V3NError(
            "The objective is not a finite number. Skip masked cells, which are NaN."
        ) from error
    best = dict(
        zip(space.names, space.from_unit(found.x).clip(space.low, space.high).tolist(), strict=True)
    )
    draws = [float(objective(field)) for field in emulator.sample(best, 200, seed=seed)[:, 0]]
    return Optimum(best, float(sign * found.fun), *np.quantile(draws, [0.025, 0.975]).tolist())
