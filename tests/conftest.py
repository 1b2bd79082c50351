import sys

import pytest
from hypothesis import settings

from v3n import cli

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def command(monkeypatch, capsys):
    """Run `v3n ...` in this process, and return its exit code and all that it printed."""

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["v3n", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        printed, code = capsys.readouterr(), stop.value.code
        return (
            (1, printed.out + code)
            if isinstance(code, str)
            else (code or 0, printed.out + printed.err)
        )

    return run
