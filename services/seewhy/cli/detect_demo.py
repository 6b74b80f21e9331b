"""The demo's part on detection."""

from importlib.metadata import distribution
from pathlib import Path

from seewhy.cli.output import say
from seewhy.cli.session import Session
from seewhy.errors import DownloadError
from seewhy.reports.detection import detection_section
from seewhy.reports.detection_files import save_images
from seewhy.reports.page import Section
from seewhy.v1 import detection_pb2 as pb

_PHOTOS = ("bus.jpg", "zidane.jpg")
_SECOND_CHOICE = pb.DetectionOptions(
    model="facebook/detr-resnet-50", size=512, min_confidence=0.9, max_objects=4
)


def demonstrate(session: Session, out: Path) -> tuple[Section, pb.ExplainResponse]:
    folder = Path(str(distribution("ultralytics").locate_file("ultralytics/assets")))
    request = pb.ExplainRequest(
        images=[pb.Image(name=name, data=(folder / name).read_bytes()) for name in _PHOTOS]
    )
    note = "The photos are the samples that the ultralytics package ships."
    say("Explaining a detector on two photos…")
    try:
        response = session.client.detection.Explain(request)
    except DownloadError:
        change = f"The default model cannot be downloaded, so the demo uses {_SECOND_CHOICE.model}."
        say(change)
        note += f" {change}"
        request.detection.CopyFrom(_SECOND_CHOICE)
        response = session.client.detection.Explain(request)
    section = detection_section(response, response.images, folder, note)
    printed = pb.ExplainResponse(
        images=save_images(response.images, out),
        summary=response.summary,
        detection=response.detection,
        saliency=response.saliency,
        provenance=response.provenance,
    )
    return section, printed
