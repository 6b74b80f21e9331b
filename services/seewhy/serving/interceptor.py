"""What happens around every call: access, admission, cancellation, errors, log and metrics."""

import logging
import re
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any

import grpc
from google.rpc.code_pb2 import Code
from grpc_health.v1 import health
from structlog.contextvars import bound_contextvars

from seewhy.cancellation import cancelled_when, checkpoint
from seewhy.errors import CancelledError, InvalidInputError, OverloadedError, SeewhyError
from seewhy.jobs.callers import acting_for
from seewhy.monitoring.metrics import CALL_SECONDS, CALLS, OVERLOADS
from seewhy.serving.access import Access
from seewhy.serving.admission import Admission, Turn
from seewhy.status import to_status

_log = logging.getLogger(__name__)
_CODES = {code.value[0]: code for code in grpc.StatusCode}
_LINGER_SECONDS = 2


class CallInterceptor(grpc.ServerInterceptor):
    """`admissions` has the limit that each service's calls are under, by the service's name."""

    def __init__(self, access: Access, admissions: Mapping[str, Admission]) -> None:
        self._access, self._admissions = access, admissions
        self.is_stopping = False

    def intercept_service(
        self, continuation: Callable[[grpc.HandlerCallDetails], Any], details: Any
    ) -> Any:
        handler, method = continuation(details), details.method.lstrip("/")
        # Health checks must get through when the server is full, and would flood the log.
        is_check = method.startswith(f"{health.SERVICE_NAME}/")
        if handler is None or (is_check and self._access.accepts(details.invocation_metadata)):
            return handler
        behaviour = (
            handler.unary_unary
            or handler.unary_stream
            or handler.stream_unary
            or handler.stream_stream
        )

        def run(requests: Iterator[Any], context: grpc.ServicerContext) -> Iterator[Any]:
            with self._admitted(method, context) as turn:
                request = requests if handler.request_streaming else _only(requests)
                turn.has_request = True
                answer = behaviour(request, context)
                if handler.response_streaming:
                    yield from answer
            # After its turn, so that a slow reader holds up nobody.
            if not handler.response_streaming:
                yield answer
            # gRPC closes a stopping server's connection with its last call, and the reset that
            # the client then gets would discard what is still on its way.
            if self.is_stopping:
                time.sleep(_LINGER_SECONDS)

        # Taken as a stream, a request is read only when its turn comes. So a stranger's message,
        # a refused one and one that waits all stay out of memory.
        codecs = handler.request_deserializer, handler.response_serializer
        return grpc.stream_stream_rpc_method_handler(run, *codecs)

    @contextmanager
    def _admitted(self, method: str, context: grpc.ServicerContext) -> Iterator[Turn]:
        admission, facts = self._admissions.get(method.partition("/")[0]), {"method": method}
        with _call(facts, context):
            facts["caller"] = caller = self._access.caller(context)
            waiting = admission.turn(context) if admission else nullcontext(Turn())
            with acting_for(caller), waiting as turn:
                yield turn


def _only(requests: Iterator[Any]) -> Any:
    if (request := next(requests, None)) is None:
        raise InvalidInputError("the call has no request, or one past SEEWHY_MAX_MESSAGE_BYTES")
    return request


@contextmanager
def _call(facts: dict[str, str], context: grpc.ServicerContext) -> Iterator[None]:
    request_id, start = _request_id(context), time.perf_counter()
    failure: SeewhyError | None = None
    is_dropped = False
    with bound_contextvars(request_id=request_id), cancelled_when(lambda: not context.is_active()):
        try:
            checkpoint()
            yield
        except SeewhyError as error:
            failure = error
        except (GeneratorExit, grpc.RpcError) as error:
            failure = CancelledError("the caller has gone")
            is_dropped = isinstance(error, GeneratorExit)
        except Exception:
            _log.exception("unexpected error")
            failure = SeewhyError(f"internal error; the log has it under request {request_id}")
        status = to_status(failure) if failure else None
        code, seconds = Code.Name(status.code) if status else "OK", time.perf_counter() - start
        CALLS.labels(facts["method"], code).inc()
        # Refusals would make an overloaded server look quick, and would queue up for the log.
        if isinstance(failure, OverloadedError):
            OVERLOADS.labels(facts["method"]).inc()
        else:
            CALL_SECONDS.labels(facts["method"]).observe(seconds)
            _log.info("call", extra={**facts, "code": code, "seconds": round(seconds, 4)})
    trailers: list[tuple[str, Any]] = [("x-request-id", request_id)]
    if status:
        # Clients drop trailers of more than 8 KiB, and the error with them.
        if len(status.message) > 600:
            status.message = f"{status.message[:400]} … {status.message[-200:]}"
        trailers.append(("grpc-status-details-bin", status.SerializeToString()))
    context.set_trailing_metadata(tuple(trailers))
    # Aborting raises, which a stream of responses that gRPC has dropped must not.
    if status and not is_dropped:
        context.abort(_CODES[status.code], status.message)


def _request_id(context: grpc.ServicerContext) -> str:
    given = str(dict(context.invocation_metadata()).get("x-request-id", ""))
    return given if re.fullmatch(r"[\w.:-]{1,64}", given, re.ASCII) else uuid.uuid4().hex
