"""Calls a model on Triton."""

import base64
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np
from google.rpc.status_pb2 import Status
from structlog.contextvars import get_contextvars
from tritonclient.grpc import InferenceServerClient, InferInput

from seewhy.cancellation import checkpoint
from seewhy.errors import SeewhyError, UnavailableError
from seewhy.inference.envelope import TENSORS, Envelope
from seewhy.settings import Settings
from seewhy.status import to_error

# A server that is starting or stopping answers NOT_FOUND or CANCELLED for its models.
_PASSING = {f"StatusCode.{code}" for code in ("UNAVAILABLE", "NOT_FOUND", "CANCELLED")}


class TritonChannel:
    def __init__(self, url: str, model: str, settings: Settings) -> None:
        self._url, self._model, self._timeout = url, model, settings.shard_seconds
        self._client = InferenceServerClient(
            url.removeprefix("grpc://"),
            channel_args=[
                ("grpc.max_receive_message_length", settings.max_message_bytes),
                ("grpc.max_send_message_length", settings.max_message_bytes),
                ("grpc.max_reconnect_backoff_ms", 2000),
                ("grpc.enable_http_proxy", 0),
            ],
        )

    def call(self, request: Envelope) -> Envelope:
        """Errors that the model raises on purpose come back with their type."""
        inputs = [
            InferInput(name, [1, len(part)], "UINT8").set_data_from_numpy(
                np.frombuffer(part, np.uint8)[None]
            )
            for name, part in zip(TENSORS, request.to_parts(), strict=True)
        ]
        result = self._infer(inputs)
        answer = Envelope.from_parts(*(result.as_numpy(name).tobytes() for name in TENSORS))
        if status := answer.header.get("status"):
            raise to_error(Status.FromString(base64.b64decode(status)))
        return answer

    def _infer(self, inputs: list[InferInput]) -> Any:
        outcomes: SimpleQueue[tuple[Any, Any]] = SimpleQueue()
        call = self._client.async_infer(
            self._model,
            inputs,
            lambda result, error: outcomes.put((result, error)),
            request_id=get_contextvars().get("request_id", ""),
            client_timeout=self._timeout,
        )
        try:
            while True:
                try:
                    result, error = outcomes.get(timeout=0.2)
                    break
                except Empty:
                    checkpoint()
        finally:
            call.cancel()
        if error is None:
            return result
        # "Stub process" is Triton's name for a Python model's process.
        if error.status() in _PASSING or "Stub process" in error.message():
            raise UnavailableError(
                f"Triton at {self._url} does not serve {self._model} ({error.message()}); "
                "start it, or unset SEEWHY_TRITON_URL"
            )
        raise SeewhyError(f"Triton at {self._url} failed: {error.message()}")
