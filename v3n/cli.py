"""The `v3n` command. Each command imports what it needs, so that help is instant."""

import sys
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from v3n import progress
from v3n.errors import V3NError, V3NWarning, check_choice

app = typer.Typer(
    help="""Emulate a simulator's fields from a few hundred runs.

    \b
    Examples:
      v3n report runs/*.nc --design design.xlsx --out report
      v3n fit runs/*.nc --design design.xlsx -o ice.v3n
      v3n predict ice.v3n points.csv -o fields.nc
    """,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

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
Folds = Annotated[int, Option(metavar="N", min=2, help="The number of folds.")]


@app.command()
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
            help="Limits of the field, such as 0,1 or 0,inf; none; or auto, for those that the runs show.",
        ),
    ] = "auto",
    seed: Seed = 0,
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
    emulator = METHODS[method](seed=seed, bounds=limits).fit(
        open_ensemble(files, design=design, var=var, groups=groups)
    )
    emulator.save(output)
    print(f"{emulator}\nWrote {output}")


@app.command()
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
    netcdf.write(emulator.predict(table, level=level), output)
    print(f"Predicted {emulator.fitted.grid} at {len(table):,} point(s)\nWrote {output}")


@app.command()
def validate(
    files: Files,
    design: Design = None,
    var: Var = None,
    method: Methods = None,
    folds: Folds = 5,
    groups: Groups = None,
    seed: Seed = 0,
) -> None:
    """Score each method on runs that it has not seen.

    \b
    Examples:
      v3n validate ensemble.nc
      v3n validate runs/ --design design.csv --groups batch --method gp --method ppgp
    """
    from v3n import validation
    from v3n.ensembles.reading import open_ensemble

    ensemble = open_ensemble(files, design=design, var=var, groups=groups)
    print(ensemble)
    result = validation.validate(ensemble, method or validation.ALL, folds=folds, seed=seed)
    worst = result.worst_runs()[["rmspe", "coverage"]].join(
        ensemble.parameters, rsuffix=" (parameter)"
    )
    print(f"\nScores over {result.folds.nunique()} folds, with 95% intervals:\n{result}")
    print(
        f"\nThe runs that {result.best} predicts worst:\n{worst.to_string(float_format='{:.3g}'.format)}"
    )


@app.command()
def calibrate(
    model: Model,
    observed: Annotated[Path, Argument(metavar="OBSERVED", help="NetCDF on the model's grid.")],
    output: Output,
    error: Error = None,
    discrepancy: Annotated[
        float | None,
        Option(
            metavar="SD", min=0, help="The simulator's smooth bias; 0 for none. [default: inferred]"
        ),
    ] = None,
    prior: PriorOptions = None,
    max_steps: Annotated[
        int, Option(metavar="N", min=100, help="The longest that a chain may run.")
    ] = 2000,
    seed: Seed = 0,
) -> None:
    """Infer the parameters from an observed field.

    \b
    Example:
      v3n calibrate ocean.v3n observed.nc --error 0.1 --prior K_bg=normal,0.3,0.1 -o posterior.nc
    """
    from v3n.analysis import calibration
    from v3n.emulators.registry import load
    from v3n.ensembles.reading import read_field
    from v3n.files import netcdf
    from v3n.files.writing import check_destination

    check_destination(output, [model, observed])
    emulator = load(model)
    field = read_field(observed, str(emulator.fitted.grid.mask.name))
    result = calibration.calibrate(
        emulator,
        field,
        error=error,
        discrepancy=True if discrepancy is None else discrepancy,
        priors=_priors(prior),
        max_steps=max_steps,
        seed=seed,
    )
    netcdf.write(result, output)
    print(f"{calibration.summary(result).to_string(float_format='{:.4g}'.format)}\nWrote {output}")


@app.command()
def sensitivity(
    model: Model,
    output: Output,
    prior: PriorOptions = None,
    samples: Annotated[
        int | None,
        Option(
            metavar="N", min=64, help="More give narrower intervals. [default: by the field's size]"
        ),
    ] = None,
    seed: Seed = 0,
) -> None:
    """Map the share of the variance that is due to each parameter.

    \b
    Example:
      v3n sensitivity ice.v3n -o sobol.nc
    """
    from v3n.analysis.sensitivity import sensitivity
    from v3n.emulators.registry import load
    from v3n.files import netcdf
    from v3n.files.writing import check_destination

    check_destination(output, [model])
    result = sensitivity(load(model), priors=_priors(prior), samples=samples, seed=seed)
    netcdf.write(result, output)
    shares = result[["field_first_order", "field_total"]].reset_coords(drop=True).to_pandas()
    print(f"Shares of the whole field's variance:\n{shares.round(3).to_string()}\nWrote {output}")


@app.command()
def suggest(
    output: Output,
    runs: Annotated[int, Option("-n", "--runs", metavar="N", min=1, help="How many runs.")],
    model: Annotated[
        Path | None, Argument(metavar="[MODEL]", help="A model from `v3n fit`.")
    ] = None,
    ranges: Annotated[
        list[str] | None,
        Option(
            "--range", metavar="NAME=LOW,HIGH[,log]", help="For a first design, in place of MODEL."
        ),
    ] = None,
    seed: Seed = 0,
) -> None:
    """Say where to run the simulator next, or first.

    \b
    Examples:
      v3n suggest ice.v3n -n 20 -o next.csv
      v3n suggest --range melt=0.1,10,log --range calving=0.3,1.7 -n 50 -o first.csv
    """
    from v3n.analysis import design
    from v3n.emulators.registry import load
    from v3n.files.tables import write_table
    from v3n.files.writing import check_destination

    check_destination(output, [model])
    if bool(model) == bool(ranges):
        raise V3NError("Give either a MODEL, or a --range for each parameter.")
    table = (
        design.suggest(load(model), runs, seed=seed)
        if model
        else design.first_design(_named_lists(ranges), runs, seed=seed)
    )
    write_table(table, output)
    print(f"Wrote {runs} run(s) to {output}")


def _named_lists(options: list[str] | None) -> dict[str, list[Any]]:
    """{"a": [0, 1, "log"]} from ["a=0,1,log"]."""
    pairs = (option.rpartition("=") for option in options or [])
    return {name: [_literal(word.strip()) for word in words.split(",")] for name, _, words in pairs}


def _priors(options: list[str] | None) -> dict[str, Any]:
    from scipy import stats

    priors = {}
    for name, words in _named_lists(options).items():
        match words:
            case ["normal", int() | float() as mean, int() | float() as sd]:
                priors[name] = stats.norm(mean, sd)
            case ["uniform", int() | float() as low, int() | float() as high]:
                priors[name] = stats.uniform(low, high - low)
            case _:
                raise V3NError("Write a prior as NAME=normal,MEAN,SD or NAME=uniform,LOW,HIGH.")
    return priors


@app.command()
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
) -> None:
    """Write a book on whether an emulator of your ensemble can be trusted.

    \b
    Example:
      v3n report runs/*.nc --design design.xlsx --out report
    """
    from v3n import validation
    from v3n.books import catalogue, runner
    from v3n.ensembles.reading import expand, open_ensemble, read_field

    methods = list(method or validation.ALL)
    validation.named_emulators(methods)
    print(ensemble := open_ensemble(files, design=design, var=var, groups=groups))
    if observed:  # Find a wrong grid now, not after the cross-validation.
        ensemble.grid.observed(read_field(observed, str(ensemble.grid.mask.name)))
    parameters = {"files": [str(file) for file in expand(files)], "design": design and str(design)}
    parameters |= {"var": var, "groups": groups, "methods": methods, "folds": folds, "seed": seed}
    parameters |= {"observed": observed and str(observed), "error": error}
    print(f"Open {runner.build(catalogue.report(), out, parameters)}")


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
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
    print(f"Open {runner.build(catalogue.study(), out, parameters, only or ())}")


def _notebook_parameters(words: list[str]) -> dict[str, Any]:
    if len(words) % 3 or set(words[::3]) - {"-p"}:
        raise V3NError(f"Cannot read {' '.join(words)!r}. Set a parameter with -p NAME VALUE.")
    return {name: _literal(value) for name, value in zip(words[1::3], words[2::3], strict=True)}


def _literal(word: str) -> Any:
    """A number, True, False or None if the word spells one; else the word itself."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(word)
    return {"true": True, "false": False, "none": None}.get(word.lower(), word)


@app.command()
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


def _show_warning(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
    if issubclass(category, V3NWarning):
        print(f"Warning: {message}", file=sys.stderr)


def main() -> None:
    warnings.showwarning = _show_warning
    try:
        with progress.shown():
            app(prog_name="v3n")
    except ModuleNotFoundError as error:
        sys.exit(
            f"Error: {error.name} is not installed. In v3n's folder, run: pip install '.[book]'"
        )
    except MemoryError:
        sys.exit("Error: Out of memory. Take a region or a period of the field, or fewer points.")
    except (V3NError, OSError) as error:
        sys.exit(f"Error: {' '.join(str(error).splitlines())}")
