"""Every job that runs a model, on CUDA against the CPU: the time, and whether the results agree."""

import numpy as np
import torch

from benchmarks.report import SHARED, is_short, race, row
from seewhy.detection.audit.auditor import audit_image
from seewhy.detection.choices import Method
from seewhy.detection.counterfactual.blocks import counterfactuals
from seewhy.detection.explainer import Explainer
from seewhy.detection.faithfulness.curves import Trial
from seewhy.detection.labels.reading import read_labels
from seewhy.detection.options import Options
from seewhy.face.choices import Variant
from seewhy.face.verifier import Verifier
from seewhy.files.images import read_image
from seewhy.settings import Settings

MODELS = SHARED / "models"
VEHICLES = ["car", "bus", "truck"]


def detection_jobs(settings, path):
    explainer = Explainer(Options("yolov5n", VEHICLES, pools=[VEHICLES]), settings)
    pixels, labels = read_image(path), read_labels(SHARED / "data/driving/labels", [path], None)
    order = np.random.default_rng(0).random(pixels.shape[:2], np.float32)

    def explained(**options):
        return lambda: explainer.varied(**options).explain(pixels).map.values

    return {
        "Detect": lambda: [item.confidence for item in explainer.detect(pixels).objects],
        "FullGrad-CAM++": explained(method=Method.FULLGRAD_CAM_PLUS_PLUS),
        "Default map": explained(),
        "D-RISE, 200 masks": explained(method=Method.D_RISE, mask_count=200),
        "100 deletion steps": lambda: Trial(explainer, pixels).curve(order).confidences,
        "Counterfactual blocks": lambda: [
            block.confidence for hit in counterfactuals(explainer, pixels) for block in hit.blocks
        ],
        "Audit": lambda: [
            item.miss.remedy.size for item in audit_image(explainer, pixels, labels[path]).objects
        ],
    }


def face_jobs(settings, a, b):
    verifier = Verifier(settings=settings, outlines=False)
    return {
        "Embed two faces": lambda: verifier.verify(a, b).score,
        "Explain a pair": lambda: [*verifier.explain(a, b).values(Variant.SHAPLEY).values()],
        "Rank a face's regions": lambda: [*verifier.importances(a).values()],
    }


def compare(make_jobs, *inputs):
    on_cpu, on_cuda = (
        make_jobs(Settings(model_dir=MODELS, device=device), *inputs) for device in ("cpu", "cuda")
    )
    for name, job in on_cuda.items():
        times, result = race(3, cpu=on_cpu[name], cuda=job), job()
        row(f"{name}, on CUDA", 1000 * times["cuda"], "ms")
        row("  the CPU over it", times["cpu"] / times["cuda"], "×", at_least=1)
        for what, other, most in (("the CPU", on_cpu[name], 1e-3), ("another run", job, 0)):
            difference = np.abs(np.subtract(result, other())).max()
            row(f"  largest difference from {what}", difference, at_most=most)


def main():
    is_short()
    if not torch.cuda.is_available():
        print("skipped: this benchmark needs a GPU")
        return
    print(f"{torch.cuda.get_device_name()}, {Settings().threads} threads")
    compare(detection_jobs, SHARED / "data/driving/images/hag_23.jpg")
    outline = Verifier(settings=Settings(model_dir=MODELS)).outline
    compare(face_jobs, *map(outline, sorted(SHARED.glob("data/faces/Abdullah_Gul/*"))[:2]))


if __name__ == "__main__":
    main()
