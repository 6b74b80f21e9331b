"""The gRPC face of jobs: google.longrunning.Operations, uploads and results."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby

import grpc
from google.longrunning import operations_pb2_grpc
from google.longrunning import operations_proto_pb2 as pb
from google.protobuf.empty_pb2 import Empty

from seewhy.cancellation import checkpoint
from seewhy.errors import InvalidInputError, NotReadyError
from seewhy.jobs.manager import Jobs
from seewhy.jobs.uploads import receive
from seewhy.serving.server import Service
from seewhy.status import to_error
from seewhy.v1 import jobs_pb2, jobs_pb2_grpc

_Context = grpc.ServicerContext
_LONGEST_WAIT_SECONDS = 600
_DEFAULT_PAGE, _LARGEST_PAGE = 100, 1000


def job_services(jobs: Jobs) -> list[Service]:
    add_operations = operations_pb2_grpc.add_OperationsServicer_to_server
    add_files = jobs_pb2_grpc.add_JobServiceServicer_to_server
    light = partial(Service, light=True, on_stop=jobs.end_waits)
    return [
        light("google.longrunning.Operations", add_operations, Operations(jobs)),
        light("seewhy.v1.JobService", add_files, Files(jobs)),
    ]


class Operations(operations_pb2_grpc.OperationsServicer):
    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs

    def GetOperation(self, request: pb.GetOperationRequest, context: _Context) -> pb.Operation:
        return self._jobs.operation(self._jobs.find(request.name))

    def ListOperations(
        self, request: pb.ListOperationsRequest, context: _Context
    ) -> pb.ListOperationsResponse:
        if request.filter or request.page_size < 0:
            raise InvalidInputError("ListOperations takes no filter and no negative page size")
        try:
            before = float(request.page_token or "inf")
        except ValueError:
            raise InvalidInputError("page_token is not one that this server gave") from None
        jobs = [job for job in self._jobs.all() if job.record.created < before]
        page = jobs[: min(request.page_size or _DEFAULT_PAGE, _LARGEST_PAGE)]
        return pb.ListOperationsResponse(
            operations=map(self._jobs.operation, page),
            next_page_token=repr(page[-1].record.created) if len(page) < len(jobs) else "",
        )

    def WaitOperation(self, request: pb.WaitOperationRequest, context: _Context) -> pb.Operation:
        seconds = min(_LONGEST_WAIT_SECONDS, context.time_remaining() - 0.1)
        if request.HasField("timeout"):
            seconds = min(seconds, request.timeout.ToMilliseconds() / 1000)
        return self._jobs.wait(self._jobs.find(request.name), seconds)

    def CancelOperation(self, request: pb.CancelOperationRequest, context: _Context) -> Empty:
        self._jobs.cancel(self._jobs.find(request.name))
        return Empty()

    def DeleteOperation(self, request: pb.DeleteOperationRequest, context: _Context) -> Empty:
        self._jobs.find(request.name).delete()
        return Empty()


class Files(jobs_pb2_grpc.JobServiceServicer):
    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs

    def Upload(
        self, request_iterator: Iterator[jobs_pb2.UploadRequest], context: _Context
    ) -> jobs_pb2.UploadResponse:
        upload = receive(self._jobs.store, _files(request_iterator), self._jobs.runner.settings)
        return jobs_pb2.UploadResponse(upload=upload.name, file_count=len(upload.files()))

    def StreamResults(
        self, request: jobs_pb2.StreamResultsRequest, context: _Context
    ) -> Iterator[jobs_pb2.StreamResultsResponse]:
        job = self._jobs.find(request.name)
        operation = self._jobs.operation(job)
        if not operation.done:
            raise NotReadyError(f"{job.name} has not ended; wait for it first")
        if operation.HasField("error"):
            raise NotReadyError(f"{job.name} has no results: {to_error(operation.error)}")
        for result in job.results():
            yield jobs_pb2.StreamResultsResponse(result=result)


def _files(pieces: Iterator[jobs_pb2.UploadRequest]) -> Iterator[tuple[str, Iterator[bytes]]]:
    current: tuple[int, str] | None = None

    def file_of(piece: jobs_pb2.UploadRequest) -> tuple[int, str]:
        nonlocal current
        if piece.HasField("file_name"):
            current = (current[0] + 1 if current else 0, piece.file_name)
        if current is None:
            raise InvalidInputError("the first piece of an upload needs a file_name")
        return current

    for (_, name), group in groupby(pieces, file_of):
        yield name, (piece.data for piece in group)
    # A caller that cancels can look like one that has sent everything.
    checkpoint()
