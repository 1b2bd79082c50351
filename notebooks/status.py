# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # How this book was built
#
# Each chapter is a notebook, which the download button at the top of its page gives you.
# [Building the book](docs/book.md) tells how to run one again.

# %% tags=["parameters"]
profile = "quick"
seed = 0

# %%
import pandas as pd

from v3n.books import page, results
from v3n.books.catalogue import study
from v3n.study import records

page.begin()

# %% [markdown]
# ## Run times

# %%
runs = results.runs([path.stem for path in study().notebooks])
if len(runs):
    page.table(
        runs.rename(columns=str.capitalize),
        f"In all, {runs['seconds'].sum() / 60:.1f} minutes. Chapters share a cache of fits, so a "
        "chapter is quicker when an earlier one, or an earlier build, has made its fits.",
        index=False,
    )
else:
    page.say("No chapter has been run by `v3n book` here.")

# %% [markdown]
# ## Hardware and versions

# %%
origins = {"This build": records.origin(), **records.origins()}
page.table(
    pd.DataFrame(origins).T.rename(columns=str.capitalize).reset_index(names="Results"),
    "Where this build ran, and any long run that is on record.",
    index=False,
)
