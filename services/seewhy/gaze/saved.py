"""Fitted models on disk: versioned JSON, written whole or not at all.

>>> save(Path("groups.json"), saved_groups(study, analysis.groups.clustering))
>>> groups_from(load(Path("groups.json")))
"""

import json
from collections.abc import Iterable
from pathlib import Path

from google.protobuf.json_format import MessageToDict, ParseDict, ParseError

from seewhy import __version__
from seewhy.errors import InvalidInputError
from seewhy.files.output import replacing
from seewhy.files.text import open_text
from seewhy.gaze.clustering import Clustering
from seewhy.gaze.fitting import FitGrid
from seewhy.gaze.hmm import Hmm
from seewhy.gaze.messages.models import check_hmm, checksum, fits_from, hmm_from, stimulus_message
from seewhy.gaze.study import Study
from seewhy.v1.common_pb2 import Provenance
from seewhy.v1.gaze_models_pb2 import SavedModels, StimulusModels

FORMAT = 1


def bundle(
    stimuli: Iterable[StimulusModels],
    fixed_regions: bool = False,
    provenance: Provenance | None = None,
) -> SavedModels:
    return SavedModels(
        format_version=FORMAT,
        stimuli=stimuli,
        fixed_regions=fixed_regions,
        provenance=provenance or Provenance(seewhy_version=__version__),
    )


def saved_fits(study: Study, fits: FitGrid, fixed_regions: bool = False) -> SavedModels:
    return bundle((stimulus_message(study, j, row) for j, row in enumerate(fits)), fixed_regions)


def saved_groups(study: Study, clustering: Clustering) -> SavedModels:
    """These hold nothing about any one participant."""
    return bundle(stimulus_message(study, j, groups=row) for j, row in enumerate(clustering.models))


def save(path: Path, models: SavedModels) -> None:
    """One stimulus a line, which keeps a large study's JSON out of memory."""
    head = bundle([], models.fixed_regions, models.provenance)
    with replacing(path) as file:
        file.write(_json(head).removesuffix(b"}") + b', "stimuli": [')
        for number, stimulus in enumerate(models.stimuli):
            file.write(b"," * (number > 0) + b"\n" + _json(stimulus))
        file.write(b"\n]}\n")


def load(path: Path) -> SavedModels:
    try:
        with path.open("rb") as file:
            fields = json.load(open_text(file, str(path)))
        if fields["format_version"] > FORMAT:
            raise InvalidInputError(f"a later seewhy saved {path}; upgrade to read it")
        return ParseDict(fields, SavedModels())
    except OSError as error:
        raise InvalidInputError(f"cannot read {path}: {error.strerror}") from None
    except ValueError, KeyError, TypeError, RecursionError, ParseError:
        raise InvalidInputError(
            f"{path} is not a whole models.json or groups.json as `seewhy gaze` writes them"
        ) from None


def groups_from(saved: SavedModels) -> dict[str, list[Hmm]]:
    """Each stimulus's group models, by its name."""
    _check_version(saved)
    for stimulus in saved.stimuli:
        for g, message in enumerate(stimulus.groups, start=1):
            check_hmm(message, f"group {g} on {stimulus.name!r}")
    groups = {s.name: list(map(hmm_from, s.groups)) for s in saved.stimuli}
    shapes = {tuple(hmm.dims for hmm in models) for models in groups.values()}
    if len(shapes) != 1 or len(set(shapes.pop())) != 1:
        raise InvalidInputError(
            "the saved models do not have the same groups on every stimulus; "
            "give the groups.json that `seewhy gaze analyze` wrote"
        )
    return groups


def fits_for(study: Study, saved: SavedModels) -> FitGrid:
    """The saved model of each cell of the study, which must have been fitted to its fixations."""
    _check_version(saved)
    known = {(s.name, model.participant): model for s in saved.stimuli for model in s.individuals}
    rows = [StimulusModels() for _ in study.stimuli]
    for j, i, trials in study.filled():
        owner = f"{study.participants[i]!r} on {study.stimuli[j].name!r}"
        model = known.get((study.stimuli[j].name, study.participants[i]))
        if model is None or model.fixations_crc != checksum(trials):
            raise InvalidInputError(
                f"no saved model was fitted to these fixations of {owner}; give the models.json "
                "made from the same files and options, or leave it out to fit again"
            )
        check_hmm(model.hmm, owner)
        if len(model.occupancy) != len(model.hmm.regions) or not sum(model.occupancy) > 0.5:
            raise InvalidInputError(f"the saved model of {owner} has a damaged occupancy")
        rows[j].individuals.append(model)
    return [fits_from(row, study.participants) for row in rows]


def _check_version(saved: SavedModels) -> None:
    if saved.format_version != FORMAT:
        raise InvalidInputError(
            f"the saved models have format {saved.format_version}, and this seewhy reads {FORMAT}"
        )


def _json(message: SavedModels | StimulusModels) -> bytes:
    fields = MessageToDict(message, preserving_proto_field_name=True)
    return json.dumps(fields, sort_keys=True).encode()
