"""Medians and quantiles, with NumPy's signatures: a sort, then a look at one or two places."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tenferro_xp._api.arguments import as_array, as_axes
from tenferro_xp._api.host import from_host, to_host
from tenferro_xp._api.indexing import gather_along
from tenferro_xp._api.manipulation import expand_dims, moveaxis, narrow, permute_dims, reshape
from tenferro_xp._api.nan_reductions import Out, count_numbers, deliver
from tenferro_xp._api.primitives import apply, cast, copy, fill, unary
from tenferro_xp._api.replay import replayed
from tenferro_xp._api.searching import where
from tenferro_xp._api.sorting import sort
from tenferro_xp._array import Array, Axes
from tenferro_xp._core.catalog.elementwise import ISNAN, MAXIMUM, MINIMUM
from tenferro_xp._core.dtypes import FLOAT32, FLOAT64, INT64, DType, promote
from tenferro_xp._core.layout import Shape

__all__ = ["median", "nanmedian", "nanquantile", "quantile"]

# Positions are Python numbers where the host knows them, and arrays elsewhere. So the formulas for
# them use operators alone.


def _floor(v: Any) -> Any:
    return v // 1


def _ceil(v: Any) -> Any:
    return -(-v // 1)


def _round(v: Any) -> Any:
    return _floor(v) + ((v % 1 > 0.5) | (v % 2 == 1.5))


def _between(alpha: float, beta: float, n: Any, q: Any) -> Any:
    """Hyndman and Fan's family of continuous estimates."""
    return n * q + (alpha + q * (1 - alpha - beta)) - 1


# Where the quantile q lies among n sorted values. These methods always take one of the values,
_PICKING: dict[str, Callable[[Any, Any], Any]] = {
    "inverted_cdf": lambda n, q: _ceil(n * q - 1),
    "closest_observation": lambda n, q: _round(n * q) - 1,
    "lower": lambda n, q: _floor((n - 1) * q),
    "higher": lambda n, q: _ceil((n - 1) * q),
    "nearest": lambda n, q: _round((n - 1) * q),
}
# and these may fall between two.
_INTERPOLATING: dict[str, Callable[[Any, Any], Any]] = {
    "linear": lambda n, q: (n - 1) * q,
    "midpoint": lambda n, q: (_floor((n - 1) * q) + _ceil((n - 1) * q)) / 2,
    "averaged_inverted_cdf": lambda n, q: (_floor(n * q) + _ceil(n * q - 1)) / 2,
    "interpolated_inverted_cdf": partial(_between, 0, 1),
    "hazen": partial(_between, 1 / 2, 1 / 2),
    "weibull": partial(_between, 0, 0),
    "median_unbiased": partial(_between, 1 / 3, 1 / 3),
    "normal_unbiased": partial(_between, 3 / 8, 3 / 8),
}


def median(
    a: Array,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Array:
    """Return the median over ``axis``, or NaN if there is one. ``a`` is never overwritten."""
    x = as_array("median", a)
    # A sort of integers may look at their range.
    find = _replayed_median if x.dtype.kind == "f" else _plain_median
    return deliver("median", find(x, as_axes("median", axis, x.ndim), bool(keepdims)), out)


def _plain_median(x: Array, axes: Shape, keepdims: bool) -> Array:
    return _median(_Samples("median", x, axes, keepdims, False))


_replayed_median = replayed(_plain_median)


def nanmedian(
    a: Array,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Array:
    """Return the median of the numbers over ``axis``, or NaN where there is none."""
    return deliver("nanmedian", _median(_Samples("nanmedian", a, axis, keepdims, True)), out)


def quantile(
    a: Array,
    q: Any,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Array:
    """Return the quantiles ``q``, from 0 to 1, over ``axis``, or NaN if there is one.

    The axes of ``q`` come first in the result. ``method`` is any of NumPy's.
    """
    samples = _Samples("quantile", a, axis, keepdims, False)
    return deliver("quantile", _quantile("quantile", samples, q, method), out)


def nanquantile(
    a: Array,
    q: Any,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Array:
    """Return `quantile` of the numbers over ``axis``, or NaN where there is none."""
    samples = _Samples("nanquantile", a, axis, keepdims, True)
    return deliver("nanquantile", _quantile("nanquantile", samples, q, method), out)


class _Samples:
    """An array with the reduced axes made into one, at the end, and sorted."""

    def __init__(self, name: str, a: Any, axis: Any, keepdims: bool, skip_nan: bool) -> None:
        x = as_array(name, a)
        axes, shape = as_axes(name, axis, x.ndim), x.shape
        kept = [k for k in range(x.ndim) if k not in axes]
        length = math.prod([shape[k] for k in axes])
        rows = [shape[k] for k in kept]
        self.shape = [1 if k in axes else n for k, n in enumerate(shape)] if keepdims else rows
        # The dtype of a value between two samples.
        self.dtype: DType = x.dtype if x.dtype.kind in "fc" else FLOAT64
        if not length:
            x, length = fill((*rows, 1), math.nan, self.dtype, x._layout.backend), 1
        else:
            x = reshape(permute_dims(x, (*kept, *sorted(axes))), (*rows, length))
        self.sorted = sort(x, stable=False)
        inexact = x.dtype.kind in "fc"
        self.count: Any = count_numbers(self.sorted, -1, True) if inexact and skip_nan else length
        self.spread_nan = inexact and not skip_nan

    def clip(self, position: Any) -> Any:
        if not isinstance(position, Array):
            return max(min(position, self.count - 1), 0)
        return apply(MAXIMUM, apply(MINIMUM, position, self.count - 1), 0)

    def at(self, position: Any) -> Array:
        """Return the samples at whole positions, which lie along the last axis."""
        position, last = self.clip(position), self.sorted.ndim - 1
        if not isinstance(position, Array):
            return narrow(self.sorted, last, int(position), 1)
        indices = expand_dims(cast(position, INT64), tuple(range(last + 1 - position.ndim)))
        return gather_along(self.sorted, indices, last)

    def finish(self, result: Array, leading: Shape, dtype: DType) -> Array:
        """Return a new array in which the last axis of ``result`` has become the leading ones."""
        if self.spread_nan:
            greatest = self.at(self.count - 1)
            result = where(unary(ISNAN, greatest), greatest, result)
        return reshape(copy(moveaxis(result, -1, 0), dtype, "C"), (*leading, *self.shape))


def _median(samples: _Samples) -> Array:
    count, dtype = samples.count, promote(samples.dtype, FLOAT32)
    result = cast(samples.at((count - 1) // 2), dtype)
    if isinstance(count, Array):
        result = where(count % 2 == 1, result, (result + samples.at(count // 2)) / 2)
    elif count % 2 == 0:
        result = (result + samples.at(count // 2)) / 2
    return samples.finish(result, (), samples.dtype)


def _quantile(name: str, samples: _Samples, q: Any, method: str) -> Array:
    if method not in _PICKING and method not in _INTERPOLATING:
        known = ", ".join([*_INTERPOLATING, *_PICKING])
        raise ValueError(f"{name}: {method!r} is not a method; use one of {known}")
    if samples.dtype.kind == "c":
        raise TypeError(f"{name}: a must be real, not {samples.dtype}")
    wanted = to_host(q, "host read") if isinstance(q, Array) else np.asarray(q)
    if wanted.dtype.kind not in "biuf":
        raise TypeError(f"{name}: q must hold real numbers, not {q!r}")
    if not np.all((wanted >= 0) & (wanted <= 1)):
        raise ValueError(f"{name}: quantiles must be in the range [0, 1], not {wanted}")
    dtype = samples.dtype if type(q) in (int, float) else promote(samples.dtype, wanted.dtype)
    if wanted.ndim:
        q = from_host(wanted.astype(FLOAT64).reshape(-1), samples.sorted._layout.backend)
    else:
        q = float(wanted)
    if method in _PICKING:
        picked = samples.at(_PICKING[method](samples.count, q))
        return samples.finish(picked, wanted.shape, picked.dtype)

    position = samples.clip(_INTERPOLATING[method](samples.count, q))
    index, wide = _floor(position), promote(dtype, FLOAT32)
    low, high = cast(samples.at(index), wide), cast(samples.at(index + 1), wide)
    # Starting from the nearer sample keeps the result exact at both ends.
    share, gap = position - index, high - low
    if isinstance(share, Array):
        result = where(share < 0.5, low + gap * share, high - gap * (1 - share))
    else:
        result = low + gap * share if share < 0.5 else high - gap * (1 - share)
    return samples.finish(result, wanted.shape, dtype)
