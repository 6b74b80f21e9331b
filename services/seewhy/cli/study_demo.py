"""The demo's part on a human study, which runs on drawn pictures and simulated participants.

It calls the statistics and gaze services.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from seewhy.cli.output import say
from seewhy.cli.session import Session
from seewhy.files.output import prepare_folder
from seewhy.reports.page import Section
from seewhy.study.analysis import analyse
from seewhy.study.data import find_data
from seewhy.study.folder import Layout
from seewhy.study.options import Options
from seewhy.study.report import study_section
from seewhy.study.sample import write_sample
from seewhy.study.services import Services
from seewhy.study.simulation import simulate
from seewhy.study.tidy import save_results
from seewhy.v1.stats_pb2 import AnovaResponse

_LAYOUT = Layout(images_per_set=6, balance=None, image_size=(512, 288), participants=1)
_OPTIONS = Options(states=(1, 2), restarts=8, splits=2, spread=1, sigma=15)
_PARTICIPANTS, _EFFECT = 24, 1.5
_NOTE = (
    "The streets are drawn and the detector is imagined. A gain in counterfactual accuracy of "
    f"d = {_EFFECT:g} was planted in the group that saw maps."
)


def demonstrate(session: Session, out: Path) -> tuple[Section, AnovaResponse]:
    say(f"Analysing a study of {_PARTICIPANTS} simulated participants…")
    prepare_folder(folder := out / "study")
    with TemporaryDirectory(prefix="seewhy-") as scratch:
        study, data = write_sample(Path(scratch, "study"), _LAYOUT), Path(scratch, "data")
        simulate(study, data, _PARTICIPANTS, _EFFECT)
        results = analyse(Services(session.client, session.wait), study, find_data(data), _OPTIONS)
        section = study_section(results, _NOTE)
    save_results(results, folder)
    planted = (f for f in results.tests.anovas if f.measure == "counterfactual_accuracy")
    return section, next(planted).response
