"""NumPy's functions about positions, which Dask calls on chunks for `argmax` and `topk`."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import tenferro_xp as xp
from tenferro_xp._api.arguments import as_array, as_arrays, as_shape
from tenferro_xp._api.indexing import read_range, value_range
from tenferro_xp._array import Array


def _position(name: str, x: Array, extent: int) -> Array:
    if x.dtype.kind not in "iu":
        raise TypeError(f"{name}: indices must be integers, not {x.dtype}")
    if x.size:
        low, high = value_range(x)
        if low < 0 or high >= extent:  # Known bounds may be loose.
            low, high = read_range(x)
        if low < 0 or high >= extent:
            raise ValueError(f"{name}: index {low if low < 0 else high} is not in [0, {extent})")
    return xp.astype(x, xp.int64, copy=False)


def unravel_index(indices: Array, shape: Any) -> tuple[Array, ...]:
    shape = as_shape("unravel_index", shape)
    flat = _position("unravel_index", as_array("unravel_index", indices), math.prod(shape))
    return tuple(flat // math.prod(shape[axis + 1 :]) % n for axis, n in enumerate(shape))


def ravel_multi_index(multi_index: Any, dims: Any) -> Array:
    name = "ravel_multi_index"
    flat: Any = 0
    for x, extent in zip(as_arrays(name, tuple(multi_index)), as_shape(name, dims), strict=True):
        flat = flat * extent + _position(name, x, extent)
    return xp.asarray(flat)


def digitize(x: Any, bins: Any, right: bool = False) -> Array:
    x, bins = as_arrays("digitize", (x, bins))
    side: Any = "left" if right else "right"
    if xp.all(bins[:-1] <= bins[1:]):
        return xp.searchsorted(bins, x, side=side)
    if not xp.all(bins[:-1] >= bins[1:]):
        raise ValueError("digitize: bins must be increasing or decreasing")
    return xp.subtract(bins.size, xp.searchsorted(xp.flip(bins), x, side=side))


FUNCTIONS: dict[Any, Callable[..., Any]] = {
    # A sorted array is partitioned at every position.
    np.argpartition: lambda a, kth, axis=-1: np.argsort(a, axis),
    np.partition: lambda a, kth, axis=-1: np.sort(a, axis),
    np.digitize: digitize,
    np.ravel_multi_index: ravel_multi_index,
    np.unravel_index: unravel_index,
}
