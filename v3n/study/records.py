"""Tables from runs too long for every build. They are kept with the sources, with their origin."""

import os
import platform
from datetime import date
from functools import cache
from importlib.metadata import distributions
from itertools import takewhile
from pathlib import Path

import pandas as pd

from v3n.books.sources import ROOT

FULL, EPOCHS = (ROOT / "data" / "records" / name for name in ("full", "published_epochs"))
FULL_LABEL, EPOCHS_LABEL = "Full run", "300 epochs"
LIBRARIES = ("v3n", "numpy", "scipy", "xarray", "tensorflow", "tensorflow-cpu", "jupyter-book")


@cache
def origin() -> dict[str, str]:
    """When, on what and with which versions this process runs."""
    from cpuinfo import get_cpu_info

    installed = {found.name.lower().replace("_", "-"): found.version for found in distributions()}
    versions = [f"{name} {installed[name]}" for name in LIBRARIES if name in installed]
    processor = get_cpu_info().get("brand_raw", platform.machine())
    return {
        "date": date.today().isoformat(),
        "hardware": f"{os.cpu_count()} cores of {processor}, {platform.system()}",
        "versions": ", ".join([f"Python {platform.python_version()}", *versions]),
    }


def write(table: pd.DataFrame, path: Path) -> None:
    """A CSV file whose first lines give its origin."""
    head = "".join(f"# {key}: {value}\n" for key, value in origin().items())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(head + table.to_csv(index=False, float_format="%.6g"), encoding="utf-8")


def read(folder: Path, pattern: str) -> pd.DataFrame:
    """The rows of the matching files, each with its file's `name`. There may be none."""
    paths = sorted(folder.glob(pattern))
    tables = [pd.read_csv(p, skiprows=len(_head(p))).assign(name=p.stem) for p in paths]
    return pd.concat(tables) if tables else pd.DataFrame()


def origins() -> dict[str, dict[str, str]]:
    """The origin of each long run that is on record."""
    folders = {FULL_LABEL: FULL, EPOCHS_LABEL: EPOCHS}
    return {label: _head(min(folder.glob("*.csv"))) for label, folder in folders.items()}


def _head(path: Path) -> dict[str, str]:
    lines = path.read_text(encoding="utf-8").splitlines()
    return dict(line[2:].split(": ", 1) for line in takewhile(lambda x: x.startswith("# "), lines))
