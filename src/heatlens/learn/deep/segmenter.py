"""A U-Net that gives each pixel of a stack of images a class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from heatlens.learn.deep.base import Network
from heatlens.learn.samples import UNLABELLED

if TYPE_CHECKING:
    from torch import nn

CROP = 64  # a few flaws with their surroundings
CROPS_A_PLATE = 6  # about its area
FEWEST_CROPS = 96  # in an epoch, so that a single plate is still learned in a usual number of epochs
TILE = 512  # bounds the memory of a large frame
TILE_MARGIN = 16  # in steps of the coarsest level: farther than any output looks


class Plate(NamedTuple):
    """(channels, rows, columns) images, and a class index or `UNLABELLED` for each pixel. Class 0 is sound.

    The last two channels belong to x and to y, and change places when the plate is turned.
    """

    images: np.ndarray
    labels: np.ndarray


@dataclass(eq=False, repr=False, kw_only=True)
class Segmenter(Network):
    """A U-Net, learned from crops that are turned and mirrored at random.

    Parameters
    ----------
    layers : sequence of int
        The channels at each level, from the finest.
    epochs, batch_size
        The most passes over the plates' area, and the crops in a step.
    """

    layers: Sequence[int] = (16, 24, 32, 32)
    epochs: int = 40
    batch_size: int = 6
    patience: int = 20

    def fit(
        self,
        plates: Sequence[Plate],
        development: Sequence[Plate],
        classes: int,
        start: "tuple[Segmenter, Sequence[int]] | None" = None,
    ) -> Self:
        """Learn so many `classes`. To fine-tune, `start` from a fitted segmenter, with its nearest class to each."""
        random = self._begin(layers=self.layers)
        from heatlens.learn.deep import layers, loop

        self.channels_, self.class_count_ = len(plates[0].images), classes
        network = _retargeted(*start) if start else loop.seeded(self._network, int(random.integers(2**31)))
        crops = [_Crops(plate) for plate in plates if (plate.labels != UNLABELLED).any()]
        steps = -(-max(CROPS_A_PLATE * len(crops), FEWEST_CROPS) // self.batch_size)

        def epoch() -> Iterator[loop.Batch]:
            if start:
                network.eval()  # keeps the normalisation that many plates gave, which a few would skew
            order = np.resize(random.permutation(len(crops)), steps * self.batch_size)
            for chosen in random.permutation(order).reshape(steps, -1):
                images, labels = zip(*(crops[index].draw(random) for index in chosen), strict=True)
                yield np.array(images, np.float32), np.array(labels)

        watched = [(plate.images[None].astype(np.float32), plate.labels[None]) for plate in development]
        curves = loop.train(network, self, epoch, steps, watched, layers.overlap_loss)
        self.loss_curve_, self.development_curve_ = curves
        self.weights_ = loop.packed(network)
        return self

    def predict_proba(self, images: np.ndarray) -> np.ndarray:
        """Return the (classes, rows, columns) probabilities of (channels, rows, columns) images."""
        from scipy.special import softmax

        from heatlens.learn.deep import loop

        network = loop.unpacked(self._network, self.weights_)
        margin = TILE_MARGIN << (np.size(self.layers) - 1)
        scores = np.empty((self.class_count_, *images.shape[1:]), np.float32)
        for top in range(0, images.shape[1], TILE):
            for left in range(0, images.shape[2], TILE):
                y, x = min(top, margin), min(left, margin)
                seen = images[None, :, top - y : top + TILE + margin, left - x : left + TILE + margin]
                (answer,) = loop.answers(network, [seen.astype(np.float32)])
                scores[:, top : top + TILE, left : left + TILE] = answer[0, :, y : y + TILE, x : x + TILE]
        return softmax(scores, axis=0)

    def _network(self) -> "nn.Module":
        from heatlens.learn.deep.layers import UNet

        return UNet(self.channels_, np.ravel(self.layers).tolist(), self.class_count_)


class _Crops:
    """Draws crops of one plate: half of them round a flaw or a mark, so that a few strokes of labels are enough."""

    def __init__(self, plate: Plate) -> None:
        short = [(0, max(CROP - size, 0)) for size in plate.labels.shape]
        self.images = np.pad(plate.images, [(0, 0), *short]) if np.any(short) else plate.images
        self.labels = np.pad(plate.labels, short, constant_values=UNLABELLED)
        self.places = [found for least in (0, 1) if len(found := np.flatnonzero(self.labels >= least))]

    def draw(self, random: np.random.Generator) -> Plate:
        places = self.places[random.integers(len(self.places))]
        pixel = np.unravel_index(places[random.integers(len(places))], self.labels.shape)
        top, left = np.clip(pixel - random.integers(CROP, size=2), 0, np.subtract(self.labels.shape, CROP))
        down, across, turned = random.choice([1, -1], 3)
        images, labels = (
            each[..., top : top + CROP, left : left + CROP][..., ::down, ::across]
            for each in (self.images, self.labels)
        )
        if turned < 0:
            return Plate(images[[*range(len(images) - 2), -1, -2]].swapaxes(1, 2), labels.T)
        return Plate(images, labels)


def _retargeted(start: Segmenter, nearest: Sequence[int]) -> "nn.Module":
    """Return a fitted network with an output for each new class. Classes that split an old one share its chance."""
    import torch

    from heatlens.learn.deep import loop

    network: Any = loop.unpacked(start._network, start.weights_)
    rows, head = list(nearest), network.head
    sharing = torch.tensor([rows.count(row) for row in rows])
    head.weight = torch.nn.Parameter(head.weight.detach()[rows])
    head.bias = torch.nn.Parameter(head.bias.detach()[rows] - sharing.log())
    return network
