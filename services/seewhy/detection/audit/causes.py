"""Why a labelled object was missed, read from the detector's candidates before suppression."""

import numpy as np
from numpy.typing import NDArray

from seewhy.detection.explainer import Explainer
from seewhy.detection.labels.types import LabelledBox
from seewhy.detection.messages import object_message
from seewhy.detection.types import Findings
from seewhy.numerics.boxes import iou
from seewhy.v1.detection_pb2 import MissDiagnosis

_NEAR = 0.1
# A candidate that overlaps less than this is about something else.
_LEAST_IOU = 0.3


def diagnose(explainer: Explainer, candidates: Findings, label: LabelledBox) -> MissDiagnosis:
    """The first cause that some candidate fits; the most confident of those is the nearest."""
    plan, confidences = explainer.plan, candidates.confidences
    overlaps = iou(np.array([label.box]), candidates.boxes)[0]
    is_alike = alike(explainer, candidates, label.name)
    fits = (overlaps >= plan.options.match_iou) & (overlaps > 0)
    passes, is_right = confidences > plan.query.min_confidence, fits & is_alike
    loose = is_alike & (overlaps >= min(_LEAST_IOU, plan.options.match_iou / 2)) & (overlaps > 0)

    for cause, among in (
        (MissDiagnosis.CAUSE_SUPPRESSED, is_right & passes),
        (MissDiagnosis.CAUSE_WRONG_CLASS, fits & passes),
        (MissDiagnosis.CAUSE_LOW_SCORE, is_right & (confidences >= _NEAR)),
        (MissDiagnosis.CAUSE_POOR_BOX, loose & passes),
        (MissDiagnosis.CAUSE_LOW_SCORE, is_right),
        (MissDiagnosis.CAUSE_WRONG_CLASS, fits),
        (MissDiagnosis.CAUSE_POOR_BOX, loose),
    ):
        if among.any():
            row = int(np.where(among, confidences, -1).argmax())
            (candidate,) = explainer.objects(candidates[np.array([row])])
            candidate.iou = float(overlaps[row])
            is_near = cause == MissDiagnosis.CAUSE_LOW_SCORE and bool(confidences[row] >= _NEAR)
            return MissDiagnosis(cause=cause, candidate=object_message(candidate), is_near=is_near)
    return MissDiagnosis(cause=MissDiagnosis.CAUSE_NO_CANDIDATE)


def alike(explainer: Explainer, candidates: Findings, name: str) -> NDArray[np.bool_]:
    """Which candidates are of a class that is kept and that matches a label of this name."""
    plan = explainer.plan
    names, group = plan.model.traits.class_names, plan.classes.group(name)
    kept = plan.query.class_ids or range(len(names))
    return np.isin(candidates.class_ids, [n for n in kept if plan.classes.group(names[n]) == group])
