"""Text that people save, type and read."""

import locale
import re
from collections.abc import Sequence
from typing import Any

_UNICODE = ["utf_8", "utf_16", "utf_32"]
_WINDOWS_PAGES = [f"cp{page}" for page in (*range(1250, 1259), 874, 932, 949, 950)]
# DOS, Mac and mainframe pages are left out: they win by chance far more often than they are right. With no ceiling on
# how odd the text may look, a byte-order mark is always believed.
_ANY_TEXT: dict[str, Any] = {
    "cp_isolation": ["ascii", *_UNICODE, "utf_16_le", "utf_16_be", *_WINDOWS_PAGES, "gb18030"],
    "threshold": float("inf"),
}
# With no sample to weigh, the first encoding that decodes is taken, so a rare name cannot tell against UTF-8.
_UTF8_FIRST: dict[str, Any] = {
    "cp_isolation": [*_UNICODE, locale.getencoding() if locale.getencoding().startswith("cp") else "cp1252"],
    "chunk_size": 0,
}


def decode(data: bytes, *, utf8_first: bool = False) -> str:
    """Return `data` as text, whatever its encoding, without a byte-order mark; empty if it is not text.

    `utf8_first` is for a format that prescribes UTF-8, which Notepad may still save as UTF-16 or in this computer's
    own code page.
    """
    from charset_normalizer import from_bytes

    return str(from_bytes(data, **(_UTF8_FIRST if utf8_first else _ANY_TEXT)).best() or "")


def spelling(name: str) -> str:
    """Return the form in which two spellings of a key, a class or a zone are the same."""
    return "_".join(name.casefold().replace("-", " ").replace("_", " ").split())


def natural_order(name: str) -> tuple[list[str | int], str]:
    """Return a key that sorts 2 before 10, in any letter case."""
    return [int(part) if odd % 2 else part for odd, part in enumerate(re.split(r"(\d+)", name.casefold()))], name


def counted(count: int, noun: str, zero: str = "0") -> str:
    """Return a number of things in words.

    Examples
    --------
    >>> counted(1, "flaw"), counted(1200, "frame"), counted(0, "mark", "no")
    ('1 flaw', '1200 frames', 'no marks')
    """
    return f"{count or zero} {noun}{'s' * (count != 1)}"


def listed(items: Sequence[object], most: int = 8, between: str = ", ") -> str:
    """Return the first few items, and a count of the rest."""
    return between.join(map(str, items[:most])) + f" and {len(items) - most} more" * (len(items) > most)


def flag(keyword: str) -> str:
    """Return the option of the command line that stands for a keyword of Python."""
    return "--" + keyword.replace("_", "-")
