"""Every YOLO detector: the original anchor-based YOLOv5, and Ultralytics' anchor-free ones."""

from pathlib import Path

import torch
from torch import Tensor, nn

from seewhy.detection.choices import Score
from seewhy.detection.models.adapter import Candidates, Detector
from seewhy.detection.models.checkpoint import Pickled, build, read_model
from seewhy.detection.models.tape import Node, backward
from seewhy.detection.models.yolo_blocks import fold_normalisation, run, run_joining
from seewhy.detection.models.yolo_heads import AnchorFreeHead, AnchorHead, Level
from seewhy.detection.patch import Patch, channels_last
from seewhy.detection.types import Layer, Traits
from seewhy.errors import InvalidInputError


def load(path: Path, device: torch.device) -> Detector | None:
    record = read_model(path) if path.is_file() else None
    return Yolo(record).to(device).to(memory_format=torch.channels_last) if record else None


class Yolo(nn.Module):
    def __init__(self, record: Pickled) -> None:
        super().__init__()
        *blocks, head = record.children["model"].children.values()
        self.head = _head(head)
        self.blocks = nn.ModuleList(fold_normalisation(build(block)) for block in blocks)
        self.sources: list[int | list[int]] = [block.state["f"] for block in blocks]
        self.levels: list[int] = head.state["f"]
        names = record.state.get("names") or range(self.head.class_count)
        self.traits = Traits(
            class_names=[str(names[index]) for index in range(self.head.class_count)],
            block_count=len(blocks),
            early_block=2,
            stride=max(32, int(max(self.head.strides))),
            needs_suppression=self.head.needs_suppression,
            has_class_score=isinstance(self.head, AnchorFreeHead) or self.head.class_count > 1,
        )

    @torch.no_grad()
    def look(self, image: Tensor, min_confidence: float, layer: Layer | None) -> Candidates:
        outputs = self._features(image, layer)
        inputs = [outputs[block] for block in self.levels]
        if layer == "head":
            inputs = [Node(x.value, is_traced=True) for x in inputs]
        sources = [outputs[layer]] * len(inputs) if isinstance(layer, int) else inputs
        levels: list[Level] = [self.head(n, x, min_confidence) for n, x in enumerate(inputs)]

        def gradient(index: int, score: Score) -> tuple[Tensor, Patch | None]:
            number = 0
            while index >= len(levels[number].boxes):
                index, number = index - len(levels[number].boxes), number + 1
            level, source = levels[number], sources[number]
            return channels_last(source.value), backward(
                level.start, level.seed(index, score), source
            )

        return Candidates(
            torch.cat([level.boxes for level in levels]),
            torch.cat([level.class_ids for level in levels]),
            torch.cat([level.confidences for level in levels]),
            torch.cat([level.class_probabilities for level in levels]),
            gradient,
        )

    def _features(self, image: Tensor, layer: Layer | None) -> list[Node]:
        """Every block's output, traced from `layer` on."""
        outputs: list[Node] = []
        for number, (block, source) in enumerate(zip(self.blocks, self.sources, strict=True)):
            if isinstance(source, int):
                x = run(block, outputs[source] if outputs else Node(image))
            else:
                x = run_joining(block, [outputs[index] for index in source])
            outputs.append(Node(x.value, is_traced=True) if number == layer else x)
        return outputs


def _head(record: Pickled) -> AnchorHead | AnchorFreeHead:
    if record.origin == "models.yolo.Detect" and set(record.children) == {"m"}:
        return AnchorHead(record)
    if record.origin.startswith("ultralytics.") and record.class_name in ("Detect", "v10Detect"):
        return AnchorFreeHead(record)
    raise InvalidInputError(
        f"its head is a {record.origin}, and seewhy knows only YOLO's plain detection heads; "
        "use a detection checkpoint, or write an adapter for this model"
    )
