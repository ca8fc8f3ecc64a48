"""Neural networks, for the extra ``deep``. PyTorch loads only when one is fitted or asked for an answer.

Model files name these classes by module and class, and store their attributes: none of those may be renamed.
"""

from heatlens.learn.deep.autoencoders import DeepAutoencoder, StackedAutoencoder
from heatlens.learn.deep.segmenter import Segmenter
from heatlens.learn.deep.supervised import (
    ConvolutionalClassifier,
    ConvolutionalRegressor,
    RecurrentClassifier,
    RecurrentRegressor,
)

__all__ = [
    "ConvolutionalClassifier",
    "ConvolutionalRegressor",
    "DeepAutoencoder",
    "RecurrentClassifier",
    "RecurrentRegressor",
    "Segmenter",
    "StackedAutoencoder",
]
