"""Learning from folders of images."""

from heatlens.training.images.jobs import cluster_images, compare_images, train_images
from heatlens.training.images.model import ImageModel

__all__ = ["ImageModel", "cluster_images", "compare_images", "train_images"]
