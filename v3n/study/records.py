"""Tables from runs too long for every build. They are kept with the sources, with their origin."""

import os
import platform
from datetime import date
from importlib.metadata import distributions
from pathlib import Path

import pandas as pd

LIBRARIES = ("v3n", "numpy", "scipy", "xarray", "tensorflow", "tensorflow-cpu")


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
