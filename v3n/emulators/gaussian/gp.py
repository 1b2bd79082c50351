"""The Gaussian-process emulator at the heart of V3NPlus, on its own."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from v3n.emulators.base import Emulator
from v3n.emulators.gaussian import bands
from v3n.emulators.gaussian.covariance import Form
from v3n.emulators.gaussian.experts import Search
from v3n.emulators.gaussian.kernels import KERNELS
from v3n.emulators.gaussian.kriging import centred, check_model
from v3n.emulators.predictor import BlockPredictor, Piece, Predictor, State, Training, unit_columns
from v3n.emulators.scales import fit_by_scale, predictor_by_scale
from v3n.ensembles import blocks
from v3n.support.arrays import Array
from v3n.support.errors import check_choice
from v3n.support.threads import in_threads


@dataclass(kw_only=True, eq=False, repr=False)
class GP(Emulator):
    """A Gaussian process for each band of principal components.

    With `kernel="auto"`, each band takes the likelier of a smooth and a rough kernel, both with
    learned projections. Any other choice ("matern52", "matern32", "power_exponential",
    "squared_exponential") is a separable kernel. `trend` is "constant" or "linear". `nugget` is
    True (estimated), False or a share of the variance. `warp` learns a scale for each parameter.
    `check_intervals` refits without some runs, and widens the intervals if they miss those runs.
    """

    method = "gp"
    cellwise = True

    kernel: str = "auto"
    trend: str = "constant"
    nugget: bool | float = True
    warp: bool = True
    check_intervals: bool = True

    def _forms(self) -> list[Form]:
        forms = (
            [bands.SMOOTH, bands.ROUGH]
            if self.kernel == "auto"
            else [Form(self.kernel, separable=True)]
        )
        return [
            replace(form, trend=self.trend, nugget=self.nugget, warp=self.warp) for form in forms
        ]

    def _fit(self, training: Training) -> State:
        check_choice("kernel", self.kernel, ["auto", *KERNELS])
        check_model(self.trend, self.nugget, training.theta)
        return fit_by_scale(self._fit_group, training)

    def _fit_group(self, training: Training) -> State:
        rng, theta = np.random.default_rng(self.seed), training.theta
        Y = blocks.sample(training.outputs, bands.SAMPLE_CELLS, rng)
        forms, folds = self._forms(), training.folds(5, rng)[0][: 3 * self.check_intervals]

        def learn(runs: Array) -> State:
            rng = np.random.default_rng(self.seed)
            screened = Search.screen(theta[runs], bands.audible(Y[runs]), rng)
            state = bands.learn(forms, theta[runs], Y[runs], screened, rng)
            return state | {"theta": theta[runs], "outputs": Y[runs], "widening": np.array(1.0)}

        state, *learned = in_threads(learn, [np.full(len(Y), True), *folds], "Fitting GP")
        ratios = []
        for runs, fold in zip(folds, learned, strict=True):
            mean, sd = _Predictor(forms, fold).moments(theta[~runs])
            ratios.append(
                (np.abs(mean - Y[~runs]) / (sd + 1e-150))[:, np.ptp(Y[runs], axis=0) > 0].ravel()
            )
        if sum(map(len, ratios)):
            state["widening"] = (np.quantile(np.concatenate(ratios), 0.95) / 1.96).clip(1, 100)
        return state | {"outputs": training.outputs}

    def _predictor(self, state: State) -> Predictor:
        return predictor_by_scale(lambda part: _Predictor(self._forms(), part), state)


class _Predictor(BlockPredictor):
    def __init__(self, forms: list[Form], state: State) -> None:
        self.bands = bands.Bands(forms, state, state["theta"])
        self.Y, self.centre = state["outputs"], state["outputs"].mean(axis=0, dtype=float)
        super().__init__(len(self.centre))
        sizes = blocks.by_cell(lambda Y: self.bands.process_variances(centred(Y)), self.Y)
        self.sizes = sizes * state["widening"] ** 2

    def pieces(self, theta: Array) -> Iterator[Piece]:
        weights, variances = self.bands.at(theta)
        for cells in self.blocks:
            mean = self.centre[cells] + weights @ (self.Y[:, cells] - self.centre[cells])
            yield cells, mean, np.sqrt(variances @ self.sizes[:, cells])

    @cached_property
    def patterns(self) -> Array:
        errors = self.bands.leave_one_out
        return blocks.by_cell(lambda Y: unit_columns(errors @ centred(Y)).astype("f4"), self.Y)
