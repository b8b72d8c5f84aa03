"""Keys made of integers, slices, None and an ellipsis, which select a view."""

import operator
from typing import Any

import numpy as np

from tenferro_xp._array import Array
from tenferro_xp._core.layout import Layout, memoize

# Stands for an axis that an index array will select from: (extent, stride) is noted, not kept.
INDEXED = object()

_ARRAY_LIKE = (Array, np.ndarray, list, tuple, bool, np.bool_)


def is_array(item: Any) -> bool:
    """Whether an item of a key holds indices or a mask: any sequence, a pandas Series too."""
    if isinstance(item, _ARRAY_LIKE):
        return True
    return hasattr(item, "__len__") and getattr(item, "ndim", 1) > 0 and not isinstance(item, str)


def basic(layout: Layout, key: Any) -> tuple[Layout, bool] | None:
    """Return the view that ``key`` selects and whether it is one element, or None if no view."""
    # Flat, so that the cache tells 1.0 from 1. Slices cannot be hashed before Python 3.12.
    parts: tuple[Any, ...] = (layout,)
    for item in key if key.__class__ is tuple else (key,):
        kind = item.__class__
        if kind is slice:
            parts += (slice, item.start, item.stop, item.step)
        elif kind is int or item is None or item is ...:
            parts += (item,)
        elif kind is Array or is_array(item):
            return basic(layout, tuple(key)) if item is key and isinstance(key, tuple) else None
        else:
            parts += (as_integer(item),)
    try:
        return _select_flat(*parts)
    except TypeError:  # An array among the bounds of a slice cannot be hashed.
        return _select_flat.__wrapped__(*parts)


def as_integer(item: Any) -> int:
    try:
        return operator.index(item)
    except TypeError:
        raise IndexError(
            f"index: {item!r} is not an integer, a slice, an ellipsis, None, "
            "or an array of integers or booleans"
        ) from None


def as_bound(bound: Any) -> int | None:
    return None if bound is None else operator.index(bound)


def unflatten(parts: tuple[Any, ...]) -> list[Any]:
    rest = iter(parts)
    return [slice(next(rest), next(rest), next(rest)) if x is slice else x for x in rest]


@memoize
def _select_flat(layout: Layout, *parts: Any) -> tuple[Layout, bool]:
    items = unflatten(parts)
    is_element = len(items) == layout.ndim and all(x.__class__ is int for x in items)
    return select(layout, items)[0], is_element


def expand(items: list[Any], used: int, ndim: int) -> list[Any]:
    """Spell out the ellipsis of a key whose items index ``used`` axes."""
    places = [k for k, item in enumerate(items) if item is ...]
    if len(places) > 1:
        raise IndexError("index: a key can have only one ellipsis")
    if used > ndim:
        raise IndexError(f"index: {used} indices are too many for an array with {ndim} axes")
    place = places[0] if places else len(items)
    return [*items[:place], *[slice(None)] * (ndim - used), *items[place + 1 :]]


def select(layout: Layout, items: list[Any]) -> tuple[Layout, list[tuple[int, int]]]:
    """Return the view that the items select, and the (extent, stride) of each INDEXED axis."""
    used = sum(item is not None and item is not ... for item in items)
    axes = enumerate(zip(layout.shape, layout.strides, strict=True))
    shape, strides, indexed, offset = [], [], [], layout.offset
    for item in expand(items, used, layout.ndim):
        if item is None:
            shape.append(1)
            strides.append(0)
            continue
        axis, (extent, stride) = next(axes)
        if item is INDEXED:
            indexed.append((extent, stride))
        elif item.__class__ is slice:
            picked = range(*item.indices(extent))
            shape.append(len(picked))
            strides.append(stride * picked.step)
            offset += stride * picked.start
        else:
            check_range("index", item, item, axis, extent)
            offset += stride * (item % extent)
    return layout.view(shape, strides, offset), indexed


def check_range(name: str, low: int, high: int, axis: int, extent: int) -> None:
    if low < -extent or high >= extent:
        bad = high if high >= extent else low
        raise IndexError(f"{name}: {bad} is out of bounds for axis {axis} with size {extent}")
