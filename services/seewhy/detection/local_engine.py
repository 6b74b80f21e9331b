"""Runs detectors in this process."""

import threading
from collections.abc import Callable
from itertools import chain, pairwise
from math import ceil
from pathlib import Path

import numpy as np
import torch

from seewhy.cancellation import checkpoint
from seewhy.detection.choosing import choose
from seewhy.detection.maps.gradient_maps import make_maps
from seewhy.detection.maps.looking import Looker, Scene
from seewhy.detection.models.adapter import Detector
from seewhy.detection.models.loading import load_detector
from seewhy.detection.types import Findings, Model, Pixels, Query, Series
from seewhy.inference.lanes import choose_device, lanes_for
from seewhy.inference.loaded import LoadedModels
from seewhy.parallel import holding
from seewhy.settings import Settings

_MODELS_KEPT = 3
_LONGEST_RUN = 25


class LocalEngine:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._lanes = settings, lanes_for(settings.threads)
        # An image holds all its activations until its last object is done.
        self._images_in_hand = threading.Semaphore(settings.threads)
        self._models = LoadedModels(self._load, _MODELS_KEPT, settings)

    def describe(self, name: str) -> Model:
        sha256, (detector, _) = self._models.find(name)
        return Model(name, sha256, detector.traits)

    def run(self, model: Model, pixels: Pixels, query: Query) -> Findings:
        saliency = query.saliency
        detector, device = self._models.unchanged(model.name, model.sha256)
        looker = Looker(detector, device, saliency.layer if saliency else None)
        with holding(self._images_in_hand):
            candidates = self._lanes.run(lambda: looker.look(pixels, query.min_confidence))
            everything = candidates.as_findings()
            chosen = choose(everything, query, model.traits.needs_suppression)
            findings = everything[chosen]
            if saliency and len(chosen):
                scene = Scene(looker, self._lanes, pixels, candidates, chosen.tolist(), query)
                del candidates
                findings.maps.extend(make_maps(scene))
        return findings

    def run_series(self, model: Model, series: Series, query: Query) -> list[Findings]:
        detector, device = self._models.unchanged(model.name, model.sha256)

        def detect(make: Callable[[], Pixels]) -> Findings:
            checkpoint()
            pixels = torch.from_numpy(np.require(make(), requirements=("C", "W"))).to(device)
            found = detector.look_again(pixels, query.min_confidence).as_findings()
            return found[choose(found, query, model.traits.needs_suppression)]

        # Neighbours stay on one lane, which remembers the last; short runs let other calls in.
        lanes = self._settings.threads
        count = lanes * ceil(len(series) / (lanes * _LONGEST_RUN))
        cuts = np.linspace(0, len(series), count + 1).astype(int).tolist()
        runs = [series[start:stop] for start, stop in pairwise(cuts)]
        return [*chain(*self._lanes.map(lambda run: [*map(detect, run)], runs))]

    def _load(self, path: Path) -> tuple[Detector, torch.device]:
        # On a lane, so that the caller's gradient mode cannot reach the weights.
        device = choose_device(self._settings)
        return self._lanes.run(lambda: load_detector(path, device)), device
