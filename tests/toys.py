"""Small analytic simulators."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.stats import qmc

import v3n

X, Y = np.linspace(0, 1, 5), np.linspace(0, 1, 4)[:, None]


def design(runs, names="ab", seed=0):
    return pd.DataFrame(qmc.LatinHypercube(len(names), rng=seed).random(runs), columns=list(names))


def wave(points):
    a, b = (np.asarray(points[name])[:, None, None] for name in "ab")
    coordinates = {"y": ("y", Y[:, 0] * 30, {"units": "km"}), "x": ("x", X * 40, {"units": "km"})}
    values = np.sin(2 * a + 2 * X) + b**2 * Y + 0.5 * b - 1
    return xr.DataArray(values, coordinates, ("run", "y", "x"), "height", {"units": "m"})


def waves(runs=24, seed=0):
    points = design(runs, seed=seed)
    return v3n.Ensemble(points, wave(points))


def front(points):
    """A never-negative series with a moving edge."""
    s, theta = np.linspace(0, 1, 40), points.to_numpy()
    edge = 0.2 + 0.4 * theta[:, :1] + 0.2 * theta[:, 1:2]
    return np.sqrt(np.maximum(edge - s, 0)) * (1 + theta[:, 2:3])


def quick(method, **settings):
    """Each emulator, with V3N small enough to train in a second."""
    if method == "v3n":
        return v3n.V3N(
            **{"hidden": (32, 32), "steps": 600, "batch_size": 128, "epochs": 5000} | settings
        )
    return {"plus": v3n.V3NPlus, "gp": v3n.GP, "ppgp": v3n.PPGP}[method](**settings)


def rmse(a, b):
    return float(np.sqrt(np.nanmean((np.asarray(a) - np.asarray(b)) ** 2)))
