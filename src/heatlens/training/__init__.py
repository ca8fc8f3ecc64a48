"""Teach Heatlens: train a model, compare methods, cluster, and load a saved model."""

from heatlens.training.boxes import BoxModel
from heatlens.training.calibration_model import DepthModel, MapModel
from heatlens.training.images import ImageModel
from heatlens.training.jobs import cluster, compare, load_model, train
from heatlens.training.recording_model import RecordingModel
from heatlens.training.results import Clusters, Comparison, Training
from heatlens.training.table_model import TableModel

__all__ = [
    "BoxModel",
    "Clusters",
    "Comparison",
    "DepthModel",
    "ImageModel",
    "MapModel",
    "RecordingModel",
    "TableModel",
    "Training",
    "cluster",
    "compare",
    "load_model",
    "train",
]
