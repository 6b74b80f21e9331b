"""What happens around every call: request id, cancellation, error mapping, log and metrics."""

import logging
import re
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import grpc
from google.rpc.code_pb2 import Code
from structlog.contextvars import bound_contextvars

from seewhy.cancellation import cancelled_when, checkpoint
from seewhy.errors import CancelledError, SeewhyError
from seewhy.monitoring.metrics import CALL_SECONDS, CALLS
from seewhy.status import to_status

_log = logging.getLogger(__name__)
_CODES = {code.value[0]: code for code in grpc.StatusCode}
_HANDLERS = {
    "unary_unary": grpc.unary_unary_rpc_method_handler,
    "unary_stream": grpc.unary_stream_rpc_method_handler,
    "stream_unary": grpc.stream_unary_rpc_method_handler,
    "stream_stream": grpc.stream_stream_rpc_method_handler,
}


class CallInterceptor(grpc.ServerInterceptor):
    def intercept_service(
        self, continuation: Callable[[grpc.HandlerCallDetails], Any], details: Any
    ) -> Any:
        handler = continuation(details)
        # Health and reflection are gRPC's own, and probes would flood the log.
        if handler is None or details.method.startswith("/grpc."):
            return handler
        shape = next(shape for shape in _HANDLERS if getattr(handler, shape))
        behaviour, method = getattr(handler, shape), details.method.lstrip("/")

        def answer(request: Any, context: grpc.ServicerContext) -> Any:
            with _call(method, context):
                return behaviour(request, context)

        def stream(request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
            with _call(method, context):
                yield from behaviour(request, context)

        return _HANDLERS[shape](
            stream if handler.response_streaming else answer,
            handler.request_deserializer,
            handler.response_serializer,
        )


@contextmanager
def _call(method: str, context: grpc.ServicerContext) -> Iterator[None]:
    request_id, start = _request_id(context), time.perf_counter()
    failure: SeewhyError | None = None
    with bound_contextvars(request_id=request_id), cancelled_when(lambda: not context.is_active()):
        try:
            checkpoint()
            yield
        except SeewhyError as error:
            failure = error
        except (GeneratorExit, grpc.RpcError):
            failure = CancelledError("the caller has gone")
        except Exception:
            _log.exception("unexpected error")
            failure = SeewhyError(f"internal error; the log has it under request {request_id}")
        status = to_status(failure) if failure else None
        code, seconds = Code.Name(status.code) if status else "OK", time.perf_counter() - start
        CALLS.labels(method, code).inc()
        CALL_SECONDS.labels(method).observe(seconds)
        _log.info("call", extra={"method": method, "code": code, "seconds": round(seconds, 4)})
    trailers: list[tuple[str, Any]] = [("x-request-id", request_id)]
    if status:
        # Clients drop trailers of more than 8 KiB, and the error with them.
        if len(status.message) > 600:
            status.message = f"{status.message[:400]} … {status.message[-200:]}"
        trailers.append(("grpc-status-details-bin", status.SerializeToString()))
    context.set_trailing_metadata(tuple(trailers))
    if status and context.is_active():
        context.abort(_CODES[status.code], status.message)


def _request_id(context: grpc.ServicerContext) -> str:
    given = str(dict(context.invocation_metadata()).get("x-request-id", ""))
    return given if re.fullmatch(r"[\w.:-]{1,64}", given, re.ASCII) else uuid.uuid4().hex
