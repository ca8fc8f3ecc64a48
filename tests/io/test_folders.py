"""Folders and zips with a file for each frame."""

import shutil
import zipfile

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import heatlens
from heatlens import InputError

from . import cameras

FILM = cameras.counts(12, 6, 8)


def save_csv(path, frame, header=""):
    np.savetxt(path, frame, "%d", ",", header=header, comments="")


def fill(folder, names, frames=FILM):
    folder.mkdir(exist_ok=True)
    for name, frame in zip(names, frames, strict=False):
        save_csv(folder / name, frame)
    return folder


KINDS = {
    "csv": (lambda path, frame, _: save_csv(path, frame), FILM),
    "png": (lambda path, frame, _: Image.fromarray(frame).save(path), FILM),
    "tif": (lambda path, frame, _: tifffile.imwrite(path, frame), FILM),
    "npy": (lambda path, frame, _: np.save(path, frame), FILM),
    "jpg": (lambda path, *frame: path.write_bytes(cameras.radiometric_jpeg(*frame)), cameras.planck_celsius(FILM)),
    "irb": (
        lambda path, *frame: path.write_bytes(cameras.irb_chain([cameras.irb_image(*frame)])),
        cameras.irb_celsius(FILM),
    ),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("zipped", [False, True])
def test_natural_order_among_stray_files(tmp_path, kind, zipped):
    (save, values), folder = KINDS[kind], tmp_path / "outer" / "plate"
    (folder / "__MACOSX").mkdir(parents=True)
    for index, frame in enumerate(FILM):
        save(folder / f"{index + 3}.{kind}", frame, index / 20)
        for stray in (f"._{index + 3}.{kind}", f"__MACOSX/{index}.{kind}", f"{index + 3}.txt"):
            (folder / stray).write_text("Operator: Ann\n")
    (folder / "Thumbs.db").write_bytes(b"\0\1")
    save(folder / f"background.{kind}", FILM[0], 0)
    path = shutil.make_archive(tmp_path / "plate", "zip", folder.parent) if zipped else folder
    recording = heatlens.open(path)
    assert_allclose(recording[:], values, atol=1e-3)
    assert recording.fps == (pytest.approx(20, rel=1e-3) if kind in ("jpg", "irb") else None)
    assert recording.complete
    assert "background" in recording.warnings[0]


def test_time_follows_the_numbers_across_gaps(tmp_path):
    numbers = np.array([3, 4, 5, 8, 9, 10, 12])
    fill(tmp_path, [f"run2_{number}.csv" for number in numbers])
    assert_array_equal(heatlens.open(tmp_path).clock, numbers - 3)
    recording = heatlens.open(tmp_path, fps=10)
    assert_allclose(recording.times, (numbers - 3) / 10)
    assert "missing from the numbering: 3, the first after run2_5.csv" in recording.warnings[0]


def test_names_that_hold_times_sort_by_value(tmp_path):
    fill(tmp_path, ["t_0.25s.csv", "t_0.5s.csv", "t_0.75s.csv", "t_1s.csv", "t_1.25s.csv"])
    recording = heatlens.open(tmp_path, fps=4)
    assert_array_equal(recording[:], FILM[:5])
    assert_allclose(recording.times, np.arange(5) / 4)


def test_optris_names_give_order_and_a_rough_rate(tmp_path):
    names = [f"Record_2021-12-07_09-{20 + s // 60}-{s % 60:02}{n}.csv" for s in range(50, 70) for n in ("", "_0", "_1")]
    frames = cameras.counts(60, 6, 8)
    recording = heatlens.open(fill(tmp_path, names, frames))
    assert_array_equal(recording[:], frames)
    assert recording.fps == pytest.approx(3, rel=0.01)


@pytest.mark.parametrize(
    "header", ["FrameRate = 9\nTime = {day:03}:{clock}.{ms:03}", "Time\t{clock},{ms:03}", "RecTime={clock}\nms={ms}"]
)
def test_stamps_in_text_headers_across_midnight(tmp_path, header):
    stamps = [(365, "23:59:59", 950), (365, "23:59:59", 975), (1, "00:00:00", 0), (1, "00:00:00", 100)]
    for index, (day, clock, ms) in enumerate(stamps):
        save_csv(tmp_path / f"f{index}.asc", FILM[index], header.format(day=day, clock=clock, ms=ms))
    assert_allclose(heatlens.open(tmp_path).times, [0, 0.025, 0.05, 0.15], atol=1e-6)


def test_one_recording_across_several_zips(tmp_path):
    (tmp_path / "zips").mkdir()
    for part, indices in (("b", range(6)), ("a", range(6, 12))):
        with zipfile.ZipFile(tmp_path / "zips" / f"{part}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for index in indices:
                save_csv(tmp_path / "frame", FILM[index])
                archive.write(tmp_path / "frame", f"{part}/steel_{index}.csv")
    assert_array_equal(heatlens.open(tmp_path / "zips")[:], FILM)


@pytest.mark.parametrize("names", [("front_{}.csv", "back_{}.csv"), ("plate1_{}.csv", "plate2_{}.csv")])
def test_two_recordings_in_one_folder_need_a_choice(tmp_path, names):
    fill(tmp_path, [name.format(index) for name in names for index in range(6)])
    with pytest.raises(InputError, match="choose one with --dataset"):
        heatlens.open(tmp_path)
    assert_array_equal(heatlens.open(tmp_path, dataset=names[1].format("*"))[:], FILM[6:])


def test_values_are_preferred_to_the_pictures_beside_them(tmp_path):
    fill(tmp_path, [f"{index}.csv" for index in range(12)])
    for index in range(12):
        Image.new("RGB", (8, 6), "red").save(tmp_path / f"{index}.png")
    assert_array_equal(heatlens.open(tmp_path)[:], FILM)


def test_a_copy_of_a_frame_is_not_taken_for_the_next(tmp_path):
    recording = heatlens.open(fill(tmp_path, [*(f"f_{index}.csv" for index in range(6)), "f_2 (1).csv", "f.csv"]))
    assert_array_equal(recording[:], FILM[:6])
    assert "left out: 2" in recording.warnings[0]


def test_a_counter_after_the_time_in_the_names_shows_gaps(tmp_path):
    fill(tmp_path, [f"20240506_0708{number // 2:02}_{number}.csv" for number in (1, 2, 3, 5, 6)])
    assert heatlens.open(tmp_path).clock.tolist() == [0, 1, 2, 4, 5]


@pytest.mark.parametrize("keep", [0, 48, 100, -2])
def test_a_short_last_file(tmp_path, keep):
    last = fill(tmp_path, [f"{index}.csv" for index in range(12)]) / "11.csv"
    last.write_bytes(last.read_bytes()[:keep])
    recording = heatlens.open(tmp_path)
    assert_array_equal(recording[:], FILM[:11])
    assert not recording.complete


def test_a_frame_of_another_size_is_named(tmp_path):
    save_csv(fill(tmp_path, [f"{index}.csv" for index in range(12)]) / "5.csv", FILM[5, :4])
    with pytest.raises(InputError, match=r"5.csv is 8 x 4 pixels but the first is 8 x 6"):
        heatlens.open(tmp_path)[:]


def test_folders_that_are_not_one_recording(tmp_path):
    with pytest.raises(InputError, match="no numbered frames"):
        heatlens.open(tmp_path)
    for number in (1, 2):
        (tmp_path / f"part{number}.seq").write_bytes(cameras.seq(FILM))
    with pytest.raises(InputError, match="whole recording"):
        heatlens.open(tmp_path)


def test_frames_given_one_by_one_get_a_short_hint(cli, tmp_path):
    for index in range(50):
        (tmp_path / f"{index}.csv").write_text("1,2\n3,4\n")
    done = cli("info", *sorted(tmp_path.glob("*.csv")))
    assert done.status == 2
    assert done.err.endswith("and 48 more; give the folder that holds them\n")
