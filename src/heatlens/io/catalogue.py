"""Tell a file's format from its content. Only the module of the format in hand is imported."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

from heatlens.errors import InputError
from heatlens.io.reader import Contents, Options, Source

HEAD_BYTES = 4096
Reader = Callable[[Source, Options], Contents]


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
FORMATS = (
    Format(rb"\x93NUMPY", ".npy:read", ("time_axis",)),
    Format(rb"(.{512}|.{1024}|.{2048})?\x89HDF\r\n", ".hdf5:read", _ARRAYS),
    Format(rb"MATLAB.{118}(\x00\x01IM|\x01\x00MI)", ".matlab:read", _ARRAYS),
    Format(rb"PK\x03\x04", ".npy:read_npz", _ARRAYS),
)


def find_format(source: Source) -> Format:
    """Return the format of a file, or refuse it with the reason."""
    head = source.read(0, HEAD_BYTES)
    if not head:
        raise InputError(f"{source.name} is empty")
    for format in FORMATS:
        if format.matches(head):
            return format
    raise InputError(f"{source.name} is not a recording in any format that Heatlens reads")
