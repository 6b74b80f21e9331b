"""The choices in an analysis. Results record them all."""

import math
from dataclasses import dataclass
from enum import StrEnum

from seewhy.detection.choices import Budget
from seewhy.errors import InvalidInputError


class Correction(StrEnum):
    """How d′ keeps rates of 0 and 1 finite."""

    LOG_LINEAR = "log-linear"
    HALF_COUNT = "half-count"


@dataclass(frozen=True)
class Options:
    alpha: float = 0.05
    bound: float = 0.5  # of equivalence, as Cohen's d
    min_complete: float = 0.8
    correction: Correction = Correction.LOG_LINEAR
    order_factor: bool = False
    shown_at: tuple[float, float, float, float] | None = None  # left, top, width, height
    screen: tuple[float, float] | None = None
    columns: tuple[tuple[str, str], ...] = ()
    eye: str = ""
    states: tuple[int, int] = (1, 10)
    restarts: int = 200
    splits: int = 20  # halvings, for the held-out test of the gaze groups
    spread: float | None = None
    sigma: float = 30
    faithfulness: bool = True
    model: str = ""  # the study's detector, if it has another name here
    steps: int = 100
    budget: Budget = Budget.IMAGE
    seed: int = 0

    def __post_init__(self) -> None:
        sides = [*(self.screen or ()), *(self.shown_at or ())[2:]]
        rules = {
            "--alpha must lie between 0 and 0.5": 0 < self.alpha < 0.5,
            "--bound must be a positive number": 0 < self.bound < math.inf,
            "--min-complete must be from 0 to 1": 0 <= self.min_complete <= 1,
            "--steps must be from 2 to 1,000": 2 <= self.steps <= 1000,
            "give --screen or --shown-at, not both": not (self.screen and self.shown_at),
            "a screen or picture must have a positive size": all(side > 0 for side in sides),
        }
        for rule, holds in rules.items():
            if not holds:
                raise InvalidInputError(rule)
