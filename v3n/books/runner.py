"""Run notebooks in sequence with papermill, and build them into a book with Jupyter Book."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

import jupytext
import nbformat
import papermill
import yaml
from filelock import FileLock, Timeout
from nbclient.exceptions import DeadKernelError

from v3n.books import results
from v3n.books.sources import ROOT
from v3n.support import cluster
from v3n.support.errors import V3NError, check_choice, listed
from v3n.support.progress import track

RESULTS = "_results"  # In the built book. It also marks a folder as ours to replace.
SUMMARIES = ("index", "status")  # These sum up the others, so every build runs them, last.


@dataclass(frozen=True)
class Book:
    """`notebooks` run in order. `pages` maps a place in the book to its file or folder."""

    notebooks: Sequence[Path]
    pages: Mapping[str, Path]
    title: str | None = None
    code_tag: str = "hide-input"  # Folded; "remove-input" leaves the code off the pages.


def build(
    book: Book,
    out: Path,
    parameters: Mapping[str, Any],
    only: Sequence[str] = (),
    scheduler: str | None = None,
) -> Path:
    """Build into `out`/html and return the front page. A failed build changes nothing there.

    With `only`, the other chapters keep their pages from the last build. The notebooks send
    their independent fits to the Dask `scheduler`, if there is one.
    """
    out = out.resolve()
    html = out / "html"
    if html.exists() and not (html / RESULTS).is_dir():
        raise V3NError(f"{html} is not a book that v3n built. Move it, or choose another --out.")
    names = [path.stem for path in book.notebooks]
    for name in only:
        check_choice("--only", name, names)
    chosen = [name for name in names if not only or name in (*only, *SUMMARIES)]
    address = {cluster.ADDRESS_VARIABLE: scheduler} if scheduler else {}
    with cluster.connected(scheduler), _workspace(out) as stage, patch.dict(os.environ, address):
        for place, source in book.pages.items():
            if source.is_dir():
                shutil.copytree(
                    source, stage / place, dirs_exist_ok=True, copy_function=shutil.copyfile
                )
            else:
                shutil.copyfile(source, stage / place)
        (stage / RESULTS).mkdir()
        declared = {path.stem: _convert(path, stage) for path in book.notebooks}
        known = sorted({name for chapter in chosen for name in declared[chapter]})
        if unknown := [name for name in parameters if name not in known]:
            raise V3NError(
                f"No chosen notebook has the parameter {listed(unknown)}. Choose from "
                f"{listed(known, 40)}."
            )
        for name in set(names) - set(chosen):
            _keep_last(name, html, stage)
        for name in track(chosen, "Running notebooks"):
            _announce(f"[{chosen.index(name) + 1}/{len(chosen)}] {name}")
            own, start = {k: v for k, v in parameters.items() if k in declared[name]}, time.time()
            _execute(name, stage, out, own)
            _fold_code(stage / f"{name}.ipynb", book.code_tag)
            results.note_run(stage / RESULTS, name, time.time() - start, own)
            _announce(f"      done in {time.time() - start:.0f} s")
        _announce("Building the pages")
        built = _render(stage, book.title)
        shutil.copytree(stage / RESULTS, built / RESULTS)
        if html.exists():
            html.rename(stage / "previous")
        built.rename(html)
    return html / "index.html"


def _announce(message: str) -> None:
    print(message, flush=True)


@contextmanager
def _workspace(out: Path) -> Iterator[Path]:
    out.mkdir(parents=True, exist_ok=True)
    try:
        with (
            FileLock(out / ".lock", timeout=0),
            tempfile.TemporaryDirectory(prefix="stage-", dir=out) as stage,
        ):
            yield Path(stage)
    except Timeout as error:
        raise V3NError(f"Another build is using {out}. Wait, or choose another --out.") from error


def _convert(source: Path, stage: Path) -> set[str]:
    """Write a notebook as .ipynb, and return its parameters' names."""
    notebook = jupytext.read(source)
    nbformat.write(notebook, stage / f"{source.stem}.ipynb")
    return set(papermill.inspect_notebook(stage / f"{source.stem}.ipynb"))


def _keep_last(name: str, html: Path, stage: Path) -> None:
    """Reuse a chapter's last page and results, or leave a page that says how to make it."""
    path, last = stage / f"{name}.ipynb", html / "_sources" / f"{name}.ipynb"
    for result in (html / RESULTS).glob(f"{name}.*"):
        shutil.copyfile(result, stage / RESULTS / result.name)
    if last.exists():
        shutil.copyfile(last, path)
        return
    notebook = nbformat.read(path, 4)
    title = notebook.cells[0].source.splitlines()[0]
    text = f"{title}\n\nThis chapter was left out. Add it with `v3n book --only {name}`."
    notebook.cells = [nbformat.v4.new_markdown_cell(text)]
    nbformat.write(notebook, path)


def _execute(name: str, stage: Path, out: Path, parameters: dict[str, Any]) -> None:
    path = stage / f"{name}.ipynb"
    environment = os.environ | {
        "V3N_RESULTS_DIR": str(stage / RESULTS),
        "V3N_SCRATCH_DIR": str(stage),
    }
    environment.setdefault("V3N_CACHE_DIR", str(out / "cache"))
    # The kernel is this Python, whichever kernels are registered.
    kernels = stage / ".jupyter" / "kernels" / "python3"
    kernels.mkdir(parents=True, exist_ok=True)
    command = [
        sys.executable,
        "-m",
        "ipykernel_launcher",
        "-f",
        "{connection_file}",
        "--log-level=CRITICAL",
    ]
    (kernels / "kernel.json").write_text(
        json.dumps({"argv": command, "language": "python", "display_name": "Python 3"})
    )
    environment["PYTHONWARNINGS"] = "ignore:IProgress not found"  # From tqdm, which pooch imports
    environment["JUPYTER_PATH"] = str(stage / ".jupyter")
    try:
        with patch.dict(os.environ, environment):
            papermill.execute_notebook(
                path, path, parameters, progress_bar=False, request_save_on_cell_execute=False
            )
    except papermill.PapermillExecutionError as error:
        shutil.copyfile(path, out / "failed.ipynb")
        detail = error.evalue if error.ename == "V3NError" else f"{error.ename}: {error.evalue}"
        raise V3NError(
            f"The notebook {name} failed in code cell {error.exec_count}. {detail} "
            f"(see {out / 'failed.ipynb'})"
        ) from error
    except DeadKernelError as error:
        raise V3NError(f"The notebook {name} was killed, perhaps for lack of memory.") from error


def _fold_code(path: Path, tag: str) -> None:
    notebook = nbformat.read(path, 4)
    for cell in notebook.cells:
        tags = cell.metadata.setdefault("tags", [])
        if {"parameters", "injected-parameters"} & set(tags):
            tags.append("remove-cell")
        elif cell.cell_type == "code" and "show" not in tags:
            tags.append(tag)
    nbformat.write(notebook, path)


def _render(stage: Path, title: str | None) -> Path:
    config = yaml.safe_load((ROOT / "_config.yml").read_text(encoding="utf-8"))
    (stage / "_config.yml").write_text(yaml.safe_dump(config | ({"title": title} if title else {})))
    command = "from jupyter_book.cli.main import main; main()"
    options = ["build", str(stage), "--warningiserror", "--nitpick", "--keep-going", "--quiet"]
    run = subprocess.run([sys.executable, "-c", command, *options], capture_output=True, text=True)
    if run.returncode:
        log = re.sub(r"\x1b\[[\d;]*m", "", run.stderr).replace(f"{stage}{os.sep}", "").splitlines()
        faults = [line for line in log if re.search("WARNING|ERROR|CRITICAL", line)] or log[-3:]
        raise V3NError(f"The pages did not build: {' | '.join(faults[:10])}")
    return stage / "_build" / "html"
