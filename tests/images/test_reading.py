import shutil
import tarfile

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from heatlens import InputError
from heatlens.io.boxes import paired, read_boxes
from heatlens.io.images import ImageFiles, find_images, read_image

RGB = np.random.default_rng(0).integers(256, size=(10, 14, 3), dtype=np.uint8)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied_as_pillow_applies_it(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(RGB).save(path := tmp_path / f"a.{suffix}", exif=exif)
    with Image.open(path) as image:
        assert np.allclose(255 * read_image(path), np.asarray(ImageOps.exif_transpose(image)))


def test_every_depth_and_layout_gives_the_same_values(tmp_path):
    deep = RGB.astype(np.uint16) * 257
    (tmp_path / "deep.png").write_bytes(imagecodecs.png_encode(deep))
    tifffile.imwrite(tmp_path / "planes.tif", np.moveaxis(deep, 2, 0), photometric="rgb", planarconfig="separate")
    Image.fromarray(RGB).convert("RGBA").save(tmp_path / "alpha.png")
    Image.fromarray(RGB).convert("CMYK").save(tmp_path / "inks.tif")
    Image.fromarray(RGB).save(tmp_path / "misnamed.jpg", format="BMP")
    indexed = Image.fromarray(np.arange(RGB.size // 3, dtype=np.uint8).reshape(RGB.shape[:2]))
    indexed.putpalette(RGB.tobytes())
    for suffix in ("png", "tif", "gif"):
        indexed.save(tmp_path / f"palette.{suffix}")
    for path in find_images(tmp_path).paths:
        assert np.allclose(read_image(path), RGB / 255, atol=0.005), path.name


def test_sixteen_bits_keep_their_last_one_and_floats_their_values(tmp_path):
    Image.fromarray(np.array([[1000, 1001]], np.uint16)).save(tmp_path / "a.png")
    tifffile.imwrite(tmp_path / "b.tif", np.array([[-3.5, np.nan]], np.float32))
    assert np.allclose(65535 * read_image(tmp_path / "a.png"), [[1000, 1001]])
    assert np.array_equal(read_image(tmp_path / "b.tif"), [[-3.5, np.nan]], equal_nan=True)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "bmp"])
def test_a_file_cut_short_is_refused(tmp_path, suffix):
    Image.fromarray(np.tile(RGB, (8, 8, 1))).save(path := tmp_path / f"a.{suffix}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="cannot be read"):
        read_image(path)


def test_a_folder_is_listed_in_natural_order_without_its_litter(textures):
    files = find_images(textures)
    assert files.strays == ("fine/notes.txt",)
    assert [name for name in files.names if "fine/part2" in name] == [
        f"fine/part2_{end}" for end in ("2.png", "6.tif", "10.BMP")
    ]


def test_voc_coco_and_archives_give_the_same_boxes(maps, made, tmp_path):
    with tarfile.open(tmp_path / "a.tar.gz", "w:gz") as archive:
        archive.add(maps, "annotations")
    zipped = shutil.make_archive(tmp_path / "a", "zip", maps)
    for source in (maps, maps.parent / "coco.json", tmp_path / "a.tar.gz", zipped):
        marks = paired(read_boxes(source), find_images(maps))
        assert len(marks) == 30
        assert marks["12.tif"].names == ("disc", "bar")
        assert np.allclose(marks["12.tif"].corners, list(made.thermal_map(12)[1].values()))


def test_boxes_follow_a_scaled_image_but_not_a_turned_one(maps):
    (mark,) = read_boxes(maps / "0.xml")
    assert np.allclose(mark.fitted(128, 160).corners, 2 * mark.corners)
    with pytest.raises(InputError, match="cropped or turned"):
        mark.fitted(80, 64)


def test_images_of_one_name_are_told_apart_by_their_folder(tmp_path, made):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "1.xml").write_text(made.voc("old name.jpg", {folder: (1, 2, 9, 9)}), encoding="utf-16")
    files = ImageFiles(tmp_path, ("a/1.png", "b/1.png"))
    assert [each.names for each in paired(read_boxes(tmp_path), files).values()] == [("a",), ("b",)]
    with pytest.raises(InputError, match="could mark"):
        paired(read_boxes(tmp_path / "a" / "1.xml"), files)


@pytest.mark.parametrize(
    "text",
    ["<annotation><object>", "<annotation><object><name>a</name></object></annotation>", '{"images": []}', "x,y"],
)
def test_broken_annotations_are_refused_by_name(tmp_path, text):
    (tmp_path / "a.xml").write_text(text)
    with pytest.raises(InputError, match=r"a\.xml is not a whole"):
        read_boxes(tmp_path)
