"""The two books: the study, and the report on a user's ensemble."""

import yaml

from v3n.books.runner import SUMMARIES, Book
from v3n.books.sources import ROOT


def study() -> Book:
    """Chapters run in the order of the contents."""
    contents = yaml.safe_load((ROOT / "book" / "_toc.yml").read_text(encoding="utf-8"))
    names = [entry["file"] for part in contents["parts"] for entry in part["chapters"]]
    names = [*(name for name in names if name not in SUMMARIES), *SUMMARIES]
    paths = [ROOT / "notebooks" / f"{name}.py" for name in names]
    return Book(
        [path for path in paths if path.exists()], {".": ROOT / "book", "docs": ROOT / "docs"}
    )


def report() -> Book:
    folder = ROOT / "notebooks" / "report"
    contents = yaml.safe_load((folder / "_toc.yml").read_text(encoding="utf-8"))
    names = [entry["file"] for entry in contents["chapters"]]
    pages = {"_toc.yml": folder / "_toc.yml", "_static": ROOT / "book" / "_static"}
    pages["references.bib"] = ROOT / "book" / "references.bib"
    return Book(
        [folder / f"{name}.py" for name in [*names, "index"]],
        pages,
        "Emulator report",
        "remove-input",
    )
