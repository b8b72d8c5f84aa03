"""Functions with NumPy's signatures that SciPy and xarray expect of any namespace."""

from typing import Any

import numpy as np

from tenferro_xp._api.arguments import as_array, as_int
from tenferro_xp._api.creation import Place, eye, full, linspace
from tenferro_xp._api.data_types import astype
from tenferro_xp._api.elementwise import clip, minimum, pow
from tenferro_xp._api.indexing import gather
from tenferro_xp._api.joining import concat
from tenferro_xp._api.manipulation import permute_dims
from tenferro_xp._api.matrices import diagonal
from tenferro_xp._api.primitives import progression
from tenferro_xp._api.searching import where
from tenferro_xp._array import Array
from tenferro_xp._core.dtypes import BOOL, INT64, DType

PAD_MODES = ("constant", "edge", "wrap", "reflect", "symmetric")


def diag(v: Array, k: int = 0) -> Array:
    """Return diagonal ``k`` of a matrix, or the square matrix that has a vector there."""
    v, k = as_array("diag", v), as_int("diag", "k", k)
    if v.ndim == 2:
        return diagonal(v, offset=k)
    if v.ndim != 1:
        raise ValueError(f"diag: v must have one or two axes, but has shape {v.shape}")
    row = pad(v, (max(k, 0), max(-k, 0)))
    return where(eye(row.size, k=k, dtype=BOOL, device=v.device), row, False)


def transpose(a: Array, axes: Any = None) -> Array:
    """Return `permute_dims` of ``a``; by default, the view with its axes reversed."""
    a = as_array("transpose", a)
    return a.T if axes is None else permute_dims(a, axes)


def logspace(
    start: complex,
    stop: complex,
    num: int = 50,
    endpoint: bool = True,
    base: float = 10.0,
    dtype: DType | None = None,
    *,
    device: Place = None,
) -> Array:
    """Return ``base ** linspace(start, stop, num)``."""
    powers = pow(base, linspace(start, stop, num, endpoint=endpoint, device=device))
    return powers if dtype is None else astype(powers, dtype, copy=False)


def pad(array: Array, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0) -> Array:
    """Return ``array`` extended at both ends of each axis.

    ``pad_width`` and ``constant_values`` are one value, one (before, after) pair, or a pair for
    each axis. ``mode`` is "constant", "edge", "wrap", "reflect" or "symmetric", as in NumPy.
    """
    x = as_array("pad", array)
    if mode not in PAD_MODES:
        raise ValueError(f"pad: mode {mode!r} is not one of {PAD_MODES}")
    values = _pairs("constant_values", constant_values, x.ndim)
    result = x
    for axis, pair in enumerate(_pairs("pad_width", pad_width, x.ndim)):
        before, after = widths = [as_int("pad", "a width", n) for n in pair]
        if min(widths) < 0:
            raise ValueError(f"pad: widths must not be negative, but are {pad_width}")
        if any(widths) and mode == "constant":
            shapes = [(*result.shape[:axis], n, *result.shape[axis + 1 :]) for n in widths]
            head, tail = [
                full(shape, value, dtype=x.dtype, device=x.device)
                for shape, value in zip(shapes, values[axis], strict=True)
            ]
            result = concat([head, result, tail], axis=axis)
        elif any(widths):
            result = gather(result, _sources(x, axis, before, after, mode), axis)
    return x.copy("K") if result is x else result


def _pairs(what: str, given: Any, ndim: int) -> Any:
    try:
        return np.broadcast_to(np.asarray(given), (ndim, 2)).tolist()
    except ValueError:
        raise ValueError(f"pad: {what} {given} is not a pair for each of {ndim} axes") from None


def _sources(x: Array, axis: int, before: int, after: int, mode: str) -> Array:
    """Return the index in ``x`` of each element along a padded axis."""
    n = x.shape[axis]
    if not n:
        raise ValueError(f"pad: axis {axis} is empty, so only the mode 'constant' can extend it")
    index = progression(before + n + after, -before, 1, INT64, x._layout.backend)
    if mode == "edge" or n == 1:
        return clip(index, 0, n - 1)
    if mode == "wrap":
        return index % n
    period = 2 * n if mode == "symmetric" else 2 * n - 2
    index = index % period
    return minimum(index, period - (mode == "symmetric") - index)
