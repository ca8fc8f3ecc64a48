"""Missing, foreign, oversized and fuzzed files get one clear line; plugins add formats."""

import io
import random
import struct
import subprocess
import sys
import tracemalloc
import zipfile
import zlib

import h5py
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.io import savemat

import heatlens
from heatlens import InputError

from . import cameras

COUNTS = cameras.counts(3, 4, 32)
HUGE = (60_000, 60_000)


def saved(save):
    file = io.BytesIO()
    save(file)
    return file.getvalue()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    def save(file):
        with zipfile.ZipFile(file, "w", method) as archive:
            for name, data in files.items():
                archive.writestr(zipfile.ZipInfo(name), data, method)

    return saved(save)


def npy_header(shape):
    return saved(
        lambda file: np.lib.format.write_array_header_1_0(
            file, {"descr": "<u2", "fortran_order": False, "shape": shape}
        )
    )


def hdf5_claiming(shape, chunks=(1, 8, 8)):
    def save(buffer):
        with h5py.File(buffer, "w") as file:
            file.create_dataset("frames", shape, "u2", chunks=chunks)

    return saved(save)


def mat_claiming(shape):
    data = saved(lambda file: savemat(file, {"ir": COUNTS}))
    packed = zlib.compress(data[128:].replace(struct.pack("<3i", *COUNTS.shape), struct.pack("<3i", *shape)))
    return data[:128] + struct.pack("<II", 15, len(packed)) + packed


def png_claiming(rows, columns):
    data = saved(lambda file: Image.fromarray(COUNTS[0]).save(file, "PNG"))
    return data[:16] + struct.pack(">II", columns, rows) + data[24:]


def tiff_claiming(rows, columns):
    file = io.BytesIO(saved(lambda file: tifffile.imwrite(file, COUNTS[0], compression="zlib")))
    with tifffile.TiffFile(file) as tiff:
        tiff.pages[0].tags["ImageLength"].overwrite(rows)
        tiff.pages[0].tags["ImageWidth"].overwrite(columns)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("absent.seq", None, "does not exist"),
        ("empty.seq", b"", "is empty"),
        ("noise.mat", random.Random(0).randbytes(5000), "not a recording"),
        ("letter.h5", b"Dear colleague\n", "not a recording"),
        ("film.ats", b"FLIR ATS-US File\0\0", "export it as .sfmov or .seq"),
        ("old.seq", b"AFF\0" + bytes(99), "old FLIR (AFF) sequence; export"),
        ("norpix.seq", b"\xed\xfe\0\0" + bytes(99), "NorPix StreamPix sequence; export"),
        ("film.ravi", b"RIFF\0\0\0\0AVI LIST\0\0vidsYUY2", "Optris .ravi"),
        ("trace.dat", b"[Connect DataFile][1.1]\n1\t2\n3\t4\n", "time trace"),
        ("film.xvi", bytes(99), "Xenics"),
        ("sheet.xlsx", zipped({"xl/workbook.xml": b"<a/>"}), "no numbered frames"),
        ("old.mat", saved(lambda file: savemat(file, {"ir": COUNTS[0]}, format="4")), "not a recording"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("command", ["info", "convert"])
def test_one_line_that_names_the_cause(tmp_path, cli, command, name, data, cause):
    if data is not None:
        (tmp_path / name).write_bytes(data)
    run = cli(command, tmp_path / name, *[tmp_path / "out.h5"] * (command == "convert"))
    assert (run.status, run.out, run.err.count("\n")) == (2, "", 1)
    assert name in run.err
    assert cause in run.err
    assert {path.name for path in tmp_path.iterdir()} <= {name}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"fps": 0}, "above zero"),
        ({"ignore_stamps": True}, "needs --fps"),
        ({"time_axis": 3}, "0, 1 or 2"),
        ({"emissivity": 95}, "at most 1"),
        ({"reflected_c": -300}, "absolute zero"),
        ({"emissivity": 0.9}, "--emissivity does not apply"),
        ({"time_axis": 2}, "--time-axis does not apply"),
    ],
)
def test_no_option_is_ignored(tmp_path, options, cause):
    (tmp_path / "film.ptw").write_bytes(cameras.ptw(COUNTS))
    with pytest.raises(InputError, match=cause):
        heatlens.open(tmp_path / "film.ptw", **options)


CLAIMS = {
    "seq": lambda: cameras.fff(COUNTS[0], size=HUGE),
    "ptw size": lambda: cameras.ptw_header(1, *HUGE),
    "ptw count": lambda: cameras.ptw_header(2**31, 4, 32) + cameras.ptw_frame(COUNTS[0], 0),
    "hcc": lambda: cameras.hcc(COUNTS, size=HUGE),
    "sfmov": lambda: cameras.sfmov(COUNTS, shape=(10**6, 2000, 2000)),
    "irb size": lambda: cameras.irb(COUNTS, size=HUGE),
    "irb count": lambda: cameras.irb_header(2**31),
    "npy": lambda: npy_header((10**5, 10**5, 10**5)),
    "npz": lambda: zipped({"ir.npy": npy_header((10**5, 1000, 1000))}),
    "hdf5 size": lambda: hdf5_claiming((10**5, *HUGE)),
    "hdf5 count": lambda: hdf5_claiming((10**9, 8, 8)),
    "hdf5 chunk": lambda: hdf5_claiming((1000, 1000, 1000), (1000, 1000, 1000)),
    "mat": lambda: mat_claiming((10**5, *HUGE)),
    "png": lambda: png_claiming(*HUGE),
    "zip of png": lambda: zipped({f"{index}.png": png_claiming(*HUGE) for index in range(2)}),
    "tiff": lambda: tiff_claiming(*HUGE),
    "text": lambda: b"ImageWidth=60000\nImageHeight=60000\n[Data]\n1;2\n3;4\n",
}


@pytest.mark.parametrize("claim", CLAIMS)
def test_a_header_past_a_limit_is_refused_before_anything_is_allocated(tmp_path, claim):
    (tmp_path / "claim").write_bytes(CLAIMS[claim]())
    tracemalloc.start()
    with pytest.raises(InputError, match="the limit is"):
        heatlens.open(tmp_path / "claim")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


SEEDS = {
    "seq": lambda: cameras.seq(COUNTS),
    "csq": lambda: cameras.seq(COUNTS, packing="jpegls"),
    "png seq": lambda: cameras.seq(COUNTS, packing="swapped png", block=">"),
    "jpeg": lambda: cameras.radiometric_jpeg(COUNTS[0]),
    "ptw": lambda: cameras.ptw(COUNTS),
    "hcc": lambda: cameras.hcc(COUNTS, mode=2),
    "sfmov": lambda: cameras.sfmov(COUNTS),
    "irb": lambda: cameras.irb(COUNTS),
    "mat": lambda: (
        MAT_HEADER + saved(lambda f: savemat(f, {"s": {"c": [COUNTS[0], "a"], "ir": COUNTS, "fs": 5}}))[128:]
    ),
    "packed mat": lambda: MAT_HEADER + saved(lambda file: savemat(file, {"ir": COUNTS}, do_compression=True))[128:],
    "npy": lambda: saved(lambda file: np.save(file, COUNTS)),
    "npz": lambda: zipped({"ir.npy": saved(lambda file: np.save(file, COUNTS))}, zipfile.ZIP_STORED),
    "tiff": lambda: saved(lambda file: tifffile.imwrite(file, COUNTS, photometric="minisblack", compression="zlib")),
    "text": lambda: b'Time = 10:00:00.5\nUnit=K\n1,5;-2e3;"3";\r\nnan;;6.;\n7;8;9\nFrame 2\n1;2;3\n4;5;6\n7;8;9',
    "zip": lambda: zipped({f"{index}.csv": b"1,2\n3,4\n" for index in range(3)}),
}
MAT_HEADER = b"MATLAB 5.0".ljust(124) + b"\0\1IM"
EXTREMES = [b"\0\0\0\0", b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", b"\0\0\x80\x7f", b"\1\0\0\0", b"\0\0\1\0"]


def mutants(seed, count):
    """Yield damaged copies. Most of a header is zeros that nobody reads, so the damage goes near the other bytes."""
    rng, places = random.Random(0), [place for place, byte in enumerate(seed) if byte]
    for _ in range(count):
        data = bytearray(seed)
        for _ in range(rng.randint(1, 4)):
            at = max(rng.choice(places[: rng.choice([40, 200, None])]) - rng.randrange(3), 0)
            patch = rng.choice([rng.randbytes(1), rng.choice(EXTREMES)])
            data[at : at + (len(patch) if rng.random() < 0.95 else 0)] = patch
        yield data[: rng.randrange(len(data))] if rng.random() < 0.2 else data


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("format", SEEDS)
def test_fuzzed_files_open_or_are_refused(tmp_path, capfd, format, count=200):
    outcomes = set()
    for data in mutants(SEEDS[format](), count):
        (tmp_path / "fuzzed").write_bytes(data)
        try:
            recording = heatlens.open(tmp_path / "fuzzed")
            assert recording[-1].shape == recording.shape[1:]
            outcomes.add("opened")
        except InputError as error:
            assert not isinstance(error.__cause__, Warning | MemoryError)
            outcomes.add("refused")
    assert outcomes == {"opened", "refused"}
    assert capfd.readouterr().err == ""


PLUGIN = """
import numpy as np
from heatlens.io import Contents, Format

FORMAT = Format(rb"ACME", "acme:read")

def read(source, options):
    return Contents(source.raw_frames(range(4, source.size, 12), (2, 3), "<u2"), "Acme", stated_fps=5)
"""


def test_a_plugin_adds_a_format_and_a_broken_one_spoils_nothing(tmp_path):
    (tmp_path / "acme.py").write_text(PLUGIN)
    (tmp_path / "acme-1.dist-info").mkdir()
    (tmp_path / "acme-1.dist-info/METADATA").write_text("Name: acme\nVersion: 1\n")
    (tmp_path / "acme-1.dist-info/entry_points.txt").write_text(
        "[heatlens.formats]\nabsent = absent:F\nacme = acme:FORMAT\n"
    )
    (tmp_path / "film").write_bytes(b"ACME" + np.arange(12, dtype="<u2").tobytes())
    code = "import heatlens; film = heatlens.open('film'); print(film.format, film.fps, film[1, 1, 2])"
    run = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert run.stdout.split() == ["Acme", "5.0", "11.0"]
    assert "plugin absent did not load" in run.stderr
