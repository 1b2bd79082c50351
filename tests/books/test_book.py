"""The smoke book, as a reader meets it: from disk, in a browser."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
import pytest

from v3n.books import catalogue, runner
from v3n.books.sources import ROOT
from v3n.study.dissertation import CLAIMS

DESKTOP, PHONE = {"width": 1300, "height": 900}, {"width": 380, "height": 800}


@pytest.fixture(scope="module")
def html(tmp_path_factory):
    return runner.build(
        catalogue.study(), tmp_path_factory.mktemp("book"), {"profile": "smoke"}
    ).parent


def tables(path):
    outputs = (out for cell in nbformat.read(path, 4).cells for out in cell.get("outputs", []))
    markups = (out.get("data", {}).get("text/html", "") for out in outputs)
    return [markup for markup in markups if "<table" in markup]


def test_every_claim_is_judged_and_no_log_shows(html):
    verdicts = [
        key for file in html.glob("_results/*.json") for key in json.loads(file.read_text())
    ]
    assert sorted(verdicts) == sorted(CLAIMS)
    for notebook in html.glob("_sources/*.ipynb"):
        assert "smoke" in (html / f"{notebook.stem}.html").read_text("utf-8")
        assert '"output_type": "stream"' not in notebook.read_text("utf-8"), notebook.name


def test_the_manuals_plain_commands_give_the_books_tables(html, tmp_path):
    shutil.copytree(ROOT / "notebooks", tmp_path / "notebooks")
    (lines,) = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/book.md").read_text("utf-8"), re.DOTALL)
    for line in lines.splitlines():
        subprocess.run([sys.executable, "-m", *shlex.split(line)], cwd=tmp_path, check=True)
    assert tables(tmp_path / "ocean-out.ipynb") == tables(html / "_sources" / "ocean.ipynb") != []


def test_a_downloaded_notebook_runs(html, tmp_path):
    downloaded = html / "_sources" / "data.ipynb"
    words = sys.executable, "-m", "papermill", downloaded, "again.ipynb"
    subprocess.run(words, cwd=tmp_path, check=True)
    assert tables(tmp_path / "again.ipynb") == tables(downloaded) != []


def test_every_page_is_whole(html, tab):
    pages = [*html.glob("*.html"), *html.glob("docs/*.html")]
    ids, links, formulas = {}, set(), 0
    for path in pages:
        tab.set_viewport_size(PHONE)
        tab.goto(path.as_uri())
        tab.evaluate("window.MathJax?.startup?.promise")
        maths = tab.locator(".math").count()
        assert tab.locator(".math mjx-container").count() == maths, path
        assert not tab.locator("mjx-merror, mjx-mtext[style*=red], .problematic").count(), path
        assert tab.evaluate("[...document.images].every(image => image.naturalWidth)"), path
        assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], path
        formulas += maths
        ids[str(path)] = set(tab.eval_on_selector_all("[id]", "all => all.map(one => one.id)"))
        links |= set(tab.eval_on_selector_all("a[href]", "all => all.map(one => one.href)"))
    assert not tab.faults and formulas > 20
    for link in (urlsplit(link) for link in links if link.startswith("file:")):
        assert Path(unquote(link.path)).exists(), link
        assert not link.fragment or unquote(link.fragment) in ids[unquote(link.path)], link


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_the_menu_leads_to_an_explorer_whose_sliders_work(html, tab, size):
    tab.set_viewport_size(size)
    tab.goto((html / "index.html").as_uri())
    if size is PHONE:
        tab.locator(".primary-toggle:visible").click()
    tab.locator(".bd-sidebar-primary").get_by_text("Explore the ice sheet").click()

    def shown():
        maps = tab.eval_on_selector_all(
            ".v3n-explorer canvas", "all => all.map(c => c.toDataURL())"
        )
        return [tab.locator(".v3n-explorer output").inner_text(), *maps]

    tab.get_by_label("OCFAC").press("Home")
    before = shown()
    tab.get_by_label("OCFAC").press("End")
    assert len(before) == 3 and all(a != b for a, b in zip(before, shown(), strict=True))
    assert not tab.faults
