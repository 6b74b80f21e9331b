"""Turns the options of `seewhy face`, and the files that they name, into requests."""

import os
from pathlib import Path

from seewhy.cli.local_files import with_model_file
from seewhy.errors import InvalidInputError
from seewhy.face import saved
from seewhy.face.choices import LANDMARKER
from seewhy.inference.weights import find_present
from seewhy.settings import Settings, load_settings
from seewhy.v1.face_options_pb2 import FaceCalibration, FaceOptions
from seewhy.v1.face_pb2 import RankConceptsResponse


def face_options(
    model: str,
    margin: int,
    threshold: float | None = None,
    calibration: Path | None = None,
    regions: Path | None = None,
) -> FaceOptions:
    return FaceOptions(
        model=model,
        margin=margin,
        threshold=threshold,
        calibration=saved.load(calibration, FaceCalibration) if calibration else None,
        regions=saved.read_regions(regions) if regions else None,
    )


def listed(text: str) -> list[str]:
    return list(filter(None, map(str.strip, text.split(","))))


def concept_names(text: str, options: FaceOptions) -> list[str]:
    """Names as typed, or those of a saved ranking, whose region set then goes into `options`."""
    if not text.lower().endswith(".json") and not os.path.isfile(text):  # noqa: PTH113
        return listed(text)
    ranking = saved.load(Path(text), RankConceptsResponse)
    if not ranking.concepts:
        raise InvalidInputError(f"{text} lists no concepts; make it with `seewhy face concepts`")
    if not options.regions:
        options.regions.extend(ranking.options.regions)
    return list(ranking.concepts)


def settings_for(options: FaceOptions, server: str | None) -> Settings:
    """A model given as a file is named by that file, and runs in this process."""
    usual = load_settings()
    options.model, settings = with_model_file(options.model, server, usual)
    if settings is usual:
        return settings
    landmarker = usual.face_landmarker or find_present(LANDMARKER, usual)
    return settings.model_copy(update={"face_landmarker": landmarker})
