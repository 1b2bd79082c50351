"""Emulators for the fields of climate and ice-sheet models.

Names load on first use, so that the command line starts at once.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "Emulator": "emulators.base",
    "Ensemble": "ensembles.ensemble",
    "GP": "emulators.gaussian.gp",
    "PPGP": "emulators.gaussian.ppgp",
    "V3N": "emulators.neighbours.v3n",
    "V3NError": "errors",
    "V3NPlus": "emulators.plus.plus",
    "V3NWarning": "errors",
    "calibrate": "analysis.calibration",
    "classify": "analysis.classification",
    "first_design": "analysis.design",
    "history_match": "analysis.history_matching",
    "link": "analysis.linking",
    "optimise": "analysis.optimisation",
    "propagate": "analysis.propagation",
    "sensitivity": "analysis.sensitivity",
    "suggest": "analysis.design",
    "gap_split": "ensembles.splits",
    "load": "emulators.registry",
    "open_ensemble": "ensembles.reading",
    "random_split": "ensembles.splits",
    "run_scores": "scores",
    "score": "scores",
    "validate": "validation",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'v3n' has no attribute {name!r}")
    return getattr(import_module(f"v3n.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
