"""The networks themselves. Saved weights go by the names and order of these layers, so neither may change."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional


class CurveConvolutions(nn.Module):
    """Convolutions along (samples, channels, steps). The last layer sees every step, since time tells depth."""

    def __init__(self, channels: int, steps: int, widths: Sequence[int], outputs: int) -> None:
        super().__init__()
        self.body = nn.Sequential()
        for level, (before, after) in enumerate(pairwise([channels, *widths])):
            stride = 2 if level else 1
            self.body.extend(nn.Sequential(nn.Conv1d(before, after, 5, stride, padding=2), nn.GELU()))
            steps = -(-steps // stride)
        self.head = nn.Linear(widths[-1] * steps, outputs)

    def forward(self, curves: Tensor) -> Tensor:
        return self.head(self.body(curves).flatten(1))


class PictureConvolutions(nn.Module):
    """Convolutions over (samples, rows, columns, channels). The last layer sees how much of each pattern there is."""

    def __init__(self, channels: int, widths: Sequence[int], outputs: int) -> None:
        super().__init__()
        sizes = enumerate(pairwise([channels, *widths]))
        self.body = nn.Sequential(*(_convolution(*pair, stride=2 if level else 1) for level, pair in sizes))
        self.head = nn.Linear(2 * widths[-1], outputs)

    def forward(self, pictures: Tensor) -> Tensor:
        patterns = self.body(pictures.permute(0, 3, 1, 2))
        return self.head(torch.cat([patterns.mean((2, 3)), patterns.amax((2, 3))], 1))


class Recurrent(nn.Module):
    """A recurrent layer that reads (samples, channels, steps) from the first step to the last."""

    def __init__(self, channels: int, cell: str, units: int, outputs: int) -> None:
        super().__init__()
        self.body = {"gru": nn.GRU, "lstm": nn.LSTM, "plain": nn.RNN}[cell](channels + 1, units, batch_first=True)
        self.head = nn.Linear(2 * units, outputs)

    def forward(self, curves: Tensor) -> Tensor:
        clock = torch.linspace(-1, 1, curves.shape[2]).to(curves).expand(len(curves), 1, -1)
        states = self.body(torch.cat([curves, clock], 1).transpose(1, 2))[0]
        return self.head(torch.cat([states[:, -1], states.mean(1)], 1))


def dense(sizes: Sequence[int]) -> nn.Sequential:
    """Return fully connected layers between these sizes. Each but the first begins with its activation."""
    pairs = enumerate(pairwise(sizes))
    return nn.Sequential(*(nn.Sequential(nn.ELU() if at else nn.Identity(), nn.Linear(*pair)) for at, pair in pairs))


class UNet(nn.Module):
    """A score for each class at each pixel of (samples, channels, rows, columns), of any size.

    It first mixes the channels of each pixel alone, which is cheap, so that the costly layers can be narrow.
    """

    def __init__(self, channels: int, widths: Sequence[int], classes: int) -> None:
        super().__init__()
        self.stem = nn.Sequential(_convolution(channels, widths[0], size=1), _convolution(widths[0], widths[0]))
        self.down = nn.ModuleList(
            nn.Sequential(_convolution(fine, coarse, stride=2), _convolution(coarse, coarse))
            for fine, coarse in pairwise(widths)
        )
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairwise(widths))
        self.up = nn.ModuleList(_convolution(fine, fine) for fine in widths[:-1])
        self.head = nn.Conv2d(widths[0], classes, 1)

    def forward(self, plates: Tensor) -> Tensor:
        levels = [self.stem(plates.contiguous(memory_format=torch.channels_last))]
        for down in self.down:
            levels.append(down(levels[-1]))
        seen = levels.pop()
        for narrow, up, fine in reversed(list(zip(self.narrow, self.up, levels, strict=True))):
            grown = functional.interpolate(narrow(seen), scale_factor=2.0)
            seen = up(fine + grown[..., : fine.shape[2], : fine.shape[3]])
        return self.head(seen)


def overlap_loss(scores: Tensor, labels: Tensor) -> Tensor:
    """Return the cross-entropy of the labelled pixels (those not below 0), plus the share of the flaws missed or added.

    Flaws cover a few pixels in a hundred, so cross-entropy alone is slow to care about them.
    """
    known = (labels >= 0).unsqueeze(1)
    wanted = labels.unsqueeze(1) == torch.arange(scores.shape[1], device=labels.device)[:, None, None]
    logs = scores.contiguous().log_softmax(1)
    entropy = -(logs * wanted).sum() / known.sum().clamp(min=1)
    called, true = (logs.exp() * known)[:, 1:], wanted[:, 1:]
    both = (called * true).sum()
    return entropy + 0.2 * (1 - (both + 20) / (called.sum() + true.sum() - both + 20))


def _convolution(before: int, after: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    layer = nn.Conv2d(before, after, size, stride, size // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(after), nn.ReLU(inplace=True))
