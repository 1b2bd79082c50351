# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # How good are the emulators?
#
# Each run is predicted by emulators that were fitted without it. An emulator fitted to all the runs
# will usually do a little better than this.

# %% tags=["parameters"]
files = []
design = None
var = None
groups = None
methods = ["plus", "gp", "ppgp", "v3n"]
folds = 5
seed = 0

# %%
import matplotlib.pyplot as plt
import pandas as pd

from v3n import plots
from v3n.books import exhibits, page
from v3n.books.report import Report

report = Report(files, design, var, groups, methods, folds, seed)
ensemble, validation = report.ensemble, report.validation
best = validation.best

# %% [markdown]
# ## Methods
#
# *RMSPE* is the root mean square prediction error. *Coverage* is the share of true values inside
# the 95% intervals, and *length* is their mean width. The *interval score* is the length plus a
# penalty for each miss. *Explained* is the share of the runs' variance that the method accounts
# for.

# %%
page.table(
    validation.scores.rename(columns=exhibits.HEADINGS),
    f"Scores over {validation.folds.nunique()} folds, best first. Seconds are for one fit and "
    "prediction.",
)
page.figure(
    plots.run_errors(validation.runs["rmspe"], units=ensemble.grid.units), "The error of each run."
)

# %% [markdown]
# ## Where the errors are

# %%
maps = validation.maps.sel(emulator=best)
figure, (left, right) = plt.subplots(1, 2, figsize=(8.5, 3.2))
plots.field(maps["rmspe"].assign_attrs(long_name="RMSPE"), left, cmap=exhibits.SPREAD).set_title(
    "Error"
)
plots.field(
    maps["coverage"], right, cmap=exhibits.DIVERGING.reversed(), vmin=0.85, vmax=1.05
).set_title("Coverage")
if right.lines:
    right.axhline(0.95, color="black", linewidth=0.8)
page.figure(
    figure,
    f"The error of {best} in each cell, and the coverage of its 95% intervals. "
    "With few runs, a cell's coverage is noisy: look for whole regions that are low.",
)

# %% [markdown]
# ## The worst runs
#
# A run far worse than the rest may lie at the edge of the design, or past a tipping point. It may
# also have gone wrong: look at its output.

# %%
worst = validation.worst_runs()[["rmspe", "coverage"]].rename(columns=exhibits.HEADINGS)
page.table(
    pd.concat([worst, ensemble.parameters], axis=1, join="inner"),
    f"The runs that {best} predicts worst.",
)
for run in worst.index[:3]:
    truth, prediction = (
        ensemble.outputs.sel(run=run),
        validation.worst_predictions[best].sel(run=run),
    )
    page.figure(
        exhibits.truth_and_prediction(truth.where(ensemble.grid.mask), prediction),
        f"Run {run}, and its prediction by {best} without it.",
    )
