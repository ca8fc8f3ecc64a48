"""Learning to find things in images, from boxes drawn round them."""

from heatlens.training.boxes.jobs import train_finder
from heatlens.training.boxes.model import BoxModel

__all__ = ["BoxModel", "train_finder"]
