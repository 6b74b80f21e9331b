"""Places new data among groups that were formed before."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from seewhy.cancellation import checkpoint
from seewhy.errors import InvalidInputError
from seewhy.gaze.arrays import Floats
from seewhy.gaze.differences import ab_scale, group_log_likelihoods, over_stimuli
from seewhy.gaze.hmm import Hmm
from seewhy.gaze.study import Study


@dataclass(frozen=True, eq=False)
class Scores:
    """NaN marks a participant who saw none of the groups' stimuli."""

    log_likelihoods: Floats  # (P, G), per fixation, averaged over stimuli
    ab_scale: Floats  # (P,), if there are two groups
    unknown_stimuli: list[str]  # left out, since the groups have no model of them


def score(study: Study, groups: Mapping[str, Sequence[Hmm]]) -> Scores:
    """`groups` has each stimulus's models, by its name."""
    rows = []
    for stimulus, cells in zip(study.stimuli, study.cells, strict=True):
        checkpoint()
        if stimulus.name in groups:
            rows.append(group_log_likelihoods(cells, groups[stimulus.name]))
    if not rows:
        raise InvalidInputError(
            f"the groups were formed on other stimuli (such as {next(iter(groups), '')!r}) than "
            f"these (such as {study.stimuli[0].name!r}); check the stimulus column and --by"
        )
    means = over_stimuli(np.array(rows))
    unknown = [stimulus.name for stimulus in study.stimuli if stimulus.name not in groups]
    return Scores(means, ab_scale(means), unknown)
