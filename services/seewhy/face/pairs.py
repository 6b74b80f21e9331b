"""Scores many pairs, whether called or queued. Each distinct face is embedded once."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from seewhy.errors import InvalidInputError, LimitError
from seewhy.face import calibration
from seewhy.face.messages import options_message, photo_message, provenance
from seewhy.face.types import Floats
from seewhy.face.verifier import Verifier
from seewhy.status import to_status
from seewhy.v1 import face_pb2 as pb
from seewhy.v1.face_options_pb2 import FacePair
from seewhy.v1.face_results_pb2 import FaceEvaluation, FacePairResult

# A photo's name, and which of its faces.
Choice = tuple[str, str]
Entry = pb.EmbeddedFaces.Entry
PairsRequest = pb.VerifyFacesRequest | pb.StartVerifyFacesRequest
_MOST_ROC_POINTS = 400


def check_pairs(request: PairsRequest, verifier: Verifier) -> None:
    pairs, most = request.pairs, verifier.settings.max_face_pairs
    if not pairs:
        raise InvalidInputError("the request has no pairs")
    if len(pairs) > most:
        raise LimitError(
            f"{len(pairs):,} pairs is past the limit of {most:,}; "
            "split them, or raise SEEWHY_MAX_FACE_PAIRS"
        )
    if request.HasField("false_match_rate"):
        if verifier.options.threshold is not None or verifier.options.calibration:
            raise InvalidInputError(
                "a false-match rate sets the threshold; give no threshold or calibration with it"
            )
        labels = [pair.same for pair in pairs if pair.HasField("same")]
        calibration.check_enough(labels.count(True), labels.count(False), request.false_match_rate)


def check_names(names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        raise InvalidInputError("two images have the same name; give each its own")


def choices(pairs: Iterable[FacePair]) -> list[Choice]:
    return list(dict.fromkeys(choice for pair in pairs for choice in _sides(pair)))


def not_sent(name: str) -> InvalidInputError:
    if not name:
        return InvalidInputError("a pair lacks an image's name; fill it in")
    return InvalidInputError(f"{name}: no such image was sent; check that the file can be read")


def embed(verifier: Verifier, read: Callable[[str], bytes], choice: Choice) -> Entry:
    """What is wrong with this photo alone goes into its entry, so that the rest can finish."""
    name, face = choice
    try:
        photo = verifier.look(read(name), face, name)
    except InvalidInputError as error:
        return Entry(error=to_status(error))
    return Entry(photo=photo_message(photo), embedding=verifier.embed(photo).tolist())


def score(
    verifier: Verifier, request: PairsRequest, entries: Mapping[Choice, Entry]
) -> pb.VerifyFacesResponse:
    response = pb.VerifyFacesResponse(pair_count=len(request.pairs))
    vectors = {choice: np.array(entry.embedding) for choice, entry in entries.items()}
    for pair in request.pairs:
        result = response.pairs.add(image_a=pair.image_a, image_b=pair.image_b, groups=pair.groups)
        if pair.HasField("same"):
            result.same = pair.same
        a, b = _sides(pair)
        if faults := [entries[side].error for side in (a, b) if entries[side].HasField("error")]:
            result.error.CopyFrom(faults[0])
            result.error.message = ". ".join(dict.fromkeys(fault.message for fault in faults))
            response.failed_count += 1
        else:
            result.score = np.clip(vectors[a] @ vectors[b], -1, 1)
            result.a.CopyFrom(entries[a].photo)
            result.b.CopyFrom(entries[b].photo)
    scored = [result for result in response.pairs if result.HasField("score")]
    labelled = [result for result in scored if result.HasField("same")]
    scores, same = np.array([r.score for r in labelled]), np.array([r.same for r in labelled], bool)
    if request.HasField("false_match_rate"):
        rate, options = request.false_match_rate, verifier.options
        fitted = calibration.calibrate(scores, same, rate, verifier.model, options.margin)
        options = replace(options, threshold=None, calibration=fitted)
        verifier = Verifier(options, verifier.settings, outlines=False)
        response.calibration.CopyFrom(options_message(verifier).calibration)
    for result in scored:
        verdict = verifier.judge(result.score)
        result.MergeFrom(
            FacePairResult(same_person=verdict.same_person, probability=verdict.probability)
        )
    if same.any() and not same.all():
        response.evaluation.CopyFrom(_evaluate(scores, same, verifier.threshold))
    response.options.CopyFrom(options_message(verifier))
    response.provenance.CopyFrom(provenance(verifier))
    return response


def _evaluate(scores: Floats, same: calibration.Labels, threshold: float | None) -> FaceEvaluation:
    thresholds, false, true = calibration.roc(scores, same)
    evaluation = FaceEvaluation(
        genuine_count=int(same.sum()),
        impostor_count=int((~same).sum()),
        cross_validated_accuracy=calibration.cross_validated_accuracy(scores, same),
        auc=float(np.trapezoid(true, false)),
    )
    # Evenly along the curve as it is drawn, with false matches on a logarithmic axis.
    travelled = true + np.log1p(false * evaluation.impostor_count) / np.log1p(len(same))
    marks = np.searchsorted(travelled, np.linspace(0, travelled[-1], _MOST_ROC_POINTS))
    for i in np.unique(marks):
        evaluation.roc.add(
            threshold=thresholds[i], false_match_rate=false[i], true_match_rate=true[i]
        )
    if threshold is not None:
        wrong = (scores > threshold) != same
        evaluation.accuracy = 1 - wrong.mean()
        evaluation.false_match_rate = wrong[~same].mean()
        evaluation.false_rejection_rate = wrong[same].mean()
    return evaluation


def _sides(pair: FacePair) -> tuple[Choice, Choice]:
    return (pair.image_a, pair.face_a), (pair.image_b, pair.face_b)
