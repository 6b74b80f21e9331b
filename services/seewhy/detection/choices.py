"""The names of methods, scores and tests. The command's help needs them, so no NumPy here."""

from enum import StrEnum


class Method(StrEnum):
    REMOVAL_PATH = "removal-path"
    FULLGRAD_CAM = "fullgrad-cam"
    FULLGRAD_CAM_PLUS_PLUS = "fullgrad-cam++"
    GRAD_CAM = "grad-cam"
    GRAD_CAM_PLUS_PLUS = "grad-cam++"
    HAG_XAI = "hag-xai"
    D_RISE = "d-rise"


class Score(StrEnum):
    CLASS_PROBABILITY = "class-probability"
    CONFIDENCE = "confidence"


class CurveTest(StrEnum):
    DELETION = "deletion"
    BLUR_DELETION = "blur-deletion"
    INSERTION = "insertion"


class Budget(StrEnum):
    BOX = "box"
    IMAGE = "image"
