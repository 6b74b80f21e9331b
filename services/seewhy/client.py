"""A typed client of every service. A failed call raises one of `seewhy.errors`."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial, partialmethod
from pathlib import Path
from typing import Any, Self, TypeVar, cast

import grpc
from google.longrunning import operations_pb2_grpc
from google.longrunning import operations_proto_pb2 as operations
from google.protobuf.duration_pb2 import Duration
from google.protobuf.message import Message
from google.rpc.status_pb2 import Status

from seewhy.errors import InvalidInputError, SeewhyError, UnavailableError
from seewhy.settings import MIB, Settings, load_settings
from seewhy.status import to_error
from seewhy.v1 import (
    detection_pb2_grpc,
    face_pb2_grpc,
    gaze_pb2_grpc,
    jobs_pb2,
    jobs_pb2_grpc,
    models_pb2_grpc,
    stats_pb2_grpc,
)

_MessageT = TypeVar("_MessageT", bound=Message)


class Client:
    """Connects to HOST:PORT. `seewhy.stack.embedded` gives one that needs no server.

    Each attribute is a generated stub: `client.detection.Explain(request, timeout=30)`.
    """

    def __init__(self, address: str, settings: Settings | None = None) -> None:
        self.settings = settings or load_settings()
        self.channel = grpc.insecure_channel(
            address,
            options=[
                ("grpc.max_receive_message_length", self.settings.max_message_bytes),
                ("grpc.max_send_message_length", self.settings.max_message_bytes),
                ("grpc.max_reconnect_backoff_ms", 2000),
                # A web proxy in the environment is no place for faces and gaze.
                ("grpc.enable_http_proxy", 0),
            ],
        )
        typed = cast(grpc.Channel, _TypedChannel(self.channel, address))
        self.detection = detection_pb2_grpc.DetectionServiceStub(typed)
        self.face = face_pb2_grpc.FaceServiceStub(typed)
        self.gaze = gaze_pb2_grpc.GazeServiceStub(typed)
        self.stats = stats_pb2_grpc.StatsServiceStub(typed)
        self.models = models_pb2_grpc.ModelServiceStub(typed)
        self.jobs = jobs_pb2_grpc.JobServiceStub(typed)
        self.operations = operations_pb2_grpc.OperationsStub(typed)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.channel.close()

    def upload(self, files: Iterable[tuple[str, Path | bytes]]) -> str:
        """Stream named files to the store, and return the upload's name for a Start call."""
        failures: list[SeewhyError] = []

        def pieces() -> Iterator[jobs_pb2.UploadRequest]:
            for name, source in files:
                yield jobs_pb2.UploadRequest(file_name=name)
                try:
                    yield from (jobs_pb2.UploadRequest(data=data) for data in _pieces(source))
                except OSError as error:
                    failures.append(InvalidInputError(f"{name}: {error.strerror}"))
                    raise

        try:
            return self.jobs.Upload(pieces()).upload
        except SeewhyError as error:
            # gRPC hides why a stream of requests broke off.
            raise (failures or [error])[0] from None

    def wait(
        self,
        name: str,
        on_progress: Callable[[jobs_pb2.JobMetadata], object] = lambda _: None,
    ) -> operations.Operation:
        """Wait for a job to succeed, or raise its error. A server may restart meanwhile."""
        request = operations.WaitOperationRequest(name=name, timeout=Duration(nanos=500_000_000))
        operation = self.operations.GetOperation(operations.GetOperationRequest(name=name))
        last_answer = time.monotonic()
        while not operation.done:
            on_progress(unpack(operation.metadata, jobs_pb2.JobMetadata))
            try:
                operation = self.operations.WaitOperation(request)
                last_answer = time.monotonic()
            except UnavailableError:
                if time.monotonic() - last_answer > self.settings.patience_seconds:
                    raise
                time.sleep(1)
        if operation.HasField("error"):
            raise to_error(operation.error)
        return cast(operations.Operation, operation)

    def results(self, name: str, kind: type[_MessageT]) -> Iterator[_MessageT]:
        """Stream the results of a job that has succeeded."""
        for item in self.jobs.StreamResults(jobs_pb2.StreamResultsRequest(name=name)):
            yield unpack(item.result, kind)

    def list_jobs(self) -> Iterator[operations.Operation]:
        """Every job, newest first."""
        request = operations.ListOperationsRequest()
        while True:
            page = self.operations.ListOperations(request)
            yield from page.operations
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def cancel(self, name: str) -> None:
        self.operations.CancelOperation(operations.CancelOperationRequest(name=name))

    def delete(self, name: str) -> None:
        """Stop a job, and remove its inputs, results and record."""
        self.operations.DeleteOperation(operations.DeleteOperationRequest(name=name))


def unpack(packed: Any, kind: type[_MessageT]) -> _MessageT:
    """The message inside a `google.protobuf.Any`, such as an operation's response."""
    message = kind()
    if not packed.Unpack(message):
        raise InvalidInputError(f"expected {kind.__name__}, but this is {packed.TypeName()}")
    return message


def _pieces(source: Path | bytes) -> Iterator[bytes]:
    if isinstance(source, bytes):
        yield from (source[start : start + MIB] for start in range(0, len(source), MIB))
    else:
        with source.open("rb") as file:
            yield from iter(partial(file.read, MIB), b"")


class _TypedChannel:
    """As much of a channel as stubs use, with gRPC's errors turned into ours."""

    def __init__(self, channel: grpc.Channel, address: str) -> None:
        self._channel, self._address = channel, address

    def _method(self, shape: str, *args: Any, **kwargs: Any) -> Callable[..., Any]:
        method = getattr(self._channel, shape)(*args, **kwargs)

        def call(*args: Any, **kwargs: Any) -> Any:
            with self._typed_errors():
                return method(*args, **kwargs)

        def stream(*args: Any, **kwargs: Any) -> Iterator[Any]:
            with self._typed_errors():
                yield from method(*args, **kwargs)

        return stream if shape == "unary_stream" else call

    unary_unary = partialmethod(_method, "unary_unary")
    unary_stream = partialmethod(_method, "unary_stream")
    stream_unary = partialmethod(_method, "stream_unary")

    @contextmanager
    def _typed_errors(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as error:
            call = cast(grpc.Call, error)
            detail = dict(call.trailing_metadata() or ()).get("grpc-status-details-bin")
            if isinstance(detail, bytes):
                raise to_error(Status.FromString(detail)) from None
            cause = {
                grpc.StatusCode.UNAVAILABLE: "no answer; is `seewhy serve` running there?",
                grpc.StatusCode.UNIMPLEMENTED: "this server does not run that service",
            }.get(call.code(), call.details())
            status = Status(code=call.code().value[0], message=f"{self._address}: {cause}")
            raise to_error(status) from None
