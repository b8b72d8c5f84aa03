"""Index arrays are checked at the call: by what the host knows of them, or else by one read."""

from typing import Any

import numpy as np

from tenferro_xp._api.host import from_host, read_scalar, to_host
from tenferro_xp._api.indexing.keys import check_range
from tenferro_xp._api.primitives import emit, known_bounds, overlay, with_bounds
from tenferro_xp._array import Array
from tenferro_xp._core.backend import HostArray
from tenferro_xp._core.catalog.reductions import MAX, MIN
from tenferro_xp._core.dtypes import INT64
from tenferro_xp._graph import rules


def value_range(x: Array) -> tuple[int, int]:
    """Return bounds on the integers in a non-empty array: those known, or else the exact ones."""
    return known_bounds(x) or read_range(x)


def least_if_negative(x: Array) -> int:
    """Return the least integer in a non-empty array if it is negative, and otherwise 0."""
    bounds = known_bounds(x)  # They need not be tight: they are those of the whole storage.
    return 0 if bounds and bounds[0] >= 0 else min(read_range(x)[0], 0)


def read_range(x: Array) -> tuple[int, int]:
    axes = tuple(range(x.ndim))
    found = [rules.reduction(op, x._layout, axes, x.dtype, False) for op in (MIN, MAX)]
    if None in found:
        low = high = int(read_scalar(x))
    else:
        ends = [emit(form, (x,), layout.broadcast((1,))) for form, layout in filter(None, found)]
        both = overlay(ends, [(0,), (1,)], (2,), x.dtype)
        del ends
        low, high = to_host(both, "host read").tolist()
    if fills_storage(x):
        with_bounds(x, low, high)
    return low, high


def fills_storage(x: Array) -> bool:
    whole = x._storage.node.form.result
    return x._layout.is_dense() and (x.size, x.dtype) == (whole.size, whole.dtype)


def checked_index(name: str, index: Any, x: Array, axis: int) -> Array:
    """Return an index into an axis of ``x`` as an array of integers, having checked its range."""
    given = index if isinstance(index, Array) else on_host(index)
    if given.dtype.kind not in "iu":
        raise IndexError(f"{name}: indices must be integers, not {given.dtype}")
    extent = x._layout.shape[axis]
    if not isinstance(given, Array):
        if given.size:
            check_range(name, int(given.min()), int(given.max()), axis, extent)
        return from_host(given, x._layout.backend)
    if given._layout.backend is not x._layout.backend:
        rules.check_one_device(name, [x._layout, given._layout])
    bounds = known_bounds(given)
    if given._layout.size and not (bounds and -extent <= bounds[0] and bounds[1] < extent):
        check_range(name, *read_range(given), axis, extent)
    return given


def on_host(index: Any) -> HostArray:
    array = np.asarray(index)
    return array if array.size or isinstance(index, np.ndarray) else array.astype(INT64)
