"""The tables and composite figures that several chapters share."""

from collections.abc import Mapping
from typing import Any

import cmocean
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.colors import Normalize, SymLogNorm
from matplotlib.figure import Figure

from v3n import plots
from v3n.books.phrases import brief
from v3n.emulators.base import Emulator
from v3n.ensembles.ensemble import Ensemble
from v3n.ensembles.space import ParameterSpace
from v3n.files.netcdf import legal_name

HEADINGS = {
    "rmspe": "RMSPE",
    "coverage": "Coverage",
    "length": "Length",
    "interval_score": "Interval score",
    "explained": "Explained",
    "seconds": "Seconds",
    "median": "Median",
    "r_hat": "R-hat",
    "ess": "ESS",
    "mcse": "MCSE",
}
THERMAL, ICE, FOREST = cmocean.cm.thermal, cmocean.cm.ice_r, cmocean.cm.algae
DIVERGING, SPREAD = cmocean.cm.balance, cmocean.cm.amp


def shared_maps(
    fields: Mapping[str, xr.DataArray], axes: Any = None, *, label: str | None = None, **style: Any
) -> Figure:
    """Fields side by side on one scale, with one colour bar."""
    if axes is None:
        axes = plt.subplots(
            1, len(fields), figsize=(8.5, 2.9), sharex=True, sharey=True, squeeze=False
        )[1][0]
    flat = [plots.flattened(values)[0] for values in fields.values()]
    style = {
        "vmin": min(float(f.min()) for f in flat),
        "vmax": max(float(f.max()) for f in flat),
    } | style
    for ax, (title, values) in zip(axes, fields.items(), strict=True):
        plots.field(values, ax, colorbar=False, **style).set_title(plots.plain(title))
        if ax is not axes[0]:
            ax.set_ylabel("")
            ax.tick_params(labelleft=False)
    if axes[0].collections:
        axes[0].figure.colorbar(
            axes[0].collections[0],
            ax=list(axes),
            label=label or plots.field_caption(next(iter(fields.values()))),
            shrink=0.85,
        )
    return axes[0].figure


def prediction_maps(emulators: Mapping[str, Emulator], run: Ensemble, cmap: Any) -> Figure:
    """One run and its predictions, above their errors.

    The errors share a scale. It is logarithmic where their sizes differ more than tenfold.
    """
    truth, units = run.outputs[0], run.grid.units
    means = {
        name.split(" (")[0]: e.predict(run.parameters)["mean"][0] for name, e in emulators.items()
    }
    figure, (top, bottom) = plt.subplots(
        2, 1 + len(means), figsize=(9, 4.6), sharex=True, sharey=True
    )
    shared_maps({"Simulator": truth, **means}, top, cmap=cmap)
    errors = {
        f"{name} error": (mean - truth).assign_attrs(units=units) for name, mean in means.items()
    }
    sizes = [float(abs(error).quantile(0.999)) or 1.0 for error in errors.values()]
    least, most = 10 ** np.floor(np.log10(min(sizes))), max(sizes)
    is_linear = most < 10 * min(sizes)
    norm = Normalize(-most, most) if is_linear else SymLogNorm(least, vmin=-most, vmax=most)
    bottom[0].set_axis_off()
    label = plots.plain(f"error ({plots.unit(units)})")
    shared_maps(errors, bottom[1:], label=label, cmap=DIVERGING, norm=norm, vmin=None, vmax=None)
    bottom[1].tick_params(labelleft=True)
    for ax in top[1:]:
        ax.set_xlabel("")
    top[0].tick_params(labelbottom=True)
    return figure


def truth_and_prediction(
    truth: xr.DataArray, prediction: xr.Dataset, name: str = "Truth"
) -> Figure:
    """A series within its predicted interval, or maps of a field, its prediction and the error."""
    if plots.is_series(truth):
        ax = plots.interval(prediction, color=plots.colour("V3NPlus"), label="prediction")
        plots.field(truth, ax, color="black", linestyle="--", label=name.lower()).legend()
        return plt.gcf()
    figure, axes = plt.subplots(1, 3, figsize=(9, 3), sharex=True, sharey=True)
    shared_maps({name: truth, "Prediction": prediction["mean"]}, axes[:2])
    error = (prediction["mean"] - truth).assign_attrs(truth.attrs, long_name="error")
    size = float(abs(plots.flattened(error)[0]).max())
    plots.field(error, axes[2], cmap=DIVERGING, vmin=-size, vmax=size).set(title="Error", ylabel="")
    return figure


def sobol_maps(indices: xr.DataArray, most: int = 4) -> Figure:
    """An index of the first few parameters, side by side."""
    label = f"{str(indices.name).replace('_', '-')} index"
    maps = {str(one.parameter.item()): one.assign_attrs(long_name=label) for one in indices[:most]}
    return shared_maps(maps, vmin=0, vmax=1, cmap="viridis")


def sobol_table(result: xr.Dataset) -> pd.DataFrame:
    """The field-wide indices with their intervals, largest first."""
    table = {
        heading: [
            f"{m:.3f} ({a:.3f} to {b:.3f})"
            for m, a, b in zip(
                *(result[name + end].values for end in ("", "_lower", "_upper")), strict=True
            )
        ]
        for name, heading in {"field_first_order": "First order", "field_total": "Total"}.items()
    }
    return pd.DataFrame(table, result["parameter"].values).iloc[
        np.argsort(-result["field_total"].values)
    ]


def main_effects(result: xr.Dataset, units: str, most: int = 4) -> Figure:
    count = min(most, result.sizes["parameter"])
    figure, axes = plt.subplots(1, count, figsize=(8.5, 2.3), sharey=True, squeeze=False)
    for ax, name, values, effect in zip(
        axes[0],
        result["parameter"].values,
        result["value"].values,
        result["main_effect"].values,
        strict=False,
    ):
        ax.plot(values, effect, color=plots.colour("V3NPlus"))
        ax.set(
            xlabel=plots.plain(name), xscale="log" if 0 < 20 * values[0] < values[-1] else "linear"
        )
        ax.set_xticks(values[1::3], [brief(value) for value in values[1::3]])
        ax.minorticks_off()
    axes[0, 0].set_ylabel(plots.plain(f"mean over the field ({units})"))
    return figure


def posteriors(
    results: Mapping[str, xr.DataTree],
    space: ParameterSpace,
    truth: Mapping[str, float] | None = None,
    most: int = 8,
) -> Figure:
    """Each parameter's posterior under each analysis, over the design's range."""
    names = space.names[:most]
    rows, columns = -(-len(names) // 4), min(len(names), 4)
    figure, axes = plt.subplots(rows, columns, figsize=(8.5, 0.7 + 1.7 * rows), squeeze=False)
    edges = space.from_unit(np.tile(np.linspace(0, 1, 61)[:, None], len(space.names)))
    for ax, name, bins, log in zip(axes.flat, names, edges.T, space.logarithmic, strict=False):
        for label, result in results.items():
            counts = np.histogram(result["posterior"][legal_name(name)], bins)[0]
            ax.stairs(counts / max(counts.max(), 1), bins, label=label, linewidth=1.4)
        if truth:
            ax.axvline(truth[name], color="black", linestyle="--", linewidth=0.9)
        ax.set(xlabel=plots.plain(name), yticks=[], xscale="log" if log else "linear")
    for ax in axes.flat[len(names) :]:
        ax.set_axis_off()
    if len(results) > 1:
        figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure


def ranked_run(ensemble: Ensemble, by: Any, quantile: float) -> Ensemble:
    """The one run at this quantile of `by`."""
    return ensemble.take([np.argsort(np.asarray(by))[round(quantile * (len(ensemble) - 1))]])


def design_cube(ax: Any, ensemble: Ensemble, test: Ensemble | None = None) -> None:
    """Three parameters of a design by their levels, with the test runs picked out."""
    levels = ensemble.parameters.rank(method="dense").iloc[:, :3]
    tested = levels.index.isin([] if test is None else test.parameters.index)
    ax.scatter(*levels[~tested].T.to_numpy(), s=7, color="#888888", depthshade=False)
    ax.scatter(*levels[tested].T.to_numpy(), s=24, color="#0072B2", depthshade=False)
    for axis, name in zip((ax.xaxis, ax.yaxis, ax.zaxis), levels, strict=False):
        axis.set_label_text(plots.plain(f"{name} level"))
        axis.get_major_locator().set_params(integer=True)
    ax.set_box_aspect(None, zoom=0.85)
    ax.set_facecolor("none")  # It would hide its neighbour's label.
