"""The interface that all emulators share: labelled data in, labelled data out."""

import html
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import xarray as xr

from v3n.emulators import bounds as field_bounds
from v3n.emulators import fields as flat_fields
from v3n.emulators.fitted import Fitted
from v3n.emulators.predictor import Predictor, State, Training, nested, prefixed
from v3n.emulators.repeats import without_repeats
from v3n.ensembles import blocks
from v3n.ensembles.ensemble import Ensemble
from v3n.ensembles.geometry import Geometry
from v3n.ensembles.grid import Grid
from v3n.ensembles.parameters import Points, as_table, id_column, with_run_ids
from v3n.ensembles.space import ParameterSpace
from v3n.files import models, netcdf
from v3n.files.writing import PathLike
from v3n.support.arrays import Array, Matrix, is_lazy
from v3n.support.errors import V3NError, listed, warn
from v3n.support.threads import one_thread

MIN_RUNS = 6
MAX_RESULT = 2_000_000_000

Maker = Callable[[Fitted, Predictor, Array], Array]


@dataclass(kw_only=True, eq=False, repr=False)
class Emulator(ABC):
    """What all emulators share.

    `bounds` is "auto" (those that the runs show), None, or (low, high) with None for open.
    """

    method: ClassVar[str]
    cellwise: ClassVar[bool] = False  # Whether a cell's prediction needs only its own outputs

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
        Y, varying, extremes = ensemble.matrix, ensemble.varying, ensemble.extremes
        bounds = field_bounds.resolve(self.bounds, extremes, ensemble.grid.units)
        runs = without_repeats(theta, Y)
        _check_runs(len(runs))
        state = {}
        if varying.any():
            geometry = partial(Geometry.of, ensemble.grid, np.flatnonzero(varying))
            outputs = blocks.select(Y, varying, runs)
            outputs = outputs if self.cellwise else blocks.loaded(outputs)
            groups = None if ensemble.groups is None else pd.factorize(ensemble.groups)[0][runs]
            training = Training(theta[runs], space.spans, outputs, geometry, bounds, groups)
            with one_thread():
                state = self._fit(training)
        baseline = extremes[0].copy()
        return self._adopt(
            Fitted(space, ensemble.grid, theta[runs], baseline, varying, bounds, state)
        )

    def _adopt(self, fitted: Fitted) -> Self:
        # Fitted and loaded models get one layout, so that both round alike.
        state = {
            name: array if is_lazy(array) and self.cellwise else blocks.loaded(array)
            for name, array in fitted.state.items()
        }
        self._fitted = replace(fitted, state=state)
        self._settings = replace(self)  # Later changes to the fields must not reach this fit.
        self._prepared: Predictor | None = None
        self._preparing = threading.Lock()
        return self

    @property
    def predictor(self) -> Predictor:
        """Prepared on first use. This brings a lazy fit into memory."""
        state = self.fitted.state
        with self._preparing:
            if self._prepared is None:
                loaded = {name: blocks.loaded(array) for name, array in state.items()}
                with one_thread():
                    self._prepared = (
                        self._settings._predictor(loaded) if state else _NothingVaries()
                    )
            return self._prepared

    def __getstate__(self) -> dict[str, Any]:
        """A copy, such as one sent to a worker, prepares its own predictor."""
        return {k: v for k, v in vars(self).items() if k not in {"_prepared", "_preparing"}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _prepared=None, _preparing=threading.Lock())

    @property
    def fitted(self) -> Fitted:
        if not hasattr(self, "_fitted"):
            raise V3NError("This emulator has not been fitted. Call fit(ensemble) first.")
        return self._fitted

    def predict(self, points: Points, *, level: float = 0.95, lazy: bool = False) -> xr.Dataset:
        """`mean`, `sd`, and the interval `lower` to `upper`, each with dims `(run, *grid)`.

        With `lazy` they are Dask arrays, which `to_netcdf` and `to_zarr` write chunk by chunk.
        """
        check_level(level)
        (theta, labels), fitted = self._locate(points), self.fitted
        result = self._fields(partial(flat_fields.intervals, level=level), theta, 4, lazy)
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

    def sample(
        self, points: Points, draws: int = 100, *, seed: int | None = None, lazy: bool = False
    ) -> xr.DataArray:
        """Plausible fields, with dims `(draw, run, *grid)`. Errors are coherent in space and θ."""
        if draws < 1:
            raise V3NError(f"draws cannot be {draws}. Ask for 1 or more.")
        (theta, labels), grid = self._locate(points), self.fitted.grid
        make = partial(flat_fields.draws, count=draws, seed=self.seed if seed is None else seed)
        result = self._fields(make, theta, draws, lazy)
        return xr.DataArray(grid.variable(result, "draw", "run"), labels, name=grid.mask.name)

    def _fields(self, make: Maker, theta: Array, copies: int, lazy: bool) -> Matrix:
        """What `make` gives, as (copies, points, *grid)."""
        fitted, mask = self.fitted, self.fitted.grid.mask
        if not lazy and (size := copies * len(theta) * mask.size) > MAX_RESULT:
            raise V3NError(
                f"The result would hold {size:,} values, and the limit in memory is "
                f"{MAX_RESULT:,}. Ask for fewer points or draws, or for lazy=True."
            )
        in_parts = fitted.lazy and self._prepared is None
        if not (lazy or in_parts):
            return self._made(make, theta).reshape(copies, len(theta), *mask.shape)
        from v3n.emulators.lazy import by_cells, by_points

        if in_parts:
            result = by_cells(partial(self._settings._part_maker, make), fitted, theta, copies)
            return result if lazy else blocks.loaded(result, "Predicting")
        snapshot = replace(self)  # A later fit must not change a result that is still to come.
        vars(snapshot).update(vars(self))
        return by_points(partial(snapshot._made, make), fitted, theta, copies)

    def _made(self, make: Maker, theta: Array) -> Array:
        return make(self.fitted, self.predictor, theta)

    def _part_maker(self, make: Maker, part: Fitted) -> Callable[[Array], Array]:
        return partial(replace(self)._adopt(part)._made, make)

    def save(self, path: PathLike) -> None:
        """Write a self-contained model file that `v3n.load` reads."""
        fitted = self.fitted
        header: dict[str, Any] = {
            "method": self.method,
            "settings": asdict(self._settings),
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
        space, grid = self.fitted.space, self.fitted.grid
        table = as_table(points.parameters if isinstance(points, Ensemble) else points)
        values = space.values(table)
        if (name := id_column(table)) and name not in space.names and table.index.name != "run":
            table = with_run_ids(table, name)
        ids = (
            pd.RangeIndex(len(table)) if table.index.name == "line" else table.index.to_flat_index()
        )
        taken = {"run", "draw", "mean", "sd", "lower", "upper", *grid.mask.coords, *grid.mask.dims}
        labels: dict[str, Any] = {"run": np.asarray(ids)}
        for name, column in zip(space.names, values.T, strict=True):
            labels[f"parameter_{name}" if name in taken else name] = ("run", column)
        return space.to_unit(values), grid.coordinates(labels)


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
