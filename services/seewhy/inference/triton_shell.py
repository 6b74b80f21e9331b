"""The body of every Python-backend model. It runs inside Triton."""

import base64
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import Any

import numpy as np

from seewhy.cancellation import cancelled_when
from seewhy.errors import SeewhyError
from seewhy.inference.envelope import TENSORS, Envelope
from seewhy.settings import Settings, load_settings
from seewhy.status import to_status

_log = logging.getLogger(__name__)
Answerer = Callable[[Envelope], Envelope]


def triton_model(make_answerer: Callable[[Settings], Answerer]) -> type:
    """The `TritonPythonModel` class of a model.py."""
    # This module exists only inside Triton.
    backend = import_module("triton_python_backend_utils")

    class TritonPythonModel:
        def initialize(self, arguments: dict[str, str]) -> None:
            on_gpu = arguments["model_instance_kind"] == "GPU"
            device = f"cuda:{arguments['model_instance_device_id']}" if on_gpu else "cpu"
            settings = load_settings().model_copy(update={"device": device})
            self._answer = make_answerer(settings)
            self._pool = ThreadPoolExecutor(settings.threads + 1)

        def execute(self, requests: list[Any]) -> list[Any]:
            """The requests of a dynamic batch run side by side."""
            return list(self._pool.map(self._respond, requests))

        def _respond(self, request: Any) -> Any:
            # DLPack both ways: under NumPy 2, Triton's own conversions silently give wrong values.
            tensors = (backend.get_input_tensor_by_name(request, name) for name in TENSORS)
            try:
                with cancelled_when(request.is_cancelled):
                    answer = self._answer(Envelope.from_tensors(*map(np.from_dlpack, tensors)))
            except SeewhyError as error:
                answer = _failure(error)
            except Exception:
                _log.exception("unexpected error")
                answer = _failure(SeewhyError("internal error; Triton's log has it"))
            outputs = answer.to_tensors().items()
            return backend.InferenceResponse([backend.Tensor.from_dlpack(*o) for o in outputs])

    return TritonPythonModel


def _failure(error: SeewhyError) -> Envelope:
    return Envelope({"status": base64.b64encode(to_status(error).SerializeToString()).decode()})
