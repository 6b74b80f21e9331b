"""Takes `seewhy study analyze` from a data folder to a report."""

import json
from dataclasses import replace
from pathlib import Path

from seewhy.cli.gaze_options import Reading
from seewhy.cli.gaze_requests import count_range, read_options
from seewhy.cli.local_files import with_model_file
from seewhy.cli.output import print_table, say
from seewhy.cli.session import connect
from seewhy.cli.study_options import Analysing, Tracking
from seewhy.reports.page import write_page
from seewhy.settings import load_settings
from seewhy.stats.apa import number, share
from seewhy.study.analysis import Results, add_faithfulness, analyse, needs_detector
from seewhy.study.data import find_data
from seewhy.study.findings import MAIN, effect_in, grouped, main_findings, simulation_note
from seewhy.study.folder import Study
from seewhy.study.inference import EFFECTS
from seewhy.study.options import Options
from seewhy.study.report import study_section
from seewhy.study.services import Services
from seewhy.study.tidy import prepare_results_folder, save_results, summary
from seewhy.v1.stats_results_pb2 import AnovaEffect


def run_analysis(
    folder: Path,
    data: Path,
    analysing: Analysing,
    tracking: Tracking,
    seed: int,
    out: Path | None,
    server: str | None,
    as_json: bool,
) -> None:
    options, study = _options(analysing, tracking, seed), Study.open(folder)
    files = find_data(data, tracking.fixations or (), tracking.clocks, tracking.gaze)
    if out:
        prepare_results_folder(out, data, files)
    settings, services = load_settings(), ["stats", "gaze"] if files.fixations else ["stats"]
    if with_detector := needs_detector(study, files, options):
        recorded = None if server else study.record.detector.file
        model = options.model or (recorded if recorded and Path(recorded).exists() else "")
        model, settings = with_model_file(model, server, settings) if model else ("", settings)
        options, services = replace(options, model=model), [*services, "detection"]
    with connect(server, services, settings) as session:
        reached = Services(session.client, session.wait, say)
        results = analyse(reached, study, files, options)
        if with_detector:
            if out:
                _save(results, out)
                say(f"{out / 'report.html'} now has all but the faithfulness of gaze.")
            add_faithfulness(reached, results)
    if out:
        _save(results, out)
    if as_json:
        print(json.dumps(summary(results), indent=2))
    else:
        _print(results)
    for units, scopes, reason in grouped(results.exclusions):
        say(f"excluded: {units} [{scopes}]: {reason}")
    if note := simulation_note(results):
        say(note)
    if out:
        say(f"Open {out / 'report.html'}")


def _options(analysing: Analysing, tracking: Tracking, seed: int) -> Options:
    placing = Reading(screen=tracking.screen, shown_at=tracking.shown_at, column=tracking.column)
    reading, states = read_options(placing, {}), count_range("--states", tracking.states)
    box, screen = reading.shown_at, reading.screen
    assert states
    return Options(
        **vars(analysing),
        screen=(screen.width, screen.height) if tracking.screen else None,
        shown_at=(box.x1, box.y1, box.x2 - box.x1, box.y2 - box.y1) if tracking.shown_at else None,
        columns=tuple(sorted(reading.columns.items())),
        eye=tracking.eye,
        states=(states.first, states.last),
        restarts=tracking.restarts,
        spread=tracking.spread,
        sigma=tracking.sigma,
        seed=seed,
    )


def _save(results: Results, out: Path) -> None:
    save_results(results, out)
    write_page(out / "report.html", "A study of explanations", [study_section(results)])


def _print(results: Results) -> None:
    header = ["measure", "n", *(f"{name} {effect}" for effect in EFFECTS for name in "Fp")]
    rows = []
    for found in results.tests.anovas:
        if found.measure in MAIN:
            effects = (effect_in(found, name) for name in EFFECTS)
            cells = [value for effect in effects for value in _f_and_p(effect)]
            rows.append([found.measure, found.response.subject_count, *cells])
    print_table(header, rows)
    print("", *main_findings(results), sep="\n")


def _f_and_p(effect: AnovaEffect) -> tuple[str, str]:
    return number(effect.f), share(effect.p).removeprefix("= ")
