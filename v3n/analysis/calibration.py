"""Bayesian calibration in two stages: the emulator is fitted first, and then held fixed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from v3n.analysis import sampling
from v3n.analysis.linking import Linked
from v3n.analysis.observation_model import ObservationModel
from v3n.analysis.priors import Priors
from v3n.analysis.widening import widened
from v3n.emulators.base import Emulator
from v3n.files.netcdf import legal_name
from v3n.support.errors import listed, warn
from v3n.support.threads import one_thread


def calibrate(
    emulator: Emulator | Linked,
    observed: Any,
    *,
    error: float | Sequence[float | None] | None = None,
    discrepancy: bool | float = True,
    priors: Priors = None,
    ess: int = 400,
    max_steps: int = 2000,
    seed: int = 0,
) -> xr.DataTree:
    """The posterior of the parameters, given Z = emulator(θ) + discrepancy + error.

    `observed` is a field on the emulator's grid, with NaN where nothing was measured; for a
    `Linked` emulator it is a pair of fields. `error` is the measurements' sd, and `discrepancy`
    the sd of the simulator's smooth bias; each is inferred unless it is a number.

    The result has ArviZ's layout. `posterior` holds the parameters, `errors` the inferred sds,
    and `diagnostics` the R-hat, effective size and Monte Carlo error of each.
    """
    rng = np.random.default_rng(seed)
    model = ObservationModel(emulator, observed, error, discrepancy, priors, rng)
    with one_thread():  # Its matrices are small.
        draws = sampling.draw(model.log_likelihood, len(model.names), ess, max_steps, rng)
    chains, v = draws.reshape(-1, len(model.names)), len(model.prior.space.names)
    uniform = widened(model, chains, rng)
    values = model.values(uniform).reshape(draws.shape)
    names = [legal_name(name) for name in model.names]
    # Fresh noise would hide a stuck chain, so only the mean's error is taken after widening.
    diagnostics = sampling.diagnose(draws).assign(mcse=sampling.diagnose(values)["mcse"])
    diagnostics = diagnostics.set_axis(names).rename_axis("quantity")
    converged = sampling.has_converged(diagnostics, ess)
    if not converged:
        warn(
            f"The chains have not converged: R-hat reaches {diagnostics['r_hat'].max():.2f}, and "
            f"the effective size is {diagnostics['ess'].min():.0f}. Do not rely on this posterior. "
            "Raise max_steps, or give the error."
        )
    edges = [
        name
        for name, u in zip(model.names[:v], np.median(uniform, axis=0), strict=False)
        if abs(u - 0.5) > 0.49
    ]
    if edges:
        warn(
            f"The posterior is pressed against the end of the range of {listed(edges)}. The best "
            "value may lie beyond."
        )
    coordinates = {"chain": range(draws.shape[0]), "draw": range(draws.shape[1])}
    variables = [(name, (("chain", "draw"), values[..., i])) for i, name in enumerate(names)]
    groups = {
        "posterior": xr.Dataset(dict(variables[:v]), coordinates, {"converged": int(converged)}),
        "errors": xr.Dataset(dict(variables[v:]), coordinates),
        "diagnostics": diagnostics.to_xarray(),
    }
    return xr.DataTree.from_dict(groups)


def summary(result: xr.DataTree) -> pd.DataFrame:
    """Each quantity's median and 90% interval, with its diagnostics."""
    groups = [result[name].to_dataset() for name in ("posterior", "errors")]
    draws = pd.DataFrame(
        {name: values.values.ravel() for group in groups for name, values in group.items()}
    )
    quantiles = draws.quantile([0.5, 0.05, 0.95]).T.set_axis(["median", "5%", "95%"], axis=1)
    return quantiles.join(result["diagnostics"].to_dataset().to_pandas())
