# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Sensitivity and projection
#
# How much sea level does the stand-in ice sheet add, which parameter decides that, and what would
# an observation teach us? These are numbers about our simulator, not forecasts for Antarctica.

# %% tags=["parameters"]
profile = "quick"
seed = 0

# %%
import numpy as np
import pandas as pd

import v3n
from v3n import plots
from v3n.analysis.calibration import summary
from v3n.books import exhibits, page, phrases
from v3n.study.chapter import Chapter
from v3n.study.sea_level import sea_level_on
from v3n.study.trials import fitted

chapter = Chapter("projection", profile, seed)
train, test = chapter.ice_cases()["ice sheet"][seed]
emulator = fitted(chapter.plus(), train)

# %% [markdown]
# ## Which parameter matters where?
#
# A *first-order* Sobol index is the share of the variance that a parameter causes alone. The
# *total* index adds all that it causes together with others.

# %% tags=["show"]
indices = v3n.sensitivity(emulator, samples=chapter.repeats(512, 64), seed=seed)

# %%
page.table(
    exhibits.sobol_table(indices),
    "Shares of the whole field's variance, with 95% intervals for the sampling error.",
)
page.figure(
    exhibits.sobol_maps(indices["total"].where(indices["variance"] > 0)),
    "The total index in each cell that varies.",
)
page.figure(
    exhibits.main_effects(indices, "m"),
    "The mean thickness as one parameter moves, averaged over the others.",
)

# %% [markdown]
# ## From thickness to sea level
#
# Only ice above flotation raises the sea. We measure it against the runs' mean final bed, and
# spread its loss over the world's ocean.

# %% tags=["show"]
sea_level = sea_level_on(train.grid)

# %% [markdown]
# ## Before and after an observation
#
# Suppose that a survey measured the thickness at one cell in fifty, to within 100 m. We take the
# survey from a run that the emulator has not seen.

# %%
rng = np.random.default_rng(seed)
run = exhibits.ranked_run(test, sea_level(test.outputs), 0.7)
field = run.outputs[0]
survey = (field + rng.normal(0, 100, field.shape)).where(
    rng.random(field.shape) < max(0.02, 100 / field.size)
)
effort = {"ess": chapter.repeats(200), "max_steps": chapter.repeats(300), "seed": seed}
draws = chapter.repeats(500, 20)

# %% tags=["show"]
posterior = v3n.calibrate(emulator, survey, error=100, **effort)
before = v3n.propagate(emulator, total=sea_level, draws=draws, seed=seed)
after = v3n.propagate(emulator, posterior, total=sea_level, draws=draws, seed=seed)

# %%
table = summary(posterior).rename(columns=exhibits.HEADINGS)
table.insert(0, "Truth", run.parameters.iloc[0])
settled = "converged" if posterior["posterior"].converged else "stopped short of convergence"
page.table(table, f"The posterior, given the survey. The chains {settled}.")
totals, true = pd.DataFrame({"Before": before["total"], "After": after["total"]}), sea_level(field)
ax = totals.plot.hist(
    bins=60,
    histtype="stepfilled",
    alpha=0.6,
    density=True,
    color=["#777777", plots.colour("V3NPlus")],
)
ax.axvline(true, color="black", linestyle="--", linewidth=0.9)
ax.set(xlabel="sea-level rise (m)", ylabel="density")
page.figure(
    ax,
    "Sea-level rise after 5,000 years, with the emulator's error included. The surveyed run is "
    "dashed.",
)
maps = {"Before": before["sd"], "After": after["sd"]}
page.figure(
    exhibits.shared_maps(maps, cmap=exhibits.SPREAD, label="sd of thickness (m)"),
    "The uncertainty of the thickness.",
)

# %% [markdown]
# ## The worst case
#
# `optimise` searches the design's range for the parameters that raise the sea most.

# %% tags=["show"]
worst = v3n.optimise(emulator, sea_level, maximise=True, seed=seed)

# %% [markdown]
# ## Findings

# %%
shares = indices["field_total"].to_series()
page.say(
    f"{shares.idxmax()} has a part in {shares.max():.0%} of the variance, and {shares.idxmin()} in "
    f"{shares.min():.1%}.",
    "finding",
)
low, high = totals.quantile([0.025, 0.975]).to_numpy()
page.say(
    f"The 95% interval of the rise is {low[0]:.2f} to {high[0]:.2f} m before the survey, and "
    f"{low[1]:.2f} to {high[1]:.2f} m after it. The truth, {true:.2f} m, lies "
    f"{'inside' if low[1] <= true <= high[1] else 'outside'} the second.",
    "finding",
)
page.say(
    f"The largest emulated rise is {worst.value:.2f} m ({worst.lower:.2f} to {worst.upper:.2f}), "
    f"at {phrases.named_values(worst.parameters)}. The largest in any run of the "
    f"ensemble is {sea_level(chapter.ice_sheet.outputs).max():.2f} m.",
    "finding",
)

# %% [markdown]
# The Sobol intervals cover sampling error only, not the emulator's. The prior also puts weight
# between the design's levels, where no run can check the emulator. And where precise observations
# meet a rough field, the emulator's error sets the posterior's width, which can then be too small.
