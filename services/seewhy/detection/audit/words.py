"""A weak spot in plain words."""

from collections.abc import Mapping

from seewhy.v1 import detection_pb2 as pb

_CROWDING = {
    "clear": "that stand clear of others",
    "touching": "that touch another",
    "crowded": "that another covers by a third or more",
}


def sentence(spot: pb.WeakSpot, follows_another: bool) -> str:
    things = _phrase(spot.levels, "objects" if spot.measure == "recall" else "detections")
    if not (spot.inside.count and spot.outside.count):
        return f"The detector seemed weak on {things}, but the other images cannot test that."
    inside = f"{spot.inside.value:.0%} of {things}"
    outside = f"{spot.outside.value:.0%} of the {'remaining ones' if follows_another else 'rest'}"
    if spot.measure == "recall":
        return f"The detector finds {inside}, against {outside}."
    return f"{inside} are right, against {outside}."


def _phrase(levels: Mapping[str, str], noun: str) -> str:
    size = levels.get("size", "").replace("medium", "medium-sized")
    words = [", ".join(filter(None, (size, levels.get("brightness")))), noun]
    if "class" in levels:
        words.append(f"of class {levels['class']}")
    if "position" in levels:
        words.append(f"at the image's {levels['position']}")
    words.append(_CROWDING.get(levels.get("crowding", ""), ""))
    return " ".join(filter(None, words))
