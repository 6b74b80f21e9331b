"""What a caller may ask for, checked before any work starts."""

from collections.abc import Sequence
from dataclasses import dataclass

from seewhy.errors import InvalidInputError, LimitError
from seewhy.face.calibration import Calibration
from seewhy.face.choices import DEFAULT_MODEL, Mask
from seewhy.face.concepts import DEFAULT_COUNT, PRESETS
from seewhy.face.regions import DEFAULT_REGIONS, RegionSet
from seewhy.face.types import Model

_MOST_SAMPLES = 1 << 14
# By model and margin, measured on photos of Labeled Faces in the Wild.
_THRESHOLDS = {(DEFAULT_MODEL, 32): 0.36, (DEFAULT_MODEL, 0): 0.375}


def check_range(name: str, value: float | None, low: float, high: float) -> None:
    if value is not None and not low <= value <= high:
        raise InvalidInputError(f"{name} must be from {low:,} to {high:,}, not {value}")


@dataclass(frozen=True)
class Options:
    model: str = DEFAULT_MODEL
    margin: int = 32
    threshold: float | None = None
    calibration: Calibration | None = None
    regions: RegionSet = DEFAULT_REGIONS

    def __post_init__(self) -> None:
        check_range("the margin", self.margin, 0, 80)
        check_range("the threshold", self.threshold, -1, 1)

    def threshold_for(self, model: Model) -> float | None:
        """A threshold holds for one model and one crop, and is never lent to another."""
        fitted = self.calibration
        if fitted and (fitted.model_sha256, fitted.margin) != (model.sha256, self.margin):
            raise InvalidInputError(
                f"the calibration is for {fitted.model} ({fitted.model_sha256[:8]}) at margin "
                f"{fitted.margin}, not {model.name} ({model.sha256[:8]}) at margin {self.margin}; "
                "use that model and margin, or calibrate again"
            )
        if self.threshold is not None:
            return self.threshold
        name = model.name.removesuffix(".safetensors").removesuffix(".pt")
        return fitted.threshold if fitted else _THRESHOLDS.get((name, self.margin))


@dataclass(frozen=True)
class ExplainOptions:
    concepts: Sequence[str] = ()
    mask: Mask = Mask.BLACK
    seed: int = 0
    min_gain: float = 0.01
    max_steps: int | None = None
    shapley_samples: int = 128
    other_masks: bool = True
    faithfulness: bool = False
    published_only: bool = False

    def __post_init__(self) -> None:
        check_range("the minimum gain", self.min_gain, 0, 2)
        check_range("the number of steps", self.max_steps, 1, 1000)
        check_range("the number of Shapley samples", self.shapley_samples, 0, _MOST_SAMPLES)

    def selected(self, regions: RegionSet) -> list[int]:
        """The regions of the published maps."""
        usual = "measured" if regions == DEFAULT_REGIONS else "all"
        names = [self.concepts] if isinstance(self.concepts, str) else self.concepts
        presets = {**PRESETS, "all": regions.names}
        return regions.numbers(
            region for name in names or [usual] for region in presets.get(name.lower(), [name])
        )


@dataclass(frozen=True)
class RankingOptions:
    top: int | None = None
    samples: int = 192
    exact: bool = False
    seed: int = 0

    def filled(self, regions: RegionSet) -> RankingOptions:
        count = len(regions.names)
        check_range("the number of regions to keep", self.top, 1, count)
        if not self.exact:
            check_range("the number of samples", self.samples, 2 * count, _MOST_SAMPLES)
        elif 2**count > _MOST_SAMPLES:
            raise LimitError(f"the exact mode takes up to 14 regions, not {count}; sample instead")
        samples = 2**count if self.exact else self.samples
        return RankingOptions(self.top or min(DEFAULT_COUNT, count), samples, self.exact, self.seed)
