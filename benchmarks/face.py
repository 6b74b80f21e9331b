"""The face service against the method written plainly, in one run and on the same threads."""

import time

import numpy as np
import torch

from benchmarks.plain_face import PlainMethod
from benchmarks.report import SHARED, is_short, peak_gigabytes, row, seconds
from seewhy.face.options import ExplainOptions, RankingOptions
from seewhy.face.pairs_file import read_pairs
from seewhy.face.verifier import Verifier
from seewhy.settings import Settings
from seewhy.stack import embedded
from seewhy.v1.face_options_pb2 import FaceImage
from seewhy.v1.face_pb2 import ExplainFacesRequest

FACES = SHARED / "data/faces"
PHOTOS = sorted(FACES.glob("*/*.jpg"))


def removal(verifier: Verifier, plain: PlainMethod, pair_count: int) -> None:
    """From outlined crops to the three maps."""
    ours = theirs = difference = 0.0
    for pair in read_pairs(FACES / "pairs.csv", verifier.settings)[::225][:pair_count]:
        a, b = (verifier.outline(FACES / name) for name in (pair.image_a, pair.image_b))
        start = time.perf_counter()
        explanation = verifier.explain(a, b, ExplainOptions(published_only=True))
        middle, query = time.perf_counter(), explanation.query
        maps = plain.maps(a.outlined, b.outlined, query.visible + query.passed_over, query.selected)
        ours, theirs = ours + middle - start, theirs + time.perf_counter() - middle
        for variant, values in maps.items():
            gaps = np.subtract(explanation.findings.values[variant], [*values.values()])
            difference = max(difference, np.abs(gaps).max())
    row("S0 + S1, plain, a pair", theirs / pair_count, "s")
    row("S0 + S1, seewhy, a pair", ours / pair_count, "s")
    row("S0 + S1, speed-up", theirs / ours, "×", at_least=6)
    row("S0 + S1, largest difference in a map", difference, at_most=1e-4)


def ranking(verifier: Verifier, plain: PlainMethod, short: bool) -> None:
    import shap  # noqa: F401 (its import is no part of the baseline's time)

    photo, found = verifier.outline(PHOTOS[0]), {}
    options = RankingOptions(samples=64) if short else RankingOptions()
    ours = seconds(lambda: found.update(verifier.importances(photo, options)))
    row(f"ranking, seewhy, {options.samples} samples, a photo", ours, "s")
    equal = seconds(lambda: plain.importances(photo.outlined, 13, options.samples))
    row(f"ranking, KernelExplainer, {options.samples} samples", equal, "s")
    row("ranking, speed-up at equal samples", equal / ours, "×", at_least=4)
    if short:
        return
    start = time.perf_counter()
    theirs = plain.importances(photo.outlined, 13, "auto")
    default = time.perf_counter() - start
    row("ranking, KernelExplainer, its default 2,074 samples", default, "s")
    row("ranking, speed-up over its default", default / ours, "×", at_least=40)
    best = [{*np.argsort(values)[-8:]} for values in (theirs, [*found.values()])]
    row("ranking, regions that both put in the top eight", len(best[0] & best[1]), at_least=8)


def calls(verifier: Verifier) -> None:
    a, b = PHOTOS[8:10]
    row("library, verify two photos", seconds(lambda: verifier.verify(a, b)), "s")
    row("library, explain with defaults", seconds(lambda: verifier.explain(a, b)), "s")
    request = ExplainFacesRequest(
        a=FaceImage(data=a.read_bytes()), b=FaceImage(data=b.read_bytes())
    )
    with embedded(["face"], verifier.settings) as client:
        row("gRPC, explain with defaults", seconds(lambda: client.face.ExplainFaces(request)), "s")


def command(what: str, *arguments: object) -> None:
    start, peak = time.perf_counter(), peak_gigabytes("face", *arguments)
    row(f"command, {what}", time.perf_counter() - start, "s")
    row("  its peak memory", peak, "GB", at_most=1.5)


def main() -> None:
    short = is_short()
    settings = Settings(model_dir=SHARED / "models", device="cpu")
    torch.set_num_threads(settings.threads)
    print(f"{settings.threads} threads, float32")
    verifier = Verifier(settings=settings)
    plain = PlainMethod(SHARED / "models/facenet-casia-webface.safetensors")
    warming = verifier.outline(PHOTOS[-1])
    verifier.one_sided(warming, warming)
    plain.embed(warming.outlined)
    removal(verifier, plain, 1 if short else 4)
    ranking(verifier, plain, short)
    if not short:
        calls(verifier)
        command("explain", "explain", *PHOTOS[8:10])
        command("concepts of 6 photos", "concepts", *PHOTOS[:24:4])
        command("verify 900 pairs of 300 photos", "verify", FACES / "pairs.csv")


if __name__ == "__main__":
    main()
