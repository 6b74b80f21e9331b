"""Anchor-based YOLOv5 the plain way: Ultralytics' blocks, whole maps and autograd.

It shares no code with seewhy. The tests must agree with it, and the benchmarks race it.
"""

from pathlib import Path

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from seewhy.detection.models.ultralytics_blocks import block, conv


class _Empty(nn.Module):
    pass


class PlainYolov5(nn.Module):
    """Normalisation is folded and the weights are frozen, as a careful user would have them."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        layers = [nn.Sequential, nn.ModuleList, nn.Conv2d, nn.BatchNorm2d, nn.SiLU]
        blocks = [conv.Conv, conv.Concat, block.C3, block.Bottleneck, block.SPPF]
        allowed = [*layers, nn.Upsample, nn.MaxPool2d]
        allowed += [(kind, f"models.common.{kind.__name__}") for kind in blocks]
        allowed += [(_Empty, "models.yolo.Model"), (_Empty, "models.yolo.Detect")]
        with torch.serialization.safe_globals(allowed):
            model = torch.load(path, weights_only=True)["model"].float().eval()
        for module in model.modules():
            if isinstance(module, conv.Conv):
                module.conv = fuse_conv_bn_eval(module.conv, module.bn)
                module.forward = module.forward_fuse
            if isinstance(module, nn.Upsample):
                module.recompute_scale_factor = None
        self.blocks, self.head = model.model[:-1], model.model[-1]
        self.requires_grad_(False)

    def features(self, image, trace=None):
        """Every block's output. Gradients start at block `trace`."""
        outputs, x = [], image
        for number, layer in enumerate(self.blocks):
            x = layer(x if layer.f == -1 else [outputs[source] for source in layer.f])
            if number == trace:
                x = x.detach().requires_grad_()
            outputs.append(x)
        return outputs

    def logits(self, outputs):
        """For each level, (anchors, 5 + classes, rows, columns)."""
        levels = zip(self.head.m, self.head.f, strict=True)
        return [layer(outputs[source])[0].unflatten(0, (3, -1)) for layer, source in levels]

    def forward(self, image):
        return self.logits(self.features(image))

    def objects(self, logits, min_confidence, class_ids):
        """(level, anchor, class, row, column) of each object, most confident first."""
        from torchvision.ops import batched_nms

        places, boxes, confidences = [], [], []
        for level, values in enumerate(logits):
            passing = (values[:, 4].sigmoid() > min_confidence).nonzero()
            for anchor, row, column in passing.tolist():
                p = values.detach()[anchor, :, row, column].sigmoid()
                best = int(p[5:].argmax())
                if p[4] * p[5 + best] > min_confidence and best in class_ids:
                    centre = 2 * p[:2] - 0.5 + torch.tensor((column, row))
                    half = 2 * p[2:4] ** 2 * self.head.anchors[level, anchor]
                    boxes.append(
                        torch.cat((centre - half, centre + half)) * self.head.stride[level]
                    )
                    confidences.append(p[4] * p[5 + best])
                    places.append((level, anchor, best, row, column))
        if not places:
            return []
        classes = torch.tensor([place[2] for place in places])
        kept = batched_nms(torch.stack(boxes), torch.stack(confidences), classes, 0.45)
        return [places[index] for index in kept]

    def early_maps(self, image, min_confidence, class_ids, layer=2, own_level_only=True):
        """ReLU(Σ G·A) of each object's confidence: one forward pass, one backward an object.

        YOLOv5 returns its levels joined, so a plain loop goes back through all of them.
        """
        with torch.enable_grad():
            outputs = self.features(image, trace=layer)
            logits, maps = self.logits(outputs), []
            levels = [values.flatten(2) for values in logits]
            if not own_level_only:
                levels = torch.cat(levels, 2).split([values.shape[2] for values in levels], 2)
            for level, anchor, best, row, column in self.objects(logits, min_confidence, class_ids):
                p = levels[level][anchor, :, row * logits[level].shape[3] + column].sigmoid()
                if not p.requires_grad:
                    maps.append(torch.zeros(outputs[layer].shape[2:]))
                    continue
                (gradient,) = torch.autograd.grad(
                    p[4] * p[5 + best], outputs[layer], retain_graph=True
                )
                maps.append((gradient * outputs[layer].detach()).sum(1).relu()[0])
        return maps


def as_tensor(pixels):
    return torch.tensor(pixels).permute(2, 0, 1)[None].contiguous().float() / 255
