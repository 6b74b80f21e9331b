"""Both ends of the detector model on Triton: the image goes once, and boxes and maps come back."""

from collections.abc import Callable
from dataclasses import asdict

from pydantic import TypeAdapter

from seewhy.detection.types import Findings, Model, Pixels, Query
from seewhy.inference.envelope import Envelope
from seewhy.settings import Settings

_MODEL, _QUERY = TypeAdapter(Model), TypeAdapter(Query)
_COLUMNS = ("boxes", "class_ids", "confidences", "class_probabilities")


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


def answerer(settings: Settings) -> Callable[[Envelope], Envelope]:
    """What runs inside Triton: the in-process engine."""
    from seewhy.detection.local_engine import LocalEngine

    engine = LocalEngine(settings)

    def answer(request: Envelope) -> Envelope:
        if "describe" in request.header:
            return Envelope(asdict(engine.describe(request.header["describe"])))
        model = _MODEL.validate_python(request.header["model"])
        query = _QUERY.validate_python(request.header["query"])
        findings = engine.run(model, request.arrays["pixels"], query)
        maps = {f"map{index}": values for index, values in enumerate(findings.maps)}
        return Envelope({}, {name: getattr(findings, name) for name in _COLUMNS} | maps)

    return answer
