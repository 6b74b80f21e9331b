"""What a user can say about their files."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from seewhy.errors import InvalidInputError
from seewhy.files.text import folded

type Size = tuple[float, float]

ROLES = "participant", "stimulus", "trial", "x", "y", "duration", "start"


@dataclass(frozen=True)
class ReadOptions:
    columns: Mapping[str, str] = field(default_factory=dict)  # from a role to the file's name
    conditions: tuple[str, ...] = ()  # columns to keep, besides those found to be conditions
    where: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # values to keep
    eye: str = ""  # "left" or "right"; by default the one with more fixations
    size: Size | None = None  # of every image, in pixels
    sizes: Mapping[str, Size] = field(default_factory=dict)  # by `image_key`, where `size` is None
    screen: Size | None = None  # on which each image was centred, unscaled
    shown_at: tuple[float, float, float, float] | None = None  # left, top, width, height on screen

    def __post_init__(self) -> None:
        if unknown := sorted(set(self.columns) - set(ROLES)):
            raise InvalidInputError(
                f"no column can stand for {unknown[0]!r}; use {', '.join(ROLES)}"
            )
        if self.eye not in ("", "left", "right"):
            raise InvalidInputError(f"the eye must be left or right, not {self.eye!r}")
        sizes = [self.size, self.screen, self.shown_at and self.shown_at[2:], *self.sizes.values()]
        if not all(1 <= w <= 30_000 >= h >= 1 and w * h <= 120e6 for w, h in filter(None, sizes)):
            raise InvalidInputError(
                "a size must be 1 to 30,000 pixels a side, and 120 megapixels at most"
            )
        if self.shown_at and not all(abs(edge) <= 100_000 for edge in self.shown_at):
            raise InvalidInputError("--shown-at must be LEFT,TOP,WIDTH,HEIGHT in screen pixels")
        if self.screen and self.shown_at:
            raise InvalidInputError("give --screen or --shown-at, not both")
        if self.screen and not (self.size or self.sizes):
            raise InvalidInputError("--screen centres the image, so it needs --size or --images")

    def size_of(self, stimulus: str) -> Size | None:
        shown = self.shown_at and self.shown_at[2:]
        return self.size or self.sizes.get(image_key(stimulus)) or shown


def image_key(name: str) -> str:
    """What a stimulus and its picture have in common: the name without folder, type or case."""
    base = folded(name.replace("\\", "/").rpartition("/")[2])
    stem, _, suffix = base.rpartition(".")
    return stem if suffix in {"jpg", "jpeg", "png", "bmp", "gif", "tif", "tiff", "webp"} else base
