"""Binary camera formats, and the faults that other readers are known for."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import heatlens
from heatlens import InputError

from . import cameras

COUNTS = cameras.counts()
CELSIUS = cameras.planck_celsius(COUNTS)
FORMATS = {
    "seq": (cameras.seq, CELSIUS),
    "csq": (lambda frames: cameras.seq(frames, packing="jpegls"), CELSIUS),
    "ptw": (cameras.ptw, COUNTS),
    "hcc": (cameras.hcc, COUNTS),
    "sfmov": (cameras.sfmov, COUNTS),
    "irb": (cameras.irb, cameras.irb_celsius(COUNTS)),
}


@pytest.fixture
def opened(tmp_path):
    def open_bytes(data, name="recording.bin", **options):
        (tmp_path / name).write_bytes(data)
        return heatlens.open(tmp_path / name, **options)

    return open_bytes


@pytest.mark.parametrize("format", FORMATS)
def test_found_by_content_under_another_formats_extension(opened, format):
    write, values = FORMATS[format]
    recording = opened(write(COUNTS), "recording.npy", fps=50)
    assert_allclose(recording[:], values, atol=1e-3)
    assert_allclose(recording.times, np.arange(4) / 50, atol=1e-5)
    assert recording.complete


@pytest.mark.parametrize("format", FORMATS)
def test_any_tile_from_any_thread(opened, format):
    write, values = FORMATS[format]
    frames = opened(write(COUNTS)).frames
    tiles = [(slice(first, first + 2), slice(top, top + 5)) for first in range(3) for top in range(0, 20, 3)]
    with ThreadPoolExecutor(4) as pool:
        for tile, block in zip(tiles, pool.map(lambda tile: frames.read(*tile), tiles), strict=True):
            assert_allclose(block, values[tile], atol=1e-3)


@pytest.mark.parametrize("format", FORMATS)
def test_a_file_cut_anywhere_in_its_last_frame_gives_the_others(opened, format):
    write, values = FORMATS[format]
    data = write(COUNTS)
    for end in np.linspace(len(write(COUNTS[:3])) + 3, len(data) - 3, 12).astype(int):
        recording = opened(data[:end])
        assert_allclose(recording[:], values[:3], atol=1e-3)
        assert not recording.complete
        assert "cut short" in recording.warnings[0]


@pytest.mark.parametrize("format", ["ptw", "sfmov", "irb"])
def test_a_cut_between_frames_shows_where_the_file_counts_them(opened, format):
    write, _ = FORMATS[format]
    recording = opened(write(COUNTS)[: len(write(COUNTS[:2]))])
    assert (len(recording), recording.complete) == (2, False)


@pytest.mark.parametrize("format", FORMATS)
def test_no_whole_frame_is_refused(opened, format):
    with pytest.raises(InputError, match=r"no whole|cut short"):
        opened(FORMATS[format][0](COUNTS[:1])[:-150])


def test_byte_order_and_packing_change_from_block_to_block(opened):
    styles = [{"block": ">"}, {"record": ">"}, {"packing": "png"}, {"packing": "jpegls", "block": ">", "record": ">"}]
    data = b"".join(cameras.fff(frame, index / 30, **styles[index]) for index, frame in enumerate(COUNTS))
    assert_allclose(opened(data)[:], CELSIUS, atol=1e-3)


@pytest.mark.parametrize("style", [{"record": ">"}, {"packing": "png"}, {"packing": "swapped png"}])
def test_byte_order_differs_by_camera(opened, style):
    assert_allclose(opened(cameras.seq(COUNTS, **style))[:], CELSIUS, atol=1e-3)


def test_big_endian_sfmov(opened):
    assert_allclose(opened(cameras.sfmov(CELSIUS, "HL"))[:], CELSIUS, atol=1e-5)


def test_blocks_of_varying_size_with_padding_between(opened):
    data = b"".join(cameras.fff(frame, i / 30, extra=37 * i) + bytes(i) for i, frame in enumerate(COUNTS))
    recording = opened(data)
    assert_allclose(recording[:], CELSIUS, atol=1e-3)
    assert recording.complete


def test_frames_of_varying_size_are_refused(opened):
    small = COUNTS[:, :20]
    for data in (
        cameras.fff(COUNTS[0]) + cameras.fff(small[1], 1),
        cameras.hcc(COUNTS) + cameras.hcc(small),
        cameras.irb_chain([cameras.irb_image(COUNTS[0]), cameras.irb_image(small[1], 1)]),
    ):
        with pytest.raises(InputError, match="is 32 x 20 pixels but the first is 32 x 24"):
            opened(data)


def test_a_frame_marker_inside_pixel_data(opened):
    frames = COUNTS.copy()
    frames[1, 5] = np.frombuffer(cameras.fff(COUNTS[0])[:64], "<u2")
    recording = opened(cameras.seq(frames))
    assert_allclose(recording[2:], CELSIUS[2:], atol=1e-3)


def test_midnight(opened):
    assert_allclose(opened(cameras.ptw(COUNTS, fps=40, start_s=86399.96)).times, np.arange(4) / 40, atol=1e-6)


def test_stamps_beat_the_header_and_keep_milliseconds(opened):
    times = [0, 0.017, 0.998, 3.967]
    recording = opened(b"".join(map(cameras.fff, COUNTS, times)))
    assert_allclose(recording.times, times, atol=1e-6)
    assert "The header says 30 Hz" in recording.warnings[0]


def test_header_text_that_is_not_utf8(opened):
    assert opened(cameras.fff(COUNTS[0], model=b"T\xb0\x1b640\0junk")).metadata["camera"] == "T°640"
    assert opened(cameras.ptw(COUNTS)).metadata["camera"] == "Jadé"


def test_emissivity_and_reflection_can_be_replaced(opened):
    def signal(celsius):
        planck = cameras.PLANCK
        return planck["r1"] / (planck["r2"] * (np.exp(planck["b"] / (celsius + 273.15)) - planck["f"])) - planck["o"]

    seen = np.full((24, 32), round(0.6 * signal(80) + 0.4 * signal(35)), np.uint16)
    for data in (cameras.fff(seen), cameras.radiometric_jpeg(seen)):
        recording = opened(data, emissivity=0.6, reflected_c=35)
        assert_allclose(recording[0], 80, atol=0.01)
        assert (recording.metadata["emissivity"], recording.metadata["reflected_c"]) == (0.6, 35)


def test_each_frame_has_its_own_calibration(opened):
    frames = np.repeat(COUNTS[:1], 70, axis=0)
    recording = opened(cameras.hcc(frames, offset=np.arange(70.0)))
    assert_array_equal(recording[:], frames + np.arange(70)[:, None, None])
    assert recording.frames.costly


def test_flir_without_calibration_gives_counts(opened):
    recording = opened(cameras.seq(COUNTS, r1=0))
    assert recording.unit == "counts"
    assert_array_equal(recording[:], COUNTS)
    with pytest.raises(InputError, match="no calibration"):
        opened(cameras.seq(COUNTS, r1=0), emissivity=0.9)


def test_telops_kelvin_becomes_celsius_and_flags_become_nan(opened):
    frames = COUNTS.copy()
    frames[1, 0, :4] = 0xFFF0, 0xFFF1, 0xFFFE, 0xFFFF
    recording = opened(cameras.hcc(frames, mode=2, exponent=-8, offset=230))
    assert recording.unit == "degC"
    assert_allclose(recording[:], np.where(frames > 0xFFF0, np.nan, frames / 256 + 230 - 273.15), atol=1e-4)


def test_irb_filler_in_the_table_is_not_a_temperature(opened):
    table, frame = cameras.IRB_TABLE.copy(), COUNTS[:1].copy()
    table[:3], table[256] = (300, 1, 2), 300
    frame[0, 0, :3] = 0x0010, 0x0210, 0xFFF0
    values = opened(cameras.irb(frame, table=table))[0]
    assert np.argwhere(np.isnan(values)).tolist() == [[0, 0], [0, 1], [0, 2]]


def test_irb_with_a_header_for_each_frame_and_a_millisecond_counter(opened):
    images = [cameras.irb_image(frame, milliseconds=90_000 + 25 * index) for index, frame in enumerate(COUNTS)]
    recording = opened(
        b"".join(cameras.irb_header(1) + cameras.irb_entry(1, 96, len(image)) + image for image in images)
    )
    assert_allclose(recording[:], cameras.irb_celsius(COUNTS), atol=1e-3)
    assert recording.fps == pytest.approx(40)


def test_irb_index_that_points_back_at_itself_ends(opened):
    image = cameras.irb_image(COUNTS[0])
    data = cameras.irb_header(2) + cameras.irb_entry(1, 128, len(image)) + cameras.irb_entry(4, 64, 64) + image
    assert len(opened(data)) == 1


def test_compressed_irb_is_named(opened):
    with pytest.raises(InputError, match=r"compression 2.*ASCII"):
        opened(cameras.irb(COUNTS, compression=2))


def test_ptw_lock_in_row_is_not_pixels(opened):
    frames = COUNTS.copy()
    frames[:, 0, :4] = 1220, 3907, 1204, 2382
    assert_array_equal(opened(cameras.ptw(frames))[:], COUNTS[:, 1:])


def test_sfmov_takes_its_rate_and_times_from_the_files_beside_it(opened, tmp_path):
    data = cameras.sfmov(COUNTS)
    assert opened(data).times is None
    (tmp_path / "rec.inc").write_bytes(b"HdSize auto\r\nFRate_0 1.25e2\r\nDATA\r\n")
    assert opened(data).fps == pytest.approx(125)
    rows = ["365:23:59:59.980000", "365:23:59:59.990000", "001:00:00:00.000000", "001:00:00:00.030000"]
    (tmp_path / "rec.pod").write_text("HdSize auto\nDATA\nFrame\tTime\n" + "".join(f"1\t{row}\n" for row in rows))
    assert_allclose(opened(data).times, [0, 0.01, 0.02, 0.05], atol=1e-6)


@pytest.mark.parametrize("format", ["seq", "ptw", "irb"])
def test_a_file_over_4_gib(tmp_path, format):
    """The files are sparse: only their headers and the last frame's last row take room on disk."""
    count, side = 140, 4096
    frame_bytes, none = 2 * side * side, np.empty((0, 0))
    with (tmp_path / "large").open("wb") as file:
        file.write({"seq": b"", "ptw": cameras.ptw_header(count, side, side), "irb": cameras.irb_header(2)}[format])
        for index in range(count):
            if format == "seq":
                header = bytearray(cameras.fff(none, index / 50, size=(side, side)))
                header[144:148] = (32 + frame_bytes).to_bytes(4, "little")
            elif format == "ptw":
                header = cameras.ptw_frame(none, index / 50)
            else:
                start, size = file.tell() + 64, 1728 + frame_bytes
                following = cameras.irb_entry(4 * (index < count - 1), start + size, 64)
                header = (
                    cameras.irb_entry(1, start, size)
                    + following
                    + cameras.irb_image(none, index / 50, size=(side, side))
                )
            file.write(header)
            file.seek(frame_bytes, 1)
        file.seek(-2 * side, 1)
        file.write(np.full(side, 18000, "<u2").tobytes())
    recording = heatlens.open(tmp_path / "large")
    assert (len(recording), recording.complete) == (count, True)
    expected = {"seq": cameras.planck_celsius(18000), "ptw": 18000, "irb": cameras.irb_celsius(18000)}[format]
    assert_allclose(recording[-1, -1], expected, atol=1e-3)
    (tmp_path / "large").unlink()
