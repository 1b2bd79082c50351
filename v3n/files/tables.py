"""Tables as people save them: CSV with any usual separator or decimal mark, and xlsx."""

import csv
import io
import re
import zipfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from v3n.files.writing import atomic
from v3n.support.errors import V3NError, listed

SUFFIXES = {".csv", ".tsv", ".txt", ".dat", ".xlsx", ".xlsm", ".xls", ".ods"}
MAX_BYTES = 200 * 2**20

_EXPONENT = r"(?:[eEdD][+-]?\d+)?"
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        + _EXPONENT
    )
    for mark, group in [(".", ","), (",", ".")]
}
_UNIT = re.compile(r"-|[(\[].*[)\]]")
_COMMENT = re.compile(r"#(?!N/A$|[A-Z/0]+[!?]$|###+$)")  # A spreadsheet's #DIV/0! is a value.
_BLANK = {"", "na", "n/a", "#n/a", "nan", "null"}
_TIDY = str.maketrans({"\N{MINUS SIGN}": "-", "\xa0": " ", "\u202f": " ", "\u200b": None})

Rows = dict[int, list[Any]]  # by line number


def read_table(path: Path) -> pd.DataFrame:
    """A table indexed by line number. Numbers are floats; whatever is not a number stays text.

    A table with no header gets the column labels 0, 1, ...
    """
    if path.suffix.lower() in {".xls", ".ods"}:
        raise V3NError(f"{path} is in a format that v3n does not read. Save it as xlsx or CSV.")
    if path.stat().st_size > MAX_BYTES:
        raise V3NError(f"{path} is over the limit of 200 MB for a table. Use NetCDF or .npy.")
    is_workbook = path.suffix.lower() in {".xlsx", ".xlsm"}
    rows, separator = (_sheet_rows(path), "") if is_workbook else _text_rows(path)
    header, rows = _split_header(path, rows)
    _parse_numbers(path, rows, separator)
    table = pd.DataFrame.from_dict(rows, orient="index", columns=header).rename_axis("line")
    return table.infer_objects()


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write CSV. An apostrophe keeps a spreadsheet from taking a name for a formula."""
    if path.suffix.lower() != ".csv":
        raise V3NError(f"The table is written as CSV. End the name {path} with .csv.")
    with atomic(path) as scratch:
        table.rename(columns=lambda name: re.sub(r"^(?=[-=+@])", "'", name)).to_csv(
            scratch, index=False
        )


def _sheet_rows(path: Path) -> Rows:
    try:
        sheets = pd.read_excel(path, None, header=None, dtype=object, engine="openpyxl")
    except (zipfile.BadZipFile, KeyError) as error:
        raise V3NError(f"{path} is not a readable xlsx workbook. Save it again.") from error
    tables = {
        name: sheet
        for name, sheet in sheets.items()
        if sheet.map(_is_number).any(axis=1).sum() > (len(sheets) > 1)
    }
    if len(tables) > 1:
        raise V3NError(f"{path} has tables on the sheets {listed(tables)}. Keep only one.")
    sheet = next(iter((tables or sheets).values()))
    return {index + 1: list(row) for index, row in enumerate(sheet.fillna("").to_numpy())}


def _text_rows(path: Path) -> tuple[Rows, str]:
    try:
        text = path.read_text(encoding="utf-8-sig").translate(_TIDY)
    except UnicodeDecodeError as error:
        raise V3NError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8' or xlsx.") from error
    try:
        separator = _separator(text)
        return _split(text, separator), separator
    except csv.Error as error:
        raise V3NError(f"{path} is not a CSV table ({error}). Check its quotes.") from error


def _split(text: str, separator: str) -> Rows:
    if separator == " ":
        text = "\n".join(line.replace("\t", " ").strip() for line in text.split("\n"))
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    return {reader.line_num: row for row in reader}  # noqa: B035


def _separator(text: str) -> str:
    """The first separator that splits most lines of numbers; a semicolon if none does."""
    sample = "\n".join(text.split("\n", 200)[:200])
    whole_lines = [line.strip() for line in sample.split("\n") if line.strip()]
    headings = [line for line in whole_lines if not _is_number(line)]
    if len(headings) == 1 and headings[0] == whole_lines[0] and "," not in headings[0]:
        return ";"  # One column under one name: any commas are decimal marks.
    for separator in ";\t|, ":
        rows = [row for row in _split(sample, separator).values() if any(map(_is_number, row))]
        if sum(len(row) > 1 for row in rows) > len(rows) / 2:
            return separator
    return ";"


def _is_number(cell: Any) -> bool:
    if isinstance(cell, str):
        return any(pattern.fullmatch(cell.strip()) for pattern in _NUMBER.values())
    return isinstance(cell, int | float) and cell == cell


def _split_header(path: Path, rows: Rows) -> tuple[list[Any], Rows]:
    """Drop empty rows and columns, titles and comments; return the column names and the data."""
    rows = {n: [c.strip() if isinstance(c, str) else c for c in row] for n, row in rows.items()}
    filled = {n: sum(cell != "" for cell in row) for n, row in rows.items()}
    rows = {n: row for n, row in rows.items() if filled[n]}
    comments = {n for n, row in rows.items() if _COMMENT.match(str(row[0]))}
    numeric = [n for n, row in rows.items() if n not in comments and any(map(_is_number, row))]
    if not numeric:
        raise V3NError(f"{path} has no rows of numbers. Give a header line, then a line per run.")
    width = Counter(filled[n] for n in reversed(numeric)).most_common(1)[0][0]
    first = next(n for n in numeric if filled[n] >= min(width, 3))
    above = [n for n in rows if n < first and filled[n] >= min(width, 2)]
    if (
        len(above) > 1
        and above[-2] not in comments
        and any(_UNIT.fullmatch(str(c)) for c in rows[above[-1]])
        and filled[above[-2]] >= width
    ):
        del rows[above.pop()]  # A line of units under the names
    if (
        width > 2
        and len(full := [n for n in above if n not in comments and filled[n] >= width]) > 1
    ):
        raise V3NError(
            f"{path}: lines {listed(full)} could each be the header. Keep only the names."
        )
    # The header is the fullest line above the numbers, or a first line such as "run,1850,1851".
    if above:
        start = max(above, key=lambda n: (n not in comments, min(filled[n], width), n))
    elif str(rows[first][0]).lower() in {"", "run", "id", "run_id", "member"}:
        start = first
    else:
        start = numeric[0] - 1
    data = {n: row for n, row in rows.items() if n > start and n not in comments}
    if not data:
        raise V3NError(f"{path} has a header but no runs. Add a line per run.")
    has_header = bool(above) or start == first
    header = (
        [re.sub(r"^# |^'(?=[-=+@])", "", str(cell)) for cell in rows[start]] if has_header else []
    )
    if header[:1] == ["#"] and len(header) > len(rows[first]):
        header = header[1:]
    labels = [row[0] for row in data.values()]
    names_rows = labels == [str(i + 1) for i in range(len(data))] or not any(
        map(_is_number, labels)
    )
    if (
        header
        and names_rows
        and all(len(row) == len(header) + 1 and row[-1] != "" for row in data.values())
    ):
        header = ["", *header]  # R writes no name above its row names.
    columns = max(len(header), *map(len, data.values()))
    data = {n: row + [""] * (columns - len(row)) for n, row in data.items()}
    header += [""] * (columns - len(header))
    used = [i for i in range(columns) if header[i] or any(row[i] != "" for row in data.values())]
    for i in used[1:] if has_header else []:
        if not header[i]:
            line, row = next((n, row) for n, row in data.items() if row[i] != "")
            raise V3NError(
                f"{path}, line {line}: {row[i]!r} stands in a column with no name. Name the "
                "column; if commas are decimal marks, separate the columns with semicolons."
            )
    names: list[Any] = [header[i] or "run" for i in used] if has_header else list(range(len(used)))
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise V3NError(f"{path} has more than one column named {listed(repeated)}. Rename one.")
    return names, {n: [row[i] for i in used] for n, row in data.items()}


def _parse_numbers(path: Path, rows: Rows, separator: str) -> None:
    """Turn text into numbers in place. The file's other numbers settle what 1,234 means."""
    seen, doubtful = set(), []
    for line, row in rows.items():
        for column, cell in enumerate(row):
            if not isinstance(cell, str):
                continue
            marks = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell)]
            if cell.lower() in _BLANK:
                row[column] = np.nan
            elif len(marks) == 2 and ("." in cell or "," in cell):
                doubtful.append((line, column))
            elif marks:
                seen |= set(marks) if len(marks) == 1 else set()
                row[column] = _to_float(cell, marks[0])
    for line, column in doubtful:
        cell = rows[line][column]
        customary = "," if separator == ";" else "."
        if len(seen) > 1 or (not seen and customary not in cell):
            raise V3NError(
                f"{path}, line {line}: {cell} could be a decimal or have a thousands separator. "
                "Use one decimal mark and no thousands separators, or save the table as xlsx."
            )
        rows[line][column] = _to_float(cell, next(iter(seen), customary))


def _to_float(cell: str, mark: str) -> float:
    digits = re.sub(rf"[^-+\d{mark}eEdD]", "", cell)
    return float(digits.replace(mark, ".").lower().replace("d", "e"))
