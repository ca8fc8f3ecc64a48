import itertools

import numpy as np
import pytest

from heatlens import InputError
from heatlens.cli.simulate import TROUBLE_NAMES
from heatlens.physics import truth
from heatlens.physics.materials import material
from heatlens.physics.random_scenes import good_part, random_scene
from heatlens.physics.scene import HEATINGS
from heatlens.physics.troubles import TROUBLES


def gaps_px(scene, first, second=None):
    pairs = itertools.product(first, second) if second else itertools.combinations(first, 2)
    shapes = [(one.shape, other.shape) for one, other in pairs]
    gaps = [np.hypot(a.x_mm - b.x_mm, a.y_mm - b.y_mm) - a.reach_mm - b.reach_mm for a, b in shapes]
    return np.array(gaps) / scene.camera.pixel_mm


def touch_the_edge(scene):
    pixels = [feature.pixels for feature in truth.locate(scene)]
    last_row, last_column = scene.camera.rows - 1, scene.camera.columns - 1
    return sum(min(y.min(), x.min()) == 0 or y.max() == last_row or x.max() == last_column for y, x in pixels)


SIGNS = {
    "shapes": lambda s: len({flaw.shape.form for flaw in s.flaws}) > 1,
    "background": lambda s: 0.25 < s.part(s.grid()).mean() < 0.65,
    "through-holes": lambda s: 0.9 < s.part(s.grid()).mean() < 1,
    "weave": lambda s: s.plate.weave > s.plate.texture and s.plate.material.name in ("gfrp", "cfrp"),
    "afterglow": lambda s: s.heating.afterglow > 0 and s.heating.glare,
    "translucent": lambda s: s.plate.translucency >= 0.5 and s.plate.material.name == "gfrp",
    "curved": lambda s: np.diff(s.grid().x_edges)[0] > 1.35 * s.camera.pixel_mm,
    "large": lambda s: 0.25 < s.grid().coverage(s.flaws[0].shape).mean() < 0.4,
    "edge": lambda s: touch_the_edge(s) >= 3,
    "close": lambda s: (gaps_px(s, s.flaws) < 5.1).sum() == 4 and gaps_px(s, s.flaws).min() > 1.9,
    "under-mark": lambda s: (gaps_px(s, s.flaws, s.marks) < -2).sum() == 4,
    "fine-pixels": lambda s: 0.1 <= s.camera.pixel_mm <= 0.2,
    "coarse-pixels": lambda s: 1.6 <= s.camera.pixel_mm <= 2,
    "late-start": lambda s: s.camera.times[0] > 1.5 / s.camera.fps,
    "shutter": lambda s: 0 < s.camera.shutter_at_s < s.camera.times[-20],
    "drift": lambda s: 2 <= np.hypot(*s.camera.drift_px) <= 4,
    "uncalibrated": lambda s: s.camera.output == "raw",
    "8-bit": lambda s: s.camera.output == "8-bit" and s.camera.stripes_k > 0,
    "cooler": lambda s: sum(flaw.kind in ("water", "metal") for flaw in s.flaws) >= 6,
    "ribs": lambda s: s.plate.thickest_mm > 1.5 * s.plate.thickness_mm,
    "steps": lambda s: all(step.thickness_mm < s.plate.thickness_mm for step in s.plate.sections),
}


@pytest.mark.parametrize("trouble", TROUBLES)
def test_each_trouble_is_there_with_flaws_in_view(trouble):
    for seed in range(2):
        scene = random_scene(seed, trouble=trouble)
        assert SIGNS[trouble](scene)
        assert len(truth.locate(scene)) >= 8


def test_the_help_lists_every_trouble():
    assert TROUBLE_NAMES.split(", ") == list(TROUBLES)


def test_clean_plates_vary_and_keep_their_features_apart():
    scenes = [random_scene(seed) for seed in range(12)]
    assert len({scene.plate.material.name for scene in scenes}) >= 3
    assert {scene.heating.kind for scene in scenes} == {"flash", "long-pulse"}
    assert any(not scene.flaws for scene in scenes)
    for scene in filter(lambda scene: scene.flaws, scenes):
        assert gaps_px(scene, scene.flaws).min() > 10
        assert touch_the_edge(scene) == 0
        assert all(0.079 < flaw.depth_mm / scene.plate.thickness_mm < 0.725 for flaw in scene.flaws)


@pytest.mark.parametrize("heating", HEATINGS)
def test_what_is_given_is_kept(heating):
    arguments = 5, material("pvc"), None, heating.upper().replace("-", " ")
    scene = random_scene(*arguments, thickness_mm=3.3, flaws=2, marks=1)
    assert (scene.plate.material, scene.plate.thickness_mm, scene.heating.kind) == (material("pvc"), 3.3, heating)
    assert (len(scene.flaws), len(scene.marks)) == (2, 1)
    assert scene == random_scene(*arguments, thickness_mm=3.3, flaws=2, marks=1)


def test_a_good_part_has_the_same_ribs_a_little_moved():
    scene = random_scene(1, trouble="ribs")
    good = good_part(scene)
    assert not good.features
    assert good.seed != scene.seed
    for rib, same in zip(scene.plate.sections, good.plate.sections, strict=True):
        assert (
            0 < np.hypot(rib.shape.x_mm - same.shape.x_mm, rib.shape.y_mm - same.shape.y_mm) < 8 * scene.camera.pixel_mm
        )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"trouble": "shuter"}, "'shutter'"), ({"heating": "lockin"}, "'lock-in'"), ({"flaws": -1}, "from 0 to")],
)
def test_wrong_arguments_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        random_scene(0, **arguments)
