"""An emulator packed into a page: its fields at every setting of some sliders, compressed."""

import base64
import gzip
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.colors import Colormap

from v3n.emulators.base import Emulator
from v3n.support.arrays import Array, chunks

RANKS = {"mean": 320, "sd": 80}


@dataclass(frozen=True)
class Packed:
    """Fields ≈ `centre` + (`scores` × `scales`) @ `patterns`, where both factors are integers.

    `rms` and `worst` are the errors of that, over all settings and the cells that vary.
    """

    centre: Array
    scores: Array
    scales: Array
    patterns: Array
    rms: float
    worst: float


class _Packer:
    """Principal components of a sample of the fields, rounded so that they compress well."""

    def __init__(self, sample: Array, rank: int) -> None:
        self.centre = sample.mean(axis=0).astype("f4")
        centred = (sample - self.centre).astype(float)
        squares, runs = np.linalg.eigh(centred @ centred.T)
        keep = np.flatnonzero(squares > 1e-10 * squares[-1])[::-1][:rank]
        # Each pattern has the size that its component has in the field, so one step suits all.
        patterns = runs[:, keep].T @ centred / np.sqrt(len(sample))
        step = np.abs(patterns).max() / 4000
        self.patterns = np.round(patterns / step).astype("<i2")
        self.inverse = np.linalg.pinv(self.patterns.astype(float)).astype("f4")
        lengths = np.linalg.norm(self.patterns.astype(float), axis=1).clip(1)
        self.scales = (step * lengths[0] / 2000 / lengths).astype("f4")
        self.scores: list[Array] = []
        self.errors: list[tuple[float, float]] = []

    def add(self, fields: Array) -> None:
        scores = np.round((fields - self.centre) @ self.inverse / self.scales).clip(-32767, 32767)
        unpacked = self.centre + (scores * self.scales).astype("f4") @ self.patterns.astype("f4")
        error = np.abs(unpacked.clip(0) - fields)
        self.scores.append(scores.astype("<i2"))
        self.errors.append((np.sum(error**2, dtype=float), error.max()))

    def packed(self) -> Packed:
        scores, (squares, worst) = np.vstack(self.scores), np.transpose(self.errors)
        rms = np.sqrt(squares.sum() / (len(scores) * len(self.centre)))
        return Packed(self.centre, scores, self.scales, self.patterns, rms, worst.max())


class Explorer:
    """For a map that is never negative. `total` gives one number for each of (run, y, x) fields."""

    def __init__(
        self, emulator: Emulator, total: Callable[[xr.DataArray], Any], stops: int, seed: int = 0
    ) -> None:
        self.emulator, space = emulator, emulator.fitted.space
        self.stops = space.from_unit(np.tile(np.linspace(0, 1, stops)[:, None], len(space.names))).T
        grid = pd.MultiIndex.from_product(list(self.stops), names=space.names)
        self.settings = grid.to_frame(index=False)
        chosen = self.settings.sample(min(700, len(self.settings)), random_state=seed)
        sample = [fields for _, fields in self._predicted(chosen)]
        packers = {
            name: _Packer(np.vstack([fields[name] for fields in sample]), rank)
            for name, rank in RANKS.items()
        }
        self.ceilings = {
            name: float(np.quantile(np.vstack([fields[name] for fields in sample]), 0.995))
            for name in RANKS
        }
        totals = []
        for mean, fields in self._predicted(self.settings):
            totals.append(np.asarray(total(mean)))
            for name, packer in packers.items():
                packer.add(fields[name])
        self.totals = np.concatenate(totals)
        self.packed = {name: packer.packed() for name, packer in packers.items()}

    def _predicted(self, points: pd.DataFrame) -> Iterator[tuple[xr.DataArray, dict[str, Array]]]:
        for rows in chunks(len(points), 1, 128):
            field, columns = self.emulator.predict(points[rows]), self.emulator.fitted.columns
            flat = {name: field[name].values.reshape(field.sizes["run"], -1) for name in RANKS}
            yield field["mean"], {name: values[:, columns] for name, values in flat.items()}

    def html(self, maps: Mapping[str, tuple[str, Colormap]], total: str) -> str:
        """`maps` gives "mean" and "sd" a title and colours. `total` names the number."""
        fitted = self.emulator.fitted
        background = {"mean": fitted.background, "sd": 0 * fitted.background}
        data = {
            "shape": fitted.grid.mask.shape,
            "columns": _encoded(fitted.columns, "<i4"),
            "stops": dict(zip(fitted.space.names, self.stops.tolist(), strict=True)),
            "total": {"title": total, "values": _encoded(self.totals, "<f4")},
            "maps": {
                name: {
                    "title": maps[name][0],
                    "colours": maps[name][1](np.linspace(0, 1, 256), bytes=True).tolist(),
                    "ceiling": float(f"{self.ceilings[name]:.2g}"),
                    "background": _encoded(background[name], "<f4"),
                    "centre": _encoded(packed.centre, "<f4"),
                    "scales": _encoded(packed.scales, "<f4"),
                    "scores": _encoded(packed.scores.T, "<i2"),
                    "patterns": _encoded(packed.patterns, "<i2"),
                }
                for name, packed in self.packed.items()
            },
        }
        page = files("v3n.study").joinpath("explorer.html").read_text(encoding="utf-8")
        return page.replace("__DATA__", json.dumps(data).replace("<", "\\u003c"))


def _encoded(values: Array, dtype: str) -> str:
    return base64.b64encode(gzip.compress(values.astype(dtype).tobytes(), 6, mtime=0)).decode()
