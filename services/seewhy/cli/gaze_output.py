"""Prints and saves the results of gaze jobs."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

from google.longrunning.operations_proto_pb2 import Operation
from google.protobuf.message import Message

from seewhy.cli.output import as_dict, print_json, print_table, say
from seewhy.cli.session import Session
from seewhy.client import unpack
from seewhy.files.output import replacing
from seewhy.reports import gaze as sections
from seewhy.reports import gaze_files
from seewhy.reports.gaze_pictures import Photos
from seewhy.reports.gaze_words import analysis_findings, describe_reading
from seewhy.reports.page import Section, write_page
from seewhy.v1 import gaze_pb2 as pb
from seewhy.v1 import gaze_results_pb2 as results

_MOST_ROWS = 80

# The tables that each call's results are written to, and that must therefore not be its input.
OUTPUT_FILES = {
    "StartRead": ("fixations.csv",),
    "StartAnalyze": gaze_files.ANALYSIS_TABLES,
    "StartScore": ("scores.csv",),
    "StartAttention": ("maps.csv",),
}


def present_job(
    session: Session,
    operation: Operation,
    out: Path | None,
    as_json: bool,
    photos: Photos | None = None,
) -> None:
    """Exits with 2 at the end if a file could not be read."""
    present = {
        "ReadResponse": _fixations,
        "AnalyzeResponse": _analysis,
        "ScoreResponse": _scores,
        "AttentionResponse": _attention,
    }[operation.response.TypeName().rpartition(".")[2]]
    reading = present(session, operation, out, as_json, photos or Photos())
    for note in reading.notes:
        say(f"note: {note}")
    say(describe_reading(reading))
    faults = [file.error.message for file in reading.files if file.HasField("error")]
    for fault in faults:
        say(f"error: {fault}")
    if out:
        say(f"Open {out / 'report.html'}")
    if faults:
        sys.exit(2)


def _fixations(
    session: Session, operation: Operation, out: Path | None, as_json: bool, _: Photos
) -> results.ReadSummary:
    response = unpack(operation.response, pb.ReadResponse)
    if out:
        batches = session.client.results(operation.name, results.FixationBatch)
        gaze_files.save_fixations(response.reading, batches, out)
        _save_run(response, out, "Fixations", sections.reading_section(response.reading))
    if as_json:
        print_json(response)
    else:
        files = [(f.name, f.format, f.fixation_count) for f in response.reading.files if f.format]
        _print_some(("file", "format", "fixations"), files)
    return response.reading


def _analysis(
    session: Session, operation: Operation, out: Path | None, as_json: bool, photos: Photos
) -> results.ReadSummary:
    response = unpack(operation.response, pb.AnalyzeResponse)
    wanted = out or as_json
    stimuli = list(session.client.results(operation.name, results.StimulusResult)) if wanted else []
    if out:
        gaze_files.save_analysis(response, stimuli, out)
        _save_run(
            response, out, "Eye movements", sections.analysis_section(response, stimuli, photos)
        )
    if as_json:
        print(
            json.dumps(_without(response, "stimuli")).removesuffix("}") + ', "stimuli": [', end=""
        )
        for number, stimulus in enumerate(stimuli):
            for attention in stimulus.attention:
                attention.ClearField("map")
            print("," * (number > 0), json.dumps(as_dict(stimulus)), sep="\n", end="")
        print("\n]}")
    else:
        columns = ("group", "ab_scale", "entropy", "stability") if response.groups else ("entropy",)
        _print_people(response.participants, columns)
        print(*analysis_findings(response), sep="\n")
    return response.reading


def _scores(
    _: Session, operation: Operation, out: Path | None, as_json: bool, __: Photos
) -> results.ReadSummary:
    response = unpack(operation.response, pb.ScoreResponse)
    if out:
        gaze_files.save_participants(response.participants, out / "scores.csv")
        _save_run(response, out, "Scores against saved groups", sections.score_section(response))
    if as_json:
        print_json(response)
    else:
        _print_people(response.participants, ("group", "ab_scale"))
    if unknown := response.unknown_stimuli:
        say(f"note: the groups have no model of {len(unknown)} stimuli, such as {unknown[0]!r}")
    return response.reading


def _attention(
    session: Session, operation: Operation, out: Path | None, as_json: bool, photos: Photos
) -> results.ReadSummary:
    response = unpack(operation.response, pb.AttentionResponse)
    if out:
        gaze_files.save_maps(
            response, session.client.results(operation.name, results.AttentionMap), out
        )
        maps = session.client.results(operation.name, results.AttentionMap)
        _save_run(
            response, out, "Attention maps", sections.attention_section(response, maps, photos)
        )
    if as_json:
        print_json(response)
    else:
        rows = [(each.name, each.participant_count, each.fixation_count) for each in response.maps]
        _print_some(("map", "participants", "fixations"), rows)
    return response.reading


def _save_run(response: Message, out: Path, title: str, section: Section) -> None:
    with replacing(out / "run.json") as file:
        file.write(json.dumps(_without(response, "stimuli"), indent=2).encode())
    write_page(out / "report.html", title, [section])


def _without(response: Message, field: str) -> dict[str, object]:
    return {key: value for key, value in as_dict(response).items() if key != field}


def _print_people(people: Sequence[results.Participant], columns: Sequence[str]) -> None:
    rows = [[p.participant, *(gaze_files.optional(p, name) for name in columns)] for p in people]
    # Real values of the scale are around 0.02, which three decimals would blur.
    cells = [[f"{v:.4f}" if isinstance(v, float) else v for v in row] for row in rows]
    _print_some(("participant", *columns), cells)


def _print_some(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print_table(header, rows[:_MOST_ROWS])
    if len(rows) > _MOST_ROWS:
        print(f"… and {len(rows) - _MOST_ROWS:,} more, which --out or --json gives in full")
