"""The report's account of what was done, with the settings that were in force."""

from collections import Counter

from seewhy import __version__
from seewhy.detection.choices import Budget
from seewhy.stats.apa import level, listing
from seewhy.study.analysis import Results
from seewhy.study.design import CONTROL, MAPS
from seewhy.study.folder import Detector, Study
from seewhy.study.options import Correction
from seewhy.study.participants import EVERYTHING

_CORRECTIONS = {
    Correction.LOG_LINEAR: "each rate as (count + 0.5) / (total + 1)",
    Correction.HALF_COUNT: "rates of 0 and 1 moved by 1 / (2 × total)",
}
_SETTINGS = "layer", "mask_count"
_BUDGETS = {Budget.IMAGE: "the whole image", Budget.BOX: "as many pixels as the hits' boxes hold"}


def methods(results: Results) -> list[str]:
    parts = _participants(results), _materials(results.study), _measures(results), _gaze(results)
    return [part for part in (*parts, _tests(results)) if part]


def _participants(results: Results) -> str:
    cohort, sizes = results.cohort, Counter(person.condition for person in results.cohort.included)
    lost = [f"{e.unit} ({e.reason})" for e in cohort.exclusions if e.scope == EVERYTHING]
    imagined = "all" if cohort.simulated == cohort.recruited else cohort.simulated
    simulated = f", {imagined} of them simulated" if cohort.simulated else ""
    further = " Exclusions from single analyses are listed above."
    return (
        f"Of {cohort.recruited} participants{simulated}, {len(cohort.included)} were analysed: "
        f"{sizes[MAPS]} trained with maps and {sizes[CONTROL]} without. They did a detection task, "
        "then forward and counterfactual simulation before and after training. Sets A and B were "
        "the two tests, in a counterbalanced order, and set C was for training. Each participant "
        f"needed {results.options.min_complete:.0%} of the trials in every scored block. Excluded: "
        f"{'; '.join(lost) or 'nobody'}.{further if len(results.exclusions) > len(lost) else ''}"
    )


def _materials(study: Study) -> str:
    layout = study.record.layout
    text = (
        f"The study ({study.record.id}) had three sets of {layout.images_per_set} images, of at "
        f"most {layout.image_size[0]} × {layout.image_size[1]} pixels, drawn with seed "
        f"{layout.seed}."
    )
    if not study.record.detector.sha256:
        return f"{text} The pictures are drawings, and the detector is imagined."
    balance, aim = "The sets were not balanced.", ""
    if layout.balance:
        balance = (
            "In each set, hits differed from errors, and misses from false alarms, by less than "
            f"{layout.balance:.0%} of all three."
        )
    if layout.changed_share is not None:
        aim = f", aiming at {layout.changed_share:.0%} changed trials"
    return (
        f"{text} {_detector(study.record.detector)} {balance} A counterfactual trial filled one of "
        "the 4 × 5 blocks of one hit with noise, and counted as changed if that object was no "
        f"longer a hit. The block was drawn at random{aim}."
    )


def _detector(detector: Detector) -> str:
    found, maps = detector.detection, detector.saliency
    method = maps["method"].removeprefix("METHOD_").replace("_PLUS_PLUS", "++").replace("_", "-")
    settings = [f"{name.replace('_', ' ')} {maps[name]}" for name in _SETTINGS if name in maps]
    pools = "; ".join(listing(pool["classes"]) for pool in found.get("pools", []))
    return (
        f"The detector was {detector.name} (SHA-256 {detector.sha256[:12]}…), at an input size of "
        f"{found['size']}, for {listing(found.get('classes', ['every class']))}. A detection above "
        f"a confidence of {found['min_confidence']:g} was a hit if it matched a label with an IoU "
        f"of at least {found['match_iou']:g}{f', with {pools} as one class' if pools else ''}. "
        f"Maps were made with {', '.join([method.lower(), *settings])}."
    )


def _measures(results: Results) -> str:
    off_image, ignored = results.trials[["off_image_clicks", "ignored_clicks"]].sum().tolist()
    return (
        "A click went to the smallest true box that held it, else to the smallest false alarm, "
        f"else to the background, and a box counted once. Dropped clicks: {off_image} off the "
        f"image, and {ignored} in regions that the labels ignore. Counts were pooled over a set, "
        f"and d′ took {_CORRECTIONS[results.options.correction]}. Self-similarity and model "
        "accuracy are cosines over images. A measure with a zero denominator is missing."
    )


def _gaze(results: Results) -> str:
    if not (viewing := results.viewing):
        return "No fixations were analysed."
    options = results.options
    spread = f", prior spread {viewing.spread:g}" if viewing.spread else ""
    text = (
        "A Gaussian hidden Markov model was fitted to each participant's fixations on each image "
        f"by variational Bayes ({options.states[0]} to {options.states[1]} regions, best of "
        f"{options.restarts} starts{spread}, seed {options.seed}). The detection task's models "
        "were co-clustered into two groups, of which the more dispersed is called explorative (A). "
        "The EF scale is (L_A − L_B) / (|L_A| + |L_B|) of the log-likelihoods under their models, "
        "and entropy is the mean over images. Attention maps pooled fixations by image, task, time "
        f"and condition, with σ = {options.sigma:g} px."
    )
    if not results.faithfulness:
        return f"{text} Their faithfulness was not measured."
    return (
        f"{text} Deletion replaced {_BUDGETS[options.budget]} with noise in {options.steps} steps. "
        "Its area is the mean of the hits' confidence over the steps, divided by the intact one."
    )


def _tests(results: Results) -> str:
    options, power = results.options, " ".join(plan.sentence for plan in results.tests.power)
    order = ", with the order of the sets as a further factor" if options.order_factor else ""
    return (
        f"Tests were two-sided, at {level(options.alpha)}. ANOVAs used Type III sums of squares "
        f"with sum contrasts{order}, and t tests pooled the variance. Equivalence of the "
        f"conditions' changes was tested by two one-sided tests against d = ±{options.bound:g}. "
        f"Holm's correction was made within each table. {power} The analysis was made with seewhy "
        f"{__version__}."
    )
