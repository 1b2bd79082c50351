# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What does augmentation buy?
#
# Fourteen neighbourhoods make the training set fourteen times as large. An epoch then holds
# fourteen times as many gradient steps. Is the gain from the various neighbours, or from the extra
# steps?

# %% tags=["parameters"]
profile = "quick"
seed = 0
steps = None  # V3N's training steps; None takes the profile's
ocean_path = None  # an ensemble file to use in place of the stand-in ocean

# %%
import matplotlib.pyplot as plt

from v3n import plots
from v3n.books import page, phrases
from v3n.study import dissertation, tables
from v3n.study.chapter import Chapter

chapter = Chapter("augmentation", profile, seed, steps=steps, ocean_path=ocean_path)
cases, units = chapter.ocean_cases(), plots.unit(chapter.ocean.grid.units)

# %% [markdown]
# ## Equal epochs, and equal steps
#
# All three networks are Model 3 with the same layers and batches. Only the neighbourhoods and the
# number of steps differ.

# %% tags=["show"]
augmented = chapter.v3n()
fewer_steps = max(1, augmented.steps // len(augmented.offsets))
models = {
    "Augmented": augmented,
    "Plain, equal epochs": chapter.v3n(offsets=(1,), steps=fewer_steps),
    "Plain, equal steps": chapter.v3n(offsets=(1,)),
}
comparison = chapter.compare("budgets", models, cases)

# %%
errors = {case: comparison.seeds("rmspe", case) for case in cases}
theirs = dissertation.ABLATION.loc[["Model 3+Aug", "Model 3"]].set_axis(list(models)[:2])
page.table(
    tables.by_case(chapter.scores("budgets"), theirs),
    f"RMSPE in {units}. This build's budgets are {augmented.steps:,} steps, and {fewer_steps:,} at "
    "equal epochs. The dissertation's plain model is nearest to that: up to 200, against 300, with "
    "other layers and batches.",
)

# %% [markdown]
# ## How many neighbourhoods, how far, how large?
#
# We vary one setting at a time, in the gap case and at equal steps. The dissertation chose
# $m = C = 6$ on validation data, and reports no scores for other choices.

# %%
sweeps = {
    "number of neighbourhoods": {1: {"offsets": (1,)}, 4: {"offsets": (1, 44, 87, 130)}, 14: {}},
    "reach u of the last": {
        14: {"offsets": tuple(range(1, 15))},
        40: {"offsets": tuple(range(1, 41, 3))},
        130: {},
    },
    "runs m": {3: {"m": 3}, 6: {}, 10: {"m": 10}},
    "cells C": {0: {"model": 2}, 2: {"C": 2}, 6: {}},
}
variants = {
    f"{name} = {value}": chapter.v3n(**changes)
    for name, sweep in sweeps.items()
    for value, changes in sweep.items()
}
swept = chapter.compare("sweeps", variants, {"gap": cases["gap"]}).seeds("rmspe", "gap")

figure, axes = plt.subplots(1, len(sweeps), figsize=(8.5, 2.5), sharey=True)
for (label, scores), style in zip(chapter.scores("sweeps").items(), ["o-", "s--"], strict=False):
    by_seed = scores["rmspe"].xs("gap").unstack("method")
    for ax, (name, sweep) in zip(axes, sweeps.items(), strict=True):
        part = by_seed[[f"{name} = {value}" for value in sweep]]
        ax.plot(list(sweep), part.mean(), style, color=plots.colour("V3N"), label=label)
        ax.plot(list(sweep), part.T, ".", color=plots.colour("V3N"), alpha=0.4)
        ax.set(xlabel=name, xticks=list(sweep))
axes[0].legend()
axes[0].set(ylabel=plots.plain(f"RMSPE ({units})"), ylim=0)
page.figure(
    figure, "RMSPE in the gap. Lines join the means over seeds; faint dots are single seeds."
)

# %% [markdown]
# ## Findings

# %%
wins = [table["Augmented"] < table["Plain, equal epochs"] for table in errors.values()]
at_epochs, at_steps = (
    " and ".join(
        f"{phrases.spread(table['Augmented'] / table[rival])} ({case})"
        for case, table in errors.items()
    )
    for rival in ("Plain, equal epochs", "Plain, equal steps")
)
chapter.claim(
    "equal epochs",
    wins[0] & wins[1],
    f"the error is multiplied by {at_epochs}; at equal steps, by {at_steps}",
)
means = swept.mean()
page.say(
    f"Across the sweeps the error runs from {page.number(means.min())} ({means.idxmin()}) to "
    f"{page.number(means.max())} ({means.idxmax()}). The published settings give "
    f"{page.number(errors['gap']['Augmented'].mean())}.",
    "finding",
)

# %% [markdown]
# Adam at a fixed learning rate never settles, so two fits that differ only in their seed differ in
# their error too. Read small differences against the spread over seeds, which the `full` profile
# shows. These sweeps are scored on test runs, and no default was chosen from them.
