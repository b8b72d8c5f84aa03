"""Random numbers as pure functions of a counter and a key. philox.cuh gives the same bits."""

from typing import Any

import numpy as np

from tenferro_xp._core.backend import HostArray

LOW_HALF = 0xFFFFFFFF

# The rounds make fifty passes over their counters, so they take as many as stay in the cache.
CHUNK = 1 << 14


def bits(counter: HostArray, key: HostArray) -> HostArray:
    """Philox2x32-10 (Salmon, Moraes, Dror and Shaw, 2011)."""
    words = np.array(counter, order="C").reshape(-1)
    first_key = int(key.flat[0])
    for start in range(0, words.size, CHUNK):
        chunk = words[start : start + CHUNK]
        left, right = chunk & LOW_HALF, chunk >> 32
        for step in range(10):
            left *= 0xD256D193
            right ^= left >> 32
            right ^= (first_key + step * 0x9E3779B9) & LOW_HALF
            left &= LOW_HALF
            left, right = right, left
        np.bitwise_or(right << 32, left, out=chunk)
    return words.reshape(counter.shape)


def uniform32(word: HostArray) -> Any:
    return (word >> 40).astype(np.float32) * 2.0**-24


def uniform64(word: HostArray) -> Any:
    return (word >> 11) * 2.0**-53


def normal32(counter: HostArray, key: HostArray) -> Any:
    word = bits(counter, key)
    return _box_muller(((word >> 24) + 1).astype(np.float32) * 2.0**-40, uniform32(word << 40))


def normal64(counter: HostArray, key: HostArray) -> Any:
    return _box_muller(1 - uniform64(bits(counter, key)), uniform64(bits(counter, ~key)))


def _box_muller(mass: HostArray, turn: HostArray) -> Any:
    return np.sqrt(-2 * np.log(mass)) * np.cos(2 * np.pi * turn)


def multiply_high(x1: HostArray, x2: HostArray) -> Any:
    a, b, c, d = x1 >> 32, x1 & LOW_HALF, x2 >> 32, x2 & LOW_HALF
    middle = a * d + (b * d >> 32)
    return a * c + (middle >> 32) + ((middle & LOW_HALF) + b * c >> 32)
