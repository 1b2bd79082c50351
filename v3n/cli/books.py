"""Commands that build a book, and fetch the data for the study."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from v3n.cli.options import (
    Design,
    Error,
    Files,
    Folds,
    Groups,
    Methods,
    Scheduler,
    Seed,
    Var,
    literal,
)
from v3n.support.errors import V3NError, check_choice


def report(
    files: Files,
    out: Annotated[Path, Option(metavar="DIR", help="The report goes into DIR/html.")],
    design: Design = None,
    var: Var = None,
    observed: Annotated[
        Path | None, Option(metavar="FILE", help="An observed field to calibrate against.")
    ] = None,
    error: Error = None,
    method: Methods = None,
    folds: Folds = 5,
    groups: Groups = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
) -> None:
    """Write a report on whether to trust an emulator.

    \b
    Example:
      v3n report runs/*.nc --design design.xlsx --out report
    """
    from v3n import validation
    from v3n.books import catalogue, runner
    from v3n.ensembles.reading import expand, open_ensemble, read_field

    methods = list(method or validation.ALL)
    validation.named_emulators(methods)
    ensemble = open_ensemble(files, design=design, var=var, groups=groups)
    print(repr(ensemble).splitlines()[0])
    if observed:  # Find a wrong grid now, not after the cross-validation.
        ensemble.grid.observed(read_field(observed, str(ensemble.grid.mask.name)))
    parameters: dict[str, Any] = {
        "files": [str(file) for file in expand(files)],
        "design": design and str(design),
    }
    parameters |= {"var": var, "groups": groups, "methods": methods, "folds": folds, "seed": seed}
    parameters |= {"observed": observed and str(observed), "error": error}
    print(f"Open {runner.build(catalogue.report(), out, parameters, scheduler=scheduler)}")


def book(
    context: typer.Context,
    profile: Annotated[str, Option(metavar="NAME", help="smoke, quick or full.")] = "quick",
    only: Annotated[
        list[str] | None,
        Option(metavar="CHAPTER", help="Run just this chapter; repeat for several."),
    ] = None,
    out: Annotated[Path, Option(metavar="DIR", help="The book goes into DIR/html.")] = Path(
        "_build"
    ),
    scheduler: Scheduler = None,
) -> None:
    """Run the study's notebooks and build the book.

    `-p NAME VALUE` sets a notebook parameter; repeat it for several.

    \b
    Examples:
      v3n book
      v3n book --only ablation -p steps 20000 -p seed 1
    """
    from v3n.books import catalogue, runner
    from v3n.study.profiles import PROFILES

    check_choice("--profile", profile, PROFILES)
    parameters = {"profile": profile} | _notebook_parameters(context.args)
    print(
        f"Open {runner.build(catalogue.study(), out, parameters, only or (), scheduler=scheduler)}"
    )


def _notebook_parameters(words: list[str]) -> dict[str, Any]:
    if len(words) % 3 or set(words[::3]) - {"-p"}:
        raise V3NError(f"Cannot read {' '.join(words)!r}. Set a parameter with -p NAME VALUE.")
    return {name: literal(value) for name, value in zip(words[1::3], words[2::3], strict=True)}


def fetch() -> None:
    """Download the public ensembles that the study uses.

    They go into V3N_DATA_DIR, or else your cache folder.

    \b
    Example:
      v3n fetch
    """
    from v3n.files import downloads

    for entry in downloads.fetch():
        print(f"{entry['file']}\n  Credit: {entry['credit']}\n  Licence: {entry['licence']}")
    print(f"The files are in {downloads.data_dir()}")
