# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Emulating fields with V3N
#
# A climate or ice-sheet model can be run only a few hundred times, and each run is a field of
# thousands of cells. An *emulator* predicts the field at parameters that were never run, and says
# how far to trust it. {cite:t}`alamari2022` proposed one, the various-neighbor neural network
# (V3N), and compared it with a Gaussian process, PPGP {cite:p}`gu2016`. This book repeats that
# study, and then asks how much better an emulator can be.
#
# :::{important}
# The dissertation's ocean and ice-sheet fields are not available to us. Unless a page says that it
# was given other files, it uses [two simulators of our own](data.ipynb) of the same size and
# design. A claim that fails here may still be true of the original fields, and the reverse.
# :::

# %% tags=["parameters"]
profile = "quick"
seed = 0

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from v3n import plots
from v3n.books import page, phrases, results
from v3n.study import records
from v3n.study.chapter import Chapter, verdicts

chapter = Chapter("index", profile, seed)

# %% [markdown]
# ## Which emulator is best?
#
# These results are from the [recorded full run](status.ipynb), which trains longer than a usual
# build and repeats each test over seeds. Each chapter shows it beside this build's own. A test's
# runs are drawn at random, unless they are cut out of the middle of the design as a *gap*. The
# error is the root mean square prediction error (RMSPE) over those runs.

# %%
chapters = ["ocean", "ice_sheet", "real_ensembles"]
scores = pd.concat(records.read(records.FULL, f"{name}.rivals.csv") for name in chapters)
titles = {
    "random": "Stand-in ocean",
    "gap": "Stand-in ocean gap",
    "ice sheet": "Stand-in ice sheet",
}
errors = scores.replace({"case": titles}).pivot_table(
    "rmspe", ["case", "seed"], "method", sort=False
)
means = errors.groupby("case", sort=False).mean()

figure, ax = plt.subplots(figsize=(7.5, 4))
rows = means.index.get_indexer(errors.index.get_level_values("case"))
for method, shift in zip(errors, np.linspace(-0.27, 0.27, errors.shape[1]), strict=True):
    relative = errors[method].div(means["PPGP"], level="case")
    ax.scatter(relative, rows + shift, 22, plots.colour(method), alpha=0.8, label=method)
for row in range(0, len(means), 2):
    ax.axhspan(row - 0.5, row + 0.5, color="#f0f0f0", zorder=0)
ax.axvline(1, color="#777777", linewidth=0.8, zorder=0.5)
ax.set(xscale="log", xlabel="error, as a multiple of PPGP's mean", ylim=(len(means) - 0.5, -0.5))
ax.set_yticks(range(len(means)), means.index)
ax.xaxis.set_major_formatter("{x:g}")
figure.legend(loc="outside upper center", ncols=4, handletextpad=0, columnspacing=1)
page.figure(
    figure,
    "Each dot is one seed of the recorded full run; further left is better. The ocean and ice "
    "sheet are our stand-ins, and the rest are public ensembles of real simulators.",
)


def tally(wins):
    names = f" ({', '.join(wins.index[wins])})" if 0 < wins.sum() < len(wins) else ""
    return f"{wins.sum()} of the {len(wins)} tests{names}"


page.say(
    f"On average over seeds, V3N beats PPGP in {tally(means['V3N'] < means['PPGP'])}. Once PPGP "
    f"has a nugget, a small noise term, V3N beats it in "
    f"{tally(means['V3N'] < means['PPGP + nugget'])}. V3NPlus has the lowest error in "
    f"{tally(means.idxmin(axis=1).str.startswith('V3NPlus'))}.",
    "finding",
)

# %% [markdown]
# ## Do the dissertation's claims hold?
#
# Each verdict is computed by its chapter. The evidence is the recorded full run's: the error,
# unless another score is named, as its mean ± its standard deviation over seeds. Models 1 to 3 are
# [V3N's parts](ablation.ipynb), and Model 3+Aug is V3N itself. They took equal steps, far fewer
# than the dissertation's, so the verdicts on their order are the least sure.

# %%
full, here = verdicts(records.FULL), verdicts(results.folder())
claims = pd.DataFrame(
    {"Claim": full["claim"], "Evidence": full["evidence"], "This build": here["verdict"]}
)
meanings = {
    "Borne out": "Claims that held for every seed, with the dissertation's sections.",
    "Mixed": "Claims that held for some seeds only.",
    "Not borne out": "Claims that held for no seed.",
}
for verdict, meaning in meanings.items():
    group = claims[full["verdict"] == verdict]
    page.say(f"{verdict}: {len(group)} of the {len(claims)} claims.", "finding")
    if len(group):
        page.table(group, meaning, index=False)
page.say(
    f"This build agrees with the record on {(here['verdict'] == full['verdict']).sum()} of them. "
    "Its chapters give its own evidence. With one seed, no verdict can be mixed."
)

# %% [markdown]
# ## Does longer training change that?
#
# The dissertation trained V3N on the ocean for 300 epochs, far longer than even the full run. One
# run of that length is on record for each ocean test.

# %%
for run in records.read(records.EPOCHS, "*_scores.csv").iloc[::-1].itertuples():
    same = errors.loc[titles[run.case], run.seed]
    page.say(
        f"{titles[run.case]}: after {run.steps:,} steps, V3N's error is {page.number(run.rmspe)} "
        f"°C. On the same test runs, that is {phrases.times(run.rmspe, same['V3N'])} in the full "
        f"run, and {phrases.times(run.rmspe, same['PPGP'])} PPGP's. Its 95% intervals cover "
        f"{run.coverage:.1%}.",
        "finding",
    )

# %% [markdown]
# ## What this study cannot show
#
# - **The size of the dissertation's errors.** Only the order of the methods can be compared.
# - **How V3N copes with a climate model's weather.** Our ocean is free of noise, which suits a
#   Gaussian process. The [real ensembles](real_ensembles.ipynb) are a check on that.
# - **The order of V3N's five models at convergence.** Only Model 3+Aug on the ocean was trained for
#   the published length.
# - **V3NPlus's lead on unlike ensembles.** We developed it on runs from these same ensembles.
# - **Where a real ice sheet collapses.** Ours is coarse, and its test runs lie on the design's
#   levels.

# %% [markdown]
# ## Where to go next
#
# - The first part follows the dissertation's chapters 4 and 5, starting from [the
#   data](data.ipynb).
# - [V3NPlus](plus.ipynb) is this project's own emulator, and the one to use on your ensembles.
# - [Explore the ice sheet](explorer.ipynb) with sliders.
# - The manual tells how to [rebuild this book](docs/book.md) with other parameters, and how to
#   [emulate your own model](docs/commands.md).
