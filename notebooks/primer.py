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
from v3n.books import page, phrases
from v3n.study.chapter import Chapter

chapter = Chapter("primer", profile, seed)
grid = np.linspace(0, 20, 400)


# %% tags=["show"]
def simulator(theta):
    return 0.3 * theta + np.sin(theta) + 0.4 * np.sin(2.3 * theta) - 3


def emulate(theta, y, **settings):
    plain = {"warp": False, "check_intervals": False, "bounds": None}
    gp = v3n.GP(kernel="matern52", **plain, **settings)
    gp.fit(v3n.Ensemble({"theta": theta}, y))
    return gp.predict({"theta": grid}).isel(cell=0)


# %%
def compare(fits, caption):
    """Draw {title: (θ, y, fit)} side by side, and return each one's error."""
    figure, axes = plt.subplots(1, len(fits), figsize=(8.5, 2.6), sharey=True)
    colour, errors = plots.colour("GP"), []
    for ax, (title, (theta, y, fit)) in zip(axes, fits.items(), strict=True):
        ax.fill_between(grid, fit["lower"], fit["upper"], color=colour, alpha=0.3, linewidth=0)
        ax.plot(grid, fit["mean"], color=colour)
        ax.plot(grid, simulator(grid), "k--", linewidth=0.7)
        ax.plot(theta, y, "k.", markersize=4)
        errors.append(float(np.sqrt(np.mean((fit["mean"] - simulator(grid)) ** 2))))
        ax.set(title=f"{title}: error {page.number(errors[-1], 2)}", xlabel="θ")
    axes[0].set_ylabel("output")
    page.figure(figure, caption)
    return errors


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
straight = {"mean": line(grid), "lower": line(grid) - reach, "upper": line(grid) + reach}
independent, kriging = compare(
    {
        "Independent errors": (theta, y, straight),
        "Kriging": (theta, y, emulate(theta, y, trend="linear", nugget=False)),
    },
    "Runs (dots), the truth (dashed) and 95% intervals. Each error is the root mean square "
    "distance from the truth.",
)

# %% [markdown]
# ## More runs, narrower intervals

# %%
fits = {}
for runs in (10, 20, 40):
    theta = np.linspace(0, 20, runs)
    y = simulator(theta)
    fits[f"{runs} runs"] = theta, y, emulate(theta, y, nugget=False)
few, _, many = compare(fits, "The intervals vanish at the runs, and swell between them.")

# %% [markdown]
# ## The nugget
#
# A climate model has weather, so two nearly equal runs differ. A *nugget* adds a variance to the
# diagonal of $K$, and frees the emulator from passing through every run.

# %%
rng = np.random.default_rng(seed)
theta = np.sort(np.concatenate([[0, 20], rng.uniform(0, 20, 58)]))
y = simulator(theta) + rng.normal(0, 0.3, len(theta))
exact, smoothed = compare(
    {
        "No nugget": (theta, y, emulate(theta, y, nugget=False)),
        "An estimated nugget": (theta, y, emulate(theta, y, nugget=True)),
    },
    "Noisy runs, and the noise-free truth (dashed).",
)

# %% [markdown]
# ## The mean function
#
# Far from the runs, $k$ fades and the prediction returns to the mean $\mu$. Between runs the choice
# of mean hardly matters. Beyond them it is all that there is.

# %%
theta = np.linspace(0, 13, 18)
y = simulator(theta)
constant, linear = compare(
    {
        f"A {trend} mean": (theta, y, emulate(theta, y, trend=trend, nugget=False))
        for trend in ("constant", "linear")
    },
    "Runs on the left part only. The errors are over the whole range.",
)

# %% [markdown]
# ## Findings

# %%
page.say(
    f"Kriging's error is {phrases.times(kriging, independent)} the straight line's. From 40 "
    f"runs, it is {phrases.times(many, few)} from 10.",
    "finding",
)
page.say(
    f"On noisy runs, the error with a nugget is {phrases.times(smoothed, exact)} without. Where "
    f"runs are missing, a linear mean's is {phrases.times(linear, constant)} a constant one's.",
    "finding",
)

# %% [markdown]
# All of this assumes one degree of smoothness everywhere, and one output. The
# [next chapter](plus.ipynb) deals with fields that have thousands, and sharp edges.
