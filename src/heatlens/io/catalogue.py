"""Tell a file's format from its content. Only the module of the format in hand is imported."""

import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module

from heatlens.errors import InputError
from heatlens.io.reader import Contents, Options, Source, decoding
from heatlens.text import flag

HEAD_BYTES = 4096
PLUGIN_GROUP = "heatlens.formats"
Reader = Callable[..., Contents]


@dataclass(frozen=True)
class Format:
    """A format that Heatlens reads.

    Attributes
    ----------
    signature
        A regular expression that matches the start of its files.
    reader
        "module:function" of ``read(source, options) -> Contents``, imported when a file matches.
    options
        The fields of `Options` that the reader heeds. Any other that the user gives is refused, not ignored.
    """

    signature: bytes
    reader: str
    options: tuple[str, ...] = ()

    def matches(self, head: bytes) -> bool:
        return re.match(self.signature, head, re.DOTALL) is not None

    def load(self) -> Reader:
        module, _, function = self.reader.partition(":")
        return getattr(import_module(module, "heatlens.io.formats"), function)


_ARRAYS = ("time_axis", "dataset")
_RADIOMETRY = ("emissivity", "reflected_c")
_COLOUR = ("colour_map",)
FOLDER = Format(rb"PK\x03\x04|PK\x05\x06", ".folder:read", ("dataset", "decimal", *_RADIOMETRY, *_COLOUR))
NPZ = Format(FOLDER.signature, ".npy:read_npz", _ARRAYS)
FLIR_JPEG = Format(rb"\xff\xd8\xff", ".flir:read_jpeg", _RADIOMETRY)
PICTURE = Format(rb"\x89PNG|\xff\xd8\xff|BM.{4}\0{4}", ".picture:read", _COLOUR)
TEXT = Format(rb"\xff\xfe|\xfe\xff|[^\0-\x08\x0e-\x19]*\Z|([^\0]\0){8}|(\0[^\0]){8}", ".grid:read", ("decimal",))
FORMATS = (
    Format(rb"\x93NUMPY", ".npy:read", ("time_axis",)),
    Format(rb"(.{512}|.{1024}|.{2048})?\x89HDF\r\n", ".hdf5:read", _ARRAYS),
    Format(rb"MATLAB.{118}(\0\x01IM|\x01\0MI)", ".matlab:read", _ARRAYS),
    Format(rb"FFF\0", ".flir:read", _RADIOMETRY),
    Format(rb"CED", ".ptw:read"),
    Format(rb"(?i)HdSize\s", ".sfmov:read"),
    Format(rb"\xffIRB\0", ".irb:read"),
    Format(rb"TC.[\x01-\x1f].[\0-\x08]", ".hcc:read"),
    Format(rb"II[*+]\0|MM\0[*+]", ".tiff:read", _COLOUR),
    Format(rb"RIFF.{4}AVI (?!.*YUY2)|\x1aE\xdf\xa3|.{4}(ftyp|moov|mdat|wide)|0&\xb2u\x8ef", ".video:read", _COLOUR),
    FOLDER,
    PICTURE,
)
UNREADABLE = {
    rb"FLIR ATS-US File": "a FLIR .ats file; export it as .sfmov or .seq from ResearchIR or Research Studio",
    rb"AFF": "an old FLIR (AFF) sequence; export it as .sfmov, MATLAB or CSV frames from ResearchIR",
    rb"\xed\xfe\0\0": "a NorPix StreamPix sequence; export it as TIFF frames from StreamPix",
    rb"RIFF.{4}AVI ": "an Optris .ravi file, or another YUY2 video; export it as CSV frames from PIX Connect",
    rb".{0,3}\[Connect DataFile\]": "an Optris time trace, with no images; export CSV frames from PIX Connect",
    rb"Rar!|7z\xbc\xaf|\x1f\x8b": "a compressed archive; unpack it, or pack the frames as a zip",
    rb"version https://git-lfs": "a Git LFS pointer; fetch the real file with 'git lfs pull'",
}
UNREADABLE_SUFFIXES = {".xvi": "a Xenics .xvi file; export it as TIFF or CSV frames from Xeneth"}


def find_format(source: Source) -> Format:
    """Return the format of a file or folder, or refuse it with the reason."""
    if source.data is None and source.path.is_dir():
        return FOLDER
    head = source.read(0, HEAD_BYTES)
    if not head:
        raise InputError(f"{source.name} is empty")
    format = next((format for format in FORMATS if format.matches(head)), None)
    if format is FOLDER and _is_npz(source):
        return NPZ
    if (
        format is PICTURE
        and FLIR_JPEG.matches(head)
        and import_module("heatlens.io.formats.flir").block_in_jpeg(source)
    ):
        return FLIR_JPEG
    if format := format or next((format for format in plugins() if format.matches(head)), None):
        return format
    known = next((what for signature, what in UNREADABLE.items() if re.match(signature, head, re.DOTALL)), None)
    if known := known or UNREADABLE_SUFFIXES.get(source.path.suffix.lower()):
        raise InputError(f"cannot read {source.name}: it is {known}")
    if TEXT.matches(head):
        return TEXT
    raise InputError(f"{source.name} is not a recording in any format that Heatlens reads")


def read_as(format: Format, source: Source, options: Options, *known: object) -> Contents:
    """Read `source`, refusing any option that its format would ignore. The reader is also given what is `known`."""
    for option, value in vars(options).items():
        if value is not None and option not in format.options:
            raise InputError(f"{flag(option)} does not apply to {source.name}; leave it out")
    with decoding(source.name):
        return format.load()(source, options, *known)


def plugins() -> Iterator[Format]:
    """Yield the formats that other packages add as entry points. One that fails to load spoils no other."""
    from importlib.metadata import entry_points

    for entry in entry_points(group=PLUGIN_GROUP):
        try:
            yield entry.load()
        except Exception as error:
            warnings.warn(f"the reader plugin {entry.name} did not load: {error}", stacklevel=2)


def _is_npz(source: Source) -> bool:
    """Tell NumPy's archive of named arrays from a zip of frames."""
    import zipfile

    with source.open() as file, zipfile.ZipFile(file) as archive:
        return all(name.endswith(".npy") for name in archive.namelist())
