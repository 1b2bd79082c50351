# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What the parameters do
#
# These results come from the best emulator, fitted to all the runs. They are only as good as the
# [verdict](index.ipynb) says.

# %% tags=["parameters"]
files = []
design = None
var = None
groups = None
methods = ["plus", "gp", "ppgp", "v3n"]
folds = 5
seed = 0
observed = None
error = None

# %%
import warnings

import v3n
from v3n.analysis.calibration import summary
from v3n.books import exhibits, page
from v3n.books.report import Report
from v3n.ensembles.reading import read_field

report = Report(files, design, var, groups, methods, folds, seed)
emulator, grid = report.emulator, report.ensemble.grid

# %% [markdown]
# ## Sensitivity
#
# The *first-order* index is the share of the variance that a parameter causes alone. The *total*
# index adds all that it causes together with others. Parameters are taken as independent, and as
# spread evenly over the design's range.

# %%
indices = v3n.sensitivity(emulator, seed=seed).sortby("field_total", ascending=False)
page.table(
    exhibits.sobol_table(indices),
    "Shares of the whole field's variance, with 95% intervals for the sampling error.",
)
page.figure(
    exhibits.sobol_maps(indices["total"]),
    "The total index of the leading parameters, in each cell.",
)
page.figure(
    exhibits.main_effects(indices, grid.units),
    "The mean of the field as each leading parameter moves, averaged over the others.",
)

# %% [markdown]
# ## Calibration

# %%
result = None
if observed is None:
    page.say("Give an observed field with --observed to learn which parameters fit it.")
else:
    field = read_field(observed, grid.mask.name)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", v3n.V3NWarning)
        try:
            result = v3n.calibrate(emulator, field, error=error, seed=seed)
        except v3n.V3NError as refusal:
            page.say(str(refusal), "finding")
    for warning in caught:
        if warning.category is v3n.V3NWarning:
            page.say(str(warning.message), "finding")
if result is not None:
    page.table(
        summary(result).rename(columns=exhibits.HEADINGS),
        "The posterior, allowing for a smooth bias of the simulator.",
    )
    page.figure(
        exhibits.posteriors({"": result}, emulator.fitted.space),
        "Each parameter's posterior, over the design's range.",
    )
    fit = v3n.propagate(emulator, result, draws=300, seed=seed)
    page.figure(
        exhibits.truth_and_prediction(grid.label(grid.observed(field)), fit, "Observed"),
        "The observations, and the emulated field under the posterior, before any bias is added.",
    )
