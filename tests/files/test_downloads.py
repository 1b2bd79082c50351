import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from v3n.files import downloads


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A loopback server in place of GitHub, with one file."""
    file = tmp_path / "site" / "lab/model/abc123/data/runs.RData"
    file.parent.mkdir(parents=True)
    file.write_bytes(b"runs")
    entry = {
        "file": "runs.RData",
        "repository": "lab/model",
        "commit": "abc123",
        "path": "data/runs.RData",
    }
    entry |= {"sha256": hashlib.sha256(b"runs").hexdigest(), "credit": "The lab", "licence": "CC0"}
    server = HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.setattr(downloads, "GITHUB", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setattr(downloads, "manifest", lambda: [entry])
    monkeypatch.setenv("V3N_DATA_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield file
    server.shutdown()
    server.server_close()


def test_fetch_downloads_once_and_shows_the_licence(served, command):
    with pytest.raises(downloads.NotDownloaded, match="v3n fetch"):
        downloads.downloaded("runs.RData")
    code, printed = command("fetch")
    assert code == 0 and "Licence: CC0" in printed
    served.unlink()
    assert command("fetch")[0] == 0
    assert downloads.downloaded("runs.RData").read_bytes() == b"runs"


def test_a_wrong_checksum_keeps_nothing(served, command):
    served.write_bytes(b"other runs")
    code, printed = command("fetch")
    assert code == 1 and "SHA256" in printed
    assert not list(downloads.data_dir().iterdir())
