"""Distinct values and membership. Values are compared with ``==``, so each NaN is its own."""

from typing import NamedTuple

from tenferro_xp._api.arguments import as_array
from tenferro_xp._api.counting import count_bins
from tenferro_xp._api.creation import allocate
from tenferro_xp._api.cumulative import cumulative_sum
from tenferro_xp._api.indexing import accumulate, flatten, gather, value_range
from tenferro_xp._api.joining import concat
from tenferro_xp._api.manipulation import narrow, reshape
from tenferro_xp._api.primitives import cast, fill, packed, routine, with_bounds
from tenferro_xp._api.selection import as_comparable, compress, evenly_spaced, flat_nonzero
from tenferro_xp._api.sorting import argsort, sort
from tenferro_xp._array import Array
from tenferro_xp._core.catalog.indexing import WRITE
from tenferro_xp._core.catalog.ordering import ISIN
from tenferro_xp._core.dtypes import BOOL, INT32, INT64, UINT64, promote

__all__ = ["isin", "unique_all", "unique_counts", "unique_inverse", "unique_values"]

# This many integers are worth a read of their range, since counting them beats sorting them
MIN_COUNTED = 1 << 16
# as long as a counter for each possible value stays in the cache.
MAX_COUNTERS = 1 << 22


class UniqueAllResult(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    values: Array
    inverse_indices: Array


def unique_values(x: Array, /) -> Array:
    """Return the distinct elements of ``x``, in ascending order."""
    flat = flatten(as_array("unique_values", x))
    if census := _take_census(flat):
        return census.values
    ordered = sort(flat)
    return compress(ordered, _differs_from_previous(ordered))


def unique_counts(x: Array, /) -> UniqueCountsResult:
    """Return the distinct elements of ``x``, in ascending order, and how often each occurs."""
    flat = flatten(as_array("unique_counts", x))
    if census := _take_census(flat):
        return UniqueCountsResult(census.values, gather(census.counts, census.occupied, 0))
    ordered = sort(flat)
    starts = flat_nonzero(_differs_from_previous(ordered))
    return UniqueCountsResult(gather(ordered, starts, 0), _run_lengths(starts, flat.size))


def unique_inverse(x: Array, /) -> UniqueInverseResult:
    """Return the distinct elements of ``x``, ascending, and where each of ``x`` is among them."""
    x = as_array("unique_inverse", x)
    if census := _take_census(flatten(x)):
        ranks = cumulative_sum(census.counts > 0, include_initial=True)
        inverse = with_bounds(gather(ranks, census.bins, 0), 0, census.values.size - 1)
        return UniqueInverseResult(census.values, reshape(inverse, x.shape))
    values, _, _, inverse = _group(x)
    return UniqueInverseResult(values, inverse)


def unique_all(x: Array, /) -> UniqueAllResult:
    """Return what `unique_inverse` and `unique_counts` do, and each value's first flat index."""
    x = as_array("unique_all", x)
    values, order, starts, inverse = _group(x)
    return UniqueAllResult(values, gather(order, starts, 0), inverse, _run_lengths(starts, x.size))


def _group(x: Array) -> tuple[Array, Array, Array, Array]:
    """Return the distinct values, the sorting order, where each starts in that, and the inverse."""
    flat = flatten(x)
    order = argsort(flat)
    ordered = gather(flat, order, 0)
    is_start = _differs_from_previous(ordered)
    starts = flat_nonzero(is_start)
    inverse = allocate(order._layout)
    accumulate(WRITE, inverse, order, cumulative_sum(is_start) - 1)
    with_bounds(inverse, 0, starts.size - 1)
    return gather(ordered, starts, 0), order, starts, reshape(inverse, x.shape)


def _differs_from_previous(x: Array) -> Array:
    first, rest = fill((min(x.size, 1),), True, BOOL, x._layout.backend), x.size - 1
    return concat([first, narrow(x, 0, 1, rest) != narrow(x, 0, 0, rest)]) if rest > 0 else first


def _run_lengths(starts: Array, size: int) -> Array:
    end = fill((min(size, 1),), size, INT64, starts._layout.backend)
    ends = concat([narrow(starts, 0, 1, starts.size - 1), end]) if starts.size > 1 else end
    return with_bounds(ends - starts, 1, size)


class _Census(NamedTuple):
    """Integers of a narrow range, counted in a bin for each possible value."""

    bins: Array  # Of each element.
    counts: Array  # Of each bin.
    occupied: Array
    values: Array


def _take_census(x: Array) -> _Census | None:
    if x.dtype.kind not in "iu" or x.size < MIN_COUNTED:
        return None
    low, high = value_range(x)
    limit = min(x.size, MAX_COUNTERS)
    if high - low >= limit:
        return None
    # Starting from zero saves a pass, and costs nothing if it at most doubles the counters.
    base = 0 if 0 <= low <= high - low + 1 else low
    bins = cast(x, INT32 if x.dtype.itemsize < 4 else x.dtype) - base if base else x
    counts = count_bins(bins, high - base + 1)
    occupied = flat_nonzero(counts)
    values = with_bounds(cast(occupied, x.dtype) + base, low, high)
    return _Census(bins, counts, occupied, values)


def isin(x1: Array | int, x2: Array | int, /, *, invert: bool = False) -> Array:
    """Return whether each element of ``x1`` is in ``x2`` or, with ``invert``, is not."""
    queries, table = as_comparable("isin", x1, x2)
    dtype, signed = promote(queries.dtype, table.dtype), None
    if dtype.kind == "f" and {queries.dtype.kind, table.dtype.kind} == {"i", "u"}:
        # No dtype holds both, but only what is not negative can match.
        dtype, signed = UINT64, queries if queries.dtype.kind == "i" else None
        table = compress(table, table >= 0) if signed is None else table
    if not table.size:
        return fill(queries.shape, bool(invert), BOOL, queries._layout.backend)
    operands = (packed(table, dtype), evenly_spaced(cast(queries, dtype)))
    found = routine(ISIN, operands, queries.shape, BOOL)
    if signed is not None:
        found = found & (signed >= 0)
    return ~found if invert else found
