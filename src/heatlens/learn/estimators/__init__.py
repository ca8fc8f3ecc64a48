"""Heatlens's own scikit-learn estimators.

Model files name these classes by module and class, and store their attributes: none of those may be renamed.
"""

from heatlens.learn.estimators.bayes import GaussianBayes, TreeAugmentedBayes
from heatlens.learn.estimators.boosting import BoostedClassifier, BoostedRegressor
from heatlens.learn.estimators.clusters import SelfOrganisingMap, farthest_first
from heatlens.learn.estimators.forest import ForestClassifier, ForestRegressor
from heatlens.learn.estimators.fusion import Fusion, FusionRegressor
from heatlens.learn.estimators.id3 import ID3
from heatlens.learn.estimators.neighbours import NeighboursClassifier, NeighboursRegressor
from heatlens.learn.estimators.networks import LinearUnit, RBFNetwork
from heatlens.learn.estimators.preparation import Autoencoder, Encoder, LandmarkIsomap, LogScaler
from heatlens.learn.estimators.regression import EachTarget, GaussianProcess, LocallyWeighted
from heatlens.learn.estimators.svm import OneClass, SupportVectorClassifier, SupportVectorRegressor

__all__ = [
    "ID3",
    "Autoencoder",
    "BoostedClassifier",
    "BoostedRegressor",
    "EachTarget",
    "Encoder",
    "ForestClassifier",
    "ForestRegressor",
    "Fusion",
    "FusionRegressor",
    "GaussianBayes",
    "GaussianProcess",
    "LandmarkIsomap",
    "LinearUnit",
    "LocallyWeighted",
    "LogScaler",
    "NeighboursClassifier",
    "NeighboursRegressor",
    "OneClass",
    "RBFNetwork",
    "SelfOrganisingMap",
    "SupportVectorClassifier",
    "SupportVectorRegressor",
    "TreeAugmentedBayes",
    "farthest_first",
]
