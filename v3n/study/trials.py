"""Fits and their test scores, cached by data, settings and code."""

import ast
import hashlib
import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from v3n.emulators.base import Emulator
from v3n.emulators.registry import load
from v3n.ensembles.ensemble import Ensemble
from v3n.files.writing import atomic
from v3n.scores import pooled, run_scores
from v3n.support import cluster
from v3n.support.arrays import chunks
from v3n.support.errors import V3NError, V3NWarning
from v3n.support.threads import in_threads

Split = tuple[Ensemble, Ensemble]


@cache
def _code_digest(method: str) -> str:
    """A digest of the code that a method's results depend on, blind to comments and layout."""
    package = Path(__file__).parent.parent
    folders = ["neighbours"] if method == "v3n" else ["gaussian", "plus"]
    patterns = ["support/arrays", "scores", "files/models", "ensembles/*", "emulators/*"]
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


@dataclass(frozen=True)
class Trial:
    """An emulator's settings, and the runs that it learns from and is tested on."""

    emulator: Emulator
    train: Ensemble
    test: Ensemble

    @cached_property
    def scores_path(self) -> Path:
        settings, method = asdict(self.emulator), self.emulator.method
        return cache_path(settings, method, self.train, self.test).with_suffix(".csv")

    def run_here(self) -> None:
        self._keep(_test_scores(fitted(self.emulator, self.train), self.train, self.test))

    def keep(self, emulator: Emulator, scores: pd.DataFrame) -> None:
        """Cache what a worker sent back. Workers need not share this disk."""
        emulator.save(cache_path(asdict(emulator), emulator.method, self.train).with_suffix(".v3n"))
        self._keep(scores)

    def _keep(self, scores: pd.DataFrame) -> None:
        with atomic(self.scores_path) as scratch:
            scores.to_csv(scratch, index=False)

    def scores(self) -> pd.DataFrame:
        return pd.read_csv(self.scores_path).set_axis(self.test.parameters.index)


def _test_scores(emulator: Emulator, train: Ensemble, test: Ensemble) -> pd.DataFrame:
    parts = (test.take(runs) for runs in chunks(len(test), test.grid.mask.size))
    return pd.concat(
        [run_scores(emulator.predict(p.parameters), p, varying=train.varying) for p in parts]
    )


def _on_worker(
    emulator: Emulator, train: Ensemble, test: Ensemble, digest: str
) -> tuple[Emulator, pd.DataFrame]:
    if digest != _code_digest(emulator.method):
        raise V3NError("A worker has other code or libraries. Install this environment on all.")
    with warnings.catch_warnings(action="ignore", category=V3NWarning):
        emulator = replace(emulator).fit(train)
        return emulator, _test_scores(emulator, train, test)


def _run(trials: Iterable[Trial], client: cluster.Client | None) -> None:
    """Run those that are not in the cache, each once."""
    new = list({t.scores_path: t for t in trials if not t.scores_path.exists()}.values())
    with cluster.connected(client or cluster.build_address() if new else None) as client:
        if client is None:
            in_threads(Trial.run_here, new, "Fitting")
            return
        tasks = [(t.emulator, t.train, t.test, _code_digest(t.emulator.method)) for t in new]
        for number, result in cluster.results(client, _on_worker, tasks, "Fitting"):
            new[number].keep(*result)


@dataclass(frozen=True)
class Comparison:
    """Each emulator on each case, for each seed. `cases` maps a name to {seed: split}."""

    emulators: Mapping[str, Emulator]
    cases: Mapping[str, Mapping[int, Split]]
    client: cluster.Client | None = None

    @cached_property
    def runs(self) -> pd.DataFrame:
        """The scores of each (case, method, seed, run)."""
        trials = {
            (case, method, seed): Trial(replace(emulator, seed=seed), *split)
            for case, splits in self.cases.items()
            for method, emulator in self.emulators.items()
            for seed, split in splits.items()
        }
        _run(trials.values(), self.client)
        scores = {key: trial.scores() for key, trial in trials.items()}
        return pd.concat(scores, names=["case", "method", "seed"])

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
