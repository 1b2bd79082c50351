"""Fits and their test scores, cached by data, settings and code."""

import ast
import hashlib
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock

from v3n.arrays import chunks
from v3n.emulators.base import Emulator
from v3n.emulators.registry import load
from v3n.ensembles.ensemble import Ensemble
from v3n.files.writing import atomic
from v3n.scores import pooled, run_scores
from v3n.threads import in_threads

Split = tuple[Ensemble, Ensemble]


@cache
def _code_digest(method: str) -> str:
    """A digest of the code that a method's results depend on, blind to comments and layout."""
    package = Path(__file__).parent.parent
    folders = ["neighbours"] if method == "v3n" else ["gaussian", "plus"]
    patterns = ["arrays", "scores", "files/models", "ensembles/*", "emulators/*"]
    patterns += [f"emulators/{folder}/*" for folder in folders]
    files = sorted(file for pattern in patterns for file in package.glob(f"{pattern}.py"))
    trees = [ast.dump(ast.parse(file.read_bytes())) for file in files]
    return hashlib.sha256(
        repr([trees, version("numpy"), version("scipy"), version("keras")]).encode()
    ).hexdigest()


def cache_path(settings: object, method: str, *ensembles: Ensemble) -> Path:
    """Where the result of these settings, by this method's code, on these data is kept."""
    digest = hashlib.sha256(repr([settings, method, _code_digest(method)]).encode())
    for ensemble in ensembles:
        digest.update(ensemble.parameters.to_csv().encode())
        digest.update(repr(ensemble.grid.mask.to_dict(data="list")).encode())
        digest.update(np.ascontiguousarray(ensemble.values).data)
    folder = Path(os.environ.get("V3N_CACHE_DIR", "_build/cache"))
    folder.mkdir(parents=True, exist_ok=True)
    return folder / digest.hexdigest()[:24]


def fitted(emulator: Emulator, train: Ensemble) -> Emulator:
    """The emulator fitted to `train`, from the cache where it is there."""
    path = cache_path(asdict(emulator), emulator.method, train).with_suffix(".v3n")
    if path.exists():
        return load(path)
    emulator = replace(emulator).fit(train)
    emulator.save(path)
    return emulator


def _test_scores(emulator: Emulator, train: Ensemble, test: Ensemble) -> pd.DataFrame:
    path = cache_path(asdict(emulator), emulator.method, train, test).with_suffix(".csv")
    with FileLock(path.with_suffix(".lock")):  # The same trial may be asked for twice at once.
        if not path.exists():
            emulator = fitted(emulator, train)
            parts = (test.take(runs) for runs in chunks(len(test), test.grid.mask.size))
            scores = [
                run_scores(emulator.predict(p.parameters), p, varying=train.varying) for p in parts
            ]
            with atomic(path) as scratch:
                pd.concat(scores).to_csv(scratch, index=False)
    return pd.read_csv(path).set_axis(test.parameters.index)


@dataclass(frozen=True)
class Comparison:
    """Each emulator on each case, for each seed. `cases` maps a name to {seed: split}."""

    emulators: Mapping[str, Emulator]
    cases: Mapping[str, Mapping[int, Split]]

    @cached_property
    def runs(self) -> pd.DataFrame:
        """The scores of each (case, method, seed, run)."""
        keys = [(c, m, seed) for c in self.cases for m in self.emulators for seed in self.cases[c]]

        def run(key: tuple[str, str, int]) -> pd.DataFrame:
            case, method, seed = key
            return _test_scores(replace(self.emulators[method], seed=seed), *self.cases[case][seed])

        return pd.concat(
            in_threads(run, keys, "Fitting"), keys=keys, names=["case", "method", "seed"]
        )

    @cached_property
    def by_seed(self) -> pd.DataFrame:
        return self.runs.groupby(["case", "method", "seed"], sort=False).apply(pooled)

    @property
    def scores(self) -> pd.DataFrame:
        """The mean over seeds, for each (case, method)."""
        return self.by_seed.groupby(["case", "method"], sort=False).mean()

    def seeds(self, score: str, case: str) -> pd.DataFrame:
        """One score on one case, with a row for each seed and a column for each method."""
        return self.by_seed[score].xs(case).unstack("method")[list(self.emulators)]

    def errors(self, case: str) -> pd.Series:
        """The RMSPE of each (method, seed, run)."""
        return self.runs["rmspe"].xs(case)

    def split(self, case: str) -> Split:
        """The first seed's split."""
        return next(iter(self.cases[case].values()))

    def fitted(self, case: str, *methods: str) -> dict[str, Emulator]:
        """The first seed's fitted emulators."""
        seed, train = next(iter(self.cases[case])), self.split(case)[0]
        return {
            m: fitted(replace(self.emulators[m], seed=seed), train)
            for m in methods or self.emulators
        }
