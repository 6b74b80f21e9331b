"""Fills each block of each hit with noise, and detects again."""

from functools import partial
from itertools import pairwise

import numpy as np

from seewhy.detection.explainer import Explainer
from seewhy.detection.labels.types import Box, LabelledBox, Labels
from seewhy.detection.types import Findings, Pixels
from seewhy.map_messages import box_message, perturbed_image
from seewhy.v1 import detection_pb2 as pb

_ROWS, _COLUMNS = 5, 4
BLOCK_COUNT = _ROWS * _COLUMNS


def counterfactuals(
    explainer: Explainer,
    pixels: Pixels,
    labels: Labels | None = None,
    seed: int = 0,
) -> list[pb.CounterfactualTarget]:
    """One for each hit. With no labels, each detection stands as its own label."""
    letterbox, found = (
        explainer.letterbox(pixels),
        explainer.find(pixels, explainer.plan.plain_query),
    )
    objects = explainer.objects(found)
    truths = labels or Labels([LabelledBox(item.label, item.box) for item in objects])
    truths = truths.in_pixels(*letterbox.image)
    matched = zip(objects, explainer.match(found, truths).labels, strict=True)
    hits = [(item, label) for item, label in matched if label]

    def confidence_of(label: LabelledBox, again: Findings) -> float | None:
        labels_now = explainer.match(again, truths).labels
        return next(
            (c for c, now in zip(again.confidences, labels_now, strict=True) if now is label), None
        )

    targets = []
    for number, (item, label) in enumerate(hits):
        blocks = _blocks(item.box, f"{seed} {number}")
        series = [partial(perturbed_image, pixels, block) for block in blocks]
        for block, again in zip(blocks, explainer.detect_each(letterbox, series), strict=True):
            if (confidence := confidence_of(label, again)) is None:
                block.changed = True
            else:
                block.confidence = confidence
        box = box_message(item.box)
        targets.append(
            pb.CounterfactualTarget(
                label=item.label, confidence=item.confidence or 0, box=box, blocks=blocks
            )
        )
    return targets


def _blocks(box: Box, key: str) -> list[pb.CounterfactualBlock]:
    left, top, right, bottom = box
    rows = pairwise(np.linspace(top, bottom, _ROWS + 1).round())
    columns = list(pairwise(np.linspace(left, right, _COLUMNS + 1).round()))
    return [
        pb.CounterfactualBlock(
            row=row,
            column=column,
            box=box_message((x1, y1, x2, y2)),
            noise_key=f"{key} {row} {column}",
        )
        for row, (y1, y2) in enumerate(rows)
        for column, (x1, x2) in enumerate(columns)
    ]
