"""The face reports: painted faces, bar charts and the ROC curve."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice
from types import SimpleNamespace

import numpy as np
from PIL import Image

from seewhy.face.choices import spoken
from seewhy.reports.face_files import audit_rows, picture, stated, value_map, variants_in
from seewhy.reports.page import Section, data_url
from seewhy.reports.pictures import jpeg_url
from seewhy.v1 import face_pb2 as pb
from seewhy.v1.face_results_pb2 import FaceEvaluation, FacePhoto

_ORANGE, _PURPLE = (240, 120, 10), (110, 60, 190)
_ZOOM, _MOST_OPACITY = 2, 0.75
_MOST_PAIRS = 100
_TITLES = {
    "shapley": "Shares of the score (Shapley values)",
    "one_sided": "One-sided removal",
    "delta": "Removal from both faces (Δ)",
    "s0": "Single removal (S0)",
    "s1": "Greedy removal (S1)",
    "s_avg": "Their average (SAVG)",
}
_HELPERS = {"spoken": spoken, "stated": stated}


def explanation_section(responses: Sequence[pb.ExplainFacesResponse], note: str = "") -> Section:
    data = SimpleNamespace(
        responses=responses,
        note=note,
        titles=_TITLES,
        painted=_painted,
        variants_in=variants_in,
        crop=lambda photo: data_url("image/png", photo.crop_png),
        **_HELPERS,
    )
    return Section("face_explanation.html", data)


def pairs_section(response: pb.VerifyFacesResponse) -> Section:
    notable = (
        pair
        for pair in response.pairs
        if len(response.pairs) <= _MOST_PAIRS
        or stated(pair, "same") is None
        or stated(pair, "same") != stated(pair, "same_person")
    )
    data = SimpleNamespace(
        response=response,
        figures=pair_figures(response),
        roc=_roc(response.evaluation) if response.HasField("evaluation") else None,
        audit=list(audit_rows(response)),
        pairs=list(islice(notable, _MOST_PAIRS)),
        **_HELPERS,
    )
    return Section("face_pairs.html", data)


def ranking_section(response: pb.RankConceptsResponse) -> Section:
    return Section("face_ranking.html", SimpleNamespace(response=response, **_HELPERS))


def pair_figures(response: pb.VerifyFacesResponse) -> list[tuple[str, str]]:
    evaluation = response.evaluation
    figures: Iterable[tuple[str, float | None, str]] = (
        ("pairs", response.pair_count, ","),
        ("with no score", response.failed_count or None, ","),
        ("threshold", stated(response.options, "threshold"), ".3f"),
        ("accuracy", stated(evaluation, "accuracy"), ".1%"),
        ("false matches", stated(evaluation, "false_match_rate"), ".2%"),
        ("false rejections", stated(evaluation, "false_rejection_rate"), ".2%"),
        ("cross-validated accuracy", stated(evaluation, "cross_validated_accuracy"), ".1%"),
        ("AUC", evaluation.auc if response.HasField("evaluation") else None, ".4f"),
    )
    return [(what, format(value, style)) for what, value, style in figures if value is not None]


def _painted(response: pb.ExplainFacesResponse, photo: FacePhoto, variant: str) -> str:
    """The crop in grey, so that skin is not taken for orange, under its regions' colours."""
    values, labels = (
        grid.repeat(_ZOOM, 0).repeat(_ZOOM, 1)
        for grid in (np.nan_to_num(value_map(response, photo, variant)), picture(photo.regions_png))
    )
    crop = Image.fromarray(picture(photo.crop_png)).convert("L")
    grey = np.asarray(crop.resize(labels.shape, Image.Resampling.BICUBIC))[..., None] * 0.75 + 50
    strongest = max(abs(getattr(region, variant)) for region in response.regions) or 1
    opacity = _MOST_OPACITY * np.abs(values[..., None]) / strongest
    pixels = grey * (1 - opacity) + np.where(values[..., None] > 0, _ORANGE, _PURPLE) * opacity
    edges = np.zeros(labels.shape, bool)
    edges[1:, 1:] = (labels[1:, 1:] != labels[:-1, 1:]) | (labels[1:, 1:] != labels[1:, :-1])
    pixels[edges] = (pixels[edges] + 255) / 2
    return jpeg_url(Image.fromarray(pixels.astype(np.uint8)), quality=90)


def _roc(evaluation: FaceEvaluation) -> SimpleNamespace:
    """In a plot 400 by 240, with false matches on a logarithmic axis."""
    decades = math.ceil(math.log10(2 * evaluation.impostor_count))

    def place(false: float, true: float) -> tuple[float, float]:
        across = 1 + math.log10(max(false, 10**-decades)) / decades
        return round(400 * across, 1), round(240 * (1 - true), 1)

    points = (place(point.false_match_rate, point.true_match_rate) for point in evaluation.roc)
    return SimpleNamespace(
        line=" ".join(f"{x},{y}" for x, y in points),
        ticks=[(place(10**-n, 0)[0], f"{100 * 10**-n:g}%") for n in range(decades + 1)],
        mark=place(evaluation.false_match_rate, 1 - evaluation.false_rejection_rate)
        if evaluation.HasField("accuracy")
        else None,
    )
