import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from skimage import feature, measure
from sklearn.base import clone

from heatlens import InputError
from heatlens.detect import indications
from heatlens.features import outlines
from heatlens.features.decay_stack import CALL_NAMES, call_features
from heatlens.features.images import DESCRIPTORS, descriptor
from heatlens.features.images.patterns import pattern_codes

CORE = [name for name, entry in DESCRIPTORS.items() if not entry.extra]
NOISE = cv2.GaussianBlur(np.random.default_rng(0).random((128, 64), np.float32), (0, 0), 1)


def row(name, image, **settings):
    made = descriptor(name, **settings)
    return dict(zip(made.names(), made.fit_transform([image])[0], strict=True))


@pytest.mark.parametrize("name", CORE)
def test_every_descriptor_gives_finite_rows_of_one_width(name):
    gaps = np.where(NOISE > 0.6, np.nan, 1e4 * NOISE)
    colour = np.random.default_rng(1).integers(256, size=(30, 50, 3), dtype=np.uint8)
    images = [NOISE, gaps, colour, np.zeros((20, 20), np.uint16), np.ones((1, 1)), NOISE[:2], gaps * np.nan]
    made = clone(descriptor(name))
    rows = made.fit(images).transform(images)
    assert np.isfinite(rows).all()
    assert len(made.names()) in (0, rows.shape[1])
    assert np.allclose(made.transform(images[:1]), rows[:1])
    seen = made.seen(np.float32(colour / 255))
    assert 0 <= seen.min() < seen.max() <= 1


def test_classic_hog_is_that_of_scikit_image():
    ours = descriptor("hog-classic").fit_transform([NOISE])[0]
    theirs = feature.hog(NOISE, 9, (8, 8), (2, 2), block_norm="L2-Hys")
    assert ours.shape == theirs.shape == (15 * 7 * 36,)
    assert np.corrcoef(ours, theirs)[0, 1] > 0.999


@pytest.mark.filterwarnings("ignore:Applying")
@pytest.mark.parametrize("radius", [1, 2, 3])
def test_binary_patterns_are_those_of_scikit_image(radius):
    values = 1000 * NOISE
    theirs = feature.local_binary_pattern(values, 8 * radius, radius, "uniform")[radius:-radius, radius:-radius]
    assert (pattern_codes(values, radius) == theirs).mean() > 0.999


def test_cooccurrence_is_that_of_scikit_image():
    ours, levels = row("texture", NOISE, distances=1), descriptor("texture").quantised(NOISE)
    matrices = feature.graycomatrix(levels, [1], np.arange(4) * np.pi / 4, 16, symmetric=True, normed=True)
    for name in ("contrast", "homogeneity", "energy", "correlation", "entropy"):
        theirs = feature.graycoprops(matrices, name)
        assert (ours[f"{name} at 1"], ours[f"{name} range at 1"]) == pytest.approx((theirs.mean(), np.ptp(theirs)))


def test_histogram_has_the_textbook_values():
    levels = np.uint8(255 * NOISE**3)
    ours, shares = row("histogram", levels), np.bincount(levels.ravel()) / levels.size
    theirs = [levels.mean() / 255, levels.std() / 255, stats.skew(levels, None), shares @ shares]
    assert list(ours.values())[:5] == pytest.approx([*theirs, measure.shannon_entropy(levels)], rel=1e-4)


def test_a_grating_shows_its_period_and_direction():
    grating = np.float32(np.sin(2 * np.pi * np.indices((96, 96))[0] / 9.5))
    spectrum, edges, bands = row("fourier", grating), row("edges", grating), row("bands", grating)
    assert max((name for name in spectrum if "period" in name), key=spectrum.get) == "period 9.51 px"
    assert max((name for name in spectrum if "fine" in name), key=spectrum.get) == "fine at 90°"
    assert (edges["gradient at 90°"], edges["alignment"]) == pytest.approx((1, 1), abs=0.01)
    assert max((name for name in bands if "contrast" in name), key=bands.get) == "contrast at 2 px"


def test_haar_wavelets_are_differences_of_means():
    image = NOISE[:16, :16]
    ours, scores = row("haar", image), stats.zscore(image, None)
    assert ours["edge across of 2 at (2, 4)"] == pytest.approx(
        scores[8:12, 4:8].mean() - scores[8:12, 8:12].mean(), 1e-3
    )


def test_sharpening_subtracts_the_laplacian():
    spot = np.pad([[1.0]], (7, 8))
    sharp = descriptor("pixels", size=16, sharpen=True).fit_transform([spot]).reshape(16, 16)
    assert sharp[6:9, 6:9].tolist() == [[0, -1, 0], [-1, 5, -1], [0, -1, 0]]


def test_visual_words_outlast_a_quarter_turn(made):
    images = [made.texture(kind, 0, (96, 96)) for kind in ("coarse", "fine")]
    words = descriptor("sift", words=12, components=16).fit(images)
    likeness = words.transform(images) @ words.transform([np.rot90(each) for each in images]).T
    assert likeness.diagonal().min() > 0.95 > 0.8 > likeness[0, 1]


@pytest.mark.parametrize(("name", "settings"), [("hog", {"cell": 0}), ("lbp", {"radius": 2}), ("hoog", {})])
def test_wrong_settings_are_refused(name, settings):
    with pytest.raises(InputError, match=r"hog\.cell must|did you mean"):
        descriptor(name, **settings).fit_transform([NOISE])


def test_chain_code_and_shape_number_of_a_rectangle():
    mask = np.pad(np.ones((2, 3), bool), 1)
    assert outlines.chain_code(mask).tolist() == [6, 0, 0, 2, 4, 4]
    assert outlines.shape_number(outlines.chain_code(np.rot90(mask))) == (0, 2, 2, 0, 2, 2)


@given(st.integers(0, 10**6))
def test_the_medial_axis_is_thin_and_keeps_pieces_and_holes(seed):
    mask = cv2.GaussianBlur(np.random.default_rng(seed).random((40, 40)), (0, 0), 2.5) > 0.5
    axis = outlines.medial_axis(mask)
    assert not (axis & ~mask).any()
    assert measure.label(axis).max() == measure.label(mask).max()
    assert measure.euler_number(axis) == measure.euler_number(mask)
    assert not cv2.erode(np.pad(axis, 1).view(np.uint8), np.ones((3, 3))).any()


@given(st.floats(14, 40), st.floats(0, np.pi))
def test_shapes_have_their_closed_forms_at_any_size_and_angle(radius, angle):
    rows, columns = np.indices((200, 200)) - 99.7
    place = (columns + 1j * rows) * np.exp(1j * angle) / radius
    x, y, r = abs(place.real), abs(place.imag), abs(place)
    masks = [r < 1, (x < 2) & (y < 0.5), (r < 1.5) & (r > 0.75), (np.minimum(x, y) < 0.4) & (np.maximum(x, y) < 1.6)]
    disc, bar, ring, cross = (dict(zip(outlines.NAMES, f, strict=True)) for f in outlines.Shape().transform(masks))
    assert [disc["roundness"], disc["rectangle fill"]] == pytest.approx([1, np.pi / 4], abs=0.08)
    assert disc["moment 1"] == pytest.approx(1 / (2 * np.pi), rel=0.01)
    assert [bar["elongation"], bar["rectangle fill"]] == pytest.approx([np.log(4), 1], abs=0.12)
    assert [ring["holes"], ring["solidity"]] == pytest.approx([1, 0.75], abs=0.04)
    assert (cross["polygon concave corners"], cross["holes"]) == (4, 0)


def test_indications_of_one_size_are_told_apart_by_shape():
    rows, columns = np.indices((40, 40)) - 19.5
    x, y, whole = abs(columns), abs(rows), (slice(0, 40), slice(0, 40))
    masks = [np.hypot(x, y) < 9, np.maximum(x, y) < 8, (np.minimum(x, y) < 3) & (np.maximum(x, y) < 12)]
    known = {"snr": 9.0, "contrast": 0.1}
    calls = [
        indications.measure("surface", indications.Region(whole, m), np.ones((40, 40), bool), **known) for m in masks
    ]
    disc, square, cross = (dict(zip(CALL_NAMES, call_features(call), strict=True)) for call in calls)
    assert max(abs(disc[name]) for name in outlines.SHAPE_TRAITS) < 0.3
    assert square["rectangle fill"] > 1
    assert cross["solidity"] < -1
