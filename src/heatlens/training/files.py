"""Write reports and tables of results, whole or not at all."""

import os
from typing import TYPE_CHECKING, Any

import numpy as np

from heatlens.output import atomic_file, spreadsheet_text

if TYPE_CHECKING:
    import pandas as pd

DIGITS = 9
COLUMN_DIGITS = 15  # below its column's largest value, beyond which a value such as a chance of 1e-140 is written 0


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Write a text file."""
    with atomic_file(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def write_csv(path: str | os.PathLike[str], frame: "pd.DataFrame") -> None:
    """Write a data frame as CSV in which no text is a formula. It goes by columns, to be quick on a million rows."""
    from pyarrow import compute

    columns = [_cells(column) for _, column in frame.items()]
    lines = compute.binary_join_element_wise(*columns, ",", null_handling="replace").to_pylist()
    text = "\n".join([",".join(map(_quoted, frame.columns)), *lines, ""])
    write_text(path, text if text.isascii() else "\ufeff" + text)  # Excel must be told of UTF-8


def _cells(column: "pd.Series") -> Any:
    import pyarrow

    if column.dtype.kind not in "iuf":
        which, distinct = column.factorize()
        return pyarrow.array([*map(_quoted, distinct), ""]).take(which % (len(distinct) + 1))  # -1 is a gap
    values = column.to_numpy()
    if column.dtype.kind == "f":
        with np.errstate(all="ignore"):
            orders = np.floor(np.log10(np.abs(values), dtype=float))
            finest = COLUMN_DIGITS - orders.max(where=np.isfinite(orders), initial=-280)
            scale = 10 ** np.minimum(DIGITS - 1 - orders, finest).clip(0)
        values = np.round(values * scale) / scale
    return pyarrow.array(values, from_pandas=True).cast("string")


def _quoted(cell: object) -> str:
    text = spreadsheet_text(cell) if isinstance(cell, str) else str(cell)
    return text if set(text).isdisjoint(',"\r\n') else '"' + text.replace('"', '""') + '"'
