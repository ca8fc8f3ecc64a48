"""Tell a decimal mark from one that groups thousands, in frames that were saved as text."""

import re
from dataclasses import dataclass, replace

from heatlens.errors import InputError
from heatlens.io.pixels import celsius_scale

MARKS = {"comma": b",", "point": b"."}
SAMPLE_BYTES = 2**20  # from each end of a file: its coldest and its last frame
USUAL_COUNTS, MOST_COUNTS = 2**14, 2**16  # most cameras give 14 bits, and none more than 16
_BLANKS = (b" ", b"'", b"\xc2\xa0", b"\xe2\x80\xaf", b"\xe2\x80\x99", b"\xa0", b"\x92")  # in UTF-8, or Windows's page
_ROW = re.compile(
    rb'(?<![^\r\n])(?:"?(?i:frame) ?\d*"?)?[-+.,;|\t "\'\deEnNaA\x80\x92\x99\xa0\xaf\xc2\xe2]++(?![^\r\n])'
)
_SPACED = re.compile(rb"(?<=\d)(?:%s)(?=\d{3}(?!\d))" % b"|".join(_BLANKS))
_SAMPLED_CELLS = 5_000


@dataclass(frozen=True)
class Grouping:
    """What groups the thousands of a recording's numbers.

    Attributes
    ----------
    marks
        Each is dropped from the rows of a file, unless they show it to be their decimal mark.
    in_quotes
        Whether commas part the cells, so that only those in quotes can be marks.
    spaced
        Whether blanks or apostrophes do.
    doubt
        A warning, where the numbers could be read another way.
    """

    marks: tuple[bytes, ...] = ()
    in_quotes: bool = False
    spaced: bool = False
    doubt: str = ""

    def removed(self, data: bytes) -> bytes:
        """Return text whose rows of numbers have no grouping."""
        marks = [mark for mark in self.marks if mark in data and (b'"' in data or not self.in_quotes)]
        if marks:
            cells = _cells(_sample(data))
            marks = [mark for mark in marks if any(mark in cell for cell in cells) and not _is_decimal(mark, cells)]
        if not (marks or self.spaced):
            return data

        def plain(row: re.Match[bytes]) -> bytes:
            text = _SPACED.sub(b"", row[0]) if self.spaced else row[0]
            if not self.in_quotes:
                return text.translate(None, b"".join(marks))
            pieces = text.split(b'"')
            pieces[1::2] = [piece.translate(None, b"".join(marks)) for piece in pieces[1::2]]
            return b'"'.join(pieces)

        return _ROW.sub(plain, data)


def grouping_of(files: list[bytes], unit: str, decimal: str | None, name: str) -> Grouping:
    """Return the grouping that some files of a recording show; where they cannot, the `decimal` mark settles it."""
    rows = [row for data in files for row in _sample(data)]
    separator = _separator(rows[-1]) if rows else b","
    spaced = separator != b" " and any(_SPACED.search(row) for row in rows)
    cells = _cells([_SPACED.sub(b"", row) for row in rows] if spaced else rows)
    present = [mark for mark in MARKS.values() if any(mark in cell for cell in cells)]
    others = tuple(mark for mark in MARKS.values() if mark not in present)  # other frames may pass a thousand
    if len(present) == 2:  # then the decimal mark is the later
        both = next((cell for cell in cells if b"," in cell and b"." in cell), b"")
        found = Grouping((min(present, key=both.rfind),) if both else ())
    elif not present or spaced or _is_decimal(present[0], cells) or (separator, present) == (b",", [b"."]):
        found = Grouping(others)
    elif decimal:
        found = Grouping(others if MARKS[decimal] in present else (*present,))
    else:
        found = _likelier(present[0], cells, separator, unit, name)
    return replace(found, in_quotes=separator == b",", spaced=spaced)


def _likelier(mark: bytes, cells: list[bytes], separator: bytes, unit: str, name: str) -> Grouping:
    """Judge numbers such as 9,277, in which exactly three digits always follow the mark."""
    marked = [cell for cell in cells if mark in cell]
    hundreds = any(len(cell) == 3 and cell.isdigit() for cell in cells)  # such as 987, beside 1,012
    if any(cell.count(mark) > 1 for cell in marked) or (hundreds and any(cell[:2] == b"1" + mark for cell in marked)):
        return Grouping((mark,))
    values = [int(cell.replace(mark, b"")) for cell in marked]
    if celsius_scale(unit) or min(values) < 0 or max(values) >= MOST_COUNTS or (mark == b"." and separator != b";"):
        return Grouping()
    if "count" in unit.lower():
        return Grouping((mark,))
    cell, (ours, theirs) = marked[0].decode(), sorted(MARKS, key=lambda word: MARKS[word] != mark)
    whole, fraction = cell.replace(mark.decode(), ""), cell.replace(",", ".")
    if max(values) < USUAL_COUNTS:
        raise InputError(
            f"{cell} in {name} could be {fraction} or {whole}; give --decimal {ours} for the first, "
            f"or --decimal {theirs} if the {ours} groups thousands"
        )
    doubt = (
        f"{cell} is read as {fraction}. If it is {whole}, give --decimal {theirs}: every value is then a thousand "
        "times as large, and the same flaws are found."
    )
    return Grouping(doubt=doubt if separator != b";" else "")  # spreadsheets use semicolons beside decimal commas


def _sample(data: bytes) -> list[bytes]:
    """Return some rows of numbers from both ends of a file, but for the first, which may number the columns."""
    ends = [data] if len(data) <= 2 * SAMPLE_BYTES else [data[:SAMPLE_BYTES], data[-SAMPLE_BYTES:].partition(b"\n")[2]]
    rows = [row for end in ends for row in end.splitlines()[: -1 if len(ends) > 1 else None] if row.strip(b' \t,;|"')]
    rows = [row for row in rows[:: len(b"".join(ends)) // (7 * _SAMPLED_CELLS) + 1] if _ROW.fullmatch(row)]
    return rows[1:] or rows


def _separator(row: bytes) -> bytes:
    if found := next((each for each in (b";", b"\t", b"|") if each in row.replace(b",\t", b",")), None):
        return found
    return b"," if b"," in row and (b'"' in row or not re.search(rb"\d +[-+]?\d", row)) else b" "


def _cells(rows: list[bytes]) -> list[bytes]:
    """Return the cells of rows, but for the first of each, which may number the row."""
    cells = []
    for row in rows:
        separator = _separator(row)
        if separator == b"," and b'"' in row:
            own = [quoted or bare for quoted, bare in re.findall(rb'"([^"]*)"|([^,"]+)', row)]
        else:
            own = row.split(None if separator == b" " else separator)
        cells += [cell.strip(b' "') for cell in own[1:]]
    return cells


def _is_decimal(mark: bytes, cells: list[bytes]) -> bool:
    """Tell whether some cell has the mark where it cannot group thousands."""
    grouped = re.compile(rb"[-+]?[1-9]\d{0,2}(?:\%s\d{3})+(?:(?!\%s)[.,]\d*)?" % (mark, mark))
    return any(mark in cell and not grouped.fullmatch(cell) for cell in cells)
