"""Tables as people save them: CSV, TSV, xlsx and Parquet, or a data frame."""

from heatlens.io.tables.files import TableLike, read_table
from heatlens.io.tables.table import Table, fold

__all__ = ["Table", "TableLike", "fold", "read_table"]
