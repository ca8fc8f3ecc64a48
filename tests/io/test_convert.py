"""Writing recordings, and the commands ``info`` and ``convert``."""

import json

import h5py
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal

import heatlens
from heatlens import InputError, Recording
from heatlens.io import writing
from heatlens.recording import ArrayFrames

from . import cameras

COUNTS = cameras.counts(5)


@pytest.mark.parametrize("suffix", ["h5", "TIF"])
@pytest.mark.parametrize("dtype", ["u1", ">u2", "i4", "f4", "f8"])
@pytest.mark.parametrize("shape", [(1, 5, 7), (3, 40, 3), (37, 5, 4)])
def test_everything_comes_back(tmp_path, suffix, dtype, shape):
    rng = np.random.default_rng(0)
    pixels = rng.uniform(0, 255, shape).astype(dtype)
    if pixels.dtype.kind == "f":
        pixels[0, 1, 2] = np.nan
    times = np.r_[0, np.cumsum(rng.uniform(0.01, 0.1, len(pixels) - 1))]
    metadata = {"camera": "Jadé", "emissivity": 0.9}
    recording = Recording(
        ArrayFrames(pixels), times, "degC", metadata=metadata, warnings=("It is cut short.",), complete=False
    )
    heatlens.io.write(recording, tmp_path / f"out.{suffix}")
    back = heatlens.open(tmp_path / f"out.{suffix}")
    assert_array_equal(back.frames.read(slice(0, shape[0]), slice(0, shape[1])), pixels)
    assert_array_equal(back.times, times)
    assert (back.unit, back.metadata, back.warnings, back.complete) == ("degC", metadata, recording.warnings, False)


@pytest.mark.parametrize("suffix", ["h5", "tif"])
def test_gaps_in_the_numbering_come_back(tmp_path, suffix):
    heatlens.io.write(Recording(ArrayFrames(COUNTS), numbers=np.array([3, 4, 7, 8, 9])), tmp_path / f"out.{suffix}")
    assert_array_equal(heatlens.open(tmp_path / f"out.{suffix}", fps=2).times, [0, 0.5, 2, 2.5, 3])


def test_other_programs_read_what_is_written_and_it_is_compressed(tmp_path, cli):
    film = cameras.counts(40, 48, 64)
    (tmp_path / "film.ptw").write_bytes(cameras.ptw(film))
    for name in ("out.h5", "out.tif"):
        assert cli("convert", tmp_path / "film.ptw", tmp_path / name).status == 0
        assert (tmp_path / name).stat().st_size < 0.7 * film.nbytes
    assert_array_equal(tifffile.imread(tmp_path / "out.tif"), film)
    with h5py.File(tmp_path / "out.h5") as file:
        assert_array_equal(file["frames"], film)
        assert file["times"][1] == pytest.approx(0.02)


@pytest.mark.parametrize("suffix", ["h5", "tif"])
def test_time_last_array_larger_than_memory_allows(tmp_path, monkeypatch, suffix):
    film = cameras.flash(50, 18, 22)
    np.save(tmp_path / "film.npy", np.moveaxis(film, 0, 2).copy())
    monkeypatch.setattr(writing, "KEPT_BYTES", 10_000)
    assert_array_equal(heatlens.convert(tmp_path / "film.npy", tmp_path / f"out.{suffix}")[:], film)


def test_version_1_files_keep_opening_and_newer_ones_are_refused(tmp_path):
    record = {
        "heatlens_recording_version": 1,
        "unit": "degC",
        "complete": True,
        "metadata": '{"a": 1}',
        "warnings": "[]",
    }

    def save():
        with h5py.File(tmp_path / "old.h5", "w") as file:
            file.update({"frames": COUNTS, "times": np.arange(5) / 4})
            file.attrs.update(record)
        description = json.dumps({**record, "times": [0, 0.25, 0.5, 0.75, 1]})
        tifffile.imwrite(tmp_path / "old.tif", COUNTS, description=description, metadata=None)
        return tmp_path / "old.h5", tmp_path / "old.tif"

    for recording in map(heatlens.open, save()):
        assert_array_equal(recording[:], COUNTS)
        assert (recording.fps, recording.unit, recording.metadata) == (4, "degC", {"a": 1})
    record["heatlens_recording_version"] = 2
    for path in save():
        with pytest.raises(InputError, match="newer Heatlens"):
            heatlens.open(path)


def test_convert_loses_no_file(tmp_path, cli):
    source, other = tmp_path / "film.h5", tmp_path / "other.h5"
    heatlens.io.write(Recording.from_array(COUNTS), source)
    other.write_text("mine")
    assert "the recording itself" in cli("convert", source, source, "--overwrite").err
    assert "already exists" in cli("convert", source, other).err
    assert ".h5, .hdf5, .tif" in cli("convert", source, tmp_path / "out.png").err
    assert other.read_text() == "mine"
    assert cli("convert", source, other, "--overwrite").status == 0
    assert_array_equal(heatlens.open(other)[:], COUNTS)


def test_a_fault_half_way_leaves_no_output(tmp_path, cli):
    (tmp_path / "in").mkdir()
    for index, frame in enumerate(COUNTS):
        np.savetxt(tmp_path / "in" / f"{index}.csv", frame[: 3 if index == 2 else None])
    assert cli("convert", tmp_path / "in", tmp_path / "out.h5").status == 2
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_info(tmp_path, cli):
    (tmp_path / "film.seq").write_bytes(cameras.seq(COUNTS)[:-100])
    lines = [" ".join(line.split()) for line in cli("info", tmp_path / "film.seq").out.splitlines()]
    assert {"Format FLIR SEQ", "Frames 4 (cut short)", "Rate 50 Hz", "Unit degC", "Camera Test"} <= set(lines)
    facts = json.loads(cli("info", tmp_path / "film.seq", "--json", "--emissivity", 0.5).out)
    assert (facts["rows"], facts["columns"], facts["complete"], facts["metadata"]["emissivity"]) == (24, 32, False, 0.5)
