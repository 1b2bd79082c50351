"""Uncertainty in the parameters, carried through to the field."""

from collections.abc import Callable

import numpy as np
import xarray as xr

from v3n.analysis import fields
from v3n.analysis.priors import Prior, Priors, spread_out
from v3n.emulators.base import Emulator, check_level
from v3n.ensembles.parameters import Points, as_table
from v3n.support.errors import V3NError


def propagate(
    emulator: Emulator,
    posterior: xr.DataTree | Points | None = None,
    *,
    priors: Priors = None,
    total: Callable[[xr.DataArray], xr.DataArray] | None = None,
    draws: int = 1000,
    level: float = 0.95,
    seed: int = 0,
) -> xr.Dataset:
    """The field's `mean`, `sd`, `lower` and `upper` over uncertain parameters and emulator error.

    The parameters come from `posterior` (a result of `calibrate`, or a table of draws), or else
    from the priors. `total` reduces fields from dims `(draw, *grid)` to `(draw,)`; its values
    come back as the variable `total`.
    """
    check_level(level)
    fitted, predictor, rng = emulator.fitted, emulator.predictor, np.random.default_rng(seed)
    if posterior is None:
        theta = Prior(fitted.space, priors).theta(spread_out(draws, len(fitted.space.names), rng))
    elif priors:
        raise V3NError("Both a posterior and priors were given. Pass one of them.")
    else:
        table = (
            posterior["posterior"].to_dataset().to_dataframe()
            if isinstance(posterior, xr.DataTree)
            else as_table(posterior)
        )
        theta = fitted.space.theta(table)
        theta = theta[rng.choice(len(theta), draws, replace=draws > len(theta))]
    values, totals = np.empty((draws, fitted.varying.sum()), fitted.baseline.dtype), []
    for rows in fitted.batches(draws):
        mean, sd = fields.moments(emulator, theta[rows])
        scores = rng.normal(size=(len(mean), len(predictor.patterns))) @ predictor.patterns
        values[rows] = (mean + sd * predictor.multiple(scores)).clip(*fitted.bounds)
        if total:
            totals.append(
                np.asarray(total(fields.labelled(emulator, values[rows].astype(float), "draw")))
            )
            if totals[-1].shape != (len(mean),):
                raise V3NError(
                    "total must give one number for each draw. Reduce over the grid's dimensions "
                    "only."
                )
    lower, upper = np.quantile(values, [0.5 - level / 2, 0.5 + level / 2], axis=0)
    summaries = {"mean": values.mean(axis=0, dtype=float), "lower": lower, "upper": upper}
    result = xr.Dataset(
        {name: fields.labelled(emulator, summary) for name, summary in summaries.items()},
        attrs={"level": level},
    )
    result["sd"] = fields.labelled(emulator, values.std(axis=0, dtype=float), constant=0)
    return result.assign(total=("draw", np.concatenate(totals))) if total else result
