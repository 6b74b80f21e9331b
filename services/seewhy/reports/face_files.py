"""The data files of the face commands."""

from collections.abc import Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.message import Message
from numpy.typing import NDArray
from PIL import Image

from seewhy.face.choices import Variant
from seewhy.files.output import replacing
from seewhy.files.tables import write_table
from seewhy.v1 import face_pb2 as pb
from seewhy.v1.face_results_pb2 import FaceErrors, FacePhoto, PhotoImportances

SCORES = "scores.csv"
_REGION_COLUMNS = ("name", *Variant, "selected", "weight", "contribution")
_PAIR_COLUMNS = ("image_a", "image_b", "same", "score", "same_person", "probability")
_ERROR_COLUMNS = ("pair_count", "error_count", "rate", "rate_low", "rate_high", "explained_count")
_DRIVER_COLUMNS = ("in_errors", "in_correct", "excess", "standard_error")


def stated(message: Message, field: str) -> Any:
    """A field's value, or None if it is absent."""
    can_be_absent = message.DESCRIPTOR.fields_by_name[field].has_presence
    return None if can_be_absent and not message.HasField(field) else getattr(message, field)


def picture(png: bytes) -> NDArray[np.uint8]:
    return np.asarray(Image.open(BytesIO(png), formats=["PNG"]))


def value_map(response: pb.ExplainFacesResponse, photo: FacePhoto, variant: str) -> NDArray[Any]:
    """Each pixel of the photo's crop with its region's value; NaN where the region is hidden."""
    values = np.full(256, np.nan, np.float32)
    for region in response.regions:
        values[region.number] = getattr(region, variant)
    return values[picture(photo.regions_png)]


def variants_in(response: pb.ExplainFacesResponse) -> list[str]:
    return [str(v) for v in Variant if any(stated(r, v) is not None for r in response.regions)]


def without_pictures(response: pb.ExplainFacesResponse) -> pb.ExplainFacesResponse:
    bare = pb.ExplainFacesResponse()
    bare.CopyFrom(response)
    for each in (bare, bare.after_paste) if bare.HasField("after_paste") else (bare,):
        for photo in (each.a, each.b):
            photo.ClearField("crop_png")
            photo.ClearField("regions_png")
    return bare


def save_explanation(response: pb.ExplainFacesResponse, out: Path, prefix: str = "") -> None:
    rows = (_cells(region, _REGION_COLUMNS) for region in response.regions)
    write_table(out / f"{prefix}regions.csv", _REGION_COLUMNS, rows)
    maps: dict[str, Any] = {
        f"{variant}_{side}": value_map(response, photo, variant)
        for variant in variants_in(response)
        for side, photo in (("a", response.a), ("b", response.b))
    }
    with replacing(out / f"{prefix}maps.npz") as file:
        np.savez_compressed(file, **maps)
    if response.HasField("after_paste"):
        save_explanation(response.after_paste, out, f"{prefix}pasted-")


def save_pairs(response: pb.VerifyFacesResponse, out: Path) -> None:
    groups = sorted({column for pair in response.pairs for column in pair.groups})
    faces = "face_a", "face_count_a", "face_b", "face_count_b"
    rows = (
        [
            *_cells(pair, _PAIR_COLUMNS),
            *(n or None for p in (pair.a, pair.b) for n in (p.chosen_face, len(p.faces))),
            *(pair.groups.get(column) for column in groups),
            pair.error.message,
        ]
        for pair in response.pairs
    )
    write_table(out / SCORES, [*_PAIR_COLUMNS, *faces, *groups, "error"], rows)
    if response.HasField("evaluation"):
        columns = "threshold", "false_match_rate", "true_match_rate"
        write_table(out / "roc.csv", columns, (_cells(p, columns) for p in response.evaluation.roc))
    if response.audit:
        audit = list(audit_rows(response))
        rates = ([name, kind, *_cells(errors, _ERROR_COLUMNS)] for name, kind, errors in audit)
        write_table(out / "errors.csv", ("group", "error", *_ERROR_COLUMNS), rates)
        drivers = (
            [name, kind, driver.name, *_cells(driver, _DRIVER_COLUMNS)]
            for name, kind, errors in audit
            for driver in errors.drivers
        )
        write_table(out / "drivers.csv", ("group", "error", "region", *_DRIVER_COLUMNS), drivers)


def audit_rows(response: pb.VerifyFacesResponse) -> Iterator[tuple[str, str, FaceErrors]]:
    """The group's name, the kind of error, and what was found."""
    for group in response.audit:
        name = f"{group.column}: {group.value or '(blank)'}" if group.column else "all pairs"
        yield name, "false matches", group.false_matches
        yield name, "false rejections", group.false_rejections


def save_importances(
    ranking: pb.RankConceptsResponse, photos: Sequence[PhotoImportances], out: Path
) -> None:
    names = [region.name for region in ranking.ranking]
    rows = ([p.name, *map(p.importances.get, names), p.error.message] for p in photos)
    write_table(out / "importances.csv", ["photo", *names, "error"], rows)


def _cells(message: Message, fields: Sequence[str]) -> list[object]:
    values = (stated(message, field) for field in fields)
    return [int(value) if isinstance(value, bool) else value for value in values]
