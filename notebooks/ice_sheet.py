# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # A collapsing ice sheet
#
# What happens when the field changes abruptly? Ice thickness is exactly zero over open water, and
# drops by kilometres where a marine ice sheet collapses. This is where the dissertation found V3N
# at its best. Its network here is larger, and ends in a ReLU so that no thickness is negative.
# [V3NPlus](plus.ipynb) is this project's extension.

# %% tags=["parameters"]
profile = "quick"
seed = 0
ice_steps = None  # V3N's training steps on the ice sheet; None takes the profile's
ice_path = None  # an ensemble file to use in place of the stand-in ice sheet

# %%
import matplotlib.pyplot as plt

from v3n import plots
from v3n.books import exhibits, page, phrases
from v3n.study import tables
from v3n.study.chapter import Chapter

chapter = Chapter("ice_sheet", profile, seed, ice_steps=ice_steps, ice_path=ice_path)
comparison = chapter.compare("rivals", chapter.rivals("ice_sheet"), chapter.ice_cases())
train, test = comparison.split("ice sheet")
units = test.grid.units

# %% [markdown]
# ## Scores

# %%
page.table(
    tables.of_case(chapter.scores("rivals"), "ice sheet"),
    f"Scores in {units} on {len(test)} test runs from {len(train)} training runs, beside the "
    f"dissertation's table 5.5. Here V3N took at most {chapter.budget.ice_steps:,} steps of "
    f"{chapter.budget.ice_batch:,} rows; the dissertation took up to 100 epochs in batches of "
    "8,192. Our coverage counts only the cells that vary.",
)

# %% [markdown]
# ## Which runs are hard?

# %%
volume = test.values.sum(axis=1, dtype=float)
errors = comparison.errors("ice sheet")
figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3))
plots.run_errors(errors, left, units=units)
for name in comparison.emulators:
    right.scatter(
        volume / volume.max(), errors[name][seed], s=5, alpha=0.6, color=plots.colour(name)
    )
right.set(
    xlabel="volume, as a share of the largest", ylabel=plots.plain(f"RMSPE ({units})"), yscale="log"
)
page.figure(figure, "The error of each test run, by method and against the run's ice volume.")

# %% [markdown]
# ## Maps of collapse
#
# We show three test runs, chosen by their volume alone: one with much ice, one between, and one
# with little. The errors share a scale.

# %%
emulators = comparison.fitted("ice sheet", "V3N", "PPGP", "V3NPlus (our extension)")
for quantile, number in {0.8: "5.5", 0.4: "5.6", 0.1: "5.7"}.items():
    run = exhibits.ranked_run(test, volume, quantile)
    page.figure(
        exhibits.prediction_maps(emulators, run, exhibits.ICE),
        f"The run at the {100 * quantile:.0f}th percentile of volume: {phrases.setting(run)}. "
        f"Compare the dissertation's figure {number}.",
    )

# %% [markdown]
# ## Findings

# %%
error, covered, length = (comparison.seeds(s, "ice sheet") for s in ("rmspe", "coverage", "length"))
pair = ("V3N", "PPGP")
chapter.claim(
    "ice error", error["V3N"] < error["PPGP"], phrases.versus(error, *pair, "PPGP + nugget")
)
chapter.claim(
    "ice coverage",
    phrases.holds_level(covered["V3N"]) & phrases.holds_level(covered["PPGP"]),
    f"coverage of {phrases.versus(covered, *pair)}, where 0.92 to 0.98 counts as close",
)
chapter.claim(
    "ice length", length["V3N"] < length["PPGP"], f"lengths of {phrases.versus(length, *pair)}"
)
page.say(f"The lowest error is that of {error.mean().idxmin()}.", "finding")

# %% [markdown]
# The design has few levels of each parameter, and test runs lie on those same levels. So this test
# says nothing of how well any method places a collapse *between* two levels.
