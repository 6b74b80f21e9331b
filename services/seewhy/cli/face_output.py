"""Prints and saves what the face service returns."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path

from google.longrunning.operations_proto_pb2 import Operation
from google.protobuf.message import Message

from seewhy.cli.output import as_dict, print_table, say
from seewhy.cli.session import Session
from seewhy.client import unpack
from seewhy.face import saved
from seewhy.files.output import replacing
from seewhy.reports import face_files
from seewhy.reports.face import explanation_section, pair_figures, pairs_section, ranking_section
from seewhy.reports.face_files import stated
from seewhy.reports.page import Section, write_page
from seewhy.v1 import face_pb2 as pb
from seewhy.v1.face_results_pb2 import FacePairResult, PhotoImportances

_MOST_ROWS = 40
_COLUMNS = ("shapley", "one_sided", "delta", "s0", "s1", "s_avg")


def present_job(session: Session, operation: Operation, out: Path | None, as_json: bool) -> None:
    if operation.response.Is(pb.RankConceptsResponse.DESCRIPTOR):
        ranking = unpack(operation.response, pb.RankConceptsResponse)
        photos = list(session.client.results(operation.name, PhotoImportances))
        _present_ranking(ranking, photos, out, as_json)
    else:
        response = unpack(operation.response, pb.VerifyFacesResponse)
        response.pairs.extend(session.client.results(operation.name, FacePairResult))
        present_pairs(response, out, as_json)


def present_explanation(response: pb.ExplainFacesResponse, out: Path | None, as_json: bool) -> None:
    bare = face_files.without_pictures(response)
    if out:
        face_files.save_explanation(response, out)
        _write_json(out / "explanation.json", bare)
        _write_report(out, "What the face model saw", explanation_section([response]))
    for photo, side in ((response.a, "a"), (response.b, "b")):
        if len(photo.faces) > 1:
            say(
                f"note: {photo.name} has {len(photo.faces)} faces; number {photo.chosen_face} "
                f"from the left was used, and --face-{side} chooses another"
            )
    if as_json:
        print(_json(bare))
        return
    _print_explanation(response)
    if response.HasField("after_paste"):
        print(f"\nWith {', '.join(response.pasted_regions)} pasted from A over B:")
        _print_explanation(response.after_paste)


def present_pairs(response: pb.VerifyFacesResponse, out: Path | None, as_json: bool) -> None:
    """Exits with 2 at the end if any pair has no score."""
    _say_errors(response.pairs)
    if out:
        face_files.save_pairs(response, out)
        if response.HasField("calibration"):
            saved.save(out / "calibration.json", response.calibration)
        _write_json(out / "run.json", response, "pairs")
        _write_report(out, "Face verification", pairs_section(response))
    if as_json:
        print(_json(response))
    else:
        _print_pairs(response)
    if response.failed_count:
        sys.exit(2)


def _present_ranking(
    ranking: pb.RankConceptsResponse,
    photos: list[PhotoImportances],
    out: Path | None,
    as_json: bool,
) -> None:
    _say_errors(photos)
    if out:
        saved.save(out / "concepts.json", ranking)
        face_files.save_importances(ranking, photos, out)
        _write_report(out, "The regions that the model depends on", ranking_section(ranking))
    if as_json:
        ranking.photos.extend(photos)
        print(_json(ranking))
    else:
        rows = ((r.name, r.points, "yes" * (r.name in ranking.concepts)) for r in ranking.ranking)
        print_table(("region", "points", "kept"), rows)
    if ranking.failed_count:
        sys.exit(2)


def _print_explanation(response: pb.ExplainFacesResponse) -> None:
    rows = ([r.name, *(stated(r, column) for column in _COLUMNS)] for r in response.regions)
    print_table(("region", *_COLUMNS), rows)
    if response.faithfulness:
        gains = ((f.variant, f.deletion, f.insertion) for f in response.faithfulness)
        print_table(("variant", "deletion gain", "insertion gain"), gains)
    print(f"Yaw: {response.a.yaw:+.0f}° and {response.b.yaw:+.0f}°.")
    if response.HasField("probability"):
        print(f"Probability of one person: {response.probability:.3f}.")
    print(response.summary)


def _print_pairs(response: pb.VerifyFacesResponse) -> None:
    if response.audit:
        rows = (
            (name, kind, errors.error_count, errors.pair_count, drivers)
            for name, kind, errors in face_files.audit_rows(response)
            for drivers in [", ".join(driver.name for driver in errors.drivers[:3])]
        )
        print_table(("group", "error", "count", "of", "strongest drivers"), rows)
    elif not response.HasField("calibration"):
        columns: tuple[str, ...] = "image_a", "image_b", "score", "same_person", "probability"
        columns = columns if response.options.HasField("calibration") else columns[:-1]
        print_table(columns, ([stated(p, c) for c in columns] for p in response.pairs[:_MOST_ROWS]))
        if (more := len(response.pairs) - _MOST_ROWS) > 0:
            print(f"… and {more:,} more pairs; --out and --json have them all")
    print(", ".join(f"{what} {figure}" for what, figure in pair_figures(response)))


def _say_errors(items: Iterable[FacePairResult | PhotoImportances]) -> None:
    for message in dict.fromkeys(item.error.message for item in items if item.HasField("error")):
        say(f"error: {message}")


def _write_json(path: Path, message: Message, *left_out: str) -> None:
    outline = type(message)()
    outline.CopyFrom(message)
    for field in left_out:
        outline.ClearField(field)
    with replacing(path) as file:
        file.write(_json(outline, *left_out).encode())


def _json(message: Message, *left_out: str) -> str:
    content = {key: value for key, value in as_dict(message).items() if key not in left_out}
    # Sorted, since a proto map's order differs from one process to the next.
    return json.dumps(content, indent=2, sort_keys=True)


def _write_report(out: Path, title: str, section: Section) -> None:
    write_page(out / "report.html", title, [section])
    say(f"Open {out / 'report.html'}")
