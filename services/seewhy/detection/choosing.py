"""Which of a detector's candidates are its objects."""

import numpy as np
from numpy.typing import NDArray

from seewhy.detection.types import Findings, Query
from seewhy.numerics.boxes import iou, suppress

MOST_CANDIDATES = 30_000
#: Below this confidence, nothing counts even as a candidate.
FAINTEST = 0.01


def choose(candidates: Findings, query: Query, suppressing: bool) -> NDArray[np.intp]:
    """The objects' rows, most confident first, or in the order of the query's `nearest`."""
    boxes, class_ids, confidences = candidates.boxes, candidates.class_ids, candidates.confidences
    wanted: NDArray[np.bool_] = (confidences > query.min_confidence) & np.isfinite(boxes).all(1)
    if query.class_ids is not None:
        wanted &= np.isin(class_ids, query.class_ids)
    order = np.flatnonzero(wanted)
    order = order[np.argsort(-confidences[order], kind="stable")][:MOST_CANDIDATES]
    if query.nearest and len(order):
        return np.asarray(order[iou(np.array(query.nearest), boxes[order]).argmax(1)])
    if suppressing and query.nms_iou < 1:
        order = order[suppress(boxes[order], class_ids[order], query.nms_iou, query.max_objects)]
    return order[: query.max_objects]
