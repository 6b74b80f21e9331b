"""Replays a tape on ONNX Runtime, which is faster on a CPU where no gradient is needed."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import torch
from onnx import NodeProto, TensorProto, helper, numpy_helper
from torch import Tensor

from seewhy.detection.models.tape import Node, steps_between
from seewhy.detection.patch import channels_first, channels_last
from seewhy.inference.onnx_sessions import open_session

Replay = Callable[[Tensor], list[Tensor]]


def export(image: Node, outputs: Sequence[Node]) -> Replay | None:
    """A function from an image of any size to these outputs. None if a step has no ONNX form."""
    steps = steps_between(image, outputs)
    if not all(node.operation for node in steps):
        return None
    graph = _Graph()
    # Both ends keep channels last, as PyTorch has them here.
    names = {image: graph.add("Transpose", ["image"], perm=(0, 3, 1, 2))}
    for node in steps:
        assert node.operation
        kind, constants, attributes = node.operation
        inputs = [*(names[x] for x in node.inputs), *map(graph.constant, constants)]
        if kind == "SiLU":
            kind, inputs = "Mul", [*inputs, graph.add("Sigmoid", inputs)]
        names[node] = graph.add(kind, inputs, **attributes)
    ends = [graph.add("Transpose", [names[node]], perm=(0, 2, 3, 1)) for node in outputs]
    session = open_session(graph.serialise(ends))

    def replay(pixels: Tensor) -> list[Tensor]:
        found = session.run(ends, {"image": channels_last(pixels).contiguous()[None].numpy()})
        return [channels_first(torch.from_numpy(values[0])) for values in found]

    return replay


class _Graph:
    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._names = map(str, count())

    def add(self, kind: str, inputs: Sequence[str], **attributes: Any) -> str:
        self._nodes.append(
            helper.make_node(kind, inputs, [name := next(self._names)], **attributes)
        )
        return name

    def constant(self, values: Tensor | None) -> str:
        if values is None:
            return ""
        self._constants.append(numpy_helper.from_array(values.numpy(), name := next(self._names)))
        return name

    def serialise(self, outputs: Sequence[str]) -> bytes:
        image = helper.make_tensor_value_info("image", TensorProto.FLOAT, (1, "rows", "columns", 3))
        ends = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self._nodes, "yolo", [image], ends, self._constants)
        opsets = [helper.make_opsetid("", 17)]
        return helper.make_model_gen_version(graph, opset_imports=opsets).SerializeToString()
