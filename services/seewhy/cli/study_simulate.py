"""`seewhy study simulate`."""

import json
from pathlib import Path

from seewhy.cli.output import as_dict, say
from seewhy.cli.session import connect
from seewhy.study.folder import Study
from seewhy.study.simulation import plans, simulate


def run_simulation(
    folder: Path,
    out: Path,
    participants: int,
    effect: float,
    gaze: bool,
    seed: int,
    server: str | None,
    as_json: bool,
) -> None:
    record = simulate(Study.open(folder), out, participants, effect, seed, gaze)
    if record["effect"] != effect:
        say(f"note: accuracy lies from 0 to 1, so the effect stops at d = {record['effect']:.2f}")
    with connect(server, ["stats"]) as session:
        power = plans(session.client, participants, record["effect"])
    if as_json:
        print(json.dumps(record | {"power": list(map(as_dict, power))}, indent=2))
    else:
        print(
            f"Simulated {participants} participants. Maps add {100 * record['gain']:.1f} points of "
            f"counterfactual accuracy (d = {record['effect']:.2f})."
        )
        print("\n".join(plan.sentence for plan in power))
    say(f"Wrote {out}")
