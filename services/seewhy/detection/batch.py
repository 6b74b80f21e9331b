"""One image of a batch, from its file's bytes to its result, whether called or queued."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

from google.rpc.status_pb2 import Status

from seewhy.cancellation import checkpoint
from seewhy.detection.explainer import Explainer
from seewhy.detection.labels.types import Labels
from seewhy.detection.messages import result_message
from seewhy.detection.types import Pixels
from seewhy.detection.wire import labels_from
from seewhy.errors import InvalidInputError, NotFoundError
from seewhy.files.images import decode_image
from seewhy.settings import Settings
from seewhy.status import to_status
from seewhy.v1 import detection_pb2 as pb


@dataclass(frozen=True)
class Picture:
    name: str
    sha256: str
    pixels: Pixels
    labels: Labels | None


def attempt[ResultT](
    image: pb.Image, settings: Settings, work: Callable[[Picture], ResultT]
) -> ResultT | Status:
    """What is wrong with this image alone is returned, so that the rest can finish."""
    checkpoint()
    name, data = image.name or "image", image.data
    try:
        pixels = decode_image(name, data, settings)
    except InvalidInputError as error:
        return to_status(error)
    try:
        labels = labels_from(image.labels) if image.HasField("labels") else None
        return work(Picture(image.name, hashlib.sha256(data).hexdigest(), pixels, labels))
    except NotFoundError:
        raise
    except InvalidInputError as error:
        return to_status(type(error)(f"{name}: {error}"))


def explain(explainer: Explainer, picture: Picture, with_maps: bool = True) -> pb.ImageResult:
    run = explainer.explain if with_maps else explainer.detect
    return described(result_message(run(picture.pixels, picture.labels)), picture)


def described(result: pb.ImageResult, picture: Picture) -> pb.ImageResult:
    result.name, result.sha256, result.labelled = picture.name, picture.sha256, bool(picture.labels)
    return result


def or_failure(name: str, result: pb.ImageResult | Status) -> pb.ImageResult:
    return pb.ImageResult(name=name, error=result) if isinstance(result, Status) else result
