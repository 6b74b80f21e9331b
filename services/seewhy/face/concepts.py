"""Which regions a model's embedding depends on, over many photos."""

import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from seewhy.face.shapley import shapley_values
from seewhy.face.types import Floats, Outlined

DEFAULT_COUNT = 8
_PRESETS = {
    "measured": "background eye_right nose_left eye_left nose_right cheek_right mouth_left "
    "mouth_right",
    "paper-casia": "background eye_right mouth_right mouth_left eye_left cheek_right "
    "forehead_right cheek_left",
    "paper-vggface2": "background cheek_right mouth_left eye_right mouth_right nose_right "
    "forehead_right eye_left",
}
PRESETS = {name: text.split() for name, text in _PRESETS.items()}


def importances(
    embed_without: Callable[[Sequence[int]], Floats],
    face: Outlined,
    visible: Sequence[int],
    samples: int,
    seed: int,
) -> Floats:
    """For each visible region, its absolute Shapley values summed over the embedding's outputs."""
    # Photos draw different coalitions, so that their errors cancel, whatever their order.
    rng = np.random.default_rng([seed, zlib.crc32(face.crop.tobytes())])
    return np.asarray(np.abs(shapley_values(embed_without, visible, samples, rng)).sum(1))


def borda_count(photos: Iterable[Mapping[str, float]], names: Sequence[str]) -> dict[str, int]:
    """Each region's points, best first. A photo's last place gets 0; ties go by `names`."""
    points = np.zeros(len(names), int)
    for photo in photos:
        places = np.argsort([-photo.get(name, 0.0) for name in names], kind="stable")
        points[places] += np.arange(len(names))[::-1]
    return {names[n]: int(points[n]) for n in np.argsort(-points, kind="stable").tolist()}
