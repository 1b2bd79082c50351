# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # V3N against a Gaussian process
#
# Does V3N beat the standard method on the ocean? PPGP {cite:p}`gu2016` gives each cell its own
# Gaussian process in $\theta$, and shares one correlation function between all cells. The
# dissertation ran it with RobustGaSP's defaults, which interpolate the runs exactly. We add PPGP
# with a *nugget*, a small noise term that often helps, and [V3NPlus](plus.ipynb), which is this
# project's extension and no part of the dissertation.

# %% tags=["parameters"]
profile = "quick"
seed = 0
steps = None  # V3N's training steps; None takes the profile's
ocean_path = None  # an ensemble file to use in place of the stand-in ocean

# %%
import matplotlib.pyplot as plt

from v3n import plots
from v3n.books import exhibits, page, phrases
from v3n.study import tables
from v3n.study.chapter import Chapter

chapter = Chapter("ocean", profile, seed, steps=steps, ocean_path=ocean_path)
units = plots.unit(chapter.ocean.grid.units)
comparison = chapter.compare("rivals", chapter.rivals(), chapter.ocean_cases())

# %% [markdown]
# ## Scores
#
# *RMSPE* is the root mean square error over test runs and cells. *Coverage* is the share of true
# values inside the 95% intervals, and *length* is their mean width. The *interval score* joins
# those two: it is the length, plus 40 times the distance by which the truth falls outside.

# %%
for case, number in {"random": "5.3", "gap": "5.4"}.items():
    page.table(
        tables.of_case(chapter.scores("rivals") | chapter.published_epochs("V3N"), case),
        f"{case.capitalize()} test runs, in {units}, beside the dissertation's table {number}. "
        f"In this build V3N took at most {chapter.budget.steps:,} steps.",
    )

# %%
figure, axes = plt.subplots(1, 2, figsize=(8.5, 2.5), sharex=True, sharey=True)
for ax, case in zip(axes, comparison.cases, strict=True):
    plots.run_errors(comparison.errors(case), ax, units=units).set_title(
        f"{case.capitalize()} test runs"
    )
page.figure(figure, "The error of each test run.")

# %% [markdown]
# ## Maps
#
# For each case we show V3N's median test run and its worst. Predictions are hard to tell from the
# truth by eye, so their errors are below them. The errors share a scale, which turns
# logarithmic where their sizes are far apart.

# %%
figures = iter(["S1", "S2", "S3", "S4"])
for case in comparison.cases:
    emulators = comparison.fitted(case, "V3N", "PPGP", "V3NPlus (our extension)")
    for rank, quantile in {"median": 0.5, "worst": 1}.items():
        run = exhibits.ranked_run(
            comparison.split(case)[1], comparison.errors(case)["V3N"][seed], quantile
        )
        page.figure(
            exhibits.prediction_maps(emulators, run, exhibits.THERMAL),
            f"{case.capitalize()} case, V3N's {rank} run: {phrases.setting(run)}. "
            f"Compare the dissertation's figure {next(figures)}.",
        )

# %% [markdown]
# ## Findings

# %%
random, gap = (comparison.seeds("rmspe", case) for case in ("random", "gap"))
covered, harm = comparison.seeds("coverage", "gap"), gap / random
pair = ("V3N", "PPGP")
chapter.claim("ppgp random", random["PPGP"] < random["V3N"], phrases.versus(random, *pair))
chapter.claim("v3n gap", gap["V3N"] < gap["PPGP"], phrases.versus(gap, *pair))
chapter.claim(
    "gap coverage",
    phrases.holds_level(covered["V3N"]) & (covered["PPGP"] < 0.92),
    f"coverage of {phrases.versus(covered, *pair)}, where 0.92 to 0.98 counts as holding",
)
chapter.claim(
    "robustness",
    harm["V3N"] < harm["PPGP"],
    f"the gap multiplies the error by {phrases.versus(harm, *pair)}",
)
page.say(
    f"The lowest error is that of {random.mean().idxmin()} on random runs, and of "
    f"{gap.mean().idxmin()} in the gap.",
    "finding",
)

# %% [markdown]
# A network's error has a floor set by its training, while a Gaussian process can follow a smooth,
# noise-free simulator almost exactly. How large the difference is depends on the simulator's noise
# and on the training budget.
