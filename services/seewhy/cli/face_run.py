"""Takes `seewhy face` from files on disk to a call or a job."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from google.longrunning.operations_proto_pb2 import Operation

from seewhy.cli import face_output
from seewhy.cli.face_requests import settings_for
from seewhy.cli.local_files import name_of
from seewhy.cli.output import say
from seewhy.cli.session import Session, connect
from seewhy.errors import InvalidInputError, LimitError
from seewhy.face.pairs_file import image_path, read_pairs
from seewhy.files.images import check_file, find_images
from seewhy.files.output import prepare_folder
from seewhy.reports.face_files import SCORES, stated
from seewhy.settings import Settings
from seewhy.v1 import face_pb2 as pb
from seewhy.v1.face_options_pb2 import FaceImage


@dataclass(frozen=True)
class Delivery:
    """Where the work runs, and where its results go."""

    server: str | None
    out: Path | None
    as_json: bool
    detach: bool = False

    @contextmanager
    def session(self, settings: Settings) -> Iterator[Session]:
        if self.out and self.detach:
            raise InvalidInputError("--detach writes nothing; give --out to `seewhy jobs wait`")
        if self.out:
            prepare_folder(self.out)
        with connect(self.server, ["face"], settings) as session:
            session.check_detach(self.detach)
            yield session


def explain(request: pb.ExplainFacesRequest, a: Path, b: Path, delivery: Delivery) -> None:
    settings = settings_for(request.options, delivery.server)
    for image, path in ((request.a, a), (request.b, b)):
        check_file(path, settings)
        image.name, image.data = name_of(path), path.read_bytes()
    request.with_pictures = bool(delivery.out)
    with delivery.session(settings) as session:
        response = session.client.face.ExplainFaces(request)
    face_output.present_explanation(response, delivery.out, delivery.as_json)


def verify(
    request: pb.StartVerifyFacesRequest,
    table: Path,
    delivery: Delivery,
    group_by: Sequence[str] | None = (),
) -> None:
    settings = settings_for(request.options, delivery.server)
    if delivery.out and (delivery.out / SCORES).resolve() == table.resolve():
        raise InvalidInputError(f"the results would replace {table}; give --out another folder")
    pairs = read_pairs(table, settings, group_by)
    for pair in pairs:
        request.pairs.add(**vars(pair))
    names = dict.fromkeys(name for pair in pairs for name in (pair.image_a, pair.image_b) if name)
    files = _readable({name: image_path(table, name) for name in names}, settings)
    is_long = (
        delivery.detach
        or request.request_id
        or request.HasField("audit")
        or len(files) > settings.max_call_images
        or sum(path.stat().st_size for path in files.values()) > settings.max_message_bytes / 2
    )
    with delivery.session(settings) as session:
        if is_long:
            _queue(session, session.client.face.StartVerifyFaces, request, files, delivery)
            return
        call = pb.VerifyFacesRequest(
            images=[FaceImage(name=name, data=path.read_bytes()) for name, path in files.items()],
            pairs=request.pairs,
            options=request.options,
            false_match_rate=stated(request, "false_match_rate"),
        )
        response = session.client.face.VerifyFaces(call)
    face_output.present_pairs(response, delivery.out, delivery.as_json)


def rank(request: pb.StartRankConceptsRequest, places: Sequence[Path], delivery: Delivery) -> None:
    settings = settings_for(request.options, delivery.server)
    paths = {name_of(path): path for path in find_images(places)}
    files = _readable(paths, settings)
    if not files:
        raise SystemExit(2)
    request.photo_count = len(files)
    with delivery.session(settings) as session:
        _queue(session, session.client.face.StartRankConcepts, request, files, delivery)
    if len(files) < len(paths):
        raise SystemExit(2)


def _queue[StartT: (pb.StartVerifyFacesRequest, pb.StartRankConceptsRequest)](
    session: Session,
    start: Callable[[StartT], Operation],
    request: StartT,
    files: Mapping[str, Path],
    delivery: Delivery,
) -> None:
    # A wrong option should not cost the upload of every photo.
    request.validate_only = True
    start(request)
    request.upload, request.validate_only = session.client.upload(files.items()), False
    operation = start(request)
    if delivery.detach:
        session.announce(operation, delivery.as_json)
        return
    with session.finished(operation) as done:
        face_output.present_job(session, done, delivery.out, delivery.as_json)


def _readable(paths: Mapping[str, Path], settings: Settings) -> dict[str, Path]:
    """Says what is wrong with the others."""
    if len(paths) > settings.max_job_images:
        raise LimitError(
            f"a job takes up to {settings.max_job_images:,} photos, not {len(paths):,}; "
            "split them, or raise SEEWHY_MAX_JOB_IMAGES"
        )
    sound = {}
    for name, path in paths.items():
        try:
            check_file(path, settings)
            sound[name] = path
        except (InvalidInputError, ValueError) as fault:
            say(f"error: {fault}")
    return sound
