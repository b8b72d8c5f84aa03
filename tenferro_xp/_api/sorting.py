"""Sorting along an axis."""

from typing import Any, NamedTuple

from tenferro_xp._api.arguments import as_array, as_axis
from tenferro_xp._api.indexing import flatten, value_range
from tenferro_xp._api.primitives import (
    cast,
    copy,
    fill,
    known_bounds,
    packed,
    routine,
    view,
    with_bounds,
)
from tenferro_xp._array import Array
from tenferro_xp._core.catalog.ordering import ARGSORT, MAX_STRIDED_SORT, SORT
from tenferro_xp._core.dtypes import INT64, INTEGER_RANGES, UINT8, UINT16, UINT32, UINT64
from tenferro_xp._core.layout import Layout, contiguous, inverse, memoize, memory_order
from tenferro_xp._core.op import Op

__all__ = ["argsort", "sort"]

# 64-bit integers seldom need all their bytes, and a long sort makes a pass for each. From this
# length, reading their range first costs a few percent where it is of no use.
MIN_NARROWED = 1 << 22


def sort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """Return a copy of ``x`` sorted along ``axis``. NaN comes last in both directions.

    Complex numbers are ordered by their real part, then by their imaginary part.
    """
    x = as_array("sort", x)
    if axis is None:
        x, axis = flatten(x), 0
    axis = as_axis("sort", axis, x._layout.ndim)
    if x._layout.shape[axis] < 2:
        return copy(x)
    keys, least = _narrowed(x, axis)
    result, bounds = _sort(SORT, keys, axis, descending, stable), known_bounds(x)
    if keys is not x:
        result = cast(result, x.dtype) + least
    return with_bounds(result, *bounds) if bounds else result


def argsort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """Return the indices that sort ``x`` along ``axis``. NaN comes last in both directions.

    If ``stable``, equal elements keep their order, in a descending sort too.
    """
    x = as_array("argsort", x)
    if axis is None:
        x, axis = flatten(x), 0
    layout = x._layout
    shape = layout.shape or (1,)
    axis = as_axis("argsort", axis, len(shape))
    if shape[axis] < 2:
        return fill(shape, 0, INT64, layout.backend)
    keys, _ = _narrowed(x, axis)
    order = _sort(ARGSORT, keys, axis, descending, stable)
    return with_bounds(order, 0, shape[axis] - 1, distinct=len(shape) == 1)


def _narrowed(x: Array, axis: int) -> tuple[Array, int]:
    """Return narrower keys and what was taken from each to make them fit, or else ``x`` and 0."""
    layout = x._layout
    if layout.shape[axis] < MIN_NARROWED or layout.dtype not in (INT64, UINT64):
        return x, 0
    if layout.size and layout.backend.defers:
        low, high = value_range(x)
        for dtype in (UINT8, UINT16, UINT32):
            if high - low <= INTEGER_RANGES[dtype][1]:
                return cast(x - low, dtype), low
    return x, 0


class _Plan(NamedTuple):
    """A sort of the axes in memory order, or with a long axis moved to the end."""

    operand: Layout
    axis: int
    result: Layout  # With the axes as the caller has them.
    # If the axis was moved: the result with its axes in memory order, and a copy of that.
    moved_back: tuple[Layout, Layout] | None


def _sort(op: Op, x: Array, axis: int, descending: Any, stable: Any) -> Array:
    operand, axis, result, moved_back = _plan(op, x._layout, axis)
    x = packed(view(x, operand)) if operand.backend.defers else view(x, operand)
    x = routine(op, (x,), operand.shape, result.dtype, axis, bool(descending), bool(stable))
    if moved_back:
        return view(copy(view(x, moved_back[0]), order="C"), moved_back[1])
    return view(x, result)


@memoize
def _plan(op: Op, layout: Layout, axis: int) -> _Plan:
    dtype, backend = INT64 if op is ARGSORT else layout.dtype, layout.backend

    def laid_out(order: list[int]) -> Layout:
        return contiguous(layout.permute(order).shape, dtype, backend).permute(inverse(order))

    wanted = order = memory_order(layout)
    strided = laid_out(order).strides[axis] > 1
    if backend.defers and strided and layout.shape[axis] > MAX_STRIDED_SORT:
        order = [*[k for k in order if k != axis], axis]
    result = laid_out(order)
    moved_back = None if order is wanted else (result.permute(wanted), laid_out(wanted))
    return _Plan(layout.permute(order), order.index(axis), result, moved_back)
