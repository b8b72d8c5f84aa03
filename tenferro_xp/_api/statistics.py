"""Sums, products, extremes and the first two moments."""

import builtins
import math
from typing import Any, NamedTuple

from tenferro_xp._api.arguments import as_array, as_axes, as_ints
from tenferro_xp._api.manipulation import narrowed
from tenferro_xp._api.primitives import apply, binary, cast, unary, view
from tenferro_xp._api.reduction import extent, reduce
from tenferro_xp._array import Array, Axes
from tenferro_xp._core.catalog import elementwise as ops
from tenferro_xp._core.catalog.reductions import MAX, MIN, PROD, SUM
from tenferro_xp._core.dtypes import FLOAT16, FLOAT32, FLOAT64, DType
from tenferro_xp._core.layout import Layout, Shape, memoize, memory_order

# A variance takes two passes where the second is nearly free: the row is still on chip,
MAX_RESIDENT_ROW = 16_384
# or the whole array is still in the cache.
MAX_CACHED_BYTES = 1 << 22
# Otherwise the mean of a sample stands in for the mean. This many put it within 0.1 deviations,
MAX_SAMPLES = 1024
# and at this spacing they add little to the one pass.
MIN_SAMPLE_SPACING = 32


def sum(
    x: Array, /, *, axis: Axes = None, dtype: DType | None = None, keepdims: bool = False
) -> Array:
    """Return the sum over ``axis``. Unless ``dtype`` is given, integers are added in 64 bits."""
    return reduce(SUM, x, axis, keepdims, dtype)


def prod(
    x: Array, /, *, axis: Axes = None, dtype: DType | None = None, keepdims: bool = False
) -> Array:
    """Return the product over ``axis``. Unless ``dtype`` is given, integers widen to 64 bits."""
    return reduce(PROD, x, axis, keepdims, dtype)


def max(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Return the greatest element over ``axis``, or NaN if there is one."""
    return reduce(MAX, x, axis, keepdims)


def min(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Return the least element over ``axis``, or NaN if there is one."""
    return reduce(MIN, x, axis, keepdims)


class _Moments(NamedTuple):
    """How to average a layout over some axes."""

    axes: Shape
    length: int
    dtype: DType  # In which to compute.
    sample: Layout | None  # The elements whose mean shifts a one-pass variance.


def _moments(name: str, x: Array, axis: Any) -> _Moments:
    if axis is not None and axis.__class__ is not int:
        axis = as_ints(name, "axis", axis)
    return _plan_moments(name, x._layout, axis)


@memoize
def _plan_moments(name: str, layout: Layout, axis: Any) -> _Moments:
    axes, dtype = as_axes(name, axis, layout.ndim), layout.dtype
    dtype = FLOAT64 if dtype.kind in "biu" else FLOAT32 if dtype is FLOAT16 else dtype
    return _Moments(axes, extent(layout, axes), dtype, _sample(layout, axes))


def _sample(layout: Layout, axes: Shape) -> Layout | None:
    """Return evenly spaced elements along ``axes``, or None if two passes are as fast as one."""
    length = extent(layout, axes)
    wanted = builtins.min(length // MIN_SAMPLE_SPACING, MAX_SAMPLES)
    if not layout.backend.defers or layout.nbytes <= MAX_CACHED_BYTES or wanted < 2:
        return None
    fastest = [k for k in memory_order(layout) if layout.shape[k] > 1][-1]
    if fastest in axes and length <= MAX_RESIDENT_ROW:
        return None
    for done, axis in enumerate(sorted(axes, key=layout.shape.__getitem__)):
        size, share = layout.shape[axis], round(wanted ** (1 / (len(axes) - done)))
        step = size // share | 1  # An odd step does not resonate with periods of 2**n.
        count = builtins.max(size // step, 1)
        layout = narrowed(layout, axis, builtins.min(step, size) // 2, count, step)
        wanted = builtins.max(wanted // count, 1)
    return layout


def mean(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Return the arithmetic mean over ``axis``: NaN if it is empty, and float64 for integers."""
    x = as_array("mean", x)
    plan = _moments("mean", x, axis)
    result = binary(ops.DIVIDE, reduce(SUM, x, axis, keepdims, plan.dtype), plan.length)
    return cast(result, FLOAT16) if x._layout.dtype is FLOAT16 else result


def var(
    x: Array, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    """Return the variance over ``axis``: the squared deviations over ``n - correction``.

    ``correction=1`` gives the unbiased sample variance. The result is NaN if ``n <= correction``.
    """
    x = as_array("var", x)
    result = _variance("var", x, axis, correction, keepdims)
    return cast(result, FLOAT16) if x._layout.dtype is FLOAT16 else result


def std(
    x: Array, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    """Return the standard deviation over ``axis``: the square root of `var`."""
    x = as_array("std", x)
    result = unary(ops.SQRT, _variance("std", x, axis, correction, keepdims))
    return cast(result, FLOAT16) if x._layout.dtype is FLOAT16 else result


def _variance(name: str, x: Array, axis: Any, correction: Any, keepdims: bool) -> Array:
    axes, length, dtype, sample = _moments(name, x, axis)
    if not hasattr(correction, "__float__"):
        raise TypeError(f"{name}: correction must be a real number, not {correction!r}")
    freedom = length - float(correction)
    if sample is None:
        deviations = binary(ops.SUBTRACT, x, reduce(SUM, x, axis, True, dtype) / length)
        total = reduce(SUM, _squared(deviations), axis, keepdims)
    else:
        shift = reduce(SUM, view(x, sample), axis, True, dtype) / extent(sample, axes)
        total = _centered_squares(x - shift, axis, length, keepdims)
    return binary(ops.DIVIDE, total, freedom if freedom > 0 else math.nan)


def _squared(deviations: Array) -> Array:
    """Return the squared magnitudes. The argument may be overwritten where nothing is deferred."""
    if deviations._layout.dtype.kind == "c":
        return unary(ops.SQUARE, deviations.real) + unary(ops.SQUARE, deviations.imag)
    if deviations._layout.backend.defers:
        return unary(ops.SQUARE, deviations)
    deviations *= deviations
    return deviations


def _centered_squares(shifted: Array, axis: Any, length: int, keepdims: bool) -> Array:
    """Return the sum of squared deviations from the mean, in one pass over nearly centered data."""
    drift = abs(reduce(SUM, shifted, axis, keepdims))
    squares = reduce(SUM, _squared(shifted), axis, keepdims)
    total = binary(ops.MAXIMUM, squares - drift * (drift / length), 0.0)
    overflowed = unary(ops.ISINF, squares) & unary(ops.ISFINITE, drift)
    return apply(ops.WHERE, overflowed, squares, total)
