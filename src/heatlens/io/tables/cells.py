"""A column of text."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Protocol

import numpy as np

TEXT = np.dtypes.StringDType()
SAMPLE_ROWS = 300  # enough to show how a column is written


class Cells(Protocol):
    """A column of text, with no blanks round any cell."""

    def tolist(self) -> list[str]:
        """Return every cell."""

    def sample(self) -> list[str]:
        """Return about `SAMPLE_ROWS` of the cells that are not empty, from top to bottom."""

    def holds(self, mark: str) -> bool:
        """Tell whether some cell has this in it."""

    def floats(self, decimal: str, blanks: Collection[str]) -> np.ndarray:
        """Return bare numbers with this decimal mark, and NaN for `blanks`; raise `ValueError` for anything else."""


@dataclass(frozen=True, eq=False)
class ArrayCells:
    """`Cells` in an array of `TEXT`."""

    array: np.ndarray

    def tolist(self) -> list[str]:
        return self.array.tolist()

    def sample(self) -> list[str]:
        filled = np.flatnonzero(self.array != "")
        return self.array[filled[:: len(filled) // SAMPLE_ROWS + 1]].tolist()

    def holds(self, mark: str) -> bool:
        return bool((np.strings.find(self.array, mark) >= 0).any())

    def floats(self, decimal: str, blanks: Collection[str]) -> np.ndarray:
        array = self.array if decimal == "." else np.strings.replace(self.array, decimal, ".")
        try:
            return array.astype(float)
        except ValueError:
            return np.array([np.nan if cell.lower() in blanks else cell for cell in array.tolist()], float)
