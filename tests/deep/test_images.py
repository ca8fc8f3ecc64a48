"""Networks on folders of images, with tiny backbones that are built here."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import heatlens
from heatlens import InputError
from heatlens.features.images import descriptor
from heatlens.learn.deep.backbone import ARCHITECTURES

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

STAGES = {"hidden_sizes": [8, 8, 16, 16], "depths": [1, 1, 1, 1]}
TOKENS = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "image_size": 64, "patch_size": 8}
TINY = {"resnet": STAGES | {"embedding_size": 8}, "regnet": STAGES | {"groups_width": 4}}
TINY |= dict.fromkeys(("convnext", "convnextv2"), STAGES)


def backbone(folder, architecture="resnet"):
    """Save a tiny classifier as the hub would hold it, and return the part without its head."""
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(architecture, **TINY.get(architecture, TOKENS))
    classifier = transformers.AutoModelForImageClassification.from_config(config).eval()
    classifier.save_pretrained(folder)
    return classifier.base_model


@pytest.fixture(scope="module")
def photographs(tmp_path_factory):
    """Stripes that run across or down, in several sizes, grey and in colour."""
    root, random = tmp_path_factory.mktemp("photographs"), np.random.default_rng(0)
    for name in ("across", "down"):
        (root / name).mkdir()
        for number in range(15):
            side = int(random.integers(32, 48))
            waves = np.sin(np.linspace(0, 25, side) + random.uniform(0, 7)) + random.normal(0, 0.2, (side, side))
            image = Image.fromarray((128 + 60 * (waves if name == "down" else waves.T)).astype(np.uint8))
            image.convert("RGB" if number % 2 else "L").save(root / name / f"{number}.png")
    return root


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_features_are_those_of_the_librarys_own_model(architecture, tmp_path):
    network, side = backbone(tmp_path, architecture), TOKENS["image_size"]
    (tmp_path / "preprocessor_config.json").write_text(json.dumps({"image_mean": [0.5] * 3, "image_std": [0.25] * 3}))
    image = np.random.default_rng(0).random((side, side, 3), np.float32)
    with torch.no_grad():
        pixels = torch.tensor((image - 0.5) / 0.25).permute(2, 0, 1)[None]
        last = network(pixels, output_hidden_states=True).hidden_states[-1][0]
    expected = (last.mean((1, 2)) if last.ndim == 3 else last.mean(0)).numpy()
    described = descriptor("pretrained", backbone=str(tmp_path), size=side)
    features = described.describe(image)
    np.testing.assert_allclose(features[-len(expected) :], expected, rtol=1e-3, atol=1e-5)
    assert described.set_params(size=40).describe(image[..., 0]).shape == features.shape


def test_a_model_holds_its_backbone(photographs, tmp_path, cli, capsys):
    backbone(folder := tmp_path / "My Backbone, v2")
    capsys.readouterr()
    settings = ("--set", f"backbone={folder}", "--set", "pretrained.size=32")
    result = cli("train", photographs, "--method", "pretrained", *settings, "--out", tmp_path / "m", "--no-report")
    assert (result.status, result.err) == (0, "")
    shutil.rmtree(folder)
    model = heatlens.load_model(tmp_path / "m")
    table = model.predict(photographs)
    assert model.score > 0.9
    assert (table["prediction"] == [name.split("/")[0] for name in table["file"]]).all()
    with zipfile.ZipFile(tmp_path / "m") as archive:
        assert "pretrained.safetensors" in archive.namelist()


def test_a_model_of_the_first_release_still_answers(photographs):
    table = heatlens.load_model(Path(__file__).with_name("pretrained-1.model")).predict(photographs / "down")
    assert table["prediction"].eq("down").all()


def test_compare_gives_each_method_its_own_view(photographs, tmp_path):
    backbone(tmp_path)
    settings = {"backbone": str(tmp_path), "pretrained.size": 32, "pixels.size": 16, "cnn.epochs": 4, "cnn.layers": 8}
    methods = ["pretrained", "cnn", "logistic"]
    comparison = heatlens.compare(photographs, methods=methods, features="histogram", settings=settings, folds=2)
    scores = dict(zip(comparison.table["method"], comparison.table["score"], strict=True))
    assert min(scores["pretrained"], scores["cnn"]) > 0.9
    assert scores["logistic"] < 0.8  # a histogram cannot see direction


def test_cnn_reports_its_losses(photographs, tmp_path):
    model = heatlens.train(photographs, method="cnn", settings={"pixels.size": 16, "epochs": 4, "layers": 8}, folds=2)
    model.save(tmp_path / "m")
    model.report(tmp_path / "r.html")
    assert heatlens.load_model(tmp_path / "m").predict(photographs / "down")["prediction"].eq("down").all()
    assert "development set" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_a_backbones_own_code_is_never_run(tmp_path):
    backbone(tmp_path)
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = json.loads((tmp_path / "config.json").read_text())
    config |= {"auto_map": {"AutoModel": "own.Model", "AutoConfig": "own.Config"}, "attn_implementation": "own"}
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert np.isfinite(descriptor("pretrained", backbone=str(tmp_path)).describe(np.eye(40, dtype="f"))).all()
    (tmp_path / "config.json").write_text(json.dumps(config | {"model_type": "own"}))
    with pytest.raises(InputError, match="must be one of"):
        descriptor("pretrained", backbone=str(tmp_path)).describe(np.eye(40, dtype="f"))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda folder: (folder / "model.safetensors").rename(folder / "pytorch_model.bin"), "pickles are not read"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"version https://git-lfs"), "cannot be used"),
        (lambda folder: (folder / "config.json").write_text('{"model_type": "vit", "num_hidden_layers": 1}'), "lack"),
        (lambda folder: (folder / "config.json").write_text("[1"), "cannot be used"),
        (shutil.rmtree, "not a folder"),
    ],
)
def test_a_backbone_that_cannot_be_used_is_refused(harm, cause, photographs, tmp_path):
    backbone(tmp_path / "b")
    harm(tmp_path / "b")
    with pytest.raises(InputError, match=cause):
        heatlens.train(photographs, method="pretrained", settings={"backbone": str(tmp_path / "b")})


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"method": "rnn"}, "use cnn"), ({"method": "unet"}, "recordings"), ({"method": "cnn", "features": "lbp"}, "own")],
)
def test_a_network_that_does_not_suit_is_refused(options, cause, photographs):
    with pytest.raises(InputError, match=cause):
        heatlens.train(photographs, **options)
