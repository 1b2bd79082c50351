"""Arguments and options that several commands share."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

Files = Annotated[
    list[Path],
    Argument(
        metavar="ENSEMBLE...", help="An ensemble file, or a file for each run, or their folder."
    ),
]
Model = Annotated[Path, Argument(metavar="MODEL", help="A model from `v3n fit`.")]
Design = Annotated[Path | None, Option(metavar="TABLE", help="The runs' parameters: CSV or xlsx.")]
Var = Annotated[str | None, Option(metavar="NAME", help="The output, if there are several.")]
Seed = Annotated[int, Option(metavar="N", min=0, help="The same seed gives the same result.")]
Output = Annotated[Path, Option("-o", "--output", metavar="FILE", help="The file to write.")]
Methods = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="plus, gp, ppgp or v3n; repeat for several. [default: all]"),
]
Groups = Annotated[
    str | None,
    Option(
        metavar="COLUMN",
        help="Hold out together the runs that share a value in this column or parameter.",
    ),
]
Error = Annotated[
    float | None,
    Option(metavar="SD", min=0, help="The observations' measurement error. [default: inferred]"),
]
PriorOptions = Annotated[
    list[str] | None,
    Option(
        metavar="NAME=...",
        help="normal,MEAN,SD or uniform,LOW,HIGH. [default: flat over the design]",
    ),
]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Work on the Dask cluster whose scheduler is there."),
]
Folds = Annotated[int, Option(metavar="N", min=2, help="The number of folds.")]


def literal(word: str) -> Any:
    """A number, True, False or None if the word spells one; else the word itself."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(word)
    return {"true": True, "false": False, "none": None}.get(word.lower(), word)
