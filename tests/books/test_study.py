import pytest

import v3n
from tests.toys import design, wave, waves
from v3n.study import records, tables, trials
from v3n.study.chapter import Chapter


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


def test_a_recorded_run_stands_beside_the_build_with_its_spread(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(records, "FULL", tmp_path / "full")
    splits = {seed: v3n.random_split(waves(), 6, seed=seed) for seed in range(3)}
    chapter, methods = Chapter("toy", "smoke"), {"PPGP": v3n.PPGP(nugget=True)}
    monkeypatch.setenv("V3N_RESULTS_DIR", str(records.FULL))
    errors = chapter.compare("rivals", methods, {"gap": splits}).seeds("rmspe", "gap")["PPGP"]
    monkeypatch.delenv("V3N_RESULTS_DIR")
    chapter.compare("rivals", methods, {"gap": {0: splits[0]}})
    column = tables.of_case(chapter.scores("rivals"), "gap")["RMSPE"]["PPGP"]
    assert list(column.index) == ["This build", "Full run", "Dissertation"]
    assert float(column["This build"]) == pytest.approx(errors[0], rel=0.01)
    shown = [float(part) for part in column["Full run"].split("±")]
    assert shown == pytest.approx([errors.mean(), errors.std()], rel=0.05)
    assert "numpy" in records.origins()["Full run"]["versions"]
    assert list(Chapter("toy", "smoke", ocean_path="mine.nc").scores("rivals")) == ["This build"]
