# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Next runs, and yes-or-no questions
#
# With the budget for a few more runs, where should they go? And how likely is West Antarctica to
# collapse at a given setting? Both questions are put to the stand-in ice sheet.

# %% tags=["parameters"]
profile = "quick"
seed = 0

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegressionCV

import v3n
from v3n import plots
from v3n.analysis.latent import expectation_propagation, probability
from v3n.books import exhibits, page, phrases
from v3n.emulators.gaussian.kernels import radial
from v3n.study import latent
from v3n.study.chapter import Chapter
from v3n.study.trials import fitted

chapter = Chapter("next_runs", profile, seed)
ice = chapter.ice_sheet

# %% [markdown]
# ## Chosen runs against random ones
#
# `suggest` picks the run that most lowers the emulator's variance over the whole design. It then
# picks the next as if that one had been made. We start from a few random runs, add half as many
# again from a pool, and test on runs outside the pool. To save time we keep every third row and
# column of the field.

# %%
step = 1 if chapter.budget.thin else 3
coarse = v3n.Ensemble(ice.parameters, ice.outputs[:, ::step, ::step])
first = max(8, round(len(ice) * 40 / 625))
errors = []
for trial in range(seed, seed + chapter.repeats(6)):
    order = np.random.default_rng(trial).permutation(len(ice))
    start, pool, held = np.split(order, [first, round(0.7 * len(ice))])
    gp, test = v3n.GP(seed=trial, check_intervals=False), coarse.take(held)
    chosen = v3n.suggest(
        fitted(gp, coarse.take(start)),
        first // 2,
        candidates=coarse.parameters.iloc[pool],
        seed=trial,
    )
    additions = {
        "No more runs": [],
        "Random": pool[: first // 2],
        "Suggested": coarse.parameters.index.get_indexer(chosen.index),
    }
    emulators = {name: fitted(gp, coarse.take([*start, *more])) for name, more in additions.items()}
    errors.append(
        {
            name: v3n.score(e.predict(test.parameters), test)["rmspe"]
            for name, e in emulators.items()
        }
    )
errors = pd.DataFrame(errors)
ax = errors.T.plot(marker="o", legend=False, color="#777777", linewidth=0.8, figsize=(5.5, 3))
ax.set(ylabel="RMSPE (m)", ylim=0, xticks=range(3), xticklabels=errors.columns)
page.figure(
    ax,
    f"Test error from {first} runs, and with {first // 2} more. Each line is one of {len(errors)} "
    "random starts.",
)

# %% [markdown]
# ## Will it collapse?
#
# We call a run collapsed when the mean thickness over the heart of West Antarctica is below 800 m.
# `classify` puts a Gaussian process under a logistic link. Its rival is logistic regression, whose
# boundary is a plane. The *Brier score* is the mean squared error of the probabilities.

# %%
collapsed = (
    ice.outputs.sel(x=slice(-1400, -700), y=slice(-600, -100)).mean(["x", "y"]) < 800
).to_series()
brier = []
for trial in range(seed, seed + chapter.repeats(6)):
    train, test = v3n.random_split(ice, min(round(len(ice) * 0.84), len(ice) - 25), seed=trial)
    classifier = v3n.classify(train, collapsed)
    theta, new = (classifier.space.theta(part.parameters) for part in (train, test))
    regression = LogisticRegressionCV(
        cv=3, scoring="neg_log_loss", max_iter=1000, l1_ratios=(0,), use_legacy_attributes=False
    )
    probabilities = {
        "Gaussian process": classifier.probability(test.parameters),
        "Logistic regression": regression.fit(
            theta, collapsed[train.parameters.index]
        ).predict_proba(new)[:, 1],
        "The share that collapsed": collapsed[train.parameters.index].mean(),
    }
    brier.append(
        {
            name: np.mean((p - collapsed[test.parameters.index]) ** 2)
            for name, p in probabilities.items()
        }
    )
brier = pd.DataFrame(brier)
page.table(
    brier.agg(["mean", "min", "max"]).T.set_axis(["Mean", "Best", "Worst"], axis=1),
    f"Brier scores on {len(test)} runs, from {len(train)}, over {len(brier)} random splits.",
)

melt, calving = np.geomspace(0.1, 10, 60), np.linspace(0.3, 1.7, 60)
plane = pd.MultiIndex.from_product([calving, melt], names=["CALV", "OCFAC"]).to_frame(index=False)
chance = classifier.probability(plane.assign(CRH=1e-8, TAU=3000)).to_numpy().reshape(60, 60)
figure, ax = plt.subplots(figsize=(5.5, 3.2))
figure.colorbar(
    ax.pcolormesh(melt, calving, chance, vmin=0, vmax=1, cmap=exhibits.SPREAD),
    label="probability of collapse",
)
middle = ice.parameters.query("CRH == 1e-8 and TAU == 3000")
ax.scatter(
    middle["OCFAC"],
    middle["CALV"],
    c=np.where(collapsed[middle.index], "black", "white"),
    edgecolors="grey",
)
ax.set(xscale="log", xlabel="OCFAC", ylabel="CALV")
page.figure(
    figure,
    "The last classifier at the middle levels of CRH and TAU. Runs there that collapsed are black.",
)

# %% [markdown]
# ## Is the Laplace approximation good enough?
#
# The latent function's posterior is not normal. The Laplace approximation is the normal at its
# mode. Expectation propagation, which `classify` uses, matches its moments instead, and a long MCMC
# run gives the truth. We compare them on a small case, with one fixed kernel.

# %%
small = ice.take(np.random.default_rng(seed).permutation(len(ice))[:30])
space = classifier.space
theta, line = space.theta(small.parameters), np.full((60, 4), 0.5)
line[:, 0] = np.linspace(0, 1, 60)
y = np.where(collapsed[small.parameters.index], 1, -1)
rates = np.array([2.5, 1, 0.7, 0.3])
K, k = (25 * radial("matern52", points * rates, theta * rates)[0] for points in (theta, line))
weights = np.linalg.solve(K, k.T).T
unexplained = 25 - np.sum(weights * k, axis=1)
chain = latent.elliptical_slice(K, y, chapter.repeats(30_000), np.random.default_rng(seed))[::20]
curves = {"MCMC": np.mean([probability(weights @ f, unexplained) for f in chain], axis=0)}
methods = {"Expectation propagation": expectation_propagation, "Laplace": latent.laplace}
for name, method in methods.items():
    alpha, S = method(K, y)
    curves[name] = probability(k @ alpha, 25 - np.sum(k @ S * k, axis=1))
curves = pd.DataFrame(curves, space.from_unit(line)[:, 0])
ax = curves.plot(
    logx=True,
    style=["-", "--", "--"],
    color=["black", "#0072B2", plots.colour("GP")],
    figsize=(5.5, 3),
)
ax.set(xlabel="OCFAC", ylabel="probability of collapse")
page.figure(
    ax, f"Three answers from the same {len(small)} runs, with the other parameters at mid-range."
)

# %% [markdown]
# ## Findings

# %%
page.say(
    f"Suggested runs beat random ones in {(errors['Suggested'] < errors['Random']).sum()} of "
    f"{len(errors)} trials. "
    f"Their mean error is {phrases.times(errors['Suggested'].mean(), errors['Random'].mean())} "
    "that with random runs.",
    "finding",
)
wins = (brier["Gaussian process"] < brier["Logistic regression"]).sum()
page.say(
    f"The Gaussian process has a lower Brier score than logistic regression in {wins} of "
    f"{len(brier)} splits. The means are {' and '.join(map(page.number, brier.mean().iloc[:2]))}.",
    "finding",
)
off = curves.sub(curves["MCMC"], axis=0).abs().max()
page.say(
    f"Against MCMC, Laplace's probabilities are off by up to {off['Laplace']:.2f}, and those of "
    f"expectation propagation by up to {off['Expectation propagation']:.2f}.",
    "finding",
)

# %% [markdown]
# Where a plane separates the outcomes, as it can between two levels of a coarse design, logistic
# regression is hard to beat. The Gaussian process is for boundaries whose shape is not known.
