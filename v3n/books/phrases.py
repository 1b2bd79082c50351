"""Results put into words, so that a sentence stays true under any parameters."""

from typing import Any

import pandas as pd

from v3n.books.page import number
from v3n.ensembles.ensemble import Ensemble


def spread(seeds: pd.Series) -> str:
    """The mean over seeds and, if there are several, their standard deviation."""
    mean = number(seeds.mean())
    return mean if len(seeds) < 2 else f"{mean} ± {number(seeds.std(), figures=2)}"


def versus(scores: pd.DataFrame, *methods: str) -> str:
    """Such as "V3N 0.0512, PPGP 0.00031", from a table with a row for each seed."""
    return ", ".join(f"{method} {spread(scores[method])}" for method in methods)


def times(ours: float, theirs: float) -> str:
    """Such as "2.1 times lower than"."""
    ratio = max(ours, theirs) / min(ours, theirs)
    if round(ratio, 1) == 1:
        return "about the same as"
    return f"{ratio:,.{int(ratio < 10)}f} times {'lower' if ours < theirs else 'higher'} than"


def holds_level(coverage: pd.Series) -> pd.Series:
    """Whether a 95% interval covers within three points of that."""
    return coverage.between(0.92, 0.98)


def setting(run: Ensemble) -> str:
    return named_values(run.parameters.iloc[0])


def named_values(values: Any) -> str:
    return ", ".join(f"{name} = {float(f'{value:.3g}'):g}" for name, value in values.items())
