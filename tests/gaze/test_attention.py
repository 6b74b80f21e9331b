import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

from seewhy.errors import InvalidInputError
from seewhy.gaze.attention import AttentionOptions, Pool, attention_map, pools
from seewhy.gaze.messages.fixations import attention_message
from seewhy.gaze.simulation import simulate
from seewhy.map_messages import placed_map

POINTS, SIZE = np.array([[60.0, 200], [310.5, 90.5], [300, 100]]), (400, 300)


def test_a_map_is_the_weighted_mean_of_gaussians_of_30_pixels():
    centres = np.stack(np.meshgrid(np.arange(400), np.arange(300)), axis=-1) + 0.5
    bells = [multivariate_normal(point, 900).pdf(centres) for point in POINTS]
    assert_allclose(attention_map(POINTS, SIZE), np.mean(bells, axis=0), atol=1e-15)
    weights = np.array([5.0, 1, 0])
    assert_allclose(
        attention_map(POINTS, SIZE, 30, weights), np.average(bells, 0, weights), atol=1e-15
    )


@pytest.mark.parametrize("sigma", [4, 30])
def test_the_map_that_is_sent_is_within_a_percent_of_the_exact_one(sigma):
    sent = attention_message(Pool("", {}, SIZE, POINTS, np.ones(3), 1), sigma)
    exact = attention_map(POINTS, SIZE, sigma)
    drawn = placed_map(sent.map).render(*SIZE) * sent.peak_density
    assert_allclose(drawn, exact, atol=0.01 * exact.max())


def test_no_fixation_gives_a_blank_map():
    sent = attention_message(Pool("", {}, SIZE, POINTS[:0], np.ones(0), 0), 30)
    assert not placed_map(sent.map).values.any()


def pooled(**options):
    fixations = simulate(participants=4, stimuli=2, length=5)
    return {
        p.name: (p.participants, len(p.points))
        for p in pools(fixations, AttentionOptions(**options))
    }


def test_pooling():
    assert pooled() == {"scene1": (4, 20), "scene2": (4, 20)}
    assert pooled(across_stimuli=True) == {"all": (4, 40)}
    assert pooled(by=("Strategy",))["scene2 | strategy=focused"] == (2, 10)
    assert pooled(by=("participant",), across_stimuli=True)["participant=p03"] == (1, 10)
    groups = {"p01": "1", "p02": "1", "p03": "1", "p04": "2"}
    assert pooled(groups=groups, across_stimuli=True) == {"group=1": (3, 30), "group=2": (1, 10)}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": ("age",)}, "no column 'age'"),
        ({"groups": {"p01": "1"}}, "no group"),
        ({"sigma": 0}, "sigma"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InvalidInputError, match=message):
        pooled(**options)
