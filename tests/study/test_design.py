"""Drawing the sets and the variants, and who sees what."""

from collections import Counter
from itertools import groupby, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seewhy.errors import InvalidInputError
from seewhy.study.balance import draw_sets
from seewhy.study.design import Assignment, assign, schedule
from seewhy.study.variants import draw_variants
from seewhy.v1.detection_pb2 import ImageCounterfactuals

seeds = st.integers(0, 2**32 - 1)


@settings(max_examples=15)
@given(seeds)
def test_a_lopsided_pool_gives_three_balanced_sets(seed):
    counts = np.random.default_rng(seed).poisson([3, 2, 1], (400, 3))
    sets = draw_sets(counts.tolist(), 32, 0.1, seed)
    assert len({n for members in sets for n in members}) == 96
    for members in sets:
        hits, misses, false_alarms = counts[members].sum(axis=0)
        total = hits + misses + false_alarms
        assert abs(hits - (misses + false_alarms)) < 0.1 * total
        assert abs(misses - false_alarms) < 0.1 * total
    assert sets == draw_sets(counts.tolist(), 32, 0.1, seed)


def test_the_balance_rule_is_strict():
    assert len(draw_sets([(54, 23, 23)] * 3, 1, 0.1, 0)) == 3
    for counts in (55, 23, 22), (50, 30, 20), (0, 0, 0):
        with pytest.raises(InvalidInputError, match=r"balanced within 0.1"):
            draw_sets([counts] * 3, 1, 0.1, 0)


def test_a_failed_draw_shows_the_closest_counts():
    with pytest.raises(
        InvalidInputError, match=r"A has 10 hits, 2 misses and 0 false.*--no-balance"
    ):
        draw_sets([(5, 1, 0)] * 9, 2, 0.1, 0)
    with pytest.raises(InvalidInputError, match=r"need 96 .* there are 55.*--images-per-set 18"):
        draw_sets([(2, 1, 1)] * 55, 32, None, 0)


@given(seeds, st.integers(0, 50))
def test_every_four_slots_hold_each_cell_once(seed, block):
    cells = {(a.condition, a.order) for a in (assign(seed, 4 * block + n) for n in (1, 2, 3, 4))}
    assert cells == set(product(["maps", "control"], ["AB", "BA"]))


def test_assignments_never_change_between_versions():
    assert [assign(0, slot) for slot in (1, 2, 3)] == [
        Assignment(1, "maps", "BA"),
        Assignment(2, "control", "AB"),
        Assignment(3, "control", "BA"),
    ]


def test_the_schedule_follows_the_design(study):
    trials = schedule(study, Assignment(1, "maps", "BA"))
    blocks = [
        (*block, Counter(trial.image[0] for trial in own))
        for block, own in groupby(trials, lambda trial: (trial.task, trial.time))
    ]
    assert blocks == [
        ("detection", "", {"A": 5, "B": 5, "C": 5}),
        ("forward", "pre", {"B": 5}),
        ("counterfactual", "pre", {"B": 5}),
        ("training", "", {"C": 5}),
        ("forward", "post", {"A": 5}),
        ("counterfactual", "post", {"A": 5}),
    ]
    other = schedule(study, Assignment(2, "maps", "BA"))
    assert len(set(trials)) == 40 and set(other) == set(trials) and other != trials


def test_trial_lists_name_pictures_that_exist_and_maps_only_for_their_group(study, rows):
    slots = rows(study.folder / "assignments.csv")
    assert len(slots) == 8
    for slot in slots:
        listed = rows(study.folder / f"lists/{int(slot['slot']):03}.csv")
        files = {row[column] for row in listed for column in ("picture", "other_picture")} - {""}
        assert all((study.folder / "stimuli" / name).is_file() for name in files)
        assert ("C01-map.jpg" in files) == (slot["condition"] == "maps")


def tried(name, outcomes, width=4):
    box = {"x2": width, "y2": 4}
    blocks = [{"box": box, "changed": bool(changed)} for changed in outcomes]
    return ImageCounterfactuals(name=name, targets=[{"blocks": blocks}] if blocks else [])


@given(seeds)
def test_variants_reach_the_share_asked_for_and_skip_images_with_nothing_to_cover(seed):
    images = [tried(f"mixed{n}", [1] + [0] * 19) for n in range(5)]
    images += [tried("fragile", [1] * 20), tried("firm", [0] * 20), tried("firmer", [0] * 20)]
    images += [tried("no hit", []), tried("tiny", [1] * 20, width=0)]
    for share, changed in (0.5, 4), (0, 1), (1, 6):
        drawn = draw_variants(images, share, np.random.default_rng(seed))
        assert (len(drawn), sum(block.changed for _, block in drawn.values())) == (8, changed)


def test_by_default_every_block_is_as_likely():
    images = [tried(str(n), [1] * 5 + [0] * 15) for n in range(600)]
    drawn = draw_variants(images, None, np.random.default_rng(0))
    assert np.mean([block.changed for _, block in drawn.values()]) == pytest.approx(0.25, abs=0.05)
