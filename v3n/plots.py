"""Plots. Each takes matplotlib axes, or makes its own, and returns them."""

from collections.abc import Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator

from v3n.emulators.base import Emulator
from v3n.ensembles.ensemble import Ensemble
from v3n.ensembles.grid import is_latitude
from v3n.ensembles.space import ParameterSpace
from v3n.scores import score

# Colours from Okabe and Ito and from Tol, which readers with any colour vision can tell apart.
COLOURS = {
    "V3NPlus": "#D55E00",
    "V3N": "#0072B2",
    "PPGP + nugget": "#56B4E9",
    "PPGP": "#009E73",
    "GP": "#E69F00",
    "Model 1": "#999933",
    "Model 2+Aug": "#332288",
    "Model 2": "#CC79A7",
    "Model 3+Aug": "#0072B2",
    "Model 3": "#882255",
}


def colour(method: str) -> str:
    return next((shade for name, shade in COLOURS.items() if method.startswith(name)), "#777777")


def plain(text: object) -> str:
    """Text that matplotlib will not take for mathematics."""
    return str(text).replace("$", r"\$")


def unit(units: str) -> str:
    """A CF unit as it is printed."""
    return {"degC": "°C", "degrees_north": "°N", "degrees_east": "°E"}.get(units, units)


def caption(values: xr.DataArray) -> str:
    """A variable's name and units, for an axis."""
    name, units = values.attrs.get("long_name", values.name), values.attrs.get("units", "1")
    return plain(name if units == "1" else f"{name} ({unit(units)})")


def flattened(values: xr.DataArray) -> tuple[xr.DataArray, list[str]]:
    """A field averaged down to a series, map or mesh, and the dimensions averaged over."""
    values = values.squeeze() if values.size > 1 else values
    meshes = [dim for dim in values.dims if len(_along(values, dim)) > 1]
    horizontal = [d for d in values.dims if str(d).lower()[:3] in {"x", "y", "lat", "lon"}]
    kept = meshes[:1] or (horizontal if len(horizontal) == 2 else values.dims[-2:])
    others = [str(dim) for dim in values.dims if dim not in kept]
    return (values.mean(others, keep_attrs=True) if others else values), others


def field_caption(values: xr.DataArray) -> str:
    averaged = flattened(values)[1]
    return caption(values) + (plain(f", mean over {', '.join(averaged)}") if averaged else "")


def is_series(values: xr.DataArray) -> bool:
    values = flattened(values)[0]
    return values.ndim == 1 and len(_along(values, values.dims[0])) < 2


def field(
    values: xr.DataArray, ax: Axes | None = None, *, colorbar: bool = True, **style: Any
) -> Axes:
    """Draw one field: a series as a line, a grid as a map, a mesh as dots.

    Further dimensions are averaged over. `style` goes to matplotlib.
    """
    ax = ax or plt.subplots()[1]
    label, values = field_caption(values), flattened(values.astype(float))[0]
    if is_series(values):
        x = _coordinate(values, values.dims[0])
        style = {key: v for key, v in style.items() if key not in {"cmap", "vmin", "vmax"}}
        style.setdefault("marker", "o" if values.size < 15 else None)
        ax.plot(x, values, **style)
        ax.set(xlabel=caption(x), ylabel=label)
        return ax
    if values.ndim == 1:
        x, y = sorted(_along(values, values.dims[0])[:2], key=is_latitude)
        shown: Any = ax.scatter(x, y, c=values, s=min(40, 2e4 / values.size), **style)
    else:
        y, x = (_coordinate(values, dim) for dim in values.dims)
        if _is_vertical(x) or (not _is_vertical(y) and (is_latitude(x) or x.name == "y")):
            x, y, values = y, x, values.T
        values = values[np.argsort(y.values), np.argsort(x.values)]
        shown = ax.pcolormesh(np.sort(x), np.sort(y), values, rasterized=True, **style)
        ax.yaxis.set_inverted(y.attrs.get("positive") == "down" or y.name == "depth")
    if x.attrs.get("units", "") == y.attrs.get("units"):
        ax.set_aspect("equal")
    ax.set(xlabel=caption(x), ylabel=caption(y))
    ax.grid(False)
    if colorbar:
        ax.figure.colorbar(shown, ax=ax, label=label, shrink=0.85)
    return ax


def interval(prediction: xr.Dataset, ax: Axes | None = None, **style: Any) -> Axes:
    """Draw one predicted series, with its interval shaded."""
    ax = field(prediction["mean"], ax, **style)
    x, lower, upper = (
        ax.lines[-1].get_xdata(),
        *(flattened(prediction[k])[0] for k in ("lower", "upper")),
    )
    width = 6 if lower.size == 1 else 0
    ax.fill_between(x, lower, upper, color=ax.lines[-1].get_color(), alpha=0.3, linewidth=width)
    return ax


def _along(values: xr.DataArray, dim: object) -> list[xr.DataArray]:
    return [
        c
        for n, c in values.coords.items()
        if c.dims == (dim,) and n != dim and c.dtype.kind in "iuf"
    ]


def _coordinate(values: xr.DataArray, dim: Any) -> xr.DataArray:
    if dim in values.coords and values[dim].dtype.kind in "iufM":
        return values[dim]
    return xr.DataArray(np.arange(values.sizes[dim]), name=f"{dim} (index)")


def _is_vertical(coordinate: xr.DataArray) -> bool:
    return "positive" in coordinate.attrs or coordinate.name in {"depth", "z", "lev", "level"}


def design(ensemble: Ensemble, x: str, y: str, ax: Axes | None = None, **style: Any) -> Axes:
    """Draw the runs in the plane of two parameters."""
    ax = ax or plt.subplots()[1]
    style.setdefault("s", 14)
    ax.scatter(ensemble.parameters[x], ensemble.parameters[y], **style)
    space = ParameterSpace.of(ensemble.parameters)
    scales = {n: "log" for n, log in zip(space.names, space.logarithmic, strict=True) if log}
    ax.set(
        xlabel=plain(x),
        ylabel=plain(y),
        xscale=scales.get(x, "linear"),
        yscale=scales.get(y, "linear"),
    )
    return ax


def run_errors(errors: pd.Series, ax: Axes | None = None, *, units: str = "") -> Axes:
    """A box of each method's errors, from a series whose index has a `method` level."""
    ax = ax or plt.subplots()[1]
    methods = dict(list(errors.groupby("method", sort=False)))
    boxes = ax.boxplot(
        list(methods.values()),
        tick_labels=[plain(name) for name in methods],
        orientation="horizontal",
        patch_artist=True,
        widths=0.6,
        medianprops={"color": "black"},
        flierprops={"markersize": 3},
    )
    for box, name in zip(boxes["boxes"], methods, strict=True):
        box.set(facecolor=colour(str(name)), alpha=0.8)
    if errors.min() > 0 and errors.max() > 20 * errors.min():
        ax.set_xscale("log")
        ax.xaxis.set_major_locator(
            LogLocator(subs=(1, 3) if errors.max() < 100 * errors.min() else (1,))
        )
        ax.xaxis.set(major_formatter="{x:g}", minor_formatter="")
    ax.yaxis.set_inverted(True)
    ax.set_xlabel(
        "RMSPE of each run" + (plain(f" ({unit(units)})") if units not in ("", "1") else "")
    )
    return ax


def reliability(emulators: Mapping[str, Emulator], test: Ensemble, ax: Axes | None = None) -> Axes:
    """The share of test values inside each emulator's intervals, against the stated level."""
    ax, levels = ax or plt.subplots()[1], [0.3, 0.5, 0.65, 0.8, 0.9, 0.95, 0.99]
    ax.plot([0.3, 1], [0.3, 1], color="black", linewidth=0.8)
    for name, emulator in emulators.items():
        predictions = (emulator.predict(test.parameters, level=level) for level in levels)
        covered = [score(p, test, varying=emulator.fitted.varying)["coverage"] for p in predictions]
        ax.plot(levels, covered, "o-", markersize=3, color=colour(name), label=plain(name))
    ax.set(xlabel="stated level", ylabel="share covered")
    return ax
