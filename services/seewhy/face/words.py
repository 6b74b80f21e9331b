"""An explanation in plain words, made from its numbers."""

from collections.abc import Sequence

from seewhy.face.choices import spoken
from seewhy.face.explanation import Explanation, Verdict

# Less than this is within what sampling and the mask's colour change.
_WORTH_NAMING = 0.01


def summary(explanation: Explanation) -> str:
    values = explanation.values(explanation.variants[0])
    similar = [name for name in values if values[name] >= _WORTH_NAMING][:3]
    dissimilar = [name for name in reversed(values) if values[name] <= -_WORTH_NAMING][:3]
    clauses = [
        f"the likeness comes most from {_listed(similar)}"
        if similar
        else "no region adds likeness",
        f"{_listed(dissimilar)} count{'s' * (len(dissimilar) == 1)} most against a match"
        if dissimilar
        else "no region counts clearly against a match",
    ]
    if explanation.verdict.same_person is False:
        clauses.reverse()
    reasons = "; ".join(clauses)
    text = f"{_decision(explanation.verdict)} {reasons[0].upper()}{reasons[1:]}."
    caveat = explanation.caveat
    return f"{text} This explanation is unreliable: {caveat}." if caveat else text


def _decision(verdict: Verdict) -> str:
    if verdict.threshold is None:
        return f"The score is {verdict.score:.3f}; with no threshold, there is no verdict."
    who, side = ("the same person", "above") if verdict.same_person else ("two people", "not above")
    return (
        f"The model takes these for {who}: the score, {verdict.score:.3f}, "
        f"is {side} the threshold of {verdict.threshold:.3f}."
    )


def _listed(regions: Sequence[str]) -> str:
    *others, last = (f"the {spoken(region)}" for region in regions)
    return f"{', '.join(others)} and {last}" if others else last
