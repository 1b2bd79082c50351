"""Results put into words, so that a sentence stays true under any parameters."""

from typing import Any

import numpy as np
import pandas as pd

from v3n.books.page import number
from v3n.ensembles.ensemble import Ensemble


def spread(seeds: pd.Series) -> str:
    """The mean over seeds and, if there are several, their standard deviation to the same place."""
    mean, sd = number(seeds.mean()), "0"
    if len(seeds) < 2:
        return mean
    if seeds.nunique() > 1:
        places = 2 - int(np.floor(np.log10(abs(seeds.mean()))))
        fixed = f"{round(seeds.std(), places):,.{max(places, 0)}f}"
        sd = number(seeds.std(), 2) if "e" in mean else fixed
    return f"{mean} ±\N{NO-BREAK SPACE}{sd}"


def versus(scores: pd.DataFrame, *methods: str) -> str:
    """Such as "0.0512 for V3N and 0.00031 for PPGP", from a table with a row for each seed."""
    *others, last = (f"{spread(scores[method])} for {method}" for method in methods)
    return f"{', '.join(others)} and {last}"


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
    return ", ".join(f"{name} = {brief(value)}" for name, value in values.items())


def brief(value: float) -> str:
    """At most three figures, such as 0.3 or 5950."""
    return f"{float(f'{value:.3g}'):g}"
