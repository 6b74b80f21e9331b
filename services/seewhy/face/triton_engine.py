"""Both ends of the face model on Triton: the crops go once, and a few numbers come back."""

from collections.abc import Callable
from dataclasses import asdict

from pydantic import TypeAdapter

from seewhy.face.types import Findings, Floats, Model, Outlined, Pixels, Query
from seewhy.inference.envelope import Envelope
from seewhy.settings import Settings

_QUERY, _FINDINGS = TypeAdapter(Query), TypeAdapter(Findings)


class TritonEngine:
    def __init__(self, call: Callable[[Envelope], Envelope]) -> None:
        self._call = call

    def describe(self, name: str) -> Model:
        return Model(**self._call(Envelope({"describe": name})).header)

    def embed(self, model: Model, crop: Pixels) -> Floats:
        return self._call(Envelope({"model": asdict(model)}, {"crop": crop})).arrays["values"]

    def compare(self, model: Model, a: Outlined, b: Outlined, query: Query) -> Findings:
        header = {"model": asdict(model), "query": asdict(query)}
        arrays = {**vars(a), "other_crop": b.crop, "other_labels": b.labels}
        return _FINDINGS.validate_python(self._call(Envelope(header, arrays)).header)

    def importances(
        self, model: Model, face: Outlined, visible: list[int], samples: int, seed: int
    ) -> Floats:
        sampling = {"visible": visible, "samples": samples, "seed": seed}
        request = Envelope({"model": asdict(model), "sampling": sampling}, vars(face))
        return self._call(request).arrays["values"]


def answerer(settings: Settings) -> Callable[[Envelope], Envelope]:
    """What runs inside Triton: the in-process engine, which starts with the first call."""
    from seewhy.face.engines import engine_for

    here = settings.model_copy(update={"triton_url": None})

    def answer(request: Envelope) -> Envelope:
        engine, header, arrays = engine_for(here), request.header, request.arrays
        if "describe" in header:
            return Envelope(asdict(engine.describe(header["describe"])))
        model = Model(**header["model"])
        if "labels" not in arrays:
            return Envelope({}, {"values": engine.embed(model, arrays["crop"])})
        face = Outlined(arrays["crop"], arrays["labels"])
        if "sampling" in header:
            return Envelope({}, {"values": engine.importances(model, face, **header["sampling"])})
        other = Outlined(arrays["other_crop"], arrays["other_labels"])
        query = _QUERY.validate_python(header["query"])
        return Envelope(asdict(engine.compare(model, face, other, query)))

    return answer
