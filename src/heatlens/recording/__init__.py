"""Lazy frames with their times, unit and metadata."""

from heatlens.recording.frames import ArrayFrames, Frames, RawFrames
from heatlens.recording.recording import Recording

__all__ = ["ArrayFrames", "Frames", "RawFrames", "Recording"]
