"""Progress bars for a terminal."""

import sys
from typing import Any, Self

QUIET_S = 0.5  # work shorter than this needs no bar


class Bars:
    """Show the latest piece of work as one bar on standard error, if that is a terminal."""

    def __init__(self) -> None:
        self._bar: Any = None
        self._label = ""

    def __call__(self, label: str, done: int, total: int) -> None:
        if not sys.stderr.isatty():
            return
        from tqdm import tqdm

        if self._bar is None or label != self._label or done == 0:
            self._close()
            layout = "{desc} {percentage:3.0f}% |{bar}| {remaining} left"
            self._bar, self._label = tqdm(desc=label, total=total, leave=False, delay=QUIET_S, bar_format=layout), label
        self._bar.update(done - self._bar.n)
        if done >= total:
            self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def _close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None
