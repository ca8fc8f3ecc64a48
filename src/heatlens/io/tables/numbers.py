"""Numbers as people write them: with a decimal comma, grouped thousands or a unit."""

import re
from collections.abc import Iterable
from functools import lru_cache

BLANKS = frozenset({"", "?", "na", "n/a", "n.a.", "nan", "null", "<na>", "#n/a", "#nv", "#value!", "#div/0!", "#num!"})
BLANKS_AMONG_NUMBERS = BLANKS | {"-", "--", "–", "—", ".", "none", "missing"}  # among words, these can be classes

_SPELLING = str.maketrans({"−": "-", "\xa0": " ", "\u202f": " ", "\u2009": " ", "\u2019": "'"})
_LIKE_DIGITS = str.maketrans("23456789", "1" * 8)  # cells that differ only in these are written alike
_UNIT = re.compile(r"(?<=\d)(?: ?(%|°[CF]?)| ([^\W\d][^\s\d]{0,7}))$")
_FORMS = {
    mark: re.compile(
        rf"[+-]?(?:(?:[1-9]\d{{0,2}}(?:[{other} ']\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


def split_unit(cell: str) -> tuple[str, str]:
    """Return the figures of a cell such as ``12.5 mm``, and the unit that follows them, if any."""
    cell = cell.translate(_SPELLING)
    unit = _UNIT.search(cell)
    return (cell[: unit.start()], unit.group().strip()) if unit else (cell, "")


def readings(cell: str) -> dict[str, float]:
    """Return the value of a cell under each decimal mark with which it is a number."""
    figures = split_unit(cell)[0]
    return {mark: float(re.sub(rf"[^\deE+{mark}-]", "", figures).replace(",", ".")) for mark in marks_that_fit(cell)}


def marks_that_fit(cell: str) -> tuple[str, ...]:
    """Return the decimal marks with which a cell is a number."""
    return _marks_that_fit(cell.translate(_LIKE_DIGITS))


@lru_cache(4096)
def _marks_that_fit(cell: str) -> tuple[str, ...]:
    figures = split_unit(cell)[0]
    return tuple(mark for mark, form in _FORMS.items() if form.fullmatch(figures))


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """Return the decimal marks that the cells prove: ``1,5`` proves a comma, and ``1,500`` proves nothing."""
    return {mark for found in map(marks_that_fit, cells) if len(found) == 1 for mark in found}
