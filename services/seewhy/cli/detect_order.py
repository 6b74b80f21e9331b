"""From a `seewhy detect` command's arguments and files to the parts of a request."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from google.protobuf.json_format import Parse, ParseError
from google.rpc.status_pb2 import Status

from seewhy.cli.local_files import name_of
from seewhy.cli.output import say
from seewhy.detection.choices import Method, Score
from seewhy.detection.labels.reading import read_labels
from seewhy.detection.wire import labels_message, saliency_message
from seewhy.errors import InvalidInputError, LimitError
from seewhy.files.images import check_file, find_images
from seewhy.settings import Settings
from seewhy.status import to_status
from seewhy.v1 import detection_pb2 as pb

_Counts = pb.DetectionSummary | pb.FaithfulnessResponse | pb.CounterfactualResponse
_MAP_SUFFIXES = {".npy", ".npz", ".png", ".tif", ".tiff", ".pgm", ".bmp", ".jpg", ".jpeg"}


@dataclass(frozen=True)
class Order:
    paths: list[Path]
    labels: Path | None
    label_names: Path | None
    detection: pb.DetectionOptions
    out: Path | None
    detach: bool
    request_id: str
    server: str | None
    as_json: bool


@dataclass
class Batch:
    """The images by name, in order. Those found faulty here are never sent."""

    paths: dict[str, Path]
    labels: dict[str, pb.Labels] = field(default_factory=dict)
    faults: dict[str, InvalidInputError] = field(default_factory=dict)

    @property
    def sound(self) -> list[tuple[str, Path]]:
        return [(name, path) for name, path in self.paths.items() if name not in self.faults]

    def with_faults[ResultT](
        self, results: Iterable[ResultT], failed: Callable[[str, Status], ResultT]
    ) -> Iterator[ResultT]:
        answers = iter(results)
        for name in self.paths:
            fault = self.faults.get(name)
            yield failed(name, to_status(fault)) if fault else next(answers)

    def count_faults(self, counts: _Counts) -> None:
        counts.image_count += len(self.faults)
        counts.failed_count += len(self.faults)


def detection_options(
    model: str,
    classes: list[str] | None,
    conf: float | None,
    size: int | None,
    pools: list[str] | None,
    nms_iou: float | None,
    match_iou: float | None,
    max_objects: int | None,
) -> pb.DetectionOptions:
    try:
        return pb.DetectionOptions(
            model=model,
            classes=_names(",".join(classes or ())),
            min_confidence=conf,
            size=size,
            nms_iou=nms_iou,
            match_iou=match_iou,
            pools=[pb.ClassPool(classes=_names(names)) for names in pools or ()],
            max_objects=max_objects,
        )
    except ValueError as error:
        raise InvalidInputError(str(error)) from None


def saliency_options(
    method: Method | None,
    layer: str,
    score: Score | None,
    masks: int | None,
    fit: Path | None,
    seed: int,
) -> pb.SaliencyOptions:
    options = saliency_message(method, layer, score)
    options.MergeFrom(pb.SaliencyOptions(mask_count=masks, seed=seed))
    if fit:
        try:
            options.hag_xai.CopyFrom(Parse(fit.read_bytes(), pb.HagXai()))
        except OSError, ValueError, ParseError:
            raise InvalidInputError(
                f"{fit}: not the hag-xai.json that --fit-hag-xai writes"
            ) from None
    return options


def gather(order: Order, settings: Settings) -> Batch:
    images = find_images(order.paths)
    if len(images) > settings.max_job_images:
        raise LimitError(
            f"{len(images):,} images is past a job's limit of {settings.max_job_images:,}; "
            "split them, or raise SEEWHY_MAX_JOB_IMAGES"
        )
    batch = Batch({name_of(path): path for path in images})
    labels = read_labels(order.labels, images, order.label_names) if order.labels else {}
    for name, path in batch.paths.items():
        try:
            check_file(path, settings)
            if isinstance(found := labels.get(path), InvalidInputError):
                raise found
            if found:
                batch.labels[name] = labels_message(found)
        except InvalidInputError as fault:
            batch.faults[name] = fault
    if order.labels and len(labels) < len(images):
        say(f"note: {order.labels} does not cover {len(images) - len(labels)} of the images")
    return batch


def find_maps(folder: Path, batch: Batch) -> dict[str, Path]:
    """Each image's map: the file in the folder with its stem, or with its whole name as a stem."""
    if not folder.is_dir():
        raise InvalidInputError(f"{folder}: there is no such folder of maps")
    by_stem, images = defaultdict(list), {path.resolve() for path in batch.paths.values()}
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in _MAP_SUFFIXES and path.resolve() not in images:
            by_stem[path.stem.casefold()].append(path)
    owners: dict[Path, str] = {}
    for name, image in batch.sound:
        found = by_stem[image.name.casefold()] or by_stem[image.stem.casefold()]
        if len(found) > 1:
            raise InvalidInputError(f"{name} has two maps, {found[0]} and {found[1]}; keep one")
        if found and owners.setdefault(found[0], name) != name:
            raise InvalidInputError(
                f"{found[0]} may be the map of {owners[found[0]]} or of {name}; rename one"
            )
    if not owners:
        raise InvalidInputError(f"{folder}: no map there is named as an image is, as in photo.npy")
    if lacking := len(batch.sound) - len(owners):
        say(f"note: {folder} has no map for {lacking} of the images")
    return {name: path for path, name in owners.items()}


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
