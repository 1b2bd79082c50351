"""A chapter's view of the study: its data, its budgets, and the verdicts that it passes on."""

import json
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from v3n.books import page, results
from v3n.books.sources import ROOT
from v3n.emulators.base import Emulator
from v3n.emulators.gaussian.ppgp import PPGP
from v3n.emulators.neighbours.v3n import V3N
from v3n.emulators.plus.plus import V3NPlus
from v3n.ensembles.ensemble import Ensemble
from v3n.ensembles.reading import open_ensemble
from v3n.ensembles.splits import gap_split, random_split
from v3n.study import records
from v3n.study.dissertation import CLAIMS
from v3n.study.profiles import PROFILES, Profile
from v3n.study.trials import Comparison, Split
from v3n.support.errors import V3NError, V3NWarning, check_choice

Cases = dict[str, dict[int, Split]]


def ocean_splits(ocean: Ensemble, seed: int) -> dict[str, Split]:
    """A fifth of the runs for testing: at random, and from the middle."""
    test = round(0.2 * len(ocean))
    return {"random": random_split(ocean, test, seed=seed), "gap": gap_split(ocean, test)}


@dataclass
class Chapter:
    """Making one starts a page: it sets the style, and says which profile and data it shows."""

    name: str
    profile: str
    seed: int = 0
    steps: int | None = None
    ice_steps: int | None = None
    ocean_path: str | None = None
    ice_path: str | None = None

    def __post_init__(self) -> None:
        check_choice("profile", self.profile, PROFILES)
        if not (isinstance(self.seed, int) and self.seed >= 0):
            raise V3NError(f"seed cannot be {self.seed!r}. Give a whole number, 0 or more.")
        warnings.simplefilter("ignore", V3NWarning)  # Test runs may lie outside the training runs.
        page.begin()
        self._verdicts: dict[str, dict[str, str]] = {}
        self._verdicts_path = results.folder() / f"{self.name}.json"
        self._verdicts_path.unlink(missing_ok=True)
        page.say(self._origin(), "note")

    def _origin(self) -> str:
        text = f"Made with the {self.profile} profile: {self.budget.meaning}. Seed\xa0{self.seed}."
        paths = {"ocean": self.ocean_path, "ice sheet": self.ice_path}
        files = [f"the {field} in {Path(path).name}" for field, path in paths.items() if path]
        if len(self.seeds) > 1:
            text += f" Comparisons are repeated up to seed {self.seeds[-1]}."
        if files:
            text += f" It uses {' and '.join(files)} in place of our stand-in."
        elif any(records.FULL.glob(f"{self.name}.*.csv")):
            text += (
                " Beside this build's scores stand those of recorded runs. A ± is the "
                "standard deviation over seeds, which is 0 where nothing is random."
            )
        return text

    @cached_property
    def budget(self) -> Profile:
        changes: dict[str, Any] = {"steps": self.steps, "ice_steps": self.ice_steps}
        return replace(
            PROFILES[self.profile], **{k: v for k, v in changes.items() if v is not None}
        )

    @property
    def seeds(self) -> range:
        return range(self.seed, self.seed + self.budget.seeds)

    def repeats(self, usual: int, least: int = 2) -> int:
        return max(least, round(usual * self.budget.repeats))

    @cached_property
    def ocean(self) -> Ensemble:
        return self.thinned(open_ensemble(self.ocean_path or ROOT / "data" / "ocean.nc"))

    @cached_property
    def ice_sheet(self) -> Ensemble:
        return self.thinned(open_ensemble(self.ice_path or ROOT / "data" / "ice_sheet.nc"))

    def thinned(self, ensemble: Ensemble) -> Ensemble:
        if not self.budget.thin:
            return ensemble
        ensemble = ensemble.take(np.sort(np.random.default_rng(0).permutation(len(ensemble))[:40]))
        strides = {
            d: slice(None, None, max(1, n // 16)) for d, n in ensemble.grid.mask.sizes.items()
        }
        return Ensemble(ensemble.parameters, ensemble.outputs.isel(strides))

    def random(self, ensemble: Ensemble, share: float = 0.2) -> dict[int, Split]:
        return self._each_seed(
            lambda seed: random_split(ensemble, round(share * len(ensemble)), seed=seed)
        )

    def gap(self, ensemble: Ensemble) -> dict[int, Split]:
        return self._each_seed(lambda _: gap_split(ensemble, round(0.2 * len(ensemble))))

    def _each_seed(self, split: Callable[[int], Split]) -> dict[int, Split]:
        return {seed: split(seed) for seed in self.seeds}

    def ocean_cases(self) -> Cases:
        splits = {seed: ocean_splits(self.ocean, seed) for seed in self.seeds}
        return {case: {seed: splits[seed][case] for seed in splits} for case in ("random", "gap")}

    def ice_cases(self) -> Cases:
        """The dissertation's proportions: 200 training runs of 625."""
        return {"ice sheet": self.random(self.ice_sheet, 425 / 625)}

    def v3n(self, field: str = "ocean", **changes: Any) -> V3N:
        """The published settings, within this profile's budget."""
        budget: dict[str, Any] = {"steps": self.budget.steps}
        if field == "ice_sheet":
            budget = {"steps": self.budget.ice_steps, "batch_size": self.budget.ice_batch}
        if self.budget.thin:
            budget["hidden"] = (16,)
        return V3N.published(field, **budget | changes)

    def plus(self, **changes: Any) -> V3NPlus:
        """The default emulator. The smoke profile has time for one member only."""
        return V3NPlus(seed=self.seed, **{"members": ("smooth",)} if self.budget.thin else changes)

    def rivals(self, field: str = "ocean") -> dict[str, Emulator]:
        emulators = [self.v3n(field), PPGP(), PPGP(nugget=True), self.plus()]
        return dict(
            zip(["V3N", "PPGP", "PPGP + nugget", "V3NPlus (our extension)"], emulators, strict=True)
        )

    def compare(self, name: str, emulators: Mapping[str, Emulator], cases: Cases) -> Comparison:
        """Fit and score each emulator on each case, and keep the scores under this name."""
        comparison = Comparison(emulators, cases)
        path = results.folder() / f"{self.name}.{name}.csv"
        records.write(comparison.by_seed.reset_index(), path)
        return comparison

    def scores(self, name: str) -> dict[str, pd.DataFrame]:
        """Those scores by (case, method, seed), and the recorded full run's if there is one."""
        folders = {"This build": results.folder(), records.FULL_LABEL: records.FULL}
        tables = {label: records.read(f, f"{self.name}.{name}.csv") for label, f in folders.items()}
        if self.ocean_path or self.ice_path:  # The record is of the stand-ins.
            del tables[records.FULL_LABEL]
        return {label: _by_seed(table) for label, table in tables.items() if len(table)}

    def published_epochs(self, method: str) -> dict[str, pd.DataFrame]:
        """The recorded scores of Model 3+Aug at its published length, under this name."""
        table = records.read(records.EPOCHS, "*_scores.csv").assign(method=method)
        return {} if self.ocean_path else {records.EPOCHS_LABEL: _by_seed(table)}

    def claim(self, key: str, holds: pd.Series, evidence: str) -> None:
        """Judge one of the dissertation's claims by whether it held for each seed."""
        verdict = "Borne out" if holds.all() else "Mixed" if holds.any() else "Not borne out"
        if verdict == "Mixed":
            evidence += f"; it holds for {holds.sum()} of {len(holds)} seeds"
        self._verdicts[key] = {"verdict": verdict, "evidence": evidence}
        self._verdicts_path.write_text(json.dumps(self._verdicts, indent=1))
        page.say(f"Claim: {CLAIMS[key]}. {verdict}: {evidence}.", "finding")


def _by_seed(table: pd.DataFrame) -> pd.DataFrame:
    scores = ["rmspe", "coverage", "length", "interval_score"]
    return table.set_index(["case", "method", "seed"])[scores]


def verdicts(folder: Path) -> pd.DataFrame:
    """Each claim of the dissertation, with what the chapters of a build made of it."""
    found: dict[str, dict[str, str]] = {}
    for file in folder.glob("*.json"):
        found |= json.loads(file.read_text())
    untested = {"verdict": "Not tested", "evidence": "its chapter was left out"}
    return pd.DataFrame(
        [{"claim": text, **found.get(key, untested)} for key, text in CLAIMS.items()]
    )
