"""Sums, products, extremes and the first two moments."""

import builtins
import math
from typing import Any

from tenferro_xp._api.arguments import as_array, as_axes, as_ints
from tenferro_xp._api.manipulation import narrowed
from tenferro_xp._api.primitives import apply, binary, cast, unary, view
from tenferro_xp._api.reduction import extent, reduce
from tenferro_xp._api.replay import replayed
from tenferro_xp._array import Array, Axes
from tenferro_xp._core.catalog import elementwise as ops
from tenferro_xp._core.catalog.reductions import MAX, MIN, PROD, SUM
from tenferro_xp._core.dtypes import FLOAT16, FLOAT32, FLOAT64, DType
from tenferro_xp._core.layout import Layout, Shape, memory_order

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
    if x.__class__ is not Array:
        x = as_array("mean", x)
    if axis is not None and axis.__class__ is not int:
        axis = as_ints("mean", "axis", axis)
    return _moment(x, "mean", axis, keepdims, 0.0)


def var(
    x: Array, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    """Return the variance over ``axis``: the squared deviations over ``n - correction``.

    ``correction=1`` gives the unbiased sample variance. The result is NaN if ``n <= correction``.
    """
    return _spread("var", x, axis, keepdims, correction)


def std(
    x: Array, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    """Return the standard deviation over ``axis``: the square root of `var`."""
    return _spread("std", x, axis, keepdims, correction)


def _spread(name: str, x: Array, axis: Any, keepdims: bool, correction: Any) -> Array:
    if axis is not None and axis.__class__ is not int:
        axis = as_ints(name, "axis", axis)
    if not hasattr(correction, "__float__"):
        raise TypeError(f"{name}: correction must be a real number, not {correction!r}")
    return _moment(as_array(name, x), name, axis, keepdims, float(correction))


@replayed
def _moment(x: Array, name: str, axis: Any, keepdims: bool, correction: float) -> Array:
    layout = x._layout
    axes, given = as_axes(name, axis, layout.ndim), layout.dtype
    dtype = FLOAT64 if given.kind in "biu" else FLOAT32 if given is FLOAT16 else given
    length = extent(layout, axes)
    if name == "mean":
        result = reduce(SUM, x, axis, keepdims, dtype) / length
    else:
        if (sample := _sample(layout, axes)) is None:
            deviations = x - reduce(SUM, x, axis, True, dtype) / length
            total = reduce(SUM, _squared(deviations), axis, keepdims)
        else:
            shift = reduce(SUM, view(x, sample), axis, True, dtype) / extent(sample, axes)
            total = _centered_squares(x - shift, axis, length, keepdims)
        result = total / (length - correction if length > correction else math.nan)
    if name == "std":
        result = unary(ops.SQRT, result)
    return cast(result, given) if given is FLOAT16 else result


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
