"""Saliency against pytorch-grad-cam and against plain PyTorch, on the same weights and threads."""

from functools import partial

import numpy as np
import torch
from pytorch_grad_cam import LayerCAM

from benchmarks.plain_yolov5 import PlainYolov5, as_tensor
from benchmarks.report import SHARED, is_short, race, row
from seewhy.detection.choices import Method
from seewhy.detection.explainer import Explainer
from seewhy.detection.letterbox import Letterbox
from seewhy.detection.options import Options
from seewhy.files.images import read_image
from seewhy.settings import Settings

WEIGHTS = SHARED / "models/yolov5n.pt"
VEHICLES, VEHICLE_IDS, CONFIDENCE = ["car", "bus", "truck"], (2, 5, 7), 0.25


class Batched(torch.nn.Module):
    """pytorch-grad-cam wants one output an image."""

    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, image):
        return [self.model(image)]


def grad_cam_maps(model, image):
    """FullGrad-CAM++ is the formula that pytorch-grad-cam calls LayerCAM."""
    with torch.no_grad():
        objects = model.objects(model(image), CONFIDENCE, VEHICLE_IDS)
    maps = []
    for level, anchor, best, y, x in objects:

        def score(logits, level=level, place=(anchor, 5 + best, y, x)):
            return logits[level][place].sigmoid()

        with LayerCAM(Batched(model), [model.blocks[model.head.f[level]]]) as cam:
            maps.append(cam(image, [score])[0])
    return maps


def compare(images, threads, repeats):
    settings = Settings(model_dir=WEIGHTS.parent, threads=threads, device="cpu")
    default = Explainer(Options("yolov5n", VEHICLES, CONFIDENCE), settings)
    early = default.varied(method=Method.FULLGRAD_CAM)
    published = Explainer(
        Options("yolov5n", VEHICLES, CONFIDENCE, method=Method.FULLGRAD_CAM_PLUS_PLUS), settings
    )
    plain, trainable = PlainYolov5(WEIGHTS), PlainYolov5(WEIGHTS).requires_grad_()
    # With only the head's inputs trainable, its backward passes end sooner.
    pruned = PlainYolov5(WEIGHTS)
    for block in pruned.head.f:
        pruned.blocks[block].cv3.requires_grad_()

    early_maps = partial(plain.early_maps, min_confidence=CONFIDENCE, class_ids=VEHICLE_IDS)
    totals, differences = {}, {"published": 0.0, "early": 0.0}
    for pixels in images:
        letterbox = Letterbox.fit(*pixels.shape[1::-1], 640, default.plan.model.traits)
        image = as_tensor(letterbox.apply(pixels))

        def whole(maps, letterbox=letterbox):
            return letterbox.without_padding(letterbox.mean_map([*map(np.asarray, maps)])).values

        rivals = {
            "published": lambda pixels=pixels: published.explain(pixels).map.values,
            "default": lambda pixels=pixels: default.explain(pixels).map.values,
            "early": lambda pixels=pixels: early.explain(pixels).map.values,
            "forward": lambda image=image: plain(image),
            "grad_cam": lambda image=image: whole(grad_cam_maps(trainable, image)),
            "pruned": lambda image=image: whole(grad_cam_maps(pruned, image)),
            "loop": lambda image=image: whole(early_maps(image, own_level_only=False)),
            "tuned": lambda image=image: whole(early_maps(image, own_level_only=True)),
        }
        torch.set_num_threads(threads)
        for ours, theirs in (("published", "grad_cam"), ("early", "loop")):
            difference = np.abs(rivals[ours]() - rivals[theirs]()).max()
            differences[ours] = max(differences[ours], difference)
        for name, seconds in race(repeats, **rivals).items():
            totals[name] = totals.get(name, 0) + 1000 * seconds / len(images)

    print(f"\n{threads} thread(s), one image at a time")
    row("FullGrad-CAM++, all objects", totals["published"], "ms")
    row("  pytorch-grad-cam over it", totals["grad_cam"] / totals["published"], "×", at_least=15)
    row("  the same with its backbone frozen", totals["pruned"] / totals["published"], "×")
    row("  over one plain forward pass", totals["published"] / totals["forward"], "×", at_most=1.5)
    row("  largest difference in a map", differences["published"], at_most=1e-3)
    row("FullGrad-CAM at the early block, all objects", totals["early"], "ms")
    row("  one backward an object over it", totals["loop"] / totals["early"], "×", at_least=2)
    row(
        "  the same through its own level only",
        totals["tuned"] / totals["early"],
        "×",
        at_least=2,
    )
    row("  largest difference in a map", differences["early"], at_most=1e-3)
    row("Default map, all objects", totals["default"], "ms")
    row("  over one backward an object", totals["default"] / totals["loop"], "×", at_most=4)


def main():
    short = is_short()
    settings = Settings(model_dir=WEIGHTS.parent, device="cpu")
    counter = Explainer(Options("yolov5n", VEHICLES, CONFIDENCE), settings)
    images = map(read_image, sorted(SHARED.glob("data/driving/images/*")))
    crowded = [(pixels, n) for pixels in images if (n := len(counter.detect(pixels).objects)) >= 5]
    crowded = crowded[:1] if short else crowded[::4]
    vehicles = np.mean([count for _, count in crowded])
    print(f"yolov5n, size 640, {len(crowded)} images with {vehicles:.1f} vehicles on average")
    for threads in sorted({1, settings.threads}):
        compare([pixels for pixels, _ in crowded], threads, repeats=1 if short else 2)


if __name__ == "__main__":
    main()
