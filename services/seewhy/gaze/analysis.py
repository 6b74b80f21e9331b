"""A whole study, from its trials to its groups and measures, on this machine's cores.

>>> study = arrange(read_fixations([Path("fixations.csv")]))
>>> result = analyze(study)
>>> result.groups.clustering.labels, result.summary.ab_scale, result.summary.held_out.p
"""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np

from seewhy.cancellation import checkpoint
from seewhy.gaze import entropy
from seewhy.gaze.arrays import Floats, Integers
from seewhy.gaze.clustering import check_groups
from seewhy.gaze.differences import (
    Difference,
    ab_scale,
    differences,
    group_log_likelihoods,
    interaction,
    over_stimuli,
)
from seewhy.gaze.fitting import (
    FitGrid,
    ModelOptions,
    choose_priors,
    final_model,
    gather_fits,
    name_seed,
    plan_fits,
    run_task,
)
from seewhy.gaze.grouping import Grouping, GroupOptions, Groups, choose
from seewhy.gaze.hmm import Hmm
from seewhy.gaze.prior import Prior
from seewhy.gaze.replication import HeldOutTest, Split, chance_stability, stability
from seewhy.gaze.study import Study
from seewhy.parallel import in_parallel

_SEQUENCES_A_PERSON, _FEWEST_SEQUENCES = 1000, 50


@dataclass(frozen=True, eq=False)
class Summary:
    """Each participant's measures over all stimuli. NaN marks what is not defined for them."""

    entropies: Floats  # (P, E), in the order of `entropy.NAMES`
    log_likelihoods: Floats  # (P, G), per fixation
    ab_scale: Floats  # (P,), if there are two groups
    stability: Floats  # (P,)
    chance_stability: float | None
    differences: list[Difference]
    interaction: tuple[float, int, float] | None
    held_out: HeldOutTest | None


@dataclass(frozen=True, eq=False)
class Analysis:
    fits: FitGrid
    spread: float | None
    groups: Groups | None
    entropies: Floats  # (J, P, E), NaN where a participant did not see a stimulus
    log_likelihoods: Floats  # (J, P, G), likewise
    summary: Summary


def analyze(
    study: Study,
    model_options: ModelOptions | None = None,
    group_options: GroupOptions | None = GroupOptions(),  # noqa: B008 (it is frozen)
    threads: int = 1,
    fits: FitGrid | None = None,
    check: Callable[[float], None] = lambda seconds: None,
) -> Analysis:
    """With `group_options` None, stop at individual models. Saved `fits` are not fitted again.

    `check` is told roughly how many processor seconds each stage will take, and may refuse it.
    """
    options = model_options or ModelOptions()
    if group_options:
        check_groups(group_options.groups[0], len(study.participants))
    check(0 if fits else plan_fits(study, options)[1])
    priors, spread = choose_priors(study, options)
    fits = fits or fit_study(study, priors, options, threads)
    models = [[final_model(fit, bool(options.regions)) for fit in row] for row in fits]
    groups, splits = None, []
    if group_options:
        grouping = Grouping(study, models, priors, options, group_options)
        check(grouping.seconds())
        attempts = grouping.plan()
        done = _in_parallel(grouping.run, attempts, threads)
        groups = choose(zip(attempts, done, strict=True), group_options)
        numbers = chain.from_iterable(grouping.plan_splits(groups))
        splits = _in_parallel(partial(grouping.run_split, groups), numbers, threads)

    length = study.virtual_length
    stimuli = range(len(study.stimuli))
    entropies = np.array(
        [cell_entropies(study, j, models[j], length, options.seed) for j in stimuli]
    )
    group_models = groups.clustering.models if groups else [[] for _ in stimuli]
    log_likelihoods = np.array(
        list(map(group_log_likelihoods, study.cells, group_models, strict=True))
    )
    labels = groups.clustering.labels if groups else None
    summary = summarise(entropies, log_likelihoods, labels, splits)
    return Analysis(fits, spread, groups, entropies, log_likelihoods, summary)


def fit_study(
    study: Study, priors: Sequence[Prior], options: ModelOptions, threads: int = 1
) -> FitGrid:
    parts = plan_fits(study, options)[0]
    done = _in_parallel(
        lambda part: [(task, run_task(study, priors, options, task)) for task in part],
        parts,
        threads,
    )
    return gather_fits(study, chain.from_iterable(done))


def cell_entropies(
    study: Study, stimulus: int, models: Sequence[Hmm | None], length: int, seed: int
) -> Floats:
    """(P, E) on one stimulus. Its simulated sequences are a share of each person's thousand."""
    draws = max(_FEWEST_SEQUENCES, _SEQUENCES_A_PERSON // len(study.stimuli))
    values = np.full((len(models), len(entropy.NAMES)), np.nan)
    for i, (hmm, trials) in enumerate(zip(models, study.cells[stimulus], strict=True)):
        checkpoint()
        if hmm and trials:
            names = study.stimuli[stimulus].name, study.participants[i]
            rng = np.random.default_rng([seed, *map(name_seed, names)])
            values[i] = entropy.all_entropies(hmm, trials, length, rng, draws)
    return values


def summarise(
    entropies: Floats, log_likelihoods: Floats, labels: Integers | None, splits: Sequence[Split]
) -> Summary:
    means = over_stimuli(log_likelihoods)
    return Summary(
        entropies=over_stimuli(entropies),
        log_likelihoods=means,
        ab_scale=ab_scale(means),
        stability=stability(splits) if splits else np.full(len(means), np.nan),
        chance_stability=chance_stability(splits, np.random.default_rng(0)) if splits else None,
        differences=[] if labels is None else differences(log_likelihoods, labels),
        interaction=None if labels is None else interaction(log_likelihoods, labels),
        held_out=splits[0].test if splits else None,
    )


def _in_parallel[ItemT, ResultT](
    work: Callable[[ItemT], ResultT], items: Iterable[ItemT], threads: int
) -> list[ResultT]:
    with ThreadPoolExecutor(threads) as pool:
        return in_parallel(pool, work, items)
