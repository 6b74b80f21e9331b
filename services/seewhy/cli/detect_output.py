"""Prints and saves what the detection service found, one image at a time, so memory stays flat."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from pathlib import Path
from typing import Any

from google.longrunning.operations_proto_pb2 import Operation
from google.protobuf.message import Message
from google.rpc.status_pb2 import Status

from seewhy.cli import detect_tables as tables
from seewhy.cli.detect_order import Batch
from seewhy.cli.output import as_dict, say
from seewhy.cli.session import Session
from seewhy.client import unpack
from seewhy.files.output import replacing
from seewhy.reports import audit, counterfactual, faithfulness
from seewhy.reports.detection import detection_section
from seewhy.reports.detection_files import save_images
from seewhy.reports.page import write_page
from seewhy.v1 import detection_pb2 as pb

_Response = (
    pb.ExplainResponse | pb.FaithfulnessResponse | pb.CounterfactualResponse | pb.AuditResponse
)
_IMAGES: dict[type[_Response], Any] = {
    pb.ExplainResponse: pb.ImageResult,
    pb.FaithfulnessResponse: pb.ImageFaithfulness,
    pb.CounterfactualResponse: pb.ImageCounterfactuals,
    pb.AuditResponse: pb.ImageAudit,
}


def present_job(
    session: Session,
    operation: Operation,
    out: Path | None,
    as_json: bool,
    batch: Batch | None = None,
    saved: str = "changed",
) -> None:
    kind = next(kind for kind in _IMAGES if operation.response.Is(kind.DESCRIPTOR))
    response: Any = unpack(operation.response, kind)
    present(
        response,
        lambda: session.client.results(operation.name, _IMAGES[kind]),
        out,
        as_json,
        batch,
        saved,
    )


def present(
    response: _Response,
    results: Callable[[], Iterable[Any]],
    out: Path | None,
    as_json: bool,
    batch: Batch | None = None,
    saved: str = "changed",
) -> None:
    """Exits with 2 at the end if any image failed, in the service or already in the `batch`."""
    outline = deepcopy(response)
    outline.ClearField("images")
    counts = (
        outline.summary if isinstance(outline, pb.ExplainResponse | pb.AuditResponse) else outline
    )
    if batch:
        batch.count_faults(counts)

    def failed(name: str, error: Status) -> Message:
        if isinstance(outline, pb.AuditResponse):
            return pb.ImageAudit(image=pb.ImageResult(name=name, error=error))
        message: Message = _IMAGES[type(outline)](name=name, error=error)
        return message

    def images() -> Iterable[Any]:
        return batch.with_faults(results(), failed) if batch else results()

    shown: Iterable[Any] = _reporting_faults(images())
    if out:
        with replacing(out / "run.json") as file:
            file.write(json.dumps(_without_images(outline), indent=2).encode())
        shown = _save(outline, images, shown, out, saved)
    if as_json:
        _print_json(outline, shown)
    else:
        tables.print_results(outline, shown)
    if out:
        say(f"Open {out / 'report.html'}")
    if counts.failed_count:
        sys.exit(2)


def _save(
    response: _Response,
    images: Callable[[], Iterable[Any]],
    shown: Iterable[Any],
    out: Path,
    saved: str,
) -> Iterable[Any]:
    """Returns what is still to be printed."""
    match response:
        case pb.ExplainResponse():
            shown = save_images(shown, out)
            title, section = "What the detector saw", detection_section(response, images())
        case pb.FaithfulnessResponse():
            faithfulness.save(response, images, out)
            title, section = "Can these maps be trusted?", faithfulness.section(response)
        case pb.CounterfactualResponse():
            counterfactual.save(images(), out, saved)
            title, section = (
                "Which blocks each hit needs",
                counterfactual.section(response, images()),
            )
        case pb.AuditResponse():
            audit.save(response, images(), out)
            title, section = "Where the detector fails, and why", audit.section(response, images())
    write_page(out / "report.html", title, [section])
    return shown


def _reporting_faults(results: Iterable[Any]) -> Iterator[Any]:
    unknown: set[str] = set()
    for result in results:
        image = result.image if isinstance(result, pb.ImageAudit) else result
        if image.HasField("error"):
            say(f"error: {image.error.message}")
        if isinstance(image, pb.ImageResult):
            unknown.update(image.unknown_classes)
        yield result
    if unknown:
        say(f"note: the model has no class {', '.join(sorted(unknown))}; these were not scored")


def _without_images(response: Message) -> dict[str, object]:
    return {key: value for key, value in as_dict(response).items() if key != "images"}


def _print_json(response: Message, images: Iterable[Message]) -> None:
    print('{"images": [', end="")
    for number, image in enumerate(images):
        print("," * (number > 0), json.dumps(as_dict(image)), sep="\n", end="")
    print("\n],", json.dumps(_without_images(response)).removeprefix("{"))
