import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st

import heatlens
from heatlens.detect.indications import Region, measure
from heatlens.inspection.files import write_result
from heatlens.io.labels import CLASS_NAMES, read_classes
from heatlens.maps import Map
from heatlens.procedure import Limit
from heatlens.report.result import Result

SHAPE = (70, 90)
FLAWS = [(30, 30, 5), (80, 22, 4), (140, 40, 6), (80, 52, 14)]  # x, y and radius on the part; the last spans the seam
PART = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(260, 300)), (0, 0), 1)
CAMERA = 0.05 * np.random.default_rng(1).normal(size=SHAPE)  # the same in every view


def view(name, x, y, angle_deg=0, part=PART, flaws=FLAWS, scale=1, **fields):
    """What an inspection would give of the part, from a camera whose top left pixel is at (x, y)."""
    rows, columns = np.indices(SHAPE)
    places = x + 1j * y + scale * np.exp(1j * np.radians(angle_deg)) * (columns + 1j * rows)
    surface = cv2.remap(part, np.float32(places.real + 60), np.float32(places.imag + 60), cv2.INTER_CUBIC)
    surface += CAMERA + 0.05 * np.random.default_rng(sum(name.encode())).normal(size=SHAPE)
    masks = [mask for fx, fy, radius in flaws if (mask := abs(places - fx - 1j * fy) < radius).any()]
    whole, known = (slice(0, SHAPE[0]), slice(0, SHAPE[1])), {"snr": 20.0, "contrast": 0.1, "depth_mm": 1.0}
    calls = [measure("subsurface", Region(whole, m), np.ones(SHAPE, bool), pixel_mm=scale / 2, **known) for m in masks]
    maps = (
        Map("surface", "Surface", "%", np.float32(surface)),
        Map("contrast", "Contrast", "%", np.float32(places.real)),
    )
    calls = tuple(replace(one, id=number) for number, one in enumerate(calls, 1))
    classes = 2 * np.any([np.zeros(SHAPE), *masks], axis=0).astype(np.uint8)
    result = Result("indications", (), classes, CLASS_NAMES, maps, {"name": name}, {"pixel_mm": scale / 2}, "s", calls)
    return replace(result, **fields)


def assert_each_flaw_once(whole, flaws=FLAWS):
    first = whole.layout["tiles"][0]
    found = [(one.x_px - first["x_px"], one.y_px - first["y_px"], one.diameter_mm) for one in whole.indications]
    assert np.array(sorted(found, key=lambda each: each[1])) == pytest.approx(
        np.array(sorted(flaws, key=lambda each: each[1])), abs=0.7
    )
    assert not any(one.at_edge for one in whole.indications)


def saved(folder, result):
    folder.mkdir(parents=True)
    write_result(result, folder)
    return folder


@settings(max_examples=12)
@given(st.floats(60, 70), st.floats(-3, 3), st.floats(-2, 2))
def test_a_shifted_and_turned_view_is_placed_and_each_flaw_counted_once(x, y, angle_deg):
    whole = heatlens.stitch([view("a", 0, 0), view("b", x, y, angle_deg)])
    first, second = whole.layout["tiles"]
    placed = second["x_px"] - first["x_px"], second["y_px"] - first["y_px"], second["angle_deg"]
    assert placed == pytest.approx((x, y, angle_deg), abs=0.35)
    assert_each_flaw_once(whole)


def test_a_flaw_cut_by_both_views_is_measured_whole():
    whole = heatlens.stitch([view("a", 0, 0), view("b", 78, 0)])
    assert_each_flaw_once(whole)
    assert [len(each["seen_in"]) for each in whole.layout["indications"]] == [2, 1, 1, 2]


def test_views_upside_down_at_another_scale_and_in_any_order():
    views = [view("a", 0, 0), view("c", 190, 75, 180), view("b", 55, -5, scale=1.2)]
    assert_each_flaw_once(heatlens.stitch(views))


def test_a_shuffled_grid_of_views_is_joined_to_each_neighbour():
    places = np.random.default_rng(0).permutation([(x, y) for x in (-50, 10, 70, 130) for y in (-40, 5, 50)])
    whole = heatlens.stitch([view(f"v{x},{y}", x, y) for x, y in places])
    placed = np.array([(tile["x_px"], tile["y_px"]) for tile in whole.layout["tiles"]])
    assert placed - placed[0] == pytest.approx(places - places[0], abs=0.6)
    assert len(whole.layout["joins"]) >= 3 * 3 + 4 * 2
    assert len(whole.indications) == len(FLAWS)


def test_close_flaws_in_an_overlap_stay_two():
    pair = [(75, 20, 3), (75, 29, 3)]
    assert_each_flaw_once(heatlens.stitch([view("a", 0, 0, flaws=pair), view("b", 60, 0, flaws=pair)]), pair)


WEAVE = np.add.outer(np.sin(np.arange(260) * np.pi / 4), np.sin(np.arange(300) * np.pi / 4))


@pytest.mark.parametrize(("x", "part"), [(100, PART), (60, 0 * PART), (60, WEAVE), (0, PART)])
def test_no_overlap_a_blank_part_a_weave_and_an_unmoved_camera_are_refused(x, part):
    with pytest.raises(heatlens.InputError, match="cannot establish how b joins a"):
        heatlens.stitch([view("a", 0, 0, part=part), view("b", x, 0, part=part)])


def test_wrong_offsets_and_pixel_sizes_are_refused():
    a, b = view("a", 0, 0), view("b", 60, 0)
    with pytest.raises(heatlens.InputError, match="match 30 pixels from where"):
        heatlens.stitch([a, b], [(0, 0), (30, 0)])
    with pytest.raises(heatlens.InputError, match="disagree with their overlap"):
        heatlens.stitch([a, replace(b, settings={"pixel_mm": 0.6})])


def test_limits_are_held_against_the_joined_flaws():
    def verdict(most_mm, x=78):
        cut = {"verdict": "inconclusive", "reasons": ("Indication 3 runs out of view, and may be past the limit.",)}
        views = [
            view(name, at, 0, limits=(Limit(max_diameter_mm=most_mm),), **cut) for name, at in (("a", 0), ("b", x))
        ]
        assert max(one.diameter_mm for each in views for one in each.indications) < 13.6
        return heatlens.stitch(views, [(0, 0), (x, 0)]).verdict

    assert (verdict(13.6), verdict(20), verdict(20, x=110)) == ("reject", "accept", "inconclusive")


def test_the_whole_is_no_better_than_its_worst_view():
    blind = view("b", 60, 0, verdict="inconclusive", reasons=("The heating is too weak.",))
    whole = heatlens.stitch([view("a", 0, 0), blind])
    assert (whole.verdict, whole.reasons) == ("inconclusive", ("b: The heating is too weak.",))


def test_the_command_with_a_table_of_offsets(cli, tmp_path):
    for name, x, y in (("a", 0, 0), ("R&D", 70, 4)):
        saved(tmp_path / "batch" / name, view(name, x, y, part=0 * PART))
    (tmp_path / "at.csv").write_text("Result;X_mm;Y_mm\nR&D;45,0;2\na;10;0\n")
    result = cli("stitch", tmp_path / "batch", "--offsets", tmp_path / "at.csv", "--out", tmp_path / "out")
    assert (result.status, "taken on trust" in result.out) == (0, True)
    assert len(json.loads((tmp_path / "out" / "result.json").read_text())["indications"]) == len(FLAWS)
    classes, contrast = (
        read_classes(tmp_path / "out" / "classes.png")[0],
        tifffile.imread(tmp_path / "out/maps/contrast.tif"),
    )
    assert (classes.shape, classes[0, -1], classes[52, 80], classes[10, 10]) == ((74, 160), 255, 2, 0)
    assert contrast[30] == pytest.approx(np.arange(160), abs=0.01)
    assert "R&amp;D" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [('"format_version": 1', '"format_version": 2', "newer"), ('"x_px"', '"x"', "damaged"), ("{", "", "damaged")],
)
def test_a_newer_or_damaged_result_is_refused(cli, tmp_path, old, new, message):
    a, b = saved(tmp_path / "a", view("a", 0, 0)), saved(tmp_path / "b", view("b", 60, 0))
    assert "overlaps a result" in cli("stitch", a, b, "--out", a).err
    (b / "result.json").write_text((b / "result.json").read_text().replace(old, new))
    result = cli("stitch", a, b, "--out", tmp_path / "out")
    assert (result.status, message in result.err, (tmp_path / "out").exists()) == (2, True, False)


def test_two_halves_of_a_simulated_plate_give_the_flaws_of_the_whole(shared, tmp_path):
    plate = sorted((shared / "plates" / "lab").iterdir())[0]
    recording = heatlens.open(plate / "frames.h5")
    frames, cut = np.array([recording[index] for index in range(recording.shape[0])]), recording.shape[2] // 2
    results = []
    for name, columns in (("whole", slice(None)), ("left", slice(cut + 15)), ("right", slice(cut - 15, None))):
        np.save(tmp_path / f"{name}.npy", frames[..., columns])
        results.append(heatlens.inspect(tmp_path / f"{name}.npy", fps=recording.fps))
    joined = heatlens.stitch(results[1:])
    assert joined.layout["tiles"][1]["x_px"] == pytest.approx(cut - 15, abs=0.3)
    clear = [one for one in results[0].indications if one.snr > 15]
    assert len(clear) > 5
    for one in clear:
        same = [each for each in joined.indications if np.hypot(each.x_px - one.x_px, each.y_px - one.y_px) < 3]
        assert [each.class_name for each in same].count(one.class_name) == 1
