"""Noise that any program can make again from its key."""

import hashlib

import numpy as np
from numpy.typing import NDArray


def noise_pixels(key: str, count: int) -> NDArray[np.uint8]:
    """(count, 3) uniform RGB values: the SHAKE-128 digest of the key."""
    return np.frombuffer(hashlib.shake_128(key.encode()).digest(3 * count), np.uint8).reshape(-1, 3)
