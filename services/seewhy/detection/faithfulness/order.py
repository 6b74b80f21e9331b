"""Checks a request for faithfulness, fills in its defaults, and names its maps."""

from collections import Counter
from collections.abc import Sequence

from seewhy.detection.choices import Budget, CurveTest, Method
from seewhy.detection.explainer import Explainer
from seewhy.detection.faithfulness.curves import DEFAULT_STEPS, check_steps
from seewhy.detection.messages import member, options_from, settled_saliency
from seewhy.detection.wire import BOX_GAUSSIAN, RANDOM, curve_kind
from seewhy.errors import InvalidInputError
from seewhy.settings import Settings
from seewhy.v1 import detection_pb2 as pb

HAG_XAI = Method.HAG_XAI.value
_MOST_MAPS = 32
_OUR_MAPS = (
    pb.SaliencyOptions(),
    pb.SaliencyOptions(method=pb.SaliencyOptions.METHOD_FULLGRAD_CAM_PLUS_PLUS),
)
_CURVES = (curve_kind(CurveTest.DELETION, Budget.BOX), curve_kind(CurveTest.INSERTION, Budget.BOX))


def settle(request: pb.StartFaithfulnessRequest, settings: Settings) -> pb.FaithfulnessOptions:
    asked = request.faithfulness
    if len(asked.saliency) + len(request.map_sets) > _MOST_MAPS:
        raise InvalidInputError(f"a job scores at most {_MOST_MAPS} kinds of map")
    kinds = dict.fromkeys(map(test_and_budget, asked.curves or _CURVES))
    options = pb.FaithfulnessOptions(
        saliency=[
            settled_saliency(Explainer(options_from(request.detection, saliency), settings).plan)
            for saliency in asked.saliency or _OUR_MAPS
        ],
        curves=[curve_kind(*kind) for kind in kinds],
        steps=asked.steps if asked.HasField("steps") else DEFAULT_STEPS,
        seed=asked.seed,
        original_protocol=asked.original_protocol,
        fit_hag_xai=asked.fit_hag_xai,
    )
    check_steps(options.steps)
    names = Counter(map_names(options, request.map_sets))
    if clash := [name for name, count in names.items() if count > 1 or not name]:
        raise InvalidInputError(
            f"each kind of map needs a name of its own, and {clash[0]!r} is not"
        )
    attention = [each for each in request.map_sets if each.is_attention]
    if len(attention) > 1:
        raise InvalidInputError("only one set of maps can be the human attention")
    if options.fit_hag_xai and not (attention and len(attention[0].files) > 1):
        raise InvalidInputError("fitting HAG-XAI needs attention maps of at least two images")
    return options


def map_names(options: pb.FaithfulnessOptions, sets: Sequence[pb.MapSet]) -> list[str]:
    """Our maps, the user's, any fitted one, and the baselines."""
    ours = [options_from(pb.DetectionOptions(), saliency) for saliency in options.saliency]
    plain = ["default" if each.method is Method.REMOVAL_PATH else str(each.method) for each in ours]
    names = [
        name if plain.count(name) == 1 else f"{each.method} ({each.layer}, {each.score})"
        for name, each in zip(plain, ours, strict=True)
    ]
    return [
        *names,
        *(each.name for each in sets),
        *[HAG_XAI] * options.fit_hag_xai,
        BOX_GAUSSIAN,
        RANDOM,
    ]


def test_and_budget(kind: pb.CurveKind) -> tuple[CurveTest, Budget]:
    test = member(CurveTest, pb.CurveKind.Test, kind.test)
    return test or CurveTest.DELETION, member(
        Budget, pb.CurveKind.Budget, kind.budget
    ) or Budget.BOX


def image_indices(names: Sequence[str], sets: Sequence[pb.MapSet]) -> list[int]:
    """Which of the uploaded files are images."""
    maps = {name for each in sets for name in each.files.values()}
    if lacking := maps - set(names):
        raise InvalidInputError(f"the map {min(lacking)!r} is not in the upload")
    if lacking := {name for each in sets for name in each.files} - (set(names) - maps):
        raise InvalidInputError(f"there is a map for {min(lacking)!r}, which is no uploaded image")
    return [index for index, name in enumerate(names) if name not in maps]
