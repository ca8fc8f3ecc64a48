"""Learning from samples of any source: the catalogue of methods, honest evaluation, and the model file."""

from heatlens.learn.catalogue import METHODS, Method
from heatlens.learn.clustering import CLUSTERERS, Clustering, find_clusters
from heatlens.learn.diagnosis import Diagnosis, diagnose
from heatlens.learn.evaluation import Evaluation, evaluate, evaluate_and_fit, score_on
from heatlens.learn.predictor import Predictor, fit
from heatlens.learn.recipe import Recipe
from heatlens.learn.rules import rules_of
from heatlens.learn.samples import UNLABELLED, Feature, Samples
from heatlens.learn.storage import ModelFile, read_model, write_model

__all__ = [
    "CLUSTERERS",
    "METHODS",
    "UNLABELLED",
    "Clustering",
    "Diagnosis",
    "Evaluation",
    "Feature",
    "Method",
    "ModelFile",
    "Predictor",
    "Recipe",
    "Samples",
    "diagnose",
    "evaluate",
    "evaluate_and_fit",
    "find_clusters",
    "fit",
    "read_model",
    "rules_of",
    "score_on",
    "write_model",
]
