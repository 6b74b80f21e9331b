"""From labelled images and a detector to a study's folder."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.json_format import MessageToDict
from PIL import Image

from seewhy.detection.labels.types import Labels
from seewhy.errors import InvalidInputError
from seewhy.files.images import decode_image
from seewhy.map_messages import corners_of, perturbed_image, placed_map
from seewhy.settings import Settings
from seewhy.status import to_error
from seewhy.study.balance import SETS, check_pool, draw_sets
from seewhy.study.candidates import Candidate, Pool, within
from seewhy.study.folder import Detector, Layout, Stimulus, Study, Variant
from seewhy.study.services import Services
from seewhy.study.variants import Choice, draw_variants
from seewhy.study.writing import Scene, prepare_study_folder, stimulus_name, write_study
from seewhy.v1 import detection_pb2 as pb

_as_json = partial(MessageToDict, preserving_proto_field_name=True)


@dataclass(frozen=True)
class Order:
    labelled: Mapping[Path, Labels]
    layout: Layout
    detection: pb.DetectionOptions
    saliency: pb.SaliencyOptions
    weights: Path | None = None  # recorded, so that the analysis finds the same file


def build(services: Services, order: Order, out: Path) -> tuple[Study, Pool]:
    """The study, and the pool, which lists the images that it could not use."""
    layout, detector = order.layout, services.client.detection
    check_pool(len(order.labelled), layout.images_per_set)
    asked: dict[str, Any] = {"detection": order.detection, "saliency": order.saliency}
    detector.StartExplain(pb.StartExplainRequest(**asked, validate_only=True))
    prepare_study_folder(out)

    services.tell("Finding the detector's hits, misses and false alarms…")
    pool = Pool(services.client, order.labelled, order.detection, layout.image_size)
    chosen = _choose(pool, layout)
    plain = {name: pool.picture(candidate.path) for name, candidate in chosen.items()}

    def run(start: Any, request: Any, sets: str, response: Any, result: Any) -> Any:
        names = [name for name in chosen if name[0] in sets]
        for name in names:
            request.labels[name].CopyFrom(chosen[name].labels)
        files = [(name, plain[name]) for name in names]
        summary, images = services.job(start, request, files, response, result)
        if failed := [image for image in images if image.HasField("error")]:
            raise to_error(failed[0].error)
        return summary, images

    services.tell("Covering each block of each hit with noise…")
    covering = pb.StartCounterfactualRequest(detection=order.detection, seed=layout.seed)
    kinds = pb.CounterfactualResponse, pb.ImageCounterfactuals
    _, tried = run(detector.StartCounterfactual, covering, "AB", *kinds)
    variants, rng = dict[str, Choice](), np.random.default_rng([layout.seed, 1])
    for letter in "AB":
        own = [image for image in tried if image.name[0] == letter]
        variants |= draw_variants(own, layout.changed_share, rng)

    services.tell("Making the training set's maps…")
    explaining = pb.StartExplainRequest(**asked)
    made, maps = run(detector.StartExplain, explaining, "C", pb.ExplainResponse, pb.ImageResult)
    record = Detector(
        name=made.provenance.model,
        sha256=made.provenance.model_sha256,
        file=str(order.weights) if order.weights else None,
        detection=_as_json(made.detection),
        saliency=_as_json(made.saliency),
    )
    scenes = _scenes(chosen, plain, variants, maps, services.client.settings)
    return write_study(out, layout, record, scenes), pool


def _choose(pool: Pool, layout: Layout) -> dict[str, Candidate]:
    per_set = layout.images_per_set
    enough = len(SETS) * per_set if layout.balance is None else None
    candidates = list(islice(pool.candidates(layout.seed), enough))
    counts = [candidate.boxes.counts for candidate in candidates]
    try:
        sets = draw_sets(counts, per_set, layout.balance, layout.seed)
    except InvalidInputError as cause:
        lost = pool.faults + pool.copies
        more = f". Left out: {len(lost)}, as with {lost[0]}" if lost else ""
        raise InvalidInputError(f"{cause}{more}") from None
    for letter, members in zip("AB", sets, strict=False):
        if not any(counts[n][0] for n in members):
            raise InvalidInputError(
                f"the detector finds no labelled target in set {letter}, so there would be no "
                "counterfactual trial; check --classes and --labels, or give more images"
            )
    return {
        stimulus_name(letter, number, per_set): candidates[n]
        for letter, members in zip(SETS, sets, strict=True)
        for number, n in enumerate(members, start=1)
    }


def _scenes(
    chosen: Mapping[str, Candidate],
    plain: Mapping[str, bytes],
    variants: Mapping[str, Choice],
    maps: Sequence[pb.ImageResult],
    settings: Settings,
) -> Iterator[Scene]:
    explained = {image.name: image for image in maps}
    for name, candidate in chosen.items():
        variant = covered = saliency = None
        if name in variants:
            target, block = variants[name]
            variant = Variant(
                target=within(corners_of(target.box), *candidate.size),
                block=corners_of(block.box),
                changed=block.changed,
            )
            pixels = decode_image(name, plain[name], settings)
            covered = Image.fromarray(perturbed_image(pixels, block))
        if name in explained:
            saliency = placed_map(explained[name].map).render(*candidate.size)
        stimulus = Stimulus(
            name=name,
            source=candidate.path.name,
            width=candidate.size[0],
            height=candidate.size[1],
            boxes=candidate.boxes,
            variant=variant,
            labels=_as_json(candidate.labels),
        )
        yield Scene(stimulus, plain[name], saliency, covered)
