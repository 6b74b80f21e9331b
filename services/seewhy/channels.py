"""A client's connection: its TLS and token, and gRPC's errors turned into ours."""

import random
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partialmethod
from itertools import chain, islice
from typing import Any, cast

import grpc
from google.rpc.status_pb2 import Status

from seewhy.addresses import is_loopback
from seewhy.errors import InvalidInputError, OverloadedError
from seewhy.settings import Settings
from seewhy.status import to_error


def uses_tls(address: str, settings: Settings) -> bool:
    """Unless SEEWHY_TLS says otherwise, a token never leaves this machine in the clear."""
    if address.startswith("unix:"):
        return False
    if settings.tls is not None:
        return settings.tls
    has_certificates = settings.server_ca or settings.client_cert
    return bool(has_certificates or (settings.token and not is_loopback(address)))


def open_channel(address: str, settings: Settings) -> grpc.Channel:
    options = [
        ("grpc.max_receive_message_length", settings.max_message_bytes),
        ("grpc.max_send_message_length", settings.max_message_bytes),
        ("grpc.max_reconnect_backoff_ms", 2000),
        # A web proxy in the environment is no place for faces and gaze.
        ("grpc.enable_http_proxy", 0),
    ]
    if uses_tls(address, settings):
        return grpc.secure_channel(address, _credentials(settings), options)
    return grpc.insecure_channel(address, options)


def _credentials(settings: Settings) -> grpc.ChannelCredentials:
    authority, key, cert = settings.server_ca, settings.client_key, settings.client_cert
    if bool(key) != bool(cert):
        raise InvalidInputError("mutual TLS needs both SEEWHY_CLIENT_CERT and SEEWHY_CLIENT_KEY")
    # Given unusable files, gRPC says only that it cannot connect.
    trial = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if authority:
            trial.load_verify_locations(authority)
        if cert:
            trial.load_cert_chain(cert, key, password="")
    except OSError as error:
        raise InvalidInputError(
            "SEEWHY_SERVER_CA, SEEWHY_CLIENT_CERT and SEEWHY_CLIENT_KEY must be readable PEM "
            f"files, the key unencrypted and the certificate's own ({error.strerror})"
        ) from None
    contents = (path.read_bytes() if path else None for path in (authority, key, cert))
    return grpc.ssl_channel_credentials(*contents)


class TypedChannel:
    """As much of a channel as stubs use. It sends the token, and bears with a busy server."""

    def __init__(
        self,
        channel: grpc.Channel,
        address: str,
        settings: Settings,
        busy_seconds: float,
        on_busy: Callable[[OverloadedError], object],
    ) -> None:
        self._channel, self._address, self._tls = channel, address, uses_tls(address, settings)
        self._busy_seconds, self._on_busy = busy_seconds, on_busy
        token = settings.token.get_secret_value() if settings.token else ""
        self._metadata = [("authorization", f"Bearer {token}")] if token else []

    def patiently[AnswerT](
        self, attempt: Callable[[float | None], AnswerT], timeout: float | None = None
    ) -> AnswerT:
        """Repeat a call that is refused as overload, which means that nothing was done."""
        start, pause = time.monotonic(), 0.05
        patience = self._busy_seconds if timeout is None else min(self._busy_seconds, timeout)
        while True:
            try:
                return attempt(None if timeout is None else timeout + start - time.monotonic())
            except OverloadedError as error:
                if time.monotonic() - start + pause > patience:
                    raise
                self._on_busy(error)
            # Callers that were refused together should not come back together.
            time.sleep(pause * random.uniform(0.5, 1))
            pause = min(2 * pause, 2)

    def _method(self, shape: str, *args: Any, **kwargs: Any) -> Callable[..., Any]:
        method = getattr(self._channel, shape)(*args, **kwargs)

        def call(
            request: Any,
            timeout: float | None = None,
            metadata: Any = None,
            *more: Any,
            **rest: Any,
        ) -> Any:
            metadata = [*(metadata or ())]
            if "authorization" not in dict(metadata):
                metadata += self._metadata

            def attempt(seconds: float | None) -> Any:
                with self._typed_errors():
                    answer = method(request, seconds, metadata, *more, **rest)
                    # A stream shows that it was refused only when it is read.
                    return chain([*islice(answer, 1)], answer) if "_stream" in shape else answer

            # A stream of requests is spent once it has been read, so it cannot be sent again.
            return attempt(timeout) if "stream_" in shape else self.patiently(attempt, timeout)

        def stream(*args: Any, **kwargs: Any) -> Iterator[Any]:
            with self._typed_errors():
                yield from call(*args, **kwargs)

        return stream if "_stream" in shape else call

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
            details = call.details() or ""
            if "Concurrent RPC limit" in details:
                raise OverloadedError(f"{self._address} is full; try again shortly") from None
            too_large = f"{details}; send less at once, or raise SEEWHY_MAX_MESSAGE_BYTES"
            cause = {
                grpc.StatusCode.UNAVAILABLE: self._no_answer(details),
                grpc.StatusCode.RESOURCE_EXHAUSTED: too_large,
                grpc.StatusCode.UNIMPLEMENTED: "this server does not run that service",
            }.get(call.code(), details)
            status = Status(code=call.code().value[0], message=f"{self._address}: {cause}")
            raise to_error(status) from None

    def _no_answer(self, details: str) -> str:
        if details.startswith("the gateway"):
            return details
        question = "no answer; is `seewhy serve` running there?"
        if self._tls and "Connection refused" not in details:
            return (
                f"{question} If so, does it use TLS, did SEEWHY_SERVER_CA sign a certificate for "
                f"this host name, and does it want SEEWHY_CLIENT_CERT? gRPC says: {details}"
            )
        if "Connection refused" not in details:
            return f"{question} If it uses TLS, set SEEWHY_SERVER_CA, or SEEWHY_TLS=true"
        return question
