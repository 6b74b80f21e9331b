import math
import subprocess
import sys

import pytest

from seewhy import __version__
from seewhy.errors import InvalidInputError, LimitError, NotFoundError
from seewhy.settings import Settings
from seewhy.stack import embedded
from seewhy.stats.anova import anova
from seewhy.v1 import stats_options_pb2 as options
from seewhy.v1 import stats_pb2 as pb
from seewhy.v1.common_pb2 import Box
from seewhy.v1.stats_scoring_pb2 import AnswerKey, ResponseTrial, ScoreTrialsOptions

DATA = {
    "id": [name for name in ("007", "7", "07", "d", "e", "f") for _ in range(2)],
    "group": ["a"] * 6 + ["b"] * 6,
    "time": ["pre", "post"] * 6,
    "y": [1, 3, 2, 5, 2, 3, 4, 4, 6, 5, 3, 5],
    "x": [2, 1, 4, 3, 7, 5, 6, 9, 8, 8, 1, 2],
}
CSV = "\n".join(",".join(map(str, row)) for row in [DATA, *zip(*DATA.values(), strict=True)])
MIXED = options.AnovaOptions(dv="y", subject="id", between=["group"], within=["time"])


def table(**changed):
    columns = [
        pb.DataColumn(name=name, **{"texts" if isinstance(values[0], str) else "numbers": values})
        for name, values in (DATA | changed).items()
    ]
    return pb.DataTable(columns=columns)


def test_every_way_of_giving_a_table_has_the_librarys_result(client):
    coded = table()
    coded.columns[2].CopyFrom(pb.DataColumn(name="time", texts=["pre", "post"], codes=[0, 1] * 6))
    uploaded = pb.DataTable(upload=client.upload([("y.csv", CSV.encode())]))
    expected = anova(DATA, "y", subject="id", between="group", within="time")
    for given in table(), coded, pb.DataTable(file=CSV.encode()), uploaded:
        response = client.stats.Anova(pb.AnovaRequest(table=given, options=MIXED))
        assert [(e.effect, e.f, e.sentence) for e in response.effects] == [
            (e.effect, e.f, e.sentence) for e in expected.effects
        ]
        assert (response.subject_count, response.sum_of_squares_type) == (6, "III")
        assert (response.options.alpha, response.provenance.seewhy_version) == (0.05, __version__)
        assert not response.effects[1].HasField("sphericity")


@pytest.mark.parametrize("dv", ["y", "absent"])
def test_an_upload_does_not_outlive_its_call(client, dv):
    given = pb.DataTable(upload=client.upload([("y.csv", CSV.encode())]))
    request = pb.AnovaRequest(table=given, options={"dv": dv, "between": ["group"]})
    if dv == "y":
        assert client.stats.Anova(request).subject_count == 12
    else:
        with pytest.raises(InvalidInputError, match=r"y\.csv has no column 'absent'"):
            client.stats.Anova(request)
    with pytest.raises(NotFoundError):
        client.stats.Anova(request)


def test_compare_means(client):
    asked = {"dv": "y", "group": "time", "a": "post", "subject": "id", "paired": True, "bound": 3}
    response = client.stats.CompareMeans(pb.CompareMeansRequest(table=table(), options=asked))
    assert (response.direction, response.difference) == ("post minus pre", pytest.approx(7 / 6))
    assert response.equivalence.equivalent and not response.effect_sizes[1].HasField("ci_low")
    against_zero = pb.CompareMeansRequest(table=table(), options={"dv": "y", "mu": 0})
    assert client.stats.CompareMeans(against_zero).direction == "y minus 0"


def test_regress_and_correlate(client):
    given = table(x=[math.nan, *DATA["x"][1:]])
    fit = client.stats.Regress(
        pb.RegressRequest(table=given, options={"dv": "y", "predictors": ["x"]})
    )
    pairs = client.stats.Correlate(
        pb.CorrelateRequest(table=given, options={"columns": ["x", "y"]})
    )
    assert fit.coefficients[1].beta == pytest.approx(pairs.correlations[0].r)
    assert not fit.coefficients[0].HasField("beta")
    assert [e.reason for e in (*fit.exclusions, *pairs.exclusions)] == ["no x on row 1"] * 2


def test_power_records_its_defaults(client):
    asked = {"design": "DESIGN_INTERACTION", "effect_size": 0.25}
    response = client.stats.Power(pb.PowerRequest(options=asked))
    assert (response.n, response.options.rho, response.options.power) == (34, 0.5, 0.8)


def test_holm(client):
    listed = client.stats.Holm(pb.HolmRequest(p=[0.01, math.nan, 0.04], labels="abc"))
    assert [t.p_holm if t.HasField("p_holm") else None for t in listed.tests] == [0.02, None, 0.04]
    given = pb.DataTable(file=b"test,p\na,0.01\nb,\nc,0.04\n")
    assert client.stats.Holm(pb.HolmRequest(table=given, label_columns=["test"])) == listed


def test_score_trials(client):
    key = AnswerKey(image="i", hits=[Box(x2=9, y2=9)], misses=[Box(x1=20, x2=29, y2=9)])
    who = {"participant": "007", "time": "pre", "image": "i"}
    trials = [
        ResponseTrial(task="TASK_FORWARD", x=[5], y=[5], **who),
        ResponseTrial(task="TASK_COUNTERFACTUAL", answered_changed=False, changed=False, **who),
    ]
    asked = ScoreTrialsOptions(per_trial=True)
    response = client.stats.ScoreTrials(
        pb.ScoreTrialsRequest(keys=[key], trials=trials, options=asked)
    )
    (scores,) = response.scores
    assert (scores.d_prime, scores.counterfactual_accuracy) == (pytest.approx(1.3489795), 1)
    assert not scores.HasField("false_alarm_accuracy")
    assert response.trials[0].task == ResponseTrial.TASK_FORWARD
    from_tables = pb.ScoreTrialsRequest(
        key_table={"file": b"image,outcome,x1,y1,x2,y2\ni,hit,0,0,9,9\ni,miss,20,0,29,9\n"},
        trial_table={
            "file": b"participant,task,time,image,x,y,answer,truth\n"
            b"007,forward,pre,i,5,5,,\n007,counterfactual,pre,i,,,no,no\n"
        },
        options=asked,
    )
    assert client.stats.ScoreTrials(from_tables) == response


@pytest.mark.parametrize(
    ("method", "fields", "message"),
    [
        *((name, {}, "is empty") for name in ("Anova", "CompareMeans", "Regress", "Correlate")),
        ("Anova", {"table": table()}, "needs --dv"),
        ("Regress", {"table": table()}, "needs --dv"),
        ("Correlate", {"table": table()}, "two columns"),
        ("CompareMeans", {"table": table()}, "give --dv with --group"),
        ("Power", {}, "choose a design"),
        ("Power", {"options": {"design": 99}}, "choose a design"),
        ("Holm", {}, "at least one p value"),
        ("Holm", {"p": [2]}, "2 is not a p value"),
        ("ScoreTrials", {}, "no trials"),
        ("ScoreTrials", {"trials": [{"participant": "a", "image": "i"}]}, "needs a participant"),
        ("Anova", {"table": table(y=[1, 2]), "options": MIXED}, "differ in length"),
        ("Anova", {"table": table(y=[math.inf] * 12), "options": MIXED}, "inf is too large"),
        ("Anova", {"table": {"file": b"a", "upload": "b"}}, "in one way"),
        ("Anova", {"table": {"columns": [{"name": "a"}] * 2}}, "two columns of one name"),
        ("Anova", {"table": {"columns": [{"texts": ["a"], "codes": [1]}]}}, "code beyond"),
        ("Anova", {"table": {"upload": "../../elsewhere"}}, "there is no upload"),
    ],
)
def test_a_bad_request_is_explained(client, method, fields, message):
    with pytest.raises(InvalidInputError, match=message):
        getattr(client.stats, method)(getattr(pb, f"{method}Request")(**fields))


def test_the_limit_on_rows():
    with embedded(["stats"], Settings(max_table_rows=11)) as client:
        for given in table(), pb.DataTable(file=CSV.encode()):
            with pytest.raises(LimitError, match="more than 11 rows"):
                client.stats.Anova(pb.AnovaRequest(table=given, options=MIXED))
        with pytest.raises(LimitError, match="more than 11 p values"):
            client.stats.Holm(pb.HolmRequest(p=[0.5] * 12))


def test_the_service_loads_nothing_heavy():
    heavy = {"torch", "pandas", "numba", "matplotlib", "scipy.stats"}
    check = f"import sys, seewhy.stack, seewhy.stats.service; print(*{heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).split() == []
