"""How right the face service is: accuracy, faithfulness, cut-and-paste and sampled Shapley values.

The photos are from Labeled Faces in the Wild. A full run takes about seven minutes on two cores.
"""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.report import SHARED, is_short, row
from seewhy.face import concepts
from seewhy.face.calibration import cross_validated_accuracy
from seewhy.face.choices import Mask
from seewhy.face.engines import engine_for
from seewhy.face.masking import paint_for
from seewhy.face.options import ExplainOptions
from seewhy.face.pairs_file import Pair, read_pairs
from seewhy.face.verifier import Verifier
from seewhy.settings import Settings

FACES = SHARED / "data/faces"


def accuracy(verifier: Verifier, pairs: list[Pair]) -> None:
    names = list({name: None for pair in pairs for name in (pair.image_a, pair.image_b)})
    with ThreadPoolExecutor(verifier.settings.threads) as pool:
        vectors = pool.map(lambda name: verifier.embed(verifier.look(FACES / name)), names)
    embedded = dict(zip(names, vectors, strict=True))
    scores = np.array([embedded[pair.image_a] @ embedded[pair.image_b] for pair in pairs])
    same = np.array([pair.same for pair in pairs])
    folded = 100 * cross_validated_accuracy(scores, same)
    target = 97.5 if len(pairs) > 100 else None
    row(f"cross-validated accuracy, {len(pairs)} pairs", folded, "%", at_least=target)
    right = (scores > verifier.threshold) == same
    row("accuracy at the default threshold", 100 * right.mean(), "%")


def faithfulness(verifier: Verifier, pairs: list[Pair]) -> None:
    gains, agreements = defaultdict(list), defaultdict(list)
    for seed, pair in enumerate(pairs):
        options = ExplainOptions(faithfulness=True, seed=seed)
        explanation = verifier.explain(FACES / pair.image_a, FACES / pair.image_b, options)
        for variant, gain in explanation.findings.faithfulness.items():
            gains[variant].append((gain.deletion, gain.insertion))
        for each in explanation.mask_agreement():
            agreements[each.first, each.second].append(each.same_sign)
    for variant, values in gains.items():
        for curve, each in zip(("deletion", "insertion"), np.transpose(values), strict=True):
            error = f"± {each.std() / max(len(each) - 1, 1) ** 0.5:.3f}"
            row(f"{variant}: {curve} gain over random, {len(pairs)} pairs", each.mean(), error)
    for (first, second), shares in agreements.items():
        row(f"same sign of delta under {first} and {second}", 100 * np.mean(shares), "%")


def pasting(verifier: Verifier, strangers: list[Pair]) -> None:
    rises, similar = [], defaultdict(list)
    for pair in strangers:
        options = ExplainOptions(published_only=True)
        before = verifier.explain(FACES / pair.image_a, FACES / pair.image_b, options)
        after = verifier.explain_pasted(before, ["eyes"])
        rises.append(after.verdict.score - before.verdict.score)
        for when, explanation in (("before", before), ("after", after)):
            for variant in ("s_avg", "one_sided"):
                values = explanation.values(variant).items()
                similar[variant, when] += [v > 0 for name, v in values if name.startswith("eye")]
    row(f"rise in score from pasted eyes, {len(strangers)} pairs of strangers", np.mean(rises))
    for (variant, when), signs in sorted(similar.items()):
        row(f"eyes similar by {variant}, {when} pasting", 100 * np.mean(signs), "%")


def ranking(verifier: Verifier, photo_count: int) -> None:
    people = sorted(path for path in FACES.iterdir() if path.is_dir())[::3][:photo_count]
    votes = [verifier.importances(verifier.outline(min(person.iterdir()))) for person in people]
    points = concepts.borda_count(votes, verifier.options.regions.names)
    print("Borda points:", ", ".join(f"{name} {count}" for name, count in points.items()))
    shared = {*list(points)[:8]} & {*concepts.PRESETS["measured"]}
    row(f"of the best eight over {len(votes)} photos, in the default set", len(shared))


def sampling(verifier: Verifier, photo_count: int) -> None:
    """Every coalition is embedded once, and the sampled runs look theirs up."""
    regions, black = list(range(13)), paint_for(Mask.BLACK, 0)
    for path in sorted(FACES.glob("*/*.jpg"))[::150][:photo_count]:
        face = verifier.outline(path).outlined
        embed = engine_for(verifier.settings).prepare(verifier.model, [face], black, 8191)
        look_up = embed(range(8192))[0].__getitem__
        exact = concepts.importances(look_up, face, regions, 8192, 0)
        runs = [concepts.importances(look_up, face, regions, 192, seed) for seed in range(100)]
        alike = [{*np.argsort(-run)[:8]} == {*np.argsort(-exact)[:8]} for run in runs]
        row("192 samples give the exact top eight, default seed", alike[0], at_least=1)
        row("  the same, of 100 seeds", sum(alike))
        ninth, eighth = np.sort(exact)[-9:-7]
        row("  exact gap between the eighth and the ninth", 100 * (eighth / ninth - 1), "%")
        row("  mean error of an importance", 100 * np.abs(runs / exact - 1).mean(), "%")


def main() -> None:
    short = is_short()
    verifier = Verifier(settings=Settings(model_dir=SHARED / "models"))
    pairs = read_pairs(FACES / "pairs.csv", verifier.settings)
    strangers = [pair for pair in pairs if not pair.same]
    if short:
        accuracy(verifier, pairs[:20])
        pasting(verifier, strangers[:1])
        return
    ranking(verifier, 25)
    # An odd step alternates one person and two.
    faithfulness(verifier, pairs[::75])
    pasting(verifier, strangers[::57])
    sampling(verifier, 2)
    accuracy(verifier, pairs)


if __name__ == "__main__":
    main()
