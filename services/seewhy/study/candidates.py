"""Sizes each image for the study, and asks what the detector does on exactly that picture."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from pathlib import Path

import numpy as np
from PIL import Image

from seewhy.client import Client
from seewhy.detection.labels.types import Labels
from seewhy.detection.wire import labels_message
from seewhy.errors import InvalidInputError
from seewhy.files.images import read_image
from seewhy.map_messages import corners_of
from seewhy.numerics.boxes import iou
from seewhy.study import pictures
from seewhy.study.folder import Boxes, Corners
from seewhy.v1 import detection_pb2 as pb

_IN_A_CALL = 8
_Outcome = pb.DetectedObject


@dataclass(frozen=True)
class Candidate:
    """It keeps no picture, since a pool may have thousands. `Pool.picture` makes it again."""

    path: Path
    size: tuple[int, int]
    labels: pb.Labels
    boxes: Boxes


@dataclass
class Pool:
    client: Client
    labelled: Mapping[Path, Labels]
    detection: pb.DetectionOptions
    size: tuple[int, int]
    faults: list[str] = field(default_factory=list)
    copies: list[str] = field(default_factory=list)

    def candidates(self, seed: int) -> Iterator[Candidate]:
        """In a random order, so that the first few are a fair draw."""
        paths, seen = list(self.labelled), dict[bytes, Path]()
        paths = [paths[n] for n in np.random.default_rng(seed).permutation(len(paths))]
        with ThreadPoolExecutor(self.client.settings.threads) as threads:
            for start in range(0, len(paths), _IN_A_CALL):
                some, fresh = paths[start : start + _IN_A_CALL], {}
                for path, image in zip(some, threads.map(self._request, some), strict=True):
                    if isinstance(image, str):
                        self.faults.append(image)
                    elif (first := seen.setdefault(sha256(image.data).digest(), path)) != path:
                        self.copies.append(f"{path} is a copy of {first}")
                    else:
                        fresh[path] = image
                yield from self._detected(fresh) if fresh else ()

    def picture(self, path: Path) -> bytes:
        return self._sized(path)[0]

    def _sized(self, path: Path) -> tuple[bytes, Labels]:
        photo = Image.fromarray(read_image(path, self.client.settings))
        picture = pictures.fitted(photo, self.size)
        try:
            boxes = self.labelled[path].in_pixels(*photo.size).boxes
            labels = Labels(boxes, self.labelled[path].classes, size=photo.size)
            return pictures.jpeg(picture), labels.in_pixels(*picture.size)
        except InvalidInputError as cause:
            raise InvalidInputError(f"{path}: {cause}") from None

    def _request(self, path: Path) -> pb.Image | str:
        try:
            data, labels = self._sized(path)
        except InvalidInputError as fault:
            return str(fault)
        name = str(path).encode(errors="backslashreplace").decode()
        return pb.Image(name=name, data=data, labels=labels_message(labels))

    def _detected(self, images: dict[Path, pb.Image]) -> Iterator[Candidate]:
        request = pb.DetectRequest(images=images.values(), detection=self.detection)
        results = self.client.detection.Detect(request).images
        for (path, image), result in zip(images.items(), results, strict=True):
            if result.HasField("error"):
                self.faults.append(result.error.message)
            else:
                # A copy, since a part of a message keeps the whole in memory.
                labels = pb.Labels.FromString(image.labels.SerializeToString())
                size = result.width, result.height
                yield Candidate(path, size, labels, answer_key(result, labels))


def answer_key(result: pb.ImageResult, labels: pb.Labels) -> Boxes:
    tidy = partial(within, width=result.width, height=result.height)

    def boxes(outcome: int) -> list[Corners]:
        return [tidy(corners_of(item.box)) for item in result.objects if item.outcome == outcome]

    truths = [corners_of(label.box) for label in labels.boxes if not label.ignore]
    hits = []
    for item in result.objects:
        if item.outcome == _Outcome.OUTCOME_HIT:
            # The service gives a hit's overlap with its label, and that singles the label out.
            overlaps = iou(np.array([corners_of(item.box)]), np.array(truths))[0]
            hits.append(tidy(truths.pop(int(abs(overlaps - item.iou).argmin()))))
    regions = [tidy(corners_of(label.box)) for label in labels.boxes if label.ignore]
    return Boxes(
        hits=hits,
        found=boxes(_Outcome.OUTCOME_HIT),
        misses=boxes(_Outcome.OUTCOME_MISS),
        false_alarms=boxes(_Outcome.OUTCOME_FALSE_ALARM),
        ignored=regions + boxes(_Outcome.OUTCOME_IGNORED),
    )


def within(box: Corners, width: int, height: int) -> Corners:
    x1, y1, x2, y2 = np.clip(box, 0, [width, height] * 2).round(2).tolist()
    return x1, y1, x2, y2
