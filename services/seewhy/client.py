"""A typed client of every service. A failed call raises one of `seewhy.errors`."""

import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, Self, cast

import grpc
from google.longrunning import operations_pb2_grpc
from google.longrunning import operations_proto_pb2 as operations
from google.protobuf.duration_pb2 import Duration
from google.protobuf.message import Message

from seewhy.channels import TypedChannel, open_channel
from seewhy.errors import InvalidInputError, OverloadedError, SeewhyError, UnavailableError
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


class Client:
    """Connects to HOST:PORT. `seewhy.stack.embedded` gives one that needs no server.

    Each attribute is a generated stub: `client.detection.Explain(request, timeout=30)`.
    The settings give the token and TLS. A call that a full server refuses is made again for
    `busy_seconds` (default: SEEWHY_PATIENCE_SECONDS), or until its own timeout.
    """

    def __init__(
        self,
        address: str,
        settings: Settings | None = None,
        busy_seconds: float | None = None,
        on_busy: Callable[[OverloadedError], object] = lambda _: None,
    ) -> None:
        self.settings = settings or load_settings()
        self.channel = open_channel(address, self.settings)
        patience = self.settings.patience_seconds if busy_seconds is None else busy_seconds
        self._typed = TypedChannel(self.channel, address, self.settings, patience, on_busy)
        typed = cast(grpc.Channel, self._typed)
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
        if isinstance(files, Iterator):
            return self._upload(files)
        return self._typed.patiently(lambda _: self._upload(files))

    def _upload(self, files: Iterable[tuple[str, Path | bytes]]) -> str:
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
        on_progress: Callable[[jobs_pb2.JobMetadata], object] | None = None,
    ) -> operations.Operation:
        """Wait for a job to succeed, or raise its error. A server may restart meanwhile."""
        # Each call costs the server, so they are short only if someone is watching.
        timeout = Duration(nanos=500_000_000) if on_progress else Duration(seconds=5)
        request = operations.WaitOperationRequest(name=name, timeout=timeout)
        operation = self.operations.GetOperation(operations.GetOperationRequest(name=name))
        last_answer = time.monotonic()
        while not operation.done:
            if on_progress:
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

    def results[MessageT: Message](self, name: str, kind: type[MessageT]) -> Iterator[MessageT]:
        """Stream the results of a job that has succeeded."""
        for item in self.jobs.StreamResults(jobs_pb2.StreamResultsRequest(name=name)):
            yield unpack(item.result, kind)

    def list_jobs(self) -> Iterator[operations.Operation]:
        """This caller's jobs, newest first."""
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


def unpack[MessageT: Message](packed: Any, kind: type[MessageT]) -> MessageT:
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
