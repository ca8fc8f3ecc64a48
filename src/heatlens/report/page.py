"""The frame that every report shares: one self-contained HTML page that works offline and prints well."""

import base64
import math
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from heatlens.version import __version__

NOT_KNOWN = "–"


def render(template: str, **values: Any) -> str:
    """Return the page made from a file under ``templates/``. Every value is escaped.

    A template extends ``base.html``, is given a `title`, and fills the block ``content``. It may also fill
    ``subtitle``, ``head``, ``footer`` and ``scripts``, and import the macros of ``parts.html``.
    """
    return _environment().get_template(template).render(**values)


def data_uri(content: bytes, media_type: str = "image/png") -> str:
    """Return an address that holds the picture itself, for the ``src`` of an ``<img>``."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode('ascii')}"


def number(value: float | None, spec: str = ".3g") -> str:
    """Format a number with a true minus sign, or return a dash where it is not known."""
    if value is None or not math.isfinite(value):
        return NOT_KNOWN
    text = format(value, spec)
    if spec.endswith("g") and "e+" in text and abs(value) < 1e9:
        text = f"{float(text):.0f}"
    return text.replace("-", "−")


def percent(share: float | None, decimals: int = 1) -> str:
    """Format a share of one as a percentage, or return a dash where it is not known."""
    if share is None or not math.isfinite(share):
        return NOT_KNOWN
    return number(100 * share, f".{decimals}f") + "\N{NO-BREAK SPACE}%"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("heatlens.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # a page is rendered once, so folding its constants costs more than it saves
    )
    environment.filters.update(number=number, percent=percent, data_uri=data_uri)
    environment.globals["version"] = __version__
    return environment
