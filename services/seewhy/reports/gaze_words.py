"""What a gaze analysis found, in sentences for the terminal and the report."""

from seewhy.v1.gaze_pb2 import AnalyzeResponse
from seewhy.v1.gaze_results_pb2 import ReadSummary

_SIGNIFICANT = 0.05


def describe_reading(reading: ReadSummary) -> str:
    dropped = ", ".join(f"{count:,} {why}" for why, count in sorted(reading.dropped.items()))
    return (
        f"Kept {reading.fixation_count:,} fixations (participants: {reading.participant_count:,}, "
        f"stimuli: {reading.stimulus_count:,}, trials: {reading.trial_count:,}). "
        f"Dropped: {dropped or 'none'}."
    )


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"= {p:.3f}"


def analysis_findings(response: AnalyzeResponse) -> list[str]:
    if not response.groups:
        return []
    sizes = [group.member_count for group in response.groups]
    findings = [f"Members of each group: {', '.join(map(str, sizes))}."]
    if response.evidence:
        tried = sorted({each.groups for each in response.evidence})
        findings.append(f"Of {tried[0]} to {tried[-1]} groups, the evidence favours {len(sizes)}.")
    if 0 in sizes:
        findings.append("A group is empty: the data do not support this many.")
    if response.HasField("held_out_test"):
        test = response.held_out_test
        verdict = "differ" if test.p <= _SIGNIFICANT else "cannot be shown to differ"
        findings.append(
            f"Groups formed on half of the data {verdict} on the other half: they explain "
            f"{test.explained:.0%} of its variance, p {p_value(test.p)}."
        )
        if test.p <= _SIGNIFICANT:
            findings[-1] += " People differ reliably, though a continuum would show that too."
    elif len(sizes) > 1 and response.options.grouping.splits:
        findings.append(
            "The groups could not be tested on held-out data: "
            "that needs four participants with two stimuli or two trials each."
        )
    stabilities = [p.stability for p in response.participants if p.HasField("stability")]
    if stabilities and response.HasField("held_out_test"):
        findings.append(
            f"Two halves of the data put a person in the same group "
            f"{sum(stabilities) / len(stabilities):.0%} of the time; "
            f"chance would give {response.chance_stability:.0%}."
        )
    return findings
