"""The names that a caller chooses among. Importing them costs nothing."""

from enum import StrEnum

DEFAULT_MODEL = "facenet-casia-webface"
LANDMARKER = "face_landmarker"


class Mask(StrEnum):
    """What a removed region is painted with."""

    BLACK = "black"
    WHITE = "white"
    NOISE = "noise"


class Variant(StrEnum):
    """The ways to give each region a value. Above 0 is similar, and below 0 dissimilar."""

    SHAPLEY = "shapley"
    ONE_SIDED = "one_sided"
    DELTA = "delta"
    S0 = "s0"
    S1 = "s1"
    S_AVG = "s_avg"


def spoken(region: str) -> str:
    """The name as it is said: "left eye" for eye_left."""
    feature, _, side = region.rpartition("_")
    side = {"l": "left", "r": "right"}.get(side.lower(), side)
    if side not in ("left", "right") or not feature:
        return region.replace("_", " ")
    halved = feature in ("nose", "mouth", "chin", "forehead")
    return f"{side} {'side of the ' if halved else ''}{feature.replace('_', ' ')}"
