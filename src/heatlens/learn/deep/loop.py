"""The one training loop: mini-batches, a development set that stops it, a seed, and a device."""

import copy
import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from heatlens.errors import InputError
from heatlens.learn.deep.base import Network
from heatlens.learn.threads import is_worker
from heatlens.progress import track

Batch = tuple[np.ndarray, np.ndarray]
Loss = Callable[[Tensor, Tensor], Tensor]

WARM_UP = 0.1  # the share of the steps over which the learning rate rises
WEIGHT_DECAY = 0.05
LONGEST_GRADIENT = 2.0  # so that one odd batch cannot undo an epoch

_global_generator = threading.Lock()


def choose_device(name: str = "auto") -> torch.device:
    """Return the device that is named; for "auto", a GPU where there is one."""
    there = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    usable = [kind for kind, available in there.items() if available]
    if name not in ("auto", *usable):
        raise InputError(f"PyTorch finds no device {name!r} here; choose from auto, {', '.join(usable)}")
    return torch.device(usable[0] if name == "auto" else name)


def seeded(make: Callable[[], nn.Module], seed: int) -> nn.Module:
    """Return a new network whose first weights follow from `seed` alone, even while other folds make theirs."""
    with _global_generator, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return make()


def packed(network: nn.Module) -> bytes:
    """Return a network's weights in the safetensors format."""
    return safetensors.torch.save({name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()})


def unpacked(make: Callable[[], nn.Module], weights: bytes) -> nn.Module:
    """Return a network that holds these weights, ready to answer."""
    with torch.device("meta"):  # no memory is claimed for sizes that the weights do not bear out
        network = make()
    network.load_state_dict(safetensors.torch.load(weights), assign=True)
    return network.eval()


def train(
    network: nn.Module,
    settings: Network,
    epoch: Callable[[], Iterable[Batch]],
    steps: int,
    development: Sequence[Batch],
    loss: Loss,
) -> tuple[list[float], list[float]]:
    """Train a network in place, and leave it as it was after the epoch of least development loss.

    Parameters
    ----------
    settings
        Gives the learning rate, the epochs, the patience and the device.
    epoch, steps
        Draws the (inputs, targets) of one epoch, and says how many batches that is.

    Returns
    -------
    The loss by epoch on the batches learned from, and on the development set.
    """
    device = choose_device(settings.device)
    network.to(device)
    optimiser = torch.optim.AdamW(network.parameters(), settings.learning_rate, weight_decay=WEIGHT_DECAY, fused=True)
    rates = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: _rate((step + 0.5) / (steps * settings.epochs)))

    def loss_of(batch: Batch) -> Tensor:
        inputs, targets = (torch.from_numpy(part).to(device) for part in batch)
        return loss(network(inputs), targets)

    def step(batch: Batch) -> float:
        optimiser.zero_grad()
        (value := loss_of(batch)).backward()
        nn.utils.clip_grad_norm_(network.parameters(), LONGEST_GRADIENT)
        optimiser.step()
        rates.step()
        return value.item()

    learned, held_out, best = [], [], {}
    with own_share_of_cores():
        for number in track(range(settings.epochs), "Training the network", settings.epochs):
            network.train()
            learned.append(float(np.mean([step(batch) for batch in epoch()])))
            network.eval()
            with torch.no_grad():
                losses = [loss_of(batch).item() for batch in development]
            held_out.append(float(np.average(losses, weights=[len(inputs) for inputs, _ in development])))
            if not math.isfinite(learned[-1] + held_out[-1]):
                raise InputError(f"the network's loss grew without bound in epoch {number + 1}; lower learning_rate")
            since_best = number - int(np.argmin(held_out))
            if since_best == 0:
                best = copy.deepcopy(network.state_dict())
            elif since_best >= settings.patience:
                break
    network.load_state_dict(best)
    network.cpu()
    return learned, held_out


def answers(network: nn.Module, batches: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Yield a network's outputs. This is done on the processor, so that a saved model answers alike everywhere."""
    for inputs in batches:
        with torch.inference_mode(), own_share_of_cores():
            outputs = network(torch.from_numpy(inputs))
        yield outputs.numpy()


def _rate(progress: float) -> float:
    return min(progress / WARM_UP, (1 - progress) / (1 - WARM_UP))


@contextmanager
def own_share_of_cores() -> Iterator[None]:
    """Folds that run side by side take one core each."""
    before = torch.get_num_threads()
    torch.set_num_threads(1 if is_worker() else before)
    try:
        yield
    finally:
        torch.set_num_threads(before)
