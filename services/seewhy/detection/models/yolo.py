"""Every YOLO detector: the original anchor-based YOLOv5, and Ultralytics' anchor-free ones."""

import threading
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, cast

import torch
from torch import Tensor, nn

from seewhy.detection.choices import Score
from seewhy.detection.models.adapter import Candidates, Detector, as_image
from seewhy.detection.models.checkpoint import Pickled, build, read_model
from seewhy.detection.models.tape import Node, backward
from seewhy.detection.models.tape_export import Replay, export
from seewhy.detection.models.yolo_blocks import fold_normalisation, run, run_joining
from seewhy.detection.models.yolo_heads import AnchorFreeHead, AnchorHead, Level
from seewhy.detection.patch import Patch, channels_last
from seewhy.detection.types import Layer, Traits
from seewhy.errors import InvalidInputError

if TYPE_CHECKING:
    from seewhy.detection.models.rerun import Rerun

# Each holds a copy of the weights.
_REPLAYS_KEPT = 3


def load(path: Path, device: torch.device) -> Detector | None:
    record = read_model(path) if path.is_file() else None
    return Yolo(record).to(device).to(memory_format=torch.channels_last) if record else None


class Yolo(nn.Module):
    def __init__(self, record: Pickled) -> None:
        super().__init__()
        *blocks, head = record.children["model"].children.values()
        self.head = _head(head)
        self.blocks = nn.ModuleList(fold_normalisation(build(block)) for block in blocks)
        self.sources = [_sources(number, block.state["f"]) for number, block in enumerate(blocks)]
        self.levels = _sources(len(blocks), head.state["f"])
        self._replay = lru_cache(_REPLAYS_KEPT)(self._export)
        self._exporting = threading.Lock()
        self._lane = threading.local()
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
        # Plain detection takes the default map's path, so that the two agree to the last digit.
        outputs = self._features(image, self.traits.early_block if layer is None else layer)
        inputs = [outputs[block] for block in self.levels]
        if layer == "head":
            inputs = [Node(x.value, is_traced=True) for x in inputs]
        sources = [outputs[layer]] * len(inputs) if isinstance(layer, int) else inputs
        return self._candidates(inputs, sources, min_confidence)

    @torch.no_grad()
    def look_again(self, pixels: Tensor, min_confidence: float) -> Candidates:
        rerun = self._rerun(*pixels.shape[:2]) if pixels.is_cpu else None
        if not rerun:
            return self.look(as_image(pixels), min_confidence, "head")
        inputs = [*map(Node, rerun(pixels.numpy()))]
        return self._candidates(inputs, inputs, min_confidence)

    @torch.no_grad()
    def activations(self, image: Tensor, layer: Layer) -> list[Tensor]:
        outputs = self._untraced(image, self._last_block(layer))
        blocks = [layer] if isinstance(layer, int) else self.levels
        return [channels_last(outputs[block].value) for block in blocks]

    def _candidates(
        self, inputs: list[Node], sources: list[Node], min_confidence: float
    ) -> Candidates:
        """`inputs` feed the heads, and each head's gradients end at its source."""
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

    def _features(self, image: Tensor, layer: Layer) -> dict[int, Node]:
        """The outputs of the blocks that are needed, traced from `layer` on."""
        last = self._last_block(layer)
        outputs = self._untraced(image, last)
        if isinstance(layer, int):
            outputs[layer] = Node(outputs[layer].value, is_traced=True)
        return self._run(outputs, range(last + 1, len(self.blocks)))

    def _last_block(self, layer: Layer) -> int:
        return layer if isinstance(layer, int) else len(self.blocks) - 1

    def _untraced(self, image: Tensor, last: int) -> dict[int, Node]:
        with self._exporting:
            replay = self._replay(last) if image.is_cpu else None
        if replay:
            return dict(zip(self._needed_after(last), map(Node, replay(image)), strict=True))
        return self._run({-1: Node(image)}, range(last + 1))

    def _run(self, outputs: dict[int, Node], numbers: range) -> dict[int, Node]:
        for number in numbers:
            block, inputs = self.blocks[number], [outputs[n] for n in self.sources[number]]
            outputs[number] = run_joining(block, inputs) if inputs[1:] else run(block, inputs[0])
        return outputs

    def _needed_after(self, last: int) -> list[int]:
        later = chain(self.levels, *self.sources[last + 1 :])
        return sorted({last, *(number for number in later if number < last)})

    def _export(self, last: int) -> Replay | None:
        return export(*self._record(self._needed_after(last)))

    def _rerun(self, height: int, width: int) -> Rerun | None:
        """This thread's own, which it keeps until the size changes."""
        # numba takes a while to load, and most commands never come here.
        from seewhy.detection.models.rerun import Rerun, UnsupportedError

        if getattr(self._lane, "size", None) != (height, width):
            self._lane.size = self._lane.rerun = None
            with suppress(UnsupportedError):
                self._lane.rerun = Rerun(*self._record(self.levels), height, width)
            self._lane.size = height, width
        return cast("Rerun | None", self._lane.rerun)

    def _record(self, blocks: list[int]) -> tuple[Node, list[Node]]:
        """The tape from a small blank image to these blocks."""
        image = Node(torch.zeros(1, 3, self.traits.stride, self.traits.stride), is_traced=True)
        outputs = self._run({-1: image}, range(max(blocks) + 1))
        return image, [outputs[number] for number in blocks]


def _sources(number: int, stated: int | list[int]) -> list[int]:
    """The blocks that feed one. A checkpoint may count backwards; here -1 is the image."""
    return [n + number if n < 0 else n for n in ([stated] if isinstance(stated, int) else stated)]


def _head(record: Pickled) -> AnchorHead | AnchorFreeHead:
    if record.origin == "models.yolo.Detect" and set(record.children) == {"m"}:
        return AnchorHead(record)
    if record.origin.startswith("ultralytics.") and record.class_name in ("Detect", "v10Detect"):
        return AnchorFreeHead(record)
    raise InvalidInputError(
        f"its head is a {record.origin}, and seewhy knows only YOLO's plain detection heads; "
        "use a detection checkpoint, or write an adapter for this model"
    )
