"""What notebooks put on a page. All text goes through as text, never as markup."""

import html
import re
import shlex
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import HTML, display
from matplotlib.figure import Figure

NO_MATHS = "tex2jax_ignore mathjax_ignore"
STYLE = {
    "figure.dpi": 110,
    "figure.figsize": (7.5, 3.2),
    "figure.constrained_layout.use": True,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


def begin() -> None:
    plt.switch_backend("module://matplotlib_inline.backend_inline")
    plt.rcParams.update(STYLE)  # type: ignore[arg-type]


def number(value: Any, figures: int = 3) -> str:
    """A few significant figures, with no exponent at everyday sizes."""
    if not isinstance(value, float | np.floating):
        return f"{value:,}" if isinstance(value, int | np.integer) else str(value)
    if np.isnan(value):
        return "–"
    if value and not 1e-5 <= abs(float(value)) < 1e7:
        return f"{value:.{figures - 1}e}"
    rounded = float(f"{value:.{figures}g}")
    return (
        f"{rounded:,.{max(0, figures - 1 - int(np.floor(np.log10(abs(rounded)))))}f}"
        if value
        else "0"
    )


def say(text: str, kind: str = "") -> None:
    """A paragraph. `kind` may be "caption", "note" or "finding"."""
    display(HTML(f'<p class="v3n-text {NO_MATHS} {kind}">{html.escape(text)}</p>'))


def commands(*lines: list[str]) -> None:
    """Shell commands, each given as its words."""
    text = html.escape("\n".join(map(shlex.join, lines)))
    display(HTML(f'<div class="highlight"><pre>{text}</pre></div>'))


def figure(drawn: Any, caption: str) -> None:
    """Show a figure, or the figure of some axes, with its caption."""
    whole = drawn if isinstance(drawn, Figure) else np.ravel(drawn)[0].figure
    display(whole, metadata={"image/png": {"alt": re.sub(r"[^\w ,.;:()%-]", "", caption)}})
    plt.close(whole)
    say(caption, "caption")


def table(values: pd.DataFrame, caption: str, *, index: bool = True) -> None:
    text = values.astype(object).map(number).rename_axis(index=[None] * values.index.nlevels)
    text = text.rename_axis(columns=[None] * values.columns.nlevels)
    with pd.option_context("display.max_colwidth", None):
        markup = text.to_html(border=0, index=index, justify="right")
    markup = re.sub("<td>(?=[^<]*±)", '<td class="spread">', markup)  # These may take two lines.
    display(HTML(f'<div class="v3n-table {NO_MATHS} {"" if index else "words"}">{markup}</div>'))
    say(caption, "caption")
