"""The report and the tables of an audit."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from seewhy.files.tables import write_table
from seewhy.map_messages import corners_of
from seewhy.reports.audit_gallery import gallery
from seewhy.reports.detection import describe_summary
from seewhy.reports.detection_words import enum_words, optional, outcome_name, with_interval
from seewhy.reports.page import Section
from seewhy.v1 import detection_pb2 as pb

_Miss = pb.MissDiagnosis
CAUSES = {
    _Miss.CAUSE_NO_CANDIDATE: ("no candidate", "Nothing there is even 1% confident."),
    _Miss.CAUSE_LOW_SCORE: ("score too low", "A candidate fits, but is not confident enough."),
    _Miss.CAUSE_POOR_BOX: ("poor box", "A candidate of the right class overlaps, but too little."),
    _Miss.CAUSE_WRONG_CLASS: ("wrong class", "A candidate fits, but is of another class."),
    _Miss.CAUSE_SUPPRESSED: ("suppressed", "A confident candidate fits, but a neighbour won."),
}
_CIRCUMSTANCES = ("size", "across", "down", "brightness", "crowding")
_REMEDY = ("size", "exposure", "contrast", "scale", "blurred_share", "confidence")
_COLUMNS = (
    *("image", "object", "label", "confidence", "x1", "y1", "x2", "y2", "outcome", *_CIRCUMSTANCES),
    *(
        "cause",
        "candidate_label",
        "candidate_confidence",
        "candidate_iou",
        "is_near",
        "is_explained",
    ),
    *(f"remedy_{part}" for part in _REMEDY),
    *("random_change_recovers", "region_share", "error"),
)


def findings(response: pb.AuditResponse) -> list[str]:
    sentences = [f"{s.sentence} {_confirmation(s)}" for s in response.weak_spots]
    if not sentences:
        sentences.append("No slice stands out, or there are too few objects to tell.")
    for what, tried in ("near misses", response.near_misses), ("misses", response.all_misses):
        if tried.tried_count:
            sentences.append(
                f"A small change recovers {tried.recovered_count:,} of {tried.tried_count:,} "
                f"{what} tried; a random one of the same size recovers {tried.random_count:,} "
                f"({_p(tried.p)})."
            )
    return sentences


def section(
    response: pb.AuditResponse, audits: Iterable[pb.ImageAudit], folder: Path = Path()
) -> Section:
    return Section(
        "audit.html",
        {
            "response": response,
            "figures": describe_summary(response.summary),
            "findings": findings(response),
            "causes": CAUSES,
            "interval": with_interval,
            "gallery": gallery(audits, folder),
        },
    )


def save(response: pb.AuditResponse, audits: Iterable[pb.ImageAudit], out: Path) -> None:
    write_table(out / "objects.csv", _COLUMNS, _rows(audits))
    rows = (
        (
            each.factor,
            each.level,
            measure,
            round(e.value, 6),
            optional(e, "low"),
            optional(e, "high"),
            e.count,
        )
        for each in response.slices
        for measure, e in (("recall", each.recall), ("precision", each.precision))
        if e.count
    )
    write_table(
        out / "slices.csv", ("factor", "level", "measure", "value", "low", "high", "objects"), rows
    )


def _confirmation(spot: pb.WeakSpot) -> str:
    verdict = "Confirmed" if spot.is_confirmed else "Not confirmed"
    return f"{verdict} on images not used to find it ({spot.inside.count:,} cases, {_p(spot.p)})."


def _p(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"


def _rows(audits: Iterable[pb.ImageAudit]) -> Iterator[list[object]]:
    for audit in audits:
        image = audit.image
        if not audit.objects:
            yield [image.name, *[None] * (len(_COLUMNS) - 2), image.error.message or None]
        for number, (item, audited) in enumerate(zip(image.objects, audit.objects, strict=False)):
            row: dict[str, object] = {"image": image.name, "object": number, "label": item.label}
            row |= {"confidence": optional(item, "confidence"), "outcome": outcome_name(item)}
            row |= zip(
                ("x1", "y1", "x2", "y2"), (round(v, 2) for v in corners_of(item.box)), strict=True
            )
            row |= {name: round(getattr(audited, name), 4) for name in _CIRCUMSTANCES}
            if audited.HasField("miss"):
                row |= _miss_cells(audited.miss)
            if audited.HasField("false_alarm"):
                row |= {
                    "is_explained": True,
                    "region_share": optional(audited.false_alarm, "region_share"),
                }
            yield [row.get(column) for column in _COLUMNS]


def _miss_cells(miss: pb.MissDiagnosis) -> dict[str, object]:
    cells: dict[str, object] = {
        "cause": enum_words(_Miss.Cause, miss.cause),
        "candidate_label": miss.candidate.label,
        "candidate_confidence": optional(miss.candidate, "confidence"),
        "candidate_iou": optional(miss.candidate, "iou"),
        "is_near": miss.is_near,
        "is_explained": miss.is_explained,
        "random_change_recovers": miss.random_change_recovers if miss.is_explained else None,
    }
    if miss.HasField("remedy"):
        cells |= {f"remedy_{part}": round(getattr(miss.remedy, part), 4) for part in _REMEDY}
    return cells
