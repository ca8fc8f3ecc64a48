import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heatlens import InputError, Recording
from heatlens.recording import ArrayFrames, RawFrames, tiles

VALUES = np.random.default_rng(0).integers(0, 5000, (37, 11, 13)).astype(np.uint16)


def index(size):
    return st.one_of(st.integers(-size, size - 1), st.slices(size))


@given(index(37), index(11), index(13))
def test_indexing_agrees_with_numpy(when, row, column):
    got = Recording.from_array(VALUES)[when, row, column]
    assert got.dtype == np.float32
    np.testing.assert_array_equal(got, VALUES[when, row, column])


@pytest.mark.parametrize("times", [[0, 1], np.zeros(37), np.r_[np.arange(36), np.nan]])
def test_times_must_rise_and_match_the_frames(times):
    with pytest.raises(InputError, match="times"):
        Recording.from_array(VALUES, times=times)


@pytest.mark.parametrize("gap", [0, 6])
def test_raw_frames_read_the_same_mapped_or_not(tmp_path, gap):
    values = np.random.default_rng(1).integers(0, 60000, (40, 200, 300)).astype(">u2")
    (tmp_path / "raw").write_bytes(b"".join(b"x" * (10 + gap * (n % 2)) + f.tobytes() for n, f in enumerate(values)))
    offsets = np.cumsum([10 + gap * (n % 2) for n in range(40)]) + np.arange(40) * values[0].nbytes
    frames = RawFrames(tmp_path / "raw", offsets.tolist(), (200, 300), values.dtype)
    np.testing.assert_array_equal(frames.read(slice(3, 39), slice(7, 190)), values[3:39, 7:190])


class Grained(ArrayFrames):
    costly = True

    def __init__(self, array, grain):
        super().__init__(array)
        object.__setattr__(self, "grain", grain)


@given(st.sets(st.integers(0, 36), min_size=1), st.sampled_from([(1, 1), (1, 11), (37, 1), (5, 4)]), st.booleans())
def test_tiles_give_what_one_product_gives(chosen, grain, in_memory):
    frames = np.array(sorted(chosen))
    weights, offset = np.random.default_rng(2).standard_normal((3, len(frames))), VALUES[0] / 2
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tiles, "TILE_VALUES", 300)
        patch.setattr(tiles, "COPY_IN_MEMORY_BYTES", 10**9 * in_memory)
        recording = Recording(Grained(VALUES, grain))
        linear = tiles.weigh(recording, frames, weights, "", offset=offset)
        with tiles.decoded(recording) as copy:
            sums = tiles.weigh(copy, frames, weights, "", offset=offset, powers=3)
            mean = tiles.average(copy, [frames], "")[0]
    rise = VALUES[frames] - offset
    np.testing.assert_allclose(linear, np.tensordot(weights, rise, 1), atol=0.05)
    np.testing.assert_allclose(sums[:3], linear, atol=0.05)
    np.testing.assert_allclose(sums[3], (rise**2).sum(axis=0), rtol=1e-5)
    np.testing.assert_allclose(sums[4], (rise**3).sum(axis=0), rtol=1e-4, atol=1e5)
    np.testing.assert_allclose(mean, VALUES[frames].mean(axis=0), rtol=1e-5)
