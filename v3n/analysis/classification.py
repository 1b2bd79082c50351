"""The probability of a yes-or-no outcome, such as a collapse or a failed run."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import ConstantKernel, Kernel, Matern

from v3n.analysis import latent
from v3n.ensembles.ensemble import Ensemble
from v3n.ensembles.parameters import Points, as_table, parameter_columns
from v3n.ensembles.space import ParameterSpace
from v3n.support.arrays import Array, chunks
from v3n.support.errors import V3NError


@dataclass(frozen=True, repr=False)
class Classifier:
    space: ParameterSpace
    kernel: Kernel
    theta: Array
    alpha: Array
    shrinkage: Array

    def probability(self, points: Points) -> pd.Series:
        table, parts = as_table(points), []
        theta = self.space.theta(table)
        for rows in chunks(len(theta), len(self.theta) + len(latent.NODES)):
            k = self.kernel(theta[rows], self.theta)
            variance = self.kernel.diag(theta[rows]) - np.sum(k @ self.shrinkage * k, axis=1)
            parts.append(latent.probability(k @ self.alpha, variance))
        return pd.Series(np.concatenate(parts), table.index, name="probability")


def classify(runs: Ensemble | Points, outcomes: Any = None) -> Classifier:
    """Fit a latent Gaussian process with a logistic link, by expectation propagation.

    `outcomes` is true or false for each run. Without it, the outcome is that a run failed.
    """
    if outcomes is None:
        if not isinstance(runs, Ensemble):
            raise V3NError("Give the outcomes, or an Ensemble with failed runs.")
        outcomes = np.repeat([False, True], [len(runs), len(runs.failed)])
        runs = pd.concat([runs.parameters, runs.failed])
    table = runs.parameters if isinstance(runs, Ensemble) else parameter_columns(as_table(runs))[0]
    if (
        isinstance(outcomes, pd.Series)
        and outcomes.index.is_unique
        and table.index.isin(outcomes.index).all()
    ):
        outcomes = outcomes.loc[table.index]
    outcomes = np.asarray(outcomes)
    if outcomes.shape != (len(table),) or set(outcomes.tolist()) != {0, 1}:
        raise V3NError(f"Give True or False for each of the {len(table)} runs, with some of each.")
    space = ParameterSpace.of(table)
    kernel = ConstantKernel(10, (0.1, 1e3)) * Matern(np.ones(len(space.names)), (0.05, 100), nu=2.5)
    theta, y = space.theta(table), np.where(outcomes, 1, -1)
    with warnings.catch_warnings(action="ignore"):  # An inert parameter's scale ends on its bound.
        kernel = GaussianProcessClassifier(kernel).fit(theta, y).kernel_
    # Its Laplace approximation is far too unsure where the outcomes separate cleanly.
    return Classifier(space, kernel, theta, *latent.expectation_propagation(kernel(theta), y))
