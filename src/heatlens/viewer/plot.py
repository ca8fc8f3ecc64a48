"""The curve under the pointer. It is drawn by hand, since a plotting library takes longer than a pointer waits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF
from qtpy.QtWidgets import QWidget

from heatlens.inspection.look import Chart, Trace
from heatlens.report.axes import linear_ticks, log_ticks
from heatlens.report.page import number

COLOURS = {"measured": "#f0a030", "fit": "#f0a030", "sound": "#2fb597"}  # clear on the dark and the light theme
LEFT, RIGHT, GAP = 46, 8, 5  # margins, in pixels
FLAT = 0.3  # the least span of a derivative's axis, so that a sound pixel's noise does not fill it
_ALIGN = Qt.AlignmentFlag


@dataclass(frozen=True)
class _Axis:
    """Values from `low` to `high`, laid from pixel `start` to `end`."""

    low: float
    high: float
    start: float
    end: float
    log: bool

    @classmethod
    def over(cls, values: np.ndarray, start: float, end: float, log: bool, least: float = 1e-6) -> "_Axis":
        values = values[_drawable(values, log)]
        low, high = (float(values.min()), float(values.max())) if values.size else (1.0, 2.0)
        if log:
            return cls(low / 1.1, high * 1.1, start, end, log)
        margin = max(0.06 * (high - low), (least - (high - low)) / 2)
        return cls(low - margin, high + margin, start, end, log)

    def place(self, values: np.ndarray | float) -> np.ndarray:
        scale = np.log if self.log else np.asarray
        share = (scale(values) - scale(self.low)) / (scale(self.high) - scale(self.low))
        return self.start + share * (self.end - self.start)

    def ticks(self, spacing: float) -> list[tuple[float, str]]:
        most = max(4, int(abs(self.end - self.start) / spacing))
        ticks = (log_ticks if self.log else linear_ticks)(self.low, self.high, most)
        return [(float(self.place(tick)), number(tick, ".5g")) for tick in ticks]


def _drawable(values: np.ndarray, log: bool) -> np.ndarray:
    return np.isfinite(values) & (values > (0 if log else -np.inf))


class Plot(QWidget):
    """Charts above one another, on one time axis."""

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumHeight(190)
        self.charts: Sequence[Chart] = ()
        self.heading = self._time_title = ""

    def show_charts(self, heading: str, charts: Sequence[Chart], time_title: str = "") -> None:
        """Draw these from now on."""
        self.heading, self.charts, self._time_title = heading, charts, time_title
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            ink, line = self.palette().windowText().color(), self.fontMetrics().height()
            painter.setPen(ink)
            if not self.charts:
                painter.drawText(self.rect(), _ALIGN.AlignCenter, self.heading)
                return
            painter.drawText(QRectF(0, 0, self.width(), line), _ALIGN.AlignLeft, self.heading)
            foot = QRectF(LEFT, self.height() - line, self.width() - LEFT - RIGHT, line)
            painter.drawText(foot, _ALIGN.AlignCenter, self._time_title)
            times = np.concatenate([trace.times for trace in self.charts[0].traces])
            across = _Axis.over(times, foot.left(), foot.right(), self.charts[0].log_time)
            for x, text in across.ticks(45):
                painter.drawText(QRectF(x - 30, foot.top() - line - GAP, 60, line), _ALIGN.AlignCenter, text)
            shares = np.cumsum([0, 2, *[1] * (len(self.charts) - 1)])
            edges = np.interp(shares, (0, shares[-1]), (line + GAP, foot.top() - line))
            for chart, top, bottom in zip(self.charts, edges, edges[1:], strict=False):
                _draw_chart(painter, chart, across, QRectF(LEFT, top, foot.width(), bottom - top - GAP), ink)
            if len(self.charts) > 1:
                self._draw_legend(painter, line)

    def _draw_legend(self, painter: QPainter, line: int) -> None:
        right = self.width() - RIGHT
        for role, text in (("sound", "- - sound"), ("fit", "— fit"), ("measured", "• pixel")):
            painter.setPen(QColor(COLOURS[role]))
            painter.drawText(QRectF(0, 0, right, line), _ALIGN.AlignRight, text)
            right -= self.fontMetrics().horizontalAdvance(text) + 12


def _draw_chart(painter: QPainter, chart: Chart, across: _Axis, box: QRectF, ink: QColor) -> None:
    values = np.concatenate([trace.values for trace in chart.traces])
    up = _Axis.over(values, box.bottom(), box.top(), chart.log_values, FLAT)
    faint = QColor(ink)
    faint.setAlpha(35)
    painter.setPen(faint)
    painter.drawRect(box)
    for x, _ in across.ticks(45):
        painter.drawLine(QPointF(x, box.top()), QPointF(x, box.bottom()))
    last = np.inf
    for y, text in up.ticks(22):
        painter.setPen(faint)
        painter.drawLine(QPointF(box.left(), y), QPointF(box.right(), y))
        painter.setPen(ink)
        if box.top() + 3 < y < min(box.bottom() - 3, last - painter.fontMetrics().ascent()):
            last = y
            painter.drawText(QRectF(0, y - 10, LEFT - 4, 20), _ALIGN.AlignRight | _ALIGN.AlignVCenter, text)
    for trace in chart.traces:
        _draw_trace(painter, trace, across, up)
    painter.setPen(ink)
    painter.drawText(box.adjusted(5, 0, 0, -1), _ALIGN.AlignLeft | _ALIGN.AlignBottom, chart.title)


def _draw_trace(painter: QPainter, trace: Trace, across: _Axis, up: _Axis) -> None:
    kept = _drawable(trace.times, across.log) & _drawable(trace.values, up.log)
    places = zip(across.place(trace.times[kept]).tolist(), up.place(trace.values[kept]).tolist(), strict=True)
    points = QPolygonF([QPointF(x, y) for x, y in places])
    width = 5 if trace.role == "measured" else 1.5 if kept.sum() < 200 else 0  # a long wide line is slow to draw
    style = Qt.PenStyle.DashLine if trace.role == "sound" else Qt.PenStyle.SolidLine
    painter.setPen(QPen(QColor(COLOURS[trace.role]), width, style, Qt.PenCapStyle.RoundCap))
    (painter.drawPoints if trace.role == "measured" else painter.drawPolyline)(points)
