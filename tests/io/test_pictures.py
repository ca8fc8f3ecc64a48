"""TIFF, video and false colour."""

import sys
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
import tifffile
from matplotlib import colormaps
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import heatlens
from heatlens import InputError

from . import cameras

FILM = cameras.counts(6, 24, 32)
RAMP = np.arange(256, dtype=np.uint8).repeat(3).reshape(24, 32)


def save_video(path, frames, codec, layout, rate=25, ticks=None, source=None):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=rate, width=frames.shape[2], height=frames.shape[1], pix_fmt=layout)
        if codec == "mpeg4":
            stream.codec_context.max_b_frames = 2
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels, source or layout)
            frame.pts, frame.time_base = index if ticks is None else ticks[index], Fraction(1, rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"byteorder": ">"},
        {"bigtiff": True},
        {"compression": "lzw", "rowsperstrip": 5},
        {"compression": "zlib", "tile": (16, 16)},
    ],
)
def test_multi_page_tiff(tmp_path, settings):
    tifffile.imwrite(tmp_path / "film.tif", FILM, **settings)
    recording = heatlens.open(tmp_path / "film.tif")
    assert_array_equal(recording[:], FILM)
    assert (recording.complete, recording.frames.costly) == (True, "compression" in settings)


def test_imagej_stack_with_one_page_and_a_frame_interval(tmp_path):
    tifffile.imwrite(
        tmp_path / "film.tif", FILM, imagej=True, truncate=True, metadata={"axes": "TYX", "finterval": 0.04}
    )
    recording = heatlens.open(tmp_path / "film.tif")
    assert_array_equal(recording[:], FILM)
    assert recording.fps == pytest.approx(25)


def test_tiff_cut_short(tmp_path, capsys):
    pages = [Image.fromarray(frame) for frame in FILM]
    pages[0].save(tmp_path / "film.tif", save_all=True, append_images=pages[1:])
    data = (tmp_path / "film.tif").read_bytes()
    for end in range(len(data) * 5 // 6 - 10, len(data) - 20, 97):
        (tmp_path / "film.tif").write_bytes(data[:end])
        recording = heatlens.open(tmp_path / "film.tif")
        assert_array_equal(recording[:], FILM[: len(recording)])
        assert (len(recording) in (4, 5), recording.complete) == (True, False)
    assert not capsys.readouterr().err


def test_grey_saved_as_colour(tmp_path):
    for name in ("frame.png", "frame.bmp", "frame.tif"):
        Image.fromarray(RAMP).convert("RGB").save(tmp_path / name)
        assert_array_equal(heatlens.open(tmp_path / name)[0], RAMP)


@pytest.mark.parametrize(
    ("name", "picture"),
    [
        ("inferno", colormaps["inferno"](RAMP, bytes=True)),
        ("jet", colormaps["jet"](RAMP, bytes=True)),
        ("JET", cv2.applyColorMap(RAMP, cv2.COLORMAP_JET)[..., ::-1]),
        ("gray_r", 255 - RAMP),
    ],
)
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_false_colour_is_turned_back(tmp_path, name, picture, suffix):
    Image.fromarray(picture).save(tmp_path / f"frame.{suffix}")
    error = np.abs(heatlens.open(tmp_path / f"frame.{suffix}", colour_map=name)[0] - RAMP)
    assert error.max() <= (3 if name == "jet" else 1)  # Matplotlib's jet holds one colour for four steps
    assert error.mean() < 0.2


def test_a_cameras_own_palette_from_its_colour_bar_and_text_has_no_value(tmp_path):
    picture = colormaps["magma"](RAMP, bytes=True)
    picture[0, 0, :3] = 0, 255, 0
    Image.fromarray(picture).save(tmp_path / "frame.png")
    Image.fromarray(colormaps["magma"](np.arange(256)[::-1, None].repeat(9, 1), bytes=True)).save(tmp_path / "bar.png")
    values = heatlens.open(tmp_path / "frame.png", colour_map=str(tmp_path / "bar.png"))[0].ravel()
    assert np.isnan(values[0])
    assert_allclose(values[1:], RAMP.ravel()[1:], atol=1)


@pytest.mark.parametrize(
    ("name", "message"), [(None, "is in colour"), ("viridis", "not those of"), ("iron", "colour bar")]
)
def test_false_colour_with_no_map_or_the_wrong_one_is_refused(tmp_path, name, message):
    Image.fromarray(colormaps["jet"](RAMP, bytes=True)).save(tmp_path / "frame.png")
    with pytest.raises(InputError, match=message):
        heatlens.open(tmp_path / "frame.png", colour_map=name)


def test_sixteen_bit_video_whose_times_are_rounded(tmp_path):
    film = cameras.counts(40, 24, 32)
    save_video(tmp_path / "film.mkv", film, "ffv1", "gray16le", rate=383)
    recording = heatlens.open(tmp_path / "film.mkv")
    assert_array_equal(recording[:], film)
    assert_array_equal(recording[[30, 2, 17]], film[[30, 2, 17]])
    assert_allclose(recording.times, np.arange(40) / 383, atol=1e-5)
    assert recording.complete
    assert heatlens.open(tmp_path / "film.mkv", fps=100).fps == pytest.approx(100)


def test_video_with_dropped_frames_keeps_its_stamps(tmp_path):
    save_video(tmp_path / "film.mkv", FILM, "ffv1", "gray16le", ticks=[0, 1, 2, 7, 8, 9])
    assert_allclose(heatlens.open(tmp_path / "film.mkv").times, np.array([0, 1, 2, 7, 8, 9]) / 25)


@pytest.mark.parametrize("suffix", ["mp4", "avi"])
def test_lossy_false_colour_video_with_reordered_frames(tmp_path, suffix):
    levels = np.arange(20, 240, 10)[:, None, None] + np.zeros((48, 64), int)
    colours = np.ascontiguousarray(colormaps["inferno"](levels, bytes=True)[..., :3])
    save_video(tmp_path / f"film.{suffix}", colours, "mpeg4", "yuv420p", source="rgb24")
    recording = heatlens.open(tmp_path / f"film.{suffix}", colour_map="inferno")
    assert_allclose(recording[:], levels, atol=9)  # less than the step from frame to frame
    assert (recording.fps, recording.complete) == (pytest.approx(25), True)
    assert "compression" in recording.warnings[0]


@pytest.mark.parametrize(("codec", "layout"), [("mpeg4", "yuv420p"), ("mjpeg", "yuvj420p")])
def test_grey_in_a_colour_video_keeps_its_levels_and_colour_is_refused(tmp_path, codec, layout):
    levels = np.arange(0, 256, 15, np.uint8)[:, None, None] + np.zeros((48, 50), np.uint8)
    save_video(tmp_path / "grey.avi", np.stack([levels] * 3, -1), codec, layout, source="rgb24")
    assert_allclose(heatlens.open(tmp_path / "grey.avi")[:], levels, atol=3)
    save_video(
        tmp_path / "red.avi", np.stack([levels | 64, levels // 8, levels // 8], -1), codec, layout, source="rgb24"
    )
    with pytest.raises(InputError, match="in colour"):
        heatlens.open(tmp_path / "red.avi")


@pytest.mark.parametrize("suffix", ["mkv", "avi"])
def test_video_cut_short(tmp_path, suffix):
    film, path = cameras.counts(40, 48, 64), tmp_path / f"film.{suffix}"
    save_video(path, film, "ffv1", "gray16le")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    recording = heatlens.open(path)
    assert (20 < len(recording) < 30, recording.complete) == (True, False)
    assert_array_equal(recording[:], film[: len(recording)])


def test_video_without_the_extra_names_it(tmp_path, monkeypatch):
    save_video(tmp_path / "film.mkv", FILM, "ffv1", "gray16le")
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(InputError, match=r"heatlens\[video\]"):
        heatlens.open(tmp_path / "film.mkv")


def test_a_png_with_a_wrong_checksum_is_refused(tmp_path):
    Image.fromarray(RAMP).save(tmp_path / "frame.png", compress_level=0)
    data = bytearray((tmp_path / "frame.png").read_bytes())
    data[200] ^= 1
    (tmp_path / "frame.png").write_bytes(data)
    with pytest.raises(InputError, match="damaged"):
        heatlens.open(tmp_path / "frame.png")
