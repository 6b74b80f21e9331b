"""ONNX Runtime, with its telemetry off, for use on `Lanes`."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any


def open_session(model: bytes | Path) -> Any:
    """A single-threaded session on the CPU, which several threads may run at once."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    runtime = import_module("onnxruntime")
    runtime.disable_telemetry_events()
    options = runtime.SessionOptions()
    # Errors are raised, so they need no logging.
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    # It would keep a block of memory for every size of input that it has met.
    options.enable_mem_pattern = False
    return runtime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
