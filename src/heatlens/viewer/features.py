"""The features that teaching needs, made once for each recording and set-up."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from heatlens.errors import InputError
from heatlens.inspection import Inspection
from heatlens.training.manifest import OPTIONS
from heatlens.training.painting import Stack, features_of
from heatlens.viewer.settings import same
from heatlens.viewer.source import Source


class Features:
    """Hands out the work of making a `Stack`, which does nothing the second time."""

    def __init__(self) -> None:
        self._of: tuple[Source, dict[str, Any]] | None = None
        self._make: Callable[[], Stack] | None = None

    def maker(self, source: Source, values: Mapping[str, Any], found: Inspection | None = None) -> Callable[[], Stack]:
        """Return that work for a source and keywords of `inspect`. `found` is their result, if it is at hand."""
        options = {key: value for key, value in values.items() if key in OPTIONS}

        @cache
        def make() -> Stack:
            result = found if found and "model" not in values else source.inspect(**options)
            if result.analysis is None:
                raise InputError(f"there is nothing to learn from. {result.reasons[0]}")
            return features_of(result.analysis)

        if self._make is None or self._of is None or self._of[0] is not source or not same(self._of[1], options):
            self._of, self._make = (source, options), make
        return self._make
