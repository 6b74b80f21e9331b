"""Every model's model.py: it passes requests to `seewhy triton-model`, and the answers back.

Triton embeds an older Python than seewhy needs, so this file imports nothing of seewhy's.
"""

import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection, Pipe
from typing import Any

import numpy as np
import triton_python_backend_utils as backend

TENSORS = ("header", "arrays")
LARGEST_BATCH = 16


def _log_unraisable(event: Any) -> None:
    # Triton 2.51 misnames each DLPack capsule that it takes, and NumPy would log that every time.
    if "PyCapsule_GetPointer" not in str(event.exc_value):
        sys.__unraisablehook__(event)


sys.unraisablehook = _log_unraisable


class TritonPythonModel:
    def initialize(self, arguments: dict[str, str]) -> None:
        on_gpu = arguments["model_instance_kind"] == "GPU"
        device = f"cuda:{arguments['model_instance_device_id']}" if on_gpu else "cpu"
        self._command = ["seewhy", "triton-model", arguments["model_name"]]
        self._env = {**os.environ, "SEEWHY_DEVICE": device}
        self._pool = ThreadPoolExecutor(LARGEST_BATCH)
        self._start()

    def execute(self, requests: list[Any]) -> list[Any]:
        """The requests of a dynamic batch run side by side."""
        if self._child.poll() is not None:
            self._start()
        return list(self._pool.map(self._respond, requests))

    def finalize(self) -> None:
        self._control.close()
        self._child.wait()

    def _start(self) -> None:
        self._control, theirs = socket.socketpair()
        with theirs:
            # Out of Ctrl-C's reach, so that it finishes its calls. It ends with `_control`.
            self._child = subprocess.Popen(
                self._command, stdin=theirs, env=self._env, start_new_session=True
            )
        if not self._control.recv(1):
            raise backend.TritonModelException("`seewhy triton-model` did not start; see the log")

    def _respond(self, request: Any) -> Any:
        try:
            return self._relay(request)
        except (EOFError, OSError):
            return _failure("the model's process ended", backend.TritonError.UNAVAILABLE)

    def _relay(self, request: Any) -> Any:
        """Each request has a connection of its own, and closing that cancels it."""
        with self._connect() as connection:
            # DLPack both ways: under NumPy 2, Triton's own conversions silently give wrong values.
            for name in TENSORS:
                tensor = backend.get_input_tensor_by_name(request, name)
                connection.send_bytes(np.from_dlpack(tensor)[0])
            while not connection.poll(0.1):
                if request.is_cancelled():
                    return _failure("cancelled", backend.TritonError.CANCELLED)
            parts = [np.frombuffer(bytearray(connection.recv_bytes()), np.uint8) for _ in TENSORS]
        outputs = map(backend.Tensor.from_dlpack, TENSORS, (part[None] for part in parts))
        return backend.InferenceResponse(list(outputs))

    def _connect(self) -> Connection:
        ours, theirs = Pipe()
        with theirs:
            socket.send_fds(self._control, [b"."], [theirs.fileno()])
        return ours


def _failure(message: str, code: Any) -> Any:
    return backend.InferenceResponse(error=backend.TritonError(message, code))
