"""`seewhy face`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from seewhy.cli.options import Detach, Json, Out, RequestId, Seed, Server
from seewhy.face.choices import DEFAULT_MODEL, Mask

app = typer.Typer(help="Explain a face verification by facial region.", no_args_is_help=True)

_MOST = 2**31 - 1
_WHICH = "central, largest, or its number from the left"
Model = Annotated[str, Option(help="A name from `seewhy models list`, or an ONNX or FaceNet file.")]
Margin = Annotated[
    int, Option(min=0, max=80, help="Pixels of the 160-pixel crop outside the face's box.")
]
Threshold = Annotated[
    float | None, Option(help="A higher score is a match. Default: 0.36 for the default model.")
]
Calibration = Annotated[
    Path | None, Option(metavar="FILE", help="A calibration.json from `seewhy face calibrate`.")
]
Regions = Annotated[Path | None, Option(metavar="FILE", help="Your own region set, as JSON.")]
Pairs = Annotated[
    Path, Argument(help="A table with image_a, image_b and same; paths are relative to it.")
]
_RATE = Option("--false-match-rate", "--fmr", help="Calibrate at this share of false matches.")


@app.command()
def explain(
    a: Annotated[Path, Argument(help="A photo.")],
    b: Annotated[Path, Argument(help="The photo to compare it with.")],
    face_a: Annotated[str, Option(help=f"Which face of A: {_WHICH}.")] = "central",
    face_b: Annotated[str, Option(help=f"Which face of B: {_WHICH}.")] = "central",
    concepts: Annotated[
        str,
        Option(
            help="The regions of the published maps: measured (the default), paper-casia, "
            "paper-vggface2, all, a list of names, or a concepts.json."
        ),
    ] = "",
    mask: Annotated[Mask, Option(case_sensitive=False, help="What covers a region.")] = Mask.BLACK,
    other_masks: Annotated[bool, Option(help="Say how far the three masks agree.")] = True,
    samples: Annotated[
        int, Option(min=0, max=_MOST, help="Coalitions for Shapley values; 0 leaves them out.")
    ] = 128,
    min_gain: Annotated[float, Option(help="A greedy search ends on a smaller step.")] = 0.01,
    max_steps: Annotated[
        int | None, Option(min=1, max=_MOST, help="The most steps of a greedy search.")
    ] = None,
    paste: Annotated[
        str, Option(metavar="eyes", help="Explain again with these regions of A pasted over B's.")
    ] = "",
    faithfulness: Annotated[
        bool,
        Option("--faithfulness", help="Measure each variant on this pair; lead with the best."),
    ] = False,
    published_only: Annotated[
        bool, Option("--published-only", help="Only the published maps' regions, which is quicker.")
    ] = False,
    model: Model = DEFAULT_MODEL,
    margin: Margin = 32,
    threshold: Threshold = None,
    calibration: Calibration = None,
    regions: Regions = None,
    seed: Seed = 0,
    out: Out = None,
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Say which facial regions make two photos look like one person, or like two."""
    from seewhy.cli import face_run
    from seewhy.cli.face_requests import concept_names, face_options, listed
    from seewhy.v1.face_options_pb2 import FaceExplainOptions
    from seewhy.v1.face_pb2 import ExplainFacesRequest

    options = face_options(model, margin, threshold, calibration, regions)
    asked = FaceExplainOptions(
        concepts=concept_names(concepts, options),
        mask=FaceExplainOptions.Mask.Value(f"MASK_{mask.name}"),
        seed=seed,
        min_gain=min_gain,
        max_steps=max_steps,
        shapley_samples=samples,
        other_masks=other_masks,
        faithfulness=faithfulness,
        published_only=published_only,
    )
    request = ExplainFacesRequest(
        face_a=face_a, face_b=face_b, options=options, explain=asked, paste=listed(paste)
    )
    face_run.explain(request, a, b, face_run.Delivery(server, out, as_json))


@app.command()
def verify(
    pairs: Pairs,
    model: Model = DEFAULT_MODEL,
    margin: Margin = 32,
    threshold: Threshold = None,
    calibration: Calibration = None,
    out: Out = None,
    detach: Detach = False,
    request_id: RequestId = "",
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Score pairs of photos. With labels, measure the errors too."""
    from seewhy.cli import face_run
    from seewhy.cli.face_requests import face_options
    from seewhy.v1.face_pb2 import StartVerifyFacesRequest

    options = face_options(model, margin, threshold, calibration)
    request = StartVerifyFacesRequest(options=options, request_id=request_id)
    face_run.verify(request, pairs, face_run.Delivery(server, out, as_json, detach))


@app.command()
def calibrate(
    pairs: Pairs,
    rate: Annotated[float, _RATE] = 0.01,
    model: Model = DEFAULT_MODEL,
    margin: Margin = 32,
    out: Out = None,
    detach: Detach = False,
    request_id: RequestId = "",
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Fit a threshold and probabilities to labelled pairs; --out gets calibration.json."""
    from seewhy.cli import face_run
    from seewhy.cli.face_requests import face_options
    from seewhy.v1.face_pb2 import StartVerifyFacesRequest

    request = StartVerifyFacesRequest(
        options=face_options(model, margin), false_match_rate=rate, request_id=request_id
    )
    face_run.verify(request, pairs, face_run.Delivery(server, out, as_json, detach))


@app.command()
def audit(
    pairs: Pairs,
    group: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Split by this. Default: each column of up to 20 values."),
    ] = None,
    pairs_per_outcome: Annotated[
        int, Option(min=1, max=_MOST, help="The most pairs to explain, by outcome and group.")
    ] = 25,
    rate: Annotated[float | None, _RATE] = None,
    model: Model = DEFAULT_MODEL,
    margin: Margin = 32,
    threshold: Threshold = None,
    calibration: Calibration = None,
    regions: Regions = None,
    seed: Seed = 0,
    out: Out = None,
    detach: Detach = False,
    request_id: RequestId = "",
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Find the regions that drive false matches and false rejections, group by group."""
    from seewhy.cli import face_run
    from seewhy.cli.face_requests import face_options
    from seewhy.v1.face_options_pb2 import FaceAuditOptions
    from seewhy.v1.face_pb2 import StartVerifyFacesRequest

    request = StartVerifyFacesRequest(
        options=face_options(model, margin, threshold, calibration, regions),
        false_match_rate=rate,
        audit=FaceAuditOptions(pairs_per_outcome=pairs_per_outcome, seed=seed),
        request_id=request_id,
    )
    face_run.verify(request, pairs, face_run.Delivery(server, out, as_json, detach), group or None)


@app.command()
def concepts(
    photos: Annotated[list[Path], Argument(help="Folders of photos, or photos.")],
    top: Annotated[
        int | None, Option(min=1, max=_MOST, help="How many regions to keep. Default: 8.")
    ] = None,
    samples: Annotated[int, Option(min=1, max=_MOST, help="Coalitions a photo.")] = 192,
    exact: Annotated[
        bool, Option("--exact", help="Take every coalition: 8,192 for 13 regions.")
    ] = False,
    model: Model = DEFAULT_MODEL,
    margin: Margin = 32,
    regions: Regions = None,
    seed: Seed = 0,
    out: Out = None,
    detach: Detach = False,
    request_id: RequestId = "",
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Rank the regions by how much the model depends on them; --out gets concepts.json."""
    from seewhy.cli import face_run
    from seewhy.cli.face_requests import face_options
    from seewhy.v1.face_options_pb2 import FaceRankingOptions
    from seewhy.v1.face_pb2 import StartRankConceptsRequest

    request = StartRankConceptsRequest(
        options=face_options(model, margin, regions=regions),
        ranking=FaceRankingOptions(top=top, samples=samples, exact=exact, seed=seed),
        request_id=request_id,
    )
    face_run.rank(request, photos, face_run.Delivery(server, out, as_json, detach))
