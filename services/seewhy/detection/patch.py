"""A gradient that is zero outside one window of its feature map."""

from dataclasses import dataclass

from torch import Tensor


@dataclass(frozen=True)
class Patch:
    """`values` is (rows, columns, channels), with its first cell at (`top`, `left`)."""

    values: Tensor
    top: int = 0
    left: int = 0

    @property
    def bottom(self) -> int:
        return self.top + self.values.shape[0]

    @property
    def right(self) -> int:
        return self.left + self.values.shape[1]

    @property
    def window(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def holding(self, values: Tensor) -> "Patch":
        return Patch(values, self.top, self.left)

    def within(self, height: int, width: int) -> "Patch":
        """The part that lies on a map of this size."""
        top, left = max(self.top, 0), max(self.left, 0)
        rows = slice(top - self.top, height - self.top)
        columns = slice(left - self.left, width - self.left)
        return Patch(self.values[rows, columns], top, left)

    def widened(self, top: int, left: int, bottom: int, right: int) -> "Patch":
        """A copy on a window that contains this one."""
        values = self.values.new_zeros(bottom - top, right - left, self.values.shape[2])
        values[Patch(self.values, self.top - top, self.left - left).window] = self.values
        return Patch(values, top, left)

    def __add__(self, other: "Patch") -> "Patch":
        if self.window == other.window:
            return self.holding(self.values + other.values)
        top, left = min(self.top, other.top), min(self.left, other.left)
        total = self.widened(
            top, left, max(self.bottom, other.bottom), max(self.right, other.right)
        )
        total.values[Patch(other.values, other.top - top, other.left - left).window] += other.values
        return total


def channels_last(features: Tensor) -> Tensor:
    """View (1, channels, rows, columns) as (rows, columns, channels)."""
    return features[0].permute(1, 2, 0)


def channels_first(values: Tensor) -> Tensor:
    """The inverse of `channels_last`."""
    return values[None].permute(0, 3, 1, 2)
