"""The library's options and results, to and from their protos."""

from dataclasses import asdict, fields
from io import BytesIO
from typing import Any

from google.protobuf.message import Message
from PIL import Image

from seewhy import __version__
from seewhy.errors import InvalidInputError
from seewhy.face.calibration import Calibration
from seewhy.face.choices import Mask
from seewhy.face.explanation import Explanation, OutlinedPhoto, Photo
from seewhy.face.options import ExplainOptions, Options, RankingOptions
from seewhy.face.regions import DEFAULT_REGIONS, RegionSet
from seewhy.face.types import Pixels
from seewhy.face.verifier import Verifier
from seewhy.face.words import summary
from seewhy.map_messages import box_message
from seewhy.v1 import face_options_pb2 as asked
from seewhy.v1 import face_pb2 as pb
from seewhy.v1 import face_results_pb2 as results
from seewhy.v1.common_pb2 import Provenance

_MASKS = {getattr(asked.FaceExplainOptions, f"MASK_{mask.name}"): mask for mask in Mask}


def options_from(message: asked.FaceOptions) -> Options:
    stated = _stated(message)
    if message.HasField("calibration"):
        values = (getattr(message.calibration, field.name) for field in fields(Calibration))
        stated["calibration"] = Calibration(*values)
    if message.regions:
        polygons = {region.name: list(region.points) for region in message.regions}
        if len(polygons) < len(message.regions):
            raise InvalidInputError("two regions have the same name; rename one")
        stated["regions"] = RegionSet(polygons)
    return Options(**stated)


def options_message(verifier: Verifier) -> asked.FaceOptions:
    options, fitted = verifier.options, verifier.options.calibration
    own = {} if options.regions == DEFAULT_REGIONS else options.regions.polygons
    return asked.FaceOptions(
        model=options.model,
        margin=options.margin,
        threshold=verifier.threshold,
        calibration=asked.FaceCalibration(**asdict(fitted)) if fitted else None,
        regions=[asked.FaceRegion(name=name, points=points) for name, points in own.items()],
    )


def explain_options_from(message: asked.FaceExplainOptions) -> ExplainOptions:
    if message.mask and message.mask not in _MASKS:
        raise InvalidInputError(f"there is no mask {message.mask}; use black, white or noise")
    stated = _stated(message)
    stated.update(mask=_MASKS.get(message.mask, Mask.BLACK), concepts=list(message.concepts))
    return ExplainOptions(**stated)


def ranking_options_from(message: asked.FaceRankingOptions) -> RankingOptions:
    return RankingOptions(**_stated(message))


def provenance(verifier: Verifier, seed: int | None = None) -> Provenance:
    model = verifier.model
    return Provenance(
        seewhy_version=__version__, model=model.name, model_sha256=model.sha256, seed=seed
    )


def photo_message(photo: Photo, with_pictures: bool = False) -> results.FacePhoto:
    message = results.FacePhoto(name=photo.name, chosen_face=photo.chosen + 1)
    for face in photo.faces:
        message.faces.add(box=box_message(face.box), confidence=face.confidence)
    message.box.CopyFrom(message.faces[photo.chosen].box)
    if isinstance(photo, OutlinedPhoto):
        message.yaw, message.pitch = photo.yaw, photo.pitch
        if with_pictures:
            message.crop_png, message.regions_png = _png(photo.crop), _png(photo.labels)
    return message


def explanation_message(explanation: Explanation, with_pictures: bool) -> pb.ExplainFacesResponse:
    findings, names, verdict = explanation.findings, explanation.region_names, explanation.verdict
    lowering, raising = (
        [results.FaceRemovalStep(region=names[step.region], score=step.score) for step in steps]
        for steps in (findings.lowering, findings.raising)
    )
    variants = explanation.variants
    return pb.ExplainFacesResponse(
        score=verdict.score,
        same_person=verdict.same_person,
        probability=verdict.probability,
        summary=summary(explanation),
        regions=[_region(explanation, name) for name in explanation.values(variants[0])],
        leading_variant=variants[0].value,
        reliable=not explanation.caveat,
        caveat=explanation.caveat,
        hidden_regions=explanation.hidden_regions,
        a=photo_message(explanation.a, with_pictures),
        b=photo_message(explanation.b, with_pictures),
        lowering=lowering,
        raising=raising,
        mask_agreement=[
            results.FaceMaskAgreement(**asdict(each)) for each in explanation.mask_agreement()
        ],
        faithfulness=[
            results.FaceFaithfulness(variant=variant, **asdict(findings.faithfulness[variant]))
            for variant in variants
            if findings.faithfulness
        ],
    )


def explain_options_message(
    options: ExplainOptions, regions: RegionSet
) -> asked.FaceExplainOptions:
    concepts = [regions.names[region] for region in options.selected(regions)]
    filled: dict[str, Any] = {
        "concepts": concepts,
        "mask": f"MASK_{options.mask.name}",
        "max_steps": options.max_steps or len(concepts),
    }
    if options.published_only:
        filled |= {"shapley_samples": 0, "other_masks": False}
    return asked.FaceExplainOptions(**asdict(options) | filled)


def _region(explanation: Explanation, name: str) -> results.FaceRegionResult:
    findings, query = explanation.findings, explanation.query
    number = explanation.region_names.index(name)
    place = query.visible.index(number)
    values: dict[str, Any] = {str(v): each[place] for v, each in findings.values.items()}
    region = results.FaceRegionResult(
        name=name, number=number, weight=findings.weights[place], **values
    )
    region.contribution, region.selected = region.delta * region.weight, number in query.selected
    if region.selected:
        for mask, deltas in findings.deltas_by_mask.items():
            region.delta_by_mask[mask] = deltas[query.selected.index(number)]
    return region


def _stated(message: Message) -> dict[str, Any]:
    """The fields that are set, so that the library's defaults fill in the rest."""
    return {field.name: value for field, value in message.ListFields()}


def _png(pixels: Pixels) -> bytes:
    Image.fromarray(pixels).save(file := BytesIO(), "PNG")
    return file.getvalue()
