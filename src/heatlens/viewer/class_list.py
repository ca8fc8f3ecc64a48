"""The list of classes to paint with."""

from qtpy.QtCore import QSignalBlocker, QSize, Qt
from qtpy.QtWidgets import QListWidget, QListWidgetItem

from heatlens.io.labels import SOUND
from heatlens.viewer.controls import swatch
from heatlens.viewer.strokes import Strokes

_CODE = Qt.ItemDataRole.UserRole


class ClassList(QListWidget):
    """It follows the strokes' classes, and one is always chosen."""

    def __init__(self, strokes: Strokes) -> None:
        super().__init__()
        self.strokes = strokes
        self.setMinimumHeight(4 * self.fontMetrics().height())
        strokes.renamed.connect(lambda: self.choose(self.chosen))
        self.choose(SOUND)

    def sizeHint(self) -> QSize:
        """Ask for little height, or the tab would scroll sooner than shorten the list."""
        return QSize(super().sizeHint().width(), self.minimumHeight())

    @property
    def chosen(self) -> int:
        """The code of the chosen class."""
        return self.currentItem().data(_CODE)

    def choose(self, chosen: int) -> None:
        """List the classes again, and choose this one if it is still there."""
        codes = sorted(self.strokes.names)
        with QSignalBlocker(self):
            self.clear()
            for code in codes:
                QListWidgetItem(swatch(code), self.strokes.names[code], self).setData(_CODE, code)
            self.setCurrentRow(codes.index(chosen) if chosen in codes else 0)
