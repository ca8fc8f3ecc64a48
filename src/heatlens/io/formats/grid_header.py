"""The lines above a frame that was exported as text."""

import re
from dataclasses import dataclass

from heatlens.io.timing import clock_seconds

_FIELD = re.compile(r'^["# ]*([A-Za-z][\w. ()]{0,60}?)"? *[=:\t;,]+(.*)$', re.MULTILINE)


@dataclass(frozen=True)
class Header:
    """What the lines above a grid say, by keys in lower case with nothing but letters."""

    fields: dict[str, str]

    @classmethod
    def parse(cls, lines: bytes) -> "Header":
        text = lines.decode("ascii", "ignore").replace("\r", "\n")  # every key, unit and time is in ASCII but for "°"
        return cls({re.sub("[^a-z]", "", key.lower()): value.strip(' \t;,"') for key, value in _FIELD.findall(text)})

    def get(self, *keys: str) -> str:
        return next((self.fields[key] for key in keys if self.fields.get(key)), "")

    def number(self, *keys: str) -> float | None:
        match = re.match(r"\d{1,15}([.,]\d+)?([eE][+-]?\d\d?)?", self.get(*keys))
        return float(match[0].replace(",", ".")) if match else None

    @property
    def unit(self) -> str:
        return self.get("units", "unit", "tempunit", "temperatureunit")

    @property
    def stamp(self) -> tuple[float, float] | None:
        """When the frame was taken and how finely that is known, in seconds."""
        clock = clock_seconds(self.get("time", "rectime", "paramsrectime", "timestamp"))
        milliseconds = self.number("ms")
        if clock and clock[1] == 1 and milliseconds is not None and milliseconds < 1000:
            return clock[0] + milliseconds / 1000, 1e-3
        return clock

    @property
    def shape(self) -> tuple[int, int] | None:
        """The (rows, columns) that IRBIS or Altair says there are."""
        size = re.fullmatch(
            r"(\d{1,9})\W+(\d{1,9})", self.get("format") or f"{self.get('imagewidth')} {self.get('imageheight')}"
        )
        return (int(size[2]), int(size[1])) if size else None
