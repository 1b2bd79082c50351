"""How close predictions come to runs that they did not learn from."""

import numpy as np
import pandas as pd
import xarray as xr

from v3n.emulators.base import Emulator
from v3n.emulators.predictor import interval_score
from v3n.ensembles.ensemble import Ensemble
from v3n.support.arrays import Array
from v3n.support.errors import V3NError


def run_scores(
    prediction: xr.Dataset, truth: Ensemble, *, varying: Array | None = None
) -> pd.DataFrame:
    """Each run's `rmspe`, `coverage`, `length` and `interval_score`, over the active cells.

    Coverage is over the `varying` cells, by default those that vary in `truth`, since a constant
    cell is covered for free.
    """
    if not prediction.indexes["run"].equals(truth.parameters.index):
        raise V3NError("The prediction is of other runs. Predict at the ensemble's `parameters`.")
    mean, lower, upper = (
        truth.grid.cells(prediction[name], "The prediction") for name in ("mean", "lower", "upper")
    )
    values = truth.values.astype(float)
    known = np.isfinite(mean[0])
    varying = known & (truth.varying if varying is None else varying)
    covered = (lower <= values) & (values <= upper)
    penalised = interval_score(values, lower, upper, prediction.attrs["level"])
    columns = {
        "rmspe": np.sqrt(np.mean((mean - values) ** 2, axis=1, where=known)),
        "coverage": covered.mean(axis=1, where=varying if varying.any() else known),
        "length": np.mean(upper - lower, axis=1, where=known, dtype=float),
        "interval_score": penalised.mean(axis=1, where=known),
    }
    return pd.DataFrame(columns, truth.parameters.index)


def pooled(runs: pd.DataFrame) -> pd.Series:
    """The scores over all the runs of a `run_scores` table."""
    scores = runs.mean()
    scores["rmspe"] = np.sqrt(np.mean(runs["rmspe"] ** 2))
    return scores


def score(prediction: xr.Dataset, truth: Ensemble, *, varying: Array | None = None) -> pd.Series:
    """`run_scores`, pooled over the runs."""
    return pooled(run_scores(prediction, truth, varying=varying))


def total_coverage(emulator: Emulator, truth: Ensemble, *, draws: int = 200) -> float:
    """The share of runs whose sum over the field lies in the 95% interval of sampled sums."""
    covered = []
    for run, total in enumerate(truth.values.sum(axis=1, dtype=float)):
        fields = emulator.sample(truth.parameters.iloc[[run]], draws, seed=run).values
        sums = np.nansum(fields.reshape(draws, -1), axis=1, dtype=float)
        low, high = np.quantile(sums, [0.025, 0.975], method="weibull")
        covered.append(low <= total <= high)
    return float(np.mean(covered))


def against_peers(ours: pd.DataFrame, peers: pd.DataFrame) -> pd.DataFrame:
    """For each case, how many times lower our scores are than the best peer's."""
    peers = peers[peers["case"].isin(ours.index)].set_index("peer")
    cases = peers.groupby("case")
    ours = ours.loc[list(cases.groups)]
    robustgasp = peers[peers.index == "RobustGaSP"].set_index("case")
    columns = {
        "best peer": cases["rmspe"].idxmin(),
        "RMSPE gain": cases["rmspe"].min() / ours["rmspe"],
        "gain over RobustGaSP": robustgasp["rmspe"] / ours["rmspe"],
        "interval score gain": cases["interval_score"].min() / ours["interval_score"],
        "coverage": ours["coverage"],
    }
    return pd.DataFrame(columns)
