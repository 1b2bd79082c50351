# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Can this emulator be trusted?

# %% tags=["parameters"]
files = []
design = None
var = None
groups = None
methods = ["plus", "gp", "ppgp", "v3n"]
folds = 5
seed = 0

# %%
from v3n.books import page
from v3n.books.report import Report

report = Report(files, design, var, groups, methods, folds, seed)
for sentence in report.verdict():
    page.say(sentence, "finding")
for line in repr(report.ensemble).splitlines():
    page.say(line)

# %% [markdown]
# The verdict rests on [cross-validation](methods.ipynb). It speaks only for parameters like those
# of [the runs](runs.ipynb), and only for the emulator's likeness to the simulator, not to nature.
#
# ## Next
#
# Fit the recommended method to all the runs, and predict at the parameters in a table of your own.

# %%
page.commands(
    report.fit_command(), ["v3n", "predict", "model.v3n", "points.csv", "-o", "fields.nc"]
)
