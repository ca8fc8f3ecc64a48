"""The cooling frames as maps see them: a weight matrix times the rise, from a whole recording or from its bins."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from heatlens.decay import Decay, Timeline, cold_levels, sort_frames
from heatlens.recording import Recording
from heatlens.recording.tiles import decoded, weigh

Source = Recording | Decay
"""A recording, of which every cooling frame is used, or its bins, which are quicker and nearly the same."""

FLOOR = 1e-4  # of the largest rise; a pixel at or below its cold level has no logarithm, and counts as this


class Cooling(Protocol):
    """The rise above cold in each cooling frame."""

    @property
    def timeline(self) -> Timeline: ...

    @property
    def frames(self) -> np.ndarray: ...

    def sums(self, weights: np.ndarray, label: str, *, log: bool = False, powers: int = 1) -> np.ndarray:
        """Return (outputs, frames) `weights` times the rise or its logarithm, then the sums of its powers from 2."""


def ages_of(cooling: Cooling) -> np.ndarray:
    """Return the age of each frame, from the start of the heating."""
    return cooling.timeline.ages[cooling.frames]


@contextmanager
def cooling_of(source: Source, timeline: Timeline | None = None) -> Iterator[Cooling]:
    """Find the heating and the cold level, unless that has been done."""
    if isinstance(source, Decay):
        yield _Bins(source, source.timeline, source.timeline.cooling)
        return
    with decoded(source) as recording:
        timeline = timeline or sort_frames(recording)
        yield _EveryFrame(recording, timeline, timeline.cooling, cold_levels(recording, timeline))


def _floor(timeline: Timeline) -> np.float32:
    return np.float32(FLOOR * np.ptp(timeline.survey.level) or FLOOR)


@dataclass(frozen=True, eq=False)
class _EveryFrame:
    recording: Recording
    timeline: Timeline
    frames: np.ndarray
    levels: list[tuple[int, np.ndarray]]

    def sums(self, weights: np.ndarray, label: str, *, log: bool = False, powers: int = 1) -> np.ndarray:
        floor = _floor(self.timeline)

        def take_log(piece: np.ndarray) -> None:
            lowest = piece.min()
            if not lowest >= floor:
                np.maximum(piece, floor, out=piece)
            (np.log if np.isnan(lowest) else cv2.log)(piece, piece)  # OpenCV's is twice as fast, but loses NaN

        stretch = np.searchsorted([since for since, _ in self.levels], self.frames, side="right") - 1
        parts = (
            weigh(
                self.recording,
                self.frames[stretch == index],
                weights[:, stretch == index],
                label,
                offset=self.levels[index][1],
                transform=take_log if log else None,
                powers=powers,
            )
            for index in np.unique(stretch)
        )
        return sum(parts, start=next(parts))


@dataclass(frozen=True, eq=False)
class _Bins:
    """Each frame is taken to lie between its two nearest bins, on a straight line in log time."""

    decay: Decay
    timeline: Timeline
    frames: np.ndarray

    def sums(self, weights: np.ndarray, label: str, *, log: bool = False, powers: int = 1) -> np.ndarray:
        used = np.flatnonzero([frames[-1] >= self.frames[0] for frames in self.decay.bins])
        knots, places = np.log(self.decay.ages[used]), np.log(ages_of(self))
        left = np.clip(np.searchsorted(knots, places) - 1, 0, max(len(knots) - 2, 0))
        shares = np.zeros((len(places), len(knots) + 1), np.float32)
        shares[np.arange(len(places)), left + 1] = (places - knots[left]) / np.diff(knots, append=np.inf)[left]
        shares[np.arange(len(places)), left] = 1 - shares.sum(axis=1)
        shares = shares[:, :-1]
        values = self.decay.rise[used[0] :]
        values = np.log(np.maximum(values, _floor(self.timeline))) if log else values
        total = [np.tensordot((weights @ shares).astype(np.float32), values, 1)]
        if powers > 1:
            total.append(np.einsum("byx,byx->yx", np.tensordot(shares.T @ shares, values, 1), values)[None])
        raised = values * values if powers > 2 else values
        for _ in range(2, powers):
            raised *= values
            total.append(np.tensordot(shares.sum(axis=0), raised, 1)[None])
        return np.concatenate(total)
