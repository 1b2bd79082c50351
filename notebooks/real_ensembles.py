# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Real ensembles
#
# Does the order of the methods survive on real simulators? Three published ensembles are public:
#
# | Ensemble | Output | Credit |
# |---|---|---|
# | UVic ESCM | Global temperature by year, on the dissertation's own design | {cite:t}`olson2012` |
# | SICOPOLIS | Greenland's ice mass by year | {cite:t}`applegate2012` |
# | FAMOUS | A map of broadleaf forest fraction | {cite:t}`mcneall2016` |
#
# A fifth of each is kept for testing. UVic is also tested across a gap. The dissertation has no
# scores for these outputs. [V3NPlus](plus.ipynb) is this project's extension.

# %% tags=["parameters"]
profile = "quick"
seed = 0
steps = None  # V3N's training steps; None takes the profile's

# %%
import matplotlib.pyplot as plt

from v3n import plots
from v3n.books import exhibits, page, phrases
from v3n.ensembles import public
from v3n.files.downloads import NotDownloaded
from v3n.study import tables
from v3n.study.chapter import Chapter

chapter = Chapter("real_ensembles", profile, seed, steps=steps)
loaders = {
    "UVic": public.uvic_temperature,
    "SICOPOLIS": public.sicopolis_mass,
    "FAMOUS": public.famous_forest,
}
ensembles, cases = {}, {}
for name, load in loaders.items():
    try:
        ensembles[name] = chapter.thinned(load())
    except NotDownloaded as error:
        page.say(f"{name} is left out of this build: {error} Then build the book again.", "finding")
        continue
    cases[name] = chapter.random(ensembles[name])
    if name == "UVic":
        cases["UVic gap"] = chapter.gap(ensembles[name])

# %% [markdown]
# ## The runs

# %%
if ensembles:
    figure, axes = plt.subplots(1, len(ensembles), figsize=(9.5, 2.6), squeeze=False)
    for ax, (name, ensemble) in zip(axes[0], ensembles.items(), strict=True):
        if plots.is_series(ensemble.outputs[0]):
            for run in ensemble.outputs[:: max(1, len(ensemble) // 40)]:
                plots.field(run, ax, color="#555555", linewidth=0.4)
        else:
            plots.field(ensemble.outputs.mean("run", keep_attrs=True), ax, cmap=exhibits.FOREST)
        ax.set_title(name)
    page.figure(figure, "A sample of each ensemble's series, or its mean map.")

# %% [markdown]
# ## Scores

# %%
if cases:
    comparison = chapter.compare("rivals", chapter.rivals(), cases)
    for case in cases:
        units = ensembles[case.split()[0]].grid.units.replace("1", "fractions")
        page.table(
            tables.of_case(chapter.scores("rivals"), case),
            f"{case}: test scores, in {units}. Here V3N took at most {chapter.budget.steps:,} "
            "steps.",
        )
    errors = (
        comparison.scores["rmspe"].unstack("method").loc[list(cases), list(comparison.emulators)]
    )
    relative = errors.div(errors["PPGP"], axis=0)
    ax = relative.plot.bar(rot=0, width=0.8, color=[plots.colour(name) for name in relative])
    ax.set(xlabel="", ylabel="RMSPE relative to PPGP's")
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
    page.figure(ax, "Each method's error as a multiple of PPGP's. Lower is better.")

# %% [markdown]
# ## Findings

# %%
for case in cases:
    error = errors.loc[case]
    page.say(
        f"{case}: V3N's error is {phrases.times(error['V3N'], error['PPGP'])} PPGP's, and "
        f"{phrases.times(error['V3N'], error['PPGP + nugget'])} that of PPGP with a nugget. "
        f"The lowest is that of {error.idxmin()}.",
        "finding",
    )
if not cases:
    page.say("None, since no ensemble was fetched.")

# %% [markdown]
# These test sets are small, so a few runs can decide a close comparison. Neither series is a field
# in space: there, V3N's nearest cells are the nearest years.
