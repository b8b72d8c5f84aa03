"""Where the true elements of a mask are, and where values belong in a sorted array."""

from collections.abc import Sequence
from typing import Any, Literal

from tenferro_xp._api.arguments import as_array, as_operands
from tenferro_xp._api.host import to_host
from tenferro_xp._api.indexing import checked_index, flatten, gather
from tenferro_xp._api.manipulation import narrow
from tenferro_xp._api.primitives import (
    cast,
    copy,
    fill,
    known_bounds,
    packed,
    routine,
    routine_now,
    with_bounds,
)
from tenferro_xp._array import Array
from tenferro_xp._core.catalog.ordering import COMPRESS, NONZERO, PIECE_UNIT, SEARCHSORTED, TALLY
from tenferro_xp._core.dtypes import BOOL, INT64, INTEGER_RANGES, DType, promote
from tenferro_xp._core.layout import Layout, ceil_div, memoize
from tenferro_xp._core.op import Op
from tenferro_xp._graph.rules import check_one_device

__all__ = ["nonzero", "searchsorted"]

# Up to this size, room for every element is cheaper than a launch that counts them first.
MAX_UNCOUNTED = 4 * PIECE_UNIT
# Enough pieces to fill a device, and few enough that their counts are one short read.
MAX_PIECES = 2048

_promote = memoize(promote)


def nonzero(x: Array, /) -> tuple[Array, ...]:
    """Return the indices of the elements that are not zero: an array for each axis, in C order."""
    x = as_array("nonzero", x)
    shape = x._layout.shape
    if not shape:
        raise ValueError("nonzero: a 0-d array has no axis to index; reshape it to (1,) first")
    found = _compact(NONZERO, cast(x, BOOL), (), INT64, len(shape))
    return tuple(
        [
            with_bounds(at, 0, n - 1, distinct=len(shape) == 1)
            for at, n in zip(found, shape, strict=True)
        ]
    )


def flat_nonzero(mask: Array) -> Array:
    """Return the positions, counted in C order, of the elements that are not zero."""
    return nonzero(flatten(mask))[0]


def compress(x: Array, mask: Array) -> Array:
    """Return ``x[mask]`` for a boolean mask with the shape of ``x``."""
    (result,) = _compact(COMPRESS, mask, (evenly_spaced(x),), x._layout.dtype, 1)
    bounds = known_bounds(x)
    return with_bounds(result, *bounds) if bounds else result


def _compact(
    op: Op, mask: Array, others: Sequence[Array], dtype: DType, results: int
) -> list[Array]:
    """Run a compaction, with one read to learn the size of its results."""
    size, backend = mask._layout.size, mask._layout.backend
    count, piece = 0, size
    if backend.defers and size:
        mask = packed(mask)
        if size <= MAX_UNCOUNTED:
            room = [*[((size,), dtype)] * results, ((), INT64)]
            *found, selected = routine_now(op, (mask, *others), room, size)
            count = to_host(selected, "host read").item()
            return [narrow(x, 0, 0, count) for x in found]
        piece = ceil_div(size, MAX_PIECES * PIECE_UNIT) * PIECE_UNIT
    if size:
        (tally,) = routine_now(TALLY, (mask,), [((ceil_div(size, piece),), INT64)], piece)
        count = int(to_host(tally, "host read").sum())
    if not count:
        return [fill((0,), 0, dtype, backend) for _ in range(results)]
    return routine_now(op, (mask, *others, tally), [((count,), dtype)] * results, piece)


def searchsorted(
    x1: Array,
    x2: Array | int | float,
    /,
    *,
    side: Literal["left", "right"] = "left",
    sorter: Array | None = None,
) -> Array:
    """Return where each of ``x2`` would go in the ascending 1-d array ``x1`` to keep it sorted.

    Among equal elements that is the first place, or with ``side="right"`` the last. If ``x1`` is
    not sorted, ``sorter`` gives the indices that sort it.
    """
    name = "searchsorted"
    table, queries = as_comparable(name, x1, x2)
    layout = table._layout
    if layout.ndim != 1:
        raise ValueError(f"{name}: x1 must have one axis, not shape {layout.shape}")
    if side not in ("left", "right"):
        raise ValueError(f"{name}: side must be 'left' or 'right', not {side!r}")
    if sorter is not None:
        sorter = as_array(name, sorter, table)
        if sorter.shape != layout.shape:
            raise ValueError(f"{name}: sorter has shape {sorter.shape} and x1 {layout.shape}")
        table = gather(table, checked_index(name, sorter, table, 0), 0)
    shape, dtype = queries._layout.shape, _promote(layout.dtype, queries._layout.dtype)
    if not layout.size:
        return fill(shape, 0, INT64, layout.backend)
    operands = (cast(table, dtype), evenly_spaced(cast(queries, dtype)))
    return with_bounds(routine(SEARCHSORTED, operands, shape, INT64, side), 0, layout.size)


def as_comparable(name: str, x1: Any, x2: Any) -> tuple[Array, Array]:
    """Return two arrays on one device. A scalar takes the other's dtype if it fits in that."""
    if x1.__class__ is not Array or x2.__class__ is not Array:
        x1, x2 = as_operands(name, (x1, x2))
        x1, x2 = _beside(name, x1, x2), _beside(name, x2, x1)
    if x1._layout.backend is not x2._layout.backend:
        check_one_device(name, (x1._layout, x2._layout))
    return x1, x2


def _beside(name: str, x: Any, other: Array) -> Array:
    if isinstance(x, Array):
        return x
    dtype = promote(other.dtype, type(x))
    if dtype.kind in "iu" and not INTEGER_RANGES[dtype][0] <= x <= INTEGER_RANGES[dtype][1]:
        return as_array(name, x if -(2**63) <= x < 2**64 else float(x), other)
    return fill((), x, dtype, other._layout.backend, name)


def evenly_spaced(x: Array) -> Array:
    """Return ``x`` with one stride between its elements in C order, where a backend needs that."""
    return x if x._layout.contiguous or _can_stay(x._layout) else copy(x, order="C")


@memoize
def _can_stay(layout: Layout) -> bool:
    return not layout.backend.defers or len(layout.runs()) < 2
