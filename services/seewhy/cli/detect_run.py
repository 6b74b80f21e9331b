"""Takes `seewhy detect explain` from files on disk to a call or a job."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from seewhy.cli.detect_output import present
from seewhy.cli.local_files import name_of, with_model_file
from seewhy.cli.output import say
from seewhy.cli.session import Session, connect
from seewhy.client import unpack
from seewhy.detection.labels.reading import read_labels
from seewhy.detection.wire import labels_message
from seewhy.errors import InvalidInputError, LimitError
from seewhy.files.images import check_file, find_images
from seewhy.files.output import prepare_folder
from seewhy.settings import Settings, load_settings
from seewhy.status import to_status
from seewhy.v1 import detection_pb2 as pb

_MOST_IN_A_CALL = 8


@dataclass(frozen=True)
class Order:
    paths: list[Path]
    labels: Path | None
    label_names: Path | None
    detection: pb.DetectionOptions
    saliency: pb.SaliencyOptions
    detach: bool
    request_id: str


@dataclass
class _Batch:
    """The images by name, in order. Those found faulty here are never sent."""

    paths: dict[str, Path]
    labels: dict[str, pb.Labels] = field(default_factory=dict)
    faults: dict[str, InvalidInputError] = field(default_factory=dict)

    @property
    def sound(self) -> list[tuple[str, Path]]:
        return [(name, path) for name, path in self.paths.items() if name not in self.faults]

    def with_faults(self, results: Iterable[pb.ImageResult]) -> Iterator[pb.ImageResult]:
        answers = iter(results)
        for name in self.paths:
            fault = self.faults.get(name)
            yield pb.ImageResult(name=name, error=to_status(fault)) if fault else next(answers)

    def count_faults(self, summary: pb.DetectionSummary) -> None:
        summary.image_count += len(self.faults)
        summary.failed_count += len(self.faults)


def run(order: Order, server: str | None, out: Path | None, as_json: bool) -> None:
    order.detection.model, settings = with_model_file(
        order.detection.model, server, load_settings()
    )
    batch = _gather(order, settings)
    if out and order.detach:
        raise InvalidInputError("--detach writes nothing; give --out to `seewhy jobs wait`")
    if not batch.sound:
        response = pb.ExplainResponse()
        batch.count_faults(response.summary)
        present(response, lambda: batch.with_faults(()), None, as_json)
        return
    if out:
        prepare_folder(out)
    with connect(server, ["detection"], settings) as session:
        session.check_detach(order.detach)
        if _is_long(order, batch, settings):
            _queue(session, order, batch, out, as_json)
        else:
            _call(session, order, batch, out, as_json)


def _call(session: Session, order: Order, batch: _Batch, out: Path | None, as_json: bool) -> None:
    request = pb.ExplainRequest(detection=order.detection, saliency=order.saliency)
    for name, path in batch.sound:
        request.images.add(name=name, data=path.read_bytes(), labels=batch.labels.get(name))
    response = session.client.detection.Explain(request)
    images = list(batch.with_faults(response.images))
    response.ClearField("images")
    batch.count_faults(response.summary)
    present(response, lambda: images, out, as_json)


def _queue(session: Session, order: Order, batch: _Batch, out: Path | None, as_json: bool) -> None:
    client = session.client
    request = pb.StartExplainRequest(
        labels=batch.labels,
        detection=order.detection,
        saliency=order.saliency,
        request_id=order.request_id,
        validate_only=True,
    )
    # A misspelt class should not cost an upload of gigabytes.
    client.detection.StartExplain(request)
    request.upload, request.validate_only = client.upload(batch.sound), False
    operation = client.detection.StartExplain(request)
    if order.detach:
        session.announce(operation, as_json)
        for fault in batch.faults.values():
            say(f"error: {fault}")
        raise SystemExit(2 if batch.faults else 0)
    with session.finished(operation) as done:
        response = unpack(done.response, pb.ExplainResponse)
        batch.count_faults(response.summary)
        present(
            response,
            lambda: batch.with_faults(client.results(done.name, pb.ImageResult)),
            out,
            as_json,
        )


def _is_long(order: Order, batch: _Batch, settings: Settings) -> bool:
    return (
        order.detach
        or bool(order.request_id)
        or any(path.is_dir() for path in order.paths)
        or len(batch.sound) > min(_MOST_IN_A_CALL, settings.max_call_images)
        or sum(path.stat().st_size for _, path in batch.sound) > settings.max_message_bytes / 2
    )


def _gather(order: Order, settings: Settings) -> _Batch:
    images = find_images(order.paths)
    if len(images) > settings.max_job_images:
        raise LimitError(
            f"{len(images):,} images is past a job's limit of {settings.max_job_images:,}; "
            "split them, or raise SEEWHY_MAX_JOB_IMAGES"
        )
    batch = _Batch({name_of(path): path for path in images})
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
