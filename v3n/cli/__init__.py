"""The `v3n` command. Each command imports what it needs, so that help is instant."""

import sys
import warnings
from typing import Any

import typer

from v3n.cli import analyse, books, emulate
from v3n.support import progress
from v3n.support.errors import V3NError, V3NWarning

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

for command in (
    emulate.fit,
    emulate.predict,
    emulate.validate,
    books.report,
    analyse.calibrate,
    analyse.sensitivity,
    analyse.suggest,
    books.fetch,
):
    app.command()(command)
# Typer has no option that takes two values and repeats, so `book` reads its own -p pairs.
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(books.book)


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
