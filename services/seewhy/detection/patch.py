"""A gradient that is zero outside one window of its feature map."""

from dataclasses import dataclass

from torch import Tensor


@dataclass(frozen=True)
class Patch:
    """`values` is (rows, columns, channels), with its first cell at (`top`, `left`).

    `is_spare` says that nothing else reads the values, so they may be overwritten.
    """

    values: Tensor
    top: int = 0
    left: int = 0
    is_spare: bool = False

    @property
    def bottom(self) -> int:
        return self.top + self.values.shape[0]

    @property
    def right(self) -> int:
        return self.left + self.values.shape[1]

    @property
    def window(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def holding(self, values: Tensor, is_spare: bool = False) -> Patch:
        return Patch(values, self.top, self.left, is_spare)

    def within(self, height: int, width: int) -> Patch:
        """The part that lies on a map of this size."""
        top, left = max(self.top, 0), max(self.left, 0)
        rows = slice(top - self.top, height - self.top)
        columns = slice(left - self.left, width - self.left)
        return Patch(self.values[rows, columns], top, left, self.is_spare)

    def widened(self, top: int, left: int, bottom: int, right: int) -> Patch:
        """The same gradient, spare, on a window that contains this one."""
        if self.is_spare and self.window == (slice(top, bottom), slice(left, right)):
            return self
        zeros = self.values.new_zeros(bottom - top, right - left, self.values.shape[2])
        wider = Patch(zeros, top, left, is_spare=True)
        wider._under(self).copy_(self.values)
        return wider

    def plus(self, other: Patch) -> Patch:
        """The sum, made in this patch's own values if they are spare and have room."""
        top, left = min(self.top, other.top), min(self.left, other.left)
        bottom, right = max(self.bottom, other.bottom), max(self.right, other.right)
        total = self.widened(top, left, bottom, right)
        total._under(other).add_(other.values)
        return total

    def _under(self, inner: Patch) -> Tensor:
        return self.values[Patch(inner.values, inner.top - self.top, inner.left - self.left).window]


def channels_last(features: Tensor) -> Tensor:
    """View (1, channels, rows, columns) as (rows, columns, channels)."""
    return features[0].permute(1, 2, 0)


def channels_first(values: Tensor) -> Tensor:
    """The inverse of `channels_last`."""
    return values[None].permute(0, 3, 1, 2)
