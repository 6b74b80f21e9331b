"""The service over gRPC, embedded."""

import subprocess
import sys

import pytest

from seewhy.client import unpack
from seewhy.errors import CancelledError, InvalidInputError, LimitError
from seewhy.gaze import saved
from seewhy.gaze.simulation import simulate
from seewhy.settings import Settings
from seewhy.stack import embedded
from seewhy.v1 import gaze_options_pb2 as options
from seewhy.v1 import gaze_pb2 as pb
from seewhy.v1.gaze_models_pb2 import HmmPrior
from seewhy.v1.gaze_results_pb2 import StimulusResult

CSV = simulate(participants=9, stimuli=3).table.to_csv(index=False).encode()
FILES = [pb.GazeFile(name="study.csv", data=CSV)]


def asking(groups=(2, 2), restarts=8, states=3, **fit):
    grouping = options.GroupOptions(
        groups=options.CountRange(first=groups[0], last=groups[1]), restarts=6, splits=2
    )
    span = options.CountRange(first=1, last=states)
    return options.AnalysisOptions(
        fit=options.FitOptions(states=span, restarts=restarts, **fit), grouping=grouping, seed=5
    )


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with embedded(
        ["gaze"], Settings(data_dir=str(tmp_path_factory.mktemp("jobs")), threads=2)
    ) as client:
        yield client


def start(client, asked):
    upload = client.upload([("study.csv", CSV)])
    return client.gaze.StartAnalyze(pb.StartAnalyzeRequest(upload=upload, options=asked))


@pytest.mark.parametrize(
    "asked",
    [
        asking(),
        asking((1, 3), learn_prior=True),
        asking(custom=HmmPrior(centre=[400, 300], scatter=[4e3, 4e3])),
    ],
)
def test_a_job_gives_exactly_what_a_call_does(client, asked):
    done = client.wait(start(client, asked).name)
    response = unpack(done.response, pb.AnalyzeResponse)
    response.stimuli.extend(client.results(done.name, StimulusResult))
    assert response == client.gaze.Analyze(pb.AnalyzeRequest(files=FILES, options=asked))
    assert (response.provenance.seed, response.options.sigma, len(response.stimuli)) == (5, 30, 3)


def test_scoring_in_one_call(client):
    found = client.gaze.Analyze(pb.AnalyzeRequest(files=FILES, options=asking()))
    groups = saved.bundle(stimulus.models for stimulus in found.stimuli)
    scores = client.gaze.Score(
        pb.ScoreRequest(files=FILES, options=options.ScoreOptions(groups=groups))
    )
    assert [p.ab_scale for p in scores.participants] == [p.ab_scale for p in found.participants]
    assert len(scores.provenance.model_sha256) == 64


def test_refusals(client):
    with pytest.raises(LimitError, match="use StartAnalyze"):
        client.gaze.Analyze(
            pb.AnalyzeRequest(files=FILES, options=asking(restarts=10_000, states=30))
        )
    with pytest.raises(InvalidInputError, match="at least one file"):
        client.gaze.Analyze(pb.AnalyzeRequest())
    with pytest.raises(InvalidInputError, match="needs saved groups"):
        client.gaze.Score(pb.ScoreRequest(files=FILES))
    with pytest.raises(InvalidInputError, match="needs an upload"):
        client.gaze.StartRead(pb.StartReadRequest())


def test_a_cancelled_job_frees_the_threads(client):
    operation = start(client, asking(restarts=10_000, states=30))

    def cancel_once_fitting(job):
        if job.stage == "fitting":
            client.cancel(operation.name)

    with pytest.raises(CancelledError):
        client.wait(operation.name, cancel_once_fitting)
    assert client.wait(start(client, asking()).name).done


def test_the_library_loads_no_heavy_or_serving_package():
    code = "import sys, seewhy.gaze.analysis, seewhy.gaze.reading.files; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"torch", "grpc", "google.protobuf", "celery", "matplotlib"} & set(
        loaded.stdout.split()
    )
