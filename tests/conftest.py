import shutil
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


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    names = "chromium", "chromium-browser", "google-chrome"
    path = next(filter(None, map(shutil.which, names)), None) or pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def tab(browser):
    """A page with no network. `faults` gathers its script errors and its failed requests."""
    page = browser.new_context(offline=True).new_page()
    page.faults = []
    page.on("pageerror", lambda error: page.faults.append(f"{page.url}: {error}"))
    page.on("requestfailed", lambda request: page.faults.append(f"{page.url}: {request.url}"))
    yield page
    page.context.close()
