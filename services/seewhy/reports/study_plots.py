"""The study report's plots, as numbers for the SVG of templates/study_plot.html."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

type Point = tuple[float, float]
_MARGIN, _MOST_TICKS = 0.06, 6


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: list[tuple[float, str]]
    title: str = ""

    @classmethod
    def around(cls, values: Iterable[float], title: str = "") -> Self:
        """A little wider than the values, with ticks at round numbers."""
        finite = [value for value in values if math.isfinite(value)]
        low, high = min(finite, default=0), max(finite, default=0)
        margin = _MARGIN * (high - low) or 0.5
        low, high = low - margin, high + margin
        unit = 10.0 ** math.floor(math.log10((high - low) / _MOST_TICKS))
        step = next(n * unit for n in (1, 2, 5, 10) if n * unit * _MOST_TICKS >= high - low)
        digits = max(0, -math.floor(math.log10(step) + 1e-9))
        ticks = (n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1))
        return cls(low, high, [(t, f"{t:.{digits}f}".replace("-", "−")) for t in ticks], title)

    @classmethod
    def of(cls, names: Sequence[str]) -> Self:
        """Categories, at 0, 1, 2 and so on."""
        return cls(-0.5, len(names) - 0.5, list(enumerate(names)))

    def share(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)


@dataclass(frozen=True)
class Series:
    style: str  # a class of the style sheet
    dots: Sequence[Point] = ()
    lines: Sequence[Sequence[Point]] = ()


@dataclass(frozen=True)
class Plot:
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    caption: str = ""
    band: tuple[float, float] | None = None  # a shaded range of x
    legend: dict[str, str] = field(default_factory=dict)  # from style to name
    size: tuple[int, int, int] = (260, 180, 44)  # width, height and left margin
