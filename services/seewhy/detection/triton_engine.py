"""Both ends of the detector model on Triton: the image goes once, and boxes and maps come back."""

from collections.abc import Callable
from dataclasses import asdict
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from seewhy.cancellation import checkpoint
from seewhy.detection.types import Findings, Model, Pixels, Query, Series
from seewhy.inference.envelope import Envelope
from seewhy.settings import Settings

_MODEL, _QUERY = TypeAdapter(Model), TypeAdapter(Query)
_COLUMNS = ("boxes", "class_ids", "confidences", "class_probabilities")
_BYTES_A_CALL = 24 << 20


class TritonEngine:
    def __init__(self, call: Callable[[Envelope], Envelope]) -> None:
        self._call = call

    def describe(self, name: str) -> Model:
        return _MODEL.validate_python(self._call(Envelope({"describe": name})).header)

    def run(self, model: Model, pixels: Pixels, query: Query) -> Findings:
        header = {"model": asdict(model), "query": asdict(query)}
        arrays = self._call(Envelope(header, {"pixels": pixels})).arrays
        maps = [arrays[f"map{index}"] for index in range(len(arrays) - len(_COLUMNS))]
        return Findings(**{name: arrays[name] for name in _COLUMNS}, maps=maps)

    def run_series(self, model: Model, series: Series, query: Query) -> list[Findings]:
        header = {"model": asdict(model), "query": asdict(query)}
        images, found = (make() for make in series), list[Findings]()
        for first in images:
            checkpoint()
            stack = np.stack([first, *islice(images, _BYTES_A_CALL // first.nbytes)])
            arrays = self._call(Envelope(header, {"series": stack})).arrays
            joined = Findings(**{name: arrays[name] for name in _COLUMNS}, maps=[])
            found += (joined[np.flatnonzero(arrays["images"] == n)] for n in range(len(stack)))
        return found


def answerer(settings: Settings) -> Callable[[Envelope], Envelope]:
    """What runs inside Triton: the in-process engine."""
    from seewhy.detection.local_engine import LocalEngine

    engine = LocalEngine(settings)

    def answer(request: Envelope) -> Envelope:
        if "describe" in request.header:
            return Envelope(asdict(engine.describe(request.header["describe"])))
        model = _MODEL.validate_python(request.header["model"])
        query = _QUERY.validate_python(request.header["query"])
        if "series" in request.arrays:
            series = [image.copy for image in request.arrays["series"]]
            return Envelope({}, _joined(engine.run_series(model, series, query)))
        findings = engine.run(model, request.arrays["pixels"], query)
        maps = {f"map{index}": values for index, values in enumerate(findings.maps)}
        return Envelope({}, {name: getattr(findings, name) for name in _COLUMNS} | maps)

    return answer


def _joined(found: list[Findings]) -> dict[str, NDArray[Any]]:
    columns = {name: np.concatenate([getattr(each, name) for each in found]) for name in _COLUMNS}
    return columns | {"images": np.repeat(range(len(found)), [len(each.boxes) for each in found])}
