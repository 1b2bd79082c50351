"""Scores from several sources side by side, each as its mean and its spread over seeds."""

from collections.abc import Mapping

import pandas as pd

from v3n.books.exhibits import HEADINGS
from v3n.books.phrases import spread
from v3n.study.dissertation import COMPARISON

Sources = Mapping[str, pd.DataFrame]  # Each source's scores, by (case, method, seed)


def _summarised(scores: pd.DataFrame) -> pd.DataFrame:
    return scores.groupby(["case", "method"], sort=False).agg(spread)


def by_case(sources: Sources, theirs: pd.DataFrame) -> pd.DataFrame:
    """The RMSPE, with a row for each method and source, and a column for each case."""
    ours = {label: _summarised(scores)["rmspe"] for label, scores in sources.items()}
    first = next(iter(ours.values())).index
    columns = {label: column.unstack("case") for label, column in ours.items()}
    columns["Dissertation"] = theirs
    table = _by_method(columns, first.unique("method")).reindex(columns=first.unique("case"))
    return table.rename(columns=str.capitalize)


def of_case(sources: Sources, case: str, *, dissertation: bool = True) -> pd.DataFrame:
    """All scores on one case, with a row for each method and source."""
    tables = {label: _summarised(scores) for label, scores in sources.items()}
    tables |= {"Dissertation": COMPARISON} if dissertation else {}
    found = {label: t.xs(case) for label, t in tables.items() if case in t.index.unique("case")}
    return _by_method(found, next(iter(found.values())).index).rename(columns=HEADINGS)


def _by_method(tables: Mapping[str, pd.DataFrame], methods: pd.Index) -> pd.DataFrame:
    rows = [
        (method, label) for method in methods for label, t in tables.items() if method in t.index
    ]
    joined = pd.concat(tables).swaplevel().loc[rows]
    return joined.droplevel(1) if len(tables) == 1 else joined
