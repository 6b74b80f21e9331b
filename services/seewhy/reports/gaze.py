"""The report's sections on eye movements."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from statistics import median

from seewhy.gaze.fitting import final_model
from seewhy.gaze.individual import EMPTY
from seewhy.gaze.messages.models import fit_from, hmm_message
from seewhy.reports.gaze_pictures import Photos, ab_histogram, ellipse, heat_url
from seewhy.reports.gaze_words import analysis_findings, describe_reading, p_value
from seewhy.reports.page import Section
from seewhy.v1 import gaze_results_pb2 as pb
from seewhy.v1.gaze_models_pb2 import Hmm
from seewhy.v1.gaze_pb2 import AnalyzeResponse, AttentionResponse, ScoreResponse

_MOST_STIMULI, _MOST_INDIVIDUALS, _MOST_MAPS = 120, 300, 300


@dataclass(frozen=True)
class _Card:
    result: pb.StimulusResult
    photo: str | None
    individuals: list[tuple[str, Hmm, list[int]]]  # with the numbers of the regions that remain


def reading_section(reading: pb.ReadSummary) -> Section:
    return _section("gaze_reading.html", reading)


def analysis_section(
    response: AnalyzeResponse, stimuli: Sequence[pb.StimulusResult], photos: Photos, note: str = ""
) -> Section:
    models = (model for stimulus in stimuli for model in stimulus.models.individuals)
    photos = photos.of(stimulus.models.image for stimulus in stimuli)
    ranked = sorted(stimuli, key=lambda stimulus: -stimulus.separation)[:_MOST_STIMULI]
    return _section(
        "gaze_analysis.html",
        response.reading,
        response=response,
        note=note,
        findings=analysis_findings(response),
        histogram=ab_histogram(response.participants),
        regions=median(sum(share >= EMPTY for share in model.occupancy) for model in models),
        group_of={person.participant: person.group for person in response.participants},
        cards=_cards(ranked, photos, bool(response.options.fit.regions)),
        stimulus_count=len(stimuli),
        left_out=len(stimuli) - len(ranked),
    )


def score_section(response: ScoreResponse) -> Section:
    histogram = ab_histogram(response.participants)
    return _section("gaze_scores.html", response.reading, response=response, histogram=histogram)


def attention_section(
    response: AttentionResponse, maps: Iterable[pb.AttentionMap], photos: Photos
) -> Section:
    photos = photos.of(each.levels.get("stimulus", "") for each in response.maps)
    by_image = groupby(islice(maps, _MOST_MAPS), lambda each: each.levels.get("stimulus", ""))
    return _section(
        "gaze_attention.html",
        response.reading,
        response=response,
        rows=((photos.url(image), list(own)) for image, own in by_image),
        left_out=max(0, len(response.maps) - _MOST_MAPS),
    )


def _section(template: str, reading: pb.ReadSummary, **data: object) -> Section:
    helpers = {"ellipse": ellipse, "heat": heat_url, "p_value": p_value}
    return Section(
        template, {"reading": reading, "kept": describe_reading(reading), **helpers, **data}
    )


def _cards(stimuli: Sequence[pb.StimulusResult], photos: Photos, fixed: bool) -> Iterator[_Card]:
    room = _MOST_INDIVIDUALS
    for stimulus in stimuli:
        individuals = []
        for model in stimulus.models.individuals[:room]:
            fit = fit_from(model)
            numbers = [n for n, held in enumerate(model.occupancy, 1) if fixed or held >= EMPTY]
            hmm = hmm_message(final_model(fit, fixed) or fit.hmm)
            individuals.append((model.participant, hmm, numbers))
        room -= len(individuals)
        yield _Card(stimulus, photos.url(stimulus.models.image), individuals)
