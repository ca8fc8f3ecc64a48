"""The panel that docks in napari's window."""

import napari
from qtpy.QtCore import QEvent, QObject, QSize, Qt
from qtpy.QtGui import QShowEvent
from qtpy.QtWidgets import QFrame, QProgressBar, QPushButton, QScrollArea, QSplitter, QTabWidget, QWidget

from heatlens.viewer.controls import Text, column, row
from heatlens.viewer.inspect_tab import InspectTab
from heatlens.viewer.maps_bar import MapsBar
from heatlens.viewer.plot import Plot
from heatlens.viewer.pointer import Pointer
from heatlens.viewer.session import Session
from heatlens.viewer.setup_tab import SetupTab
from heatlens.viewer.source import Film
from heatlens.viewer.teach_tab import TeachTab

WIDTH = 430
SET_UP, INSPECT, TEACH = range(3)


class Panel(QWidget):
    """From the top: the choice of map, a tab for each step, the curve, and progress and messages."""

    def __init__(self, viewer: napari.Viewer) -> None:
        super().__init__()
        self.session = session = Session(viewer, self)
        self.maps, self.setup, self.plot = MapsBar(session), SetupTab(session), Plot()
        self.inspecting = InspectTab(session, self.setup)
        self.teaching = TeachTab(session, self.setup, self.inspecting)
        self.pointer = Pointer(session, self.plot)
        self.tabs = QTabWidget()
        for title, tab in (("Set up", self.setup), ("Inspect", self.inspecting), ("Teach", self.teaching)):
            self.tabs.addTab(_scrolling(tab), title)
        halves = QSplitter(Qt.Orientation.Vertical)
        halves.addWidget(self.tabs)
        halves.addWidget(self.plot)
        halves.setSizes([640, 360])

        self.message, self.progress, self.cancel = Text(), QProgressBar(), QPushButton("Cancel")
        self.message.setMinimumHeight(self.fontMetrics().height())
        layout = column(self.maps, halves, self.message, row(self.progress, self.cancel))
        layout.setStretch(1, 1)
        layout.setContentsMargins(6, 4, 6, 4)
        self.setLayout(layout)
        self.setMinimumWidth(WIDTH - 40)

        session.said.connect(self.message.say)
        session.opened.connect(lambda again: None if again else self.tabs.setCurrentIndex(SET_UP))
        session.inspected.connect(lambda: self.tabs.setCurrentIndex(INSPECT))
        self.tabs.currentChanged.connect(self._on_tab)
        session.tasks.progressed.connect(self._show_progress)
        session.tasks.idle.connect(self._show_idle)
        self.cancel.clicked.connect(session.tasks.cancel)
        self._show_idle()
        if films := [layer for layer in viewer.layers if isinstance(layer.data, Film)]:
            session.adopt(films[-1])

    def sizeHint(self) -> QSize:
        return QSize(WIDTH, 700)

    def showEvent(self, event: QShowEvent) -> None:
        """Watch the main window from now on, even if the panel is later closed or floats."""
        window: QObject = self
        while parent := window.parent():
            window = parent
        window.installEventFilter(self)
        super().showEvent(event)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Ask about unsaved work before the window closes."""
        if event.type() != QEvent.Type.Close:
            return False
        if self.session.may_lose():
            self.session.tasks.cancel()
            return False
        event.ignore()
        return True

    def _on_tab(self) -> None:
        self.session.stage.drop_tool()
        self.teaching.set_in_front(self.tabs.currentIndex() == TEACH)

    def _show_progress(self, label: str, done: int, total: int) -> None:
        self.progress.setRange(0, max(total, 1))
        self.progress.setValue(done)
        self.progress.setFormat(f"{label}…")
        self.cancel.setEnabled(True)

    def _show_idle(self) -> None:
        self._show_progress("", 0, 0)
        self.progress.setFormat("")
        self.cancel.setEnabled(False)


def _scrolling(tab: QWidget) -> QScrollArea:
    """Return a tab that scrolls on a small screen."""
    tab.setContentsMargins(6, 6, 6, 6)
    area = QScrollArea()
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setWidgetResizable(True)
    area.setWidget(tab)
    return area
