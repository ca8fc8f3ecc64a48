"""Which of the stamps, the user's rate and the header's rate gives the times."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from heatlens import InputError
from heatlens.io import Contents
from heatlens.io.timing import clock_seconds, timed_recording
from heatlens.recording import ArrayFrames


def timed(stamps=None, *, fps=None, ignore=False, count=10, **contents):
    stamps = None if stamps is None else np.array(stamps, float)
    frames = ArrayFrames(np.zeros((count if stamps is None else len(stamps), 2, 2)))
    return timed_recording(Contents(frames, "test", stamps=stamps, **contents), "film", fps, ignore)


def test_a_rate_that_agrees_leaves_the_stamps_and_their_gaps():
    assert_allclose(timed([5, 5.1, 5.2, 5.5, 5.6], fps=10.1).times, [0, 0.1, 0.2, 0.5, 0.6])


def test_a_rate_that_contradicts_the_stamps_is_refused_unless_the_user_insists():
    with pytest.raises(InputError, match=r"say 10 Hz, not 30 Hz.*--ignore-stamps"):
        timed(np.arange(10) / 10, fps=30)
    assert timed(np.arange(10) / 10, fps=30, ignore=True).fps == pytest.approx(30)


def test_the_users_rate_beats_the_headers_with_a_warning():
    recording = timed(stated_fps=25, fps=145)
    assert recording.fps == pytest.approx(145)
    assert recording.warnings == ("The file says 25 Hz; the given 145 Hz is used.",)


def test_stamps_never_filled_in_leave_the_header():
    assert timed([0] * 50, stated_fps=25, tick_s=1e-3).fps == pytest.approx(25)


def test_stamps_that_go_back_give_no_times():
    recording = timed([0, 0.1, 0.2, 0.05, 0.15], stated_fps=25)
    assert recording.times is None
    assert "do not rise" in recording.warnings[0]


def test_stamps_to_the_second_over_a_short_film_leave_the_header():
    assert timed(np.arange(120) // 50, stated_fps=50, tick_s=1).fps == pytest.approx(50)
    assert timed(np.arange(120) // 20, stated_fps=50, tick_s=1).fps is None


def test_a_repeated_stamp_lies_between_its_neighbours():
    assert_allclose(timed([0, 0.1, 0.1, 0.3, 0.4, 0.4], tick_s=1e-3).times, np.arange(6) / 10)


@given(fps=st.floats(120, 4000), start=st.floats(0, 1), dropped=st.sampled_from([0, 40]))
def test_a_camera_faster_than_its_clock_gets_even_times(fps, start, dropped):
    true = np.r_[0:300, 300 + dropped : 600] / fps
    recording = timed(np.floor((start + true) * 1000) / 1000, tick_s=1e-3)
    assert recording.fps == pytest.approx(fps, rel=0.01)
    assert_allclose(recording.times, true, atol=1e-3)
    assert np.ptp(np.diff(recording.times[:300])) < 1e-9


@pytest.mark.parametrize(
    ("text", "seconds", "tick"),
    [
        ("10:48:33,977", 38913.977, 1e-3),
        ("002:00:00:01.5", 172801.5, 0.1),
        ("12:00:01 AM", 1, 1),
        ("1:00:00 PM", 46800, 1),
    ],
)
def test_clock_spellings(text, seconds, tick):
    assert clock_seconds(text) == pytest.approx((seconds, tick))
