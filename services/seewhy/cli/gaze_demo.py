"""The demo's part on gaze, which runs on simulated data."""

from pathlib import Path

from PIL import Image, ImageDraw

from seewhy.cli.output import say
from seewhy.cli.session import Session
from seewhy.files.output import prepare_folder, replacing
from seewhy.files.tables import write_table
from seewhy.gaze.simulation import SIZE, object_places, simulate
from seewhy.reports.gaze import analysis_section
from seewhy.reports.gaze_files import save_analysis
from seewhy.reports.gaze_pictures import Photos
from seewhy.reports.page import Section
from seewhy.v1 import gaze_options_pb2 as options
from seewhy.v1 import gaze_pb2 as pb
from seewhy.v1.gaze_models_pb2 import GazeSize

_PARTICIPANTS, _STIMULI, _RESTARTS = 24, 4, 48
_NOTE = (
    f"These data are simulated. Of {_PARTICIPANTS} imaginary viewers, half keep returning to the "
    "central object and half go round the three objects. The analysis is not told who is who; "
    "the participants' table shows the planted strategy beside the group that it found."
)


def demonstrate(session: Session, out: Path) -> tuple[Section, pb.AnalyzeResponse]:
    say("Finding viewing strategies in simulated eye movements… (the first run compiles its code)")
    prepare_folder(folder := out / "gaze")
    table = simulate(participants=_PARTICIPANTS, stimuli=_STIMULI, trials=2).table
    path = folder / "simulated_fixations.csv"
    write_table(path, list(table.columns), table.to_numpy(object).tolist())
    request = pb.AnalyzeRequest(
        files=[pb.GazeFile(name=path.name, data=path.read_bytes())],
        options=options.AnalysisOptions(
            reading=options.ReadOptions(size=GazeSize(width=SIZE[0], height=SIZE[1])),
            fit=options.FitOptions(states=options.CountRange(first=1, last=5), restarts=_RESTARTS),
            grouping=options.GroupOptions(restarts=_RESTARTS),
        ),
    )
    response = session.client.gaze.Analyze(request)
    save_analysis(response, response.stimuli, folder)
    printed = pb.AnalyzeResponse()
    printed.CopyFrom(response)
    printed.ClearField("stimuli")
    return analysis_section(response, response.stimuli, _scenes(folder), _NOTE), printed


def _scenes(folder: Path) -> Photos:
    paths = [folder / f"scene{number + 1}.png" for number in range(_STIMULI)]
    for path, places in zip(paths, object_places(_STIMULI).tolist(), strict=True):
        scene = Image.new("RGB", SIZE, "#c8d0d8")
        for corners, (x, y) in enumerate(places, start=3):
            ImageDraw.Draw(scene).regular_polygon((x, y, 60), corners, fill="#6b7686")
        with replacing(path) as file:
            scene.save(file, "png")
    return Photos.find(paths)
