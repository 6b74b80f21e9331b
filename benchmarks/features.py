"""Each feature as a library call, a request and a command, on an input of a given scale."""

import csv
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.load_calls import FACES, SETTINGS, STREETS, explainer, verifier
from benchmarks.report import SHARED
from seewhy.detection.audit.auditor import audit_image
from seewhy.detection.choices import CurveTest, Method
from seewhy.detection.counterfactual.blocks import counterfactuals
from seewhy.detection.faithfulness.curves import Trial
from seewhy.detection.labels.reading import read_labels
from seewhy.detection.wire import labels_message
from seewhy.files.images import read_image
from seewhy.gaze import saved
from seewhy.gaze.analysis import analyze
from seewhy.gaze.attention import SIGMA, AttentionOptions, attention_map, coarse_step, pools
from seewhy.gaze.design import arrange
from seewhy.gaze.reading.files import read_fixations
from seewhy.gaze.scoring import score
from seewhy.gaze.simulation import simulate
from seewhy.stats import scoring
from seewhy.stats.anova import anova
from seewhy.stats.correlation import correlate
from seewhy.stats.regression import regress
from seewhy.stats.trial_tables import read_keys, read_trials
from seewhy.stats.ttest import ttest
from seewhy.v1 import detection_pb2, face_pb2, gaze_pb2, jobs_pb2, stats_pb2

LABELS = SHARED / "data/driving/labels"
DETECTOR = {"model": "yolov5n"}
THREADS = ThreadPoolExecutor(SETTINGS.threads)


@dataclass(frozen=True)
class Case:
    """`call` and `job` take a client; a feature may lack either."""

    library: Callable
    command: Sequence
    call: Callable | None = None
    job: Callable | None = None


def job(service, start, request, paths):
    """From the first byte uploaded to the last result read."""

    def run(client):
        request.upload = client.upload([(path.name, path) for path in paths])
        name = client.wait(getattr(getattr(client, service), start)(request).name).name
        list(client.jobs.StreamResults(jobs_pb2.StreamResultsRequest(name=name)))
        client.delete(name)

    return run


def each(work, items):
    """The library gets as many threads as a server has."""
    return lambda: list(THREADS.map(work, items))


def copies(paths, scale, folder):
    """The same files under many names, so that ten times the input is ten times the work."""
    links = [folder / f"{number}{paths[0].suffix}" for number in range(scale * len(paths))]
    for link, path in zip(links, cycle(paths)):
        link.symlink_to(path)
    return links


def named(paths):
    return [{"name": path.name, "data": path.read_bytes()} for path in paths]


def _detect(start, command, work, paths, *arguments, call=None, **fields):
    request = getattr(detection_pb2, f"{start}Request")(detection=DETECTOR, **fields)
    return Case(
        each(lambda path: work(read_image(path)), paths),
        ["detect", command, *paths, "--model", "yolov5n", *arguments],
        call,
        job("detection", start, request, paths),
    )


def maps(scale, folder, method=Method.REMOVAL_PATH, images=(STREETS[1], STREETS[4])):
    paths, saliency = copies(images, scale, folder), {"method": f"METHOD_{method.name}"}

    def call(client):
        for start in range(0, len(paths), 10):
            request = {"images": named(paths[start : start + 10]), "saliency": saliency}
            client.detection.Explain(detection_pb2.ExplainRequest(detection=DETECTOR, **request))

    work, arguments = explainer(method).explain, ("--method", method)
    return _detect("StartExplain", "explain", work, paths, *arguments, call=call, saliency=saliency)


def faithfulness(scale, folder):
    def work(pixels):
        trial, method = Trial(explainer(None), pixels), explainer(Method.FULLGRAD_CAM)
        for values in method.explain(pixels).render(), trial.box_gaussian(), trial.random_map():
            trial.curve(values, CurveTest.DELETION, steps=20)

    options = {"saliency": [{"method": "METHOD_FULLGRAD_CAM"}], "curves": [{}], "steps": 20}
    arguments = "--method", "fullgrad-cam", "--test", "deletion", "--steps", 20
    paths = copies(STREETS[9:10], scale, folder)
    return _detect(
        "StartFaithfulness", "faithfulness", work, paths, *arguments, faithfulness=options
    )


def blocks(scale, folder):
    work, paths = partial(counterfactuals, explainer(None)), copies(STREETS[1:2], scale, folder)
    return _detect("StartCounterfactual", "counterfactual", work, paths)


def audit(scale, folder):
    source = STREETS[1]
    paths, labels = copies([source], scale, folder), read_labels(LABELS, [source], None)[source]
    copies([LABELS / f"{source.stem}.txt"], scale, folder)
    arguments = "--labels", folder, "--label-names", LABELS.parent / "classes.txt"
    sent = {path.name: labels_message(labels) for path in paths}
    work = partial(audit_image, explainer(None), labels=labels)
    return _detect("StartAudit", "audit", work, paths, *arguments, labels=sent)


def _portraits(count, folder):
    with (FACES / "pairs.csv").open() as file:
        names = [name for row in islice(csv.reader(file), 20, None) for name in row[:2]]
    return copies([FACES / name for name in list(dict.fromkeys(names))[:count]], 1, folder)


def verify_faces(scale, folder):
    paths = _portraits(2 * scale, folder)
    pairs = [
        {"image_a": a.name, "image_b": b.name} for a, b in zip(paths[::2], paths[1::2], strict=True)
    ]
    pd.DataFrame(pairs).to_csv(folder / "pairs.csv", index=False)
    return Case(
        each(lambda path: verifier(False).embed(verifier(False).look(path)), paths),
        ["face", "verify", folder / "pairs.csv"],
        lambda client: client.face.VerifyFaces(
            face_pb2.VerifyFacesRequest(images=named(paths), pairs=pairs)
        ),
        job("face", "StartVerifyFaces", face_pb2.StartVerifyFacesRequest(pairs=pairs), paths),
    )


def explain_faces(scale, folder):
    """A call is always one pair, so the scale is of the photos' pixels."""
    paths = [folder / "a.jpg", folder / "b.jpg"]
    for path, source in zip(paths, _portraits(2, folder), strict=True):
        Image.open(source).resize((round(500 * scale**0.5),) * 2).save(path)
    request = face_pb2.ExplainFacesRequest(**dict(zip("ab", named(paths), strict=True)))
    return Case(
        lambda: verifier(True).explain(*paths),
        ["face", "explain", *paths],
        lambda client: client.face.ExplainFaces(request),
    )


def concepts(scale, folder):
    paths = _portraits(scale, folder)
    return Case(
        each(lambda path: verifier(True).importances(verifier(True).outline(path)), paths),
        ["face", "concepts", *paths],
        job=job("face", "StartRankConcepts", face_pb2.StartRankConceptsRequest(), paths),
    )


def _eyes(folder, participants, stimuli, name="eyes.csv"):
    table = simulate(participants=participants, stimuli=stimuli, seed=9).table
    table.drop(columns="strategy").to_csv(folder / name, index=False)
    return [folder / name]


def _gaze(command, work, paths, *arguments, call=None, **fields):
    start = f"Start{command.title()}"
    return Case(
        lambda: work(read_fixations(paths)),
        ["gaze", command, *paths, *arguments],
        call,
        job("gaze", start, getattr(gaze_pb2, f"{start}Request")(**fields), paths),
    )


def read_gaze(scale, folder):
    return _gaze("read", lambda fixations: fixations, _eyes(folder, 50 * scale, 20))


def analyze_gaze(scale, folder):
    paths, options = _eyes(folder, 12, scale), {"grouping": {}}
    request = gaze_pb2.AnalyzeRequest(files=named(paths), options=options)
    return _gaze(
        "analyze",
        lambda fixations: analyze(arrange(fixations), threads=SETTINGS.threads),
        paths,
        call=lambda client: client.gaze.Analyze(request),
        options=options,
    )


def score_gaze(scale, folder):
    study = arrange(read_fixations(_eyes(folder, 8, 8, "known.csv")))
    groups = saved.saved_groups(study, analyze(study).groups.clustering)
    saved.save(folder / "groups.json", groups)
    paths, options = _eyes(folder, 100 * scale, 8), {"groups": groups}
    request = gaze_pb2.ScoreRequest(files=named(paths), options=options)
    return _gaze(
        "score",
        lambda fixations: score(arrange(fixations), saved.groups_from(groups)),
        paths,
        *("--groups", folder / "groups.json"),
        call=lambda client: client.gaze.Score(request),
        options=options,
    )


def attention(scale, folder):
    def work(fixations):
        for pool in pools(fixations, AttentionOptions()):
            attention_map(pool.points, pool.size, step=coarse_step(pool.size, SIGMA))

    return _gaze("attention", work, _eyes(folder, 100, 8 * scale))


def _statistic(command, method, work, scale, folder, times=1, **options):
    person, time = np.divmod(np.arange(100_000 * scale), times)
    x, y, z = np.random.default_rng(9).normal(size=(3, len(time))).round(4)
    columns = {"id": person, "group": person % 2, "time": time, "x": x, "y": y, "z": z}
    pd.DataFrame(columns).to_csv(path := folder / "table.csv", index=False)
    texts = {
        key: value if isinstance(value, str) else ",".join(value) for key, value in options.items()
    }
    kind = getattr(stats_pb2, f"{method}Request")
    return Case(
        lambda: work(path, **options),
        ["stats", command, path, *(f"--{key}={text}" for key, text in texts.items())],
        lambda client: getattr(client.stats, method)(
            kind(table={"file": path.read_bytes()}, options=options)
        ),
    )


def score_clicks(scale, folder):
    random, image = np.random.default_rng(9), np.arange(160).repeat(5)
    x, y = random.integers(0, 900, (2, len(image)))
    boxes = {"outcome": random.choice(["hit", "miss"], len(image)), "x1": x, "y1": y}
    pd.DataFrame({"image": image, **boxes, "x2": x + 90, "y2": y + 90}).to_csv(
        keys := folder / "keys.csv", index=False
    )
    person, place = np.divmod(np.arange(len(image) * 10 * scale), len(image))
    x, y = random.integers(0, 990, (2, len(person)))
    clicks = {"participant": person, "task": "detection", "image": image[place], "x": x, "y": y}
    pd.DataFrame(clicks).to_csv(trials := folder / "trials.csv", index=False)
    request = stats_pb2.ScoreTrialsRequest(
        key_table={"file": keys.read_bytes()}, trial_table={"file": trials.read_bytes()}
    )
    return Case(
        lambda: scoring.score(read_keys(keys), read_trials(trials)),
        ["stats", "score", trials, "--keys", keys],
        lambda client: client.stats.ScoreTrials(request),
    )


_MIXED = {"dv": "y", "subject": "id", "between": ["group"], "within": ["time"]}
FEATURES = {
    "detect explain": maps,
    "detect explain, FullGrad-CAM++": partial(
        maps, method=Method.FULLGRAD_CAM_PLUS_PLUS, images=STREETS[9:15]
    ),
    "detect faithfulness": faithfulness,
    "detect counterfactual": blocks,
    "detect audit": audit,
    "face verify": verify_faces,
    "face explain": explain_faces,
    "face concepts": concepts,
    "gaze read": read_gaze,
    "gaze analyze": analyze_gaze,
    "gaze score": score_gaze,
    "gaze attention": attention,
    "stats anova": partial(_statistic, "anova", "Anova", anova, times=4, **_MIXED),
    "stats ttest": partial(_statistic, "ttest", "CompareMeans", ttest, dv="y", group="group"),
    "stats regress": partial(
        _statistic, "regress", "Regress", regress, dv="y", predictors=["x", "z"]
    ),
    "stats correlate": partial(
        _statistic, "correlate", "Correlate", correlate, columns=["x", "y", "z"]
    ),
    "stats score": score_clicks,
}
