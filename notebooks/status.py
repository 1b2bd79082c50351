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
names = [path.stem for path in study().notebooks if path.stem != "status"]
here, full = (results.runs(place, names) for place in (results.folder(), records.FULL))
table = here.rename(columns=str.capitalize).reindex(names)
table.insert(2, "In the full run", full["seconds"])
page.table(
    table.convert_dtypes().astype(object).fillna("–"),
    f"This build took {here['seconds'].sum() / 60:.1f} minutes, and the recorded full run "
    f"{full['seconds'].sum() / 60:.1f}. Chapters share a cache of fits, so a chapter is quicker "
    "when an earlier one, or an earlier build, has made its fits.",
)

# %% [markdown]
# ## Hardware and versions

# %%
origins = {"This build": records.origin(), **records.origins()}
page.table(
    pd.DataFrame(origins).T.rename(columns=str.capitalize).reset_index(names="Results"),
    "Where this build ran, and the long runs that are on record.",
    index=False,
)
