"""Thresholds, probabilities and error rates from labelled pairs. Above a threshold is a match."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, expit

from seewhy.errors import InvalidInputError
from seewhy.face.types import Floats, Model

Labels = NDArray[np.bool_]
_FOLDS, _FEWEST_GENUINE = 10, 10


@dataclass(frozen=True)
class Calibration:
    model: str
    model_sha256: str
    margin: int
    threshold: float
    false_match_rate: float
    false_match_bound: float
    slope: float
    intercept: float
    genuine_count: int
    impostor_count: int

    def __post_init__(self) -> None:
        if not (abs(self.threshold) <= 1.001 and math.isfinite(self.slope + self.intercept)):
            raise InvalidInputError("the calibration's numbers are damaged; calibrate again")

    def probability(self, score: float) -> float:
        """Of one person, among pairs mixed as those were on which this was fitted."""
        return float(expit(self.slope * score + self.intercept))


def check_enough(genuine_count: int, impostor_count: int, false_match_rate: float) -> None:
    if not 1e-9 <= false_match_rate < 1:
        raise InvalidInputError(
            f"the false-match rate is a share between 0 and 1, such as 0.01, not {false_match_rate}"
        )
    needed = math.ceil(1 / false_match_rate - 1e-9)
    if impostor_count < needed or genuine_count < _FEWEST_GENUINE:
        raise InvalidInputError(
            f"a false-match rate of {false_match_rate:g} needs {needed:,} usable pairs labelled as "
            f"two people and {_FEWEST_GENUINE} as one, but there are {impostor_count:,} and "
            f"{genuine_count:,}; label more pairs, or allow a higher rate"
        )


def calibrate(
    scores: Floats, same: Labels, false_match_rate: float, model: Model, margin: int
) -> Calibration:
    genuine_count, impostors = int(same.sum()), np.sort(scores[~same])[::-1]
    check_enough(genuine_count, len(impostors), false_match_rate)
    allowed = min(int(false_match_rate * len(impostors) + 1e-9), len(impostors) - 1)
    threshold = float(impostors[allowed - 1 : allowed + 1].mean())
    _, bound = rate_interval(int((impostors > threshold).sum()), len(impostors), 0.9)
    slope, intercept = _fit_log_odds(scores, same)
    return Calibration(
        *(model.name, model.sha256, margin, threshold, false_match_rate, bound),
        *(slope, intercept, genuine_count, len(impostors)),
    )


def rate_interval(count: int, total: int, confidence: float = 0.95) -> tuple[float, float]:
    """Clopper and Pearson's interval."""
    tail = (1 - confidence) / 2
    low = betaincinv(count, total - count + 1, tail) if count else 0
    high = betaincinv(count + 1, total - count, 1 - tail) if count < total else 1
    return float(low), float(high)


def roc(scores: Floats, same: Labels) -> tuple[Floats, Floats, Floats]:
    """Thresholds from the highest down, with the false-match and true-match rate of each."""
    distinct = np.unique(scores)[::-1]
    thresholds = np.r_[distinct[0], (distinct[1:] + distinct[:-1]) / 2, distinct[-1] - 1e-6]
    false, true = (
        1 - np.searchsorted(np.sort(kind), thresholds, "right") / len(kind)
        for kind in (scores[~same], scores[same])
    )
    return thresholds, np.asarray(false), np.asarray(true)


def cross_validated_accuracy(scores: Floats, same: Labels) -> float | None:
    """Each tenth is judged at the best threshold of the rest. None with too few pairs."""
    if min(same.sum(), (~same).sum()) < _FOLDS:
        return None
    folds = np.where(same, same.cumsum(), (~same).cumsum()) % _FOLDS
    right = 0
    for held in (folds == fold for fold in range(_FOLDS)):
        thresholds, false, true = roc(scores[~held], same[~held])
        share = same[~held].mean()
        best = thresholds[np.argmax(share * true - (1 - share) * false)]
        right += int(((scores[held] > best) == same[held]).sum())
    return right / len(scores)


def _fit_log_odds(scores: Floats, same: Labels) -> tuple[float, float]:
    """Platt's scaling, whose softened labels keep the slope finite where no pair is wrong."""
    from scipy.optimize import minimize

    targets = np.where(same, 1 - 1 / (same.sum() + 2), 1 / ((~same).sum() + 2))
    centre, spread = scores.mean(), scores.std() or 1
    design = np.c_[(scores - centre) / spread, np.ones(len(scores))]

    def loss(line: Floats) -> tuple[float, Floats]:
        odds = design @ line
        gradient = (design * (expit(odds) - targets)[:, None]).mean(0)
        return float((np.logaddexp(0, odds) - targets * odds).mean()), gradient

    slope, intercept = minimize(loss, np.zeros(2), jac=True, tol=1e-9).x
    return float(slope / spread), float(intercept - slope * centre / spread)
