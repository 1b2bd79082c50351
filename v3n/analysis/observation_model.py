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
from v3n.arrays import Array
from v3n.emulators.base import Emulator
from v3n.ensembles.geometry import Geometry
from v3n.errors import V3NError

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
        """Each sd is log-normal around a third of the ensemble's spread, over several decades."""
        inferred = {}
        for name in self.unknown:
            u = uniform[name + self.suffix]
            inferred[name] = (
                2 ** (4 * u - 1)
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
        means, sds = self._moments(
            self.prior.theta(spread_out(128, len(self.prior.space.names), rng))
        )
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
        # The emulator's errors keep the shape that they have near the best fits; their size follows θ.
        self.typical = [
            np.sqrt(np.mean(sd[np.argsort(misfit)[:8]] ** 2, axis=0)) + 1e-150 for sd in sds
        ]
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

    def _factor_errors(self) -> None:
        """Keep each source's leading patterns of error, and count the rest as white noise."""
        whole = [
            [np.zeros((len(s.predictor.patterns), len(f.observed.cells))) for f in self.fields]
            for s in self.sources
        ]
        for field, terms in enumerate(self.terms):
            for source, cells, weights in terms:
                patterns = self.sources[source].predictor.patterns
                whole[source][field] = patterns[:, cells] * (weights * self.typical[source][cells])
        spreads = np.concatenate([np.full(len(f.observed.cells), f.spread) for f in self.fields])
        leading = [leading_errors(np.hstack(parts) / spreads) * spreads for parts in whole]
        ends = np.cumsum([len(f.observed.cells) for f in self.fields])[:-1]
        self.ranks = [len(rows) for rows in leading]
        self.left_over = np.array(
            [
                [
                    max(np.sum(part**2) - np.sum(kept**2), 0) / part.shape[1]
                    for part, kept in zip(parts, np.split(rows, ends, axis=1), strict=True)
                ]
                for parts, rows in zip(whole, leading, strict=True)
            ]
        )
        self.likelihood = Likelihood(
            [f.basis for f in self.fields], np.split(np.vstack(leading), ends, axis=1)
        )

    def _moments(self, theta: Array) -> tuple[list[Array], Sequence[Array]]:
        """Each field's mean on its observed cells, and each source's sd."""
        means, sds = zip(*(fields.moments(source, theta) for source in self.sources), strict=True)
        return [
            sum(weights * means[s].take(cells, axis=1) for s, cells, weights in terms)
            for terms in self.terms
        ], sds

    def _named(self, uniform: Array) -> dict[str, Array]:
        v = len(self.prior.space.names)
        return dict(zip(self.names[v:], uniform.T[v:], strict=True))

    def inferred(self, uniform: Array) -> dict[str, Array]:
        named = self._named(uniform)
        return {name + f.suffix: f.settings(named)[name] for f in self.fields for name in f.unknown}

    def log_likelihood(self, uniform: Array) -> Array:
        return np.concatenate(
            [self._batch(uniform[rows]) for rows in self.sources[0].fitted.batches(len(uniform))]
        )

    def _batch(self, uniform: Array) -> Array:
        means, sds = self._moments(self.prior.theta(uniform[:, : len(self.prior.space.names)]))
        sizes = np.column_stack(
            [
                np.sqrt(np.einsum("ij,ij->i", sd, sd) / (usual @ usual))
                for sd, usual in zip(sds, self.typical, strict=True)
            ]
        )
        named, left_over = self._named(uniform), sizes**2 @ self.left_over
        return self.likelihood(
            [field.observed.values - mean for field, mean in zip(self.fields, means, strict=True)],
            [
                field.variances(named, variance)
                for field, variance in zip(self.fields, left_over.T, strict=True)
            ],
            np.repeat(sizes, self.ranks, axis=1),
        )
