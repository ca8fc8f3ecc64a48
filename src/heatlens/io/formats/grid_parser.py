"""The inner loop that reads a grid of numbers from text. It is compiled, and lets other threads run."""

from typing import Any

import numba
import numpy as np

_POWERS = 10.0 ** np.arange(-64, 65)  # wider than float32 can hold
_TAB, _LF, _CR, _SPACE, _QUOTE, _PLUS, _COMMA, _MINUS, _POINT, _ZERO = b'\t\n\r "+,-.0'
_A, _E, _N = b"aen"
_LOWER = 32
_FULL = 10**17  # digits past this many cannot change a float32, and would overflow
_ONE = np.uint64(1)  # places in the text are unsigned, so that indexing needs no test for a negative one
_EMPTY, _NUMBER, _BAD = 0, 1, 2
_signed: Any = np.int64


@numba.njit(cache=True, nogil=True)
def parse_rows(text: np.ndarray, start: int, separator: int, skip: int, out: np.ndarray) -> tuple[int, int]:
    """Fill rows of `out` from `text[start:]`, and return how many, and where the first line that is no row starts.

    A row has `skip` empty cells, then a number, "nan" or nothing for each column, then only empty cells. Lines with no
    value are passed over. The text ends with a line break. With a space as separator, any run of blanks is one.
    """
    rows, columns = out.shape
    comma = _POINT if separator == _COMMA else _COMMA
    row, at = 0, np.uint64(start)
    while at < len(text) and row < rows:
        line, column, filled = at, -skip, False
        while True:
            value, end = _plain_number(text, at, comma)
            kind = _NUMBER
            if end == at or text[end] != separator:
                value, end, kind = _any_cell(text, at, separator, comma)
            if 0 <= column < columns and kind != _BAD:
                out[row, column] = value
            elif kind != _EMPTY:
                return row, _signed(line)
            column += kind == _NUMBER or separator != _SPACE
            filled |= kind == _NUMBER
            at = end + _ONE
            if text[end] == _LF or text[end] == _CR:
                break
        if filled and column < columns:
            return row, _signed(line)
        row += filled
    return row, _signed(at)


@numba.njit(inline="always")
def _digits(text: np.ndarray, at: np.uint64, number: int) -> tuple[int, np.uint64, int]:
    """Add the digits at `at` to `number`. Return it, where they end, and how many were too many to add."""
    while _ZERO <= text[at] <= _ZERO + 9 and number < _FULL:
        number = number * 10 + text[at] - _ZERO
        at += _ONE
    kept = at
    while _ZERO <= text[at] <= _ZERO + 9:
        at += _ONE
    return number, at, _signed(at - kept)


@numba.njit(inline="always")
def _plain_number(text: np.ndarray, start: np.uint64, comma: int) -> tuple[float, np.uint64]:
    """Return the number at `start` and where it ends, which is at `start` if there is none."""
    negative = text[start] == _MINUS
    first = start + _ONE if negative or text[start] == _PLUS else start
    number, at, power = _digits(text, first, 0)
    if text[at] == _POINT or text[at] == comma:
        point = at + _ONE
        number, at, dropped = _digits(text, point, number)
        power -= _signed(at - point) - dropped
        first += _ONE
    if at == first:
        return 0.0, start
    if text[at] | _LOWER == _E:
        down = text[at + _ONE] == _MINUS
        first = at + _ONE + _ONE if down or text[at + _ONE] == _PLUS else at + _ONE
        exponent, at, _ = _digits(text, first, 0)
        if at == first:
            return 0.0, start
        power += -exponent if down else exponent
    value = number * _POWERS[min(max(power, -64), 64) + 64]
    return -value if negative else value, at


@numba.njit
def _any_cell(text: np.ndarray, at: np.uint64, separator: int, comma: int) -> tuple[float, np.uint64, int]:
    """Return the value of a cell with blanks, quotes, "nan" or nothing in it, where it ends, and its kind."""
    while text[at] == _SPACE or (text[at] == _TAB and separator != _TAB):
        at += _ONE
    quoted = text[at] == _QUOTE
    at += np.uint64(quoted)
    value, end = _plain_number(text, at, _COMMA if quoted else comma)
    kind = _NUMBER
    if end == at:
        value, kind = np.nan, _EMPTY
        if text[at] | _LOWER == _N and text[at + _ONE] | _LOWER == _A and text[at + _ONE + _ONE] | _LOWER == _N:
            end, kind = at + np.uint64(3), _NUMBER
    if quoted:
        if text[end] != _QUOTE:
            return value, end, _BAD
        end += _ONE
    while text[end] == _SPACE and separator != _SPACE:
        end += _ONE
    ends = text[end] == separator or text[end] == _LF or text[end] == _CR or (text[end] == _TAB and separator == _SPACE)
    return value, end, kind if ends else _BAD
