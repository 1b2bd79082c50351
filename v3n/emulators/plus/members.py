"""The members of V3NPlus's stack. Each is a set of Gaussian processes on transformed outputs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from v3n.emulators.gaussian import bands
from v3n.emulators.gaussian.covariance import Form, Terms
from v3n.emulators.plus import regions
from v3n.emulators.plus.transforms import Identity, Logarithm, Ranks
from v3n.emulators.predictor import State
from v3n.ensembles import blocks
from v3n.support.arrays import Array, Matrix

Kriged = tuple[Array, Array]
Moments = Callable[[Kriged], tuple[Array, Array]]
Processes = bands.Bands | regions.Regions


@dataclass(frozen=True)
class Member:
    form: Form
    transform: type[Identity | Logarithm | Ranks] = Identity
    by_region: bool = False

    def learn(self, theta: Array, Y: Array, screened: Terms, rng: np.random.Generator) -> State:
        values = self.transform(Y).values
        if self.by_region:
            return regions.learn(self.form, theta, values, screened, rng)
        return bands.learn([self.form], theta, values, screened, rng)

    def processes(self, state: State, theta: Array) -> Processes:
        """The part of a prediction that is the same for every cell."""
        if self.by_region:
            return regions.Regions(self.form, state, theta)
        return bands.Bands([self.form], state, theta)

    def on_cells(self, processes: Processes, Y: Array, *, frugal: bool = False) -> Moments:
        """The map from `processes.at(points)` to these cells' means and variances.

        A `frugal` map saves memory, by making its double-precision values anew for each use.
        """
        transform = self.transform(Y)
        centred = transform.values
        if isinstance(processes, bands.Bands):
            shares, sizes = None, processes.process_variances(centred)
        else:
            shares, sizes = processes.shares(centred)
            sizes *= shares
        kept = None if frugal else centred

        def moments(at: Kriged) -> tuple[Array, Array]:
            (weights, variances), values = at, transform.values if kept is None else kept
            mean = weights.reshape(-1, len(values)) @ values
            if shares is not None:
                mean = np.einsum("kpn,kn->pn", mean.reshape(*weights.shape[:2], -1), shares)
            return transform.back(mean, variances @ sizes)

        return moments


MEMBERS = {
    "smooth": Member(bands.SMOOTH),
    "rough": Member(bands.ROUGH),
    "regional": Member(Form("matern32", projections=3), Ranks, by_region=True),
    "logarithmic": Member(Form("matern52", projections=3), Logarithm),
}


def varies_by_factors(Y: Matrix) -> bool:
    """Whether the logarithmic member has anything to offer."""
    least, most = blocks.extremes(Y)
    return bool(least.min() > 0 and np.median(most / least) > 2)
