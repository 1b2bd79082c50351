# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # A primer on Gaussian processes
#
# How can a few runs say anything about the parameters between them? A Gaussian process assumes only
# that nearby parameters give similar outputs. Given the runs, the output at a new $\theta$ is then
# normal, with
#
# $$
# \text{mean} = \mu + k^\top K^{-1} (y - \mu), \qquad
# \text{variance} = \sigma^2 \left(1 - k^\top K^{-1} k\right).
# $$
#
# Here $K$ holds the correlations between the runs, and $k$ those between the runs and the new
# point. This is *kriging*. The four steps below follow the lecture of {cite:t}`haran2018`, on a toy
# function of our own.

# %% tags=["parameters"]
profile = "quick"
seed = 0

# %%
import matplotlib.pyplot as plt
import numpy as np

import v3n
from v3n import plots
from v3n.books import page
from v3n.study.chapter import Chapter

chapter = Chapter("primer", profile, seed)
grid = np.linspace(0, 20, 400)


# %% tags=["show"]
def simulator(theta):
    return 0.3 * theta + np.sin(theta) + 0.4 * np.sin(2.3 * theta) - 3


def emulate(theta, y, at=grid, **settings):
    gp = v3n.GP(kernel="matern52", warp=False, check_intervals=False, bounds=None, **settings)
    return gp.fit(v3n.Ensemble({"theta": theta}, y)).predict({"theta": at}).isel(cell=0)


# %%
def draw(ax, title, theta, y, fit):
    """Draw a fit, and return its error."""
    ax.fill_between(
        grid, fit["lower"], fit["upper"], color=plots.colour("GP"), alpha=0.3, linewidth=0
    )
    ax.plot(grid, fit["mean"], color=plots.colour("GP"))
    ax.plot(grid, simulator(grid), "k--", linewidth=0.7)
    ax.plot(theta, y, "k.", markersize=4)
    ax.set(title=title, xlabel="θ")
    return page.number(float(np.sqrt(np.mean((fit["mean"] - simulator(grid)) ** 2))))


def panels(count):
    axes = plt.subplots(1, count, figsize=(8.5, 2.6), sharey=True)[1]
    axes[0].set_ylabel("output")
    return axes


# %% [markdown]
# ## Correlated errors find the wiggles
#
# A straight line with independent errors treats all that it misses as noise. Kriging has the same
# line, and uses what the line misses at nearby runs.

# %%
theta = np.linspace(0, 20, 25)
y = simulator(theta)
line = np.polynomial.Polynomial.fit(theta, y, 1)
reach = 1.96 * np.std(y - line(theta), ddof=2)
fits = {
    "Independent errors": {
        "mean": line(grid),
        "lower": line(grid) - reach,
        "upper": line(grid) + reach,
    },
    "Kriging": emulate(theta, y, trend="linear", nugget=False),
}
axes = panels(2)
errors = [
    draw(ax, title, theta, y, fit) for ax, (title, fit) in zip(axes, fits.items(), strict=True)
]
page.figure(
    axes,
    f"Runs (dots), the truth (dashed) and 95% intervals. The errors are {' and '.join(errors)}.",
)

# %% [markdown]
# ## More runs, narrower intervals

# %%
axes, errors = panels(3), []
for ax, runs in zip(axes, (10, 20, 40), strict=True):
    theta = np.linspace(0, 20, runs)
    errors.append(
        draw(
            ax,
            f"{runs} runs",
            theta,
            simulator(theta),
            emulate(theta, simulator(theta), nugget=False),
        )
    )
page.figure(
    axes,
    f"The intervals vanish at the runs and swell between them. The errors are {', '.join(errors)}.",
)

# %% [markdown]
# ## The nugget
#
# A climate model has weather, so two nearly equal runs differ. A *nugget* adds a variance to the
# diagonal of $K$, and frees the emulator from passing through every run.

# %%
rng = np.random.default_rng(seed)
theta = np.sort(np.concatenate([[0, 20], rng.uniform(0, 20, 58)]))
y = simulator(theta) + rng.normal(0, 0.3, len(theta))
axes = panels(2)
errors = [
    draw(ax, title, theta, y, emulate(theta, y, nugget=nugget))
    for ax, (title, nugget) in zip(
        axes, {"No nugget": False, "An estimated nugget": True}.items(), strict=True
    )
]
page.figure(
    axes, f"Noisy runs. The errors against the noise-free truth are {' and '.join(errors)}."
)

# %% [markdown]
# ## The mean function
#
# Far from the runs, $k$ fades and the prediction returns to the mean $\mu$. Between runs the choice
# of mean hardly matters. Beyond them it is all that there is.

# %%
theta = np.linspace(0, 13, 18)
axes = panels(2)
errors = [
    draw(
        ax,
        f"A {trend} mean",
        theta,
        simulator(theta),
        emulate(theta, simulator(theta), trend=trend, nugget=False),
    )
    for ax, trend in zip(axes, ("constant", "linear"), strict=True)
]
page.figure(
    axes, f"Runs on the left part only. The errors over the whole range are {' and '.join(errors)}."
)

# %% [markdown]
# All of this assumes one degree of smoothness everywhere, and one output. The
# [next chapter](plus.ipynb) deals with fields that have thousands, and sharp edges.
