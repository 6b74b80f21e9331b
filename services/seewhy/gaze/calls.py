"""The steps that a direct call and a job share."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from seewhy import __version__
from seewhy.errors import InvalidInputError, LimitError
from seewhy.gaze.clustering import check_groups
from seewhy.gaze.design import Design, arrange
from seewhy.gaze.hmm import Hmm
from seewhy.gaze.messages.fixations import summary_message
from seewhy.gaze.messages.options import Order, design_from, reading_from
from seewhy.gaze.messages.results import participants_of
from seewhy.gaze.reading.files import Source, read_fixations
from seewhy.gaze.reading.options import ReadOptions
from seewhy.gaze.saved import groups_from
from seewhy.gaze.scoring import score
from seewhy.gaze.study import Study
from seewhy.settings import Settings
from seewhy.v1.common_pb2 import Provenance
from seewhy.v1.gaze_options_pb2 import ScoreOptions
from seewhy.v1.gaze_pb2 import ScoreResponse
from seewhy.v1.gaze_results_pb2 import ReadSummary


def read_study(
    files: Sequence[Source], order: Order, settings: Settings
) -> tuple[Study, ReadSummary]:
    """One bad file fails the whole: a study analysed without it would only seem complete."""
    fixations = read_fixations(files, order.reading, settings.max_table_rows)
    study = arrange(fixations, order.design)
    if order.grouping:
        check_groups(order.grouping.groups[0], len(study.participants))
    for stimulus in study.stimuli if order.models.regions else ():
        order.models.regions_of(stimulus)
    return study, summary_message(fixations)


def check_work(seconds: float, settings: Settings) -> None:
    if seconds > 3600 * settings.max_gaze_hours:
        raise LimitError(
            f"this would take about {seconds / 3600:.3g} processor hours; ask for fewer restarts, "
            "regions or groups, or raise SEEWHY_MAX_GAZE_HOURS"
        )


def scoring_from(options: ScoreOptions) -> tuple[ReadOptions, Design, dict[str, list[Hmm]]]:
    """New data is cut to the same images, and has the same coordinates, as the groups' own."""
    if not options.HasField("groups"):
        raise InvalidInputError("scoring needs saved groups; give the groups.json of an analysis")
    groups = groups_from(options.groups)
    saved_sizes = {s.image: s.size for s in options.groups.stimuli if s.HasField("size")}
    message = type(options.reading)(sizes=saved_sizes)
    message.MergeFrom(options.reading)
    reading = reading_from(message)
    for image, size in saved_sizes.items():
        if (given := reading.size_of(image)) and given != (size.width, size.height):
            raise InvalidInputError(
                f"the groups were formed on {image!r} at {size.width:g}x{size.height:g}; leave out "
                "--size, and say with --shown-at how large the image was shown this time"
            )
    if len(sizes := {(size.width, size.height) for size in saved_sizes.values()}) == 1:
        reading = replace(reading, size=reading.size or sizes.pop())
    return reading, design_from(options.design, next(iter(groups.values()))[0].dims == 3), groups


def score_files(
    files: Sequence[Source], options: ScoreOptions, settings: Settings
) -> ScoreResponse:
    reading, design, groups = scoring_from(options)
    fixations = read_fixations(files, reading, settings.max_table_rows)
    study = arrange(fixations, design)
    scores = score(study, groups)
    known = [
        row if s.name in groups else [] for s, row in zip(study.stimuli, study.cells, strict=True)
    ]
    people = participants_of(replace(study, cells=known))
    for person, fits, scale in zip(people, scores.log_likelihoods, scores.ab_scale, strict=True):
        if person.stimulus_count:
            person.group = int(fits.argmax()) + 1
            person.log_likelihoods.extend(fits.tolist())
            if len(fits) == 2:
                person.ab_scale = scale
    digest = hashlib.sha256(options.groups.SerializeToString(deterministic=True)).hexdigest()
    return ScoreResponse(
        reading=summary_message(fixations),
        participants=people,
        unknown_stimuli=scores.unknown_stimuli,
        options=ScoreOptions(reading=options.reading, design=options.design),
        provenance=Provenance(
            seewhy_version=__version__, model="saved groups", model_sha256=digest
        ),
    )
