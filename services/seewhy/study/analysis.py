"""From a study's data to its measures and tests."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from seewhy.errors import DownloadError, InvalidInputError
from seewhy.study.clocks import Clocks
from seewhy.study.data import DataFiles
from seewhy.study.design import CONDITIONS, TESTS, Task
from seewhy.study.faithfulness import Faithfulness, check_detector, measure_faithfulness
from seewhy.study.fixations import Fixations, read_fixations
from seewhy.study.folder import Study
from seewhy.study.inference import Tests
from seewhy.study.measures import BEHAVIOUR, FAITHFULNESS, GAZE, SIGNED, TRAINING, score
from seewhy.study.options import Options
from seewhy.study.participants import EVERYTHING, Cohort, Exclusion, gather
from seewhy.study.responses import Response, read_responses
from seewhy.study.services import Services
from seewhy.study.viewing import Viewing, analysis_options, measure_gaze
from seewhy.v1.gaze_pb2 import StartAnalyzeRequest

_FEWEST_A_CONDITION = 2


@dataclass
class Results:
    study: Study
    options: Options
    cohort: Cohort
    people: pd.DataFrame  # a row a participant
    measures: pd.DataFrame  # a row a participant and time
    trials: pd.DataFrame
    tests: Tests
    fixations: Fixations | None = None
    viewing: Viewing | None = None
    faithfulness: Faithfulness | None = None

    @property
    def exclusions(self) -> list[Exclusion]:
        return self.tests.exclusions


def analyse(services: Services, study: Study, data: DataFiles, options: Options) -> Results:
    limit = services.client.settings.max_table_rows
    responses = [each for path in data.responses for each in read_responses(path, study, limit)]
    results = score_responses(services, study, responses, options)
    if data.fixations:
        _add_gaze(services, results, data)
    tests, measures = results.tests, results.measures
    tests.time_by_condition(measures, BEHAVIOUR | GAZE)
    if not tests.anovas:
        first = next(each for each in results.exclusions if not each.unit)
        raise InvalidInputError(f"no measure can be tested. {first.scope}: {first.reason}")
    tests.time_by_condition(measures, SIGNED)
    tests.training(results.people, TRAINING)
    tests.gaze_predicts_behaviour(measures)
    tests.plan(len(results.people))
    return results


def add_faithfulness(services: Services, results: Results) -> None:
    """The slowest step, which stands apart so that the other results can be saved before it."""
    if results.viewing and (attention := results.viewing.attention):
        results.faithfulness = measure_faithfulness(
            services, results.study, attention, results.options, results.exclusions
        )
        results.tests.faithfulness(results.faithfulness.areas, FAITHFULNESS)


def score_responses(
    services: Services, study: Study, responses: Sequence[Response], options: Options
) -> Results:
    """The behavioural measures, with no test made yet."""
    cohort = gather(study, responses, options.min_complete)
    _check_groups(cohort)
    tables = score(services.client, study, cohort.included, options.correction)
    tests = Tests(services.client, options, list(cohort.exclusions))
    return Results(study, options, cohort, *tables, tests)


def needs_detector(study: Study, data: DataFiles, options: Options) -> bool:
    # A sample study's detector is imagined, and has no weights.
    return bool(data.fixations and options.faithfulness and study.record.detector.sha256)


def _check_groups(cohort: Cohort) -> None:
    sizes = Counter(person.condition for person in cohort.included)
    if min(sizes[condition] for condition in CONDITIONS) < _FEWEST_A_CONDITION:
        counts = " and ".join(f"{condition} has {sizes[condition]}" for condition in CONDITIONS)
        lost = [each for each in cohort.exclusions if each.scope == EVERYTHING]
        reasons = "; ".join(f"{each.unit} ({each.reason})" for each in lost[:3])
        raise InvalidInputError(
            f"each condition needs at least {_FEWEST_A_CONDITION} usable participants, but {counts}"
            + (f". Excluded: {len(lost)}, such as {reasons}; see --min-complete" if lost else "")
        )


def _add_gaze(services: Services, results: Results, data: DataFiles) -> None:
    study, options, exclusions = results.study, results.options, results.exclusions
    asked = analysis_options(study, options)
    services.client.gaze.StartAnalyze(StartAnalyzeRequest(options=asked, validate_only=True))
    if with_detector := needs_detector(study, data, options):
        try:
            check_detector(services, study, options)
        except (InvalidInputError, DownloadError) as cause:
            remedy = "faithfulness needs the study's detector: give --model, or --no-faithfulness"
            raise type(cause)(f"{cause}. The {remedy}") from None
    people, clocks = results.cohort.included, Clocks.read(data.clocks)
    results.fixations = read_fixations(services, study, people, data.fixations, clocks, options)
    rows = results.fixations.table
    viewing = measure_gaze(services, study, rows, options, exclusions, with_detector)
    results.viewing = viewing
    for task, table in viewing.tasks.items():
        keys = ["participant", "time"] if task in TESTS else ["participant"]
        prefix = "baseline" if task is Task.DETECTION else task
        values = (
            table.set_index(keys).drop(columns="time", errors="ignore").add_prefix(f"{prefix}_")
        )
        if task in TESTS:
            results.measures = results.measures.join(values, on=keys)
        else:
            results.people = results.people.join(values, on="participant")
