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
from v3n.books import page
from v3n.study.chapter import Chapter, verdicts

chapter = Chapter("index", profile, seed)

# %% [markdown]
# ## Do the dissertation's claims hold?

# %%
claims = verdicts()
counts = claims["verdict"].str.split(" \\(").str[0].str.lower().value_counts()
summary = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
page.say(f"Of {len(claims)} claims: {summary}.", "finding")
page.table(
    claims.rename(columns=str.capitalize),
    "Each verdict is computed by its chapter. Scores are root mean square prediction errors "
    "(RMSPE) unless named. Networks trained for longer may change places.",
    index=False,
)

# %% [markdown]
# ## Where to go next
#
# - The first part follows the dissertation's chapters 4 and 5, starting from [the
#   data](data.ipynb).
# - [V3NPlus](plus.ipynb) is this project's own emulator, and the one to use on your ensembles.
# - The manual tells how to [rebuild this book](docs/book.md) with other parameters, and how to
#   [emulate your own model](docs/commands.md).
