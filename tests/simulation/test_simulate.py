import csv
import json
import runpy
from dataclasses import replace

import numpy as np
import pytest

import heatlens
from heatlens.io.labels import NOT_INSPECTED, SUBSURFACE, SURFACE, read_classes
from heatlens.physics.scene_file import parse_scene
from heatlens.simulation import demo_scene, read_scene, simulate

SCENE = """
[plate]
material = "GFRP"
thickness_mm = 4
cutouts = [{x_mm = 4, y_mm = 20, diameter_mm = 4}]

[camera]
fps = 4
duration_s = 20
pixel_mm = 0.5
rows = 50
columns = 64

[[flaws]]
kind = "hole"
x_mm = 10
y_mm = 8
diameter_mm = 6
depth_mm = 1.2

[[flaws]]
kind = "insert"
form = "square"
x_mm = 32
y_mm = 18
length_mm = 6
depth_mm = 0.8

[[marks]]
kind = "pit"
x_mm = 13
y_mm = 8
diameter_mm = 3
"""


@pytest.fixture
def scene_file(tmp_path):
    (tmp_path / "scene.toml").write_text(SCENE, encoding="utf-8")
    return tmp_path / "scene.toml"


def read_truth(folder):
    return json.loads((folder / "truth.json").read_text(encoding="utf-8"))


def test_a_folder_holds_the_frames_and_their_truth(cli, scene_file, tmp_path):
    out = tmp_path / "out"
    assert cli("simulate", "--scene", scene_file, "--out", out).status == 0
    recording, truth = heatlens.open(out / "frames.h5"), read_truth(out)
    assert (recording[:] == heatlens.simulate(read_scene(scene_file)).recording[:]).all()
    assert recording.fps == pytest.approx(4)
    assert truth["setup"] == {"fps": 4, "pixel_mm": 0.5, "diffusivity": 0.13, "thickness_mm": 4}
    rows = [[each[key] for key in ("kind", "x", "y", "depth_mm", "diameter_mm")] for each in truth["features"]]
    half_in_view = pytest.approx(2 * (18 / np.pi) ** 0.5, abs=1e-3)
    assert rows == [["hole", 19.5, 15.5, 1.2, 6], ["insert", 60.5, 35.5, 0.8, half_in_view], ["mark", 25.5, 15.5, 0, 3]]

    classes, (kinds, names) = read_classes(out / "classes.png")[0], read_classes(out / "kinds.png")
    assert classes[[15, 15, 39, 2], [24, 27, 7, 2]].tolist() == [SUBSURFACE, SURFACE, NOT_INSPECTED, 0]
    assert [names[kinds[15, 19]], names[kinds[35, 60]]] == ["hole", "insert"]
    warmest = np.unravel_index(np.median(recording[-20:] - recording[0], axis=0).argmax(), classes.shape)
    assert kinds[warmest] == kinds[15, 19]


def test_several_plates_share_a_manifest(cli, scene_file, tmp_path):
    assert cli("simulate", "--scene", scene_file, "--out", tmp_path / "set", "--seed", 7, "--count", 2).status == 0
    with (tmp_path / "set" / "manifest-kinds.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0]) == ["recording", "labels", "fps", "pixel_mm", "diffusivity", "thickness_mm"]
    assert [row["labels"] for row in rows] == ["plate-0007/kinds.png", "plate-0008/kinds.png"]
    first, second = (heatlens.open(tmp_path / "set" / row["recording"])[0] for row in rows)
    assert (first != second).mean() > 0.5


def test_a_stepped_plate_comes_with_a_good_part_and_scores_perfectly_against_itself(cli, shared, tmp_path):
    out = tmp_path / "out"
    assert cli("simulate", "--out", out, "--trouble", "Steps", "--material", "pvc").status == 0
    truth = read_truth(out)
    assert heatlens.open(out / truth["about"]["reference"]).shape == heatlens.open(out / "frames.h5").shape
    calls = [
        each | {"class": "surface" if each["kind"] == "mark" else "subsurface", "x_px": each["x"], "y_px": each["y"]}
        for each in truth["features"]
    ]
    score = runpy.run_path(str(shared / "score.py"))["Score"]()
    score.add(out, calls, read_classes(out / "classes.png")[0])
    assert score.found == score.defects > 5
    assert (score.false_calls, score.iou, score.marks_found) == (0, 1, score.marks)


def test_every_flaw_of_the_demo_stands_well_above_the_noise():
    scene = demo_scene()
    scene = replace(scene, camera=replace(scene.camera, output="exact"))
    plate = simulate(scene)
    contrast = abs(plate.recording[:] - simulate(replace(scene, flaws=(), marks=())).recording[:]).max(axis=0)
    assert {each["kind"] for each in plate.truth["features"]} == {"hole", "delamination", "insert", "mark"}
    for each in plate.truth["features"]:
        assert contrast[round(each["y"]), round(each["x"])] > 20 * scene.camera.noise_k


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_scene_saved_on_windows_is_the_same(scene_file, encoding):
    scene_file.write_bytes(SCENE.replace("[plate]", "[Plate]").replace("\n", "\r\n").encode(encoding))
    assert read_scene(scene_file) == parse_scene(SCENE)


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("{diffusivity = 0.2, heat_capacity = 2}", (0.2, (0.2, 0.2), 2)),
        ('{like = "cfrp", in_plane = [5, 1]}', (0.5, (5, 1), 1.6)),
        ('{like = "pvc", Diffusivity = 0.2}', (0.2, (0.2, 0.2), 1.35)),
    ],
)
def test_a_material_may_be_changed_or_stated(table, expected):
    matter = parse_scene(SCENE.replace('"GFRP"', table)).plate.material
    assert (matter.diffusivity, matter.in_plane, matter.heat_capacity) == expected


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("depth_mm = 1.2", "dept_mm = 1.2", "flaws[1]: unknown key 'dept_mm'; did you mean 'depth_mm'?"),
        ("[camera]", "[camra]", "did you mean 'camera'?"),
        ("depth_mm = 1.2", "", "flaws[1]: needs depth_mm"),
        ("depth_mm = 1.2", "depth_mm = 4", "flaw 1 is 4 mm deep where the plate is 4 mm thick"),
        ("depth_mm = 1.2", "depth_mm = 1e-9", "at least"),
        ("depth_mm = 1.2", "depth_mm = 1,2", "line 19"),
        ("fps = 4", 'fps = "4"', "camera.fps must be a number"),
        ("fps = 4", "fps = nan", "fps must be a number"),
        ("rows = 50", "rows = 50000", "limit"),
        ("x_mm = 10", "x_mm = 100", "outside the view of 32 x 25 mm"),
        ('"hole"', '"hole"\nresistance_m2k_w = 1', "not for hole"),
        ('"GFRP"', '"steel"', "ambiguous"),
        ("[plate]", "format_version = 2\n[plate]", "newer Heatlens"),
        ("[plate]", '[heating]\nkind = "lock-in"\n[plate]', "needs frequency_hz"),
        (SCENE, "seed = 1", "needs plate and camera"),
    ],
)
def test_a_wrong_scene_gets_one_line_and_no_output(cli, scene_file, tmp_path, old, new, message):
    scene_file.write_text(SCENE.replace(old, new), encoding="utf-8")
    run = cli("simulate", "--scene", scene_file, "--out", tmp_path / "out")
    assert (run.status, run.err.count("\n")) == (2, 1)
    assert message in run.err
    assert list(tmp_path.iterdir()) == [scene_file]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--count", 0), "--count"),
        (("--seed", -1), "seed"),
        (("--thickness-mm", 0), "thickness_mm"),
        (("--scene", "missing.toml"), "missing.toml"),
        (("--scene", "any.toml", "--material", "pvc"), "set it in the file"),
    ],
)
def test_wrong_options_are_refused(cli, tmp_path, words, message):
    run = cli("simulate", "--out", tmp_path / "out", *words)
    assert run.status == 2
    assert message in run.err


def test_a_folder_with_other_files_is_left_alone(cli, scene_file, tmp_path):
    assert cli("simulate", "--scene", scene_file, "--out", tmp_path).status == 2
    assert list(tmp_path.iterdir()) == [scene_file]
