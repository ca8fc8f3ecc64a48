"""Real files from cameras and other programs, against values that other readers gave."""

import json
from datetime import datetime

import numpy as np
import pytest

import heatlens

FLIR = [
    "flir_csq/SampleCSQ.csq",
    "flir_fff/frame_000000.fff",
    "flir_fff/frame_000000_le.fff",
    "flir_rjpeg/ax8.jpg",
    "flir_rjpeg/flir_example.jpg",
    "flir_rjpeg/irimage_E40bx.jpg",
    "flir_seq/flirpy_test.seq",
]
SAMPLES = {  # file: the key of its first frame's values, and its unit
    **dict.fromkeys(FLIR, ("frame0_celsius", "degC")),
    "altair_asc/100avg.asc": ("frame0", "counts"),
    "flir_ptw/LWIR-BBref-150C-150us.ptw": ("frame0_counts", "counts"),
    "flir_ptw/PyradiSampleLWIR.ptw": ("frame0_counts", "counts"),
    "flir_rjpeg/irimage_E40bx.FLIRTools.csv": ("frame0", "counts"),
    "flir_sfmov/rec.sfmov": ("frame0", "counts"),
    "infratec_irb/AA011400.irb": ("frame0_kelvin", "degC"),
    "infratec_irb/image.irb": ("frame0_kelvin", "degC"),
    "optris_csv/Record_2021-12-07_09-20-48.csv": ("frame0", "counts"),
    "plain_text/1f_test_sequence.ASC": ("frame0", "counts"),
    "pythermondt_hdf5/example-data2.hdf5": ("hottest_frame_kelvin", "degC"),
    "pythermondt_hdf5/expected1.hdf5": ("hottest_frame_kelvin", "degC"),
    "researchir_csv/test_image_filter1.csv": ("frame0", "counts"),
    "telops_hcc/example_1.hcc": ("frame0_valid", "counts"),
    "tiff/example_radiometric.tiff": ("frame0_counts", "counts"),
    "video/CSQconverted.avi": ("frame0_counts", "counts"),
}


@pytest.fixture
def sample(shared):
    expected = json.loads((shared / "formats/expected.json").read_text(encoding="utf-8"))["files"]
    return lambda name: (heatlens.open(shared / "formats" / name), expected.get(name, {}).get("expected"))


@pytest.mark.parametrize("name", SAMPLES)
def test_values_shape_and_unit(sample, name):
    (recording, expected), (key, unit) = sample(name), SAMPLES[name]
    assert recording.shape == (expected["frames"], *expected["shape"])
    assert (recording.unit, recording.complete) == (unit, True)
    frame = recording[expected.get("hottest_frame", 0)].astype(float) + (273.15 if "kelvin" in key else 0)
    right = expected[key]
    found = [np.nanmin(frame), np.nanmax(frame), np.nanmean(frame)]
    assert found == pytest.approx([right["min"], right["max"], right["mean"]], abs=1e-3)
    for place, value in right.get("pixels", {}).items():
        assert frame[tuple(map(int, place.split(",")))] == pytest.approx(value, abs=1e-3)
    assert np.isnan(frame).sum() == expected.get("frame0_flagged_pixels", 0)


@pytest.mark.parametrize("name", FLIR)
def test_flir_stamps_keep_their_milliseconds_and_zone(sample, name):
    recording, expected = sample(name)
    stamps = [datetime.fromisoformat(text.replace(":", "-", 2)) for text in expected["timestamps_local"]]
    assert recording.times == pytest.approx([(stamp - stamps[0]).total_seconds() for stamp in stamps], abs=1e-6)
    assert recording.metadata["recorded"] == stamps[0].isoformat(timespec="milliseconds")


def test_temperatures_match_the_vendors_own_export(sample, shared):
    export = np.loadtxt(shared / "formats/flir_rjpeg/irimage_E40bx.FLIRTools.csv", delimiter=",", encoding="utf-8-sig")
    assert np.abs(sample("flir_rjpeg/irimage_E40bx.jpg")[0][0] - export).max() < 0.001


def test_csq_warns_of_its_loss_and_keeps_its_last_frame(sample):
    recording, _ = sample("flir_csq/SampleCSQ.csq")
    assert "up to 20 counts" in recording.warnings[0]
    assert recording[-1].mean() == pytest.approx(recording[0].mean(), abs=0.1)


@pytest.mark.parametrize("name", ["flir_ptw/PyradiSampleLWIR.ptw", "telops_hcc/example_1.hcc"])
def test_duration_comes_from_the_stamps(sample, name):
    recording, expected = sample(name)
    assert recording.times[-1] == pytest.approx(expected["duration_s"], abs=1e-6)


def test_matlab_and_hdf5_forms_of_one_simulation_agree(sample):
    (matlab, _), (hdf5, expected) = sample("matlab/source1.mat"), sample("pythermondt_hdf5/expected1.hdf5")
    np.testing.assert_array_equal(matlab[:20], hdf5[:20])
    assert matlab.times[-1] == hdf5.times[-1] == pytest.approx(expected["time_first_last"][1])


@pytest.mark.parametrize("name", ["test3dmatrix_6.1_SOL2.mat", "test3dmatrix_7.4_GLNX86.mat"])
def test_matlab_axes_in_either_byte_order(sample, name):
    np.testing.assert_array_equal(sample(f"matlab/{name}")[0][:], np.arange(1, 25).reshape(4, 3, 2).transpose(0, 2, 1))


def test_cell_array_in_a_struct(shared):
    from scipy.io import loadmat

    cells = loadmat(shared / "recordings/F1.mat")["F1"]["images"].item().ravel()
    recording = heatlens.open(shared / "recordings/F1.mat")
    np.testing.assert_array_equal(recording[:], np.stack(cells))
    assert recording.times is None


def test_optris_folder_is_in_order_of_time(sample):
    means = sample("optris_csv")[0][:].mean(axis=(1, 2), dtype=float)
    assert means == pytest.approx([13.4129, 13.406, 13.4145], abs=1e-4)


def test_irbis_export_in_millikelvin_is_not_a_temperature(sample):
    recording, _ = sample("irbis_ascii/amplitude.txt")
    assert (recording.shape, recording.unit, recording[0, 0, 0]) == ((1, 164, 1280), "counts", np.float32(0.907))
