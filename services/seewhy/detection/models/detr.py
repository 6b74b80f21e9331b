"""DETR (Carion et al., 2020), as a Hugging Face folder."""

import json
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from seewhy.detection.models.adapter import Detector
from seewhy.detection.models.autograd import AutogradDetector, Predictions
from seewhy.detection.types import Traits
from seewhy.errors import InvalidInputError

_IMAGENET_MEAN, _IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def load(path: Path, device: torch.device) -> Detector | None:
    if not path.is_dir() or json.loads((path / "config.json").read_bytes())["model_type"] != "detr":
        return None
    model = _pretrained(path).to(device, memory_format=torch.channels_last)
    mean, deviation = torch.tensor((_IMAGENET_MEAN, _IMAGENET_DEVIATION), device=device)[
        :, :, None, None
    ]

    def predict(image: Tensor) -> Predictions:
        output = model(pixel_values=(image - mean) / deviation)
        size = image.new_tensor((image.shape[3], image.shape[2]))
        centres, halves = output.pred_boxes[0, :, :2] * size, output.pred_boxes[0, :, 2:] * size / 2
        # The last class is "no object".
        probabilities = output.logits[0].softmax(1)[:, :-1]
        return Predictions(torch.cat((centres - halves, centres + halves), 1), probabilities)

    resnet = model.get_submodule("model.backbone.model")
    names = model.config.id2label
    traits = Traits(
        class_names=[names[index] for index in range(len(names))],
        block_count=5,
        early_block=1,
        stride=1,
        size=1333,
        min_confidence=0.7,
        short_side_share=800 / 1333,
        antialias=True,
        needs_suppression=False,
    )
    stages = ("maxpool", "layer1", "layer2", "layer3", "layer4")
    return AutogradDetector(traits, [resnet.get_submodule(name) for name in stages], predict)


def _pretrained(path: Path) -> Any:
    from transformers import DetrForObjectDetection
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    loaded: Any = DetrForObjectDetection.from_pretrained(
        path,
        local_files_only=True,
        use_safetensors=True,
        use_kernels=False,
        dtype=torch.float32,
        output_loading_info=True,
    )
    model, report = loaded
    # transformers would fill the gaps with random numbers.
    if missing := sorted(report["missing_keys"]):
        raise InvalidInputError(f"it lacks {len(missing)} weights, such as {missing[0]}")
    _fold_normalisation(model.get_submodule("model.backbone.model"))
    return model.eval().requires_grad_(False)


def _fold_normalisation(resnet: nn.Module) -> None:
    """Fold each frozen normalisation into the convolution that it follows."""
    for parent in list(resnet.modules()):
        for (_, layer), (name, norm) in pairwise(list(parent.named_children())):
            if isinstance(layer, nn.Conv2d) and type(norm).__name__ == "DetrFrozenBatchNorm2d":
                values = dict(norm.named_buffers())
                statistics = values["running_mean"], values["running_var"], 1e-5
                layer.weight, layer.bias = fuse_conv_bn_weights(
                    layer.weight, layer.bias, *statistics, values["weight"], values["bias"]
                )
                parent.add_module(name, nn.Identity())
