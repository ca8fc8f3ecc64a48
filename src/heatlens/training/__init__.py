"""Teach Heatlens: train a model, compare methods, cluster, and load a saved model."""

from heatlens.training.jobs import cluster, compare, load_model, train
from heatlens.training.model import Model
from heatlens.training.results import Clusters, Comparison

__all__ = ["Clusters", "Comparison", "Model", "cluster", "compare", "load_model", "train"]
