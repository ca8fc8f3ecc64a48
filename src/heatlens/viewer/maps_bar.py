"""Choose what is on show: the recording or a map, and its time or frequency."""

import numpy as np
from napari.layers import Image
from qtpy.QtCore import QSignalBlocker, Qt
from qtpy.QtWidgets import QCheckBox, QComboBox, QLabel, QSlider, QWidget

from heatlens.inspection.series import Series, found_series
from heatlens.maps import Map
from heatlens.report.inspection.pictures import SIGNED_MAPS, colour_limits
from heatlens.report.inspection.sheet import OPENING_MAPS
from heatlens.report.page import number
from heatlens.viewer.controls import column, row
from heatlens.viewer.session import Session

RECORDING = "Recording"


class MapsBar(QWidget):
    """Each map becomes a layer when it is first chosen, and keeps its step and colours."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self._series: dict[str, Series] = {}
        self._steps: dict[str, int] = {}
        self.choice = QComboBox()
        self.choice.setMaxVisibleItems(20)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.step = QLabel()
        self.step.setMinimumWidth(self.fontMetrics().horizontalAdvance("0.00000 frames"))
        self.fit_colours = QCheckBox("Fit colours")
        self.fit_colours.setChecked(True)
        self.fit_colours.setToolTip("Set the colour limits anew for each picture")
        first = row(QLabel("Show"), self.choice, self.fit_colours)
        first.setStretch(1, 1)
        self.setLayout(column(first, row(self.slider, self.step)))
        self.setEnabled(False)

        self.choice.currentTextChanged.connect(session.guarded(self._choose))
        self.slider.valueChanged.connect(session.guarded(self._slide))
        self.fit_colours.toggled.connect(session.guarded(self._draw))
        session.viewer.dims.events.point.connect(self._on_frame)
        session.opened.connect(self._list)
        session.looked.connect(self._on_looked)
        session.inspected.connect(self._on_inspected)

    @property
    def _frame(self) -> int:
        return int(np.clip(round(self.session.viewer.dims.point[-3]), 0, len(self.session.source.recording) - 1))

    def _list(self) -> None:
        look, found = self.session.look, self.session.found
        classic = look.series if look else ()
        series = {one.title: one for one in (*(found_series(found, classic) if found else ()), *classic)}
        stale = [old for title, old in self._series.items() if series.get(title) is not old]
        self.session.stage.remove(*(f"map:{one.name}" for one in stale))
        kept = {title: step for title, step in self._steps.items() if self._series[title] not in stale}
        self._series, self._steps = series, {title: one.first for title, one in series.items()} | kept
        with QSignalBlocker(self.choice):
            self.choice.clear()
            self.choice.addItems([RECORDING, *self._series])
        self.setEnabled(True)
        self._choose()

    def _on_looked(self) -> None:
        self._list()
        if (look := self.session.look) and look.decay:
            self.session.viewer.dims.set_point(-3, int(look.decay.bins[3 * len(look.decay.bins) // 4][0]))

    def _on_inspected(self) -> None:
        self._list()
        self.choice.setCurrentText(next((title for title, one in self._series.items() if one.name in OPENING_MAPS), ""))

    def _on_frame(self) -> None:
        """Show the recording, since napari's own slider has moved."""
        if self.session.layer in self.session.viewer.layers:
            with QSignalBlocker(self.choice):
                self.choice.setCurrentText(RECORDING)
            self._choose()

    def _choose(self) -> None:
        session, series = self.session, self._series.get(self.choice.currentText())
        assert session.layer
        if series is None and session.layer not in session.viewer.layers:
            session.viewer.layers.insert(0, session.layer)
        count = len(series.steps if series else session.source.recording)
        with QSignalBlocker(self.slider):
            self.slider.setMaximum(count - 1)
            self.slider.setValue(self._steps[series.title] if series else self._frame)
        self.slider.setEnabled(count > 1)
        session.stage.show("map", False)
        self._draw()

    def _slide(self) -> None:
        if (title := self.choice.currentText()) == RECORDING:
            self.session.viewer.dims.set_point(-3, self.slider.value())
        else:
            self._steps[title] = self.slider.value()
            self._draw()

    def _draw(self) -> None:
        film, series = self.session.layer, self._series.get(self.choice.currentText())
        assert film
        if film.visible == bool(series):
            film.visible = not series
        if series is None:
            times = self.session.source.recording.times
            self.step.setText(f"frame {self._frame}" if times is None else f"{number(times[self._frame], '.3f')} s")
            self._colour(film, film.data.limits(self._frame))
            return
        image, look = series.image(self._steps[series.title]), self.session.look
        on_part = look.decay.inspected if look and look.decay else np.ones(image.shape, bool)
        limits = colour_limits(Map(series.name, series.title, series.unit, image), on_part)
        name = f"{series.title} ({series.unit})" if series.unit else series.title
        colours = "gray" if series.name in SIGNED_MAPS else "viridis"
        layer = self.session.stage.need(
            f"map:{series.name}", lambda: Image(image, name=name, colormap=colours, contrast_limits=limits, rgb=False)
        )
        layer.data, layer.visible = image, True
        layer.colorbar.visible = True  # not on the recording, where it would take a third of the time of each frame
        self.step.setText(series.steps[self._steps[series.title]])
        self._colour(layer, limits)

    def _colour(self, layer: Image, limits: tuple[float, float]) -> None:
        selection = self.session.viewer.layers.selection
        if selection.active is None or isinstance(selection.active, Image):  # but leave a brush in the user's hand
            selection.active = layer
        if self.fit_colours.isChecked():
            layer.contrast_limits = limits
