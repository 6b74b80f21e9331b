"""Ultralytics' real architectures with random weights, for want of their published ones."""

from importlib.metadata import distribution

import torch

from benchmarks.plain_yolov5 import as_tensor
from seewhy.files.images import read_image

PHOTO = distribution("ultralytics").locate_file("ultralytics/assets/zidane.jpg")


def untrained(name):
    from ultralytics.nn.tasks import DetectionModel

    torch.manual_seed(0)
    model = DetectionModel(f"{name}.yaml", nc=3, verbose=False)
    model.names = {0: "ant", 1: "bee", 2: "wasp"}
    # Fresh statistics let the signal die out, so they are taken from a real picture.
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1
            torch.nn.init.constant_(module.weight, 0.3)
            torch.nn.init.constant_(module.bias, 0.5)
    with torch.no_grad():
        model.train()(as_tensor(read_image(PHOTO)[:640:4, ::4]))
        head = model.model[-1]
        for branch in [*head.cv3, *getattr(head, "one2one_cv3", ())]:
            branch[-1].weight *= 3
            branch[-1].bias.zero_()
    return model.eval()
