"""Options from their protos. Each is checked as it is made."""

from dataclasses import dataclass

from seewhy.errors import InvalidInputError
from seewhy.gaze.attention import SIGMA, AttentionOptions, check_sigma
from seewhy.gaze.design import Design
from seewhy.gaze.fitting import ModelOptions
from seewhy.gaze.grouping import GroupOptions
from seewhy.gaze.individual import FitOptions, Region
from seewhy.gaze.messages.models import prior_from, size_from
from seewhy.gaze.reading.options import ReadOptions, image_key
from seewhy.v1 import gaze_options_pb2 as pb


@dataclass(frozen=True)
class Order:
    """All that an analysis was asked to do."""

    reading: ReadOptions
    design: Design
    models: ModelOptions
    grouping: GroupOptions | None
    sigma: float


def with_defaults(asked: pb.AnalysisOptions) -> pb.AnalysisOptions:
    fit, grouping = FitOptions(), GroupOptions()
    options = pb.AnalysisOptions(
        fit=pb.FitOptions(restarts=fit.restarts, preset=str(ModelOptions().prior)), sigma=SIGMA
    )
    if asked.HasField("grouping"):
        options.grouping.restarts, options.grouping.splits = grouping.restarts, grouping.splits
    options.MergeFrom(asked)
    if not asked.fit.HasField("states"):
        options.fit.states.first, options.fit.states.last = fit.states[0], fit.states[-1]
    if asked.HasField("grouping") and not asked.grouping.HasField("groups"):
        options.grouping.groups.first = options.grouping.groups.last = grouping.groups[0]
    return options


def order_from(asked: pb.AnalysisOptions) -> Order:
    options = with_defaults(asked)
    fit, grouping = options.fit, options.grouping
    check_sigma(options.sigma)
    regions: dict[str, list[Region]] = {}
    for r in fit.regions:
        regions.setdefault(image_key(r.image), []).append(Region(r.x, r.y, r.width, r.height))
    if regions and (fit.duration or grouping.HasField("states")):
        raise InvalidInputError("fixed regions go with neither durations nor group regions")
    models = ModelOptions(
        FitOptions(_range(fit.states), fit.restarts, fit.learn_prior),
        prior_from(fit.custom) if fit.HasField("custom") else fit.preset,
        fit.spread if fit.HasField("spread") else None,
        regions,
        options.seed,
    )
    groups = None
    if options.HasField("grouping"):
        states = _range(grouping.states) if grouping.HasField("states") else None
        groups = GroupOptions(_range(grouping.groups), states, grouping.restarts, grouping.splits)
    design = design_from(options.design, fit.duration)
    return Order(reading_from(options.reading), design, models, groups, options.sigma)


def reading_from(message: pb.ReadOptions) -> ReadOptions:
    box = message.shown_at
    place = box.x1, box.y1, box.x2 - box.x1, box.y2 - box.y1
    return ReadOptions(
        columns=dict(sorted(message.columns.items())),
        conditions=tuple(message.conditions),
        where={column: tuple(kept.values) for column, kept in sorted(message.where.items())},
        eye=message.eye.lower(),
        size=(message.size.width, message.size.height) if message.HasField("size") else None,
        sizes={image_key(name): size_from(size) or (0, 0) for name, size in message.sizes.items()},
        screen=(message.screen.width, message.screen.height)
        if message.HasField("screen")
        else None,
        shown_at=place if message.HasField("shown_at") else None,
    )


def design_from(message: pb.DesignOptions, duration: bool) -> Design:
    return Design(
        duration, tuple(message.by), tuple(message.split_participants), tuple(message.pool)
    )


def attention_from(message: pb.AttentionOptions) -> AttentionOptions:
    return AttentionOptions(
        sigma=message.sigma if message.HasField("sigma") else SIGMA,
        by=tuple(message.by),
        across_stimuli=message.across_stimuli,
        by_duration=message.by_duration,
        pool=tuple(message.pool),
        groups=dict(message.groups),
    )


def _range(message: pb.CountRange) -> range:
    return range(message.first, message.last + 1)
