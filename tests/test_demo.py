import json
import re
import shlex
from types import SimpleNamespace

import pytest

from heatlens.demo import pair_up, summarise


def test_the_demo_shows_found_beside_true_and_runs_twice(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, again = cli("demo"), cli("demo")
    assert (first.status, again.status, again.out) == (0, 0, first.out)
    assert "Found 6 of 6 flaws under the surface and 3 of 3 marks on it" in first.out

    folder = tmp_path / "heatlens-demo"
    truth, result = (json.loads((folder / name).read_text(encoding="utf-8")) for name in ("truth.json", "result.json"))
    rows = [line.split() for line in first.out.splitlines() if re.match(r"(delamination|hole|insert) ", line)]
    flaws = [one for one in truth["features"] if one["kind"] != "mark"]
    assert sorted((row[0], float(row[5])) for row in rows) == sorted((one["kind"], one["depth_mm"]) for one in flaws)
    page = (folder / "report.html").read_text(encoding="utf-8")
    in_report = re.sub(r"(<[^>]+>|\s)+", " ", page[page.index("Found beside true") :])
    for row in rows:
        one = result["indications"][int(row[2]) - 1]
        assert [float(row[4]), float(row[6])] == pytest.approx([one["diameter_mm"], one["depth_mm"]], abs=0.051)
        assert [float(row[4]), float(row[6])] == pytest.approx([float(row[3]), float(row[5])], rel=0.2)
        assert " ".join(row) in in_report

    # The command that it suggests gives the same answer from the saved recording.
    assert cli(*shlex.split(first.out.rpartition(": heatlens ")[2])).status == 0
    repeated = json.loads((tmp_path / "result" / "result.json").read_text(encoding="utf-8"))
    assert repeated["reasons"] == result["reasons"]


def test_the_demo_leaves_a_persons_folder_alone(cli, tmp_path):
    (tmp_path / "notes.txt").write_text("mine", encoding="utf-8")
    run = cli("demo", "--out", tmp_path)
    assert (run.status, run.out) == (2, "") and "notes.txt" in run.err
    assert [file.name for file in tmp_path.iterdir()] == ["notes.txt"]


def test_misses_and_false_calls_are_owned_up_to():
    def true(kind, x):
        return {"kind": kind, "x": x, "y": 0, "diameter_mm": 10, "depth_mm": 1}

    def found(number, name, x):
        return SimpleNamespace(id=number, class_name=name, x_px=x, y_px=0, diameter_mm=9, depth_mm=None)

    features = [true("hole", 0), true("insert", 50), true("mark", 100)]
    calls = [
        found(1, "subsurface", 2),
        found(2, "subsurface", 1),
        found(3, "subsurface", 53),
        found(4, "subsurface", 100),
    ]
    pairs = pair_up(features, calls, pixel_mm=2)
    assert [pair.cells()[:3] for pair in pairs] == [
        ("nothing", "subsurface", "1"),
        ("hole", "subsurface", "2"),
        ("nothing", "subsurface", "3"),
        ("nothing", "subsurface", "4"),
        ("insert", "missed", "–"),
        ("mark", "missed", "–"),
    ]
    assert summarise(pairs) == "Found 1 of 2 flaws under the surface and 0 of 1 marks on it, with 3 false calls."
