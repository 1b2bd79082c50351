"""Single Gaussian processes over the parameters: learning their covariance, and kriging with it."""

from functools import cache
from itertools import pairwise

import numpy as np

from v3n.emulators.gaussian.covariance import Covariance, Form, Terms, prior, ramps
from v3n.emulators.gaussian.kriging import Kriging, trend_basis
from v3n.emulators.gaussian.search import maximise
from v3n.support.arrays import Array

SEARCH_RUNS = 400  # Hyperparameters settle long before the cubic cost of more runs pays.


def components(Y: Array) -> tuple[Array, Array]:
    """An orthonormal basis of the runs, leading principal components first, and their sizes."""
    centred = Y - Y.mean(axis=0)
    squares, basis = np.linalg.eigh(centred @ centred.T)
    sizes = np.sqrt(squares[::-1].clip(0))
    return basis[:, ::-1], np.where(sizes > 1e-7 * sizes[0], sizes, 0)


def leading(Y: Array) -> tuple[Array, Array]:
    """`components` without the trailing ones that few cells leave empty."""
    if Y.shape[1] >= len(Y):
        return components(Y)
    basis, sizes, _ = np.linalg.svd(Y - Y.mean(axis=0), full_matrices=False)
    return basis, np.where(sizes > 1e-7 * sizes[0], sizes, 0)


def voters(basis: Array, sizes: Array, votes: float) -> tuple[Array, Array]:
    """The leading components, and their shares of `votes`.

    Equal shares let noise set the covariance; shares by variance waste all but one component.
    """
    count = max(1, min(20, len(basis) // 3, np.count_nonzero(sizes)))
    shares = np.sqrt(sizes[:count]) + 1e-150
    return basis[:, :count], votes * shares / shares.sum()


@cache
def _slices(form: Form, v: int) -> list[slice]:
    return [slice(*ends) for ends in pairwise(np.cumsum([0, *map(len, prior(form, v)[0])]))]


def split(form: Form, v: int, x: Array) -> Terms:
    """The vector of hyperparameters, by term."""
    return Terms(*(x[part] for part in _slices(form, v)))


class Search:
    """Finds the posterior mode of a form's hyperparameters on one design."""

    def __init__(self, form: Form, theta: Array, rng: np.random.Generator) -> None:
        self.runs = np.sort(rng.permutation(len(theta))[:SEARCH_RUNS])
        self.form, self.theta, self.rng = form, theta[self.runs], rng
        self.steps, self.H = ramps(self.theta), trend_basis(form.trend, self.theta)
        self.mean, self.sd = prior(form, theta.shape[1])
        # Left free, the rough kernel can turn into a separate effect for each level of a factorial
        # design. That fits the runs, and knows nothing between the levels.
        self.low = self._joined(
            -9.0, rough_rate=-0.5, rate=-16.0, projection=-30.0, nugget=-28.0, amplitude=-4.0
        )
        self.high = self._joined(6.0, rough_rate=2.0, projection=30.0, amplitude=4.0)

    def pooled(self, scores: Array, votes: Array, screened: Terms) -> Array:
        """The mode for columns that share a covariance, starting from what `screen` found.

        The prior keeps inert parameters out of the projections and the amplitude, which would
        otherwise fit noise with them.
        """
        relevance = np.minimum(5 * np.exp(screened.rate - screened.rate.max()), 1)
        mean = self.mean._replace(rate=self.mean.rate + 1.5 * np.log(relevance))
        self.sd = self.sd._replace(
            rate=self.sd.rate - 0.7 * np.log(relevance),
            projection=self.sd.projection * np.repeat(relevance, self.form.projections),
            amplitude=self.sd.amplitude * relevance[: len(self.sd.amplitude)],
        )
        start = mean._replace(
            rate=np.minimum(screened.rate, mean.rate + 1.5),
            # Projections start off zero, which is a saddle.
            projection=0.4 * self.sd.projection * self.rng.normal(size=len(mean.projection)),
            nugget=screened.nugget[: len(mean.nugget)],
        )
        x, centre, sd = map(np.concatenate, (start, mean, self.sd))
        if self.form.nugget is not True:  # Short ranges factorise without one.
            self._terms(x).rate[:] = mean.rate + 2
        return self._mode(scores, votes, x, centre, sd, 100)[1]

    @classmethod
    def screen(cls, theta: Array, Y: Array, rng: np.random.Generator) -> Terms:
        """Length scales alone, from a few cells under a vague prior: which parameters matter."""
        search = cls(Form("matern52", warp=False), theta, rng)
        sizes = np.sqrt(Y.std(axis=0)) + 1e-100
        cells, votes = Y[:, rng.choice(len(sizes), 40, p=sizes / sizes.sum())], np.full(40, 0.25)
        mean, sd = np.append(search.mean.rate - 2, search.mean.nugget), search._joined(5.0)
        # One start takes the runs for exact, and the other for noisy.
        starts = (np.append(search.mean.rate, nugget) for nugget in (-14, -4))
        modes = [search._mode(cells, votes, start, mean, sd, 50) for start in starts]
        return search._terms(max(modes, key=lambda mode: mode[0])[1])

    def near(self, x: Array, scores: Array, votes: Array, freedom: float) -> tuple[float, Array]:
        """The mode under a prior centred on `x`.

        The shape of the geometry keeps `freedom` of its broad prior's spread. Its overall scale,
        the nugget and the rough share are free.
        """
        sd = np.concatenate(self.sd) * self._joined(freedom, nugget=1.0, rough_share=1.0)
        overall = self._joined(0.0, rate=1.0, projection=self._terms(x).projection)
        return self._mode(scores, votes, x, x, sd, 40, overall / sd)

    def _mode(
        self,
        scores: Array,
        votes: Array,
        x: Array,
        mean: Array,
        sd: Array,
        limit: int,
        free: Array | float = 0.0,
    ) -> tuple[float, Array]:
        """The prior's covariance, in units of `sd`, is I + free freeᵀ."""
        scores, unit = scores[self.runs], np.minimum(sd, 1)

        def posterior(scaled: Array) -> tuple[float, Array]:
            x = scaled * unit
            R, gradient = Covariance(self.form, self._terms(x)).within(self.theta, self.steps)
            value, slope = Kriging(R, self.H).log_likelihood(scores, votes)
            z = (x - mean) / sd
            pull = z - free * np.sum(free * z) / (1 + np.sum(free * free))
            return value - z @ pull / 2, unit * (gradient(slope) - pull / sd)

        tolerance = 0.02 * votes.sum()
        x, low, high = x / unit, self.low / unit, self.high / unit
        value, x = maximise(posterior, x, low, high, evaluations=limit, tolerance=tolerance)
        return value, x * unit

    def _terms(self, x: Array) -> Terms:
        return split(self.form, self.theta.shape[1], x)

    def _joined(self, usual: float, **others: Array | float) -> Array:
        named = self.mean._asdict().items()
        return np.concatenate([np.full(len(term), others.get(name, usual)) for name, term in named])


class Expert:
    """A Gaussian process with known hyperparameters `x`, conditioned on the design."""

    def __init__(self, form: Form, x: Array, theta: Array) -> None:
        self.covariance = Covariance(form, split(form, theta.shape[1], x))
        steps = ramps(theta)
        self.axes = self.covariance.axes(theta, steps)
        R = self.covariance.within(theta, steps)[0]
        self.kriging = Kriging.forgiving(R, trend_basis(form.trend, theta))

    def weights(self, points: Array, steps: Array, h: Array) -> tuple[Array, Array]:
        """Each run's weight at each point, and the variance there for unit process variance."""
        axes = self.covariance.axes(points, steps)
        k = self.covariance.between(axes, self.axes)
        return self.kriging.weights(k, h, self.covariance.variance * axes.amplitude**2)


def kriged(experts: list[Expert], points: Array) -> tuple[Array, Array]:
    """Weights as (experts, points, runs) and variances as (experts, points). They share a trend."""
    steps, h = ramps(points), trend_basis(experts[0].covariance.form.trend, points)
    weights, variances = zip(*(expert.weights(points, steps, h) for expert in experts), strict=True)
    return np.array(weights), np.array(variances)
