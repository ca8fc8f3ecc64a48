"""Classes that differ in their outline alone, from labels to answers."""

import numpy as np
from PIL import Image

import heatlens
from heatlens.io.labels import SUBSURFACE, write_classes
from heatlens.physics.materials import material
from heatlens.physics.scene import Camera, Flaw, Heating, Plate, Scene
from heatlens.physics.shapes import Shape

NAMES = {3: "disc", 4: "square", 5: "strip"}
SETUP = {"pixel_mm": 1.0, "material": "gfrp", "thickness_mm": 4.0}


def outline(code, x, y, random):
    """One of the three shapes. All have the same range of areas, and any direction."""
    side, angle = random.uniform(11, 14), random.uniform(0, 180)
    sides = {3: (1.13 * side, None, "ellipse"), 4: (side, None, "rectangle"), 5: (1.6 * side, side / 1.6, "rectangle")}
    return Shape(x, y, *sides[code], angle)


def plate(folder, seed):
    random = np.random.default_rng(seed)
    codes = random.permutation([*NAMES] * 3)
    shapes = [outline(code, 20 + 34 * (n % 3), 20 + 34 * (n // 3), random) for n, code in enumerate(codes)]
    flaws = tuple(Flaw("delamination", shape, random.uniform(0.6, 1.1), 5e-3) for shape in shapes)
    made = heatlens.simulate(
        Scene(Plate(material("gfrp"), 4.0), Camera(4, 40, rows=108, columns=108), Heating(), flaws, (), seed)
    )
    made.save(folder)
    y, x = np.indices(made.classes.shape)
    nearest = np.argmin([np.hypot(x - shape.x_mm, y - shape.y_mm) for shape in shapes], axis=0)
    labels = np.where(made.classes == SUBSURFACE, codes[nearest], 0).astype(np.uint8)
    write_classes(folder / "shapes.png", labels, NAMES)
    return labels


def test_flaws_are_named_by_their_shape(tmp_path):
    *_, labels = (plate(tmp_path / str(seed), seed) for seed in range(3))
    files = {"recording": "frames.h5", "labels": "shapes.png"}
    manifest = {column: [str(tmp_path / str(seed) / name) for seed in (0, 1)] for column, name in files.items()}
    model = heatlens.train(manifest, method="logistic", **SETUP)
    found = heatlens.inspect(tmp_path / "2/frames.h5", model=model, **SETUP).indications
    assert len(found) == 9
    assert [one.class_name for one in found] == [NAMES[labels[round(one.y_px), round(one.x_px)]] for one in found]


def test_photographs_are_classed_by_their_shape(tmp_path):
    random, (y, x) = np.random.default_rng(0), np.indices((48, 48)) / 1.5

    def photograph(code):
        inside = outline(code, *random.uniform(14, 18, 2), random).contains(x, y)
        return (128 + random.choice([-70, 70]) * inside + random.normal(0, 8, x.shape)).astype(np.uint8)

    for code, name in NAMES.items():
        (tmp_path / name).mkdir()
        for number in range(8):
            Image.fromarray(photograph(code)).save(tmp_path / name / f"{number}.png")
    model = heatlens.train(tmp_path, method="logistic", features="shape")
    assert model.predict([photograph(code) for code in [*NAMES] * 5]).prediction.tolist() == [*NAMES.values()] * 5
