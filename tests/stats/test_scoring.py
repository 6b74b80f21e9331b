from statistics import NormalDist

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seewhy.errors import InvalidInputError
from seewhy.stats.clicks import AnswerKey, Trial
from seewhy.stats.scoring import score
from seewhy.stats.trial_tables import read_keys, read_trials

z = NormalDist().inv_cdf
HIT, OTHER_HIT, MISS, FALSE_ALARM, ROAD = (5, 5), (25, 5), (45, 5), (65, 5), (90, 90)
BOXES = [(x, 0, x + 10, 10) for x in (0, 20, 40, 60)]
KEYS = [
    AnswerKey("a", BOXES[:2], BOXES[2:3], BOXES[3:], width=100, height=100),
    AnswerKey("b", BOXES[:1], BOXES[2:3]),
    AnswerKey("empty"),
]


def trial(task, image, *clicks, time="pre"):
    return Trial("007", task, time, image, [x for x, _ in clicks], [y for _, y in clicks])


def cosine(a, b):
    return (a[0] * b[0] + a[1] * b[1]) / ((a[0] ** 2 + a[1] ** 2) * (b[0] ** 2 + b[1] ** 2)) ** 0.5


def test_a_worked_example():
    answers = [("a", True, True), ("b", True, False), ("c", False, False), ("d", None, True)]
    trials = [
        trial("detection", "a", HIT, OTHER_HIT, MISS, ROAD),
        trial("detection", "b", HIT),
        trial("forward", "a", HIT, HIT, MISS, FALSE_ALARM, ROAD, (101, 5)),
        trial("forward", "b", HIT, MISS),
        trial("forward", "empty"),
        *(Trial("007", "counterfactual", "pre", i, (), (), *said) for i, *said in answers),
    ]
    result = score(KEYS, trials)
    (own,), (scores,) = result.baselines, result.scores
    assert (own.own_recall, own.own_precision) == (4 / 5, 4 / 5)
    assert scores.counts.off_image_clicks == 1
    expected = {
        "d_prime": z(2.5 / 4) - z(2.5 / 3),
        "false_alarms_guessed": 2,
        "false_alarm_accuracy": 1,
        "self_similarity_recall": cosine([1, 1 / 2], [2 / 3, 1]),
        "self_similarity_precision": cosine([3 / 4, 1], [1 / 2, 1]),
        "model_accuracy_recall": cosine([2 / 3, 1 / 2], [2 / 3, 1]),
        "model_accuracy_precision": cosine([2 / 3, 1], [1 / 2, 1]),
        "self_signed_error_recall": (-1 / 3 + 1 / 2) / 2,
        "model_signed_error_recall": 1 / 4,
        "model_signed_error_precision": -1 / 12,
        "counterfactual_accuracy": 2 / 3,
        "changed_share": 1 / 3,
    }
    assert {name: getattr(scores, name) for name in expected} == pytest.approx(expected)


def test_an_absent_trial_differs_from_one_without_clicks():
    silent, absent = score(
        KEYS, [trial("forward", "b"), Trial("007", "counterfactual", "post", "b", changed=True)]
    ).scores
    assert (silent.false_alarms_guessed, silent.predicted_recall, silent.d_prime) == (0, 0, 0)
    assert silent.false_alarm_accuracy is silent.model_accuracy_recall is None
    assert absent.false_alarms_guessed is absent.d_prime is absent.counterfactual_accuracy is None


place = st.integers(0, 12)
boxes = st.lists(st.tuples(place, place, place, place), max_size=3).map(
    lambda found: [(x, y, x + width, y + height) for x, y, width, height in found]
)


@given(boxes, boxes, boxes, boxes, st.lists(st.tuples(*[st.integers(-1, 21)] * 2), max_size=12))
def test_clicks_go_where_the_plain_rule_sends_them(hits, misses, alarms, ignored, clicks):
    kinds = {"hits": hits, "misses": misses, "false_alarms": alarms, "ignored": ignored}
    ranks, expected = {"hits": 0, "misses": 0, "false_alarms": 1, "ignored": 2}, set()
    for number, (x, y) in enumerate(clicks):
        holding = [
            (ranks[kind], (x2 - x1) * (y2 - y1), kind, index)
            for kind, own in kinds.items()
            for index, (x1, y1, x2, y2) in enumerate(own)
            if x1 <= x <= x2 and y1 <= y <= y2
        ]
        *_, kind, index = min(holding, default=("background", 0))
        kind = kind if 0 <= x <= 20 and 0 <= y <= 20 else "off_image"
        expected.add(
            (f"{kind}_clicked", index) if ranks.get(kind, 2) < 2 else (f"{kind}_clicks", number)
        )
    key = AnswerKey("a", **kinds, width=20, height=20)
    counts = vars(score([key], [trial("forward", "a", *clicks)]).scores[0].counts)
    for name in (name for name in counts if "click" in name):
        assert counts[name] == sum(kind == name for kind, _ in expected), name


@pytest.mark.parametrize(
    ("keys", "trials", "message"),
    [
        (KEYS, [trial("forward", "a")] * 2, "participant 007 on a at time pre is there twice"),
        (KEYS, [trial("forward", "c")], "has no answer key"),
        (KEYS, [trial("forward", "a", (1, float("nan")))], "click without x or y"),
        (KEYS, [trial("counterfactual", "a")], "whether the output changed"),
        (KEYS * 2, [trial("forward", "a")], "a has two answer keys"),
        ([AnswerKey("a", [(9, 9, 1, 1)])], [trial("forward", "a")], "impossible box"),
    ],
)
def test_what_cannot_be_scored_is_explained(keys, trials, message):
    with pytest.raises(InvalidInputError, match=message):
        score(keys, trials)


def test_tables_as_people_save_them(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("Image;Outcome;X1;Y1;X2;Y2\na;False alarm;0,5;0;9;9\nb;;;;;\n")
    assert read_keys(path) == [
        AnswerKey("a", [], [], [[0.5, 0, 9, 9]], []),
        AnswerKey("b", [], [], [], []),
    ]
    path.write_text("participant,task,image,x,y\n007,Forward,a,1,2\n007,forward,b,,\n")
    assert [(t.participant, t.x) for t in read_trials(path)] == [("007", [1]), ("007", [])]
    path.write_text("participant,task,image,x,y\n007,backward,a,1,2\n")
    with pytest.raises(InvalidInputError, match="line 2, column task: 'backward' is not one of"):
        read_trials(path)
