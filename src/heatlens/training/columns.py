"""Find the columns of a table that would teach a model the table, and not the parts in it."""

import re

import numpy as np
from scipy.stats import rankdata

from heatlens.learn import Feature

CONSTANT, IDENTIFIER, COUNTER = "it never changes", "it is an identifier", "it counts the rows"
BATCH = "it names a batch, and new parts come from other batches; --group holds each one out whole"
MOST_CATEGORIES = 100
COMPARED_ROWS = 20_000  # evenly spaced; a column that repeats a number in so many does so in all
TELLING_SAMPLES = 20  # with fewer rows, a column can look like a counter or like the target by chance
COPY_PURITY = 0.95  # a copy of the target may have a few slips
COPY_CORRELATION = 0.9999  # a copy in another unit, rounded; no sensor agrees so well with a reference

_NAMES_AN_IDENTIFIER = re.compile(r"(^|\s)(id|uuid|guid|serial|s n|sn|barcode)( (no|nr|number))?$|^id (?!mm|cm|in)")
_NAMES_A_COUNTER = re.compile(r"(^|\s)(no|nr|number|row|index|sample|unnamed \d+|timestamp|date|datetime)$")
_NAMES_A_BATCH = re.compile(r"^(?!per )(\w+ )?(batch|lot)( (no|nr|number|id|code))?$")
_NAMES_REMARKS = re.compile(r"(^|\s)(comment|remark|note|memo)s?$")
_DATE = re.compile(
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{1,2}:\d{2}|\d{1,2}[ -][^\W\d]{3,9}\.?[ -]\d{2,4}|\w+ \d+, \d{4}"
)


def words_of(name: str) -> str:
    """Return a column's name as lower-case words: ``PartID`` gives ``part id``."""
    return re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).lower().strip()


def why_no_feature(feature: Feature, values: np.ndarray, ordered_targets: bool) -> str:
    """Say why a column is no measurement, or return ``""``. Where targets are numbers, rows may follow a sweep."""
    known = values[np.isfinite(values)]
    distinct, words = len(np.unique(known)), words_of(feature.name)
    if distinct < 2:
        return CONSTANT
    whole = bool((known == np.round(known)).all())
    if whole and distinct < len(known) and _NAMES_A_BATCH.search(words):
        return BATCH
    if whole and (_NAMES_AN_IDENTIFIER.search(words) or (_NAMES_A_COUNTER.search(words) and distinct == len(known))):
        return IDENTIFIER
    if feature.categories:
        if _NAMES_REMARKS.search(words) and 2 * len(known) < len(values):
            return "it holds remarks"
        if all(_DATE.match(category) for category in feature.categories):
            return "it is a date or time"
        if distinct == len(known) or (len(known) >= TELLING_SAMPLES and distinct > len(known) / 2):
            return IDENTIFIER
        return f"it is text with more than {MOST_CATEGORIES} values" if distinct > MOST_CATEGORIES else ""
    if distinct < max(len(known), TELLING_SAMPLES):
        return ""
    steps = np.diff(known)
    if ordered_targets:
        return COUNTER if whole and np.ptp(known) == distinct - 1 and known.min() in (0, 1) else ""
    no_chance_repeats = len(known) ** 2 > 10 * np.ptp(known)  # so many readings in this range would repeat a value
    if (whole and (no_chance_repeats or (steps > 0).all())) or np.allclose(steps, steps[0], rtol=1e-3, atol=0):
        return COUNTER
    return ""


def repeats_classes(feature: Feature, values: np.ndarray, codes: np.ndarray) -> bool:
    """Tell whether a column is the class under other names: a few values, each of which gives the class away."""
    levels, counts = np.unique(values), np.bincount(codes)
    if len(levels) > min(len(codes) / 3, MOST_CATEGORIES if feature.categories else len(counts) + 1):
        return False
    pairs = levels.searchsorted(values) * len(counts) + codes
    table = np.bincount(pairs, minlength=len(levels) * len(counts)).reshape(len(levels), -1)
    return bool(table.max(axis=1).sum() - counts.max() >= COPY_PURITY * (len(codes) - counts.max()) > 0)


def repeats_numbers(feature: Feature, values: np.ndarray, target: np.ndarray) -> bool:
    """Tell whether a column is a numeric target in another unit, on another scale or under other names."""
    both = np.flatnonzero(np.isfinite(values) & np.isfinite(target))
    both = both[:: len(both) // COMPARED_ROWS + 1]
    values, target = values[both], target[both]
    if len(values) < TELLING_SAMPLES or not (np.ptp(values) and np.ptp(target)):
        return False
    if feature.categories:
        return len(np.unique(np.column_stack([values, target]), axis=0)) == len(np.unique(values))
    in_step = abs(np.corrcoef(rankdata(values), rankdata(target))[0, 1]) > 1 - 1e-9
    return bool(in_step or abs(np.corrcoef(values, target)[0, 1]) >= COPY_CORRELATION)
