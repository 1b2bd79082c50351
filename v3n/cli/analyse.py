"""Commands that put a fitted emulator to work."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from v3n.cli.options import Error, Model, Output, PriorOptions, Seed, literal
from v3n.support.errors import V3NError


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
    return {name: [literal(word.strip()) for word in words.split(",")] for name, _, words in pairs}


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
