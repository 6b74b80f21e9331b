"""Models, to and from their protos. What comes from outside is checked on the way in."""

import zlib
from collections.abc import Sequence

import numpy as np

from seewhy.errors import InvalidInputError
from seewhy.gaze.hmm import Hmm
from seewhy.gaze.individual import MOST_STATES, Fit
from seewhy.gaze.prior import Prior
from seewhy.gaze.reading.options import Size
from seewhy.gaze.study import Study
from seewhy.gaze.trials import Trials
from seewhy.v1 import gaze_models_pb2 as pb

_PRIOR_CONSTANTS = "strength", "dof", "start", "move"


def size_message(size: Size | None) -> pb.GazeSize | None:
    return None if size is None else pb.GazeSize(width=size[0], height=size[1])


def size_from(message: pb.GazeSize) -> Size | None:
    return (message.width, message.height) if message.width or message.height else None


def hmm_message(hmm: Hmm) -> pb.Hmm:
    fields = hmm.start, hmm.transitions, hmm.means, hmm.covariances.reshape(hmm.states, -1)
    return pb.Hmm(
        regions=[
            pb.HmmRegion(start=start, transitions=moves, mean=mean, covariance=covariance)
            for start, moves, mean, covariance in zip(*(f.tolist() for f in fields), strict=True)
        ]
    )


def hmm_from(message: pb.Hmm) -> Hmm:
    rows = [[r.start, *r.transitions, *r.mean, *r.covariance] for r in message.regions]
    table, states, dims = np.array(rows), len(rows), len(message.regions[0].mean)
    moves, means = table[:, 1 : 1 + states], table[:, 1 + states : 1 + states + dims]
    return Hmm(table[:, 0], moves, means, table[:, -dims * dims :].reshape(states, dims, dims))


def check_hmm(message: pb.Hmm, owner: str) -> None:
    states = len(message.regions)
    shapes = {(len(r.transitions), len(r.mean), len(r.covariance)) for r in message.regions}
    fault = ""
    if states > MOST_STATES or shapes not in ({(states, 2, 4)}, {(states, 3, 9)}):
        fault = "its regions do not have matching transitions, means and covariances"
    else:
        hmm = hmm_from(message)
        chain = np.vstack([hmm.start, hmm.transitions])
        if not ((chain >= 0).all() and (np.abs(chain.sum(axis=1) - 1) < 1e-6).all()):
            fault = "its probabilities do not sum to 1"
        elif not ((np.abs(hmm.means) < 1e7).all() and (np.abs(hmm.covariances) < 1e18).all()):
            fault = "it has values that are not finite"
        elif not np.allclose(hmm.covariances, hmm.covariances.mT) or (
            np.linalg.eigvalsh(hmm.covariances).min() < 1e-9
        ):
            fault = "a covariance is not positive definite"
    if fault:
        raise InvalidInputError(f"the saved model of {owner} is damaged: {fault}; fit it again")


def prior_message(prior: Prior) -> pb.HmmPrior:
    constants = {name: getattr(prior, name) for name in _PRIOR_CONSTANTS}
    return pb.HmmPrior(centre=prior.centre, scatter=prior.scatter, **constants)


def prior_from(message: pb.HmmPrior) -> Prior:
    given = {field.name: value for field, value in message.ListFields()}
    constants = {name: given[name] for name in _PRIOR_CONSTANTS if name in given}
    return Prior(tuple(message.centre), tuple(message.scatter), **constants)


def fit_message(
    fit: Fit, participant: str = "", trials: Trials | None = None
) -> pb.IndividualModel:
    return pb.IndividualModel(
        participant=participant,
        hmm=hmm_message(fit.hmm),
        occupancy=fit.occupancy.tolist(),
        bound=fit.bound,
        bounds=fit.bounds,
        prior=prior_message(fit.prior),
        fixations_crc=checksum(trials) if trials else 0,
    )


def fit_from(message: pb.IndividualModel) -> Fit:
    hmm, occupancy = hmm_from(message.hmm), np.array(message.occupancy[:])
    bounds = dict(sorted(message.bounds.items()))
    return Fit(hmm, occupancy, message.bound, prior_from(message.prior), bounds)


def checksum(trials: Trials) -> int:
    points, lengths = trials.points.astype("<f8"), trials.lengths.astype("<i8")
    return zlib.crc32(points.tobytes(), zlib.crc32(lengths.tobytes()))


def stimulus_message(
    study: Study, stimulus: int, fits: Sequence[Fit | None] = (), groups: Sequence[Hmm] = ()
) -> pb.StimulusModels:
    described = study.stimuli[stimulus]
    return pb.StimulusModels(
        name=described.name,
        image=described.image,
        size=size_message(described.size),
        individuals=[
            fit_message(fit, study.participants[i], study.cells[stimulus][i])
            for i, fit in enumerate(fits)
            if fit
        ],
        groups=map(hmm_message, groups),
    )


def fits_from(message: pb.StimulusModels, participants: Sequence[str]) -> list[Fit | None]:
    by_name = {individual.participant: individual for individual in message.individuals}
    return [fit_from(by_name[name]) if name in by_name else None for name in participants]
