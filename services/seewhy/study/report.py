"""The report's section on a study."""

from collections.abc import Iterator
from typing import Any

from PIL import Image

from seewhy.errors import InvalidInputError
from seewhy.files.images import read_image
from seewhy.reports.gaze_pictures import heat_url
from seewhy.reports.page import Section
from seewhy.reports.pictures import jpeg_url
from seewhy.stats.apa import bounded, share
from seewhy.study import findings, plots
from seewhy.study.analysis import Results
from seewhy.study.balance import set_counts
from seewhy.study.design import CONDITIONS, CONTROL, MAPS, TESTS, TIMES, Task
from seewhy.study.folder import Study
from seewhy.study.inference import EFFECTS, changes_in, image_means
from seewhy.study.measures import FAITHFULNESS, SIGNED, TITLES, TRAINING
from seewhy.study.methods import methods

_MOST_SCATTERS = 3
_EXAMPLES = {
    "forward": "Forward simulation",
    "variant": "Counterfactual simulation",
    "output": "Training",
    "map": "Training with the map",
}


def study_section(results: Results, note: str = "") -> Section:
    tests, options = results.tests, results.options
    families = {"main": findings.MAIN, "signed": SIGNED, "faithfulness": FAITHFULNESS}
    anovas = {name: [f for f in tests.anovas if f.measure in own] for name, own in families.items()}
    gains = [found for found in tests.gains if found.measure in findings.MAIN]
    sizes, coverage = results.people["condition"].value_counts(), f"{100 - 100 * options.alpha:g}%"
    data = {
        "results": results,
        "note": f"{findings.simulation_note(results)} {note}".strip(),
        "figures": {
            "Participants": len(results.people),
            "With maps": sizes[MAPS],
            "Without": sizes[CONTROL],
            "Excluded": results.cohort.recruited - len(results.people),
        },
        "findings": findings.main_findings(results),
        "forest": [plots.forest(gains, options.bound, options.alpha)] if gains else [],
        "anovas": anovas,
        "means": {name: list(map(plots.means, anovas[name])) for name in ("main", "signed")},
        "sets": set_counts(results.study),
        "examples": list(_examples(results.study)),
        "exclusions": findings.grouped(results.exclusions),
        "methods": methods(results),
        "conditions": {MAPS: "trained with maps", CONTROL: "trained without"},
        "coverage": coverage,
    }
    helpers = {"titles": TITLES, "effects": EFFECTS, "share": share, "bounded": bounded}
    return Section("study.html", data | _gaze(results) | helpers | {"sentence": findings.sentence})


def _gaze(results: Results) -> dict[str, Any]:
    tests, measured = results.tests, results.faithfulness
    strongest = sorted(tests.regressions, key=lambda found: found.response.p)[:_MOST_SCATTERS]
    deletion = [plots.deletion(measured)] if measured and measured.curves else []
    for found in tests.correlations:
        assert measured
        deletion.append(plots.agreement(found.measure, image_means(measured.areas, found.measure)))
    return {
        "gaze": findings.gaze_findings(results),
        "strategies": [plots.strategies(results.people)] if "baseline_ef" in results.people else [],
        "training": [found for found in tests.comparisons if found.measure in TRAINING],
        "paired": [found for found in tests.comparisons if found.measure in FAITHFULNESS],
        "regressions": [plots.regression(f, changes_in(results.measures)) for f in strongest],
        "attention": list(_attention(results)),
        "deletion": deletion,
    }


def _examples(study: Study) -> Iterator[tuple[str, str]]:
    tested = [stimulus for stimulus in study.record.stimuli if stimulus.variant]
    for stimuli, views in (tested, ("forward", "variant")), (study.in_sets("C"), ("output", "map")):
        for stimulus in sorted(stimuli, key=lambda s: -min(s.boxes.counts))[:1]:
            for view in views:
                if url := _url(study, stimulus.name, view):
                    yield url, f"{_EXAMPLES[view]} ({stimulus.name})"


def _attention(results: Results) -> Iterator[tuple[str, str, str]]:
    maps = results.viewing.attention if results.viewing else []
    keys = "stimulus", "task", "condition", "time"
    by_cell = {tuple(each.levels[key] for key in keys): each for each in maps}
    tested = (name for name, *_ in by_cell if results.study.stimuli[name].variant)
    if not (image := min(tested, default="")):
        return
    for task in TESTS:
        url = _url(results.study, image, "forward" if task is Task.FORWARD else "variant")
        for condition in CONDITIONS:
            for time in TIMES:
                if url and (each := by_cell.get((image, task, condition, time))):
                    yield url, f"{image}, {task}, {condition}, {time}", heat_url(each.map)


def _url(study: Study, image: str, view: str) -> str | None:
    try:
        pixels = read_image(study.picture(image, view))
    except InvalidInputError:  # A lost picture must not cost a finished analysis.
        return None
    return jpeg_url(Image.fromarray(pixels), 520)
