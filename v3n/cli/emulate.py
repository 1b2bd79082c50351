"""Commands that make, use and test an emulator."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from v3n.cli.options import (
    Design,
    Files,
    Folds,
    Groups,
    Methods,
    Model,
    Output,
    Scheduler,
    Seed,
    Var,
)
from v3n.support import cluster
from v3n.support.errors import check_choice

STREAM_VALUES = 2**24  # Larger predictions go to disk chunk by chunk.


def fit(
    files: Files,
    output: Output,
    method: Annotated[str, Option(metavar="NAME", help="plus, gp, ppgp or v3n.")] = "plus",
    design: Design = None,
    var: Var = None,
    groups: Groups = None,
    bounds: Annotated[
        str,
        Option(
            metavar="LOW,HIGH",
            help="Limits of the field, such as 0,1 or 0,inf; none; or auto, for those that the "
            "runs show.",
        ),
    ] = "auto",
    seed: Seed = 0,
    scheduler: Scheduler = None,
) -> None:
    """Fit an emulator to an ensemble.

    \b
    Examples:
      v3n fit ensemble.nc -o ocean.v3n
      v3n fit runs/*.nc --design design.xlsx --var thickness -o ice.v3n
    """
    from v3n.emulators.registry import METHODS
    from v3n.ensembles.reading import expand, open_ensemble
    from v3n.files.writing import check_destination

    check_choice("--method", method, METHODS)
    check_destination(output, [*expand(files), design])
    limits: Any = {"auto": "auto", "none": None}.get(
        bounds, tuple(part or None for part in bounds.split(","))
    )
    with cluster.connected(scheduler):
        lazy = True if scheduler else None
        ensemble = open_ensemble(files, design=design, var=var, groups=groups, lazy=lazy)
        emulator = METHODS[method](seed=seed, bounds=limits).fit(ensemble)
    emulator.save(output)
    print(f"{emulator}\nWrote {output}")


def predict(
    model: Model,
    points: Annotated[Path, Argument(metavar="POINTS", help="CSV, xlsx or an ensemble file.")],
    output: Output,
    level: Annotated[float, Option(metavar="P", help="The intervals' probability.")] = 0.95,
) -> None:
    """Predict the field, with intervals, at new parameters.

    \b
    Example:
      v3n predict ocean.v3n points.csv -o fields.nc
    """
    from v3n.emulators.registry import load
    from v3n.ensembles.reading import read_points
    from v3n.files import netcdf
    from v3n.files.writing import check_destination

    check_destination(output, [model, points])
    table, emulator = read_points(points), load(model)
    streams = len(table) * emulator.fitted.grid.mask.size > STREAM_VALUES
    netcdf.write(emulator.predict(table, level=level, lazy=streams), output)
    print(f"Predicted {emulator.fitted.grid} at {len(table):,} point(s)\nWrote {output}")


def validate(
    files: Files,
    design: Design = None,
    var: Var = None,
    method: Methods = None,
    folds: Folds = 5,
    groups: Groups = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
) -> None:
    """Score each method on runs that it has not seen.

    \b
    Examples:
      v3n validate ensemble.nc
      v3n validate runs/ --design design.csv --groups batch --method gp --method ppgp
    """
    import pandas as pd

    from v3n import validation
    from v3n.ensembles.reading import open_ensemble

    ensemble = open_ensemble(files, design=design, var=var, groups=groups)
    print(repr(ensemble).splitlines()[0])
    with cluster.connected(scheduler) as client:
        result = validation.validate(
            ensemble, method or validation.ALL, folds=folds, seed=seed, client=client
        )
    worst = result.worst_runs()[["rmspe", "coverage"]]
    worst = pd.concat([worst, ensemble.parameters], axis=1, join="inner")
    print(f"\nScores over {result.folds.nunique()} folds, with 95% intervals:\n{result}")
    print(
        f"\nThe runs that {result.best} predicts "
        f"worst:\n{worst.to_string(float_format='{:.3g}'.format)}"
    )
