"""A covariance over the unit cube that learns its own geometry, with its exact gradient.

Each parameter passes through a monotone warp whose slope is the exponential of a cubic. A few
linear projections of the warped parameters join them as further axes, since simulators often
respond to a combination of parameters. A rougher, shorter-range kernel can be added, and the
amplitude can grow across the cube.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander

from v3n.emulators.gaussian.kernels import radial, separable
from v3n.support.arrays import Array

SEGMENTS = 24
_LEGENDRE = legvander((2 * np.arange(SEGMENTS) + 1) / SEGMENTS - 1, 3).T
# The end segments carry on outside the cube.
_FROM, _TO = np.append(-np.inf, np.zeros(SEGMENTS - 1)), np.append(np.ones(SEGMENTS - 1), np.inf)


@dataclass(frozen=True)
class Form:
    """Which terms a covariance has. `nugget` is True (estimated) or a share of the variance."""

    kernel: str
    separable: bool = False
    warp: bool = True
    projections: int = 0
    rough: bool = False
    amplitude: bool = False
    trend: str = "constant"
    nugget: bool | float = True


class Terms(NamedTuple):
    """The parts of the hyperparameter vector, all on a log scale but `projection`."""

    rate: Array
    warp: Array
    projection: Array
    rough_share: Array
    rough_rate: Array
    amplitude: Array
    nugget: Array


def ramps(theta: Array) -> Array:
    """How much of each segment lies below each value: (parameters, points, segments)."""
    return (theta.T[:, :, None] * SEGMENTS - np.arange(SEGMENTS)).clip(_FROM, _TO) / SEGMENTS


def prior(form: Form, v: int) -> tuple[Terms, Terms]:
    """The mean and standard deviation of each hyperparameter's normal prior."""
    terms = [
        (v, -0.5 * np.log(v), 1.5),
        (3 * v * form.warp, 0, np.tile([1, 1 / 2, 1 / 3], v * form.warp)),
        (v * form.projections, 0, 0.5),
        (int(form.rough), -3, 3),
        (v * form.rough, 1, 1),
        (v * form.amplitude, 0, 0.5),
        (int(form.nugget is True), -7, 6),
    ]
    means = (np.full(size, mean, float) for size, mean, _ in terms)
    return Terms(*means), Terms(*(np.full(size, sd, float) for size, _, sd in terms))


class Axes(NamedTuple):
    """Points as the kernels see them. `amplitude` is just 1 for a form without one."""

    warped: Array
    main: Array
    rough: Array
    amplitude: Array


class Covariance:
    def __init__(self, form: Form, terms: Terms) -> None:
        self.form, self.terms, v = form, terms, len(terms.rate)
        self.slopes = np.exp(terms.warp.reshape(v, -1) @ _LEGENDRE[1 : 1 + 3 * form.warp])
        self.rate, self.rough_rate = np.exp(terms.rate), np.exp(terms.rough_rate)
        self.mixing = np.hstack([np.diag(self.rate), terms.projection.reshape(v, -1)])
        self.rough_share = np.exp(terms.rough_share).sum()
        self.nugget = np.exp(terms.nugget[0]) if form.nugget is True else float(form.nugget)
        self.variance = 1 + self.rough_share + self.nugget

    def axes(self, theta: Array, steps: Array) -> Axes:
        """`steps` is `ramps(theta)`, which many covariances can share."""
        warped = (steps @ self.slopes[:, :, None])[:, :, 0].T
        rough = warped * self.rate * self.rough_rate if self.form.rough else warped
        growth = (theta.clip(-1, 2) - 0.5) @ self.terms.amplitude if self.form.amplitude else 0.0
        return Axes(warped, warped @ self.mixing, rough, np.exp(growth))

    def between(self, a: Axes, b: Axes) -> Array:
        K = self._main(a.main, b.main)[0]
        if self.form.rough:
            K += self.rough_share * radial("matern32", a.rough, b.rough)[0]
        return K * np.outer(a.amplitude, b.amplitude) if self.form.amplitude else K

    def within(self, theta: Array, steps: Array) -> tuple[Array, Callable[[Array], Array]]:
        """The runs' matrix, and the map from a slope in that matrix to the gradient in `terms`."""
        form, axes, v = self.form, self.axes(theta, steps), len(self.rate)
        K, main_gradient = self._main(axes.main, axes.main)
        R = K.copy()
        if form.rough:
            rough, rough_slope = radial("matern32", axes.rough, axes.rough)
            R += self.rough_share * rough
        R[np.diag_indices_from(R)] += self.nugget
        if form.amplitude:
            amplitudes = np.outer(axes.amplitude, axes.amplitude)
            R *= amplitudes

        def gradient(G: Array) -> Array:
            of_amplitude = of_share = of_rough_rate = np.empty(0)
            if form.amplitude:
                of_amplitude = 2 * np.einsum("ij,ij->i", G, R) @ (theta - 0.5)
                G = G * amplitudes
            of_main = main_gradient(G)
            of_mixing, of_warped = axes.warped.T @ of_main, of_main @ self.mixing.T
            of_rate = np.diag(of_mixing) * self.rate
            if form.rough:
                of_share = np.array([self.rough_share * np.vdot(G, rough)])
                of_rough = self.rough_share * _pull(G * rough_slope, axes.rough)
                of_rough_rate = (of_rough * axes.rough).sum(axis=0)
                of_rate = of_rate + of_rough_rate
                of_warped += of_rough * self.rate * self.rough_rate
            of_slopes = (of_warped.T[:, None, :] @ steps)[:, 0] * self.slopes
            of_warp = of_slopes @ _LEGENDRE[1 : 1 + 3 * form.warp].T
            of_nugget = np.full(len(self.terms.nugget), self.nugget * np.trace(G))
            parts = of_rate, of_warp, of_mixing[:, v:], of_share, of_rough_rate, of_amplitude
            return np.concatenate([*parts, of_nugget], axis=None)

        return R, gradient

    def _main(self, a: Array, b: Array) -> tuple[Array, Callable[[Array], Array]]:
        if not self.form.separable:
            K, slope = radial(self.form.kernel, a, b)
            return K, lambda G: _pull(G * slope, a)
        steps = a.T[:, :, None] - b.T[:, None, :]
        K, slopes = separable(self.form.kernel, np.abs(steps), np.ones(len(steps)))
        return K, lambda G: 2 * np.einsum("ij,lij->il", G * K, slopes / np.where(steps, steps, 1))


def _pull(slope: Array, points: Array) -> Array:
    """The gradient in the points, from a symmetric slope in their squared distances."""
    return 4 * (slope.sum(axis=1)[:, None] * points - slope @ points)
