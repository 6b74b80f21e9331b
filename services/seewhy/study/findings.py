"""What an analysis found, in sentences for the terminal and the report."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean
from typing import Any

from seewhy.stats.apa import bounded, listing, number, share
from seewhy.study.analysis import Results
from seewhy.study.design import CONDITIONS, POST
from seewhy.study.inference import INTERACTION, Finding
from seewhy.study.measures import BEHAVIOUR, GAZE, TITLES
from seewhy.study.participants import Exclusion
from seewhy.study.viewing import GROUPS
from seewhy.v1 import stats_pb2 as pb
from seewhy.v1.stats_results_pb2 import AnovaEffect

MAIN = BEHAVIOUR | GAZE


def effect_in(found: Finding[pb.AnovaResponse], name: str) -> AnovaEffect:
    return next(effect for effect in found.response.effects if effect.effect == name)


def simulation_note(results: Results) -> str:
    simulated, recruited = results.cohort.simulated, results.cohort.recruited
    who = "These data are" if simulated == recruited else f"{simulated} of the participants are"
    return f"{who} simulated, and say nothing about real people." if simulated else ""


def main_findings(results: Results) -> list[str]:
    alpha, tests = results.options.alpha, results.tests
    anovas = [found for found in tests.anovas if found.measure in MAIN]
    gains = {found.measure: found.response for found in tests.gains if found.measure in MAIN}
    differing = [found for found in anovas if effect_in(found, INTERACTION).p < alpha]
    findings = (
        []
        if differing
        else ["On no measure did the two conditions change significantly differently."]
    )
    for found in sorted(differing, key=lambda found: effect_in(found, INTERACTION).p):
        effect, holm = effect_in(found, INTERACTION), found.holm[INTERACTION]
        with_maps, without = (_change(found, condition) for condition in CONDITIONS)
        findings.append(
            f"{TITLES[found.measure]} changed by {with_maps:+.2g} with maps and by {without:+.2g} "
            f"without, F({effect.df1}, {effect.df2}) = {number(effect.f)}, p {share(effect.p)}. "
            f"This {'survives' if holm < alpha else 'does not survive'} Holm's correction over "
            f"{len(anovas)} measures (p {share(holm)})."
        )
    same = [name for name, gain in gains.items() if gain.equivalence.equivalent]
    decided = {*same, *(found.measure for found in differing)}
    bound = f"d = ±{results.options.bound:g}"
    if same:
        findings.append(
            f"The conditions' changes are equivalent within {bound} for: {_names(same)}."
        )
    if undecided := [name for name in gains if name not in decided]:
        findings.append(
            f"The data show neither a difference nor equivalence within {bound} for: "
            f"{_names(undecided)}."
        )
    moved = [found for found in anovas if effect_in(found, "time").p < alpha]
    for verb, sign in ("rose", 1), ("fell", -1):
        if own := [found.measure for found in moved if sign * _change(found, *CONDITIONS) > 0]:
            findings.append(f"Over both conditions, these {verb} after training: {_names(own)}.")
    return findings


def gaze_findings(results: Results) -> list[str]:
    if not results.fixations or not results.viewing:
        return []
    dropped = ", ".join(f"{count:,} {why}" for why, count in results.fixations.dropped.items())
    kept = len(results.fixations.table)
    findings = [f"{kept:,} fixations were assigned to trials. Dropped: {dropped or 'none'}."]
    if not (baseline := results.viewing.baseline) or not results.viewing.groups:
        return findings
    sizes, spreads = results.people["baseline_group"].value_counts(), results.viewing.dispersions
    groups = [
        f"{sizes[name]} {name} (fixations spread over {spreads[name]:.0f} px)" for name in GROUPS
    ]
    findings.append(f"By their gaze in the detection task, participants were {listing(groups)}.")
    if baseline.HasField("interaction"):
        f, df, p = baseline.interaction.f, baseline.interaction.df, baseline.interaction.p
        findings.append(
            f"Members' fit to their own group's models against the other's: F(1, {df}) = "
            f"{number(f)}, p {share(p)}, η²p = {bounded(f / (f + df), 3)}. This test is circular, "
            "since the same data formed the groups."
        )
    if baseline.HasField("held_out_test"):
        held = baseline.held_out_test
        findings.append(
            f"Groups formed on half of the images explain {held.explained:.0%} of the variance on "
            f"the other half, p {share(held.p)}."
        )
    return findings


def sentence(found: Finding[Any]) -> str:
    """A t test or a correlation, without the names of its columns."""
    if isinstance(response := found.response, pb.CorrelateResponse):
        pair = response.correlations[0]
        return f"With the map's area, r({pair.df}) = {bounded(pair.r)}, p {share(pair.p)}."
    (a, b), test, size = response.samples, response.tests[0], response.effect_sizes[0]
    names, d = (
        (("Gaze", "the map"), "d_z") if response.options.paired else (("Maps", "control"), "d")
    )
    return (
        f"{names[0]} (M = {a.mean:.3f}) minus {names[1]} (M = {b.mean:.3f}): t({test.df:g}) = "
        f"{number(test.t)}, p {share(test.p)}, {d} = {number(size.value)}."
    )


def grouped(exclusions: Iterable[Exclusion]) -> list[tuple[str, str, str]]:
    """Who, from what and why, with a row for each reason and list of analyses."""
    scopes, units = defaultdict(list), defaultdict(list)
    for each in exclusions:
        scopes[each.unit, each.reason].append(each.scope)
    for (unit, reason), own in scopes.items():
        units["; ".join(own), reason].append(unit or "Not tested")
    return [(", ".join(own), scope, reason) for (scope, reason), own in units.items()]


def _names(measures: Iterable[str]) -> str:
    return "; ".join(TITLES[name] for name in measures)


def _change(found: Finding[pb.AnovaResponse], *conditions: str) -> float:
    """The mean of post minus pre."""
    cells = [cell for cell in found.response.cells if cell.levels[0] in conditions]
    return 2 * fmean(cell.mean if cell.levels[-1] == POST else -cell.mean for cell in cells)
