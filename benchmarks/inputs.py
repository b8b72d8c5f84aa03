"""Random inputs that are the same in every library, and made where they are used."""

import math
from typing import Any

import numpy as np

from benchmarks.libraries import Library

Shape = tuple[int, ...]

# Up to this many elements NumPy and a transfer are quicker than a compilation for the shape.
HOST_ELEMENTS = 1 << 16

# Odd constants that fit int64, the widest type in which every library multiplies.
MIXERS = (0x1E3779B97F4A7C15, 0x3F58476D1CE4E5B9, 0x14D049BB133111EB)
MANTISSA = 1 << 53


def scatter(
    xp: Any, device: Any, shape: Shape, dtype: str, low: float, high: float, *, start: Any
) -> Any:
    """Hash consecutive counters, from `start`, to values spread evenly over [low, high)."""
    if dtype.startswith("complex"):
        part = "float32" if dtype == "complex64" else "float64"
        real, imag = (
            xp.astype(scatter(xp, device, shape, part, low, high, start=at), getattr(xp, dtype))
            for at in (start, start + math.prod(shape))
        )
        return real + 1j * imag
    bits = xp.arange(math.prod(shape), dtype=xp.int64, device=device) + start
    for mixer in MIXERS:
        bits *= mixer
        bits ^= bits >> 31
    bits &= MANTISSA - 1
    if dtype == "bool":
        values = bits < int(high * MANTISSA)
    elif dtype.startswith("float"):
        values = xp.astype(bits, xp.float64) * ((high - low) / MANTISSA) + low
    else:
        values = bits % int(high - low) + int(low)
    return xp.reshape(xp.astype(values, getattr(xp, dtype), copy=False), shape)


class Draw:
    """``draw(shape, dtype, low, high)``; for "bool", `high` is the share of true elements."""

    def __init__(self, library: Library, seed: int) -> None:
        self.library, self.xp = library, library.xp
        self.start = seed % (1 << 20) << 40

    def __call__(
        self, shape: int | Shape, dtype: str = "float64", low: float = 0, high: float = 1
    ) -> Any:
        shape = (shape,) if isinstance(shape, int) else shape
        self.start += 1 << 34
        array = self.generate(shape, dtype, low, high)
        self.library.force(array)
        return array

    def generate(self, shape: Shape, dtype: str, low: float, high: float) -> Any:
        library = self.library
        if math.prod(shape) <= HOST_ELEMENTS:
            return library.upload(scatter(np, None, shape, dtype, low, high, start=self.start))
        generate = library.helper(scatter, static=6)
        return generate(self.xp, library.placement, shape, dtype, low, high, start=self.start)


class UploadedDraw(Draw):
    """Repeats a short pattern on the host, so that making inputs compiles nothing."""

    def generate(self, shape: Shape, dtype: str, low: float, high: float) -> Any:
        pattern = scatter(np, None, (HOST_ELEMENTS + 1,), dtype, low, high, start=self.start)
        return self.library.upload(np.resize(pattern, shape))
