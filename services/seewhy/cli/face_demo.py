"""The demo's part on faces."""

from importlib.metadata import distribution
from io import BytesIO
from pathlib import Path

from PIL import Image, ImageEnhance, ImageOps

from seewhy.cli.output import say
from seewhy.cli.session import Session
from seewhy.errors import DownloadError
from seewhy.reports.face import explanation_section
from seewhy.reports.face_files import save_explanation, without_pictures
from seewhy.reports.page import Section
from seewhy.v1.face_options_pb2 import FaceImage
from seewhy.v1.face_pb2 import ExplainFacesRequest, ExplainFacesResponse

_PORTRAIT = "matplotlib/mpl-data/sample_data/grace_hopper.jpg"
_NOTE = (
    "The portrait of Grace Hopper is the sample that the matplotlib package ships. "
    "The second photo is simulated: a mirrored, tilted and grey copy of it."
)


def demonstrate(session: Session, out: Path) -> tuple[Section, ExplainFacesResponse]:
    portrait = Path(str(distribution("matplotlib").locate_file(_PORTRAIT)))
    with Image.open(portrait) as image:
        altered = ImageEnhance.Color(ImageOps.mirror(image)).enhance(0)
    altered.rotate(8, Image.Resampling.BICUBIC).save(copy := BytesIO(), "JPEG", quality=40)
    request = ExplainFacesRequest(
        a=FaceImage(name=portrait.name, data=portrait.read_bytes()),
        b=FaceImage(name="an altered copy", data=copy.getvalue()),
        with_pictures=True,
    )
    say("Explaining a face verification…")
    try:
        response = session.client.face.ExplainFaces(request)
    except DownloadError as error:
        say(note := f"The demo left out the part on faces: {error}")
        return explanation_section([], note), ExplainFacesResponse(summary=note)
    save_explanation(response, out, prefix="face-")
    return explanation_section([response], _NOTE), without_pictures(response)
