import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import tifffile

import heatlens
from heatlens import InputError, Procedure, inspect_batch
from heatlens.batch import Batch, Flaw, Part
from heatlens.batch.finding import Finder
from heatlens.batch.shelf import open_shelf
from heatlens.pod import score_batch
from heatlens.procedure import Limit
from heatlens.report.batch.charts import flaw_map
from heatlens.report.batch.index import index_html

pytestmark = pytest.mark.usefixtures("here")


@pytest.fixture
def line(plates, tmp_path):
    plates.copy("good", tmp_path / "in/a.h5")
    plates.copy("bad", tmp_path / "in/b.h5")
    return tmp_path / "in", tmp_path / "out"


def verdicts(batch):
    return {part.recording: part.verdict for part in batch.parts}


def test_every_input_gets_a_row_and_namesakes_are_kept_apart(cli, plates, line, audit):
    folder, out = line
    plates.copy("bad", folder / "day2/A.h5")
    plates.copy("good", folder / "=1+1 & ü#.h5")
    (folder / "broken.h5").write_bytes(plates.good.read_bytes()[:3000])
    (folder / "notes.txt").write_text("Shift 2: lamp 1 changed")
    run = cli("batch", folder, "--out", out, *plates.words)
    names, rows = audit(out)
    assert run.status == 2
    assert names == ["=1+1 & ü#", "A-day2", "a", "b"]
    assert {row["recording"]: row["verdict"] for row in rows} == {
        "'=1+1 & ü#.h5": "accept",
        "a.h5": "accept",
        "b.h5": "reject",
        "broken.h5": "failed",
        "day2/A.h5": "reject",
    }
    assert "broken.h5" in rows[3]["error"]
    assert float(rows[2]["largest_diameter_mm"]) == pytest.approx(10, rel=0.1)
    page = (out / "index.html").read_text(encoding="utf-8")
    assert page.count("data:image/jpeg") == 4
    assert all(text in page for text in ("40.0", "notes.txt", "./%3D1%2B1%20%26%20%C3%BC%23/report.html", "Trend"))
    assert not [path for path in out.glob(".*") if path.is_dir()]
    alone = heatlens.inspect(folder / "b.h5", **plates.options).indications[0]
    assert json.loads((out / "b/result.json").read_text())["indications"][0]["depth_mm"] == alone.row()["depth_mm"]


@pytest.mark.parametrize(
    ("found", "status"),
    [
        (("accept", "indications", "none-found"), 0),
        (("accept", "inconclusive"), 4),
        (("inconclusive", "reject"), 3),
        (("reject", "failed", "inconclusive"), 2),
    ],
)
def test_the_exit_status_is_the_worst(found, status, tmp_path):
    assert Batch("", tmp_path, tuple(Part("", "", verdict, ()) for verdict in found)).exit_status == status


def test_only_what_changed_is_redone(plates, line, here):
    folder, out = line

    def redone(**changes):
        here.clear()
        return verdicts(inspect_batch(folder, out, **plates.options | changes)), sorted(here)

    assert redone() == ({"a.h5": "accept", "b.h5": "reject"}, ["a.h5", "b.h5"])
    assert redone(pixel_mm=1.0)[1] == []
    before = (folder / "a.h5").stat()
    plates.copy("bad", folder / "a.h5")
    os.utime(folder / "a.h5", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert redone() == ({"a.h5": "reject", "b.h5": "reject"}, ["a.h5"])
    (out / "b/result.json").unlink()
    assert redone()[1] == ["b.h5"]
    assert redone(max_diameter_mm=13) == ({"a.h5": "accept", "b.h5": "accept"}, ["a.h5", "b.h5"])


def test_a_changed_procedure_or_mask_redoes_the_parts(plates, line, here, tmp_path):
    folder, out = line
    (folder / "a.h5").unlink()
    mask = np.full((36, 44), 255, np.uint8)
    tifffile.imwrite(folder / "mask.tif", mask)
    setup = {"pixel_mm": 1, "material": "gfrp", "thickness_mm": 3, "roi": folder / "mask.tif"}

    def run(most):
        Procedure(setup=setup, limits=(Limit(max_diameter_mm=most),)).save(tmp_path / "p.toml")
        return verdicts(inspect_batch(folder, out, procedure=tmp_path / "p.toml")), len(here)

    assert [run(7), run(7), run(13)] == [({"b.h5": "reject"}, 1), ({"b.h5": "reject"}, 1), ({"b.h5": "accept"}, 2)]
    mask[:, 40:] = 0
    tifffile.imwrite(folder / "mask.tif", mask)
    assert run(13)[1] == 3


def test_a_finished_batch_starts_no_worker_and_imports_no_analysis(plates, line):
    folder, out = line
    (folder / "c.seq").write_bytes(bytes(range(200)))
    inspect_batch(folder, out, **plates.options)
    script = "import sys; from heatlens.cli import main; print(main(sys.argv[1:]), *sys.modules)"
    words = ["batch", str(folder), "--out", str(out), *plates.words]
    lines = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, text=True).stdout.splitlines()
    status, *modules = lines[-1].split()
    assert status == "2"
    assert not {"heatlens.detect", "heatlens.inspection", "distributed", "matplotlib", "numba"} & set(modules)


def test_names_hold_when_a_namesake_comes_later_and_when_all_is_moved(plates, tmp_path, here, audit):
    plates.copy("bad", tmp_path / "old/in/z/a.h5")
    inspect_batch(tmp_path / "old/in", tmp_path / "old/out", **plates.options)
    plates.copy("good", tmp_path / "old/in/a.h5")
    inspect_batch(tmp_path / "old/in", tmp_path / "old/out", **plates.options)
    (tmp_path / "old").rename(tmp_path / "new")
    batch = inspect_batch(tmp_path / "new/in", tmp_path / "new/out", **plates.options)
    assert [(part.name, part.verdict) for part in batch.parts] == [("a-in", "accept"), ("a", "reject")]
    assert (here, audit(tmp_path / "new/out")[0]) == (["z/a.h5", "a.h5"], ["a", "a-in"])


def test_a_verdict_does_not_outlive_its_recording_but_a_wrong_option_loses_nothing(plates, line, audit):
    folder, out = line
    inspect_batch(folder, out, **plates.options)
    assert inspect_batch(folder, out, **plates.options, emissivity=0.9).counts == {"failed": 2}
    assert audit(out)[0] == ["a", "b"]
    (folder / "a.h5").write_bytes(b"")
    assert verdicts(inspect_batch(folder, out, **plates.options)) == {"a.h5": "failed", "b.h5": "reject"}
    assert audit(out)[0] == ["b"]


def test_what_people_edited_is_kept(plates, line):
    folder, out = line
    inspect_batch(folder, out, **plates.options)
    (out / "a/classes.png").write_bytes(b"corrected")
    (out / "summary.csv").write_text("my notes")
    batch = inspect_batch(folder, out, **plates.options | {"max_diameter_mm": 13})
    assert verdicts(batch) == {"a.h5": "failed", "b.h5": "accept"}
    assert "was edited" in batch.parts[0].reasons[0]
    assert (out / "a/classes.png").read_bytes() == b"corrected"
    assert [path.read_text() for path in out.glob("*-edited-*")] == ["my notes"]


def test_folders_that_are_not_free_are_refused(line, tmp_path):
    folder, out = line
    with pytest.raises(InputError, match="folder of their own"):
        inspect_batch(folder, folder)
    with open_shelf(out), pytest.raises(InputError, match="another batch"):
        inspect_batch(folder, out)
    (out / "thesis.docx").touch()
    with pytest.raises(InputError, match="other things"):
        inspect_batch(folder, out)
    (out / ".heatlens-batch.json").write_text('{"format_version": 2}')
    with pytest.raises(InputError, match="newer Heatlens"):
        inspect_batch(folder, out)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"material": "cfpr"}, "cfrp"),
        ({"pixel_mm": -1}, "above zero"),
        ({"max_diameter_mm": 5}, "pixel size"),
        ({"pixelmm": 1}, "did you mean 'pixel_mm'"),
        ({"reference": "gone.h5"}, "does not exist"),
        ({"roi": np.ones((9, 9))}, "path"),
    ],
)
def test_an_option_that_would_fail_every_part_stops_the_batch_at_once(line, options, message):
    with pytest.raises(InputError, match=message):
        inspect_batch(*line, **options)
    assert not line[1].exists()


def test_a_manifest_gives_each_part_its_own_options(plates, line, audit):
    folder, out = line
    rows = ["Lot 7", "", "Recording;Serial number;Max diameter (mm);Remark", "in\\b.h5;0042;12,5;x", "in/b.h5;0043;;y"]
    (folder.parent / "lot.csv").write_text("\n".join([*rows, "in/gone.h5;0044;;z"]))
    inspect_batch(folder.parent / "lot.csv", out, **plates.options)
    names, rows = audit(out)
    assert [(row["serial"], row["verdict"]) for row in rows] == [
        ("0042", "accept"),
        ("0043", "reject"),
        ("0044", "failed"),
    ]
    assert len(names) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("recording,max_diamter_mm\nin/a.h5,5", "did you mean 'max_diameter_mm'"),
        ("recording,material\nin/a.h5,cfrp\nin/b.h5,wood", "line 3"),
        ("recording,serial\nin/a.h5,1\n,2", "line 3: no recording"),
        ("name,fps\nin/a.h5,5", "recording"),
    ],
)
def test_a_slip_in_a_manifest_is_named(line, tmp_path, text, message):
    (tmp_path / "lot.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        inspect_batch(tmp_path / "lot.csv", line[1])


def test_folders_of_frames_are_told_from_folders_of_recordings(plates, tmp_path):
    for name in ("frames", "stacks", "texts", "result/maps"):
        (tmp_path / name).mkdir(parents=True)
    for index in (1, 2, 10):
        tifffile.imwrite(tmp_path / f"frames/f{index}.tif", np.ones((20, 20), np.uint16))
        tifffile.imwrite(tmp_path / f"stacks/s{index}.tif", np.ones((9, 20, 20), np.uint16))
        np.savetxt(tmp_path / f"texts/t{index}.csv", np.ones((20, 20)), delimiter=",")
        (tmp_path / f"photo{index}.jpg").touch()
    for name in (
        "result/result.json",
        "result/classes.png",
        "result/maps/r2.tif",
        "x.sfmov",
        "x.inc",
        "y.seq.part",
        ".z.h5",
    ):
        (tmp_path / name).touch()
    recordings, skipped = Finder(tmp_path, (), ()).find()
    assert [path.relative_to(tmp_path).as_posix() for path in recordings] == [
        *("frames", "stacks/s1.tif", "stacks/s2.tif", "stacks/s10.tif", "texts", "x.sfmov")
    ]
    assert [path.name for path in skipped] == ["photo1.jpg", "photo2.jpg", "photo10.jpg", "x.inc", "y.seq.part"]


def test_a_place_where_flaws_recur_is_named_and_an_even_scatter_is_not(tmp_path):
    rng = np.random.default_rng(0)

    def parts(share):
        flaws = [[Flaw(*rng.uniform(0, (200, 100)), 4) for _ in range(3)] for _ in range(500)]
        for some in flaws[: int(500 * share)]:
            some.append(Flaw(*rng.normal((150, 30), 1), 4))
        view = {"unit": "mm", "view": (0, 0, 200, 100), "y_up": True}
        return tuple(Part(f"p{index}", "<x>", "reject", (), tuple(some), **view) for index, some in enumerate(flaws))

    assert not flaw_map(parts(0)).spots
    (spot,) = flaw_map(parts(0.3)).spots
    assert (spot.x, spot.y) == pytest.approx((150, 30), abs=2)
    assert spot.at[1] > flaw_map(parts(0.3)).size[1] / 2
    page = index_html(Batch("<x>", tmp_path, parts(0.3))).decode()
    assert "The other 100 are in summary.csv" in page and "<x>" not in page


def test_a_batch_is_scored_against_known_defects(plates, line):
    folder, out = line
    shutil.copy(plates.bad, folder / "c.h5")
    inspect_batch(folder, out, **plates.options)
    known = {
        "recording": ["b.h5", "B", "c.h5"],
        "x_mm": [14, 35, None],
        "y_mm": [20, 8, None],
        "diameter_mm": [10, 2, None],
    }
    trials = score_batch(out, known)
    found = list(zip(trials.text("part"), trials.numbers("size"), trials.numbers("hit"), strict=True))
    assert found == [("b", 10, 1), ("b", 2, 0), ("b", 0, 0), ("c", 0, 1)]
    with pytest.raises(InputError, match="unknown recording 'bb\\.h5'"):
        score_batch(out, known | {"recording": ["bb.h5"] * 3})
    with pytest.raises(InputError, match="--known"):
        score_batch(out)
    (folder / "truth.json").write_text('{"features": [{"kind": "hole", "x": 14, "y": 20, "diameter_mm": 10}]}')
    assert score_batch(out).numbers("hit").tolist() == [0, 0, 1, 0, 1, 0]
