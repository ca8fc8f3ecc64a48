import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import heatlens
from heatlens import Recording
from heatlens.decay import NoHeatingError, prepare, sort_frames


def timeline_of(frames, times, **options):
    return sort_frames(Recording.from_array(frames, times=times), **options)


@given(st.floats(0.11, 2.09).filter(lambda start: 0.1 < start * 10 % 1 < 0.9))
def test_a_flash_is_timed_between_frames(film, start):
    heating = timeline_of(*film(start=start)).heating
    assert (heating.kind, heating.first_frame) == ("flash", int(start * 10) + 1)
    assert heating.start == pytest.approx(start, abs=0.003)


@given(st.floats(0.51, 0.59), st.floats(0.7, 6))
def test_a_long_pulse_is_timed_at_both_ends(film, start, pulse):
    heating = timeline_of(*film(start=start, pulse=pulse)).heating
    assert heating.kind == "pulse"
    assert (heating.start, heating.duration) == pytest.approx((start, pulse), abs=0.02)


def test_step_heating(film):
    heating = timeline_of(*film(pulse=20)).heating
    assert heating.kind == "step"
    assert heating.start == pytest.approx(0.93, abs=0.02)


def test_a_late_shutter_jump_is_not_taken_for_the_start_of_a_step(film):
    frames, times = film(pulse=20)
    frames[100:112] = frames[99]
    assert timeline_of(frames, times).heating.start == pytest.approx(0.93, abs=0.02)


@pytest.mark.parametrize("cold", [0, 30])
def test_cold_frames_are_told_from_the_trough_of_a_wave(cold):
    ages = np.maximum(np.arange(400) - cold, 0) / 20
    level = 20 + np.sqrt(ages) + 1 - np.cos(2 * np.pi * 0.3 * ages)
    frames = level[:, None, None] + np.random.default_rng(0).normal(0, 0.05, (400, 16, 16))
    assert timeline_of(frames, np.arange(400) / 20).heating.first_frame == pytest.approx(cold, abs=2 * bool(cold))


@given(st.floats(0.25, 1.5), st.booleans(), st.floats(0, 6))
def test_lock_in_is_found_under_drift(frequency, square, drift):
    times = np.arange(400) / 20
    wave = np.sin(2 * np.pi * frequency * times)
    level = 20 + drift * np.sqrt(times) + (np.cumsum(np.sign(wave)) * frequency / 5 if square else wave)
    frames = level[:, None, None] + np.random.default_rng(0).normal(0, 0.05, (400, 16, 16))
    assert timeline_of(frames, times).heating.frequency == pytest.approx(frequency, rel=0.01)
    with pytest.raises(heatlens.InputError, match="heated at"):
        timeline_of(frames, times, lock_in_hz=2 * frequency)


def test_without_cold_frames_the_start_and_the_level_are_extrapolated(film):
    decay = prepare(Recording.from_array(film(start=-0.4)[0], fps=10))
    assert decay.timeline.heating.start == pytest.approx(-0.4, abs=0.02)
    assert decay.rise[-1].mean() == pytest.approx(8 / np.sqrt(decay.ages[-1]), rel=0.03)


@pytest.mark.parametrize(
    "level",
    [np.zeros(200), np.linspace(0, 2, 200), np.linspace(2, 0, 200), 2.0 * (np.arange(200) > 60)],
    ids=["still", "warming", "cooling", "jump"],
)
@pytest.mark.parametrize("noise", [0, 0.03])
def test_drift_and_jumps_are_not_heating(level, noise):
    frames = 20 + level[:, None, None] + np.random.default_rng(0).normal(0, noise, (200, 24, 24))
    with pytest.raises(NoHeatingError):
        timeline_of(frames, np.arange(200.0))


def test_held_torn_and_saturated_frames_are_left_out(film):
    frames, times = film()
    frames[[30, 50, 51]] = frames[[29, 49, 49]]
    frames[16, :18], frames[16, 18:] = frames[15, :18], frames[17, 18:]
    timeline = timeline_of(np.minimum(frames, 40), times)
    assert (timeline.held.tolist(), timeline.torn.tolist()) == ([30, 50, 51], [16])
    assert (timeline.ceiling, timeline.saturated.tolist()) == (40, [10, 11])
    assert timeline.heating.start == pytest.approx(0.93, abs=0.01)


def test_a_real_sequence_with_held_and_torn_frames(shared):
    timeline = sort_frames(heatlens.open(shared / "recordings" / "F1.mat"))
    assert timeline.torn.tolist() == [5]
    assert 20 <= len(timeline.held) <= 27


def test_dead_flagged_and_flickering_pixels_are_mended(film):
    frames, times = film()
    clean = prepare(Recording.from_array(frames, times=times))
    frames[:, 5, 5], frames[:, 20, 30], frames[:, 0, 9] = 0, 150, np.nan
    frames[:, 30, 8] += np.random.default_rng(1).normal(0, 3, len(frames))
    decay = prepare(Recording.from_array(frames, times=times))
    assert np.argwhere(decay.dead).tolist() == [[0, 9], [5, 5], [20, 30], [30, 8]]
    assert decay.inspected.all()
    np.testing.assert_allclose(decay.rise, clean.rise, rtol=0.03)


def test_a_shutter_jump_is_levelled(film):
    frames, times = film(count=300)
    clean = prepare(Recording.from_array(frames, times=times))
    frames[150:158] = frames[149]
    frames[158:] += 0.4 + 0.2 * np.random.default_rng(1).standard_normal(frames.shape[1:])
    decay = prepare(Recording.from_array(frames, times=times))
    assert decay.timeline.resumed.tolist() == [158]
    assert np.std(decay.rise[-1] - clean.rise[-1]) < 0.02
    assert decay.rise[-1].mean() == pytest.approx(8 / np.sqrt(decay.ages[-1]), rel=0.01)


def test_the_part_is_told_from_the_background(film):
    frames, times = film()
    frames[:, :, 30:] = frames[0, :, 30:] + np.random.default_rng(1).normal(0, 0.02, frames[:, :, 30:].shape)
    inspected = prepare(Recording.from_array(frames, times=times)).inspected
    assert inspected[:, :29].all()
    assert not inspected[:, 30:].any()


def test_drift_is_measured(film):
    frames, times = film(shape=(96, 96), noise=0)
    texture = 1 + 0.3 * ndimage.gaussian_filter(np.random.default_rng(1).standard_normal((96, 96)), 2)
    moving = [ndimage.shift(texture, (0, 3 * n / len(frames)), mode="nearest") for n in range(len(frames))]
    frames = (frames - frames[0]) * moving + np.random.default_rng(2).normal(20, 0.02, frames.shape)
    assert prepare(Recording.from_array(frames, times=times)).drift_px == pytest.approx(2.4, abs=0.3)
