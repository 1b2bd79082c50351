import json

import pytest

import v3n
from tests.toys import design, wave, waves
from v3n.study import trials
from v3n.study.dissertation import CLAIMS


def test_the_smoke_book_judges_every_claim(command, tmp_path):
    code, printed = command("book", "--profile", "smoke", "--out", tmp_path)
    assert code == 0, printed
    verdicts = [
        key
        for file in tmp_path.glob("html/_results/*.json")
        for key in json.loads(file.read_text())
    ]
    assert sorted(verdicts) == sorted(CLAIMS)
    for notebook in tmp_path.glob("html/_sources/*.ipynb"):
        assert "Made with the smoke profile" in (
            tmp_path / "html" / f"{notebook.stem}.html"
        ).read_text("utf-8")
        assert '"name": "stderr"' not in notebook.read_text("utf-8"), notebook.name


def test_a_holders_own_field_and_a_missing_download(command, tmp_path, monkeypatch):
    monkeypatch.setenv("V3N_DATA_DIR", str(tmp_path / "nothing"))
    v3n.Ensemble(design(40, "abc"), wave(design(40, "abc"))).to_dataset().to_netcdf(
        tmp_path / "mine.nc"
    )
    words = "--only", "data", "--only", "real_ensembles", "-p", "ocean_path", tmp_path / "mine.nc"
    code, printed = command("book", "--profile", "smoke", "--out", tmp_path, *words)
    assert code == 0, printed
    assert "the ocean in mine.nc" in (tmp_path / "html" / "data.html").read_text("utf-8")
    assert "Run `v3n fetch`" in (tmp_path / "html" / "real_ensembles.html").read_text("utf-8")


def test_fits_are_cached_by_data_settings_and_code(tmp_path, monkeypatch):
    monkeypatch.setenv("V3N_CACHE_DIR", str(tmp_path))
    trials.fitted(v3n.PPGP(), waves())
    monkeypatch.setattr(v3n.PPGP, "fit", lambda *_: 1 / 0)
    trials.fitted(v3n.PPGP(), waves())
    for emulator, ensemble in (v3n.PPGP(nugget=True), waves()), (v3n.PPGP(), waves(seed=1)):
        with pytest.raises(ZeroDivisionError):
            trials.fitted(emulator, ensemble)
    monkeypatch.setattr(trials, "_code_digest", lambda method: "edited")
    with pytest.raises(ZeroDivisionError):
        trials.fitted(v3n.PPGP(), waves())
