"""The part of a posterior's width that comes from emulator errors which look like a change of θ.

A few hundred past errors cannot span a new one over thousands of cells, so the likelihood trusts
the other directions too much. Here each past error is mapped, by least squares, to the change of
parameters that looks most like it, and the draws are moved by shifts of that size.
"""

import numpy as np

from v3n.analysis.observation_model import ObservationModel
from v3n.support.arrays import Array

UNIFORM_PRECISION = 12


def widened(model: ObservationModel, draws: Array, rng: np.random.Generator) -> Array:
    """`draws`, which are uniform numbers, with the shifts added."""
    v = len(model.prior.space.names)
    some = draws[rng.integers(len(draws), size=16)]
    centre = some[np.argmax(model.log_likelihood(some)), :v]
    noise = model.noise(some)
    errors = model.emulator_errors(model.prior.theta(some[:, :v])) / noise
    J = _slopes(model, centre) / noise
    shifts = np.linalg.solve(J @ J.T + UNIFORM_PRECISION * np.eye(v), J @ errors.T)
    size = _size(_rough_misfit(model, centre) / noise, np.sum(errors**2, axis=0) + 1e-100)
    # Student's tails, since runs differ much in how well they are emulated.
    scores = rng.normal(size=(len(draws), len(errors)))
    scores /= np.sqrt(rng.chisquare(3, (len(draws), 1)) / 3)
    moved = draws[:, :v] + size * scores @ shifts.T
    reflected = 1 - np.abs(1 - np.abs(moved) % 2)
    return np.hstack([reflected, draws[:, v:]])


def _slopes(model: ObservationModel, centre: Array) -> Array:
    """Each observed cell's slope in each parameter: (parameters, cells)."""
    ends = [(centre + step * np.eye(len(centre))).clip(0, 1) for step in (-0.01, 0.01)]
    low, high = (np.hstack(model.means(model.prior.theta(end))) for end in ends)
    return (high - low) / np.diag(ends[1] - ends[0])[:, None]


def _rough_misfit(model: ObservationModel, centre: Array) -> Array:
    """What the discrepancy cannot explain of the misfit."""
    parts = []
    for field, (mean,) in zip(
        model.fields, model.means(model.prior.theta(centre[None])), strict=True
    ):
        misfit = field.observed.values - mean
        parts.append(misfit - field.basis @ (misfit @ field.basis))
    return np.concatenate(parts)


def _size(misfit: Array, expected: Array) -> float:
    """How many times its expected size the emulator's error clearly is, in units of the noise."""
    excess = expected @ (misfit**2 - 1) - 3 * np.sqrt(2) * np.linalg.norm(expected)
    return float(np.sqrt(max(1, excess / (expected @ expected))))
