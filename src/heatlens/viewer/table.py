"""The table of indications."""

from qtpy.QtCore import QSignalBlocker, Qt
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QTableWidget, QTableWidgetItem

from heatlens.detect import Indication
from heatlens.io.labels import code_of
from heatlens.report.inspection import text
from heatlens.report.result import Result
from heatlens.viewer.controls import swatch

_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_FIGURES = (0, 2, 3, 4)  # the columns of numbers


class Table(QTableWidget):
    """A row for each indication, with the report's own figures. Dismissed ones are struck out."""

    def __init__(self) -> None:
        super().__init__(0, 6)
        self._rows: list[Indication] = []
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setWordWrap(False)
        self.setMinimumHeight(110)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 5)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.horizontalHeader().setStretchLastSection(True)

    @property
    def chosen(self) -> Indication | None:
        """The indication of the selected row."""
        rows = self.selectionModel().selectedRows()
        return self._rows[rows[0].row()] if rows else None

    def show_result(self, result: Result | None) -> None:
        """Fill the table. The selected row stays selected."""
        review = result and result.review
        dismissed = review.dismissed if review else ()
        amendments = {one.id: one for one in review.amendments} if review else {}
        self._rows = sorted((*result.indications, *dismissed), key=lambda one: one.id) if result else []
        unit = text.length_unit(result) if result else "mm"
        self.setHorizontalHeaderLabels(["No.", "Class", f"Ø {unit}", "Depth mm", "SNR", "Review"])
        with QSignalBlocker(self):
            self.setRowCount(len(self._rows))
        for index, one in enumerate(self._rows):
            assert result
            cells, change = text.cells(result, one), amendments.get(one.id)
            size = "≥ " * one.at_edge + cells["diameter"]
            words = (str(one.id), cells["class"], size, cells["depth"], cells["snr"], change.action if change else "")
            items = [QTableWidgetItem(word) for word in words]
            items[1].setIcon(swatch(code_of(one.class_name, result.class_names)))
            for at, name in ((2, "diameter_range"), (3, "depth_range")):
                items[at].setToolTip(cells[name] and f"90 % interval: {cells[name]}")
            for at, item in enumerate(items):
                if at in _FIGURES:
                    item.setTextAlignment(_RIGHT)
                if change and change.action == "dismissed" and at < len(items) - 1:
                    font = self.font()
                    font.setStrikeOut(True)
                    item.setFont(font)
                self.setItem(index, at, item)
