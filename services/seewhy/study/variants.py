"""Draws each test image's counterfactual trial from the blocks that the detector was tried on."""

from collections.abc import Sequence

import numpy as np

from seewhy.v1.detection_pb2 import CounterfactualBlock, CounterfactualTarget, ImageCounterfactuals

type Choice = tuple[CounterfactualTarget, CounterfactualBlock]


def draw_variants(
    images: Sequence[ImageCounterfactuals], changed_share: float | None, rng: np.random.Generator
) -> dict[str, Choice]:
    """One block for each image of a set that has a hit.

    Without `changed_share` every block is as likely as any other. With it, the set comes as near
    to that share of changed trials as its images allow.
    """
    offers = {image.name: choices for image in images if (choices := _choices(image))}
    if changed_share is not None:
        outcomes = {name: {block.changed for _, block in own} for name, own in offers.items()}
        free = [name for name in offers if len(outcomes[name]) > 1]
        wanted = round(changed_share * len(offers)) - list(outcomes.values()).count({True})
        for place, name in enumerate(rng.permutation(free).tolist()):
            offers[name] = [each for each in offers[name] if each[1].changed == (place < wanted)]
    return {name: choices[rng.integers(len(choices))] for name, choices in offers.items()}


def _choices(image: ImageCounterfactuals) -> list[Choice]:
    return [
        (target, block)
        for target in image.targets
        for block in target.blocks
        if block.box.x1 < block.box.x2 and block.box.y1 < block.box.y2
    ]
