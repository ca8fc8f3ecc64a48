import io
import json
import zipfile
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import heatlens
from heatlens import InputError
from heatlens.learn import ModelFile, Recipe, Samples, fit, read_model, write_model

X = np.random.default_rng(0).normal(size=(40, 3))
SAMPLES = Samples(X, (X[:, 0] > 0).astype(int), classes=("a", "b"))


def saved(folder, predictor=None):
    write_model(folder / "m.model", ModelFile("table", {"rows": predictor or fit(SAMPLES, Recipe("tree"))}, {}))
    return folder / "m.model"


def edited(path, change):
    with zipfile.ZipFile(path) as archive:
        index, fitted = json.loads(archive.read("model.json")), archive.read("rows.skops")
    change(index)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.json", json.dumps(index))
        archive.writestr("rows.skops", fitted)
    return path


def test_a_model_of_the_first_release_still_opens():
    model = heatlens.load_model(Path(__file__).with_name("format-1.model"))
    assert model.predict({"force": [1, 9], "shift": ["day", "day"]}).prediction.tolist() == ["sound", "crack"]


def test_a_newer_format_is_refused(tmp_path):
    with pytest.raises(InputError, match="newer Heatlens"):
        read_model(edited(saved(tmp_path), lambda index: index.update(format_version=2)))


def test_changed_answers_are_noticed(tmp_path):
    with pytest.raises(InputError, match=r"recorded answers.*scikit-learn"):
        read_model(edited(saved(tmp_path), lambda index: index["predictors"]["rows"]["check_outputs"][0].reverse()))


@pytest.mark.parametrize("share", [0, 0.3, 0.98])
def test_a_file_cut_short(tmp_path, share):
    path = saved(tmp_path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match="damaged"):
        read_model(path)


def test_a_type_that_is_not_listed_is_not_built(tmp_path):
    with pytest.raises(InputError, match="Untrusted"):
        read_model(saved(tmp_path, replace(fit(SAMPLES, Recipe("tree")), extractor=Fraction)))


def test_a_tree_that_points_outside_itself_is_not_walked(tmp_path, monkeypatch):
    predictor = fit(SAMPLES, Recipe("tree"))
    predictor.pipeline[-1].tree_.children_left[0] = 999
    with monkeypatch.context() as patch:
        patch.setattr(type(predictor), "outputs", lambda self, x: np.zeros((len(x), 2)))
        path = saved(tmp_path, predictor)
    with pytest.raises(InputError, match="leads nowhere"):
        read_model(path)


@pytest.mark.parametrize(("method", "needs_samples"), [("logistic", False), ("mlp", False), ("knn", True)])
def test_only_a_method_that_needs_samples_stores_them(tmp_path, method, needs_samples):
    with zipfile.ZipFile(saved(tmp_path, fit(SAMPLES, Recipe(method)))) as outer:
        inner = zipfile.ZipFile(io.BytesIO(outer.read("rows.skops")))
    arrays = [np.load(io.BytesIO(inner.read(name))) for name in inner.namelist() if name.endswith(".npy")]
    assert any(len(X) in array.shape for array in arrays) == needs_samples
    assert not any(np.isin(X, array).all(axis=1).any() for array in arrays if array.dtype == float)


def test_another_file_is_never_replaced(tmp_path):
    (tmp_path / "m.model").write_text("my notes")
    with pytest.raises(InputError, match="not a Heatlens model"):
        saved(tmp_path)
    assert (tmp_path / "m.model").read_text() == "my notes"
