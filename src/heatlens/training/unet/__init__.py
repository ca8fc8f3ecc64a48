"""The method ``unet``: a network that classes the pixels of whole plates, learned from simulated or real ones."""

from heatlens.training.unet.job import train_unet
from heatlens.training.unet.model import UNetModel

__all__ = ["UNetModel", "train_unet"]
