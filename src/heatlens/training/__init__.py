"""Teach Heatlens: train a model, compare methods, cluster, and load a saved model."""

from heatlens.training.boxes import BoxModel
from heatlens.training.images import ImageModel
from heatlens.training.jobs import cluster, compare, load_model, train
from heatlens.training.results import Clusters, Comparison, Training
from heatlens.training.table_model import TableModel

__all__ = [
    "BoxModel",
    "Clusters",
    "Comparison",
    "ImageModel",
    "TableModel",
    "Training",
    "cluster",
    "compare",
    "load_model",
    "train",
]
