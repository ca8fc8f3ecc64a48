"""Reading and writing: recordings here, and tables, images and labels in the modules of those names."""

from heatlens.io.catalogue import Format
from heatlens.io.opening import open
from heatlens.io.reader import Contents, Options, Source
from heatlens.io.writing import write

__all__ = ["Contents", "Format", "Options", "Source", "open", "write"]
