# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # V3NPlus
#
# Can one emulator, with nothing to tune, be the best on smooth and rough fields alike, with
# intervals that hold? V3NPlus is this project's answer, and the default of `v3n fit`. It is no part
# of the dissertation. It keeps one idea from V3N, that a run's various neighbours know something
# about it, and uses that idea for the error bars.

# %% tags=["parameters"]
profile = "quick"
seed = 0
ocean_path = None  # an ensemble file to use in place of the stand-in ocean
ice_path = None  # an ensemble file to use in place of the stand-in ice sheet

# %%
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.stats import qmc

import v3n
from v3n import plots
from v3n.books import page, phrases
from v3n.books.sources import ROOT
from v3n.scores import against_peers, total_coverage
from v3n.study import tables
from v3n.study.chapter import Chapter
from v3n.study.trials import Comparison, fitted

chapter = Chapter("plus", profile, seed, ocean_path=ocean_path, ice_path=ice_path)
cases = {"ocean gap": chapter.gap(chapter.ocean), **chapter.ice_cases()}

# %% [markdown]
# ## The idea
#
# PPGP makes every cell share one notion of distance between runs. V3NPlus relaxes that in four
# ways.
#
# 1. **It learns the geometry.** Each parameter gets a monotone warp, and a few linear combinations
#    of parameters become further axes.
# 2. **It splits the field.** Two members give each band of principal components its own length
#    scales and nugget: one with a *smooth* kernel, one with a *rough* one. The *regional* member
#    splits by cells instead, and works on values stretched so that floors and jumps come back
#    sharp. A *logarithmic* member joins where a positive field varies by factors.
# 3. **It lets held-out runs weigh the members.** Everything is refitted in five folds, with near
#    twins kept together.
# 4. **It learns its error bars** from those same out-of-fold errors. They blend the members'
#    variances, their disagreement, and the errors made at near and far neighbours of the new run.
#
# Here is a toy simulator whose front moves with a *combination* of two parameters.

# %%
s = np.linspace(0, 1, 80)


def front(theta):
    position = 0.15 + 0.7 * (0.6 * theta[:, :1] + 0.4 * theta[:, 1:]) ** 2
    return (1 + theta[:, 1:]) / (1 + np.exp((s - position) / 0.012))


theta = qmc.LatinHypercube(2, rng=seed).random(30)
toy, point = v3n.Ensemble(theta, front(theta)), np.array([[0.62, 0.55]])
figure, axes = plt.subplots(1, 3, figsize=(9, 2.7), sharey=True)
axes[0].plot(s, toy.values.T, color="#888888", linewidth=0.5)
axes[0].set(title=f"{len(toy)} runs", xlabel="s", ylabel="output")
toys = {"PPGP": v3n.PPGP(), "V3NPlus": chapter.plus()}
for ax, (name, emulator) in zip(axes[1:], toys.items(), strict=True):
    field = fitted(emulator, toy).predict(point).isel(run=0)
    ax.fill_between(
        s, field["lower"], field["upper"], color=plots.colour(name), alpha=0.3, linewidth=0
    )
    ax.plot(s, field["mean"], color=plots.colour(name))
    ax.plot(s, front(point)[0], "k--", linewidth=0.9)
    ax.set(title=name, xlabel="s")
page.figure(figure, "The runs, and two predictions of a new one (dashed) with their 95% intervals.")

# %% [markdown]
# ## What each part adds
#
# Each row adds one part to the row above.

# %% tags=["show"]
gp = partial(v3n.GP, check_intervals=False)
ladder = {
    "PPGP": v3n.PPGP(),
    "+ a nugget": v3n.PPGP(nugget=True),
    "+ bands of components": gp(kernel="matern52", warp=False),
    "+ warps": gp(kernel="matern52"),
    "+ projections, two kernels": gp(),
    "+ stack and learned intervals": chapter.plus(members=("smooth", "rough")),
    "+ other members: V3NPlus": chapter.plus(),
}
ablation = chapter.compare("parts", ladder, cases)

# %%
columns = ["rmspe", "coverage", "interval_score"]
scores = {case: ablation.scores.xs(case)[columns] for case in cases}
for case, table in scores.items():
    page.table(
        tables.of_case(chapter.scores("parts"), case, dissertation=False).drop(columns="Length"),
        f"{case.capitalize()}: test scores, in {plots.unit(ablation.split(case)[1].grid.units)}.",
    )
    change = (table["rmspe"] / table["rmspe"].shift()).dropna()
    harmful = ", ".join(f"“{step}”" for step in change.index[change > 1.03]) or "none"
    page.say(
        f"{case.capitalize()}: the step that helps most is “{change.idxmin()}”. Steps that raise "
        f"the error: {harmful}."
    )

# %% [markdown]
# A fitted emulator says which members it relied on.

# %%
emulators = {
    case: dict(
        zip(
            ["PPGP", "V3NPlus"],
            ablation.fitted(case, "PPGP", list(ladder)[-1]).values(),
            strict=True,
        )
    )
    for case in cases
}
page.table(
    pd.concat({case: pair["V3NPlus"].parts for case, pair in emulators.items()}, axis=1)
    .rename(columns={"weight": "Weight", "relative_error": "Relative error"})
    .map("{:.2f}".format, na_action="ignore"),
    "Each member's weight, and its out-of-fold error as a multiple of the stack's.",
)

# %% [markdown]
# ## Do the intervals hold?
#
# An honest 80% interval covers 80% of true values, and so on at every level. Errors in different
# cells go together, so the interval of a *total* needs whole sampled fields.

# %%
figure, axes = plt.subplots(1, 2, figsize=(7.5, 3.2), sharey=True)
totals = {}
for ax, case in zip(axes, cases, strict=True):
    test = ablation.split(case)[1]
    test = test.take(np.random.default_rng(seed).permutation(len(test))[:50])
    plots.reliability(emulators[case], test, ax).set_title(case.capitalize())
    for name, emulator in emulators[case].items():
        totals[name, case] = total_coverage(emulator, test, draws=100)
axes[0].legend()
page.figure(
    figure, f"Coverage against the stated level, on {len(test)} test runs. The line is perfect."
)
page.table(
    pd.Series(totals).unstack(),
    "The share of those runs whose total over the field lies in its 95% interval.",
)

# %% [markdown]
# ## How many runs are needed?

# %%
train, test = ablation.split("ice sheet")
order = np.random.default_rng(seed).permutation(len(train))
sizes = sorted({max(8, len(train) // share) for share in (8, 4, 2, 1)})
test = test.take(np.random.default_rng(seed).permutation(len(test))[:100])
subsets = {size: {seed: (train.take(np.sort(order[:size])), test)} for size in sizes}
rivals = {"PPGP": v3n.PPGP(), "PPGP + nugget": v3n.PPGP(nugget=True), "V3NPlus": chapter.plus()}
curves = Comparison(rivals, subsets).scores["rmspe"].unstack("method")
ax = curves.plot(
    marker="o", loglog=True, color=[plots.colour(name) for name in curves], figsize=(5.5, 3.2)
)
ax.set_xticks(sizes, sizes)
ax.set_xticks([], minor=True)
ax.yaxis.set_major_formatter("{x:g}")
ax.yaxis.set_minor_formatter("{x:g}")
ax.set(xlabel="training runs", ylabel=plots.plain(f"RMSPE ({test.grid.units})"))
ax.legend()
page.figure(ax, f"Error on {len(test)} ice-sheet test runs against the number of training runs.")

# %% [markdown]
# ## Against other packages
#
# Six peers were scored on eight public cases, each at its default settings. Those cases' data are
# not ours to pass on, so this one table is not computed by the book's build. It is read from the
# record of the [accuracy benchmark](docs/accuracy.md).

# %%
record = ROOT / "data" / "benchmark"
gains = against_peers(
    pd.read_csv(record / "accuracy.csv", index_col=0), pd.read_csv(record / "peers.csv")
)
page.table(
    gains.rename(columns=lambda name: name[0].upper() + name[1:]),
    "Recorded gains: the peer's score divided by V3NPlus's. Below 1, V3NPlus loses.",
)

# %% [markdown]
# ## Findings

# %%
for case, table in scores.items():
    ours, plain, nugget = table["rmspe"].iloc[[-1, 0, 1]]
    page.say(
        f"{case.capitalize()}: V3NPlus's error is {phrases.times(ours, plain)} PPGP's, and "
        f"{phrases.times(ours, nugget)} that of PPGP with a nugget. Its 95% intervals cover "
        f"{table['coverage'].iloc[-1]:.1%}.",
        "finding",
    )
losses = gains.index[(gains[["RMSPE gain", "interval score gain"]] < 1).any(axis=1)]
misses = gains.index[~phrases.holds_level(gains["coverage"])]
page.say(
    f"In the record, its error is {phrases.times(1, np.exp(np.log(gains['RMSPE gain']).mean()))} "
    "the best peer's, as a geometric mean. Cases that it loses on either score: "
    f"{', '.join(losses) or 'none'}. "
    f"Cases whose coverage is outside 0.92 to 0.98: {', '.join(misses) or 'none'}.",
    "finding",
)

# %% [markdown]
# V3NPlus has no network. Several were tried, and none earned a place in the stack: see
# [what was tried](docs/methods.md). Its intervals are learned from runs like the training runs.
# They widen away from the design, but no emulator can foresee a collapse that no run has shown.
