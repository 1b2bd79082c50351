"""Cross-validation: each run predicted by emulators that were fitted without it."""

import time
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from v3n.emulators.base import MIN_RUNS, Emulator
from v3n.emulators.predictor import Predictor, State, Training, unit_columns
from v3n.emulators.registry import METHODS
from v3n.ensembles.ensemble import Ensemble
from v3n.ensembles.folds import assign_folds, near_twin_groups
from v3n.ensembles.space import ParameterSpace
from v3n.scores import pooled, run_scores
from v3n.support import cluster
from v3n.support.arrays import Array, chunks
from v3n.support.errors import V3NError, V3NWarning, check_choice
from v3n.support.progress import track

BASELINE = "Mean of the runs"
V3N_STEPS = 3000
ALL = tuple(METHODS)


@dataclass(frozen=True)
class Validation:
    """`runs` holds the scores of each (method, run); `maps`, each cell's `rmspe` and `coverage`.

    `worst_predictions` keeps each method's predictions of its three worst runs.
    """

    runs: pd.DataFrame
    maps: xr.Dataset
    folds: pd.Series
    seconds: pd.Series
    worst_predictions: dict[str, xr.Dataset]

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Each method's scores, best first. `explained` is 1 - its MSE / the baseline's."""
        scores = self.runs.groupby("method").apply(pooled).sort_values("rmspe")
        scores["explained"] = 1 - (scores["rmspe"] / scores["rmspe"][BASELINE]) ** 2
        return scores.assign(seconds=self.seconds)

    @property
    def best(self) -> str:
        """The emulator with the lowest RMSPE."""
        return str(self.scores.index.drop(BASELINE)[0])

    def worst_runs(self, count: int = 5, method: str | None = None) -> pd.DataFrame:
        return self.runs.loc[method or self.best].nlargest(count, "rmspe")

    def __repr__(self) -> str:
        return self.scores.to_string(float_format="{:.3g}".format)

    def _repr_html_(self) -> str:
        return self.scores.to_html(float_format="{:.3g}".format)


def named_emulators(methods: Sequence[str], seed: int = 0) -> dict[str, Emulator]:
    """Each method at its defaults, except that V3N gets a shorter budget for its many refits."""
    emulators = {}
    for method in methods:
        check_choice("method", method, METHODS)
        settings: dict[str, Any] = {"steps": V3N_STEPS} if method == "v3n" else {}
        name = METHODS[method].__name__ + (f" ({V3N_STEPS:,} steps)" if settings else "")
        emulators[name] = METHODS[method](seed=seed, **settings)
    return emulators


def validate(
    ensemble: Ensemble,
    methods: Sequence[str] | Mapping[str, Emulator] = ALL,
    *,
    folds: int = 5,
    groups: Any = None,
    seed: int = 0,
    client: cluster.Client | None = None,
) -> Validation:
    """Cross-validate methods, given by name or as {label: emulator}, beside a plain baseline.

    `groups` has a label for each run; runs with one label are held out together. By default
    they are the ensemble's own groups or, if it has none, the near twins in its design. With a
    Dask `client`, the fits run on its cluster.
    """
    methods = [methods] if isinstance(methods, str) else methods
    emulators = methods if isinstance(methods, Mapping) else named_emulators(methods, seed)
    if not ensemble.varying.any():
        raise V3NError("The output is the same in every run, so there is nothing to validate.")
    fold_of = _folds(ensemble, folds, groups, np.random.default_rng(seed))
    emulators = {**emulators, BASELINE: _MeanOfRuns()}
    masks = [fold_of == fold for fold in np.unique(fold_of)]
    tasks = [(emulator, ensemble, held) for emulator in emulators.values() for held in masks]
    if client is None:
        trials = [_trial(*task) for task in track(tasks, "Validating")]
    else:
        done = dict(cluster.results(client, _trial, tasks, "Validating"))
        trials = [done[number] for number in range(len(tasks))]
    by_method = {
        name: trials[part]
        for name, part in zip(emulators, chunks(len(tasks), 1, len(masks)), strict=True)
    }
    sums = [np.sum([trial.sums for trial in own], axis=0) for own in by_method.values()]
    squares, coverage = np.swapaxes(sums, 0, 1) / len(ensemble)
    coverage[:, ~ensemble.varying] = np.nan
    maps = {"rmspe": ensemble.grid.label(np.sqrt(squares), "emulator")}
    maps["coverage"] = ensemble.grid.label(coverage, "emulator").drop_attrs(deep=False)
    runs = {name: pd.concat([trial.runs for trial in own]) for name, own in by_method.items()}
    return Validation(
        pd.concat(runs, names=["method"]),
        xr.Dataset(maps, {"emulator": list(emulators)}),
        pd.Series(fold_of, ensemble.parameters.index),
        pd.Series({name: np.mean([t.seconds for t in own]) for name, own in by_method.items()}),
        {name: _worst(own, runs[name]) for name, own in by_method.items()},
    )


class _Trial(NamedTuple):
    """One method on one fold. `sums` adds up each cell's squared errors, and its hits."""

    runs: pd.DataFrame
    sums: Array
    worst: xr.Dataset
    seconds: float


def _trial(emulator: Emulator, ensemble: Ensemble, held: Array) -> _Trial:
    test, start = ensemble.take(np.flatnonzero(held)), time.perf_counter()
    prediction = _held_out(emulator, ensemble, held)
    seconds = time.perf_counter() - start
    runs, truth = run_scores(prediction, test, varying=ensemble.varying), test.values
    mean, lower, upper = (test.grid.cells(prediction[k], k) for k in ("mean", "lower", "upper"))
    squares, covered = (mean - truth.astype(float)) ** 2, (lower <= truth) & (truth <= upper)
    worst = prediction.isel(run=np.argsort(-runs["rmspe"].to_numpy())[:3])
    return _Trial(runs, np.array([squares.sum(axis=0), covered.sum(axis=0)]), worst, seconds)


def _worst(trials: list[_Trial], runs: pd.DataFrame) -> xr.Dataset:
    fields = xr.concat([t.worst for t in trials], "run", coords="minimal", compat="override")
    return fields.isel(run=np.argsort(-runs["rmspe"].loc[fields["run"].values].to_numpy())[:3])


def _held_out(emulator: Emulator, ensemble: Ensemble, held: Array) -> xr.Dataset:
    """The prediction of the runs where `held` is true, by a fresh fit to the others."""
    with warnings.catch_warnings(action="ignore", category=V3NWarning):
        fitted = replace(emulator).fit(ensemble.take(np.flatnonzero(~held)))
        # The held-out runs may be the only ones to move a parameter, or to take it to zero.
        space = fitted.fitted.space
        points = ensemble.parameters[held][space.names]
        floors = pd.Series(np.where(space.logarithmic, space.low, -np.inf), space.names)
        return fitted.predict(points.mask((points <= 0) & (floors > 0), floors, axis=1))


def _folds(ensemble: Ensemble, folds: int, groups: Any, rng: np.random.Generator) -> Array:
    if folds < 2:
        raise V3NError(f"folds cannot be {folds}. Ask for 2 or more.")
    groups = ensemble.groups if groups is None else groups
    if groups is None:
        space = ParameterSpace.of(ensemble.parameters)
        groups = near_twin_groups(space.theta(ensemble.parameters), rng, folds)
    elif isinstance(groups, pd.Series) and ensemble.parameters.index.isin(groups.index).all():
        groups = groups[ensemble.parameters.index]
    labels = pd.factorize(np.asarray(groups))[0]
    if len(labels) != len(ensemble) or labels.min() < 0 or labels.max() < 1:
        raise V3NError(f"Give each of the {len(ensemble)} runs a group, with two or more groups.")
    fold_of = assign_folds(labels, folds, rng)
    if (left := len(ensemble) - np.bincount(fold_of).max()) < MIN_RUNS:
        raise V3NError(
            f"A fold leaves {left} runs to learn from, and {MIN_RUNS} are needed. "
            "Add runs, or use more folds or smaller groups."
        )
    return fold_of


@dataclass(kw_only=True, eq=False, repr=False)
class _MeanOfRuns(Emulator):
    method = "mean"

    def _fit(self, training: Training) -> State:
        return {"outputs": training.outputs}

    def _predictor(self, state: State) -> Predictor:
        return _Spread(state["outputs"].astype(float))


class _Spread(Predictor):
    def __init__(self, Y: Array) -> None:
        self.Y = Y

    def moments(self, theta: Array) -> tuple[Array, Array]:
        ones = np.ones((len(theta), 1))
        return ones * self.Y.mean(axis=0), ones * self.Y.std(axis=0, ddof=1)

    @cached_property
    def patterns(self) -> Array:
        return unit_columns(self.Y - self.Y.mean(axis=0))
