"""Prints and saves explanations, one image at a time, so that memory stays flat."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from google.longrunning.operations_proto_pb2 import Operation

from seewhy.cli.output import as_dict, print_table, say
from seewhy.cli.session import Session
from seewhy.client import unpack
from seewhy.files.output import replacing
from seewhy.reports.detection import describe_summary, detection_section, outcome_name
from seewhy.reports.detection_files import save_images
from seewhy.reports.page import write_page
from seewhy.v1 import detection_pb2 as pb

_MOST_ROWS = 60


def present_job(session: Session, operation: Operation, out: Path | None, as_json: bool) -> None:
    response = unpack(operation.response, pb.ExplainResponse)
    present(response, lambda: session.client.results(operation.name, pb.ImageResult), out, as_json)


def present(
    response: pb.ExplainResponse,
    images: Callable[[], Iterable[pb.ImageResult]],
    out: Path | None,
    as_json: bool,
) -> None:
    """`response` comes without its images. Exits with 2 at the end if any of them failed."""
    results: Iterable[pb.ImageResult] = _reporting_faults(images())
    if out:
        results = save_images(results, out)
        with replacing(out / "run.json") as file:
            file.write(json.dumps(_outline(response), indent=2).encode())
        section = detection_section(response, images())
        write_page(out / "report.html", "What the detector saw", [section])
    (_print_json if as_json else _print_table)(response, results)
    if out:
        say(f"Open {out / 'report.html'}")
    if response.summary.failed_count:
        sys.exit(2)


def _reporting_faults(images: Iterable[pb.ImageResult]) -> Iterator[pb.ImageResult]:
    unknown: set[str] = set()
    for image in images:
        if image.HasField("error"):
            say(f"error: {image.error.message}")
        unknown.update(image.unknown_classes)
        yield image
    if unknown:
        say(f"note: the model has no class {', '.join(sorted(unknown))}; these were not scored")


def _outline(response: pb.ExplainResponse) -> dict[str, object]:
    return {key: value for key, value in as_dict(response).items() if key != "images"}


def _print_json(response: pb.ExplainResponse, images: Iterable[pb.ImageResult]) -> None:
    print('{"images": [', end="")
    for number, image in enumerate(images):
        print("," * (number > 0), json.dumps(as_dict(image)), sep="\n", end="")
    print("\n],", json.dumps(_outline(response)).removeprefix("{"))


def _print_table(response: pb.ExplainResponse, images: Iterable[pb.ImageResult]) -> None:
    rows: list[tuple[object, ...]] = []
    count = 0
    for image in images:
        for item in image.objects:
            count += 1
            if count <= _MOST_ROWS:
                box = " ".join(
                    f"{v:.0f}" for v in (item.box.x1, item.box.y1, item.box.x2, item.box.y2)
                )
                confidence = item.confidence if item.HasField("confidence") else None
                rows.append((image.name, item.label, confidence, box, outcome_name(item)))
    if rows:
        print_table(("image", "label", "confidence", "box", "outcome"), rows)
    if count > len(rows):
        print(f"… and {count - len(rows):,} more, which --out or --json gives in full")
    print(", ".join(f"{what} {figure}" for what, figure in describe_summary(response.summary)))
