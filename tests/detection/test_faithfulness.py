from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import wilcoxon

from benchmarks.plain_perturbation import PlainDetector, deletion_curve, survivors
from seewhy.detection.choices import Budget, CurveTest, Method, Score
from seewhy.detection.counterfactual.blocks import counterfactuals
from seewhy.detection.faithfulness import fitting
from seewhy.detection.faithfulness.curves import Trial
from seewhy.detection.faithfulness.supplied import fitted_to, plausibility
from seewhy.detection.labels.types import Box, LabelledBox, Labels
from seewhy.detection.maps.gradient_maps import make_maps
from seewhy.detection.maps.hag_xai import HagXai
from seewhy.detection.maps.looking import Looker, Scene
from seewhy.detection.models.autograd import AutogradDetector, Predictions
from seewhy.detection.models.loading import load_detector
from seewhy.detection.perturbation import Ranking, noise_like
from seewhy.detection.types import Query, Saliency, Traits
from seewhy.errors import InvalidInputError
from seewhy.files.images import read_image
from seewhy.inference.lanes import lanes_for
from seewhy.map_messages import perturbed_image
from seewhy.numerics.boxes import iou

VEHICLES = ["car", "bus", "truck"]
CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def small(make):
    return make(classes=VEHICLES, pools=[VEHICLES], size=320, min_confidence=0.4)


@pytest.fixture(scope="module")
def plain(shared):
    return partial(PlainDetector(shared / "models/yolov5n.pt", 320, [2, 5, 7]), min_confidence=0.4)


@pytest.mark.parametrize("test", [CurveTest.DELETION, CurveTest.INSERTION])
@pytest.mark.parametrize("name", ["hag_16", "hag_23"])
def test_curves_agree_with_the_original_code(make, shared, driving, name, test):
    reference = np.load(shared / f"reference/detection/{name}.npz")
    trial = Trial(
        make(classes=VEHICLES, pools=[VEHICLES], size=608, min_confidence=0.4),
        read_image(driving / f"images/{name}.jpg"),
        Labels([LabelledBox("car", Box(*box)) for box in reference["gt_xyxy"].tolist()]),
        original_protocol=True,
    )
    curve = trial.curve(reference["map_fullgradcampp_image"], test)
    assert curve.confidences.mean() == pytest.approx(reference[f"{test}_curve"].mean(), abs=0.02)


def test_a_curve_equals_a_plain_loop(small, plain, street):
    trial = Trial(small, street)
    values = -trial.rank(trial.box_gaussian()).places
    expected = deletion_curve(plain, street, values, noise_like(street, 0), trial.targets, 12)
    assert expected[0] > 0.5 > expected[-1]
    np.testing.assert_allclose(trial.curve(values, steps=12).confidences, expected, atol=1e-4)


def test_the_image_budget_reaches_past_the_boxes(small, street):
    trial = Trial(small, street)
    box, image = (trial.curve(trial.box_gaussian(), "insertion", b, 10).area for b in Budget)
    assert box < image
    assert image > 0.5


def test_blocks_tile_each_hit_and_equal_a_plain_loop(small, plain, street):
    targets, boxes = counterfactuals(small, street), plain(street)[0]
    assert [len(target.blocks) for target in targets] == [20] * len(boxes)
    last, covered = targets[-1], np.zeros(street.shape[:2], int)
    for block in last.blocks:
        changed = perturbed_image(street, block)
        covered += (changed != street).any(2)
        (confidence,) = survivors(plain, changed, boxes[-1:])
        assert block.changed == (confidence == 0)
        assert block.confidence == pytest.approx(confidence, abs=1e-4)
    assert covered.max() == 1
    assert covered.sum() == np.diff(boxes[-1].round().reshape(2, 2), axis=0).prod()


def test_a_map_from_randomised_weights_is_less_faithful(small, shared, driving):
    """Both explain the same cells of the head, so only the weights differ."""
    trained, randomised = (load_detector(shared / "models/yolov5n.pt", CPU) for _ in range(2))
    shuffle = torch.Generator().manual_seed(0)
    for weights in randomised.blocks.parameters():
        weights.copy_(
            weights.flatten()[torch.randperm(weights.numel(), generator=shuffle)].view_as(weights)
        )
    saliency, lanes, areas = small.plan.query.saliency, lanes_for(2), []
    for pixels in map(read_image, sorted(driving.glob("images/*"))[:11]):
        pixels = small.letterbox(pixels).apply(pixels)
        if not len((trial := Trial(small, pixels)).targets):
            continue
        lookers = [Looker(model, CPU, saliency.layer) for model in (trained, randomised)]
        looks = [looker.look(pixels, -1) for looker in lookers]
        found = looks[0].as_findings()
        chosen = iou(trial.targets, found.boxes).argmax(1).tolist()
        scenes = (
            Scene(a, lanes, pixels, b, chosen, small.plan.query)
            for a, b in zip(lookers, looks, strict=True)
        )
        maps = (small.letterbox(pixels).total_map(make_maps(scene)) for scene in scenes)
        areas.append([trial.curve(values, steps=12).area for values in maps])
    assert wilcoxon(*np.transpose(areas), alternative="less").pvalue < 0.01


def test_the_default_map_finds_a_cause_planted_outside_the_box():
    cells = torch.nn.AvgPool2d(4)

    def predict(image):
        score = cells(image)[0, 0, 11:13, 17:19].mean()
        return Predictions(torch.tensor([[0.0, 0, 30, 30]]), score.reshape(1, 1))

    pixels = np.full((64, 96, 3), 40, np.uint8)
    pixels[44:52, 68:76] = pixels[8:16, 8:16] = 255
    looker = Looker(AutogradDetector(Traits(["thing"], 1, 0), [cells], predict), CPU, 0)
    query = Query(0.25, 1, 1, None, Saliency(Method.REMOVAL_PATH, 0, Score.CONFIDENCE))
    (values,) = make_maps(Scene(looker, lanes_for(2), pixels, looker.look(pixels, 0), [0], query))
    assert values[11:13, 17:19].min() == np.sort(values, None)[-4] > 2 * values[:8, :8].max()


@given(
    arrays(np.float32, (6, 7), elements=st.sampled_from([0, 0.25, 2**-100, 1])), st.integers(0, 9)
)
def test_a_ranking_orders_every_pixel_once(values, seed):
    places = Ranking.of(values, seed).places.ravel()
    assert sorted(places) == list(range(values.size))
    assert (np.diff(values.ravel()[places.argsort()]) <= 0).all()
    whole_groups = Ranking.of(values, seed, keep_ties=True).first(20)
    assert np.array_equal(whole_groups, values > np.sort(values, None)[::-1][20])


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (np.zeros((64, 64)), "64×64, which is not the shape of the image"),
        (np.zeros((1024, 576)), "not the shape of the image"),
        (np.zeros((576, 1024, 3)), "rows by columns"),
        (np.full((9, 16), "a"), "rows by columns"),
        (np.where(np.eye(9, 16), np.nan, 1), "NaN"),
        (np.where(np.eye(9, 16), np.inf, 1), "infinity"),
    ],
)
def test_a_bad_map_is_named(small, street, values, cause):
    with pytest.raises(InvalidInputError, match=cause):
        Trial(small, street).curve(values)


def test_a_constant_map_scores_as_chance_does(small, street):
    trial = Trial(small, street)
    constant, random = (
        trial.curve(m, steps=10).area for m in (np.ones((9, 16)), trial.random_map())
    )
    assert constant == pytest.approx(random, abs=0.1)


def test_an_image_with_no_targets_has_no_curve(small):
    with pytest.raises(InvalidInputError, match="no target"):
        Trial(small, np.zeros((90, 160, 3), np.uint8)).curve(np.eye(9, 16))


def test_plausibility_ignores_a_maps_range():
    attention = fitted_to(np.eye(4), 4, 4)
    assert plausibility(fitted_to(7 * np.eye(4) - 3, 4, 4), attention) == pytest.approx((1, 0))
    assert plausibility(fitted_to(-np.eye(4), 4, 4), attention) == pytest.approx((-1, 1))
    assert plausibility(fitted_to(np.ones((4, 4)), 4, 4), attention) == (None, 0.5)


def test_hag_xai_learns_attention_that_it_could_have_made(small, driving):
    images = [read_image(path) for path in sorted(driving.glob("images/hag_*"))[:3]]

    def maps(fit):
        explainer = small.varied(method=Method.HAG_XAI, layer=None, score=None, hag_xai=fit)
        return [explainer.explain(pixels).render() for pixels in images]

    def likeness(fit):
        return np.mean([plausibility(*pair)[0] for pair in zip(maps(fit), attention, strict=True)])

    attention = maps(HagXai(1, 0, 0.38, -0.92, 12, 24))
    losses = map(partial(fitting.image_losses, small), images, attention, strict=True)
    whole, held_out = fitting.fit(enumerate(losses))
    assert likeness(whole) > 0.99 > 0.95 > likeness(HagXai())
    assert likeness(held_out[0]) > 0.99
