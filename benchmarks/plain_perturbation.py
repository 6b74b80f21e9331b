"""Deletion curves, counterfactual blocks and D-RISE the plain way: a forward pass an image."""

import cv2
import numpy as np
import torch
from smqtk_detection import DetectImageObjects
from smqtk_image_io.bbox import AxisAlignedBoundingBox
from torchvision.ops import batched_nms, box_iou

from benchmarks.plain_yolov5 import PlainYolov5, as_tensor


class PlainDetector:
    """From an image to its boxes, class numbers and confidences."""

    def __init__(self, path, size, class_ids):
        self.model, self.size, self.class_ids = PlainYolov5(path), size, torch.tensor(class_ids)

    @torch.inference_mode()
    def __call__(self, pixels, min_confidence, nms_iou=0.45):
        shape = np.array(pixels.shape[1::-1])
        resized = (shape * self.size / shape.max()).round().astype(int)
        padding = -resized % 32
        (left, top), (right, bottom) = padding // 2, padding - padding // 2
        small, grey = cv2.resize(pixels, resized), (114, 114, 114)
        padded = cv2.copyMakeBorder(small, top, bottom, left, right, 0, value=grey)

        boxes, scores, head = [], [], self.model.head
        for level, logits in enumerate(self.model(as_tensor(padded))):
            anchor, row, column = (logits[:, 4].sigmoid() > min_confidence).nonzero().T
            p = logits[anchor, :, row, column].sigmoid()
            centre = 2 * p[:, :2] - 0.5 + torch.stack((column, row), 1)
            half = 2 * p[:, 2:4] ** 2 * head.anchors[level, anchor]
            boxes.append(torch.cat((centre - half, centre + half), 1) * head.stride[level])
            scores.append(p[:, 4:5] * p[:, 5:])
        confidences, classes = torch.cat(scores).max(1)
        wanted = (confidences > min_confidence) & torch.isin(classes, self.class_ids)
        boxes, classes, confidences = torch.cat(boxes)[wanted], classes[wanted], confidences[wanted]
        kept = batched_nms(boxes, confidences, classes, nms_iou)
        placed = (boxes[kept].numpy() - (left, top) * 2) * np.tile(shape / resized, 2)
        return placed.clip(0, np.tile(shape, 2)), classes[kept].numpy(), confidences[kept].numpy()


def survivors(detect, pixels, targets):
    """Each target's confidence, or 0."""
    boxes, _, confidences = detect(pixels)
    overlaps = box_iou(torch.tensor(targets), torch.tensor(boxes)).numpy()
    return ((overlaps > 0.5) * confidences).max(1, initial=0)


def deletion_curve(detect, pixels, values, fill, targets, steps):
    order = np.argsort(-values, axis=None)
    budget = int((targets[:, 2:] - targets[:, :2]).prod(1).sum())
    changed, curve, done = pixels.copy(), [], 0
    for step in range(steps):
        batch, done = order[done : step * budget // steps], step * budget // steps
        changed.reshape(-1, 3)[batch] = fill.reshape(-1, 3)[batch]
        curve.append(survivors(detect, changed, targets).mean())
    return np.array(curve)


class XaitkDetector(DetectImageObjects):
    """The plain detector as xaitk-saliency wants it, with a one-hot score for each candidate."""

    def __init__(self, detect, class_ids):
        self.detect, self.class_ids = detect, class_ids

    def detect_objects(self, images):
        for image in images:
            yield [
                (
                    AxisAlignedBoundingBox(box[:2], box[2:]),
                    {each: float(score) * (each == kind) for each in self.class_ids},
                )
                for box, kind, score in zip(*self.detect(image), strict=True)
            ]

    def get_config(self):
        return {}
