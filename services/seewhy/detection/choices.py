"""The names of the saliency methods and scores. The command's help needs them, so no NumPy here."""

from enum import StrEnum


class Method(StrEnum):
    FULLGRAD_CAM = "fullgrad-cam"
    FULLGRAD_CAM_PLUS_PLUS = "fullgrad-cam++"
    GRAD_CAM = "grad-cam"
    GRAD_CAM_PLUS_PLUS = "grad-cam++"


class Score(StrEnum):
    CLASS_PROBABILITY = "class-probability"
    CONFIDENCE = "confidence"
