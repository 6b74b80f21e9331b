"""From the screen's coordinates to the image's."""

import numpy as np

from seewhy.errors import InvalidInputError
from seewhy.gaze.reading.options import ReadOptions
from seewhy.gaze.reading.recording import Recording
from seewhy.gaze.trials import FARTHEST

OFF_IMAGE = "off the image"


def place_on_images(recording: Recording, name: str, options: ReadOptions) -> None:
    """Convert the positions, and drop those that are missing or off an image of known size."""
    usable = (recording.rows[["x", "y"]].abs() <= FARTHEST).all(axis=1)
    recording.drop(~usable, "no position")
    rows = recording.rows
    codes, stimuli = rows["stimulus"].factorize()
    known = [options.size_of(stimulus) for stimulus in stimuli]
    if options.screen and None in known:
        raise InvalidInputError(
            f"{name}: there is no picture of {stimuli[known.index(None)]!r}, so its place on the "
            "screen is unknown; add it to --images, or give --size"
        )
    differs = recording.screen and any(size and size != recording.screen for size in known)
    if recording.screen and differs and not (options.screen or options.shown_at):
        screen = "{:g}x{:g}".format(*recording.screen)
        raise InvalidInputError(
            f"{name} was recorded on a screen of {screen}, which is not the image's size; give "
            f"--screen {screen} if the image was centred, or --shown-at LEFT,TOP,WIDTH,HEIGHT"
        )
    sizes = np.array([size or (np.nan, np.nan) for size in known]).reshape(-1, 2)[codes]
    points = rows[["x", "y"]].to_numpy()
    if options.screen:
        points = (points - (options.screen - sizes) / 2).round(6)
    elif options.shown_at:
        points = ((points - options.shown_at[:2]) * sizes / options.shown_at[2:]).round(6)
    recording.rows = rows.assign(x=points[:, 0], y=points[:, 1])
    outside = ((points < 0) | (points > sizes)) & ~np.isnan(sizes)
    recording.drop(outside.any(axis=1), OFF_IMAGE)
