"""One look for every plot."""

import io
from collections.abc import Callable
from typing import Any, NamedTuple

from heatlens.learn.threads import quietly
from heatlens.report.page import data_uri

COLOURS = ("#1f5a8c", "#d9822b", "#2e8b62", "#b53a31", "#7a5fa6", "#8c6d4f", "#d673b0", "#6b7785", "#a3a327", "#2aa7b8")
_STYLE: Any = {
    "font.size": 9.5,
    "text.parse_math": False,  # a dollar sign in a user's name is no formula
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#586574",
    "legend.frameon": False,
    "legend.fontsize": 8.5,
}


class Picture(NamedTuple):
    """A plot as an address for ``<img>``, with its caption."""

    source: str
    caption: str


def picture(caption: str, draw: Callable[..., object], *data: Any) -> Picture:
    """Return what ``draw(axes, *data)`` draws."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    content = io.BytesIO()
    with rc_context(_STYLE), quietly():
        figure = Figure((5.2, 3.7), dpi=150, layout="constrained")
        draw(figure.add_subplot(), *data)
        figure.savefig(content, format="png")
    return Picture(data_uri(content.getvalue()), caption)


def colour(index: int) -> str:
    """Return the colour of a class or cluster."""
    return COLOURS[index % len(COLOURS)]


def short(name: object) -> str:
    """Return a name that fits beside an axis."""
    return str(name) if len(str(name)) <= 24 else f"{str(name)[:23]}…"
