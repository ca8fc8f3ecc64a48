import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import heatlens
from heatlens.features.images.sift import Vocabulary

KINDS = ("coarse", "fine", "streaks")


def folder_of(root, images):
    for name, values in images.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.uint8(255 * values)).save(root / name)
    return root


def test_train_and_predict_on_a_mixed_folder(cli, textures, made, tmp_path):
    trained = cli("train", textures, "--method", "logistic", "--group", "prefix", "--out", tmp_path / "m")
    assert "whole groups, 4 folds): Balanced accuracy 100.0 %" in trained.out
    assert "fine/notes.txt" in trained.out
    assert "coarse/broken.jpg cannot be read" in trained.out
    page = (tmp_path / "m.html").read_text(encoding="utf-8")
    assert "What the descriptors see" in page
    assert ", from lbp, bands, histogram" in page
    new = folder_of(tmp_path / "new", {f"={kind}.png": made.texture(kind, 999, (50, 46)) for kind in KINDS})
    (new / "=empty.png").touch()
    assert cli("predict", tmp_path / "m", new, "--out", tmp_path / "p.csv").status == 0
    table = pd.read_csv(tmp_path / "p.csv", keep_default_na=False)
    assert table["file"].tolist() == ["'=coarse.png", "'=empty.png", "'=fine.png", "'=streaks.png"]
    assert table["prediction"].tolist() == ["coarse", "", "fine", "streaks"]
    assert "cannot be read" in table["reason"][1]
    assert heatlens.load_model(tmp_path / "m").predict([np.eye(48)])["unfamiliar"].tolist() == [True]


def test_the_default_sees_where_things_lie_and_what_colour_they_have(made, tmp_path):
    placed, tinted = {}, {}
    for index in range(24):
        image = made.texture("fine", index) / 2
        image[20:28, 6:14] += 0.5
        placed[f"{index % 2}/{index}.png"] = image[:, ::-1] if index % 2 else image
        tinted[f"{index % 2}/{index}.png"] = image[..., None] * ((1, 0.5, 0.5) if index % 2 else (0.5, 0.755, 0.5))
    by_place = heatlens.train(folder_of(tmp_path / "a", placed), method="logistic", folds=2)
    assert "hog" in by_place.features
    assert by_place.score == heatlens.train(folder_of(tmp_path / "b", tinted), method="logistic", folds=2).score == 1


def test_no_vocabulary_learns_from_images_that_it_is_scored_on(textures, monkeypatch):
    sizes, fit = [], Vocabulary.fit
    monkeypatch.setattr(Vocabulary, "fit", lambda self, X, y=None: sizes.append(len(X)) or fit(self, X))
    heatlens.train(textures, method="naive-bayes", features="sift", settings={"sift.words": 8}, folds=3)
    assert sorted(sizes) == [24, 24, 24, 36]


def test_copies_cannot_lift_the_score_of_random_labels(made, tmp_path):
    images = {f"{n % 2}/{copy}{n}.png": made.texture("fine", n) for copy in "ab" for n in range(30)}
    model = heatlens.train(folder_of(tmp_path, images), method="knn", features="lbp", settings={"k": 1})
    assert model.score < 0.75
    assert "Copies of other images: 30" in model.notes[0]


def test_a_mislabelled_image_is_the_worst_mistake(textures, tmp_path):
    folder = shutil.copytree(textures, tmp_path / "a")
    (folder / "streaks" / "part2_2.png").rename(folder / "fine" / "R&D.png")
    model = heatlens.train(folder, method="logistic", features="lbp+fourier", test=textures)
    page = model.training.html()
    assert "R&amp;D.png" in page.partition("Worst mistakes")[2].partition("</figure>")[0]
    assert model.file.details["test_scores"]["accuracy"] > 0.9


def test_compare_and_cluster(cli, textures, tmp_path):
    compared = cli("compare", textures, "--method", "knn,svm", "--features", "lbp", "--out", tmp_path / "a.csv")
    assert compared.status == 0
    assert pd.read_csv(tmp_path / "a.csv")["score"].min() > 0.9
    assert cli("cluster", textures, "-k", 3, "--out", tmp_path / "c").status == 0
    table = pd.read_csv(tmp_path / "c" / "clusters.csv")
    assert sorted(pd.crosstab(table["file"].str[:4], table["cluster"]).max()) == [12, 12, 12]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--features", "hogg"], "did you mean 'hog'"),
        (["--set", "sift.words=5"], "add it to --features"),
        (["--target", "depth"], "no columns"),
        (["--group", "day"], "'folder' or by 'prefix'"),
    ],
)
def test_wrong_options_get_one_line(cli, textures, tmp_path, words, message):
    result = cli("train", textures, "--out", tmp_path / "m", *words)
    assert (result.status, message in result.err, list(tmp_path.iterdir())) == (2, True, [])


def test_folders_that_are_no_classes_are_refused(textures, made, tmp_path):
    with pytest.raises(heatlens.InputError, match="a subfolder of images for each class"):
        heatlens.train(textures / "fine")
    with pytest.raises(heatlens.InputError, match="parts of a split"):
        heatlens.train(folder_of(tmp_path, {f"{part}/a/1.png": made.texture("fine", 0) for part in ("train", "Test")}))


def test_a_model_of_the_first_format_still_answers(made, tmp_path):
    """It was trained on the fixture `textures`, with each kind of descriptor that needs no extra."""
    guard = Path(__file__).with_name("images-1.model")
    assert tuple(heatlens.load_model(guard).predict([made.texture(kind, 7) for kind in KINDS])["prediction"]) == KINDS
    with zipfile.ZipFile(guard) as old, zipfile.ZipFile(tmp_path / "m", "w") as new:
        index = json.loads(old.read("model.json"))
        index["details"]["descriptors"]["settings"]["lbp"]["radii"] = [1, 2, 5]
        new.writestr("model.json", json.dumps(index))
        new.writestr("images.skops", old.read("images.skops"))
    with pytest.raises(heatlens.InputError, match="lbp no longer describes"):
        heatlens.load_model(tmp_path / "m").predict([np.eye(48)])


def test_steel_surfaces(shared, tmp_path):
    files = sorted((shared / "images" / "steel_surface").glob("*/*.jpg"))
    for path in files[::5]:
        (tmp_path / path.parent.name).mkdir(exist_ok=True)
        shutil.copy(path, tmp_path / path.parent.name)
    model, unseen = heatlens.train(tmp_path, method="logistic", folds=2), files[2::10]
    assert (model.predict(unseen)["prediction"] == [path.parent.name for path in unseen]).mean() > 0.97
