"""The interface that all emulators share: labelled data in, labelled data out."""

import html
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import xarray as xr
from scipy.spatial import cKDTree
from scipy.special import ndtri

from v3n.arrays import Array, chunks
from v3n.emulators import bounds as field_bounds
from v3n.emulators.predictor import Predictor, State, Training, nested, prefixed
from v3n.ensembles.ensemble import MAX_VALUES, Ensemble
from v3n.ensembles.geometry import Geometry
from v3n.ensembles.grid import Grid
from v3n.ensembles.parameters import ParameterSpace, Points, as_table, id_column, with_run_ids
from v3n.errors import V3NError, listed, warn
from v3n.files import models, netcdf
from v3n.files.writing import PathLike
from v3n.threads import in_threads

MIN_RUNS = 6


@dataclass(frozen=True)
class Fitted:
    """All that a fit learns. `baseline` holds each active cell's value where it is constant."""

    space: ParameterSpace
    grid: Grid
    theta: Array
    baseline: Array
    varying: Array
    bounds: tuple[float, float]
    state: State

    @cached_property
    def background(self) -> Array:
        """The flat field: constants where it is constant, and NaN where it is masked."""
        return self.grid.label(self.baseline).values.ravel()

    @cached_property
    def columns(self) -> Array | slice:
        """Where the varying cells stand in the flat field."""
        columns = self.grid.active[self.varying]
        return slice(None) if len(columns) == self.grid.mask.size else columns

    def batches(self, points: int) -> list[slice]:
        """Few enough points at once to bound the memory, and enough for fast matrix products."""
        return list(
            chunks(
                points, 1, int(np.clip(2**18 // max(len(self.varying), self.theta.size), 16, 2048))
            )
        )

    @cached_property
    def spacing(self) -> float:
        """The typical distance between runs, over which errors stay alike."""
        distinct = np.unique(self.theta, axis=0)
        return float(np.median(cKDTree(distinct).query(distinct, [2])[0]))


@dataclass(kw_only=True, eq=False, repr=False)
class Emulator(ABC):
    """`bounds` is "auto" (those that the runs show), None, or (low, high) with None for open."""

    method: ClassVar[str]

    seed: int = 0
    bounds: field_bounds.Bounds = "auto"

    @abstractmethod
    def _fit(self, training: Training) -> State:
        """Learn the arrays that `_predictor` needs."""

    @abstractmethod
    def _predictor(self, state: State) -> Predictor: ...

    def fit(self, ensemble: Ensemble) -> Self:
        """Learn from an ensemble, and return the emulator itself."""
        if not isinstance(ensemble, Ensemble):
            raise V3NError(
                "fit takes an Ensemble. Make one with v3n.open_ensemble or v3n.Ensemble."
            )
        if not (isinstance(self.seed, int | np.integer) and self.seed >= 0):
            raise V3NError(f"seed cannot be {self.seed!r}. Give a whole number, 0 or more.")
        _check_runs(len(ensemble.parameters.drop_duplicates()))
        space = ParameterSpace.of(ensemble.parameters)
        if space.fixed:
            warn(f"Set aside parameters that never vary: {listed(space.fixed)}.")
        theta = space.theta(ensemble.parameters)
        values, varying = ensemble.values, ensemble.varying
        bounds = field_bounds.resolve(self.bounds, values, ensemble.grid.units)
        runs = _without_repeats(theta, values)
        _check_runs(len(runs))
        state = {}
        if varying.any():
            geometry = Geometry.of(ensemble.grid, np.flatnonzero(varying))
            outputs = values[np.ix_(runs, varying)]
            groups = None if ensemble.groups is None else pd.factorize(ensemble.groups)[0][runs]
            state = self._fit(Training(theta[runs], space.spans, outputs, geometry, bounds, groups))
        # In the layout that a loaded model has, so that both round alike.
        state = {name: np.asarray(array, order="C") for name, array in state.items()}
        baseline = values[0].copy()
        return self._adopt(
            Fitted(space, ensemble.grid, theta[runs], baseline, varying, bounds, state)
        )

    def _adopt(self, fitted: Fitted) -> Self:
        self._fitted = fitted
        self.predictor = self._predictor(fitted.state) if fitted.state else _NothingVaries()
        return self

    @property
    def fitted(self) -> Fitted:
        if not hasattr(self, "_fitted"):
            raise V3NError("This emulator has not been fitted. Call fit(ensemble) first.")
        return self._fitted

    def predict(self, points: Points, *, level: float = 0.95) -> xr.Dataset:
        """`mean`, `sd`, and the interval `lower` to `upper`, each with dims (run, *grid)."""
        check_level(level)
        theta, labels = self._locate(points)
        fitted = self.fitted
        reach = self.predictor.multiple(ndtri(0.5 + level / 2))
        result = self._blank(4, len(theta))
        result[1] -= result[1]  # No spread on constant cells, and still NaN on masked ones

        def fill(rows: slice) -> None:
            mean, sd = self.predictor.moments(theta[rows])
            result[1][rows, fitted.columns] = sd
            for i, value in [(0, mean), (2, mean - reach * sd), (3, mean + reach * sd)]:
                result[i][rows, fitted.columns] = value.clip(*fitted.bounds)

        in_threads(fill, fitted.batches(len(theta)), "Predicting")
        name = fitted.grid.mask.attrs.get("long_name", fitted.grid.mask.name)
        meanings = {
            "mean": f"predicted {name}",
            "sd": f"standard deviation of predicted {name}",
            "lower": f"lower end of the {100 * level:g}% interval of {name}",
            "upper": f"upper end of the {100 * level:g}% interval of {name}",
        }
        variables = {}
        for (key, meaning), values in zip(meanings.items(), result, strict=True):
            variables[key] = fitted.grid.variable(values, "run")
            variables[key].attrs["long_name"] = meaning
            if key != "mean":
                variables[key].attrs.pop("standard_name", None)
        attributes = {"Conventions": "CF-1.11", "source": f"v3n {type(self).__name__} emulator"}
        attributes |= {"variable": str(fitted.grid.mask.name)}
        return xr.Dataset(variables, labels, {**attributes, "level": level})

    def sample(self, points: Points, draws: int = 100, *, seed: int | None = None) -> xr.DataArray:
        """Plausible fields, with dims (draw, run, *grid). Errors are coherent in space and in θ."""
        if draws < 1:
            raise V3NError(f"draws cannot be {draws}. Ask for 1 or more.")
        theta, labels = self._locate(points)
        fitted, patterns = self.fitted, self.predictor.patterns
        result = self._blank(draws, len(theta))
        root = np.random.SeedSequence(self.seed if seed is None else seed)
        streams = root.spawn(draws)
        features = _random_features(fitted, np.random.default_rng(root))
        for rows in fitted.batches(len(theta)):
            distinct, which = np.unique(theta[rows], axis=0, return_inverse=True)
            (mean, sd), basis = self.predictor.moments(distinct), features(distinct)
            shape = (basis.shape[1], len(patterns))
            for part in chunks(draws, mean.size):
                noise = [basis @ np.random.default_rng(s).normal(size=shape) for s in streams[part]]
                scores = (np.concatenate(noise) @ patterns).reshape(len(noise), *mean.shape)
                fields = (mean + sd * self.predictor.multiple(scores)).clip(*fitted.bounds)
                result[part, rows, fitted.columns] = fields[:, which]
        variable = fitted.grid.variable(result, "draw", "run")
        return xr.DataArray(variable, labels, name=fitted.grid.mask.name)

    def save(self, path: PathLike) -> None:
        """Write a self-contained model file that `v3n.load` reads."""
        fitted = self.fitted
        header: dict[str, Any] = {
            "method": self.method,
            "settings": asdict(self),
            "space": asdict(fitted.space),
        }
        grid = netcdf.to_bytes(fitted.grid.mask.to_dataset(name="mask"))
        header["variable"] = fitted.grid.mask.name
        arrays = {
            "grid": np.frombuffer(grid, np.uint8),
            "theta": fitted.theta,
            "baseline": fitted.baseline,
            "varying": fitted.varying,
            "bounds": np.array(fitted.bounds),
        }
        models.write(path, header, arrays | prefixed(fitted.state, "state"))

    @classmethod
    def restore(cls, header: dict[str, Any], arrays: dict[str, Array]) -> Self:
        """The inverse of `save`, given the file's contents."""
        settings: dict[str, Any] = {
            k: tuple(v) if isinstance(v, list) else v for k, v in header["settings"].items()
        }
        (mask,) = netcdf.from_bytes(arrays["grid"].tobytes()).values()
        fitted = Fitted(
            ParameterSpace(**header["space"]),
            Grid(mask.rename(header["variable"])),
            arrays["theta"],
            arrays["baseline"],
            arrays["varying"],
            tuple(arrays["bounds"].tolist()),
            nested(arrays, "state"),
        )
        return cls(**settings)._adopt(fitted)

    def __repr__(self) -> str:
        changed = [f for f in fields(self) if getattr(self, f.name) != f.default]
        settings = ", ".join(f"{f.name}={getattr(self, f.name)!r}" for f in changed)
        title = f"{type(self).__name__}({settings})"
        if not hasattr(self, "_fitted"):
            return f"{title}, not fitted"
        space, (low, high) = self.fitted.space, self.fitted.bounds
        ranges = (
            f"{name} {a:.4g} to {b:.4g}{' (log scale)' * log}"
            for name, a, b, log in zip(
                space.names, space.low, space.high, space.logarithmic, strict=True
            )
        )
        lines = [
            f"{title}, fitted to {len(self.fitted.theta)} runs of {self.fitted.grid}",
            f"Parameters: {listed(ranges, 30)}",
        ]
        if np.isfinite([low, high]).any():
            lines.append(f"Predictions are kept within [{low:g}, {high:g}]")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return "<p>" + html.escape(repr(self)).replace("\n", "<br>") + "</p>"

    def _locate(self, points: Points) -> tuple[Array, xr.Coordinates]:
        """The points in the unit cube, and the coordinates that label a result at them."""
        space, mask = self.fitted.space, self.fitted.grid.mask
        table = as_table(points.parameters if isinstance(points, Ensemble) else points)
        values = space.values(table)
        if (name := id_column(table)) and name not in space.names and table.index.name != "run":
            table = with_run_ids(table, name)
        ids = (
            pd.RangeIndex(len(table)) if table.index.name == "line" else table.index.to_flat_index()
        )
        taken = {"run", "draw", "mean", "sd", "lower", "upper", *mask.coords, *mask.dims}
        labels: dict[str, Any] = {"run": np.asarray(ids)}
        for name, column in zip(space.names, values.T, strict=True):
            labels[f"parameter_{name}" if name in taken else name] = ("run", column)
        return space.to_unit(values), mask.coords.assign(labels)

    def _blank(self, copies: int, points: int) -> Array:
        background = self.fitted.background
        if copies * points * len(background) > MAX_VALUES:
            raise V3NError(
                f"The result would hold {copies * points * len(background):,} values, and the "
                f"limit is {MAX_VALUES:,}. Ask for fewer points or draws at a time."
            )
        return np.tile(background, (copies, points, 1))


class _NothingVaries(Predictor):
    patterns = np.zeros((1, 0))

    def moments(self, theta: Array) -> tuple[Array, Array]:
        return np.zeros((len(theta), 0)), np.zeros((len(theta), 0))


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise V3NError(f"level cannot be {level}. Give a probability, such as 0.95.")


def _check_runs(runs: int) -> None:
    if runs < MIN_RUNS:
        raise V3NError(f"At least {MIN_RUNS} distinct runs are needed, not {runs}. Add more runs.")


def twins(theta: Array) -> Array:
    """Pairs (i, j), with i < j, of runs at the same parameters."""
    return cKDTree(theta).query_pairs(1e-8, output_type="ndarray")


def _without_repeats(theta: Array, values: Array) -> Array:
    """The runs to learn from, in an order that does not depend on the order given."""
    spread = np.ptp(values, axis=0)
    repeats = {j for i, j in twins(theta) if (np.abs(values[i] - values[j]) <= 1e-6 * spread).all()}
    order = np.lexsort((values.sum(axis=1), *theta.round(9).T[::-1]))
    return np.array([run for run in order if run not in repeats])


def _random_features(fitted: Fitted, rng: np.random.Generator) -> Callable[[Array], Array]:
    """Unit vectors φ(θ), so that φ(θ)·noise is a smooth process with standard normal margins."""
    frequencies = rng.normal(size=(fitted.theta.shape[1], 32)) * 1.5 / fitted.spacing

    def features(theta: Array) -> Array:
        phase = theta @ frequencies
        return np.hstack([np.cos(phase), np.sin(phase)]) / np.sqrt(phase.shape[1])

    return features
