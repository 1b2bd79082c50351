"""Ensembles of any size for timing: waves and a moving front, with parameters of unequal weight."""

import numpy as np
import xarray as xr
from scipy.stats import qmc


def ensemble(runs, parameters, cells, design_seed=0):
    """The simulator is fixed by the number of parameters, and the design by its seed."""
    theta = qmc.LatinHypercube(parameters, rng=design_seed).random(runs)
    mixing = np.random.default_rng(parameters).normal(size=(parameters, 14))
    drive = (theta - 0.5) @ (mixing / np.arange(1, parameters + 1)[:, None])
    rows = next(size for size in range(int(cells**0.5), 0, -1) if cells % size == 0)
    y, x = np.linspace(0, 1, rows, dtype="f4"), np.linspace(0, 1, cells // rows, dtype="f4")
    order = np.arange(1, 13)
    down, across = np.cos(2.3 * np.outer(y, order)), np.sin(1.7 * np.outer(order, x) + 1)
    radius = np.hypot(y[:, None] - 0.4, x - 0.55)
    fields = np.empty((runs, *radius.shape), "f4")
    for field, (edge, height, *waves) in zip(fields, drive, strict=True):
        field[:] = down * (np.sin(1.5 * np.array(waves) + order) / order) @ across
        field += 3 * np.exp(height / 2) * np.sqrt((0.3 + 0.1 * edge - radius).clip(0))
    names = {f"p{number}": ("run", column) for number, column in enumerate(theta.T)}
    return xr.Dataset({"field": (("run", "y", "x"), fields)}, {"y": y, "x": x, **names})
