import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heatlens.physics.shapes import FORMS, Grid, Shape

GRID = Grid(np.arange(61.0), np.arange(51.0))


@given(st.sampled_from(FORMS), st.floats(4, 20), st.floats(4, 20), st.floats(0, 360), st.integers(0, 99))
def test_coverage_adds_up_to_the_area(form, length, width, angle, seed):
    shape = Shape(30.3, 24.6, length, width, form, angle, seed)
    assert GRID.coverage(shape).sum() == pytest.approx(shape.area_mm2, abs=(length + width) / 8)


def test_edges_fall_within_cells():
    share = GRID.coverage(Shape(10, 10, 4.5, 2, "rectangle"))
    assert share[9, 6:14].tolist() == [0, 0.25, 1, 1, 1, 1, 0.25, 0]
    assert share.sum() == 9


def test_angles_and_turns_are_clockwise_on_the_screen():
    bar = Shape(30, 20, 20, 2).moved(-10, 45, about_mm=30 + 20j)
    assert GRID.coverage(bar)[[24, 15], 24].tolist() == [1, 0]


@pytest.mark.parametrize("place", [(-50, 10), (500, 10), (10, -50), (10, 500)])
def test_a_shape_outside_the_grid_covers_nothing(place):
    assert not GRID.coverage(Shape(*place, 5)).any()
