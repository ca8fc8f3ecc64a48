import json

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from heatlens import InputError
from heatlens.io.labels import read_classes, write_classes

EVERY_CODE = np.arange(256, dtype=np.uint8).reshape(8, 32)
USUAL = np.array([[0, 1, 2], [255, 3, 0]], np.uint8)


def test_codes_and_names_come_back(tmp_path):
    write_classes(tmp_path / "a.png", EVERY_CODE, {3: "Löcher", 7: "気泡"})
    classes, names = read_classes(tmp_path / "a.png")
    assert (classes == EVERY_CODE).all()
    assert names == {3: "Löcher", 7: "気泡"}
    with Image.open(tmp_path / "a.png") as image:
        assert image.mode == "P"
        assert (np.array(image) == EVERY_CODE).all()


@pytest.mark.parametrize(
    "resave",
    [
        lambda image: image.convert("RGB"),
        lambda image: image.convert("RGBA"),
        lambda image: image.remap_palette([255, 3, 2, 1, 0]),
        lambda image: Image.fromarray(USUAL),
        lambda image: Image.fromarray(USUAL).convert("RGB"),
        lambda image: Image.fromarray(USUAL).convert("P"),
        lambda image: Image.fromarray(USUAL.astype(np.uint16)),
    ],
)
def test_an_image_saved_by_another_program_gives_the_same_codes(tmp_path, resave):
    write_classes(tmp_path / "a.png", USUAL)
    with Image.open(tmp_path / "a.png") as image:
        resave(image).save(tmp_path / "b.png")
    assert (read_classes(tmp_path / "b.png")[0] == USUAL).all()


def test_new_paint_in_an_indexed_image_whose_palette_was_reordered_is_refused(tmp_path):
    write_classes(tmp_path / "a.png", USUAL)
    with Image.open(tmp_path / "a.png") as image:
        edited = image.remap_palette([255, 3, 2, 1, 0])
    edited.putpixel((1, 0), (255, 0, 0))
    edited.save(tmp_path / "b.png")
    with pytest.raises(InputError, match="#ff0000"):
        read_classes(tmp_path / "b.png")


def test_files_that_would_give_wrong_codes_are_refused(tmp_path):
    Image.new("RGB", (2, 2), "red").save(tmp_path / "red.png")
    Image.fromarray(USUAL).save(tmp_path / "lossy.jpg")
    Image.fromarray(USUAL.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "red.png").read_bytes()[:40])
    text = PngImagePlugin.PngInfo()
    text.add_text("heatlens", json.dumps({"format_version": 2}))
    Image.fromarray(USUAL).save(tmp_path / "new.png", pnginfo=text)
    causes = {
        "red.png": "#ff0000",
        "lossy.jpg": "JPEG",
        "deep.png": "0 to 255",
        "cut.png": "damaged",
        "new.png": "newer",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            read_classes(tmp_path / name)


@pytest.mark.parametrize("classes", [[[0.5]], [[256]], [[-1]], [1, 2]])
def test_only_codes_are_written(tmp_path, classes):
    with pytest.raises(InputError, match="0 to 255"):
        write_classes(tmp_path / "a.png", np.array(classes))
