import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchvision import ops

from seewhy.map_messages import map_message, placed_map
from seewhy.numerics.boxes import iou, suppress
from seewhy.numerics.maps import PlacedMap, normalise

seeds = st.integers(0, 2**32 - 1)


@given(seeds, st.integers(1, 60), st.floats(0.05, 0.95))
def test_overlap_and_suppression_equal_torchvision(seed, count, max_iou):
    random = np.random.default_rng(seed)
    corners = random.uniform(0, 50, (count, 2))
    boxes = np.hstack((corners, corners + random.uniform(1, 40, (count, 2))))
    classes, tensor = random.integers(0, 3, count), torch.tensor(boxes)
    np.testing.assert_allclose(iou(boxes, boxes), ops.box_iou(tensor, tensor))
    scores = -torch.arange(count).double()
    expected = ops.batched_nms(tensor, scores, torch.tensor(classes), max_iou)
    assert suppress(boxes, classes, max_iou, 1000) == expected.tolist()


@given(seeds, st.integers(0, 7), st.integers(1, 7))
def test_rendering_is_upsampling_and_then_cropping(seed, left, top):
    values = np.random.default_rng(seed).random((5, 7), np.float32)
    whole = torch.nn.functional.interpolate(
        torch.tensor(values)[None, None], (40, 56), mode="bilinear"
    )
    ours = PlacedMap(values, (-left, -top, 56 - left, 40 - top)).render(45, 30)
    np.testing.assert_allclose(ours, whole[0, 0, top : top + 30, left : left + 45], atol=1e-5)


@given(seeds, st.sampled_from([1e-40, 1e-12, 1, 1e20]))
def test_a_map_of_any_scale_crosses_the_wire_from_0_to_1(seed, scale):
    values = normalise(np.random.default_rng(seed).random((4, 6), np.float32) * np.float32(scale))
    back = placed_map(map_message(PlacedMap(values, (0, 0, 6, 4)))).values
    assert (back.min(), back.max()) == (0, 1)
    np.testing.assert_allclose(back, values, atol=1e-5)


def test_a_flat_map_becomes_zeros():
    assert not normalise(np.full((3, 3), 7, np.float32)).any()
