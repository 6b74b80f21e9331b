"""The faithfulness job: fit HAG-XAI if asked, score each map of each image, and collect."""

import json
from dataclasses import asdict
from functools import cached_property, partial
from typing import Any

import numpy as np
from google.rpc.status_pb2 import Status
from numpy.typing import NDArray

from seewhy.detection.batch import Picture
from seewhy.detection.faithfulness import fitting
from seewhy.detection.faithfulness.curves import Trial
from seewhy.detection.faithfulness.order import image_indices, map_names, test_and_budget
from seewhy.detection.faithfulness.summary import summarise
from seewhy.detection.faithfulness.supplied import decode_map, fitted_to, plausibility
from seewhy.detection.queued import Worker, groups
from seewhy.detection.types import Floats
from seewhy.detection.wire import BOX_GAUSSIAN, RANDOM
from seewhy.errors import InvalidInputError
from seewhy.jobs.job import Job, pack_results
from seewhy.jobs.kind import JobKind, Stage
from seewhy.settings import Settings
from seewhy.v1 import detection_pb2 as pb

NAME = "detection.faithfulness"
_COMPARING, _FITTING, _SCORING = range(3)


def kind(settings: Settings) -> JobKind:
    work = partial(_Work, settings)
    stages = [
        Stage(
            "comparing", lambda job: work(job).fitted_count, lambda job, n: work(job).compare(n), 1
        ),
        Stage(
            "fitting", lambda job: min(work(job).fitted_count, 1), lambda job, _: work(job).fit(), 0
        ),
        Stage("scoring", lambda job: work(job).score_count, lambda job, n: work(job).score(n), 50),
        Stage(
            "collecting", lambda job: len(work(job).groups), lambda job, n: work(job).collect(n), 1
        ),
    ]
    return JobKind(NAME, stages, lambda job: work(job).reduce())


class _Work:
    def __init__(self, settings: Settings, job: Job) -> None:
        order = job.request(pb.FaithfulnessJob)
        self._job, self._outline, self._sets = job, order.outline, order.map_sets
        self._worker = Worker(settings, job, order.outline, order.labels)
        self._options = order.outline.faithfulness
        self._attention = next((each for each in self._sets if each.is_attention), pb.MapSet())
        self._names = map_names(self._options, self._sets)
        self._images = image_indices([file.name for file in self._worker.files], self._sets)
        self.fitted_count = len(self._images) * self._options.fit_hag_xai
        self.score_count = len(self._images) * len(self._names)
        self.groups = groups(len(self._images))

    def compare(self, image: int) -> bytes:
        def losses(picture: Picture) -> Floats | None:
            attention = self._supplied(self._attention, picture.name, picture.pixels.shape[:2])
            if attention is None:
                return None
            return fitting.image_losses(self._worker.explainer(), picture.pixels, attention)

        # Scoring meets the same faults, and reports them.
        table = self._worker.attempt(self._images[image], losses)
        return table.tobytes() if isinstance(table, np.ndarray) else b""

    def fit(self) -> bytes:
        outputs = enumerate(self._job.outputs(_COMPARING))
        whole, held_out = fitting.fit(
            (str(n), np.frombuffer(o, np.float32)) for n, o in outputs if o
        )
        return json.dumps({"all": whole} | held_out, default=asdict).encode()

    def score(self, shard: int) -> bytes:
        image, number = divmod(shard, len(self._names))
        result = self._worker.attempt(self._images[image], partial(self._score, image, number))
        result = pb.ImageFaithfulness(error=result) if isinstance(result, Status) else result
        return result.SerializeToString()

    def collect(self, shard: int) -> bytes:
        return pack_results(map(self._collected, self.groups[shard]))

    def reduce(self) -> pb.FaithfulnessResponse:
        images = (pb.ImageFaithfulness.FromString(result.value) for result in self._job.results())
        summarise(self._outline, self._names, images)
        if self._options.fit_hag_xai:
            self._outline.hag_xai.CopyFrom(self._fit_without("all"))
        return self._outline

    def _score(self, image: int, number: int, picture: Picture) -> pb.ImageFaithfulness:
        options = self._options
        trial = Trial(
            self._worker.explainer(),
            picture.pixels,
            picture.labels,
            seed=options.seed,
            original_protocol=options.original_protocol,
        )
        result = pb.ImageFaithfulness(
            target_count=len(trial.targets), intact_confidence=trial.intact_confidence
        )
        shape = trial.pixels.shape[:2]
        attention = self._supplied(self._attention, picture.name, shape)
        if (values := self._map(image, number, picture, trial)) is None:
            return result
        values = fitted_to(values, *shape)
        score = result.maps.add(map=self._names[number], is_constant=not values.any())
        if attention is not None and score.map != self._attention.name:
            r, error = plausibility(values, attention)
            score.MergeFrom(pb.MapFaithfulness(attention_r=r, attention_rmse=error))
        if trial.intact_confidence:
            ranking = trial.rank(values)
            for each in options.curves:
                curve = trial.ranked_curve(ranking, *test_and_budget(each), options.steps)
                score.curves.add(kind=each, confidences=curve.confidences, area=curve.area)
        return result

    def _map(self, image: int, number: int, picture: Picture, trial: Trial) -> NDArray[Any] | None:
        name, ours, (height, width) = (
            self._names[number],
            self._options.saliency,
            trial.pixels.shape[:2],
        )
        if name in (RANDOM, BOX_GAUSSIAN):
            return trial.random_map() if name == RANDOM else trial.box_gaussian()
        if 0 <= number - len(ours) < len(self._sets):
            return self._supplied(self._sets[number - len(ours)], picture.name, (height, width))
        if number < len(ours):
            saliency = ours[number]
        else:
            method = pb.SaliencyOptions.METHOD_HAG_XAI
            saliency = pb.SaliencyOptions(method=method, hag_xai=self._fit_without(str(image)))
        explanation = self._worker.explainer(saliency).explain(picture.pixels)
        assert explanation.map
        return explanation.map.render(explanation.width, explanation.height, (width, height))

    def _supplied(self, maps: pb.MapSet, image: str, shape: tuple[int, ...]) -> Floats | None:
        if (name := maps.files.get(image)) is None:
            return None
        values = decode_map(name, self._worker.read(self._places[name]), self._worker.settings)
        try:
            return fitted_to(values, *shape)
        except InvalidInputError as error:
            raise InvalidInputError(f"{name}: {error}") from None

    @cached_property
    def _places(self) -> dict[str, int]:
        return {file.name: index for index, file in enumerate(self._worker.files)}

    def _fit_without(self, image: str) -> pb.HagXai:
        fits = json.loads(self._job.output(_FITTING, 0))
        return pb.HagXai(**fits.get(image, fits["all"]))

    def _collected(self, image: int) -> pb.ImageFaithfulness:
        name, count = self._worker.files[self._images[image]].name, len(self._names)
        outputs = (self._job.output(_SCORING, image * count + number) for number in range(count))
        # Messages laid end to end parse as their merger.
        merged = pb.ImageFaithfulness.FromString(b"".join(outputs))
        if merged.HasField("error"):
            # Without the whole image, the maps would be compared on different images.
            return pb.ImageFaithfulness(
                name=name, error=Status(code=merged.error.code, message=merged.error.message)
            )
        merged.name = name
        return merged
