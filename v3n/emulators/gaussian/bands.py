"""A Gaussian process for each band of principal components.

Leading components are smooth and trailing ones noisy, so each band gets its own length scales and
nugget, drawn towards those that all bands share. No component is dropped. The bands add up to one
weight for each run, so a field is predicted by one matrix product, as in PPGP.
"""

from itertools import pairwise

import numpy as np

from v3n.emulators.gaussian.covariance import Form, Terms
from v3n.emulators.gaussian.experts import Expert, Search, components, kriged, voters
from v3n.emulators.predictor import State
from v3n.support.arrays import Array

SAMPLE_CELLS = 3000  # Hyperparameters are learned from this many.
SMOOTH = Form("squared_exponential", projections=3)
ROUGH = Form("matern52", projections=3, rough=True, amplitude=True)


def audible(Y: Array) -> Array:
    """Centred outputs, with quiet cells turned up so that loud ones cannot drown them."""
    centred = Y - Y.mean(axis=0, dtype=float)
    sd = centred.std(axis=0)
    floor = 0.03 * np.sqrt(np.mean(sd**2))
    return centred * np.maximum(floor / np.where(sd > 0, sd, 1), 1) / (floor or 1)


def learn(
    forms: list[Form], theta: Array, Y: Array, screened: Terms, rng: np.random.Generator
) -> State:
    """The basis, the bands' edges, and each band's likeliest form with its hyperparameters."""
    basis, sizes = components(audible(Y))
    rank = max(1, min(int(np.count_nonzero(sizes)), len(theta) / 2.5))
    edges = [*(edge for edge in (0, 1, 2, 4, 8, 16, 32) if edge < rank), len(theta)]
    searches = [Search(form, theta, rng) for form in forms]
    shared = [search.pooled(*voters(basis, sizes, 6), screened) for search in searches]
    state = {
        "basis": basis,
        "sizes": sizes,
        "edges": np.array(edges),
        "forms": np.zeros(len(edges) - 1, int),
    }
    for band, (first, end) in enumerate(pairwise(edges)):
        heard = slice(first, min(end, 2 * first + 1, first + 12))
        votes = sizes[heard] + 1e-300
        votes *= np.sqrt(len(votes)) / votes.sum()
        modes = [
            s.near(x, basis[:, heard], votes, 0.3) for s, x in zip(searches, shared, strict=True)
        ]
        best = state["forms"][band] = np.argmax([value for value, _ in modes])
        state[f"band{band}"] = modes[best][1]
    return state


class Bands:
    def __init__(self, forms: list[Form], state: State, theta: Array) -> None:
        self.experts = [
            Expert(forms[form], state[f"band{band}"], theta)
            for band, form in enumerate(state["forms"])
        ]
        self.bases = [state["basis"][:, first:end] for first, end in pairwise(state["edges"])]
        # `leave_one_out @ Y` is the error of each run when it is predicted from the others.
        self.leave_one_out = np.zeros((len(theta), len(theta)))
        self.whitenings, variances = [], []
        for expert, basis in zip(self.experts, self.bases, strict=True):
            W = expert.kriging.whitening()
            whitened = W @ basis
            variances.append(1 / np.sum(W**2, axis=0))
            self.leave_one_out += (W.T @ whitened * variances[-1][:, None]) @ basis.T
            factor = np.linalg.qr(whitened, "r") / np.sqrt(expert.kriging.degrees)
            self.whitenings.append(factor @ basis.T)
        # Each band's process variance over the whole field, and each left-out run's variance.
        self.loudness = self.process_variances(state["basis"] * state["sizes"]).sum(axis=1) + 1e-100
        self.left_out_variance = self.loudness @ np.array(variances)

    def at(self, points: Array) -> tuple[Array, Array]:
        """Each run's weight, (points, runs), and each band's unit variance, (points, bands)."""
        weights, variances = kriged(self.experts, points)
        total = sum(w @ basis @ basis.T for w, basis in zip(weights, self.bases, strict=True))
        return np.asarray(total), variances.T

    def process_variances(self, centred: Array) -> Array:
        """Each band's process variance in each cell: (bands, cells)."""
        whitened = (W @ centred for W in self.whitenings)
        return np.array([np.einsum("ij,ij->j", Z, Z) for Z in whitened])
