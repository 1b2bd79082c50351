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
from v3n import PPGP, open_ensemble
from v3n.books import page, phrases, results
from v3n.books.sources import ROOT
from v3n.study import records
from v3n.study.chapter import Chapter, ocean_splits, verdicts
from v3n.study.trials import Comparison

chapter = Chapter("index", profile, seed)

# %% [markdown]
# ## Do the dissertation's claims hold?
#
# Each verdict is computed by its chapter. Scores are root mean square prediction errors (RMSPE)
# unless named. With several seeds, a score is their mean ± their standard deviation, and a claim is
# borne out only if it holds for every seed.

# %%
builds = {"The recorded full run": records.FULL, "This build": results.folder()}
for label, folder in builds.items():
    if not folder.exists():
        continue
    claims = verdicts(folder)
    counts = claims["verdict"].str.split(" \\(").str[0].str.lower().value_counts()
    summary = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
    page.say(f"{label}, of {len(claims)} claims: {summary}.", "finding")
    profiles = " and ".join(sorted(set(claims["profile"]) - {""})) or "no"
    page.table(
        claims.drop(columns="profile").rename(columns=str.capitalize),
        f"{label}, with the {profiles} profile.",
        index=False,
    )

# %% [markdown]
# ## Does longer training change that?
#
# The dissertation trained V3N on the ocean for 300 epochs, which is too long for every build. A run
# of that length can be [put on record](docs/development.md), to stand here beside PPGP on the same
# test runs.

# %%
recorded = records.read(records.EPOCHS, "*_scores.csv")
if not len(recorded):
    page.say("No such run is on record, so this is still open.", "finding")
for run in recorded.itertuples():
    split = ocean_splits(open_ensemble(ROOT / "data" / "ocean.nc"), run.seed)[run.case]
    ppgp = Comparison({"PPGP": PPGP()}, {run.case: {run.seed: split}}).scores.iloc[0]
    page.say(
        f"{run.case.capitalize()} test runs: after {run.steps:,} steps, V3N's error is "
        f"{page.number(run.rmspe)} °C, {phrases.times(run.rmspe, ppgp['rmspe'])} PPGP's. Their "
        "95% "
        f"intervals cover {run.coverage:.1%} and {ppgp['coverage']:.1%}.",
        "finding",
    )

# %% [markdown]
# ## What stand-in data cannot show
#
# - **The size of the dissertation's errors.** Only the order of the methods can be compared.
# - **How V3N copes with a climate model's weather.** Our ocean is free of noise, which suits a
#   Gaussian process. The [real ensembles](real_ensembles.ipynb) are a check on that.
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
