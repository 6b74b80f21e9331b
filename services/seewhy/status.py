"""Turns typed errors into gRPC statuses and back, so that they survive a wire or a store."""

from google.protobuf.any_pb2 import Any
from google.rpc import code_pb2
from google.rpc.error_details_pb2 import ErrorInfo
from google.rpc.status_pb2 import Status

from seewhy import errors

# A code alone stands for the first error that has it.
_KINDS: dict[type[errors.SeewhyError], tuple[int, str]] = {
    errors.InvalidInputError: (code_pb2.INVALID_ARGUMENT, "INVALID_INPUT"),
    errors.LimitError: (code_pb2.RESOURCE_EXHAUSTED, "PAST_LIMIT"),
    errors.NotFoundError: (code_pb2.NOT_FOUND, "NOT_FOUND"),
    errors.UnauthenticatedError: (code_pb2.UNAUTHENTICATED, "UNAUTHENTICATED"),
    errors.NotReadyError: (code_pb2.FAILED_PRECONDITION, "NOT_READY"),
    errors.UnavailableError: (code_pb2.UNAVAILABLE, "UNAVAILABLE"),
    errors.DownloadError: (code_pb2.UNAVAILABLE, "DOWNLOAD"),
    errors.OverloadedError: (code_pb2.RESOURCE_EXHAUSTED, "OVERLOADED"),
    errors.StorageError: (code_pb2.RESOURCE_EXHAUSTED, "STORAGE"),
    errors.CancelledError: (code_pb2.CANCELLED, "CANCELLED"),
    errors.DeadlineError: (code_pb2.DEADLINE_EXCEEDED, "DEADLINE"),
    errors.SeewhyError: (code_pb2.INTERNAL, "INTERNAL"),
}


def to_status(error: errors.SeewhyError) -> Status:
    code, reason = next(_KINDS[kind] for kind in type(error).__mro__ if kind in _KINDS)
    detail = Any()
    detail.Pack(ErrorInfo(reason=reason, domain="seewhy"))
    # A file's name need not be valid text, which a proto's must be.
    message = str(error).encode(errors="backslashreplace").decode()
    return Status(code=code, message=message, details=[detail])


def to_error(status: Status) -> errors.SeewhyError:
    info = ErrorInfo()
    stated = any(detail.Unpack(info) for detail in status.details)
    for kind, (code, reason) in _KINDS.items():
        if code == status.code and (not stated or reason == info.reason):
            return kind(status.message)
    return errors.SeewhyError(status.message)
