"""Asks Triton whether it serves a model."""

from collections.abc import Callable

from tritonclient.grpc import InferenceServerClient, InferenceServerException

from seewhy.errors import UnavailableError

_PATIENCE_SECONDS = 3


def triton_check(url: str, model: str) -> Callable[[], None]:
    options = [("grpc.max_reconnect_backoff_ms", 2000), ("grpc.enable_http_proxy", 0)]
    client = InferenceServerClient(url.removeprefix("grpc://"), channel_args=options)

    def check() -> None:
        try:
            is_ready = client.is_model_ready(model, client_timeout=_PATIENCE_SECONDS)
        except InferenceServerException as error:
            raise UnavailableError(f"Triton at {url} does not answer: {error.message()}") from None
        if not is_ready:
            raise UnavailableError(f"Triton at {url} does not serve {model}")

    return check
