"""Sorting along an axis."""

from typing import Any, NamedTuple

from tenferro_xp._api.arguments import as_array, as_axis
from tenferro_xp._api.primitives import copy, fill, known_bounds, packed, routine, view, with_bounds
from tenferro_xp._array import Array
from tenferro_xp._core.catalog.ordering import ARGSORT, MAX_STRIDED_SORT, SORT
from tenferro_xp._core.dtypes import INT64
from tenferro_xp._core.layout import Layout, contiguous, inverse, memoize, memory_order
from tenferro_xp._core.op import Op

__all__ = ["argsort", "sort"]


def sort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """Return a copy of ``x`` sorted along ``axis``. NaN comes last in both directions.

    Complex numbers are ordered by their real part, then by their imaginary part.
    """
    x = as_array("sort", x)
    axis = as_axis("sort", axis, x._layout.ndim)
    if x._layout.shape[axis] < 2:
        return copy(x)
    result, bounds = _sort(SORT, x, axis, descending, stable), known_bounds(x)
    return with_bounds(result, *bounds) if bounds else result


def argsort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """Return the indices that sort ``x`` along ``axis``. NaN comes last in both directions.

    If ``stable``, equal elements keep their order, in a descending sort too.
    """
    x = as_array("argsort", x)
    layout = x._layout
    shape = layout.shape or (1,)
    axis = as_axis("argsort", axis, len(shape))
    if shape[axis] < 2:
        return fill(shape, 0, INT64, layout.backend)
    return with_bounds(_sort(ARGSORT, x, axis, descending, stable), 0, shape[axis] - 1)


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
