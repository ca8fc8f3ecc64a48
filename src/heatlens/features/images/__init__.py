"""Descriptors: scikit-learn transformers that turn images of any size into rows of numbers."""

from heatlens.features.images.base import Descriptor
from heatlens.features.images.registry import DESCRIPTORS, Entry, descriptor

__all__ = ["DESCRIPTORS", "Descriptor", "Entry", "descriptor"]
