"""The standard's Fourier transform extension.

``n``, or ``s`` for several axes, is the length of the signal: the input is trimmed, or padded with
zeros, to match. ``norm`` says which direction divides by that length: the inverse ("backward"), the
forward one ("forward"), or both by its square root ("ortho").
"""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from tenferro_xp._api.arguments import as_array, as_axis, as_int, as_ints
from tenferro_xp._api.fourier import transform
from tenferro_xp._api.joining import roll
from tenferro_xp._api.linear_algebra import conjugated
from tenferro_xp._api.primitives import apply, cast, progression
from tenferro_xp._array import Array
from tenferro_xp._backends import Device, resolve
from tenferro_xp._core.catalog import linalg as ops
from tenferro_xp._core.catalog.elementwise import WHERE
from tenferro_xp._core.dtypes import FLOAT64, DType, as_dtype
from tenferro_xp._core.op import Op

__all__ = [
    "fft",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "ifft",
    "ifftn",
    "ifftshift",
    "ihfft",
    "irfft",
    "irfftn",
    "rfft",
    "rfftfreq",
    "rfftn",
]

Norm: TypeAlias = Literal["backward", "ortho", "forward"]

_OPPOSITE = {None: "forward", "backward": "forward", "forward": "backward"}


def _points(name: str, n: Any) -> int:
    count = as_int(name, "n", n)
    if count < 1:
        raise ValueError(f"{name}: n must be at least 1, not {count}")
    return count


def _along(name: str, op: Op, x: Array, n: int | None, axis: int, norm: str) -> Array:
    length = None if n is None else _points(name, n)
    return transform(name, op, x, length, as_int(name, "axis", axis), norm)


def fft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """Return the discrete Fourier transform along ``axis``."""
    return _along("fft", ops.FFT, x, n, axis, norm)


def ifft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """Return the inverse of `fft`."""
    return _along("ifft", ops.IFFT, x, n, axis, norm)


def rfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """Return the first ``n // 2 + 1`` terms of the transform of real input."""
    return _along("rfft", ops.RFFT, x, n, axis, norm)


def irfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """Return the inverse of `rfft`. By default, m terms give ``2 * (m - 1)`` points."""
    return _along("irfft", ops.IRFFT, x, n, axis, norm)


def hfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """Return the real transform of a Hermitian signal from its first half, sized as by `irfft`."""
    x = conjugated(as_array("hfft", x))
    return _along("hfft", ops.IRFFT, x, n, axis, _OPPOSITE.get(norm, norm))


def ihfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """Return the inverse of `hfft`."""
    return conjugated(_along("ihfft", ops.RFFT, x, n, axis, _OPPOSITE.get(norm, norm)))


def fftn(
    x: Array,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm = "backward",
) -> Array:
    """Return the discrete Fourier transform over ``axes``, by default all of them."""
    return transform("fftn", ops.FFT, x, s, axes, norm)


def ifftn(
    x: Array,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm = "backward",
) -> Array:
    """Return the inverse of `fftn`."""
    return transform("ifftn", ops.IFFT, x, s, axes, norm)


def rfftn(
    x: Array,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm = "backward",
) -> Array:
    """Return the transform of real input over ``axes``, the last of them halved as by `rfft`."""
    return transform("rfftn", ops.RFFT, x, s, axes, norm)


def irfftn(
    x: Array,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm = "backward",
) -> Array:
    """Return the inverse of `rfftn`. Pass ``s`` if the last axis had an odd length."""
    return transform("irfftn", ops.IRFFT, x, s, axes, norm)


def fftfreq(
    n: int, /, *, d: float = 1.0, dtype: DType | None = None, device: Device | str | None = None
) -> Array:
    """Return the frequency of each term of `fft`, for ``n`` samples that are ``d`` apart."""
    n = _points("fftfreq", n)
    k = progression(n, 0, 1, FLOAT64, resolve(device))
    return _frequencies("fftfreq", apply(WHERE, k < n / 2, k, k - n), n * d, dtype)


def rfftfreq(
    n: int, /, *, d: float = 1.0, dtype: DType | None = None, device: Device | str | None = None
) -> Array:
    """Return the frequency of each term of `rfft`, for ``n`` samples that are ``d`` apart."""
    n = _points("rfftfreq", n)
    return _frequencies(
        "rfftfreq", progression(n // 2 + 1, 0, 1, FLOAT64, resolve(device)), n * d, dtype
    )


def _frequencies(name: str, cycles: Array, duration: float, dtype: DType | None) -> Array:
    dtype = FLOAT64 if dtype is None else as_dtype(name, dtype)
    if dtype.kind != "f":
        raise ValueError(f"{name}: dtype must be real floating, not {dtype}")
    return cast(cycles * (1.0 / duration), dtype)


def fftshift(x: Array, /, *, axes: int | Sequence[int] | None = None) -> Array:
    """Move the zero frequency to the middle of ``axes``, by default of all of them."""
    return _shift("fftshift", x, axes, 1)


def ifftshift(x: Array, /, *, axes: int | Sequence[int] | None = None) -> Array:
    """Return the inverse of `fftshift`."""
    return _shift("ifftshift", x, axes, -1)


def _shift(name: str, x: Array, axes: Any, sign: int) -> Array:
    x = as_array(name, x)
    axes = tuple(range(x.ndim)) if axes is None else as_ints(name, "an axis", axes)
    shifts = tuple([sign * (x.shape[as_axis(name, k, x.ndim)] // 2) for k in axes])
    return roll(x, shifts, axis=axes)
