# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The runs
#
# Check that this is the ensemble that you meant.

# %% tags=["parameters"]
files = []
design = None
var = None
groups = None
methods = ["plus", "gp", "ppgp", "v3n"]
folds = 5
seed = 0

# %%
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np

from v3n import plots
from v3n.books import exhibits, page
from v3n.books.report import Report

report = Report(files, design, var, groups, methods, folds, seed)
ensemble = report.ensemble
for line in repr(ensemble).splitlines():
    page.say(line)

# %% [markdown]
# ## Design

# %%
ranges = ensemble.parameters.agg(["min", "median", "max"]).T
ranges["distinct values"] = ensemble.parameters.nunique()
page.table(ranges, "The parameters. The emulator is only to be trusted within these ranges.")
if len(ensemble.failed):
    page.table(ensemble.failed, "Runs that were left out because their output is missing.")

# %%
names = list(ranges.index[ranges["distinct values"] > 1])
pairs = list(combinations(names[:6], 2)) or [(names[0], names[0])]
columns = min(len(pairs), 5 if len(pairs) > 6 else 3)
rows = -(-len(pairs) // columns)
figure, axes = plt.subplots(
    rows, columns, figsize=(min(9, 3 * columns), 2.1 * rows + 0.4), squeeze=False
)
for ax, pair in zip(axes.flat, pairs, strict=False):
    plots.design(ensemble, *pair, ax, s=6, color="#555555")
page.figure(
    figure,
    f"The runs, by pairs of {'the first six' if len(names) > 6 else 'the'} parameters. "
    "Predictions are least sure in holes and corners.",
)

# %% [markdown]
# ## Fields

# %%
outputs = ensemble.outputs.where(ensemble.grid.mask)
if plots.is_series(outputs[0]):
    ax = plt.subplots()[1]
    for run in outputs[:: -(-len(ensemble) // 100)]:
        plots.field(run, ax, color="#555555", linewidth=0.5, markersize=2)
    page.figure(ax, "The runs, or a sample of them if there are over a hundred.")
else:
    order = np.argsort(ensemble.values.mean(axis=1))[[0, len(ensemble) // 2, -1]]
    examples = {f"Run {ensemble.parameters.index[run]}": outputs[run] for run in order}
    page.figure(
        exhibits.shared_maps(examples), "The runs with the lowest, median and highest mean."
    )
    figure, (left, right) = plt.subplots(1, 2, figsize=(8.5, 3.2))
    plots.field(outputs.mean("run", keep_attrs=True), left).set_title("Mean")
    spread = outputs.std("run", keep_attrs=True)
    plots.field(spread, right, cmap=exhibits.SPREAD).set_title("Standard deviation")
    page.figure(
        figure, "The mean of the runs, and their spread, which the emulator has to explain."
    )
