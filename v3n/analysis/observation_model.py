"""How observed fields depend on the parameters, the discrepancy and the measurement error."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from v3n.analysis import fields
from v3n.analysis.likelihood import Likelihood, Variances, discrepancy_basis, leading_errors
from v3n.analysis.linking import Linked
from v3n.analysis.priors import Prior, Priors, spread_out
from v3n.emulators.base import Emulator
from v3n.ensembles.geometry import Geometry
from v3n.support.arrays import Array
from v3n.support.errors import V3NError
from v3n.support.threads import in_threads

FAR = 10  # Misfit, in the ensemble's spreads, that no discrepancy should be asked to explain


@dataclass
class _Field:
    """One observed field. Its `known` settings are given, and the rest are inferred."""

    observed: fields.Observed
    spread: float
    basis: Array
    spectrum: Array
    known: dict[str, float]
    unknown: list[str]
    suffix: str

    def settings(self, uniform: dict[str, Array]) -> dict[str, Any]:
        """Each sd is log-normal around a third of the ensemble's spread, over several decades.

        The smoothness stays between 1/4 and 1. Allowed more, it lets the parameters take over
        the bias's finer part, and then makes the bias look smooth.
        """
        inferred = {}
        for name in self.unknown:
            u = uniform[name + self.suffix]
            inferred[name] = (
                2 ** (2 * u - 2)
                if name == "discrepancy_smoothness"
                else self.spread / 3 * np.exp(2.5 * ndtri(u))
            )
        return self.known | inferred

    def variances(self, uniform: dict[str, Array], emulator_variance: Array) -> Variances:
        settings = self.settings(uniform)
        white = settings["error_sd"] ** 2 + emulator_variance + (1e-5 * self.spread) ** 2
        # The smoothness tilts the variance between the basis's broad and fine patterns.
        shares = self.spectrum ** np.reshape(settings["discrepancy_smoothness"], (-1, 1))
        shares *= len(self.basis) / shares.sum(axis=1, keepdims=True)
        return Variances(white, shares * np.reshape(settings["discrepancy_sd"] ** 2, (-1, 1)))


class ObservationModel:
    """The likelihood of uniform numbers: first the parameters', then each inferred setting's."""

    def __init__(
        self,
        emulator: Emulator | Linked,
        observed: Any,
        error: Any,
        discrepancy: bool | float,
        priors: Priors,
        rng: np.random.Generator,
    ) -> None:
        linked = emulator if isinstance(emulator, Linked) else None
        self.sources = (
            [emulator.first, emulator.remainder] if isinstance(emulator, Linked) else [emulator]
        )
        if linked and not (isinstance(observed, Sequence) and len(observed) == 2):
            raise V3NError(
                "A linked emulator needs a pair of observed fields. Give (first, second)."
            )
        pairs = zip(self.sources, observed if linked else [observed], strict=True)
        seen = [fields.Observed.of(source, field) for source, field in pairs]
        # Each field is a sum of terms: (source, its cells, their weights).
        self.terms: list[list[tuple[int, Array, Any]]] = [
            [(i, one.cells, 1.0)] for i, one in enumerate(seen)
        ]
        if linked:
            active = np.flatnonzero(linked.remainder.fitted.varying)[seen[1].cells]
            in_first = (np.cumsum(linked.first.fitted.varying) - 1)[active].clip(0)
            self.terms[1].append((0, in_first, linked.slope[active]))
        self.prior = Prior(self.sources[0].fitted.space, priors)
        theta = self.prior.theta(spread_out(256, len(self.prior.space.names), rng))
        means = self.means(theta)
        errors = list(error) if isinstance(error, Sequence) else [error] * len(seen)
        self.fields = [
            self._field(i, one, mean, sd, discrepancy)
            for i, (one, mean, sd) in enumerate(zip(seen, means, errors, strict=True))
        ]
        self.names = [
            *self.prior.space.names,
            *(name + f.suffix for f in self.fields for name in f.unknown),
        ]
        misfit = sum(
            np.mean((mean - f.observed.values) ** 2, axis=1) / f.spread**2
            for mean, f in zip(means, self.fields, strict=True)
        )
        self.best = theta[np.argsort(misfit)[:8]]
        self._factor_errors()

    def _field(
        self,
        index: int,
        observed: fields.Observed,
        means: Array,
        error: float | None,
        discrepancy: bool | float,
    ) -> _Field:
        for name, value in ("error", error), ("discrepancy", discrepancy):
            if value is not None and not 0 <= value < np.inf:
                raise V3NError(f"{name} cannot be {value}. Give a standard deviation, 0 or more.")
        spread = float(np.sqrt(means.var(axis=0).mean())) or 1.0
        known = {} if error is None else {"error_sd": error}
        if discrepancy is not True:
            known |= {"discrepancy_sd": float(discrepancy), "discrepancy_smoothness": 1.0}
        misfit = np.sqrt(np.mean((means - observed.values) ** 2, axis=1).min())
        allowed = np.linalg.norm([spread, known.get("error_sd", 0), known.get("discrepancy_sd", 0)])
        if misfit > FAR * allowed:
            raise V3NError(
                f"No parameter setting fits: the observations lie {misfit / spread:,.0f} times the "
                "ensemble's spread from the nearest field. Check their units and baseline."
            )
        fitted = self.sources[index].fitted
        geometry = Geometry.of(fitted.grid, np.flatnonzero(fitted.varying)[observed.cells])
        unknown = [
            name
            for name in ("error_sd", "discrepancy_sd", "discrepancy_smoothness")
            if name not in known
        ]
        suffix = f"_{index + 1}" if len(self.sources) > 1 else ""
        return _Field(
            observed, spread, *discrepancy_basis(geometry.embedding), known, unknown, suffix
        )

    def emulator_errors(self, theta: Array) -> Array:
        """F, such that FᵀF is the covariance of the emulator's error around these points."""
        blocks = []
        for index, source in enumerate(self.sources):
            sd = np.sqrt(np.mean(fields.moments(source, theta)[1] ** 2, axis=0))
            patterns = sd * source.predictor.patterns
            blocks.append([np.zeros((len(patterns), len(f.observed.cells))) for f in self.fields])
            for block, terms in zip(blocks[-1], self.terms, strict=True):
                block += sum(
                    weights * patterns[:, cells] for s, cells, weights in terms if s == index
                )
        return np.block(blocks)

    def _factor_errors(self) -> None:
        """Keep the leading patterns of the emulator's error, and count the rest as white noise.

        The error is held at its size around the `best` points. Left to follow θ, it would draw the
        posterior onto the training runs wherever the emulator overstates its error between them.
        """
        whole, sizes = self.emulator_errors(self.best), [len(f.observed.cells) for f in self.fields]
        spreads, ends = np.repeat([f.spread for f in self.fields], sizes), np.cumsum(sizes)[:-1]
        leading = leading_errors(whole / spreads) * spreads
        rest = (np.sum(whole**2, axis=0) - np.sum(leading**2, axis=0)).clip(0)
        self.left_over = [part.mean() for part in np.split(rest, ends)]
        self.likelihood = Likelihood(
            [f.basis for f in self.fields], np.split(leading, ends, axis=1)
        )

    def _variances(self, uniform: Array) -> list[Variances]:
        named, ones = self._named(uniform), np.ones(len(uniform))
        pairs = zip(self.fields, self.left_over, strict=True)
        return [field.variances(named, rest * ones) for field, rest in pairs]

    def noise(self, uniform: Array) -> Array:
        """Each observed cell's typical sd of white noise, over these draws."""
        sds = [np.sqrt(np.median(variances.white)) for variances in self._variances(uniform)]
        return np.repeat(sds, [len(field.observed.cells) for field in self.fields])

    def means(self, theta: Array) -> list[Array]:
        """Each field's mean on its observed cells."""
        means = [fields.means(source, theta) for source in self.sources]
        return [
            np.asarray(sum(weights * means[s].take(cells, axis=1) for s, cells, weights in terms))
            for terms in self.terms
        ]

    def _named(self, uniform: Array) -> dict[str, Array]:
        v = len(self.prior.space.names)
        return dict(zip(self.names[v:], uniform.T[v:], strict=True))

    def values(self, uniform: Array) -> Array:
        """The quantities in `names`, in their own units."""
        named = self._named(uniform)
        inferred = [f.settings(named)[name] for f in self.fields for name in f.unknown]
        return np.column_stack(
            [self.prior.values(uniform[:, : len(self.prior.space.names)]), *inferred]
        )

    def log_likelihood(self, uniform: Array) -> Array:
        batches = [uniform[rows] for rows in self.sources[0].fitted.batches(len(uniform))]
        return np.concatenate(in_threads(self._batch, batches))

    def _batch(self, uniform: Array) -> Array:
        means = self.means(self.prior.theta(uniform[:, : len(self.prior.space.names)]))
        residuals = [f.observed.values - mean for f, mean in zip(self.fields, means, strict=True)]
        return self.likelihood(residuals, self._variances(uniform))
