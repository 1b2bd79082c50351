# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The method, part by part
#
# Do neighbours help a network to emulate a field? A network with one output for each cell has too
# many weights for a few hundred runs. V3N has one output instead. It predicts the value $Y_{ij}$ of
# run $i$ at cell $j$ from a short row of features, so each run gives as many rows as it has cells.

# %% tags=["parameters"]
profile = "quick"
seed = 0
steps = None  # V3N's training steps; None takes the profile's
ocean_path = None  # an ensemble file to use in place of the stand-in ocean

# %%
import matplotlib.pyplot as plt
import pandas as pd

from v3n import plots
from v3n.books import page, phrases
from v3n.study import diagrams, dissertation, records, tables
from v3n.study.chapter import Chapter

chapter = Chapter("ablation", profile, seed, steps=steps, ocean_path=ocean_path)
units = plots.unit(chapter.ocean.grid.units)

# %% [markdown]
# ## Three sets of features
#
# With $v$ parameters $\theta$ and $d$ coordinates $s$:
#
# - **Model 1** sees $\theta_i$ and $s_j$: that is $v + d$ features.
# - **Model 2** adds each of the $m$ nearest runs: its value at $s_j$, its $\theta$, and the step
#   $\Delta\theta$ from it. That is $m(1 + 2v)$ more.
# - **Model 3** adds, in each of those runs, the value and place of the $C$ cells nearest $s_j$.
#   That is $mC(1 + d)$ more.

# %%
page.figure(
    diagrams.features(),
    "To predict a cell at the star, Model 2 reads that cell (blue) in the m = 3 nearest runs. "
    "Model 3 also reads its C = 3 nearest cells (green). Compare the dissertation's figure 4.3.",
)

# %% [markdown]
# ## Various neighbours
#
# A network that only ever sees the nearest runs can lean on them too much. The *augmentation*
# shows it each target several times: with the $m$ runs that start at the $u$-th nearest, for
# $u = 1, 10, 20, \ldots, 130$. Model 3 with this augmentation is V3N.

# %%
page.figure(
    diagrams.augmentation(),
    "Three neighbourhoods of one run, each of m = 6 runs. Compare figure 4.4.",
)

# %% [markdown]
# ## Five models, two tests
#
# Each model has its published layers, batch size and dropout rate, and the same number of steps.

# %% tags=["show"]
models = {
    "Model 1": chapter.v3n(model=1, augment=False),
    "Model 2": chapter.v3n(model=2, augment=False),
    "Model 3": chapter.v3n(model=3, augment=False),
    "Model 2+Aug": chapter.v3n(model=2),
    "Model 3+Aug": chapter.v3n(model=3),
}
comparison = chapter.compare("models", models, chapter.ocean_cases())

# %%
random, gap = (comparison.seeds("rmspe", case) for case in ("random", "gap"))
page.table(
    tables.by_case(
        chapter.scores("models") | chapter.published_epochs("Model 3+Aug"), dissertation.ABLATION
    ),
    f"RMSPE in {units}. This build took at most {chapter.budget.steps:,} steps. "
    "The dissertation's tables 5.1 and 5.2 are after up to 150 to 300 epochs.",
)
figure, axes = plt.subplots(1, 2, figsize=(8.5, 2.8), sharex=True, sharey=True)
for ax, case in zip(axes, comparison.cases, strict=True):
    plots.run_errors(comparison.errors(case), ax, units=units)
    ax.set_title(f"{case.capitalize()} test runs")
page.figure(figure, "The error of each test run. Compare figures 5.3 and 5.4.")

# %% [markdown]
# ## Had training finished?

# %%
ax, falling = plt.subplots()[1], []
for name, emulator in comparison.fitted("gap").items():
    step, error = emulator.fitted.state["history"].T
    ax.semilogy(step, error, "o-", markersize=2, color=plots.colour(name), label=name)
    falling.append(step[error.argmin()] >= 0.75 * step[-1])
ax.set(xlabel="step", ylabel=plots.plain(f"validation RMSE ({units})"))
ax.legend()
page.figure(ax, "The error on held-out targets during training, in the gap case.")
page.say(
    f"For {sum(falling)} of the {len(falling)} models, the best error came in the last quarter of "
    "training. Where it did, more steps would probably lower it and could change the order."
)

# %%
ax, curves = plt.subplots()[1], records.read(records.EPOCHS, "*_training.csv")
for (name, curve), style in zip(curves.groupby("name"), ["-", ":"], strict=True):
    best, label = curve["validation_rmse"].cummin(), name.split("_")[0]
    ax.loglog(curve["step"], best, style, color=plots.colour("V3N"), label=label)
ax.axvline(chapter.budget.steps, color="#777777", linestyle="--", label="this build's budget")
ax.set(xlabel="step", ylabel="least validation RMSE so far (°C)")
ax.yaxis.set_major_formatter("{x:g}")
ax.yaxis.set_minor_formatter("{x:g}")
ax.set_xlim(left=min(chapter.budget.steps, curves["step"].min()) / 2)
ax.legend()
page.figure(
    ax,
    "Recorded runs of Model 3+Aug on the stand-in ocean. The first four fifths of the steps are "
    "the dissertation's 300 epochs, with no early stop. The rest take in the runs that were held "
    "back to tune the intervals.",
)

# %% [markdown]
# ## Findings


# %%
def in_both(test):
    return test(random) & test(gap)


def both(describe):
    return f"on random runs, {describe(random)}; in the gap, {describe(gap)}"


def against(errors, model, extreme):
    """The model beside the best or worst of the others."""
    return phrases.versus(errors, model, errors.drop(columns=model).mean().agg(extreme))


for key, errors, model in ("neighbours", random, "Model 1"), ("gap hurts nearest", gap, "Model 2"):
    chapter.claim(key, errors.idxmax(axis=1) == model, against(errors, model, "idxmax"))
improvements = {
    "space": {"Model 2": "Model 3", "Model 2+Aug": "Model 3+Aug"},
    "augmentation": {"Model 2": "Model 2+Aug", "Model 3": "Model 3+Aug"},
}
for key, pairs in improvements.items():
    ratios = pd.DataFrame(
        {
            f"{new}, {case}": errors[new] / errors[old]
            for old, new in pairs.items()
            for case, errors in {"random": random, "gap": gap}.items()
        }
    )
    most, least = ratios.mean().idxmin(), ratios.mean().idxmax()
    chapter.claim(
        key,
        (ratios < 1).all(axis=1),
        f"the error is multiplied by {phrases.spread(ratios[most])} at best ({most}), and "
        f"{phrases.spread(ratios[least])} at worst ({least})",
    )
chapter.claim(
    "augmentation over space",
    in_both(lambda e: e["Model 2+Aug"] < e["Model 3"]),
    both(lambda e: phrases.versus(e, "Model 2+Aug", "Model 3")),
)
chapter.claim(
    "best model",
    in_both(lambda e: e.idxmin(axis=1) == "Model 3+Aug"),
    both(lambda e: against(e, "Model 3+Aug", "idxmin")),
)

# %% [markdown]
# These models took equal steps, while the dissertation's augmented models took many more than the
# others. The [next chapter](augmentation.ipynb) takes those two effects apart.
