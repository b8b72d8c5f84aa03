"""Reductions and scans that pass over NaN, with NumPy's signatures. None of them warns."""

import math
from collections.abc import Callable
from typing import Any

from tenferro_xp._api import searching
from tenferro_xp._api.arguments import as_array
from tenferro_xp._api.cumulative import cumulative_prod, cumulative_sum
from tenferro_xp._api.elementwise import imag, real
from tenferro_xp._api.indexing import flatten
from tenferro_xp._api.primitives import cast, unary
from tenferro_xp._api.reduction import reduce
from tenferro_xp._api.writes import assign
from tenferro_xp._array import Array, Axes
from tenferro_xp._core.catalog import elementwise as ops
from tenferro_xp._core.catalog.reductions import ALL, ANY, MAX, MIN, PROD, SUM
from tenferro_xp._core.dtypes import FLOAT32, FLOAT64, DType, as_dtype, promote, to_real
from tenferro_xp._core.op import Op

__all__ = [
    "nanargmax",
    "nanargmin",
    "nancumprod",
    "nancumsum",
    "nanmax",
    "nanmean",
    "nanmin",
    "nanprod",
    "nanstd",
    "nansum",
    "nanvar",
]

Out = Array | None


def nansum(
    a: Array, axis: Axes = None, dtype: Any = None, out: Out = None, keepdims: bool = False
) -> Array:
    """Return the sum over ``axis``, with NaN as 0."""
    return deliver("nansum", reduce(SUM, _without_nan("nansum", a, 0), axis, keepdims, dtype), out)


def nanprod(
    a: Array, axis: Axes = None, dtype: Any = None, out: Out = None, keepdims: bool = False
) -> Array:
    """Return the product over ``axis``, with NaN as 1."""
    result = reduce(PROD, _without_nan("nanprod", a, 1), axis, keepdims, dtype)
    return deliver("nanprod", result, out)


def nancumsum(a: Array, axis: int | None = None, dtype: Any = None, out: Out = None) -> Array:
    """Return the running sum along ``axis``, or of ``a`` flattened, with NaN as 0."""
    x = _without_nan("nancumsum", a, 0)
    result = cumulative_sum(flatten(x) if axis is None else x, axis=axis, dtype=dtype)
    return deliver("nancumsum", result, out)


def nancumprod(a: Array, axis: int | None = None, dtype: Any = None, out: Out = None) -> Array:
    """Return the running product along ``axis``, or of ``a`` flattened, with NaN as 1."""
    x = _without_nan("nancumprod", a, 1)
    result = cumulative_prod(flatten(x) if axis is None else x, axis=axis, dtype=dtype)
    return deliver("nancumprod", result, out)


def nanmin(a: Array, axis: Axes = None, out: Out = None, keepdims: bool = False) -> Array:
    """Return the least number over ``axis``, or NaN where there is none."""
    return deliver("nanmin", _extreme("nanmin", MIN, math.inf, a, axis, keepdims), out)


def nanmax(a: Array, axis: Axes = None, out: Out = None, keepdims: bool = False) -> Array:
    """Return the greatest number over ``axis``, or NaN where there is none."""
    return deliver("nanmax", _extreme("nanmax", MAX, -math.inf, a, axis, keepdims), out)


def nanargmin(
    a: Array, axis: int | None = None, out: Out = None, *, keepdims: bool = False
) -> Array:
    """Return the index of the first least number. Raise ``ValueError`` where there is none."""
    found = _find("nanargmin", searching.argmin, math.inf, a, axis, keepdims)
    return deliver("nanargmin", found, out)


def nanargmax(
    a: Array, axis: int | None = None, out: Out = None, *, keepdims: bool = False
) -> Array:
    """Return the index of the first greatest number. Raise ``ValueError`` where there is none."""
    found = _find("nanargmax", searching.argmax, -math.inf, a, axis, keepdims)
    return deliver("nanargmax", found, out)


def nanmean(
    a: Array, axis: Axes = None, dtype: Any = None, out: Out = None, keepdims: bool = False
) -> Array:
    """Return the mean of the numbers over ``axis``, or NaN where there is none."""
    x, dtype = _for_averaging("nanmean", a, dtype)
    return deliver("nanmean", cast(_mean(x, axis, keepdims), dtype), out)


def nanvar(
    a: Array,
    axis: Axes = None,
    dtype: Any = None,
    out: Out = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float = 0,
) -> Array:
    """Return the variance of the ``n`` numbers over ``axis``, with ``n - ddof`` as the divisor.

    ``correction`` is the standard's name for ``ddof``. The result is NaN where ``n <= ddof``.
    """
    x, dtype = _for_averaging("nanvar", a, dtype)
    result = _variance("nanvar", x, axis, ddof, correction, keepdims)
    return deliver("nanvar", cast(result, to_real(dtype)), out)


def nanstd(
    a: Array,
    axis: Axes = None,
    dtype: Any = None,
    out: Out = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float = 0,
) -> Array:
    """Return the standard deviation of the numbers over ``axis``: the square root of `nanvar`."""
    x, dtype = _for_averaging("nanstd", a, dtype)
    result = unary(ops.SQRT, _variance("nanstd", x, axis, ddof, correction, keepdims))
    return deliver("nanstd", cast(result, to_real(dtype)), out)


def deliver(name: str, result: Array, out: Out) -> Array:
    """Return ``result``, or ``out`` with the result in it."""
    if out is None:
        return result
    if not isinstance(out, Array):
        raise TypeError(f"{name}: out must be an array, not {type(out).__name__}")
    if out.shape != result.shape:
        raise ValueError(f"{name}: a result of shape {result.shape} does not fit in {out.shape}")
    assign(out, result)
    return out


def count_numbers(x: Array, axis: Any, keepdims: bool) -> Array:
    return reduce(SUM, x == x, axis, keepdims)


def _without_nan(name: str, a: Any, value: float) -> Array:
    x = as_array(name, a)
    return searching.where(unary(ops.ISNAN, x), value, x) if x._layout.dtype.kind in "fc" else x


def _all_nan(x: Array, axis: Any, keepdims: bool) -> Array:
    return reduce(ALL, unary(ops.ISNAN, x), axis, keepdims)


def _extreme(name: str, op: Op, worst: float, a: Any, axis: Any, keepdims: bool) -> Array:
    x = as_array(name, a)
    result = reduce(op, _without_nan(name, x, worst), axis, keepdims)
    if x.dtype.kind not in "fc":
        return result
    return searching.where(_all_nan(x, axis, keepdims), math.nan, result)


def _find(
    name: str, find: Callable[..., Array], worst: float, a: Any, axis: Any, keepdims: bool
) -> Array:
    x = as_array(name, a)
    found = find(_without_nan(name, x, worst), axis=axis, keepdims=keepdims)
    if x.dtype.kind in "fc" and reduce(ANY, _all_nan(x, axis, False), None, False):
        raise ValueError(f"{name}: All-NaN slice encountered")
    return found


def _for_averaging(name: str, a: Any, dtype: Any) -> tuple[Array, DType]:
    """Return ``a`` in the dtype to compute in, and the dtype of its mean."""
    x = as_array(name, a)
    inexact = x.dtype.kind in "fc"
    dtype = as_dtype(name, dtype) if dtype is not None else x.dtype if inexact else FLOAT64
    if inexact and dtype.kind not in "fc":
        raise TypeError(f"{name}: dtype must be floating for an array of {x.dtype}, not {dtype}")
    return cast(x, promote(x.dtype, dtype, FLOAT32)), dtype


def _mean(x: Array, axis: Any, keepdims: bool) -> Array:
    total = reduce(SUM, _without_nan("nanmean", x, 0), axis, keepdims)
    return total / cast(count_numbers(x, axis, keepdims), to_real(x.dtype))


def _variance(
    name: str, x: Array, axis: Any, ddof: float, correction: float, keepdims: bool
) -> Array:
    if ddof and correction:
        raise ValueError(f"{name}: give ddof or correction, not both")
    deviations = searching.where(unary(ops.ISNAN, x), 0, x - _mean(x, axis, True))
    squares = unary(ops.SQUARE, real(deviations))
    if x.dtype.kind == "c":
        squares = squares + unary(ops.SQUARE, imag(deviations))
    freedom = cast(count_numbers(x, axis, keepdims) - float(ddof or correction), squares.dtype)
    return reduce(SUM, squares, axis, keepdims) / searching.where(freedom > 0, freedom, math.nan)
