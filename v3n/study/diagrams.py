"""Diagrams of the V3N method, drawn with the code that builds its features."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from scipy.stats import qmc

from v3n.emulators.neighbours.features import nearby_cells, neighbourhoods, ranked_runs

QUERY = np.array([[0.5, 0.5]])


def _runs(ax: Any, count: int, u: int, m: int) -> np.ndarray:
    theta = qmc.Halton(2, rng=1).random(count)
    chosen = theta[neighbourhoods(ranked_runs(QUERY, theta, own=False)[0], np.array([u]), m)[0, 0]]
    ax.scatter(*theta.T, s=8, color="#888888")
    for point in chosen:
        ax.plot(*np.vstack([QUERY, point]).T, color="#0072B2", linewidth=0.7)
    ax.scatter(*chosen.T, s=36, color="#0072B2", zorder=3)
    ax.scatter(*QUERY.T, s=110, marker="*", color="#D55E00", zorder=3)
    ax.set(xlabel="θ₁", ylabel="θ₂", xticks=[], yticks=[], aspect="equal")
    return chosen


def features(m: int = 3, C: int = 3) -> Figure:
    """The m nearest runs, and in each one's field the cell and its C nearest cells."""
    figure, (left, *others) = plt.subplots(1, m + 1, figsize=(8, 2.7), width_ratios=[1.5] + [1] * m)
    chosen = _runs(left, 24, 1, m)
    left.set_title("Parameter space")
    cells = np.indices((7, 7)).reshape(2, -1).T.astype(float)
    own, *near = nearby_cells(cells, C)[24]
    for k, (ax, theta) in enumerate(zip(others, chosen, strict=True), 1):
        left.annotate(str(k), theta, xytext=(5, 3), textcoords="offset points", color="#0072B2")
        ax.imshow(
            np.sin(cells @ theta).reshape(7, 7), cmap="Greys", vmin=-1, vmax=3, origin="lower"
        )
        ax.scatter(*cells[own], s=90, marker="s", color="#0072B2")
        ax.scatter(*cells[near].T, s=50, color="#009E73")
        ax.set(title=f"Field of run {k}", xlabel="s₁", ylabel="s₂", xticks=[], yticks=[])
    return figure


def augmentation(offsets: tuple[int, ...] = (1, 20, 60), m: int = 6) -> Figure:
    figure, axes = plt.subplots(1, len(offsets), figsize=(7.5, 2.7))
    for ax, u in zip(axes, offsets, strict=True):
        _runs(ax, 100, u, m)
        ax.set_title(f"u = {u}")
    return figure
