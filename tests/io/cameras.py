"""Write the files that cameras write, byte by byte and without Heatlens, for tests, fuzzing and benchmarks."""

import io
import struct

import numpy as np

PLANCK = {"r1": 16125.75, "b": 1420.0, "f": 1.0, "o": -5588, "r2": 0.0109375}
EPOCH = 1_700_000_000
IRB_TABLE = 200 + 1.5 * np.arange(257)


def counts(frames=4, rows=24, columns=32, seed=0):
    """Return a smooth, slightly noisy picture that grows warmer, in the range of a real detector."""
    t, y, x = np.ogrid[:frames, :rows, :columns]
    noise = np.random.default_rng(seed).integers(0, 8, (frames, rows, columns), dtype=np.uint16)
    return (18000 + 40 * t + 3 * y + 2 * x).astype(np.uint16) + noise


def flash(frames, rows, columns, cold=3, seed=0, noise=0.02):
    """Return an unevenly lit plate that cools after a flash."""
    rng = np.random.default_rng(seed)
    t, y, x = np.ogrid[:frames, :rows, :columns]
    lamp = np.exp(-((x / columns - rng.random()) ** 2) - (y / rows - rng.random()) ** 2)
    rise = np.where(t >= cold, 10 / np.sqrt(np.abs(t - cold) + 0.5), 0)
    return (20 + lamp * rise + rng.normal(0, noise, (frames, rows, columns))).astype(np.float32)


def planck_celsius(signal):
    """Return the temperature of a black body at no distance."""
    return PLANCK["b"] / np.log(PLANCK["r1"] / (PLANCK["r2"] * (signal + float(PLANCK["o"]))) + PLANCK["f"]) - 273.15


def _packed(size, order, *fields):
    data = bytearray(size)
    for offset, layout, *values in fields:
        struct.pack_into(order + layout, data, offset, *values)
    return bytes(data)


def fff(frame, seconds=0.0, *, block="<", record="<", packing="plain", extra=0, model=b"Test", size=None, r1=None):
    """Return one FFF block. `packing` is "plain", "png", "swapped png" or "jpegls"."""
    rows, columns = size or frame.shape
    if packing == "plain":
        subtype, pixels = 2 if record == "<" else 1, frame.astype(record + "u2").tobytes()
    else:
        import imagecodecs

        subtype, encode = (4, imagecodecs.jpegls_encode) if packing == "jpegls" else (3, imagecodecs.png_encode)
        pixels = bytes(encode(frame.byteswap() if packing == "swapped png" else frame))
    image = _packed(32, record, (0, "3H", 2, columns, rows)) + pixels
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    camera = _packed(
        0x470,
        record,
        (0, "H", 2),
        (0x20, "6f", 1, 0, 293.15, 293.15, 293.15, 1),
        (0x3C, "f", 0.5),
        (0x58, "3f", PLANCK["r1"] if r1 is None else r1, PLANCK["b"], PLANCK["f"]),
        (0x70, "5f", 0.006569, 0.01262, -0.002276, -0.00667, 1.9),
        (0xD4, "32s", model),
        (0x308, "if", PLANCK["o"], PLANCK["r2"]),
        (0x384, "IIh", EPOCH + whole, 0x5A0000 + milliseconds, -60),
        (0x464, "H", 30),
    )
    records = [(0x20, 1, camera), (0x0E, 1, b"\7" * extra), (1, subtype, image)]
    directory, offset = b"", 64 + 32 * len(records)
    for kind, sub, data in records:
        directory += _packed(32, block, (0, "HH", kind, sub), (12, "II", offset, len(data)))
        offset += len(data)
    header = _packed(64, block, (0, "4s", b"FFF\0"), (20, "3I", 101, 64, len(records)))
    return header + directory + b"".join(data for *_, data in records)


def seq(frames, fps=50, **settings):
    return b"".join(fff(frame, index / fps, **settings) for index, frame in enumerate(frames))


def radiometric_jpeg(frame, seconds=0.0):
    from PIL import Image

    block, picture = fff(frame, seconds), io.BytesIO()
    Image.new("RGB", (8, 8), "red").save(picture, "JPEG")
    parts = [block[start : start + 1000] for start in range(0, len(block), 1000)]
    segments = [
        b"\xff\xe1" + struct.pack(">H5s3B", len(part) + 10, b"FLIR\0", 1, number, len(parts) - 1) + part
        for number, part in enumerate(parts)
    ]
    return b"\xff\xd8" + b"".join(segments) + picture.getvalue()[2:]


def ptw_header(count, rows, columns, period_s=0.02):
    return _packed(
        3476,
        "<",
        (0, "3s", b"CED"),
        (11, "5I", 3476, 1016, 508 + rows * columns & 0xFFFFFFFF, rows * columns, count),
        (44, "20s", b"Jad\xe9"),
        (377, "3H", columns, rows, 14),
        (403, "2f", period_s, 1e-4),
    )


def ptw_frame(frame, seconds):
    microseconds = round(seconds * 1e6)
    whole, part = divmod(microseconds, 10**6)
    clock = (80, "4B", whole // 60 % 60, whole // 3600 % 24, part // 10**4, whole % 60)
    return _packed(1016, "<", clock, (160, "BH", part // 1000 % 10, part % 1000)) + frame.astype("<u2").tobytes()


def ptw(frames, fps=50, start_s=36000):
    body = b"".join(ptw_frame(frame, start_s + index / fps) for index, frame in enumerate(frames))
    return ptw_header(*frames.shape) + body


def hcc(frames, fps=50, mode=1, exponent=0, offset=0.0, size=None):
    rows, columns = size or frames.shape[1:]
    return b"".join(
        _packed(
            4 * frames.shape[2],
            "<",
            (0, "2sBBH", b"TC", 7, 12, 256),
            (8, "Ifb", 500 + index, np.broadcast_to(offset, len(frames))[index], exponent),
            (28, "B3xHH", mode, columns, rows),
            (44, "I", fps * 1000),
            (100, "II", EPOCH + index // fps, round(index % fps / fps * 1e7)),
        )
        + frame.astype("<u2").tobytes()
        for index, frame in enumerate(frames)
    )


def sfmov(frames, order="LH", shape=None, more=""):
    count, rows, columns = shape or frames.shape
    kind, dtype = ("Flt32", "f4") if frames.dtype.kind == "f" else ("Int16", "u2")
    header = (
        f"HdSize auto\nxPixls {columns}\nyPixls {rows}\nBytOrd {order}\nDaType {kind}\nMulti NoHeaders\n"
        f"Include rec.inc\nREFile rec.pod\nComent METADATA at 20 °C\n{more}NumDPs {count}\nDATA\n"
    )
    return (
        header.replace("\n", "\r\n").encode("cp1252") + frames.astype((">" if order == "HL" else "<") + dtype).tobytes()
    )


def irb_image(frame, seconds=0.0, table=IRB_TABLE, compression=0, size=None, milliseconds=0):
    rows, columns = size or frame.shape
    header = _packed(
        1728,
        "<",
        (0, "4H", 2, compression, columns, rows),
        (60, "257f", *table),
        (1176, "2f", 233, 393),
        (1624, "dI", 45000.5 + seconds / 86400, milliseconds),
    )
    return header + frame.astype("<u2").tobytes()


def irb_entry(kind, offset, size):
    return _packed(32, "<", (0, "H2xI4xII", kind, 101, offset % 2**32, size))


def irb_header(entries):
    return _packed(64, "<", (0, "13s", b"\xffIRB\0IRBIS 3"), (21, "3I", 100, 64, entries))


def irb_chain(images):
    """Return a sequence in which each index points to one image and to the next index."""
    parts, end = [irb_header(2)], 64
    for number, image in enumerate(images, 1):
        following = irb_entry(4, end + 64 + len(image), 64) if number < len(images) else bytes(32)
        parts += [irb_entry(1, end + 64, len(image)), following, image]
        end += 64 + len(image)
    return b"".join(parts)


def irb(frames, fps=50, **settings):
    return irb_chain([irb_image(frame, index / fps, **settings) for index, frame in enumerate(frames)])


def irb_celsius(codes):
    return 200 + 1.5 * codes / 256 - 273.15
