"""The folder in which the chapters of a build leave their results."""

import os
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd
import yaml


def folder() -> Path:
    path = Path(os.environ.get("V3N_RESULTS_DIR", "_build/results"))
    path.mkdir(parents=True, exist_ok=True)
    return path


def note_run(place: Path, name: str, seconds: float, parameters: Mapping[str, Any]) -> None:
    settings = ", ".join(f"{key} = {_brief(key, value)}" for key, value in parameters.items())
    run = {"date": str(date.today()), "seconds": round(seconds), "parameters": settings}
    (place / f"{name}.run.yml").write_text(yaml.safe_dump(run, sort_keys=False), encoding="utf-8")


def _brief(key: str, value: Any) -> Any:
    """A published page should not show where a file lies."""
    return Path(str(value)).name if key.endswith("_path") else value


def runs(place: Path, names: Sequence[str]) -> pd.DataFrame:
    """When each of these chapters ran, for how long, and with what."""
    paths = {name: place / f"{name}.run.yml" for name in names}
    found = {name: yaml.safe_load(p.read_bytes()) for name, p in paths.items() if p.exists()}
    return pd.DataFrame.from_dict(found, "index", columns=["date", "seconds", "parameters"])
