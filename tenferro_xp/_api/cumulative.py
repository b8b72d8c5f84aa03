"""Running sums and products."""

import math
from typing import Any, NamedTuple

from tenferro_xp._api.arguments import as_array, as_axis, as_int
from tenferro_xp._api.primitives import cast, copy, emit, fill, routine, view
from tenferro_xp._array import Array
from tenferro_xp._core.catalog.ordering import CUMULATIVE_PROD, CUMULATIVE_SUM
from tenferro_xp._core.catalog.reductions import MAX_FUSED_SCAN, RUNNING_PROD, RUNNING_SUM
from tenferro_xp._core.dtypes import BOOL, FLOAT16, INT64, DType, as_dtype, to_accumulator
from tenferro_xp._core.form import Form
from tenferro_xp._core.layout import Layout, Shape, contiguous, inverse, memoize, memory_order
from tenferro_xp._core.op import Op
from tenferro_xp._graph import rules

__all__ = ["cumulative_prod", "cumulative_sum"]

MAX_AWKWARD_FUSED = 1 << 22


def cumulative_sum(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DType | None = None,
    include_initial: bool = False,
) -> Array:
    """Return the running sum along ``axis``, which only a 1-d array may leave out.

    Unless ``dtype`` is given, integers are added in 64 bits. ``include_initial`` puts a 0 first.
    """
    return _scan(CUMULATIVE_SUM, x, axis, dtype, include_initial)


def cumulative_prod(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DType | None = None,
    include_initial: bool = False,
) -> Array:
    """Return the running product along ``axis``, which only a 1-d array may leave out.

    Unless ``dtype`` is given, integers widen to 64 bits. ``include_initial`` puts a 1 first.
    """
    return _scan(CUMULATIVE_PROD, x, axis, dtype, include_initial)


class _Plan(NamedTuple):
    """A scan of the axes in memory order, so that a transposed array needs no copy."""

    operand: Layout
    scattered: bool  # The operand is not evenly spaced.
    axis: int
    shape: Shape
    result: Layout  # With the axes as the caller has them.
    fused: Form | None


def _scan(op: Op, x: Array, axis: Any, dtype: Any, include_initial: bool) -> Array:
    x = as_array(op.name, x)
    if axis is not None and axis.__class__ is not int:
        axis = as_int(op.name, "axis", axis)
    dtype = None if dtype is None else as_dtype(op.name, dtype)
    if dtype is BOOL:
        return cast(_scan(op, cast(x, BOOL), axis, INT64, include_initial), BOOL)
    plan = _plan(op, x._layout, axis, dtype, bool(include_initial))
    operand, scattered, axis, shape, result, fused = plan
    if fused:
        return emit(fused, (x,), result)
    if not operand.size:
        return fill(result.shape, op is CUMULATIVE_PROD, result.dtype, result.backend)
    x = copy(view(x, operand), order="C") if scattered else view(x, operand)
    return view(routine(op, (x,), shape, result.dtype, axis), result)


@memoize
def _plan(op: Op, layout: Layout, axis: int | None, dtype: DType | None, initial: bool) -> _Plan:
    if axis is None and layout.ndim > 1:
        raise ValueError(f"{op.name}: an array of shape {layout.shape} needs an axis")
    if not layout.ndim:
        layout = layout.broadcast((1,))
    order = memory_order(layout)
    operand, axis = layout.permute(order), order.index(as_axis(op.name, axis or 0, layout.ndim))
    shape = tuple(n + (initial and k == axis) for k, n in enumerate(operand.shape))
    dtype = to_accumulator(layout.dtype) if dtype is None else dtype
    result = contiguous(shape, dtype, layout.backend).permute(inverse(order))
    defers, fused = layout.backend.defers, None
    is_row = 1 < shape[axis] <= MAX_FUSED_SCAN and math.prod(shape[axis + 1 :]) == 1
    # Large lines of awkward length are scanned faster by the routine than they would fuse.
    is_row &= shape[axis] % 4 == 0 or layout.size <= MAX_AWKWARD_FUSED
    if defers and is_row and layout.size and not initial and dtype.kind != "c" and dtype != FLOAT16:
        fused = rules.scan(RUNNING_SUM if op is CUMULATIVE_SUM else RUNNING_PROD, operand, dtype)
    return _Plan(operand, defers and len(operand.runs()) > 1, axis, shape, result, fused)
