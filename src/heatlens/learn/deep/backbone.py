"""The descriptor ``pretrained``: what a network that was trained on other images sees in ours.

Only a backbone's settings and its safetensors weights are read. The code is always that of the transformers library.
"""

import inspect
import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from heatlens.errors import InputError, cause_of
from heatlens.features.images.base import Descriptor, resized, stretched, whole
from heatlens.learn.deep.base import require_extra

ARCHITECTURES = ("resnet", "regnet", "convnext", "convnextv2", "vit", "dinov2", "dinov2_with_registers")
"""Those known to build no other model and to fetch no code, whatever their settings say."""
DEPTHS = (0.5, 0.75, 1.0)  # of the layers read: the middle ones see texture, and the last sees objects
IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
_SETTINGS = "heatlens.settings"  # the tensor that holds a stored backbone's settings, as the bytes of JSON
_loading = threading.Lock()


class Pretrained(Descriptor):
    """The mean response of each unit, in three layers of a pretrained network.

    Parameters
    ----------
    backbone
        A model's name on the Hugging Face hub, or a folder with its ``config.json`` and ``model.safetensors``.
    size
        The side of the square to which images are scaled, in pixels.
    """

    def __init__(self, backbone: str = "facebook/dinov2-small", size: int = 160):
        self.backbone = backbone
        self.size = size

    def describe(self, image: np.ndarray) -> np.ndarray:
        return self.describe_all([image])[0]

    def describe_all(self, images: Sequence[np.ndarray]) -> list[np.ndarray]:
        size = whole("pretrained.size", self.size, 32, 1024)
        with _loading:
            backbone = self._backbone
        return list(backbone.describe(np.array([_coloured(resized(image, size, size)) for image in images])))

    def weights(self) -> bytes:
        """Return the backbone as safetensors, so that a model works offline and whatever becomes of its source."""
        import safetensors.torch
        import torch

        settings = torch.tensor(list(json.dumps(self._backbone.settings).encode()), dtype=torch.uint8)
        return safetensors.torch.save(self._backbone.tensors | {_SETTINGS: settings})

    def restore(self, weights: bytes) -> None:
        """Undo `weights`."""
        require_extra("this model", "transformers")
        import safetensors.torch

        with _readable("the model's backbone"):
            tensors = safetensors.torch.load(weights)
            self._backbone = _built(json.loads(tensors.pop(_SETTINGS).numpy().tobytes()), tensors)

    def set_params(self, **params: Any) -> "Pretrained":
        self.__dict__.pop("_backbone", None)
        return super().set_params(**params)

    @cached_property
    def _backbone(self) -> "_Backbone":
        require_extra("pretrained", "transformers")
        import safetensors.torch

        folder = _folder_of(str(self.backbone))
        files = sorted(folder.glob("model*.safetensors"))
        if not (files and (folder / "config.json").is_file()):
            raise InputError(
                f"the backbone {self.backbone} needs config.json and model.safetensors; pickles are not read"
            )
        with _readable(f"the backbone {self.backbone}"):
            scaling = _json(file) if (file := folder / "preprocessor_config.json").is_file() else {}
            settings = {"config": _json(folder / "config.json")} | {k: scaling.get(k, v) for k, v in IMAGENET.items()}
            return _built(settings, {k: v for file in files for k, v in safetensors.torch.load_file(file).items()})


@dataclass(frozen=True, eq=False)
class _Backbone:
    settings: dict[str, Any]
    tensors: dict[str, Any]
    network: Any

    def describe(self, images: np.ndarray) -> np.ndarray:
        """Return a row for each of (images, rows, columns, colours)."""
        import torch

        from heatlens.learn.deep.loop import own_share_of_cores

        scaled = (images - self.settings["image_mean"]) / self.settings["image_std"]
        pixels = torch.from_numpy(scaled.astype(np.float32)).permute(0, 3, 1, 2).to(self.network.device)
        any_size = {"interpolate_pos_encoding": True}
        options = any_size if any_size.keys() <= inspect.signature(self.network.forward).parameters.keys() else {}
        with torch.inference_mode(), own_share_of_cores():
            layers = self.network(pixels, output_hidden_states=True, **options).hidden_states
            read = [layers[index] for index in sorted({round(depth * (len(layers) - 1)) for depth in DEPTHS})]
            means = [layer.mean((2, 3) if layer.ndim == 4 else 1) for layer in read]
            return torch.cat(means, 1).cpu().numpy()


def _folder_of(name: str) -> Path:
    if Path(name).expanduser().is_dir():
        return Path(name).expanduser()
    if Path(name).exists() or Path(name).is_absolute() or name.count("/") != 1 or name.startswith((".", "~")):
        raise InputError(f"the backbone {name} is not a folder, nor a name on the hub such as microsoft/resnet-50")
    return _downloaded(name)


@cache
def _downloaded(name: str) -> Path:
    from huggingface_hub import snapshot_download

    with _readable(f"the backbone {name}, which is no folder here,", "could not be downloaded"):
        wanted = ["config.json", "preprocessor_config.json", "model*.safetensors"]
        return Path(snapshot_download(name, allow_patterns=wanted))


def _built(settings: dict[str, Any], tensors: dict[str, Any]) -> _Backbone:
    import torch
    import transformers

    from heatlens.learn.deep.loop import choose_device

    if (architecture := settings["config"].get("model_type")) not in ARCHITECTURES:
        raise InputError(f"a backbone must be one of {', '.join(ARCHITECTURES)}, and this is {architecture}")
    kind = transformers.CONFIG_MAPPING[architecture]
    # Keys beyond the architecture's own can name code to fetch, such as a kernel for attention.
    own = inspect.signature(kind).parameters.keys() - inspect.signature(transformers.PreTrainedConfig).parameters.keys()
    config = kind(**{key: value for key, value in settings["config"].items() if key in own and key[0] != "_"})
    model: Any = transformers.MODEL_MAPPING[kind]
    with _hushed():
        network, loaded = model.from_pretrained(
            None, config=config, state_dict=dict(tensors), dtype=torch.float32, output_loading_info=True
        )
    if missing := sorted(key for key in loaded["missing_keys"] if not key.startswith("pooler.")):
        raise ValueError(f"its weights lack {missing[0]}")
    return _Backbone(settings, tensors, network.eval().to(choose_device()))


def _coloured(image: np.ndarray) -> np.ndarray:
    """Return red, green and blue from 0 to 1. A map in other units is stretched to that."""
    image = image if -0.01 <= image.min() <= image.max() <= 1.01 else stretched(image)
    return np.dstack([image] * 3) if image.ndim == 2 else image


def _json(file: Path) -> dict[str, Any]:
    return dict(json.loads(file.read_bytes()))


@contextmanager
def _readable(what: str, fault: str = "cannot be used") -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # three libraries, each with errors of its own
        raise InputError(f"{what} {fault} ({cause_of(error)})") from error


@contextmanager
def _hushed() -> Iterator[None]:
    """Hold back the library's report of the classifier's weights, which a backbone has no use for."""
    from transformers.utils import logging

    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()
