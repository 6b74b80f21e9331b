"""The calls of the load test, each with the same work done by the library."""

import csv
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from io import BytesIO

import numpy as np
import pandas as pd

from benchmarks.report import SHARED
from seewhy.detection.choices import Method
from seewhy.detection.explainer import Explainer
from seewhy.detection.options import Options
from seewhy.face.verifier import Verifier
from seewhy.files.images import decode_image
from seewhy.gaze.analysis import analyze
from seewhy.gaze.design import arrange
from seewhy.gaze.fitting import ModelOptions
from seewhy.gaze.individual import FitOptions
from seewhy.gaze.reading.files import read_fixations
from seewhy.gaze.simulation import simulate
from seewhy.settings import Settings
from seewhy.stats.anova import anova
from seewhy.stats.data import Source
from seewhy.v1 import detection_pb2, face_pb2, gaze_pb2, stats_pb2

SETTINGS = Settings(model_dir=SHARED / "models")
STREETS = sorted(SHARED.glob("data/driving/images/*"))
FACES = SHARED / "data/faces"
DETECTOR = {"model": "yolov5n"}
DESIGN = {"dv": "score", "subject": "id", "between": ["group"], "within": ["time"]}
PATIENCE = {"timeout": 300}
QUICK_MAP = Method.FULLGRAD_CAM_PLUS_PLUS
explainer = cache(lambda method: Explainer(Options(**DETECTOR, method=method), SETTINGS))
verifier = cache(lambda outlines: Verifier(settings=SETTINGS, outlines=outlines))


@dataclass(frozen=True, eq=False)
class Call:
    """`ask` gets a client's answer, and `figures` picks from it what `library` returns."""

    what: str
    ask: Callable
    figures: Callable
    library: Callable


def explain_request(number, method):
    return detection_pb2.ExplainRequest(
        images=[{"data": STREETS[number].read_bytes()}],
        detection=DETECTOR,
        saliency={"method": f"METHOD_{method.name}"} if method else {},
    )


def _street(what, ask, image, work):
    def library():
        return [found.confidence for found in work(decode_image("", image, SETTINGS)).objects]

    def figures(answer):
        return [found.confidence for found in answer.images[0].objects]

    return Call(what, ask, figures, library)


def detect(number):
    request = detection_pb2.DetectRequest(
        images=[{"data": STREETS[number].read_bytes()}], detection=DETECTOR
    )
    return _street(
        "`Detect`, a street scene",
        lambda client: client.detection.Detect(request, **PATIENCE),
        request.images[0].data,
        explainer(None).detect,
    )


def explain(number, method=None):
    request = explain_request(number, method)
    return _street(
        f"`Explain`, a scene, by {f'`{method}`' if method else 'the default map'}",
        lambda client: client.detection.Explain(request, **PATIENCE),
        request.images[0].data,
        explainer(method).explain,
    )


def job(number, method):
    asked = explain_request(number, method)
    image, options = asked.images[0].data, {"detection": DETECTOR, "saliency": asked.saliency}

    def ask(client):
        upload = client.upload([("street", image)])
        request = detection_pb2.StartExplainRequest(upload=upload, **options)
        name = client.wait(client.detection.StartExplain(request).name).name
        results = list(client.results(name, detection_pb2.ImageResult))
        client.delete(name)
        return detection_pb2.ExplainResponse(images=results)

    return _street("A job of one scene, upload to delete", ask, image, explainer(method).explain)


def _pair(number):
    with (FACES / "pairs.csv").open() as file:
        names = list(csv.reader(file))[1 + number][:2]
    return [{"name": name, "data": (FACES / name).read_bytes()} for name in names]


def verify_faces(number):
    a, b = _pair(number)
    pairs = [{"image_a": a["name"], "image_b": b["name"]}]
    request = face_pb2.VerifyFacesRequest(images=[a, b], pairs=pairs)
    return Call(
        "`VerifyFaces`, a pair",
        lambda client: client.face.VerifyFaces(request, **PATIENCE),
        lambda answer: [answer.pairs[0].score],
        lambda: [verifier(False).verify(a["data"], b["data"]).score],
    )


def explain_faces(number):
    a, b = _pair(number)
    request = face_pb2.ExplainFacesRequest(a=a, b=b)
    return Call(
        "`ExplainFaces`, a pair",
        lambda client: client.face.ExplainFaces(request, **PATIENCE),
        lambda answer: [answer.score],
        lambda: [verifier(True).explain(a["data"], b["data"]).verdict.score],
    )


def gaze(number):
    data = simulate(participants=8, stimuli=2, seed=number).table.to_csv(index=False).encode()
    options = {"fit": {"states": {"first": 1, "last": 3}, "restarts": 20}}
    request = gaze_pb2.AnalyzeRequest(files=[{"name": "eyes.csv", "data": data}], options=options)

    def library():
        study = arrange(read_fixations([("eyes.csv", partial(BytesIO, data))]))
        found = analyze(study, ModelOptions(FitOptions(range(1, 4), 20)), None)
        return found.summary.entropies[:, 0]

    return Call(
        "`Analyze`, 320 simulated fixations",
        lambda client: client.gaze.Analyze(request, **PATIENCE),
        lambda answer: [person.entropy for person in answer.participants],
        library,
    )


def anova_request(number):
    person, time = np.divmod(np.arange(400), 2)
    score = np.random.default_rng(number).normal(time)
    table = pd.DataFrame({"id": person, "group": person % 2, "time": time, "score": score})
    data = table.to_csv(index=False).encode()
    return stats_pb2.AnovaRequest(table={"name": "scores.csv", "file": data}, options=DESIGN)


def statistics(number):
    request = anova_request(number)
    return Call(
        "`Anova`, 400 simulated rows",
        lambda client: client.stats.Anova(request, **PATIENCE),
        lambda answer: [effect.f for effect in answer.effects],
        lambda: [effect.f for effect in anova(Source(request.table.file), **DESIGN).effects],
    )


def mixed(number, method):
    """One call of each kind. `number` picks their data."""
    maps = explain(number, method), job(number, method)
    return detect(number), *maps, verify_faces(number), gaze(number), statistics(number)


#: The makers of the calls in the sizing table.
PRICED = detect, partial(explain, method=QUICK_MAP), explain
PRICED += verify_faces, explain_faces, gaze, statistics
