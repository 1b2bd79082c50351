"""The public files that the study uses. `fetch` is the only code that reaches a network."""

import csv
import os
from collections.abc import Iterator
from pathlib import Path

import pooch

from v3n.support.errors import V3NError

GITHUB = "https://raw.githubusercontent.com"
MANIFEST = Path(__file__).with_name("manifest.tsv")


class NotDownloaded(V3NError):
    """A public file is not on this computer."""


def data_dir() -> Path:
    return Path(os.environ.get("V3N_DATA_DIR") or pooch.os_cache("v3n")).expanduser()


def manifest() -> list[dict[str, str]]:
    """Each file's origin, checksum, credit and licence."""
    return list(csv.DictReader(MANIFEST.read_text().splitlines(), delimiter="\t"))


def fetch() -> Iterator[dict[str, str]]:
    """Download each file that is missing or damaged, and yield its line of the manifest."""
    pooch.get_logger().setLevel("WARNING")
    for entry in manifest():
        url = "/".join([GITHUB, entry["repository"], entry["commit"], entry["path"]])
        try:
            pooch.retrieve(url, f"sha256:{entry['sha256']}", entry["file"], data_dir())
        except (OSError, ValueError) as error:
            raise V3NError(
                f"Could not download {url} ({error}). Check the connection and run `v3n fetch` "
                f"again, or save the file yourself in {data_dir()}."
            ) from error
        yield entry


def downloaded(file: str) -> Path:
    """The path of a fetched file, checked against the manifest."""
    path = data_dir() / file
    checksums = {entry["file"]: entry["sha256"] for entry in manifest()}
    if not path.exists() or pooch.file_hash(str(path)) != checksums[file]:
        raise NotDownloaded(
            f"{file} is missing or damaged. Run `v3n fetch`, or set V3N_DATA_DIR to its folder."
        )
    return path
