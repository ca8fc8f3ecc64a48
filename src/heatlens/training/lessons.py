"""Learn from labelled frames: which pixels and which of the detector's calls to learn from, and what follows."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from heatlens.decay.bad_pixels import dilated, eroded
from heatlens.detect import Indication
from heatlens.errors import InputError
from heatlens.features.decay_stack import CALL_NAMES, DECAY_METHODS, DECAY_NAMES, NAMES, Stack, is_mark
from heatlens.inspection.patches import LEAST_PIXELS, covered, patches_of, unevenness
from heatlens.inspection.taught import STANDS, Rules, Taught
from heatlens.io.labels import CLASS_NAMES, FIRST_OWN_CLASS, NOT_INSPECTED, SOUND, SUBSURFACE, SURFACE
from heatlens.learn import UNLABELLED, Feature, Predictor, Recipe, Samples, fit
from heatlens.learn.catalogue import method_named
from heatlens.learn.predictor import fit_posed
from heatlens.learn.recipe import ANOMALY
from heatlens.learn.trials import try_out
from heatlens.training.labels import codes_in, require_frame_size
from heatlens.training.zones import MARGIN_PX, zones_of

PIXELS = 4000  # neighbours are near copies, so more add time and little else
NEAR_PX = 8  # half of the sound samples lie this near to something else, where they teach most
SEEN_SHARE = 0.25  # a painted patch with less than this under the detector's calls is one that it did not see
FEW_CALLS = 12  # fewer are too few to choose a method or its settings by
_FEATURE_SETS = (CALL_NAMES[:5], CALL_NAMES)  # what a flaw is made of, and that with how it looks
_EXACT = Recipe("forest", {"trees": 40, "bootstrap": False, "oob_score": False})  # repeats every example, however few


@dataclass(frozen=True, eq=False)
class Lesson:
    """A frame's features and labels, with 255 where there is none. Lessons of one `part` are held out together."""

    name: str
    stack: Stack = field(repr=False)
    labels: np.ndarray = field(repr=False)
    part: int = 0

    def __post_init__(self) -> None:
        require_frame_size(self.labels, self.stack.classes.shape, "the labels", self.name)
        object.__setattr__(self, "labels", np.where(self.stack.inspected, self.labels, NOT_INSPECTED).astype(np.uint8))


def learn(lessons: Sequence[Lesson], names: Mapping[int, str], recipe: Recipe, pixels: int = PIXELS) -> Taught:
    """Fit a recipe to labelled frames. `names` has the name of each code in their labels."""
    return with_calls(fit(pixel_samples(lessons, names, recipe, pixels), recipe), lessons, names, recipe)


def pixel_samples(lessons: Sequence[Lesson], names: Mapping[int, str], recipe: Recipe, count: int = PIXELS) -> Samples:
    """Draw about `count` labelled pixels: half of them sound, and the rest evenly from the other classes."""
    present = [set(codes_in(lesson.labels)) for lesson in lessons]
    codes = sorted(set.union(*present) - {NOT_INSPECTED})
    if not codes:
        raise InputError("no inspected pixel is labelled; in a label image, 255 means unlabelled")
    quotas = {code: count // 2 // (1 if code == SOUND else len(set(codes) - {SOUND})) for code in codes}
    quotas |= {NOT_INSPECTED: count // 2} if method_named(recipe.method).learns_from == "all" else {}
    index = np.full(256, UNLABELLED)
    index[codes] = range(len(codes))
    random, parts = np.random.default_rng(recipe.seed), list(dict.fromkeys(lesson.part for lesson in lessons))
    x, y, groups = [], [], []
    for lesson, own in zip(lessons, present, strict=True):
        shares = {code: quotas[code] // sum(code in each for each in present) + 1 for code in sorted(own & {*quotas})}
        drawn = [_drawn(lesson, code, share, random) for code, share in shares.items()]
        at = np.sort(np.concatenate([np.empty(0, int), *drawn]))
        x.append(lesson.stack.rows(at, recipe.method))
        y.append(index[lesson.labels.flat[at]])
        groups.append(np.full(len(at), lesson.part) if len(parts) > 1 else at)
    classes = tuple(names[code] for code in codes)
    features = tuple(map(Feature, DECAY_NAMES if recipe.method in DECAY_METHODS else NAMES))
    samples = Samples(np.concatenate(x), np.concatenate(y), features, classes)
    if len(parts) > 1:
        return replace(samples, groups=np.concatenate(groups))
    at, labels = np.concatenate(groups), lessons[0].labels
    positions = np.column_stack(np.unravel_index(at, labels.shape))
    return replace(samples, groups=zones_of(labels).flat[at], positions=positions, margin=MARGIN_PX)


def with_calls(pixels: Predictor, lessons: Sequence[Lesson], names: Mapping[int, str], recipe: Recipe) -> Taught:
    """Return a model from its predictor of pixels, and from what the labels say of the detector's calls."""
    calls = [call for lesson in lessons for call in lesson.stack.calls]
    x = np.concatenate([lesson.stack.call_features for lesson in lessons])
    codes = [code for lesson in lessons for code in _answers(lesson)]
    answers = np.array([names.get(code, "") for code in codes], object)
    parts = np.array([lesson.part for lesson in lessons for _ in lesson.stack.calls])
    overruled = np.array(
        [code == SOUND or (code == SURFACE and not is_mark(call)) for call, code in zip(calls, codes, strict=True)],
        bool,
    )
    is_one_class = recipe.one_class
    named = (answers != "") & ~overruled & (not is_one_class)
    predictors, given, ranges = {"pixels": pixels}, {}, {}
    for name in (CLASS_NAMES[SURFACE], CLASS_NAMES[SUBSURFACE]):
        if (rows := named & np.array([call.class_name == name for call in calls], bool)).any():
            given[name], ranges[name] = sorted(set(answers[rows])), [x[rows].min(0).tolist(), x[rows].max(0).tolist()]
    rows = named & np.array([len(given.get(call.class_name, ())) > 1 for call in calls], bool)
    if rows.any():
        predictors["kinds"] = _fit_kinds(_call_samples(x[rows], answers[rows], pixels.classes, parts[rows]), recipe)
    if overruled.any():
        classes = (STANDS, CLASS_NAMES[SOUND], CLASS_NAMES[SURFACE])
        doubts = _call_samples(x, np.where(overruled, answers, STANDS), classes, parts)
        predictors["doubts"] = fit_posed(doubts, replace(_EXACT, seed=recipe.seed))
    unseen = {names[code] for lesson in lessons for code in _unseen(lesson)}
    rules = Rules(
        {ANOMALY: FIRST_OWN_CLASS} if is_one_class else {n: code for code, n in names.items() if n in pixels.classes},
        given,
        [ANOMALY] if is_one_class else sorted(unseen & set(pixels.classes)),
        x[overruled].tolist(),
        ranges,
        conditions_of([lesson.stack.conditions for lesson in lessons]),
        np.max([unevenness(lesson.stack) for lesson in lessons], axis=0).tolist(),
    )
    return Taught(predictors, rules)


def conditions_of(tests: Sequence[Mapping[str, str | float | None]]) -> dict[str, list]:
    """Return the values that each condition had in some tests."""
    return {key: sorted({value for test in tests if (value := test[key]) is not None}) for key in tests[0]}


def _drawn(lesson: Lesson, code: int, count: int, random: np.random.Generator) -> np.ndarray:
    """Draw pixels of one class. Small patches, and sound pixels near something else, get more than their share."""
    labels = lesson.labels
    mask = (labels == code) & lesson.stack.inspected
    at = np.flatnonzero(mask)
    if len(at) <= count:
        return at
    if code in (SOUND, NOT_INSPECTED):
        marked = ((labels != SOUND) & (labels != NOT_INSPECTED)) | (lesson.stack.classes != SOUND)
        near = dilated(marked, NEAR_PX).flat[at]
        weights = 1 / np.bincount(near)[near.view(np.uint8)]
    else:
        sizes = np.zeros(labels.shape, np.float32)
        for patch in patches_of(mask):
            sizes[patch.window][patch.mask] = patch.mask.sum()
        weights = sizes.flat[at].astype(float) ** -0.5
    return random.choice(at, count, replace=False, p=weights / weights.sum())


def _answers(lesson: Lesson) -> Iterator[int]:
    """Yield the code that the labels give each of the detector's calls, or 255 where they are silent."""
    calls, shape = lesson.stack.calls, lesson.labels.shape
    marks, flaws = (covered([one.region for one in calls if is_mark(one) == which], shape) for which in (True, False))
    for call in calls:
        # Where a mark lies over a flaw, a label may mean either.
        codes = lesson.labels[call.region.window]
        if is_mark(call):
            codes = np.where(dilated(flaws[call.region.window]) | (codes == SUBSURFACE), NOT_INSPECTED, codes)
        else:
            codes = np.where(dilated(marks[call.region.window]) & (codes == SURFACE), NOT_INSPECTED, codes)
        yield answer_to(call, codes)


def answer_to(call: Indication, codes: np.ndarray) -> int:
    """Return the code that the labels in a call's window give it, or 255 where they are silent."""
    mask = call.region.mask
    votes = Counter(codes[mask].tolist())
    sound = votes.pop(SOUND, 0)
    votes.pop(NOT_INSPECTED, None)
    if votes and 10 * votes.total() >= sound:
        return max(votes, key=lambda code: (code != SURFACE or is_mark(call), votes[code]))
    # A stroke that only grazes the rim of a flaw was not meant to call it sound.
    core = eroded(np.pad(mask, 1))[1:-1, 1:-1]
    through = np.count_nonzero(codes[core] == SOUND) >= max(call.width_px / 2, 2)
    return SOUND if through or 2 * sound > mask.sum() else NOT_INSPECTED


def _unseen(lesson: Lesson) -> Iterator[int]:
    """Yield the codes that are painted somewhere that the detector took for sound."""
    labels, called = lesson.labels, dilated(lesson.stack.classes != SOUND)
    for code in set(codes_in(labels)) - {SOUND, NOT_INSPECTED}:
        patches = (patch for patch in patches_of(labels == code) if patch.mask.sum() >= LEAST_PIXELS)
        if any(called[patch.window][patch.mask].mean() < SEEN_SHARE for patch in patches):
            yield code


def _call_samples(x: np.ndarray, answers: np.ndarray, classes: tuple, parts: np.ndarray) -> Samples:
    classes = (*classes, *sorted(set(answers) - set(classes)))
    y = np.array([classes.index(answer) for answer in answers])
    return Samples(x, y, tuple(map(Feature, CALL_NAMES)), classes, groups=parts)


def _fit_kinds(samples: Samples, recipe: Recipe) -> Predictor:
    """Fit the user's method to the calls. Settings that suit thousands of pixels may not suit a few dozen calls."""
    if len(samples) >= FEW_CALLS:
        samples = max((_narrowed(samples, names) for names in _FEATURE_SETS), key=_promise)
        with suppress(InputError):
            if not method_named(recipe.method).extra:
                return fit(samples, replace(recipe, false_alarm_rate=None))
    return fit_posed(samples, replace(_EXACT, seed=recipe.seed))


def _narrowed(samples: Samples, names: Sequence[str]) -> Samples:
    return replace(samples, x=samples.x[:, [*map(CALL_NAMES.index, names)]], features=tuple(map(Feature, names)))


def _promise(samples: Samples) -> float:
    """The development score of a set of features, less what so many of them would gain by luck."""
    trials = try_out(samples, [Recipe("logistic", {"C": 1.0, "class_weight": "balanced"})])
    return (trials[0].merit if trials else 0) - 0.2 * len(samples.features) / len(samples)
