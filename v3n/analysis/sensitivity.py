"""Sobol indices of every cell: which parameter matters where."""

import numpy as np
import xarray as xr
from scipy.stats import t as student

from v3n.analysis import fields
from v3n.analysis.priors import Prior, Priors, spread_out
from v3n.emulators.base import Emulator
from v3n.support.arrays import Array
from v3n.support.threads import in_threads

REPLICATES = 8
LEVELS = 9


def sensitivity(
    emulator: Emulator, *, priors: Priors = None, samples: int | None = None, seed: int = 0
) -> xr.Dataset:
    """Sobol indices of the emulator's mean.

    `first_order` and `total` have dims `(parameter, *grid)`, and are 0 where the field is constant.
    `field_first_order` and `field_total` weight the cells by their variance. Each has `_lower` and
    `_upper` ends of a 95% interval for the Monte Carlo error. `main_effect` is the mean over the
    field, and `main_effect_size` the root mean square change of its cells, with one parameter held
    at `value`. The cost is `samples` × (parameters + 2) predictions.
    """
    fields.check_varies(emulator)
    fitted, rng = emulator.fitted, np.random.default_rng(seed)
    prior, v = Prior(fitted.space, priors), len(fitted.space.names)
    if samples is None:
        samples = int(
            np.clip(
                1e8 / ((v + 2) * max(fitted.varying.sum(), 10 * len(fitted.theta))), 1024, 16384
            )
        )
    count = 2 ** max(3, round(np.log2(max(samples, 1) / REPLICATES)))
    designs = [spread_out(count, 2 * v, rng) for _ in range(REPLICATES)]
    centre = fields.means(emulator, prior.theta(designs[0][:64, :v])).mean(axis=0)
    parts = np.array(
        in_threads(
            lambda design: _variances(emulator, prior, design, centre), designs, "Sobol indices"
        )
    )
    result = xr.Dataset(coords={"parameter": fitted.space.names})
    for name, rows in {"first_order": slice(1, v + 1), "total": slice(v + 1, None)}.items():
        for end, shares in _shares(parts[:, rows], parts[:, :1]).items():
            result[name + end] = fields.labelled(
                emulator, shares, "parameter", constant=0
            ).drop_attrs(deep=False)
        for end, shares in _shares(parts[:, rows].sum(axis=2), parts[:, :1].sum(axis=2)).items():
            result[f"field_{name}{end}"] = ("parameter", shares)
    result["variance"] = fields.labelled(emulator, parts[:, 0].mean(axis=0), constant=0).drop_attrs(
        deep=False
    )
    return result.assign(_main_effects(emulator, prior, designs[0][: min(count // 4, 256), :v]))


def _variances(emulator: Emulator, prior: Prior, design: Array, centre: Array) -> Array:
    """The variance, then Saltelli's (2010) first-order parts, then Jansen's total parts.

    SciPy has the same estimators, but needs all the predictions in memory at once.
    """
    v = design.shape[1] // 2
    A, B = prior.theta(design[:, :v]), prior.theta(design[:, v:])
    sums, mean, shifts = np.zeros((2 * v + 1, len(centre))), 0.0, np.zeros((v, len(centre)))
    for rows in emulator.fitted.batches(len(design)):
        at_a, at_b = (fields.means(emulator, points[rows]) - centre for points in (A, B))
        mean += (at_a + at_b).sum(axis=0) / (2 * len(design))
        sums[0] += (at_a**2 + at_b**2).sum(axis=0) / 2
        for i in range(v):
            change = (
                fields.means(emulator, np.where(np.arange(v) == i, B[rows], A[rows]))
                - centre
                - at_a
            )
            shifts[i] += change.sum(axis=0)
            sums[1 + i] += np.einsum("ij,ij->j", at_b, change)
            sums[1 + v + i] += np.einsum("ij,ij->j", change, change) / 2
    sums[0] -= len(design) * mean**2
    sums[1 : v + 1] -= mean * shifts
    return sums / len(design)


def _shares(parts: Array, variance: Array) -> dict[str, Array]:
    """The ratio of means over independent replicates, with the ends of its interval."""
    whole = np.maximum(variance.mean(axis=0), 1e-300)
    share = parts.mean(axis=0) / whole
    error = np.std(parts - share * variance, axis=0, ddof=1) / whole / np.sqrt(len(parts))
    reach = student.ppf(0.975, len(parts) - 1) * error
    return {
        "": share.clip(0, 1),
        "_lower": (share - reach).clip(0, 1),
        "_upper": (share + reach).clip(0, 1),
    }


def _main_effects(
    emulator: Emulator, prior: Prior, others: Array
) -> dict[str, tuple[tuple[str, str], Array]]:
    fitted, v, levels = emulator.fitted, others.shape[1], (np.arange(LEVELS) + 0.5) / LEVELS
    constants = fitted.baseline[~fitted.varying].sum(dtype=float)
    effects, sizes = [], []
    for i in range(v):
        held = (prior.theta(np.where(np.arange(v) == i, level, others)) for level in levels)
        curves = np.array(
            in_threads(lambda theta: fields.means(emulator, theta).mean(axis=0), list(held))
        )
        effects.append((curves.sum(axis=1) + constants) / len(fitted.varying))
        sizes.append(
            np.sqrt(np.sum((curves - curves.mean(axis=0)) ** 2, axis=1) / len(fitted.varying))
        )
    arrays = {
        "main_effect": effects,
        "main_effect_size": sizes,
        "value": prior.values(np.tile(levels[:, None], v)).T,
    }
    return {name: (("parameter", "setting"), np.array(array)) for name, array in arrays.items()}
