"""One image of a batch, from its file's bytes to its result, whether called or queued."""

import hashlib

from seewhy.cancellation import checkpoint
from seewhy.detection.explainer import Explainer
from seewhy.detection.messages import result_message
from seewhy.detection.wire import labels_from
from seewhy.errors import InvalidInputError, NotFoundError
from seewhy.files.images import decode_image
from seewhy.status import to_status
from seewhy.v1 import detection_pb2 as pb


def process(explainer: Explainer, image: pb.Image, with_maps: bool = True) -> pb.ImageResult:
    """What is wrong with this image alone goes into its result, so that the rest can finish."""
    checkpoint()
    name, data, labelled = image.name or "image", image.data, image.HasField("labels")
    try:
        pixels = decode_image(name, data, explainer.settings)
    except InvalidInputError as error:
        return failed(image.name, error)
    try:
        labels = labels_from(image.labels) if labelled else None
        explanation = (explainer.explain if with_maps else explainer.detect)(pixels, labels)
    except NotFoundError:
        raise
    except InvalidInputError as error:
        return failed(image.name, type(error)(f"{name}: {error}"))
    result = result_message(explanation)
    result.name, result.labelled = image.name, labelled
    result.sha256 = hashlib.sha256(data).hexdigest()
    return result


def failed(name: str, error: InvalidInputError) -> pb.ImageResult:
    return pb.ImageResult(name=name, error=to_status(error))
