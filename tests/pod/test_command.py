import csv
import json

import numpy as np
import pytest

from heatlens import InputError, fit_pod
from heatlens.pod.scoring import Defect, score

SIZES = np.geomspace(0.7, 14, 60).round(2)
HITS = np.random.default_rng(0).random(60) < 1 / (1 + (3 / SIZES) ** 4)
SCENE = "[plate]\nmaterial='gfrp'\nthickness_mm=3\n[camera]\nfps=4\nduration_s=25\nrows=64\ncolumns=80\n"


def table(path, header="size,hit", row=lambda size, hit: f"{size},{int(hit)}"):
    path.write_text("\n".join([header, *map(row, SIZES, HITS)]), encoding="utf-8")
    return path


def test_it_writes_the_figures_a_page_and_a_plot(cli, tmp_path):
    trials = table(tmp_path / "a&b.csv")
    run = cli("pod", trials, "--out", tmp_path / "out")
    saved, pod = json.loads((tmp_path / "out/pod.json").read_text()), fit_pod({"size": SIZES, "hit": HITS})
    assert run.status == 0
    assert [saved[name] for name in ("a50", "a90", "a90_95")] == [pod.a50, pod.a90, pod.a90_95]
    assert f"{pod.a90_95:.3g}" in run.out
    assert "a&amp;b.csv" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert (tmp_path / "out/pod.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "out/trials.csv").read_bytes() == trials.read_bytes()


def test_a_table_as_a_spreadsheet_saves_it_gives_the_same(tmp_path):
    def row(size, hit):
        return f"{size};{'Yes' if hit else 'no'}".replace(".", ",")

    typed = table(tmp_path / "typed.csv", "Trials of panel 4\n\nSize (mm);Hit/Miss", row)
    assert fit_pod(typed).a90_95 == fit_pod(table(tmp_path / "plain.csv")).a90_95


def test_no_curve_is_exit_4_with_the_reason(cli, tmp_path):
    run = cli("pod", table(tmp_path / "t.csv", row=lambda size, _: f"{size},1"), "--out", tmp_path / "out")
    saved = json.loads((tmp_path / "out/pod.json").read_text())
    assert (run.status, saved["a90_95"], saved["curve"]) == (4, None, None)
    assert "cannot support a curve" in run.out


@pytest.mark.parametrize(
    ("bad", "message"), [("3,maybe", "not 'maybe'"), ("3,", "not empty"), ("-1,0", "below zero"), (",1", "missing")]
)
def test_a_bad_row_is_named(cli, tmp_path, bad, message):
    trials = table(tmp_path / "t.csv", row=lambda size, hit: bad if size == SIZES[10] else f"{size},{int(hit)}")
    run = cli("pod", trials, "--out", tmp_path / "out")
    assert run.status == 2
    assert "line 12" in run.err and message in run.err
    assert not (tmp_path / "out").exists()


def test_scoring_counts_each_call_once_and_ignores_marks():
    calls = [("subsurface", 11, 10), ("surface", 40, 10), ("void", 70, 40), ("subsurface", 9, 10)]
    result = {
        "settings": {"pixel_mm": 0.5},
        "recording": {"rows": 50, "columns": 80},
        "procedure": {"datum": {"x_px": 10, "y_px": 40, "y_axis": "up"}},
        "indications": [{"class": name, "x_px": x, "y_px": y, "snr": x} for name, x, y in calls],
    }
    rows = score("p", result, [Defect(0.4, 15, 4, 2, in_pixels=False), Defect(40, 10, 3, None)])
    assert [(row["size"], row["hit"]) for row in rows] == [(4, 1), (3, 0), (0, 1)]
    assert (rows[0]["signal"], rows[0]["diameter_over_depth"], rows[2]["false_calls"]) == (11, 2, 1)
    with pytest.raises(InputError, match="outside the frame"):
        score("p", result, [Defect(400, 10, 3, None)])


def test_a_planned_set_up_is_simulated_and_marked_so(cli, tmp_path):
    (tmp_path / "scene.toml").write_text(SCENE)
    options = ("--plates", 2, "--workers", 1, "--diameters-mm", 0.4, 8, "--depths-mm", 1, 1.2)
    cli("pod", "--scene", tmp_path / "scene.toml", *options, "--out", tmp_path / "out")
    rows = list(csv.DictReader((tmp_path / "out/trials.csv").read_text().splitlines()))
    flaws = [row for row in rows if float(row["size"])]
    assert len(rows) - len(flaws) == 2
    assert {row["hit"] for row in flaws if float(row["size"]) > 4} == {"1"}
    assert {row["hit"] for row in flaws if float(row["size"]) < 0.6} == {"0"}
    assert "are simulated" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert fit_pod(tmp_path / "out/trials.csv", size="diameter_over_depth").simulated
