"""The error that users see, and the checks that every package shares."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Input that Heatlens cannot use. The message is one line that names the cause and what to do."""


@contextmanager
def located(place: str) -> Iterator[None]:
    """Begin any `InputError` of the ``with`` block with the place that it is about, if one is given."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}" if place else str(error)) from error


def require_positive(**values: float | None) -> None:
    """Refuse any of the named values that is given and is not a finite number above zero."""
    for name, value in values.items():
        if value is not None and not (math.isfinite(value) and value > 0):
            raise InputError(f"{name} must be a number above zero, not {value}")


def unknown(what: str, name: str, choices: Iterable[str]) -> InputError:
    """Return the error for a name that is not among the choices, with the nearest as a suggestion."""
    names = list(choices)
    near = get_close_matches(name, names, n=1)
    return InputError(
        f"unknown {what} {name!r}; " + (f"did you mean {near[0]!r}?" if near else f"choose from {', '.join(names)}")
    )


def one_line(error: InputError | OSError) -> str:
    """Return what the user is told of bad input, or of a file that the system refuses."""
    named = isinstance(error, OSError) and error.filename and f"{error.filename}: {error.strerror}"
    return " ".join((named or str(error)).split())


def cause_of(error: Exception) -> str:
    """Return a library's error as part of one line."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:200]


def require_version(name: object, version: int, newest: int) -> None:
    """Refuse a stored file whose format is past the `newest` that this release reads."""
    if version > newest:
        raise InputError(f"{name} was written by a newer Heatlens (format {version}); upgrade to open it")
