import json
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image


def texture(kind, seed, shape=(48, 48)):
    """A grey texture from 0 to 1: coarse or fine grain, or streaks."""
    noise = np.random.default_rng(seed).standard_normal(shape)
    wide, high = {"coarse": (2.5, 2.5), "fine": (0.5, 0.5), "streaks": (6, 0.6)}[kind]
    grain = cv2.GaussianBlur(noise, (0, 0), sigmaX=wide, sigmaY=high)
    return np.clip(0.5 + 0.12 * grain / grain.std(), 0, 1)


def thermal_map(seed, shape=(64, 80)):
    """A noisy map in %, with a warm disc, a cool bar and a corner that was not inspected; and their boxes."""
    random, (y, x) = np.random.default_rng(seed), np.indices(shape) + 0.5
    radius, (x1, x2), (y1, y2) = random.uniform(5, 8), random.uniform((12, 52), (24, 64)), random.uniform(16, 50, 2)
    things = 8.0 * (np.hypot(x - x1, y - y1) < radius) - 8.0 * ((abs(x - x2) < 11) & (abs(y - y2) < 4))
    image = (cv2.GaussianBlur(things, (0, 0), 1) + random.standard_normal(shape)).astype(np.float32)
    image[:5, :6] = np.nan
    disc, bar = (x1 - radius, y1 - radius, x1 + radius, y1 + radius), (x2 - 11, y2 - 4, x2 + 11, y2 + 4)
    return image, {"disc": disc, "bar": bar}


def voc(name, boxes, size=(80, 64)):
    things = "".join(
        f"<object><name>{kind}</name><bndbox><xmin>{left + 1}</xmin><ymin>{top + 1}</ymin>"
        f"<xmax>{right}</xmax><ymax>{bottom}</ymax></bndbox></object>\n"
        for kind, (left, top, right, bottom) in boxes.items()
    )
    stated = f"<size><width>{size[0]}</width><height>{size[1]}</height></size>"
    return f"<annotation><filename>{name}</filename>{stated}\n{things}</annotation>"


@pytest.fixture(scope="session")
def made():
    return SimpleNamespace(texture=texture, thermal_map=thermal_map, voc=voc)


@pytest.fixture(scope="session")
def textures(tmp_path_factory):
    """Three classes of twelve images, in mixed sizes, depths and formats, among stray files."""
    folder = tmp_path_factory.mktemp("textures")
    for code, kind in enumerate(("coarse", "fine", "streaks")):
        (folder / kind).mkdir()
        for index in range(12):
            values = texture(kind, 100 * code + index, (48, 48) if index % 2 else (44, 56))
            small, stem = np.uint8(255 * values), folder / kind / f"part{index % 4}_{index}"
            if index % 3 == 0:
                tifffile.imwrite(f"{stem}.tif", np.uint16(65535 * values))
            elif index % 3 == 1:
                Image.fromarray(np.dstack([small] * 3)).save(f"{stem}.BMP")
            else:
                Image.fromarray(small).save(f"{stem}.png")
    (folder / "fine" / "notes.txt").write_text("taken on Monday")
    (folder / "fine" / "Thumbs.db").write_bytes(b"\0")
    (folder / "fine" / "._part0_0.png").write_bytes(b"\0")
    (folder / "coarse" / "broken.jpg").write_bytes(b"\xff\xd8\xff\xe0")
    return folder


@pytest.fixture(scope="session")
def maps(tmp_path_factory):
    """Thirty float maps with a VOC file beside each, and the same boxes as one COCO file outside their folder."""
    folder = tmp_path_factory.mktemp("boxes") / "maps"
    folder.mkdir()
    coco = {"images": [], "annotations": [], "categories": [{"id": 7, "name": "disc"}, {"id": 3, "name": "bar"}]}
    for index in range(30):
        image, boxes = thermal_map(index)
        tifffile.imwrite(folder / f"{index}.tif", image)
        (folder / f"{index}.xml").write_text(voc(f"{index}.tif", boxes))
        coco["images"].append({"id": index, "file_name": f"C:\\scans\\{index}.tif", "width": 80, "height": 64})
        coco["annotations"] += [
            {"image_id": index, "category_id": code, "bbox": [left, top, right - left, bottom - top]}
            for code, (left, top, right, bottom) in zip((7, 3), boxes.values(), strict=True)
        ]
    (folder.parent / "coco.json").write_text(json.dumps(coco))
    return folder
