"""Writes a study's folder: the pictures, the answer keys and the trial lists."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from hashlib import sha256
from io import BytesIO
from pathlib import Path

from PIL import Image

from seewhy import __version__
from seewhy.errors import InvalidInputError
from seewhy.files.output import prepare_folder, replacing
from seewhy.files.tables import write_table
from seewhy.numerics.maps import Grid
from seewhy.study import pictures, words
from seewhy.study.design import assign, schedule
from seewhy.study.folder import RECORD, Detector, Layout, Record, Stimulus, Study, write_json

_LIST = "study", "slot", "condition", "order", "trial", "task", "time", "image"


@dataclass(frozen=True)
class Scene:
    stimulus: Stimulus
    plain: bytes  # the very file that the detector saw
    saliency: Grid | None = None  # in the training set, at the picture's size
    covered: Image.Image | None = None  # with the stimulus's variant


def prepare_study_folder(folder: Path) -> None:
    if (folder / RECORD).exists():
        raise InvalidInputError(
            f"{folder} holds a study, on which responses may depend; give another --out, "
            "or delete it"
        )
    prepare_folder(folder)


def stimulus_name(set_name: str, number: int, per_set: int) -> str:
    return f"{set_name}{number:0{max(2, len(str(per_set)))}}"


def write_study(folder: Path, layout: Layout, detector: Detector, scenes: Iterable[Scene]) -> Study:
    """The record is written last, so that a folder that has one is whole."""
    prepare_study_folder(folder)
    prepare_folder(folder / "stimuli")
    stimuli, digest = [], sha256(f"{layout.seed} {detector.sha256}".encode())
    for scene in scenes:
        stimuli.append(scene.stimulus)
        digest.update(scene.stimulus.model_dump_json(exclude={"source", "labels"}).encode())
        for view, content in _views(scene):
            with replacing(folder / "stimuli" / f"{scene.stimulus.name}-{view}.jpg") as file:
                file.write(content)
    record = Record(
        seewhy_version=__version__,
        # The letters keep a spreadsheet from reading it as a number.
        id=f"study-{digest.hexdigest()[:10]}",
        layout=layout,
        detector=detector,
        stimuli=stimuli,
    )
    study = Study(folder, record)
    _write_lists(study)
    _write_keys(study)
    write_json(folder / words.FILE, words.default_words(layout.targets))
    study.save()
    return study


def _views(scene: Scene) -> Iterator[tuple[str, bytes]]:
    yield "plain", scene.plain
    plain, boxes = Image.open(BytesIO(scene.plain)), scene.stimulus.boxes
    drawn = {}
    if scene.saliency is None:
        # Sorted, so that not even the order in which lines cross tells hits from misses.
        drawn["forward"] = pictures.with_targets(plain, sorted(boxes.hits + boxes.misses))
    else:
        drawn["output"] = pictures.with_output(plain, boxes)
        drawn["map"] = pictures.with_output(pictures.with_heat(plain, scene.saliency), boxes)
    if (variant := scene.stimulus.variant) and scene.covered:
        drawn["original"] = pictures.with_targets(plain, [variant.target])
        drawn["variant"] = pictures.with_targets(scene.covered, [variant.target])
    yield from ((view, pictures.jpeg(picture)) for view, picture in drawn.items())


def _write_lists(study: Study) -> None:
    layout = study.record.layout
    assignments = [assign(layout.seed, slot + 1) for slot in range(layout.participants)]
    prepare_folder(study.folder / "lists")
    for given in assignments:
        rows = []
        for number, trial in enumerate(schedule(study, given), start=1):
            files = [study.picture(trial.image, view).name for view in trial.views(given.condition)]
            who = study.record.id, given.slot, given.condition, given.order
            rows.append((*who, number, trial.task, trial.time, trial.image, *[*files, ""][:2]))
        path = study.folder / "lists" / f"{given.slot:03}.csv"
        write_table(path, [*_LIST, "picture", "other_picture"], rows)
    rows_of_slots = ((given.slot, given.condition, given.order) for given in assignments)
    write_table(study.folder / "assignments.csv", _LIST[1:4], rows_of_slots)


def _write_keys(study: Study) -> None:
    stimuli = study.record.stimuli
    write_table(
        study.folder / "images.csv",
        ["image", "set", "source", "width", "height", "hits", "misses", "false_alarms", "changed"],
        (
            (s.name, s.set, s.source, s.width, s.height, *s.boxes.counts, _changed(s))
            for s in stimuli
        ),
    )
    kinds = {"hits": "hit", "misses": "miss", "false_alarms": "false alarm", "ignored": "ignored"}
    write_table(
        study.folder / "keys.csv",
        ["image", "outcome", "x1", "y1", "x2", "y2", "width", "height"],
        (
            (s.name, outcome, *box, s.width, s.height)
            for s in stimuli
            for kind, outcome in kinds.items()
            for box in getattr(s.boxes, kind)
        ),
    )


def _changed(stimulus: Stimulus) -> bool | None:
    return stimulus.variant.changed if stimulus.variant else None
