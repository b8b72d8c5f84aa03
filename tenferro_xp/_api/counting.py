"""Counts and weighted sums in bins, with NumPy's signatures."""

import math
from typing import Any

import numpy as np

from tenferro_xp._api.arguments import as_array, as_int
from tenferro_xp._api.data_types import reinterpret
from tenferro_xp._api.elementwise import imag, real
from tenferro_xp._api.host import from_host, to_host
from tenferro_xp._api.indexing import accumulate, flatten, gather, read_range
from tenferro_xp._api.joining import stack
from tenferro_xp._api.manipulation import narrow
from tenferro_xp._api.primitives import cast, copy, fill, known_bounds, packed, routine, unary
from tenferro_xp._api.reduction import reduce
from tenferro_xp._api.searching import where
from tenferro_xp._api.selection import searchsorted
from tenferro_xp._api.writes import assign
from tenferro_xp._array import Array
from tenferro_xp._core.backend import HostArray
from tenferro_xp._core.catalog.elementwise import ISFINITE
from tenferro_xp._core.catalog.indexing import WRITE_ADD, WRITE_MAX
from tenferro_xp._core.catalog.ordering import BINCOUNT, BINSUM, HISTOGRAM, MAX_WEIGHTED_BINS
from tenferro_xp._core.catalog.reductions import MAX, MIN, SUM
from tenferro_xp._core.dtypes import FLOAT16, FLOAT32, FLOAT64, INT64, UINT8, promote
from tenferro_xp._core.layout import ceil_div
from tenferro_xp._core.op import Op
from tenferro_xp._graph.rules import check_one_device

__all__ = ["bincount", "histogram"]

# Weights are added in parts of at least this many, and in no more parts than fill a device.
MIN_PART = 8192
MAX_PARTS = 2048
_EXPONENT_BITS = 0x7FF << 52


def bincount(x: Array, /, weights: Array | None = None, minlength: int = 0) -> Array:
    """Return how often each of 0, 1, ..., ``max(x)`` occurs in a 1-d array of integers.

    With ``weights``, return the float64 sum of the weights of each, which is the same on every run.
    The result has at least ``minlength`` elements.
    """
    name = "bincount"
    x, bins = as_array(name, x, _if_array(weights)), as_int(name, "minlength", minlength)
    if x.ndim != 1:
        raise ValueError(f"{name}: x must have one axis, not shape {x.shape}")
    if x.dtype.kind not in "biu" and x.size:
        raise TypeError(f"{name}: x must hold integers, not {x.dtype}")
    if bins < 0:
        raise ValueError(f"{name}: minlength must not be negative, but is {bins}")
    weights = _as_weights(name, weights, x)
    if weights is not None and weights.dtype.kind == "c":
        raise TypeError(f"{name}: weights must be real, not {weights.dtype}")
    bounds = known_bounds(x)
    if x.size and not (bounds and bounds[0] >= 0 and bounds[1] < bins):
        low, high = read_range(x)
        if low < 0:
            raise ValueError(f"{name}: x must not be negative, but holds {low}")
        bins = max(bins, high + 1)
    return count_bins(x, bins) if weights is None else _sum_bins(x, weights, bins)


def histogram(
    a: Array,
    bins: Any = 10,
    range: tuple[float, float] | None = None,
    density: bool | None = None,
    weights: Array | None = None,
) -> tuple[Array, Array]:
    """Return how many elements fall in each bin, and the edges of the bins.

    ``bins`` is the number of equal bins over ``range`` (by default, that of ``a``), or their edges.
    A bin holds its lower edge; the last holds both. With ``density``, the result integrates to 1.
    """
    name = "histogram"
    a = as_array(name, a, _if_array(weights))
    if a.dtype.kind == "c":
        raise TypeError(f"{name}: a must be real, not {a.dtype}")
    weights = _as_weights(name, weights, a)
    x = flatten(cast(a, UINT8) if a.dtype.kind == "b" else a)
    edges = from_host(_edges(x, bins, range), x._layout.backend)
    count, common = edges.size - 1, promote(x.dtype, edges.dtype)
    limits = packed(edges, FLOAT32 if common is FLOAT16 else common)
    if not x.size or not count:
        totals = fill((count,), 0, INT64 if weights is None else weights.dtype, x._layout.backend)
    elif weights is None:
        totals = routine(HISTOGRAM, (packed(x), limits), (count,), INT64)
    else:
        totals = _weighted_histogram(x, limits, flatten(weights))
    if density:
        widths = cast(narrow(edges, 0, 1, count) - narrow(edges, 0, 0, count), FLOAT64)
        totals = totals / widths / reduce(SUM, totals, None, False)
    return totals, edges


def count_bins(x: Array, bins: int) -> Array:
    """Return how often each bin occurs among integers that are known to be in range."""
    if not x.size:
        return fill((bins,), 0, INT64, x._layout.backend)
    return routine(BINCOUNT, (packed(x),), (bins,), INT64)


def _if_array(x: Any) -> Array | None:
    return x if isinstance(x, Array) else None


def _as_weights(name: str, weights: Any, x: Array) -> Array | None:
    if weights is None:
        return None
    array = as_array(name, weights, x)
    check_one_device(name, (x._layout, array._layout))
    if array.shape != x.shape:
        raise ValueError(f"{name}: the weights have shape {array.shape} and the values {x.shape}")
    return array


def _edges(x: Array, bins: Any, limits: Any) -> HostArray:
    """Have NumPy work out and check the edges, from the two extremes alone."""
    if isinstance(bins, str):
        raise ValueError(f"histogram: give a number of bins or their edges, not the rule {bins!r}")
    bins = to_host(bins, "host read") if isinstance(bins, Array) else bins
    if limits is not None:
        limits = [to_host(end)[()] if isinstance(end, Array) else end for end in limits]
    extremes = np.empty(0, x.dtype)
    if limits is None and np.ndim(bins) == 0 and x.size:
        extremes = to_host(stack([reduce(op, x, None, False) for op in (MIN, MAX)]), "host read")
    try:
        return np.histogram_bin_edges(extremes, bins, limits)
    except (TypeError, ValueError) as error:
        raise type(error)(f"histogram: {error}") from None


def _weighted_histogram(x: Array, edges: Array, weights: Array) -> Array:
    count = edges.size - 1
    # What lies outside goes to one more bin, which is dropped.
    inside = (x >= narrow(edges, 0, 0, 1)) & (x <= narrow(edges, 0, count, 1))
    bins = where(inside, searchsorted(narrow(edges, 0, 1, count - 1), x, side="right"), count)
    totals = fill((count + 1,), 0, weights.dtype, x._layout.backend)
    if weights.dtype.kind in "biu":
        totals = cast(totals, INT64)
        accumulate(WRITE_ADD, totals, bins, cast(weights, INT64))
    else:
        for part in (real, imag) if weights.dtype.kind == "c" else (real,):
            assign(part(totals), _sum_bins(bins, part(weights), count + 1))
    return copy(narrow(totals, 0, 0, count), weights.dtype)


def _sum_bins(x: Array, weights: Array, bins: int) -> Array:
    backend, weights = x._layout.backend, packed(weights, FLOAT64)
    if not x.size:
        return fill((bins,), 0, FLOAT64, backend)
    if backend.defers and bins > MAX_WEIGHTED_BINS:
        return _sum_in_fixed_point(x, weights, bins)
    parts = min(ceil_div(x.size, MIN_PART), MAX_PARTS) if backend.defers else 1
    sums = routine(BINSUM, (packed(x), weights), (parts, bins), FLOAT64)
    return reduce(SUM, sums, 0, False) if parts > 1 else flatten(sums)


def _sum_in_fixed_point(x: Array, weights: Array, bins: int) -> Array:
    """Add the weights as integers, whose sum does not depend on the order of the additions.

    Each is split into two digits below the greatest power of two in its bin. The digits are as wide
    as cannot overflow: together they resolve more than a float64 does.
    """
    x = cast(x, INT64) if x.dtype.kind == "b" else x

    def combined(op: Op, values: Array) -> Array:
        result = fill((bins,), 0, INT64, x._layout.backend)
        accumulate(op, result, x, cast(values, INT64))
        return result

    # As integers, powers of two keep their order. Subnormals share the least normal exponent.
    exponents = combined(WRITE_MAX, reinterpret(weights, INT64) & _EXPONENT_BITS)
    units = reinterpret(where(exponents > 0, exponents, 1 << 52), FLOAT64)
    unit, radix = gather(units, x, 0), 2.0 ** (62 - x.size.bit_length())
    scaled = weights / unit * radix
    high, finite = cast(scaled, INT64), unary(ISFINITE, unit)
    # A bin with an infinity or a NaN counts those instead; a NaN counts as both infinities.
    highs = combined(WRITE_ADD, where(finite, high, ~(weights < math.inf)))
    lows = combined(WRITE_ADD, where(finite, (scaled - high) * radix, ~(weights > -math.inf)))
    infinite = where(highs > 0, math.inf, 0.0) - where(lows > 0, math.inf, 0.0)
    return where(unary(ISFINITE, units), (highs + lows / radix) / radix * units, infinite)
