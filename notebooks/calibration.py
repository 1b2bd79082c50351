# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Calibration
#
# How strongly does the ocean mix? The diffusivity $K_{bg}$ cannot be measured, but temperature can.
# Calibration asks which parameters could have given an observed field $Z$:
#
# $$
# Z = \eta(\theta) + \delta + \varepsilon.
# $$
#
# The emulator $\eta$ is fitted first, and brings its own error, correlated between cells. The
# *discrepancy* $\delta$ is the simulator's smooth bias, and $\varepsilon$ is measurement error
# {cite:p}`haran2018`. To know whether the method works, we first calibrate against runs that the
# emulator has not seen, with a bias and noise added. This chapter always uses the stand-in ocean.

# %% tags=["parameters"]
profile = "quick"
seed = 0
truths = None  # how many held-out runs test the coverage; None takes the profile's
bias = 0.2  # the standard deviation of the smooth bias, in K
noise = 0.05  # the standard deviation of the measurement error, in K

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter

import v3n
from v3n.analysis.calibration import summary
from v3n.books import exhibits, page
from v3n.books.sources import ROOT
from v3n.ensembles import public
from v3n.files.downloads import NotDownloaded
from v3n.study.chapter import Chapter
from v3n.study.trials import fitted

chapter = Chapter("calibration", profile, seed)
rng = np.random.default_rng(seed)
train, test = chapter.random(chapter.ocean)[seed]
# The example is a test run well inside the design.
inner = (
    (test.parameters > train.parameters.min()) & (test.parameters < train.parameters.max())
).sum(axis=1)
run = int(np.argmax(inner))
truth = dict(test.parameters.iloc[run])
emulator = fitted(chapter.plus(), train)
space, effort = (
    emulator.fitted.space,
    {"ess": chapter.repeats(400), "max_steps": chapter.repeats(600), "seed": seed},
)


def observe(field, bias, noise):
    """A field with a smooth random bias, of a fifth of the domain in scale, and noise."""
    smooth = gaussian_filter(rng.normal(size=field.shape), np.divide(field.shape, 5))
    return field + bias * smooth / np.sqrt(np.mean(smooth**2)) + rng.normal(0, noise, field.shape)


observed = observe(test.outputs[run], bias, noise)

# %% [markdown]
# ## With and without a discrepancy

# %% tags=["show"]
results = {
    "With discrepancy": v3n.calibrate(emulator, observed, **effort),
    "Without": v3n.calibrate(emulator, observed, discrepancy=False, **effort),
}

# %%
page.figure(
    exhibits.posteriors(results, space, truth),
    "Posteriors over the design's range, each scaled to its peak. The truth is dashed.",
)
table = summary(results["With discrepancy"]).rename(columns=exhibits.HEADINGS)
table.insert(
    0, "Truth", pd.Series(truth | {"error_sd": float(noise), "discrepancy_sd": float(bias)})
)
page.table(
    table,
    "The posterior with the discrepancy. R-hat should be below 1.05. ESS is the effective sample "
    "size, and MCSE the Monte Carlo error of the mean.",
)

# %% [markdown]
# ## Do the intervals hold?
#
# One case proves nothing. We repeat it with fresh truths and fresh biases. Each truth is a new run
# of the simulator, at parameters drawn from the prior. For speed, the emulator here is PPGP.

# %%
count = truths or chapter.repeats(50)
fresh = chapter.thinned(v3n.open_ensemble(ROOT / "data" / "ocean_truths.nc"))
fresh, quick = fresh.take(slice(count)), fitted(v3n.PPGP(), train)
rows, few = [], -(-len(fresh) // 3)
for index in range(len(fresh)):
    field, true = observe(fresh.outputs[index], bias, noise), fresh.parameters.iloc[index]
    for name, discrepancy in {"With discrepancy": True, "Without": False}.items():
        if not discrepancy and index >= few:
            continue
        result = v3n.calibrate(
            quick,
            field,
            discrepancy=discrepancy,
            ess=chapter.repeats(100, 10),
            max_steps=100,
            seed=seed,
        )
        low, high = summary(result).loc[space.names, ["5%", "95%"]].to_numpy().T
        rows.append({"analysis": name, **dict((low <= true) & (true <= high))})
coverage = pd.DataFrame(rows).groupby("analysis").mean()
coverage["All"] = coverage.mean(axis=1)
page.table(
    coverage,
    f"The share of {len(fresh)} truths inside their 90% intervals. The analysis without a "
    f"discrepancy takes the first {few}.",
)

# %% [markdown]
# ## A second tracer
#
# CFCs entered the ocean only recently, so their depth records its mixing. The two fields are not
# independent evidence, since both come from one circulation. `link` therefore emulates the tracer
# *given* temperature. We also ask what is lost by averaging a field over latitude first.

# %%
tracer_train, tracer_test = chapter.random(
    chapter.thinned(v3n.open_ensemble(ROOT / "data" / "ocean_cfc.nc"))
)[seed]
tracer = observe(tracer_test.outputs[run], 0.03, 0.02)
profiles = v3n.Ensemble(train.parameters, train.outputs.mean("latitude", keep_attrs=True))
gp = v3n.GP(seed=seed)
linked = v3n.link(gp, train, tracer_train)
sources = {
    "Temperature": v3n.calibrate(linked.first, observed, **effort),
    "Tracer": v3n.calibrate(fitted(gp, tracer_train), tracer, **effort),
    "Both": v3n.calibrate(linked, (observed, tracer), **effort),
    "Temperature, averaged": v3n.calibrate(
        fitted(gp, profiles), observed.mean("latitude"), **effort
    ),
}
page.figure(
    exhibits.posteriors(sources, space, truth),
    "Posteriors from each source of evidence. The truth is dashed.",
)
mixing = pd.DataFrame({name: summary(result).loc["K_bg"] for name, result in sources.items()}).T
mixing.insert(3, "Width", mixing["95%"] - mixing["5%"])
page.table(
    mixing.rename(columns=exhibits.HEADINGS), f"K_bg in cm²/s. The truth is {truth['K_bg']:.3g}."
)

# %% [markdown]
# ## History matching
#
# A more cautious question needs no prior: which parameters can be *ruled out*? A point is, when
# more than one cell in twenty misses by over three standard deviations.

# %%
allowance = {"error": noise, "discrepancy": bias}
matched = v3n.history_match(
    emulator, observed, points=chapter.repeats(4096), seed=seed, **allowance
)
kept_truth = not v3n.history_match(emulator, observed, points=truth, **allowance)[
    "ruled_out"
].item()
figure, axes = plt.subplots(1, 2, figsize=(8, 3), sharex=True)
for ax, name in zip(axes, space.names[1:], strict=True):
    ax.scatter(
        matched["K_bg"], matched[name], s=3, c=np.where(matched["ruled_out"], "#dddddd", "#0072B2")
    )
    ax.plot(truth["K_bg"], truth[name], "*", color="#D55E00", markersize=13)
    ax.set(xlabel="K_bg", ylabel=name)
page.figure(figure, "Points that are ruled out (grey) and not (blue). The star is the truth.")

# %% [markdown]
# ## Real observations
#
# Last, we calibrate the FAMOUS climate model against an observed map of broadleaf forest
# {cite:p}`mcneall2016`. Here nobody knows the truth, and the simulator's bias is not of our making.

# %%
try:
    forest, seen = chapter.thinned(public.famous_forest()), public.observed_forest()
except NotDownloaded as error:
    page.say(f"This part is left out: {error} Then build the book again.", "finding")
else:
    seen, forest_emulator = seen.sel(forest.grid.mask.coords), fitted(chapter.plus(), forest)
    result = v3n.calibrate(forest_emulator, seen, **effort)
    if not result["posterior"].converged:
        page.say("These chains stopped short of convergence: read them as a sketch.", "finding")
    page.figure(
        exhibits.posteriors({"": result}, forest_emulator.fitted.space),
        "The posterior of FAMOUS's land-surface parameters.",
    )
    page.table(
        summary(result).rename(columns=exhibits.HEADINGS),
        "The same, with the inferred errors and the diagnostics.",
    )
    predicted = v3n.propagate(forest_emulator, result, draws=chapter.repeats(500, 20), seed=seed)
    figure, axes = plt.subplots(2, 2, figsize=(8.5, 4.4), sharex=True, sharey=True)
    maps = {
        "Observed": seen.where(forest.grid.mask),
        "Posterior predictive mean": predicted["mean"],
    }
    exhibits.shared_maps(maps, axes[0], cmap=exhibits.FOREST, vmin=0, vmax=1)
    maps = {
        "Mean less observed": predicted["mean"] - seen,
        "Posterior predictive sd": predicted["sd"],
    }
    exhibits.shared_maps(
        maps, axes[1], cmap=exhibits.DIVERGING, vmin=-0.6, vmax=0.6, label="fraction"
    )
    page.figure(
        figure,
        "The calibrated simulator, before its bias is added. Misfit beyond the sd is discrepancy "
        "or error.",
    )

# %% [markdown]
# ## Findings

# %%
unsettled = [
    name for name, result in (results | sources).items() if not result["posterior"].converged
]
if unsettled:
    page.say(f"These chains stopped short of convergence: {', '.join(unsettled)}.", "finding")
page.say(
    f"With the discrepancy, 90% intervals held {coverage.loc['With discrepancy', 'All']:.0%} of "
    f"the true values. Without it they held {coverage.loc['Without', 'All']:.0%}.",
    "finding",
)
width = mixing["Width"]
page.say(
    f"The narrowest interval of K_bg comes from “{width.idxmin()}”. Averaging temperature over "
    "latitude multiplies its interval's width by "
    f"{width['Temperature, averaged'] / width['Temperature']:.1f}.",
    "finding",
)
page.say(
    f"History matching ruled out {matched['ruled_out'].mean():.0%} of the design's range, and "
    f"{'kept' if kept_truth else 'wrongly ruled out'} the truth.",
    "finding",
)

# %% [markdown]
# A discrepancy protects only against biases like those that it allows for: smooth ones. A bias
# with the very shape of a parameter's effect cannot be told from that effect by any method.
