"""YOLO's heads: from one level's features to candidates, and to their scores' gradients.

Both kinds end in a 1×1 convolution and a sigmoid, so a score's gradient at that convolution's
input is a row of its weights times the sigmoid's slope, in a single cell.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from seewhy.detection.choices import Score
from seewhy.detection.models.checkpoint import Pickled, build
from seewhy.detection.models.tape import Node
from seewhy.detection.models.yolo_blocks import fold_normalisation, run
from seewhy.detection.patch import Patch, channels_last


@dataclass(frozen=True)
class Level:
    """The candidates of one level. `seed` gives a score's gradient at the node `start`."""

    boxes: Tensor
    class_ids: Tensor
    confidences: Tensor
    class_probabilities: Tensor
    start: Node
    seed: Callable[[int, Score], Patch]


class AnchorHead(nn.Module):
    """The original YOLOv5's. Each anchor has the channels x, y, w, h, objectness, classes."""

    needs_suppression = True

    def __init__(self, record: Pickled) -> None:
        super().__init__()
        self.outputs: Any = build(record.children["m"])
        self.class_count: int = record.state["nc"]
        self.strides: list[float] = record.tensor("stride").tolist()
        self.anchors = nn.Buffer(record.tensor("anchors"))

    def forward(self, level: int, x: Node, min_confidence: float) -> Level:
        features, layer = channels_last(x.value), self.outputs[level]
        weights = layer.weight.reshape(self.anchors.shape[1], 5 + self.class_count, -1)
        biases = layer.bias.view(weights.shape[:2])
        # Confidence never exceeds objectness, so few cells need their other channels.
        is_object = (features @ weights[:, 4].T + biases[:, 4]).sigmoid() > min_confidence
        rows, columns, anchors = is_object.nonzero(as_tuple=True)
        logits = (features[rows, columns] @ weights.flatten(0, 1).T).unflatten(1, biases.shape)
        logits = logits[torch.arange(len(rows)), anchors] + biases[anchors]

        p = logits.sigmoid()
        class_probabilities, class_ids = p[:, 5:].max(1)
        centres = 2 * p[:, :2] - 0.5 + torch.stack((columns, rows), 1)
        halves = 2 * p[:, 2:4] ** 2 * self.anchors[level, anchors]
        boxes = torch.cat((centres - halves, centres + halves), 1) * self.strides[level]

        def seed(index: int, score: Score) -> Patch:
            channels = [5 + int(class_ids[index])] + ([4] if score is Score.CONFIDENCE else [])
            slopes = p[index, channels].prod() * (-logits[index, channels]).sigmoid()
            gradient = slopes @ weights[anchors[index], channels]
            return Patch(gradient[None, None], int(rows[index]), int(columns[index]))

        return Level(boxes, class_ids, p[:, 4] * class_probabilities, class_probabilities, x, seed)


class AnchorFreeHead(nn.Module):
    """Ultralytics'. Of two branches it takes the one that Ultralytics predicts with by default."""

    def __init__(self, record: Pickled) -> None:
        super().__init__()
        self.needs_suppression = record.children.get("cv2") is not None
        prefix = "" if self.needs_suppression else "one2one_"
        self.box_branches: Any = fold_normalisation(build(record.children[f"{prefix}cv2"]))
        self.class_branches: Any = fold_normalisation(build(record.children[f"{prefix}cv3"]))
        self.class_count: int = record.state["nc"]
        self.strides: list[float] = record.tensor("stride").tolist()

    def forward(self, level: int, x: Node, min_confidence: float) -> Level:
        *hidden, last = self.class_branches[level]
        start = x
        for layer in hidden:
            start = run(layer, start)
        logits = channels_last(last(start.value))
        rows, columns = (logits.amax(2).sigmoid() > min_confidence).nonzero(as_tuple=True)
        logits, class_ids = logits[rows, columns].max(1)
        p = logits.sigmoid()

        reaches = self._reaches(level, x.value, rows, columns)
        centres = torch.stack((columns, rows), 1) + 0.5
        boxes = torch.cat((centres - reaches[:, :2], centres + reaches[:, 2:]), 1)

        def seed(index: int, _: Score) -> Patch:
            gradient = (
                p[index] * (-logits[index]).sigmoid() * last.weight[class_ids[index], :, 0, 0]
            )
            return Patch(gradient[None, None], int(rows[index]), int(columns[index]))

        return Level(boxes * self.strides[level], class_ids, p, p, start, seed)

    def _reaches(self, level: int, features: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
        """Distances in cells from these cells' centres to their boxes' four sides."""
        if not len(rows):
            return features.new_zeros(0, 4)
        bins = channels_last(self.box_branches[level](features))[rows, columns]
        bins = bins.reshape(len(rows), 4, -1)
        if bins.shape[2] == 1:
            return bins[:, :, 0]
        return bins.softmax(2) @ torch.arange(bins.shape[2], dtype=bins.dtype, device=bins.device)
