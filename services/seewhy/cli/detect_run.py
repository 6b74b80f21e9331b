"""Takes the `seewhy detect` commands from files on disk to a call or a job."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from google.longrunning.operations_proto_pb2 import Operation

from seewhy.cli import detect_output as output
from seewhy.cli.detect_order import Batch, Order, find_maps, gather
from seewhy.cli.local_files import name_of, with_model_file
from seewhy.cli.output import say
from seewhy.cli.session import Session, connect
from seewhy.errors import InvalidInputError
from seewhy.files.output import prepare_folder
from seewhy.settings import load_settings
from seewhy.v1 import detection_pb2 as pb

_MOST_IN_A_CALL = 8


def explain(order: Order, saliency: pb.SaliencyOptions) -> None:
    with _prepared(order) as (session, batch):
        detection = session.client.detection
        if _is_long(order, batch, session) or saliency.method == pb.SaliencyOptions.METHOD_D_RISE:
            start = pb.StartExplainRequest(saliency=saliency)
            _queue(session, order, batch, detection.StartExplain, start)
            return
        request = pb.ExplainRequest(detection=order.detection, saliency=saliency)
        for name, path in batch.sound:
            request.images.add(name=name, data=path.read_bytes(), labels=batch.labels.get(name))
        response = detection.Explain(request)
        output.present(response, lambda: response.images, order.out, order.as_json, batch)


def faithfulness(
    order: Order, options: pb.FaithfulnessOptions, folders: list[Path], attention: Path | None
) -> None:
    with _prepared(order) as (session, batch):
        request, files = pb.StartFaithfulnessRequest(faithfulness=options), dict[str, Path]()
        named = [(name_of(Path(folder.resolve().name)), folder, False) for folder in folders]
        if attention:
            named.append(("attention", attention, True))
        for name, folder, is_attention in named:
            maps = find_maps(folder, batch)
            names = {image: name_of(path) for image, path in maps.items()}
            request.map_sets.add(name=name, files=names, is_attention=is_attention)
            files |= {name_of(path): path for path in maps.values()}
        start = session.client.detection.StartFaithfulness
        _queue(session, order, batch, start, request, files.items())


def counterfactual(order: Order, seed: int, saved: str) -> None:
    with _prepared(order) as (session, batch):
        request = pb.StartCounterfactualRequest(seed=seed)
        start = session.client.detection.StartCounterfactual
        _queue(session, order, batch, start, request, saved=saved)


def audit(order: Order, max_explained: int, seed: int) -> None:
    with _prepared(order) as (session, batch):
        request = pb.StartAuditRequest(max_explained=max_explained, seed=seed)
        _queue(session, order, batch, session.client.detection.StartAudit, request)


@contextmanager
def _prepared(order: Order) -> Iterator[tuple[Session, Batch]]:
    order.detection.model, settings = with_model_file(
        order.detection.model, order.server, load_settings()
    )
    batch = gather(order, settings)
    if order.out and order.detach:
        raise InvalidInputError("--detach writes nothing; give --out to `seewhy jobs wait`")
    if not batch.sound:
        output.present(pb.ExplainResponse(), tuple, None, order.as_json, batch)
    if order.out:
        prepare_folder(order.out)
    with connect(order.server, ["detection"], settings) as session:
        session.check_detach(order.detach)
        yield session, batch


def _queue[
    RequestT: (
        pb.StartExplainRequest,
        pb.StartFaithfulnessRequest,
        pb.StartCounterfactualRequest,
        pb.StartAuditRequest,
    )
](
    session: Session,
    order: Order,
    batch: Batch,
    start: Callable[[RequestT], Operation],
    request: RequestT,
    more_files: Iterable[tuple[str, Path]] = (),
    saved: str = "changed",
) -> None:
    shared = type(request)(
        labels=batch.labels,
        detection=order.detection,
        request_id=order.request_id,
        validate_only=True,
    )
    request.MergeFrom(shared)
    # A misspelt class should not cost an upload of gigabytes.
    start(request)
    request.upload = session.client.upload([*batch.sound, *more_files])
    request.validate_only = False
    operation = start(request)
    if order.detach:
        session.announce(operation, order.as_json)
        for fault in batch.faults.values():
            say(f"error: {fault}")
        raise SystemExit(2 if batch.faults else 0)
    with session.finished(operation) as done:
        output.present_job(session, done, order.out, order.as_json, batch, saved)


def _is_long(order: Order, batch: Batch, session: Session) -> bool:
    settings = session.client.settings
    return (
        order.detach
        or bool(order.request_id)
        or any(path.is_dir() for path in order.paths)
        or len(batch.sound) > min(_MOST_IN_A_CALL, settings.max_call_images)
        or sum(path.stat().st_size for _, path in batch.sound) > settings.max_message_bytes / 2
    )
