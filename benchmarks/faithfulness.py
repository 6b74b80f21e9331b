"""Curves and blocks against a plain loop, D-RISE against xaitk-saliency, and their memory."""

import tempfile
from collections import Counter
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import torch
from xaitk_saliency.impls.gen_object_detector_blackbox_sal.drise import DRISEStack

from benchmarks.plain_perturbation import PlainDetector, XaitkDetector, deletion_curve, survivors
from benchmarks.report import SHARED, is_short, peak_gigabytes, race, row
from seewhy.detection.choices import Method
from seewhy.detection.counterfactual.blocks import counterfactuals
from seewhy.detection.explainer import Explainer
from seewhy.detection.faithfulness.curves import Trial
from seewhy.detection.options import Options
from seewhy.detection.perturbation import noise_like
from seewhy.files.images import read_image
from seewhy.map_messages import perturbed_image
from seewhy.settings import Settings

WEIGHTS, IMAGES = SHARED / "models/yolov5n.pt", sorted(SHARED.glob("data/driving/images/*"))
VEHICLES, VEHICLE_IDS, CONFIDENCE, SIZE = ["car", "bus", "truck"], [2, 5, 7], 0.4, 608
OPTIONS = Options("yolov5n", VEHICLES, CONFIDENCE, SIZE, pools=[VEHICLES])


def deletion(explainer, detect, pixels, steps):
    trial = Trial(explainer, pixels)
    # Ranks, so that no two pixels tie and both sides take the same ones.
    values = -trial.rank(explainer.explain(pixels).render()).places
    fill = noise_like(pixels, 0)
    return {
        "ours": lambda: trial.curve(values, steps=steps).confidences,
        "plain": lambda: deletion_curve(detect, pixels, values, fill, trial.targets, steps),
    }


def blocks(explainer, detect, pixels):
    targets = counterfactuals(explainer, pixels)

    def plain():
        boxes = detect(pixels)[0]
        return [
            survivors(detect, perturbed_image(pixels, block), boxes[number, None])[0]
            for number, target in enumerate(targets)
            for block in target.blocks
        ]

    def ours():
        return [
            b.confidence for target in counterfactuals(explainer, pixels) for b in target.blocks
        ]

    return {"ours": ours, "plain": plain}


def d_rise(explainer, plain, pixels, count, threads):
    # Both mask the image at the network's size, which spares xaitk-saliency most of its work.
    pixels = explainer.letterbox(pixels).apply(pixels)
    explainer = explainer.varied(method=Method.D_RISE, mask_count=count)
    detector = XaitkDetector(partial(plain, min_confidence=0.01), VEHICLE_IDS)
    stack = DRISEStack(count, 16, 0.5, 0, threads=threads - 1)

    def xaitk():
        boxes, classes, _ = plain(pixels, CONFIDENCE)
        return stack(pixels, boxes, np.equal.outer(classes, VEHICLE_IDS) * 1.0, detector)

    return {"ours": lambda: explainer.explain(pixels), "plain": xaitk}


def compare(images, threads, steps, masks):
    explainer = Explainer(
        OPTIONS, Settings(model_dir=WEIGHTS.parent, threads=threads, device="cpu")
    )
    plain = PlainDetector(WEIGHTS, SIZE, VEHICLE_IDS)
    detect = partial(plain, min_confidence=CONFIDENCE)
    torch.set_num_threads(threads)
    print(f"\n{threads} thread(s)")
    hits = sum(len(explainer.detect(pixels).objects) for pixels in images)
    for what, count, make in (
        (f"{steps} deletion steps", len(images), partial(deletion, steps=steps)),
        ("A hit's 20 blocks", hits, blocks),
    ):
        totals, difference = Counter(), 0
        for pixels in images:
            rivals = make(explainer, detect, pixels)
            answers = []
            recorded = {
                name: lambda w=work, a=answers: a.append(w()) for name, work in rivals.items()
            }
            totals.update(race(1, **recorded))
            difference = max(difference, np.abs(np.subtract(*answers[-2:])).max())
        row(what, 1000 * totals["ours"] / count, "ms")
        row("  a plain loop over it", totals["plain"] / totals["ours"], "×", at_least=3)
        row("  largest difference in a confidence", difference, at_most=1e-3)
    times = race(1, **d_rise(explainer, plain, images[0], masks, threads))
    row(f"D-RISE, {masks} masks", times["ours"], "s")
    row("  xaitk-saliency over it", times["plain"] / times["ours"], "×", at_least=2)


def memory():
    with tempfile.TemporaryDirectory() as folder:
        for number, path in enumerate(islice(cycle(IMAGES), 550)):
            Path(folder, f"{number}.jpg").symlink_to(path)
        for what, arguments in {
            "1,000 steps": ("faithfulness", IMAGES[0], "--steps", 1000, "--test", "deletion"),
            "5,000 masks": ("explain", IMAGES[0], "--method", "d-rise", "--masks", 5000),
            "550 images": ("faithfulness", folder, "--steps", 2, "--method", "fullgrad-cam++"),
        }.items():
            peak = peak_gigabytes("detect", *arguments, "--model", WEIGHTS)
            row(f"Peak memory of the command, {what}", peak, "GB", at_most=1.5)


def main():
    short, settings = is_short(), Settings(model_dir=WEIGHTS.parent, device="cpu")
    counter = Explainer(OPTIONS, settings)
    images = map(read_image, IMAGES[1:2] if short else IMAGES[1::14])
    images = [pixels for pixels in images if counter.detect(pixels).objects]
    print(f"\nyolov5n, size {SIZE}, {len(images)} images")
    for threads in {settings.threads} if short else sorted({1, settings.threads}):
        compare(images, threads, *((10, 10) if short else (100, 200)))
    if not short:
        memory()


if __name__ == "__main__":
    main()
