"""An audit's steps on scored pairs: draw some of each outcome, explain them, and sum up."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict

import numpy as np

from seewhy.errors import InvalidInputError, LimitError
from seewhy.face.audit import drivers
from seewhy.face.calibration import rate_interval
from seewhy.face.explanation import pose_caveat
from seewhy.face.options import check_range
from seewhy.face.verifier import Verifier
from seewhy.v1.face_options_pb2 import FaceAuditOptions
from seewhy.v1.face_pb2 import StartVerifyFacesRequest
from seewhy.v1.face_results_pb2 import FaceAuditGroup, FaceErrors, FacePairResult

_PAIRS_PER_OUTCOME, _MOST_GROUPS = 25, 200


def checked_options(request: StartVerifyFacesRequest, verifier: Verifier) -> FaceAuditOptions:
    options = FaceAuditOptions(pairs_per_outcome=_PAIRS_PER_OUTCOME)
    options.MergeFrom(request.audit)
    check_range("the number of pairs for each outcome", options.pairs_per_outcome, 1, 10_000)
    if not any(pair.HasField("same") for pair in request.pairs):
        raise InvalidInputError("an audit needs labels; add a column `same`, with 1 or 0")
    if verifier.threshold is None and not request.HasField("false_match_rate"):
        raise InvalidInputError(
            f"model {verifier.model.name} has no threshold, and so makes no errors to audit; "
            "give a threshold, a calibration or a false-match rate"
        )
    groups = {group for pair in request.pairs for group in pair.groups.items()}
    if len(groups) > _MOST_GROUPS:
        raise LimitError(
            f"{len(groups):,} groups is past an audit's limit of {_MOST_GROUPS}; "
            "split by fewer or coarser columns"
        )
    return options


def draw(pairs: Sequence[FacePairResult], options: FaceAuditOptions) -> list[int]:
    return sorted({i for drawn in _samples(pairs, options).values() for i in drawn})


def explain(
    verifier: Verifier, read: Callable[[str], bytes], pair: FacePairResult
) -> FacePairResult:
    """What is to be merged into the pair's result."""
    try:
        a, b = (verifier.outline(read(p.name), p.chosen_face, p.name) for p in (pair.a, pair.b))
    except InvalidInputError as error:
        return FacePairResult(caveat=str(error))
    caveat = pose_caveat(a, b)
    result = FacePairResult(caveat=caveat, one_sided=None if caveat else verifier.one_sided(a, b))
    result.a.yaw, result.a.pitch, result.b.yaw, result.b.pitch = a.yaw, a.pitch, b.yaw, b.pitch
    return result


def summarise(pairs: Sequence[FacePairResult], options: FaceAuditOptions) -> list[FaceAuditGroup]:
    members, samples = _members(pairs), _samples(pairs, options)

    def errors(column: str, value: str, same: bool) -> FaceErrors:
        cells = (column, value, same, not same), (column, value, same, same)
        error_count, correct_count = (len(members.get(cell, [])) for cell in cells)
        # Only the group's own sample counts: other groups' samples would skew it towards them.
        wrong, right = ([pairs[i] for i in samples.get(cell, [])] for cell in cells)
        values = [[dict(p.one_sided) for p in kind if p.one_sided] for kind in (wrong, right)]
        found = FaceErrors(
            pair_count=error_count + correct_count,
            error_count=error_count,
            explained_count=len(values[0]),
            unreliable_count=len(wrong) - len(values[0]),
            drivers=[FaceErrors.Driver(**asdict(d)) for d in drivers(values[0], values[1], same)],
        )
        if found.pair_count:
            found.rate = error_count / found.pair_count
            found.rate_low, found.rate_high = rate_interval(error_count, found.pair_count)
        return found

    return [
        FaceAuditGroup(
            column=column,
            value=value,
            false_matches=errors(column, value, same=False),
            false_rejections=errors(column, value, same=True),
        )
        for column, value in sorted({cell[:2] for cell in members})
    ]


# A column, its value, the label and the verdict.
_Cell = tuple[str, str, bool, bool]


def _members(pairs: Sequence[FacePairResult]) -> dict[_Cell, list[int]]:
    members = defaultdict(list)
    for index, pair in enumerate(pairs):
        if pair.HasField("same") and pair.HasField("same_person"):
            for column, value in {("", ""), *pair.groups.items()}:
                members[column, value, pair.same, pair.same_person].append(index)
    return dict(members)


def _samples(pairs: Sequence[FacePairResult], options: FaceAuditOptions) -> dict[_Cell, list[int]]:
    """All cells follow one random order, so that they share as many pairs as they can."""
    turn, members = np.random.default_rng(options.seed).permutation(len(pairs)), _members(pairs)
    return {
        (column, value, same, verdict): sorted(indices, key=turn.item)[: options.pairs_per_outcome]
        for (column, value, same, verdict), indices in members.items()
        # Right verdicts serve only for comparison with errors.
        if (column, value, same, not same) in members
    }
