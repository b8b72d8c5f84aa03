"""Indexing and assignment, by NumPy's rules."""

from typing import Any

from tenferro_xp._api import writes
from tenferro_xp._api.arguments import as_array, as_axis
from tenferro_xp._api.indexing import advanced, keys
from tenferro_xp._api.indexing.advanced import accumulate, flatten, gather, gather_along
from tenferro_xp._api.indexing.ranges import (
    checked_index,
    least_if_negative,
    read_range,
    value_range,
)
from tenferro_xp._api.primitives import copy, view
from tenferro_xp._array import Array

__all__ = [
    "accumulate",
    "checked_index",
    "flatten",
    "gather",
    "gather_along",
    "getitem",
    "least_if_negative",
    "read_range",
    "setitem",
    "take",
    "take_along_axis",
    "value_range",
]


def getitem(x: Array, key: Any) -> Array:
    found = keys.basic(x._layout, key)
    if found is None:
        return advanced.getitem(x, key)
    layout, is_element = found
    return copy(view(x, layout)) if is_element else view(x, layout)


def setitem(x: Array, key: Any, value: Any) -> None:
    found = keys.basic(x._layout, key)
    if found is None:
        advanced.setitem(x, key, value)
    else:
        writes.assign(view(x, found[0]), value)


def take(x: Array, indices: Array, /, *, axis: int | None = None) -> Array:
    """Return the elements of ``x`` at ``indices`` along ``axis``, or of ``x`` flattened."""
    x = as_array("take", x, indices if isinstance(indices, Array) else None)
    if axis is None:
        x, axis = flatten(x), 0
    axis = as_axis("take", axis, x.ndim)
    return gather(x, checked_index("take", indices, x, axis), axis)


def take_along_axis(x: Array, indices: Array, /, *, axis: int = -1) -> Array:
    """Return each 1-d slice of ``x`` along ``axis``, indexed by that slice of ``indices``."""
    name = "take_along_axis"
    x = as_array(name, x, indices if isinstance(indices, Array) else None)
    if axis is None:
        x, axis = flatten(x), 0
    axis = as_axis(name, axis, x.ndim)
    return gather_along(x, checked_index(name, indices, x, axis), axis)
