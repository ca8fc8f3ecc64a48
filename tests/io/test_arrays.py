"""NumPy, HDF5 and MATLAB files, and finding their time axis."""

import subprocess
import sys
import tracemalloc

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

import heatlens
from heatlens import InputError

from .cameras import flash

FILM = flash(30, 18, 22)
LAST = np.moveaxis(FILM, 0, 2)


def save_hdf5(path, array, **settings):
    with h5py.File(path, "w") as file:
        file.create_dataset("run/ir", data=array, **settings)


def save_matlab_73(path, fill):
    with h5py.File(path, "w", userblock_size=512) as file:
        fill(file)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def save_numpy(save):
    def to_any_name(path, array):
        with path.open("wb") as file:
            save(file, array)

    return to_any_name


SAVERS = {
    "npy": save_numpy(lambda file, array: np.save(file, np.ascontiguousarray(array))),
    "fortran": save_numpy(lambda file, array: np.save(file, np.asfortranarray(array))),
    "npz": save_numpy(np.savez),
    "packed npz": save_numpy(np.savez_compressed),
    "hdf5": save_hdf5,
    "packed hdf5": lambda path, array: save_hdf5(
        path, array, chunks=tuple(min(n, 4) for n in array.shape), compression=1
    ),
    "shuffled hdf5": lambda path, array: save_hdf5(path, array, shuffle=True, compression=4),
    "lzf hdf5": lambda path, array: save_hdf5(path, array, compression="lzf"),
    "mat": lambda path, array: savemat(path, {"run": {"ir": array}}),
    "packed mat": lambda path, array: savemat(path, {"ir": array}, do_compression=True),
    "mat 7.3": lambda path, array: save_matlab_73(path, lambda file: file.create_dataset("ir", data=array.T)),
}


@pytest.mark.parametrize("kind", SAVERS)
@pytest.mark.parametrize("array", [FILM, LAST], ids=["time first", "time last"])
def test_every_container_in_either_order(tmp_path, kind, array):
    SAVERS[kind](tmp_path / "film.mat", array)
    recording = heatlens.open(tmp_path / "film.mat")
    assert_array_equal(recording[:], FILM)
    assert_array_equal(list(recording), FILM)
    assert (recording.times, recording.unit, recording.warnings) == (None, "counts", ())


@given(
    kind=st.sampled_from(list(SAVERS)),
    shape=st.tuples(*[st.integers(2, 7)] * 3),
    dtype=st.sampled_from(["u1", "<u2", ">i2", "<f4", ">f8"]),
    axis=st.integers(-1, 2),
    data=st.data(),
)
def test_any_tile_along_any_named_axis(tmp_path_factory, kind, shape, dtype, axis, data):
    array, path = (np.arange(np.prod(shape)) % 251).reshape(shape).astype(dtype), tmp_path_factory.mktemp("a") / "a.mat"
    SAVERS[kind](path, array)
    film = np.moveaxis(array, axis, 0)
    tile = tuple(slice(*sorted(data.draw(st.sets(st.integers(0, n), min_size=2, max_size=2)))) for n in film.shape[:2])
    assert_array_equal(heatlens.open(path, time_axis=axis).frames.read(*tile), film[tile])


@pytest.mark.parametrize("shape", [(40, 40, 40), (8, 60, 80), (400, 24, 32), (48, 48, 64), (64, 48, 64), (90, 70, 30)])
@pytest.mark.parametrize("noise", [0, 0.02, 0.3])
@pytest.mark.parametrize("cold_share", [0, 0.1, 0.5])
def test_time_axis_whatever_the_shape(tmp_path, shape, noise, cold_share):
    film = flash(*shape, cold=round(cold_share * shape[0]), noise=noise, seed=sum(shape))
    for array in (film, np.moveaxis(film, 0, 2)):
        np.save(tmp_path / "film.npy", array)
        assert_array_equal(heatlens.open(tmp_path / "film.npy")[:], film)


def test_time_axis_of_small_cubes_under_every_heating(tmp_path):
    rng = np.random.default_rng(7)
    for case in range(120):
        count, rows, columns = shape = rng.integers(12, 70, 3)
        t, y, x = np.ogrid[:count, :rows, :columns]
        age = np.maximum(t - rng.uniform(0, 0.3) * count, 0)
        curves = (age > 0) / np.sqrt(age + 0.5), np.sqrt(age) - np.sqrt(np.maximum(age - count / 5, 0)), np.sqrt(age)
        curve = (*curves, 1 - np.cos(25 * age / count))[case % 4]
        lamp = np.exp(-((x / columns - rng.random()) ** 2) - (y / rows - rng.random()) ** 2)
        film = 20 + 8 * lamp * curve / curve.max() + rng.normal(0, 0.05, shape) + rng.normal(0, 0.015, shape[1:])
        np.save(tmp_path / "film.npy", np.moveaxis(film, 0, rng.choice([0, 2])))
        assert_allclose(heatlens.open(tmp_path / "film.npy")[-1], film[-1], rtol=1e-6, err_msg=f"case {case}")


def test_time_axis_of_practice_plates_and_their_cubes(tmp_path, shared):
    for plate in ("lab/gfrp-long-pulse", "lab/stainless"):
        with h5py.File(shared / "plates" / plate / "frames.h5") as file:
            whole = file["frames"][:]
        for film in (whole, whole[:128, :128, :128], whole[::40], whole[60:]):
            np.save(tmp_path / "film.npy", np.moveaxis(film, 0, 2))
            assert_array_equal(heatlens.open(tmp_path / "film.npy")[-1], film[-1])


def test_an_unheated_scene_shows_its_time_axis_by_its_fixed_pattern(tmp_path):
    rng = np.random.default_rng(1)
    film = rng.normal(size=(40, 40, 40)) + 2 * rng.normal(size=(40, 40))
    np.save(tmp_path / "still.npy", np.moveaxis(film, 0, 2))
    assert_allclose(heatlens.open(tmp_path / "still.npy")[:], film, rtol=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_pure_noise_follows_the_formats_habit_and_says_so(tmp_path, seed):
    np.save(tmp_path / "noise.npy", np.random.default_rng(seed).normal(size=(50, 40, 60)))
    recording = heatlens.open(tmp_path / "noise.npy")
    assert recording.shape == (50, 40, 60)
    assert "--time-axis" in recording.warnings[0]


@pytest.mark.parametrize("fortran", [False, True])
def test_a_large_file_with_time_last_opens_and_streams_in_little_memory(tmp_path, fortran):
    shape = (240, 320, 6000)  # 0.9 GB, and sparse
    np.lib.format.open_memmap(tmp_path / "large.npy", "w+", "u2", shape, fortran_order=fortran)
    tracemalloc.start()
    frames = heatlens.open(tmp_path / "large.npy").frames
    frames.read(slice(0, frames.grain[0]), slice(0, frames.grain[1]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (frames.shape, frames.grain) == ((6000, 240, 320), (1, 240) if fortran else (6000, 1))
    assert peak < 20e6
    (tmp_path / "large.npy").unlink()


def test_opening_npy_imports_no_other_formats_library(tmp_path):
    np.save(tmp_path / "film.npy", FILM)
    code = "import sys, heatlens; heatlens.open(sys.argv[1])[0]; print(*sys.modules)"
    run = subprocess.run(
        [sys.executable, "-c", code, tmp_path / "film.npy"], capture_output=True, text=True, check=True
    )
    assert not {"h5py", "scipy", "numba", "cv2", "PIL", "tifffile", "imagecodecs", "av"} & set(run.stdout.split())


@pytest.mark.parametrize(("name", "rate", "fps"), [("Fs", 10, 10), ("FPS", 0, None), ("frame_rate", 2.5, 2.5)])
def test_rate_beside_the_array_as_in_public_data_sets(tmp_path, name, rate, fps):
    savemat(tmp_path / "R_002.mat", {"imageArray": LAST, name: rate})
    assert heatlens.open(tmp_path / "R_002.mat").fps == pytest.approx(fps)


def test_times_beside_the_array(tmp_path):
    seconds = np.cumsum(np.linspace(0.01, 0.05, 30))
    for times in ({"t": seconds}, {"time_ms": seconds * 1000}, {"Timestamps": 739000.5 + seconds / 86400}):
        savemat(tmp_path / "film.mat", {"ir": LAST, **times})
        assert_allclose(heatlens.open(tmp_path / "film.mat").times, seconds - seconds[0], atol=2e-5)


def test_times_that_may_be_milliseconds_are_not_taken_for_seconds(tmp_path):
    np.savez(tmp_path / "film.npz", ir=FILM, time=np.arange(30) * 20)
    recording = heatlens.open(tmp_path / "film.npz")
    assert recording.times is None
    assert "no unit" in recording.warnings[0]


@pytest.mark.parametrize(("unit", "scale", "offset"), [("K", 1, 273.15), ("°C", 1, 0), ("deg F", 1.8, 32)])
def test_a_stated_unit_becomes_celsius(tmp_path, unit, scale, offset):
    with h5py.File(tmp_path / "film.h5", "w") as file:
        file.create_dataset("ir", data=FILM * scale + offset).attrs.update({"units": unit, "fps": 25})
    recording = heatlens.open(tmp_path / "film.h5")
    assert (recording.unit, recording.fps) == ("degC", pytest.approx(25))
    assert_allclose(recording[:], FILM, atol=1e-4)


def test_a_unit_and_rate_saved_beside_the_array(tmp_path):
    np.savez(tmp_path / "film.npz", ir=FILM + 273.15, unit="kelvin", fps=25)
    recording = heatlens.open(tmp_path / "film.npz")
    assert (recording.unit, recording.fps) == ("degC", pytest.approx(25))
    assert_allclose(recording[:], FILM, atol=1e-4)


def test_several_recordings_need_a_choice_and_each_keeps_its_own_rate(tmp_path):
    with h5py.File(tmp_path / "two.h5", "w") as file:
        file.update({"front/ir": FILM, "front/fps": 10, "back/ir": FILM + 1})
    with pytest.raises(InputError, match="back/ir, front/ir; choose one with --dataset"):
        heatlens.open(tmp_path / "two.h5")
    with pytest.raises(InputError, match="did you mean 'back/ir'"):
        heatlens.open(tmp_path / "two.h5", dataset="bak/ir")
    back = heatlens.open(tmp_path / "two.h5", dataset="/back/ir")
    assert_array_equal(back[:], FILM + 1)
    assert (back.fps, heatlens.open(tmp_path / "two.h5", dataset="front.ir").fps) == (None, pytest.approx(10))


def test_researchir_variables_in_number_order_with_their_times(tmp_path):
    variables = {f"Frame{index}": FILM[index] for index in range(12)}
    variables |= {f"Frame{index}_DateTime": [2024, 5, 6, 7, 8, 9, 40 * index] for index in range(12)}
    savemat(tmp_path / "film.mat", dict(sorted(variables.items())), do_compression=True)
    recording = heatlens.open(tmp_path / "film.mat")
    assert_array_equal(recording[:], FILM[:12])
    assert_allclose(recording.times, 0.04 * np.arange(12), atol=1e-6)


def test_cells_struct_arrays_and_movies(tmp_path):
    cells, records = np.empty(30, object), np.empty(30, [("image", object), ("note", object)])
    for index, frame in enumerate(FILM):
        cells[index], records[index] = frame, (frame, "text")
    for value in (cells, records, LAST[:, :, np.newaxis]):
        savemat(tmp_path / "film.mat", {"film": value, "mask": LAST > 21, "name": "plate"})
        assert_array_equal(heatlens.open(tmp_path / "film.mat")[:], FILM)

    def fill(file):
        references = [file.create_dataset(f"#refs#/{index}", data=frame.T).ref for index, frame in enumerate(FILM)]
        file.create_dataset("run/cells", data=[references], dtype=h5py.ref_dtype)

    save_matlab_73(tmp_path / "film.mat", fill)
    assert_array_equal(heatlens.open(tmp_path / "film.mat")[:], FILM)


@pytest.mark.parametrize("kind", SAVERS)
def test_one_frame_opens(tmp_path, kind):
    SAVERS[kind](tmp_path / "frame.mat", FILM[5])
    assert_array_equal(heatlens.open(tmp_path / "frame.mat")[:], FILM[5:6])


@pytest.mark.parametrize("kind", SAVERS)
def test_a_container_cut_short_is_refused(tmp_path, kind):
    path = tmp_path / "film.mat"
    SAVERS[kind](path, FILM)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match="cut short"):
        heatlens.open(path)


@pytest.mark.parametrize(
    "array", [np.arange(5.0), np.ones((2, 3, 4, 5)), FILM * 1j, np.full((2, 2, 2), None), FILM[:0]]
)
def test_other_arrays_are_refused_and_pickles_never_loaded(tmp_path, array):
    np.save(tmp_path / "other.npy", array)
    np.savez(tmp_path / "other.npz", array)
    for name in ("other.npy", "other.npz"):
        with pytest.raises(InputError, match=r"not a recording|no whole frame"):
            heatlens.open(tmp_path / name)


def test_hdf5_never_reads_another_file(tmp_path):
    (tmp_path / "private").write_bytes(bytes(1000))
    with h5py.File(tmp_path / "link.h5", "w") as file:
        file.create_dataset("ir", (10, 10, 10), "u1", external=[(str(tmp_path / "private"), 0, 1000)])
    with pytest.raises(InputError, match="points to other files"):
        heatlens.open(tmp_path / "link.h5")


def test_hdf5_that_was_never_filled_is_not_read_as_zeros(tmp_path):
    with h5py.File(tmp_path / "stopped.h5", "w") as file:
        file.create_dataset("ir", FILM.shape, "f4", chunks=(1, 18, 22))[:20] = FILM[:20]
    with pytest.raises(InputError, match="cut short"):
        heatlens.open(tmp_path / "stopped.h5")
