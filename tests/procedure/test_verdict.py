import csv
import json
from dataclasses import replace

import numpy as np
import pytest

from heatlens import InputError, Procedure, Recording, inspect, io
from heatlens.detect import Setup
from heatlens.inspection import analyse, conclude
from heatlens.inspection.known import match
from heatlens.physics.materials import material
from heatlens.physics.scene import Camera, Flaw, Mark, Plate, Scene
from heatlens.physics.shapes import Shape
from heatlens.procedure import Datum, KnownDefect, Limit, ReferencePlate, Zone
from heatlens.simulation import simulate

SETUP = {"pixel_mm": 1.0, "material": "gfrp", "thickness_mm": 3.0}
# A disc of 10 mm and an ellipse of 18 x 8 mm (12 mm by area), 26 mm apart at their rims, 192 mm² in all.
FLAWS = (Flaw("delamination", Shape(20.5, 20.5, 10), 1), Flaw("delamination", Shape(60.5, 20.5, 18, 8), 1))
SCENE = Scene(
    Plate(material("gfrp"), 3),
    Camera(5, 30, rows=64, columns=88),
    flaws=FLAWS,
    marks=(Mark("paint", Shape(40, 48, 14), 0.8),),
)
ZONES = (
    Zone("left", (5, 35), (5, 35)),
    Zone("tip", centre_mm=(72, 20), diameter_mm=12),
    Zone("clear", polygon_mm=((60, 40), (84, 40), (84, 60))),
    Zone("overhang", (70, 120), (40, 60)),
    Zone("away", (200, 220), (0, 20)),
)


@pytest.fixture(scope="module")
def recording():
    return simulate(SCENE).recording


@pytest.fixture(scope="module")
def analysis(recording):
    return analyse(recording, Setup(**SETUP))


def judged(analysis, *limits):
    return conclude(analysis, SETUP, Procedure(zones=ZONES, limits=limits))


@pytest.mark.parametrize(
    ("limit", "verdict", "reason"),
    [
        (Limit(max_diameter_mm=15), "accept", "15 mm across would have been found"),
        (Limit(max_diameter_mm=11), "reject", "mm across, past the limit of 11 mm"),
        (Limit(max_length_mm=22), "accept", ""),
        (Limit(max_length_mm=15), "reject", "mm long"),
        (Limit(max_total_area_mm2=300), "accept", ""),
        (Limit(max_total_area_mm2=160), "reject", "total area"),
        (Limit(max_total_area_mm2=110, ignore_below_mm=15), "accept", ""),
        (Limit(min_spacing_mm=23, ignore_below_mm=5), "accept", ""),
        (Limit(min_spacing_mm=28, ignore_below_mm=5), "reject", "mm apart"),
        (Limit(min_spacing_mm=28, ignore_below_mm=15), "accept", ""),
        (Limit(min_spacing_mm=23, ignore_below_mm=0.5), "inconclusive", "could be missed"),
        (Limit(zone="left", max_length_mm=15), "accept", ""),
        (Limit(zone="left", max_diameter_mm=8), "reject", "in left"),
        (Limit(zone="tip", max_diameter_mm=8), "reject", "in tip"),
        (Limit(outside="tip", max_length_mm=15), "reject", "outside tip"),
        (Limit(outside="left", max_total_area_mm2=160), "accept", ""),
        (Limit(zone="clear", max_diameter_mm=5), "accept", ""),
        (Limit(zone="clear", max_diameter_mm=0.5), "inconclusive", "could be missed"),
        (Limit(zone="clear", max_total_area_mm2=0.2), "inconclusive", "could be missed"),
        (Limit(zone="overhang", max_diameter_mm=5), "inconclusive", "runs out of the frame"),
        (Limit(zone="away", max_diameter_mm=5), "inconclusive", "Nothing in away was inspected"),
        (Limit("surface", max_diameter_mm=12.5), "reject", "Indication 3"),
        (Limit("Surface", zone="left", max_diameter_mm=4), "accept", ""),
        (Limit("surface", zone="left", max_diameter_mm=1), "inconclusive", "too coarse"),
    ],
)
def test_each_limit_against_the_true_plate(analysis, limit, verdict, reason):
    result = judged(analysis, limit)
    assert result.verdict == verdict, result.reasons
    assert reason in " ".join(result.reasons)


def test_within_a_limit_by_less_than_the_doubt_is_not_accepted(analysis):
    flaws = analysis.findings.indications[:2]
    for limit in (
        Limit(max_diameter_mm=1.01 * max(one.diameter_mm for one in flaws)),
        Limit(max_length_mm=1.01 * max(one.length_mm for one in flaws)),
        Limit(max_total_area_mm2=1.1 * sum(one.area_mm2 for one in flaws)),
    ):
        result = judged(analysis, limit)
        assert result.verdict == "inconclusive"
        assert "near the limit" in " ".join(result.reasons)


@pytest.mark.parametrize("most", [0.5, 11, 15])
def test_the_diameter_option_is_a_limit_like_any_other(analysis, most):
    option, limit = conclude(analysis, SETUP | {"max_diameter_mm": most}), judged(analysis, Limit(max_diameter_mm=most))
    assert (option.verdict, option.reasons) == (limit.verdict, limit.reasons)


def test_a_zone_that_the_lamps_missed_is_not_accepted(recording):
    frames = np.array([recording[index] for index in range(len(recording))])
    frames[:, 42:, 66:] = frames[0, 42:, 66:] + np.random.default_rng(0).normal(0, 1, frames[:, 42:, 66:].shape)
    shaded = analyse(Recording.from_array(frames, times=recording.times), Setup(**SETUP))
    result = judged(shaded, Limit(zone="clear", max_diameter_mm=5))
    assert result.verdict == "inconclusive"
    assert "in clear was" in " ".join(result.reasons)


@pytest.mark.parametrize(("confidence", "verdict"), [(0.99, "accept"), (0.6, "inconclusive")])
def test_a_flaw_escapes_a_class_s_limit_only_if_the_model_is_sure(analysis, confidence, verdict):
    flaws = analysis.findings.indications[:2]
    named = tuple(replace(one, class_name="insert", measures={"confidence": confidence}) for one in flaws)
    taught = replace(analysis, findings=replace(analysis.findings, indications=named))
    assert judged(taught, Limit("void", max_diameter_mm=7)).verdict == verdict
    assert judged(taught, Limit(max_diameter_mm=7)).verdict == "reject"


def test_a_file_cut_short_is_not_accepted_but_can_be_rejected(analysis):
    short = replace(analysis, recording=replace(analysis.recording, complete=False))
    assert [judged(short, Limit(max_diameter_mm=most)).verdict for most in (15, 11)] == ["inconclusive", "reject"]


def test_a_limit_on_a_class_that_is_never_reported_is_refused(recording):
    with pytest.raises(InputError, match="did you mean 'subsurface'"):
        inspect(recording, procedure=Procedure(setup=SETUP, limits=(Limit("subsurfase", max_diameter_mm=5),)))


def test_parts_are_judged_only_while_the_reference_plate_passes(recording, tmp_path):
    io.write(recording, tmp_path / "plate.h5")
    plate = ReferencePlate(tmp_path / "plate.h5", (KnownDefect(20, 20, 10), KnownDefect(60, 20, 12)))
    procedure = Procedure(setup=SETUP | {"fps": 5}, limits=(Limit(max_diameter_mm=15),), reference_plate=plate)
    result = inspect(recording, procedure=procedure)
    assert (result.verdict, result.plate_passed) == ("accept", True)

    io.write(simulate(replace(SCENE, flaws=FLAWS[:1])).recording, tmp_path / "plate.h5")
    result = inspect(recording, procedure=procedure)
    assert (result.verdict, result.plate_passed, len(result.indications)) == ("inconclusive", False, 3)
    assert "12 mm defect at x = 60" in result.reasons[1]


def test_matching_gives_each_call_to_one_defect():
    assert match([(0, 0, 20), (6, 0, 4), (50, 50, 4)], [(5, 0), (-8, 0)]) == [1, 0, None]
    assert match([(0, 0, 4)], []) == [None]


def test_the_files_carry_the_procedure_and_the_part_s_own_places(cli, recording, tmp_path):
    io.write(recording, tmp_path / "a.h5")
    procedure = Procedure(
        name="<b>Door",
        part="DP-114",
        operator="night shift",
        equipment="Rig 2",
        setup=SETUP,
        datum=Datum(10, 60, y_axis="up"),
        zones=(Zone("<i>hinge", (0, 25), (25, 55)),),
        limits=(Limit(zone="<i>hinge", max_diameter_mm=7.25),),
    )
    procedure.save(tmp_path / "p.toml")
    given = ("--procedure", tmp_path / "p.toml", "--serial", "0042", "--operator", "day shift")
    assert cli("inspect", tmp_path / "a.h5", "--out", tmp_path / "out", *given).status == 3

    saved = json.loads((tmp_path / "out/result.json").read_text())
    assert saved["identity"] == {"part": "DP-114", "serial": "0042", "operator": "day shift", "equipment": "Rig 2"}
    assert (saved["procedure"]["sha256"], saved["limits"][0]["max_diameter_mm"]) == (procedure.sha256, 7.25)
    rows = csv.DictReader((tmp_path / "out/indications.csv").read_text().splitlines())
    disc = min(rows, key=lambda row: float(row["x_px"]))
    assert (float(disc["x_mm"]), float(disc["y_mm"])) == pytest.approx((10, 40), abs=0.4)
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    shown = ("&lt;b&gt;Door", "&lt;i&gt;hinge", "DP-114", "0042", "day shift", "Rig 2", "7.25", procedure.sha256)
    assert all(text in page for text in (*shown, f">{float(disc['y_mm']):.1f}<"))
    assert "<i>hinge" not in page
