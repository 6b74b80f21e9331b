"""Named choices. This imports nothing heavy, so that the command line can list them."""

from enum import StrEnum


class Design(StrEnum):
    INTERACTION = "interaction"
    WITHIN = "within"
    BETWEEN = "between"
    REGRESSION = "regression"
    INDEPENDENT = "independent"
    PAIRED = "paired"
    CORRELATION = "correlation"


class Correction(StrEnum):
    LOG_LINEAR = "log-linear"
    HALF_COUNT = "half-count"
    NONE = "none"


class Task(StrEnum):
    DETECTION = "detection"
    FORWARD = "forward"
    COUNTERFACTUAL = "counterfactual"
