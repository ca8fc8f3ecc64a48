"""An inspector's review, which needs no window."""

import csv
import json
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heatlens import inspect
from heatlens.errors import InputError
from heatlens.inspection.reopening import saved_review
from heatlens.inspection.review import Addition, Change, review
from heatlens.inspection.revision import Revision
from heatlens.io.labels import CLASS_NAMES, SOUND, SUBSURFACE, SURFACE, read_classes
from heatlens.procedure import Datum, KnownDefect, Limit, Procedure, ReferencePlate

SETUP = {"pixel_mm": 1.0, "material": "gfrp", "thickness_mm": 4.0}


def disc(x, y, diameter):
    rows, columns = np.ogrid[:64, :88]
    return np.hypot(columns - x, rows - y) <= diameter / 2


@pytest.fixture(scope="module")
def found(plate):
    result = inspect(plate, **SETUP, max_diameter_mm=12, roi=(0, 0, 80, 64), operator="day shift", keep_analysis=True)
    assert (result.verdict, [round(one.x_px) for one in result.indications]) == ("reject", [22, 66, 44])
    return result


@pytest.mark.parametrize("change", [Change(1, dismissed=True), Change(1, class_name=" Surface")])
def test_the_verdict_is_judged_again(found, change):
    result = review(found, [change])
    assert (result.verdict, result.review.automatic_verdict) == ("accept", "reject")
    assert result.review.automatic_reasons == found.reasons
    assert result.classes[20, 22] == (SOUND if change.dismissed else SURFACE)
    assert result.identity == {"operator": "day shift"}
    assert all(one.depth_mm is None for one in result.indications if one.id == 1)
    assert found.classes[20, 22] == SUBSURFACE


def test_an_addition_is_measured_and_can_reject_the_part(found):
    result = review(found, [Change(1, dismissed=True)], [Addition(disc(18, 48, 16))])
    added = result.indications[-1]
    assert (added.id, added.x_px, added.y_px, added.depth_mm) == (4, 18, 48, None)
    assert added.diameter_mm == pytest.approx(16, abs=0.3)
    assert result.verdict == "reject"
    assert result.reasons[0].startswith("Indication 4 is")


@pytest.mark.parametrize("exact", [True, False])
def test_a_saved_review_is_taken_up_again(found, tmp_path, exact):
    ring = disc(18, 48, 15) & ~disc(18, 48, 5)
    changes = [Change(1, dismissed=True, note="A bracket"), Change(2, class_name="void"), Change(3, note="Ink")]
    first = review(found, changes, [Addition(ring, "crack", "Tap test")])
    first.save(tmp_path / "out")
    if not exact:
        (file := tmp_path / "out/result.json").write_text(file.read_text().replace('"pixels"', '"unread"'))
    again = review(found, *saved_review(tmp_path / "out", found))
    assert (again.verdict, again.review, again.class_names) == (first.verdict, first.review, first.class_names)
    assert (again.classes != first.classes).sum() <= (0 if exact else 0.2 * ring.sum())


def test_a_review_is_not_carried_to_another_part_or_limit(found, plate, tmp_path):
    review(found, [Change(1, dismissed=True)]).save(tmp_path / "out")
    moved = tuple(replace(one, x_px=one.x_px + 1) for one in found.indications)
    fewer, stricter = found.indications[:2], (Limit(max_diameter_mm=5),)
    others = {"indications": moved}, {"indications": fewer}, {"limits": stricter}, {"verdict": "inconclusive"}
    for other in (*others, {"preparation": {"noise": 1.001 * found.preparation["noise"]}}):
        with pytest.raises(InputError, match=r"out is of another recording, set-up or release.*roi 0,0,80,64"):
            saved_review(tmp_path / "out", replace(found, **other))
    for content, message in (("{}", "damaged"), ("[", "damaged"), ('{"format_version": 9}', "newer")):
        (tmp_path / "result.json").write_text(content)
        with pytest.raises(InputError, match=message):
            saved_review(tmp_path, found)


def test_the_files_keep_both_the_call_and_the_change(found, tmp_path):
    changes = [Change(1, dismissed=True, note="<b>A bracket</b>"), Change(2, class_name="=void"), Change(3, note="Ink")]
    review(found, changes, [Addition(disc(18, 48, 6), note="Tap test")]).save(tmp_path / "out")
    found.save(tmp_path / "automatic")
    saved, automatic = (json.loads((tmp_path / name / "result.json").read_text()) for name in ("out", "automatic"))

    assert automatic["review"] is None
    assert (saved["verdict"], saved["review"]["automatic_verdict"]) == ("accept", "reject")
    kept = saved["review"]["changes"]
    assert [one["action"] for one in kept] == ["dismissed", "reclassified", "annotated", "added"]
    assert [one["automatic"] for one in kept] == [*automatic["indications"], None]
    with (tmp_path / "out/indications.csv").open(encoding="utf-8") as file:
        rows = [(row["id"], row["class"]) for row in csv.DictReader(file)]
    assert rows == [("2", "'=void"), ("3", "surface"), ("4", "subsurface")]
    classes, names = read_classes(tmp_path / "out/classes.png")
    assert names[classes[22, 66]] == "=void"
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    for words in ("The automatic verdict was: rejected", "&lt;b&gt;A bracket", "Tap test", found.reasons[0]):
        assert words in page


@given(st.lists(st.builds(Change, st.integers(1, 3), st.booleans(), st.sampled_from([None, "surface", "void"]))))
def test_no_call_is_ever_lost_and_the_class_map_follows(found, changes):
    result = review(found, changes)
    dismissed = result.review.dismissed if result.review else ()
    assert sorted(one.id for one in (*result.indications, *dismissed)) == [1, 2, 3]
    names = {one.id: one.class_name for one in result.indications}
    for one in found.indications:
        assert result.class_names[result.classes[round(one.y_px), round(one.x_px)]] == names.get(one.id, "sound")


def test_a_review_cannot_lift_a_failed_reference_plate(plate):
    reference = ReferencePlate(plate, (KnownDefect(15, 50, 6),))
    procedure = Procedure(
        setup=SETUP, datum=Datum(10, 5), limits=(Limit(max_diameter_mm=12),), reference_plate=reference
    )
    found = inspect(plate, procedure=procedure, keep_analysis=True)
    result = review(found, [Change(1, dismissed=True)], [Addition(disc(18, 48, 4))])
    assert (result.verdict, result.plate_passed, result.reasons) == ("inconclusive", False, found.reasons[:2])
    assert (result.indications[-1].x_mm, result.indications[-1].y_mm) == (8, 43)
    assert result.review.dismissed[0].x_mm == pytest.approx(12, abs=0.3)


def test_a_review_cannot_lift_a_model_s_doubts(plate):
    class Stranger:
        class_names = CLASS_NAMES | {3: "void"}

        def revise(self, analysis):
            calls = tuple(replace(one, class_name="void") for one in analysis.findings.indications)
            return Revision(replace(analysis.findings, indications=calls), self.class_names, unfamiliar=True)

    procedure = Procedure(setup=SETUP, limits=(Limit(("void",), max_diameter_mm=12),))
    found = inspect(plate, procedure=procedure, model=Stranger(), keep_analysis=True)
    assert (found.verdict, review(found, [Change(1, dismissed=True)]).verdict) == ("reject", "inconclusive")


@pytest.mark.parametrize(
    ("changes", "additions", "message"),
    [
        ([Change(9, dismissed=True)], [], "no indication 9"),
        ([Change(1, class_name="Sound")], [], "dismiss it"),
        ([], [Addition(disc(85, 30, 4))], "on the inspected part"),
        ([], [Addition(np.ones((3, 3), bool))], "size of a frame"),
    ],
)
def test_bad_changes_are_refused(found, changes, additions, message):
    with pytest.raises(InputError, match=message):
        review(found, changes, additions)


def test_a_reviewed_result_is_not_reviewed_again(found):
    with pytest.raises(InputError, match="automatic result"):
        review(review(found, [Change(1, dismissed=True)]), [Change(2, dismissed=True)])


def test_the_command_says_what_to_install(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "napari", None)
    run = cli("view")
    assert (run.status, run.err.count("\n")) == (2, 1)
    assert "heatlens[viewer]" in run.err
