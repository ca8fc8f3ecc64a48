"""Plots of a probability of detection."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from heatlens.report.pod.result import PodResult

BLUE, ORANGE, GREY = "#1f5a8c", "#c9661b", "#586574"
MOST_GROUPS = 10
GROUP = 12  # flaws or more in each, so that a group's share means something


def png(draw: Callable[[Axes, PodResult], None], result: PodResult) -> bytes:
    """Return what `draw` draws, against size."""
    figure, content = Figure((7.2, 4.2), dpi=150, layout="constrained"), io.BytesIO()
    axes = figure.add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e6eaee", which="major")
    axes.set_axisbelow(True)
    axes.set_xscale(result.size_scale)
    axes.set_xlabel(_label(result.size_name), parse_math=False)
    if result.simulated:
        axes.set_title("Simulated", loc="left", color=ORANGE, fontweight="bold", fontsize=10)
    draw(axes, result)
    for axis in (axes.xaxis, axes.yaxis):
        _plain_numbers(axis)
    figure.savefig(content, format="png", metadata={"Software": None})
    return content.getvalue()


def detection(axes: Axes, result: PodResult) -> None:
    """Draw the curve and its bound over the hits and misses."""
    size, hit, curve = result.trials.size, result.trials.hit, result.curve
    axes.plot(size, np.where(hit, 104, -4), "|", color=GREY, alpha=0.6, label="Hits (top) and misses")
    if len(size) >= 2 * GROUP:
        edges = np.quantile(size, np.linspace(0, 1, min(len(size) // GROUP, MOST_GROUPS) + 1)[1:-1])
        group = np.searchsorted(edges, size)
        shares = [(np.median(size[group == one]), 100 * hit[group == one].mean()) for one in np.unique(group)]
        axes.plot(*np.transpose(shares), "o", color=GREY, mfc="white", zorder=3, label="Share found, in groups")
    if curve:
        axes.fill_between(curve.size, 100 * curve.lower_95, 100 * curve.pod, color=BLUE, alpha=0.1, lw=0)
        axes.plot(curve.size, 100 * curve.pod, color=BLUE, lw=2, label="Fitted curve")
        axes.plot(curve.size, 100 * curve.lower_95, "--", color=BLUE, lw=1.2, label="Lower bound, 95 % confidence")
    marks = (("a50", result.a50, 50, -1), ("a90", result.a90, 90, -1), ("a90/95", result.a90_95, 90, 1))
    for name, at, share, side in marks:
        if at is not None:
            axes.plot(at, share, "D", color=ORANGE, ms=5, zorder=4)
            how: dict[str, Any] = {"textcoords": "offset points", "ha": "left" if side > 0 else "right", "va": "center"}
            axes.annotate(f"{name} = {at:.3g}", (at, share), (8 * side, -6 * side), color=ORANGE, **how)
    axes.set(ylim=(-8, 108), ylabel="Probability of detection (%)")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 0.07), frameon=False, fontsize=9)


def signals(axes: Axes, result: PodResult) -> None:
    """Draw each signal, the fitted line with its scatter, and the threshold."""
    size, signal, curve = result.trials.size, result.trials.signal, result.curve
    assert signal is not None and result.threshold is not None
    low = ~(signal > (-np.inf if result.floor is None else result.floor))
    high = signal >= (np.inf if result.saturation is None else result.saturation)
    axes.set_yscale(result.signal_scale or "linear")
    axes.plot(size[~low & ~high], signal[~low & ~high], "o", ms=3.5, color=GREY, alpha=0.7, mew=0, label="Signal")
    for which, level, mark, name in ((low, result.floor, "v", "Floor"), (high, result.saturation, "^", "Saturated")):
        if which.any() and level is not None:
            axes.plot(size[which], np.full(which.sum(), level), mark, ms=4, color=GREY, mfc="white", label=name)
    axes.axhline(result.threshold, color=ORANGE, lw=1.2, label="Threshold")
    if curve and curve.signal is not None:
        axes.plot(curve.size, curve.signal[1], color=BLUE, lw=2, label="Fitted line, with 90 % of signals")
        axes.fill_between(curve.size, curve.signal[0], curve.signal[2], color=BLUE, alpha=0.1, lw=0)
    axes.set_ylabel("Signal")
    axes.legend(loc="upper left", frameon=False, fontsize=9)


def _label(name: str) -> str:
    words = name.removesuffix("_mm").replace("_", " ") + (" (mm)" if name.endswith("_mm") else "")
    return words[:1].upper() + words[1:60]


def _plain_numbers(axis: Any) -> None:
    if axis.get_scale() == "log":
        low, high = axis.get_view_interval()
        steps = (1,) if high > 1000 * low else (1, 2, 5) if high > 8 * low else (1, 1.5, 2, 3, 4, 5, 7)
        axis.set_major_locator(ticker.LogLocator(subs=steps))
        axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
        axis.set_minor_formatter(ticker.NullFormatter())
