# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The data
#
# What is to be emulated, and how hard is it? The dissertation uses ocean temperature from the
# UVic climate model, and Antarctic ice thickness from PSU3D-ICE. We could not obtain either, so
# we wrote two small physical simulators on the same grids and the same kind of design. They are
# **stand-ins**: their output is not UVic or PSU3D-ICE data. Both were frozen before any emulator
# was compared on them. If you hold the original fields, [give their paths](docs/book.md) and
# the reproduction will use them.

# %% tags=["parameters"]
profile = "quick"
seed = 0
ocean_path = None  # an ensemble file to use in place of the stand-in ocean
ice_path = None  # an ensemble file to use in place of the stand-in ice sheet

# %%
import matplotlib.pyplot as plt
import pandas as pd

from v3n import plots
from v3n.books import exhibits, page, phrases
from v3n.emulators.gaussian.experts import components
from v3n.study.chapter import Chapter

chapter = Chapter("data", profile, seed, ocean_path=ocean_path, ice_path=ice_path)
ocean, ice = chapter.ocean, chapter.ice_sheet
sizes = {
    name: {
        "Runs": len(ensemble),
        "Parameters": ensemble.parameters.shape[1],
        "Cells": len(ensemble.varying),
        "Cells that vary": int(ensemble.varying.sum()),
        "Least value": float(ensemble.values.min()),
        "Greatest value": float(ensemble.values.max()),
    }
    for name, ensemble in {"Ocean": ocean, "Ice sheet": ice}.items()
}
sizes["Dissertation's ocean"] = dict(
    zip(sizes["Ocean"], [250, 3, 1001, "–", -1.68, 28.47], strict=True)
)
sizes["Dissertation's ice sheet"] = dict(
    zip(sizes["Ocean"], [625, 4, 29241, "–", 0, 5252.866], strict=True)
)
page.table(
    pd.DataFrame({name: pd.Series(column, dtype=object) for name, column in sizes.items()}),
    f"The two ensembles, in {plots.unit(ocean.grid.units)} and {ice.grid.units}, beside the "
    "dissertation's.",
)

# %% [markdown]
# ## The ocean
#
# The stand-in carries heat through a latitude–depth section by wind-driven cells, an overturning
# circulation, diffusion and convection. An energy-balance atmosphere drives it with greenhouse
# warming and aerosol cooling from 1850. The output is the mean temperature of 1955–2006.
#
# | Parameter | Meaning |
# |---|---|
# | `K_bg` | Background vertical diffusivity, in cm²/s. More mixing warms the thermocline |
# | `A_scl` | Scaling of the aerosol cooling |
# | `L_wr` | Longwave feedback, given as the climate sensitivity in K that it yields |
#
# Its levels are those of the real UVic design {cite:p}`olson2012`.

# %%
figure, (left, right) = plt.subplots(1, 2, figsize=(8.5, 3))
example = ocean.take([len(ocean) // 2])
plots.field(example.outputs[0], left, cmap=exhibits.THERMAL).set_title("One run")
spread = ocean.outputs.std("run", keep_attrs=True).assign_attrs(long_name="standard deviation")
plots.field(spread, right, cmap=exhibits.SPREAD).set_title("Spread between runs")
page.figure(
    figure,
    f"The run at {phrases.setting(example)}, and the spread of all runs. "
    "Compare the dissertation's figure 4.1.",
)

# %% [markdown]
# ## Two tests
#
# A fifth of the ocean runs are kept for testing, chosen in two ways. *Random* test runs leave
# training runs all around them. The *gap* removes the middle of the design, so that an emulator
# must bridge a hole.

# %%
figure, axes = plt.subplots(1, 3, figsize=(9, 3.2), subplot_kw={"projection": "3d"})
tests = {"The design": None} | {
    f"{name.capitalize()} test runs": splits[seed][1]
    for name, splits in chapter.ocean_cases().items()
}
for ax, (title, test) in zip(axes, tests.items(), strict=True):
    exhibits.design_cube(ax, ocean, test)
    ax.set_title(title)
page.figure(
    figure, "The ocean's design by level, with test runs in blue. Compare figures 5.1 and 5.2."
)

# %% [markdown]
# ## The ice sheet
#
# The stand-in starts from BedMachine's map of Antarctica {cite:p}`morlighem2020` and runs for
# 5,000 years. Ice deforms and slides, floats where it is thin enough, and crosses the grounding
# line at a rate that grows steeply with depth. Shelves hold it back until they melt or calve.
# Where the bed deepens inland, as in West Antarctica, retreat then feeds itself.
#
# | Parameter | Meaning |
# |---|---|
# | `OCFAC` | Factor on melting under the shelves |
# | `CALV` | Factor on calving |
# | `CRH` | Sliding coefficient on marine sediment, in m yr⁻¹ Pa⁻² |
# | `TAU` | Time in which the bed rebounds, in years |

# %%
volume = ice.values.sum(axis=1, dtype=float)
runs = {
    title: exhibits.ranked_run(ice, volume, quantile).outputs[0]
    for title, quantile in {"Much ice": 0.9, "The median run": 0.5, "Little ice": 0.1}.items()
}
page.figure(
    exhibits.shared_maps(runs, cmap=exhibits.ICE),
    "Runs at the 90th, 50th and 10th percentiles of ice volume. Compare figure 4.2.",
)

# %%
figure, (left, right) = plt.subplots(1, 2, figsize=(8.5, 3.3))
spread = ice.outputs.std("run", keep_attrs=True).assign_attrs(long_name="standard deviation")
plots.field(spread, left, cmap=exhibits.SPREAD).set_title("Spread between runs")
shares = pd.Series(volume / volume.max(), ice.parameters.index)
strongest = ice.parameters.corrwith(shares, method="spearman").abs().idxmax()
right.scatter(ice.parameters[strongest].rank(method="dense"), shares, s=10, alpha=0.3)
right.xaxis.get_major_locator().set_params(integer=True)
right.set(xlabel=plots.plain(f"level of {strongest}"), ylabel="volume, as a share of the largest")
page.figure(
    figure, f"Where the runs differ, and their volume against {strongest}, which matters most."
)

# %% [markdown]
# ## Findings
#
# One measure of difficulty is how many patterns it takes to describe the differences between runs.

# %%
for name, ensemble in {"ocean": ocean, "ice sheet": ice}.items():
    variances = components(ensemble.values.astype(float))[1] ** 2
    shares = variances.cumsum() / variances.sum()
    page.say(
        f"In the {name}, the first principal component holds {shares[0]:.0%} of the variance "
        f"between runs. It takes {shares.searchsorted(0.999) + 1} to hold 99.9%.",
        "finding",
    )

# %% [markdown]
# Stand-ins have limits. Our ocean has no weather, so its response to the parameters is free of
# noise. That suits a Gaussian process. Our ice sheet is coarse, and its shelves spread by
# diffusion, not by a stress balance. Errors here are therefore not comparable in size with the
# dissertation's. Only the order of the methods is, and the
# [real ensembles](real_ensembles.ipynb) check that too.
