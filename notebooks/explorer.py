# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Explore the ice sheet
#
# What does each parameter do to the ice, and where is the emulator unsure? Move the sliders to see
# [V3NPlus](plus.ipynb)'s prediction for the [stand-in ice sheet](data.ipynb) after 5,000 years.
# These are numbers about our simulator, not forecasts for Antarctica.

# %% tags=["parameters"]
profile = "quick"
seed = 0

# %%
import numpy as np
import pandas as pd
from IPython.display import HTML, display

import v3n
from v3n.books import exhibits, page, phrases
from v3n.study.chapter import Chapter
from v3n.study.explorer import Explorer
from v3n.study.sea_level import sea_level_on
from v3n.study.trials import fitted

chapter = Chapter("explorer", profile, seed)
train, test = chapter.ice_cases()["ice sheet"][seed]
emulator, sea_level = fitted(chapter.plus(), train), sea_level_on(train.grid)
explorer = Explorer(emulator, sea_level, stops=3 if chapter.budget.thin else 9, seed=seed)

maps = {"mean": ("Thickness (m)", exhibits.ICE), "sd": ("Uncertainty, sd (m)", exhibits.SPREAD)}
markup = explorer.html(maps, "Sea-level rise (m)")
display(HTML(markup))
page.say(
    "OCFAC scales melting under the shelves, and CALV calving. CRH is the sliding coefficient in "
    "m yr⁻¹ Pa⁻², and TAU the bed's rebound time in years. The sea level is that of the map shown.",
    "caption",
)

# %% [markdown]
# ## How closely does the page follow the emulator?
#
# The page holds no emulator. It holds the Python emulator's prediction at every setting of the
# sliders, compressed to principal components. The sea level is stored as Python computed it.

# %%
fidelity = pd.DataFrame(
    [(len(packed.scales), packed.rms, packed.worst) for packed in explorer.packed.values()],
    [title for title, _ in maps.values()],
    ["Components", "RMS gap", "Largest gap"],
)
page.table(
    fidelity,
    f"The page against Python, in m, over all {len(explorer.settings):,} settings and the cells "
    f"that vary. The data take {page.number(len(markup) / 1e6, 2)} MB.",
)

# %% [markdown]
# ## Findings

# %%
some = test.take(np.random.default_rng(seed).permutation(len(test))[:100])
error = v3n.score(emulator.predict(some.parameters), some)["rmspe"]
gap = explorer.packed["mean"].rms * np.sqrt(train.varying.mean())
page.say(
    f"Over the whole grid, the page departs from the emulator by {page.number(gap)} m. That is "
    f"{phrases.times(gap, error)} the emulator's own error on {len(some)} test runs, "
    f"{page.number(error)} m.",
    "finding",
)
rise = explorer.settings.assign(rise=explorer.totals)
swings = pd.Series({name: np.ptp(rise.groupby(name)["rise"].mean()) for name in explorer.settings})
page.say(
    f"The rise runs from {rise['rise'].min():.2f} to {rise['rise'].max():.2f} m. On average "
    f"{swings.idxmax()} moves it most, by {swings.max():.2f} m, and {swings.idxmin()} least, by "
    f"{swings.min():.2f} m.",
    "finding",
)

# %% [markdown]
# The simulator was run at five levels of each parameter. A slider's stops between those levels
# have no run to check them, and a collapse may be far more abrupt there than the maps suggest.
