import pytest

from v3n import V3NError
from v3n.books import runner
from v3n.books.sources import ROOT

HEADER = (ROOT / "notebooks" / "index.py").read_text(encoding="utf-8").split("# %%")[0]
NOTEBOOK = """# %% [markdown]
# # {title}

# %% tags=["parameters"]
text = "first"

# %%
from v3n.books import page
assert text != "fail", "as asked"
page.say(text)
"""


@pytest.fixture
def book(tmp_path):
    (tmp_path / "_toc.yml").write_text(
        "format: jb-book\nroot: index\nchapters: [file: one, file: two]"
    )
    for name in "one", "two", "index":
        (tmp_path / f"{name}.py").write_text(HEADER + NOTEBOOK.format(title=name))
    pages = {"_toc.yml": tmp_path / "_toc.yml", "references.bib": ROOT / "book" / "references.bib"}
    return runner.Book([tmp_path / f"{name}.py" for name in ("one", "two", "index")], pages)


def test_partial_builds_add_up_and_failures_leave_the_last_good_book(book, tmp_path):
    def page(name):
        return (tmp_path / "out" / "html" / f"{name}.html").read_text(encoding="utf-8")

    runner.build(book, tmp_path / "out", {"text": "<script>'\"${x}"}, ["one"])
    assert "&lt;script&gt;&#x27;&quot;${x}</p>" in page("one") and "was left out" in page("two")
    runner.build(book, tmp_path / "out", {"text": "second"}, ["two"])
    assert "&lt;script&gt;" in page("one") and "second</p>" in page("two")
    good = page("two")

    with pytest.raises(V3NError, match="notebook two failed .*as asked"):
        runner.build(book, tmp_path / "out", {"text": "fail"}, ["two"])
    (tmp_path / "index.py").write_text(HEADER + NOTEBOOK.format(title="[broken](nowhere.md)"))
    with pytest.raises(V3NError, match="pages did not build.*nowhere"):
        runner.build(book, tmp_path / "out", {}, ["index"])
    assert page("two") == good


def test_someone_elses_folder_is_not_replaced(book, tmp_path):
    (tmp_path / "html").mkdir()
    with pytest.raises(V3NError, match="not a book that v3n built"):
        runner.build(book, tmp_path, {})
