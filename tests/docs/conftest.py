"""Small stand-ins for the files that the manual's examples name. To give an example a new file, add it to MAKERS."""

import json
import shutil
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
import pandas as pd
import pytest

import heatlens
from heatlens import io
from heatlens.io.labels import write_classes
from heatlens.learn import METHODS
from heatlens.physics.materials import material
from heatlens.physics.scene import Camera, Flaw, Heating, Mark, Plate, Scene
from heatlens.physics.shapes import Shape
from heatlens.simulation import KIND_NAMES, simulate

SETUP = {"pixel_mm": 0.5, "material": "cfrp", "thickness_mm": 3}
GASES = ("ammonia", "ethanol", "toluene")


@cache
def plate(seed=0, flaws=2):
    """3 mm CFRP in 0.5 mm pixels, with a mark, and flaws in two rows."""
    placed = tuple(
        Flaw(("delamination", "hole")[n % 2], Shape(8 + 14 * (n // 2), 8 + 14 * (n % 2), 6), 0.5 + 0.1 * (n + seed))
        for n in range(flaws)
    )
    marks = (Mark("paint", Shape(7 * flaws + 8, 15, 4), absorption=0.8),)
    camera = Camera(12, 8, pixel_mm=0.5, rows=60, columns=14 * flaws + 32)
    return simulate(Scene(Plate(material("cfrp"), 3.0), camera, Heating(energy_j_cm2=2.0), placed, marks, seed))


def recording(path, seed=0, flaws=2):
    """A format is found from the content, so HDF5 can stand for any camera's file."""
    io.write(plate(seed, flaws).recording, draft := path.with_suffix(".draft.h5"))
    draft.rename(path)


def recordings(folder):
    folder.mkdir()
    for seed in range(2):
        recording(folder / f"panel-{seed + 1}.seq", seed)


def view(path, left):
    """One of two views of a plate that lie 40 pixels apart."""
    whole = plate(0, 6).recording
    part = heatlens.Recording.from_array(whole[:][:, :, left : left + 76], times=whole.times)
    io.write(part, draft := path.with_suffix(".h5"))
    draft.rename(path)


def manifest(path, thicknesses_mm=(3, 3)):
    rows = [{"recording": f"{path.stem}-{n}.seq", "labels": f"{path.stem}-{n}.png"} for n in range(len(thicknesses_mm))]
    for seed, row in enumerate(rows):
        recording(path.with_name(row["recording"]), seed)
        write_classes(path.with_name(row["labels"]), plate(seed, 2).kinds, KIND_NAMES)
    pd.DataFrame(rows).assign(**SETUP).to_csv(path, index=False)


def coupons(path):
    rows = [{"recording": f"coupon-{mm}.h5", "thickness_mm": mm, "material": "cfrp"} for mm in (1.0, 1.5, 2.0)]
    for row in rows:
        scene = replace(plate().scene, plate=Plate(material("cfrp"), row["thickness_mm"]), flaws=(), marks=())
        scene = replace(scene, camera=replace(scene.camera, rows=24, columns=24))
        io.write(simulate(scene).recording, path.with_name(row["recording"]))
    pd.DataFrame(rows).to_csv(path, index=False)


def holes(path):
    flaws = [one for one in plate(0, 6).truth["features"] if one["kind"] != "mark"]
    pd.DataFrame({"x_px": one["x"], "y_px": one["y"], "depth_mm": one["depth_mm"]} for one in flaws).to_csv(
        path, index=False
    )


def readings(count=60, seed=0):
    """Four sensors' answers to three gases, in three batches."""
    random, gas = np.random.default_rng(seed), np.arange(count) % 3
    ppm = random.uniform(20, 60, count).round(1)
    signals = ppm[:, None] * (1 + np.eye(3, 4)[gas]) * random.normal(1, 0.05, (count, 4))
    table = pd.DataFrame(signals, columns=[f"sensor_{n}" for n in range(1, 5)])
    return table.assign(gas=np.array(GASES)[gas], ppm=ppm, batch=3 * np.arange(count) // count + 1)


def parts(path):
    table = readings()
    table.assign(state=np.where(table.gas == GASES[0], "crack", "sound")).drop(columns="gas").to_csv(path, index=False)


def trials(path):
    random, size = np.random.default_rng(0), np.geomspace(0.5, 12, 60)
    signal = 2 * size * random.lognormal(0, 0.35, 60)
    pd.DataFrame({"size": size, "signal": signal, "hit": (signal > 4).astype(int)}).to_csv(path, index=False)


def photograph(path, seed=0):
    """Fine or coarse grain, with a bright spot. Returns the spot's box."""
    random = np.random.default_rng(seed)
    grain = cv2.GaussianBlur(random.standard_normal((48, 48)), (0, 0), 0.6 + 1.5 * (seed % 2))
    x, y = random.integers(10, 38, 2).tolist()
    cv2.imwrite(str(path), cv2.circle(np.uint8(np.clip(100 + 15 * grain / grain.std(), 0, 255)), (x, y), 6, 230, -1))
    return [x - 6, y - 6, 13, 13]


def photographs(folder, count=20):
    boxes = {}
    for seed in range(count):
        path = folder / ("fine", "coarse")[seed % 2] / f"{seed}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        boxes[path.name] = photograph(path, seed)
    return boxes


def coco(path):
    boxes = photographs(path.with_name("photos"))
    images = [{"id": n, "file_name": name, "width": 48, "height": 48} for n, name in enumerate(boxes)]
    spots = [{"image_id": n, "category_id": 1, "bbox": box} for n, box in enumerate(boxes.values())]
    path.write_text(json.dumps({"images": images, "annotations": spots, "categories": [{"id": 1, "name": "spot"}]}))


def annotations(folder):
    folder.mkdir()
    coco(draft := folder.with_name("draft.json"))
    draft.rename(folder / "boxes.json")


def results(folder):
    folder.mkdir()
    for name, left in (("left", 0), ("right", 40)):
        view(path := folder.with_name(f"view-{name}.seq"), left)
        heatlens.inspect(path, **SETUP).save(folder / name)


def batch(folder):
    recordings(parts := folder.with_name("panels"))
    heatlens.inspect_batch(parts, folder, workers=1, **SETUP)


def text(content):
    return lambda path: path.write_text(content, encoding="utf-8")


SCENE = """plate = {material = "cfrp", thickness_mm = 3}
camera = {fps = 12, duration_s = 8, pixel_mm = 0.5, rows = 60, columns = 80}
"""
PROCEDURE = """setup = {pixel_mm = 0.5, material = "cfrp", thickness_mm = 3}
limits = [{max_diameter_mm = 10}]
"""

# A name is made when an example that mentions it is about to run. "PAGE:NAME" holds for that page alone.
MAKERS = {
    "plate.seq part.seq door-17.seq": recording,
    "plate.acme": lambda path: path.write_bytes(b"ACME" + bytes(3 * 240 * 320 * 2)),
    "calibration.seq": lambda path: recording(path, 0, 6),
    "left.seq": lambda path: view(path, 0),
    "right.seq": lambda path: view(path, 40),
    "recordings shift-2 inbox": recordings,
    "strokes.png painted.png": lambda path: write_classes(path, np.where(plate().classes == 2, 3, plate().classes)),
    "plates.csv manifest.csv teaching-recordings.md:parts.csv": manifest,
    "coupons.csv": coupons,
    "holes.csv": holes,
    "readings.csv": lambda path: readings().to_csv(path, index=False),
    "new.csv": lambda path: readings(6, 1).drop(columns="gas").to_csv(path, index=False),
    "parts.csv": parts,
    "trials.csv": trials,
    "photos photographs": photographs,
    "new": lambda path: photographs(path, 2),
    "a.png b.jpg": photograph,
    "coco.json": coco,
    "annotations": annotations,
    "stitch.md:results": results,
    "pod.md:results": batch,
    "defects.csv": text("recording,x_mm,y_mm,diameter_mm\npanel-1.seq,8,8,6\npanel-2.seq,8,22,6\n"),
    "robot.csv": text("result,x_mm,y_mm\nleft,0,0\nright,20,0\n"),
    "door.toml README.md:panel.toml": text(PROCEDURE),
    "panel.toml": text(SCENE),
    "networks.md:gfrp.model": lambda path: shutil.copy(Path(__file__).parents[1] / "deep/unet-1.model", path),
}


@pytest.fixture
def provide(tmp_path, monkeypatch):
    """Work in an empty folder, and return the function that puts a page's stand-ins there, by name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    makers = {name: maker for names, maker in MAKERS.items() for name in names.split()}

    def provide(page, names):
        for name in names:
            if (maker := makers.get(f"{page}:{name}", makers.get(name))) and not (tmp_path / name).exists():
                maker(tmp_path / name)

    with patch.dict(METHODS):  # an example adds one
        yield provide
