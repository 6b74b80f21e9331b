"""Finds each image's labels in a file or folder of any of the formats."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePath

from seewhy.detection.labels import json_formats, text_formats
from seewhy.detection.labels.types import Labels, Source
from seewhy.errors import InvalidInputError
from seewhy.files.text import folded


def read_labels(
    path: Path, images: Sequence[Path], names_file: Path | None = None
) -> dict[Path, Labels | InvalidInputError]:
    """Each labelled image's labels, or what is wrong with them. Images are found by stem.

    `names_file` holds YOLO's class names; by default it is looked for near the labels.
    """
    source = _open(path, images, names_file)
    owners = _owners(images, list(source.entries))
    if not owners:
        raise InvalidInputError(f"{path} has no labels for {images[0].name} or any other image")
    found: dict[Path, Labels | InvalidInputError] = {}
    for image in images:
        try:
            entries = owners.get(image, [])
            if len(entries) > 1 or None in entries:
                raise InvalidInputError(
                    f"in {path}, its name {image.stem!r} stands for several images; "
                    "give the images and the labels the same subfolders"
                )
            if labels := source.entries[entries[0]]() if entries and entries[0] else source.absent:
                found[image] = labels
        except InvalidInputError as error:
            found[image] = InvalidInputError(f"{image}: {error}")
    return found


def _open(path: Path, images: Sequence[Path], names_file: Path | None) -> Source:
    if not path.exists():
        raise InvalidInputError(f"{path}: there is no such file or folder of labels")
    if path.is_file() and path.suffix.lower() == ".json":
        return json_formats.read_json(path)
    if path.is_file():
        if path.suffix.lower() != ".txt":
            raise InvalidInputError(f"{path}: labels are a .json file, a .txt file or a folder")
        # One file given for one image is that image's, whatever its name.
        return _text_source(
            {images[0] if len(images) == 1 else path: path}, path.parent, names_file
        )

    stems = {_stem(image) for image in images}
    files = [file for file in sorted(path.rglob("*")) if _stem(file) in stems]
    if texts := [file for file in files if file.suffix.lower() == ".txt"]:
        return _text_source({file: file for file in texts}, path, names_file)
    frames = (file for file in files if file.suffix.lower() == ".json")
    return Source({file: partial(json_formats.read_frame_file, file) for file in frames})


def _text_source(files: dict[PurePath, Path], folder: Path, names_file: Path | None) -> Source:
    if _is_kitti(list(files.values())):
        return Source({key: partial(text_formats.read_kitti, file) for key, file in files.items()})
    names = text_formats.read_names(names_file) if names_file else _nearby_names(folder)
    if not names:
        raise InvalidInputError(
            f"{names_file or folder}: YOLO labels number their classes, and no names were found; "
            "give --label-names a YAML file with `names`, or a text file with one name a line"
        )
    entries = {key: partial(text_formats.read_yolo, file, names) for key, file in files.items()}
    return Source({**entries}, absent=Labels([], [*names.values()]))


def _is_kitti(files: Sequence[Path]) -> bool:
    for file in files:
        with suppress(InvalidInputError):
            if (verdict := text_formats.is_kitti(file)) is not None:
                return verdict
    return False


def _nearby_names(folder: Path) -> dict[int, str]:
    folder = folder.absolute()
    for place in (folder, *folder.parents[:2]):
        found = {}
        for file in (file for pattern in text_formats.NAME_FILES for file in place.glob(pattern)):
            with suppress(InvalidInputError):
                if names := text_formats.read_names(file):
                    found[tuple(sorted(names.items()))] = file.name
        if len(found) > 1:
            raise InvalidInputError(
                f"{' and '.join(sorted(found.values()))} in {place} give different class names; "
                "choose one with --label-names"
            )
        if found:
            return dict(next(iter(found)))
    return {}


def _owners(
    images: Sequence[Path], entries: Sequence[PurePath]
) -> dict[Path, list[PurePath | None]]:
    """The entries that fit each image best. None marks one that fits two folders alike."""
    by_ending = defaultdict(list)
    for image in images:
        for ending in _endings(image):
            by_ending[ending].append(image)
    offers: dict[Path, list[tuple[tuple[int, bool], PurePath | None]]] = defaultdict(list)
    for entry in entries:
        if shared := [ending for ending in _endings(entry) if ending in by_ending]:
            rivals = by_ending[shared[-1]]
            best = [image for image in rivals if image.name == entry.name] or rivals
            is_clear = len({image.parent for image in best}) == 1
            for image in best:
                fit = len(shared), image.name == entry.name
                offers[image].append((fit, entry if is_clear else None))
    best_fits = {image: max(fit for fit, _ in offered) for image, offered in offers.items()}
    return {
        image: [entry for fit, entry in offered if fit == best_fits[image]]
        for image, offered in offers.items()
    }


def _endings(path: PurePath) -> list[tuple[str, ...]]:
    """The stem alone, and then with more and more of its folders."""
    folders = (path.absolute() if isinstance(path, Path) else path).parent.parts[::-1]
    parts = _stem(path), *(name for name in folders if name.lower() not in ("images", "labels"))
    return [parts[:length] for length in range(1, len(parts) + 1)]


def _stem(path: PurePath) -> str:
    return folded(path.stem)
