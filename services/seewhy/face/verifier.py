"""Face verification and its explanation, as a library.

>>> explanation = Verifier().explain("a.jpg", "b.jpg")
>>> explanation.verdict.same_person, explanation.values("shapley")
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from seewhy.errors import InvalidInputError
from seewhy.face import engines
from seewhy.face.choices import Mask, Variant
from seewhy.face.cropping import check_pixels, choose, crop_window, cut_out
from seewhy.face.explanation import Explanation, OutlinedPhoto, Photo, Verdict
from seewhy.face.options import ExplainOptions, Options, RankingOptions
from seewhy.face.paste import pasted
from seewhy.face.types import Floats, Pixels, Query
from seewhy.files.images import decode_image, read_image
from seewhy.settings import Settings, load_settings

# A file, a file's bytes, or (height, width, 3) RGB.
Source = Path | str | bytes | Pixels


class Verifier:
    """With `outlines=False` it only scores, and so needs no landmarker."""

    def __init__(
        self,
        options: Options | None = None,
        settings: Settings | None = None,
        outlines: bool = True,
    ) -> None:
        self.options, self.settings = options or Options(), settings or load_settings()
        self.model = engines.find_model(self.options.model, self.settings, outlines)
        self.threshold = self.options.threshold_for(self.model)
        self._engine = engines.engine_for(self.settings)

    def look(self, image: Source, face: str | int = "", name: str = "") -> Photo:
        """Find every face, and crop one: "central", "largest", or a number from 1."""
        return self._look(image, face, name)[0]

    def outline(self, image: Source, face: str | int = "", name: str = "") -> OutlinedPhoto:
        """As `look`, with the face's regions and pose."""
        photo, pixels = self._look(image, face, name)
        box = photo.faces[photo.chosen].box
        if (mesh := engines.find_mesh(pixels, box, self.settings)) is None:
            raise InvalidInputError(
                f"{photo.name}: face {photo.chosen + 1} of {len(photo.faces)} is too turned, "
                "covered or blurred to outline; use a face seen from nearer the front"
            )
        window = crop_window(box, self.options.margin, pixels.shape)
        labels, hidden = self.options.regions.outline(mesh, window)
        return OutlinedPhoto(
            **vars(photo), labels=labels, hidden=hidden, yaw=mesh.yaw, pitch=mesh.pitch
        )

    def embed(self, photo: Photo) -> Floats:
        return self._engine.embed(self.model, photo.crop)

    def judge(self, score: float) -> Verdict:
        score, threshold, fitted = min(max(score, -1), 1), self.threshold, self.options.calibration
        same_person = None if threshold is None else score > threshold
        return Verdict(score, threshold, same_person, fitted.probability(score) if fitted else None)

    def verify(self, a: Source | Photo, b: Source | Photo) -> Verdict:
        first, second = (
            self.embed(image if isinstance(image, Photo) else self.look(image, name=name))
            for image, name in ((a, _name(a, "image A")), (b, _name(b, "image B")))
        )
        return self.judge(float(first @ second))

    def explain(
        self,
        a: Source | OutlinedPhoto,
        b: Source | OutlinedPhoto,
        options: ExplainOptions | None = None,
    ) -> Explanation:
        options = options or ExplainOptions()
        selected = options.selected(self.options.regions)
        first, second = (
            image if isinstance(image, OutlinedPhoto) else self.outline(image, name=name)
            for image, name in ((a, _name(a, "image A")), (b, _name(b, "image B")))
        )
        visible = self._visible(first, second)
        query = Query(
            visible,
            [region for region in selected if region in visible],
            *(Mask(options.mask), options.seed, options.min_gain, options.max_steps),
            *(options.shapley_samples, options.other_masks, options.faithfulness),
        )
        if options.published_only:
            query = replace(query, shapley_samples=0, other_masks=False)
            if query.selected:
                others = [region for region in visible if region not in selected]
                query = replace(query, visible=query.selected, passed_over=others)
        return self._explain(first, second, query)

    def explain_pasted(self, before: Explanation, regions: Sequence[str]) -> Explanation:
        """Explain again, with these regions of A, such as ["eyes"], pasted over those of B."""
        visible = self._visible(before.a, before.b)
        shown = [n for n in self.options.regions.numbers(regions) if n in visible]
        if not shown:
            raise InvalidInputError(f"the pose hides {', '.join(regions)}; paste another region")
        crop = pasted(before.a.outlined, before.b.outlined, shown).crop
        return self._explain(before.a, replace(before.b, crop=crop), before.query)

    def one_sided(self, a: OutlinedPhoto, b: OutlinedPhoto) -> dict[str, float]:
        """One-sided removal alone, which is quick enough for many pairs."""
        return self._explain(a, b, Query(self._visible(a, b), [])).values(Variant.ONE_SIDED)

    def importances(
        self, photo: OutlinedPhoto, options: RankingOptions | None = None
    ) -> dict[str, float]:
        """How much the embedding depends on each visible region."""
        regions, visible = self.options.regions, self._visible(photo)
        asked = (options or RankingOptions()).filled(regions)
        values = self._engine.importances(
            self.model, photo.outlined, visible, asked.samples, asked.seed
        )
        return dict(zip((regions.names[n] for n in visible), values.tolist(), strict=True))

    def _explain(self, a: OutlinedPhoto, b: OutlinedPhoto, query: Query) -> Explanation:
        findings = self._engine.compare(self.model, a.outlined, b.outlined, query)
        names = self.options.regions.names
        return Explanation(a, b, self.judge(findings.score), names, query, findings)

    def _visible(self, *photos: OutlinedPhoto) -> list[int]:
        regions = range(len(self.options.regions.names))
        return [n for n in regions if not any(n in photo.hidden for photo in photos)]

    def _look(self, image: Source, face: str | int, name: str) -> tuple[Photo, Pixels]:
        name = name or _name(image, "the image")
        if isinstance(image, Path | str):
            pixels = read_image(image, self.settings)
        elif isinstance(image, bytes):
            pixels = decode_image(name, image, self.settings)
        else:
            check_pixels(name, pixels := image)
        faces = engines.find_faces(pixels, self.settings)
        chosen = choose(name, faces, str(face), pixels.shape)
        window = crop_window(faces[chosen].box, self.options.margin, pixels.shape)
        return Photo(name, faces, chosen, cut_out(pixels, window)), pixels


def _name(image: object, otherwise: str) -> str:
    return str(image) if isinstance(image, Path | str) else otherwise
