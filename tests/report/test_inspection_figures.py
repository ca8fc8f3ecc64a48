"""The report's axes, colour limits, curves and labels, without a browser."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from heatlens.maps import Map
from heatlens.report.axes import linear_ticks, log_ticks
from heatlens.report.inspection.drawing import draw
from heatlens.report.inspection.pictures import colour_limits, picture
from heatlens.report.inspection.plots import plot
from heatlens.report.inspection.text import share
from heatlens.report.result import Curve

pytestmark = pytest.mark.filterwarnings("error")


def points(line):
    return np.array([point.split(",") for point in line.split()], float)


@given(st.floats(1e-6, 1e6), st.floats(1.01, 1e8))
def test_ticks_are_few_and_in_range(low, ratio):
    for ticks in (linear_ticks(low, low * ratio, 7), log_ticks(low, low * ratio)):
        assert 2 <= len(ticks) <= 8
        assert low * (1 - 1e-9) <= ticks[0] < ticks[-1] <= low * ratio * (1 + 1e-9)


def test_wild_and_uninspected_pixels_do_not_set_the_colours():
    image = np.random.default_rng(0).normal(10, 1, (300, 400)).astype(np.float32)
    inspected = np.ones(image.shape, bool)
    image[:, :150], inspected[:, :150] = -500, False
    image[::20, ::20], image[2::30, ::30] = 1e9, np.nan
    assert colour_limits(Map("slope", "", "", image), inspected) == pytest.approx((7.8, 12.2), abs=0.3)


@given(arrays(np.float32, (4, 5), elements=st.floats(width=32)), st.sampled_from(["rise", "contrast", "score"]))
def test_any_map_gets_a_colour_bar(image, name):
    shares = [at for at, _ in picture(Map(name, "", "", image), np.ones(image.shape, bool)).ticks]
    assert len(shares) >= 2 and -1e-6 <= shares[0] < shares[-1] <= 1 + 1e-6


def test_a_power_law_is_a_straight_line_through_the_right_ticks():
    times = np.geomspace(0.1, 100, 7)
    drawn = plot(Curve(times, 1.2 * times**-0.5, times**-0.5))
    sound, across, up = points(drawn.sound), *({text: at for at, text in axis} for axis in (drawn.across, drawn.up))
    assert np.diff(sound, 2, axis=0) == pytest.approx(0, abs=0.21)
    assert sound[2] == pytest.approx((across["1"], up["1"]), abs=0.1)
    assert sound[-1] == pytest.approx((across["100"], up["0.1"]), abs=0.1)
    place, text = drawn.up[-1]
    assert (up["0"] - points(drawn.contrast)[:, 1]) / (up["0"] - place) * float(text) == pytest.approx(20, abs=0.2)


def test_a_curve_drops_what_has_no_logarithm():
    times, sound = np.arange(1.0, 6), np.ones(5)
    assert len(points(plot(Curve(times, np.array([2, -1, np.nan, 0, 1]), sound)).rise)) == 2
    assert plot(Curve(times, -sound, sound)) is None


@given(st.integers(16, 1280), st.integers(16, 1280), st.integers(1, 60), st.integers(0, 1000))
def test_labels_clear_every_outline_and_each_other(rows, columns, count, seed):
    rng = np.random.default_rng(seed)
    low = rng.uniform(0, (columns - 2, rows - 2), (count, 2))
    high = np.minimum(low + rng.uniform(1, 60, (count, 2)), (columns - 1, rows - 1))
    found = [
        SimpleNamespace(id=number, outline=(np.array([a, (b[0], a[1]), b, (a[0], b[1])]),))
        for number, (a, b) in enumerate(zip(low, high, strict=True), 1)
    ]
    drawing = draw((rows, columns), found, None)
    low, high = ((corner + 0.5) * drawing.box[2] / columns + drawing.box[:2] for corner in (low, high))
    for labels in filter(None, (drawing.labels, drawing.phone_labels)):
        centres, size = np.array([(at.x, at.y) for at in labels.places]), np.array([labels.width, labels.height])
        assert (np.abs(centres[:, None] - centres) < size).all(axis=2).sum() == count
        assert not ((centres[:, None] + size / 2 > low) & (centres[:, None] - size / 2 < high)).all(axis=2).any()
        ends = np.array([(at.rim_x, at.rim_y) for at in labels.places])
        assert ((ends > low - 0.1) & (ends < high + 0.1)).all()


@pytest.mark.parametrize(("pixels", "text"), [(1, "under 0.1 %"), (999_999, "99.9 %"), (10**6, "100 %"), (0, "0 %")])
def test_a_share_is_never_rounded_to_all_or_none(pixels, text):
    assert share(SimpleNamespace(classes=np.empty((1000, 1000), np.uint8)), pixels).split() == text.split()
