"""What the pages of a report share: the ensemble, its cross-validation, and the verdict."""

import os
import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from v3n.books import page
from v3n.books.cache import kept
from v3n.emulators.base import Emulator
from v3n.ensembles.ensemble import Ensemble
from v3n.ensembles.reading import expand, open_ensemble
from v3n.support import cluster
from v3n.support.errors import V3NWarning
from v3n.validation import Validation, named_emulators, validate


@dataclass
class Report:
    files: list[str]
    design: str | None
    var: str | None
    groups: str | None
    methods: list[str]
    folds: int
    seed: int

    def __post_init__(self) -> None:
        warnings.simplefilter("ignore", V3NWarning)  # The pages show the ensemble's notes.
        page.begin()

    @cached_property
    def ensemble(self) -> Ensemble:
        return open_ensemble(self.files, design=self.design, var=self.var, groups=self.groups)

    @cached_property
    def validation(self) -> Validation:
        def compute() -> Validation:
            with cluster.connected(cluster.build_address()) as client:
                return validate(
                    self.ensemble, self.methods, folds=self.folds, seed=self.seed, client=client
                )

        return kept("validation", compute)

    @property
    def best_method(self) -> str:
        return named_emulators(self.methods)[self.validation.best].method

    @cached_property
    def emulator(self) -> Emulator:
        """The best method, fitted to all the runs."""
        return named_emulators(self.methods, self.seed)[self.validation.best].fit(self.ensemble)

    def verdict(self) -> list[str]:
        validation, runs = self.validation, len(self.ensemble)
        scores, by_run = (
            validation.scores.loc[validation.best],
            validation.runs.loc[validation.best],
        )
        explained, coverage = scores["explained"], scores["coverage"]
        # Cells of one run miss together, so the runs, not the cells, set the uncertainty.
        margin = 2 * by_run["coverage"].std() / np.sqrt(runs)
        holds = coverage >= 0.92 or (coverage >= 0.85 and coverage + margin >= 0.95)
        if explained < 0.5:
            answer = (
                "No. The emulator misses most of the difference between the runs. "
                "Add runs, narrow the ranges, or average out the simulator's noise."
            )
        elif not holds:
            answer = "With care. Its error bars are too narrow. Add runs near the worst ones."
        elif explained < 0.9:
            answer = "With care. Its errors are large, though its error bars allow for them."
        else:
            answer = "Yes. The emulator is accurate, and its error bars hold."
        units = self.ensemble.grid.units
        error = page.number(scores["rmspe"]) + (f" {units}" if units not in ("", "1") else "")
        share = "over 99.9%" if explained > 0.999 else f"{max(explained, 0):.1%}"
        worst = validation.worst_runs(1)["rmspe"]
        return [
            answer,
            f"The best method is {validation.best}. On runs that it had not seen, its typical "
            f"error is {error}, and it explains {share} of the variance between the runs.",
            f"Its 95% intervals covered {coverage:.1%} of the values, give or take "
            f"{100 * margin:.1f} points.",
            f"Its worst run, {worst.index[0]}, has an error of {page.number(worst.iloc[0])}; the "
            f"median run has {page.number(by_run['rmspe'].median())}.",
        ]

    def fit_command(self) -> list[str]:
        """The command that fits the best method. A whole folder of runs is named as such."""
        files, folder = self.files, Path(self.files[0]).parent
        if (
            len(files) > 1
            and Path(files[0]).suffix == ".nc"
            and set(expand(folder)) == set(map(Path, files))
        ):
            files = [os.fspath(folder)]
        options = {
            "--design": self.design,
            "--var": self.var,
            "--groups": self.groups,
            "--method": self.best_method,
            "-o": "model.v3n",
        }
        return [
            "v3n",
            "fit",
            *files,
            *(word for pair in options.items() if pair[1] for word in map(str, pair)),
        ]
