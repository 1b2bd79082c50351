"""Gaussian processes by region: cells that respond alike share length scales.

Regions are clusters of cells by their response, wherever they lie. Each cell then mixes all the
regions' processes, by how well each explains it.
"""

import numpy as np
from scipy.cluster.vq import kmeans, vq
from scipy.special import softmax

from v3n.emulators.gaussian.bands import audible
from v3n.emulators.gaussian.covariance import Form, Terms
from v3n.emulators.gaussian.experts import Expert, Search, components, kriged, leading, voters
from v3n.emulators.predictor import State, unit_columns
from v3n.support.arrays import Array

REGIONS = 8
TEMPERATURE = 15  # Likelihoods are overconfident where the model is wrong: soften the choice.


def learn(form: Form, theta: Array, Y: Array, screened: Terms, rng: np.random.Generator) -> State:
    """Each region's hyperparameters."""
    Y, search = audible(Y), Search(form, theta, rng)
    basis, sizes = components(Y)
    shared = search.pooled(*voters(basis, sizes, 8), screened)
    W = Expert(form, shared, theta).kriging.whitening()
    # Spend the regions where the leave-one-out errors are.
    errors = np.sum((W.T @ (W @ Y) / np.sum(W**2, axis=0)[:, None]) ** 2, axis=0) + 1e-200
    cells = rng.choice(Y.shape[1], 1500, p=errors / errors.sum())
    shapes = unit_columns(basis[:, :40].T @ Y[:, cells])
    shapes = (shapes * np.where(shapes[0] < 0, -1, 1)).T
    labels = vq(shapes, kmeans(shapes, REGIONS, iter=3, thresh=1e-3, rng=rng)[0])[0]
    modes = []
    for label in np.unique(labels):
        region = Y[:, np.unique(cells[labels == label])]
        modes.append(search.near(shared, *voters(*leading(region), 6), 0.5)[1])
    return {"regions": np.array(modes)}


class Regions:
    def __init__(self, form: Form, state: State, theta: Array) -> None:
        self.experts = [Expert(form, x, theta) for x in state["regions"]]
        self.whitenings = [expert.kriging.whitening() for expert in self.experts]

    def at(self, points: Array) -> tuple[Array, Array]:
        """Weights, (regions, points, runs), and unit variances, (points, regions)."""
        weights, variances = kriged(self.experts, points)
        return weights, variances.T

    def shares(self, centred: Array) -> tuple[Array, Array]:
        """Each region's share of each cell, and its process variance there: (regions, cells)."""
        krigings = [expert.kriging for expert in self.experts]
        whitened = (W @ centred for W in self.whitenings)
        squares = np.array([np.einsum("ij,ij->j", Z, Z) for Z in whitened])
        determinants = np.array([[k.half_log_determinants] for k in krigings])
        degrees = krigings[0].degrees
        likelihoods = -determinants - degrees / 2 * np.log(squares + 1e-200)
        return softmax(likelihoods / TEMPERATURE, axis=0), squares / degrees
