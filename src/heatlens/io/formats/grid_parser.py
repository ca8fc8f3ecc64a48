"""The inner loop that reads a grid of numbers from text. It is compiled, and lets other threads run."""

from typing import Any

import numba
import numpy as np

MAX_DIGITS = 19  # that fit in 64 bits
MAX_POWER = 300  # of ten; far wider than float32 can hold
_POWERS = 10.0 ** np.arange(-MAX_POWER, MAX_POWER + 1)
_TAB, _LF, _CR, _SPACE, _QUOTE, _PLUS, _COMMA, _MINUS, _POINT, _ZERO = b'\t\n\r "+,-.0'
_A, _E, _N = b"aen"
_LOWER = 32
_TEN = np.uint64(10)
_ONE = np.uint64(1)  # places in the text are unsigned, so that indexing needs no test for a negative one
_EMPTY, _NUMBER, _BAD = 0, 1, 2
_signed: Any = np.int64
# Nothing here allocates, and counting references to the text would take five times as long as reading it.
_NO_COUNTING: dict[str, Any] = {"_nrt": False}
_compiled = numba.njit(cache=True, nogil=True, **_NO_COUNTING)
_inlined = numba.njit(forceinline=True, **_NO_COUNTING)


@_compiled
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
            if 0 <= column < columns:
                stop, at = _usual_cells(text, at, separator, comma, out[row], column)
                column, filled = stop, filled or stop > column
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


@_compiled
def _usual_cells(
    text: np.ndarray, at: np.uint64, separator: int, comma: int, row: np.ndarray, column: int
) -> tuple[int, np.uint64]:
    """Fill `row` from `column` while the cells are bare numbers. Return the next column, and where its cell starts."""
    for index in range(column, len(row)):
        value, end = _number(text, at, comma)
        if end == at or text[end] != separator:
            return index, at
        row[np.uint64(index)] = value
        at = end + _ONE
    return len(row), at


@_inlined
def _digits(text: np.ndarray, at: np.uint64, number: np.uint64) -> tuple[np.uint64, np.uint64]:
    """Append the digits at `at` to `number`, which may overflow. Return it, and where they end."""
    while np.uint64(text[at] - _ZERO) < _TEN:
        number = number * _TEN + np.uint64(text[at] - _ZERO)
        at += _ONE
    return number, at


@_inlined
def _number(text: np.ndarray, start: np.uint64, comma: int) -> tuple[float, np.uint64]:
    """Return the number at `start` and where it ends, which is at `start` if there is none."""
    first, sign = start, 1.0
    if text[start] < _ZERO and (text[start] == _MINUS or text[start] == _PLUS):
        first, sign = start + _ONE, -1.0 if text[start] == _MINUS else 1.0
    number, at = _digits(text, first, np.uint64(0))
    count, power = _signed(at - first), 0
    if text[at] == _POINT or text[at] == comma:
        point = at + _ONE
        number, at = _digits(text, point, number)
        power = _signed(point - at)
        count -= power
    if count == 0:
        return 0.0, start
    value = float(number) if count <= MAX_DIGITS else _long_number(text, first, at)
    if text[at] | _LOWER == _E:
        down = text[at + _ONE] == _MINUS
        first = at + _ONE + _ONE if down or text[at + _ONE] == _PLUS else at + _ONE
        exponent, at = _digits(text, first, np.uint64(0))
        if not 0 < at - first < MAX_DIGITS:
            return 0.0, start
        power += -_signed(exponent) if down else _signed(exponent)
    return sign * value * _POWERS[np.uint64(min(max(power, -MAX_POWER), MAX_POWER) + MAX_POWER)], at


@_compiled
def _long_number(text: np.ndarray, start: np.uint64, stop: np.uint64) -> float:
    """Return the digits between two places as one number, passing over the decimal mark."""
    value = 0.0
    for at in range(start, stop):
        if text[at] >= _ZERO:
            value = value * 10 + (text[at] - _ZERO)
    return value


@_compiled
def _any_cell(text: np.ndarray, at: np.uint64, separator: int, comma: int) -> tuple[float, np.uint64, int]:
    """Return the value of a cell with blanks, quotes, "nan" or nothing in it, where it ends, and its kind."""
    while text[at] == _SPACE or (text[at] == _TAB and separator != _TAB):
        at += _ONE
    quoted = text[at] == _QUOTE
    at += np.uint64(quoted)
    value, end = _number(text, at, _COMMA if quoted else comma)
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
