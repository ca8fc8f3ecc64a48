"""Frames as text, in the ways that programs and people save them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

import heatlens
from heatlens import InputError
from heatlens.io.formats import grid_rows

FRAME = np.random.default_rng(0).uniform(-20, 120, (6, 8)).round(2).astype(np.float32)


def grid(frame=FRAME, separator=",", cell="{:.2f}", point=".", start="", end="\n"):
    return "".join(start + separator.join(cell.format(v).replace(".", point) for v in row) + end for row in frame)


@pytest.fixture(params=[0, 2**62], ids=["compiled", "numpy"])
def opened(tmp_path, monkeypatch, request):
    monkeypatch.setattr(grid_rows, "WORTH_COMPILING_BYTES", request.param)

    def open_text(text, encoding="utf-8"):
        (tmp_path / "frame.csv").write_bytes(text.encode(encoding))
        return heatlens.open(tmp_path / "frame.csv")

    return open_text


STYLES = {
    "bare": grid(),
    "no last line break": grid().strip(),
    "ResearchIR": "Units = Counts\r\nSensorTemp[0] = 295.7\r\n\r\n" + grid(cell="{:e}", end="\r\n"),
    "FLIR Tools": "File:,C:\\Prüfung\\IR_1.jpg\n\nFrame 1" + grid(start=","),
    "Altair": "Format\t8\t6\nHousing\t25.87\t°C\nFrame\t0\n" + grid(separator="\t", end="\t\n"),
    "IRBIS": "[Settings]\nImageWidth=8\nImageHeight=6\nShotRange=20.0;30.0\n[Data]\n" + grid(separator="\t", point=","),
    "Optris": grid(separator=";", point=",", end=";\r\n"),
    "old Mac": grid(end="\r"),
    "aligned": grid(separator=" ", cell="{:9.2f}"),
    "spaces and decimal commas": grid(separator=" ", point=","),
    "comma and space": grid(separator=", "),
    "quoted decimal commas": grid(cell='"{:.2f}"', point=","),
    "size above": "8,6\n" + grid(),
    "title, empty rows and a footer": "Plate 7,,,,,,,\n,,,,,,,\n" + grid(end="\n\n") + ",,,\nEnd of export\n",
    "spreadsheet margin": grid(start=";", separator=";", end=";;\n"),
    "pandas": ",0,1,2,3,4,5,6,7\n" + "".join(f"{index}," + grid([row]) for index, row in enumerate(FRAME)),
    "column numbers": "1,2,3,4,5,6,7,8\n" + grid(),
    "column and row numbers under a name": "y,1,2,3,4,5,6,7,8\n"
    + "".join(f"{i}," + grid([r]) for i, r in enumerate(FRAME)),
    "column names": ",".join(f"x{index}" for index in range(8)) + "\n" + grid(),
}


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_every_style_gives_the_same_frame(opened, style, encoding):
    assert_array_equal(opened(STYLES[style], encoding)[:], [FRAME])


@given(
    frame=arrays(float, (3, 3), elements=st.floats(-1e30, 1e30) | st.just(np.nan)),
    cell=st.sampled_from(["{!s}", "{:.3f}", "{:+.18E}", "{:.30f}", "{:g}"]),
    marks=st.sampled_from([",.", ";,", ";.", "\t,", " .", "|."]),
)
def test_numbers_read_as_python_reads_them(tmp_path_factory, frame, cell, marks):
    path = tmp_path_factory.mktemp("text") / "frame.txt"
    path.write_text(grid(frame, marks[0], cell, marks[1]).replace("+NAN", "NAN"))
    expected = np.array([[float(cell.format(value)) for value in row] for row in frame], np.float32)
    assert_allclose(heatlens.open(path)[0], expected, rtol=2e-7, atol=1e-37)


def test_empty_cells_have_no_value(opened):
    assert_array_equal(opened(",2,3\n4,,6\n7,8,\n")[0], [[np.nan, 2, 3], [4, np.nan, 6], [7, 8, np.nan]])


@pytest.mark.parametrize(
    ("header", "scale", "offset"),
    [("TempUnit=°C", 1, 0), ("TempUnit=K", 1, 273.15), ("Units = Temperature (F)", 1.8, 32), ("Unit\t°C", 1, 0)],
)
def test_the_headers_unit_becomes_celsius(opened, header, scale, offset):
    recording = opened(f"{header}\n\n" + grid(FRAME * scale + offset, cell="{:.4f}"), "cp1252")
    assert recording.unit == "degC"
    assert_allclose(recording[0], FRAME, atol=1e-3)


def test_several_frames_in_one_file(opened):
    text = "".join(f"Frame\t{i}\nTime\t10:48:33,{100 + 20 * i}\n" + grid(FRAME + i, "\t") for i in range(3))
    assert_allclose(opened(text)[:], [FRAME, FRAME + 1, FRAME + 2], atol=1e-4)
    assert_allclose(opened(text).times, [0, 0.02, 0.04], atol=1e-9)
    assert len(opened("".join(f"Frame {i}" + grid(start=",") for i in range(1, 4)))) == 3
    for end in (-20, -110, -260, -len(grid(FRAME + 2)), -1 - len(grid([FRAME[-1] + 2]))):
        assert (len(opened(text[:end])), opened(text[:end]).complete) == (2, False)


@pytest.mark.parametrize("line", [0, 1, 3, 5])
@pytest.mark.parametrize("damage", [lambda row: row.replace(",", ",#N/A", 1), lambda row: row.partition(",")[2]])
def test_a_damaged_row_is_named_and_never_skipped(opened, line, damage):
    rows = grid().splitlines(keepends=True)
    rows[line] = damage(rows[line])
    with pytest.raises(InputError, match=f"line {line + 1} "):
        opened("".join(rows))


def test_fewer_rows_than_the_header_says(opened):
    with pytest.raises(InputError, match="5 rows of 8, not 6 of 8"):
        opened("ImageWidth=8\nImageHeight=6\n" + grid(FRAME[:5]))


def test_prose_is_not_a_recording(opened):
    with pytest.raises(InputError, match="not a recording"):
        opened("Dear colleague,\nthe plates 1, 2 and 3 are ready.\n")


def grouped(frame, separator, thousands, point=".", decimals=0):
    def cell(value):
        text = f"{value:,.{decimals}f}".translate({ord(","): thousands, ord("."): point})
        return f'"{text}"' if separator in text else text

    return "".join(separator.join(map(cell, row)) + "\r\n" for row in frame)


COUNTS = np.random.default_rng(1).integers(9000, 9900, (6, 8)).astype(float)
MARKS = [("\t", ",", "."), (",", ",", "."), (";", ",", "."), (" ", ",", "."), (";", ".", ","), ("\t", ".", ",")]


@pytest.mark.parametrize("marks", [*MARKS, (";", " ", ","), (";", "\xa0", ","), ("\t", "'", ".")])
@pytest.mark.parametrize(("frame", "decimals"), [(COUNTS - 8500, 0), (COUNTS + 0.25, 2), (COUNTS * 200, 0)])
def test_grouped_thousands_read_as_plain_numbers(opened, marks, frame, decimals):
    for encoding in ("utf-8", "cp1252"):
        assert_array_equal(opened(grouped(frame, *marks, decimals), encoding)[0], frame)


@pytest.mark.parametrize("marks", MARKS[:5])
def test_numbers_that_could_be_either_are_refused_until_told(opened, tmp_path, marks):
    with pytest.raises(InputError, match=r"could be 9\.\d{3} or 9\d{3}; give --decimal"):
        opened(text := grouped(COUNTS, *marks))
    theirs, other = ("point", "comma")[:: 1 if marks[2] == "." else -1]
    assert_array_equal(heatlens.open(tmp_path / "frame.csv", decimal=theirs)[0], COUNTS)
    assert_allclose(heatlens.open(tmp_path / "frame.csv", decimal=other)[0], COUNTS / 1000)
    assert_array_equal(opened("Units = Counts\n\n" + text)[0], COUNTS)
    assert_allclose(opened("Units = Temperature (C)\n\n" + text)[0], COUNTS / 1000)


def test_room_temperatures_with_three_decimals_open_and_the_doubt_is_named(opened):
    frame = COUNTS / 1000 + 14
    recording = opened(grid(frame, "\t", "{:.3f}", ","))
    assert_allclose(recording[0], frame)
    assert "--decimal point" in recording.warnings[0]
    assert not opened(grid(frame, ";", "{:.3f}", ",")).warnings


@pytest.mark.parametrize("marks", MARKS)
def test_a_recording_that_passes_a_thousand_in_some_frames(tmp_path, marks):
    film = [COUNTS - 8900 + rise for rise in (0, 5000, 400, 0)]
    for index, frame in enumerate(film):
        (tmp_path / f"{index}.csv").write_text(grouped(frame, *marks))
    assert_array_equal(heatlens.open(tmp_path)[:], film)


@given(
    rows=st.lists(
        st.lists(st.sampled_from(["1", "-2.5", "3,25", "", " 4 ", "nan", "inf", "1e3", "x", "#"]), max_size=4)
    ),
    separator=st.sampled_from(";\t, |"),
    skip=st.integers(0, 1),
)
@settings(max_examples=500)
def test_numpy_reads_only_what_the_compiled_parser_reads_the_same(rows, separator, skip):
    data = "".join(separator.join([""] * skip + row) + "\n" for row in [["1", "2"], *rows]).encode()
    layout = grid_rows.Layout(separator.encode(), skip * (separator != " "), 2)
    if (quick := grid_rows.by_numpy(data, 0, layout)) is not None:
        grid, end = grid_rows.compiled(data, 0, layout)
        assert_array_equal(quick, grid)
        assert end == len(data)
