"""Keys that hold arrays of integers or booleans: gathers and scatters."""

import math
from collections.abc import Sequence
from typing import Any

from tenferro_xp import _api
from tenferro_xp._api import writes
from tenferro_xp._api.arguments import as_array
from tenferro_xp._api.indexing import history, keys, selections
from tenferro_xp._api.indexing.ranges import checked_index, on_host
from tenferro_xp._api.indexing.selections import Outline, Selection
from tenferro_xp._api.primitives import (
    DistinctBounds,
    copy,
    emit,
    known_bounds,
    packed,
    progression,
    view,
    with_bounds,
)
from tenferro_xp._array import Array
from tenferro_xp._core.catalog.elementwise import COPY, WHERE
from tenferro_xp._core.catalog.indexing import WRITE, WRITE_MAX
from tenferro_xp._core.dtypes import INT32, INT64, Scalar
from tenferro_xp._core.layout import Layout, contiguous, memoize
from tenferro_xp._core.op import Op
from tenferro_xp._graph.writes import may_alias, scatter, scatter_form


def getitem(x: Array, key: Any) -> Array:
    outline, arrays = _outline(x, key)
    mask = arrays[0]
    whole = outline.masked and outline.masked[0].same_elements(x._layout) and mask.shape == x.shape
    if whole and not (outline.arrays[0][1] and history.was_used(mask)):
        return _api.selection.compress(x, mask)
    return _gather(x, *_select(x, outline, arrays))


def setitem(x: Array, key: Any, value: Any) -> None:
    writes.check_writable("setitem", x._layout)
    (outline, arrays), value = _outline(x, key), writes.as_value(x, value)
    if isinstance(value, Array):
        writes.check_assignable(x._layout, value._layout)
    else:
        value = writes.as_input(COPY, value, x._layout.dtype)
    # If all that a mask picks get one value, their places need not be found, and the write fuses.
    if outline.masked and not (isinstance(value, Array) and value.shape not in ((), (1,))):
        target, condition = view(x, outline.masked[0]), view(arrays[0], outline.masked[1])
        value = copy(value, x.dtype) if isinstance(value, Array) else value
        return writes.write(WHERE, target, [condition, value, target])
    picks, indices = _select(x, outline, arrays)
    if isinstance(value, Array):
        value = view(value, writes.stretch("setitem", value._layout, picks.base.shape))
        if x._layout.backend.defers and not (outline.masked or _is_distinct(picks, indices[0])):
            value = _last_wins(picks, indices, value)
    _scatter(WRITE, x, picks, indices, value)


def gather(x: Array, indices: Array, axis: int) -> Array:
    """Return ``take(x, indices, axis=axis)`` for indices that are known to be in range."""
    return _gather(x, selections.along_axis(x._layout, indices._layout, axis), [indices])


def gather_along(x: Array, indices: Array, axis: int) -> Array:
    return _gather(x, selections.within_slices(x._layout, indices._layout, axis), [indices])


def accumulate(op: Op, x: Array, indices: Array, values: Array | Scalar) -> None:
    """Combine ``values`` into the 1-d ``x`` at indices that are known to be in range."""
    if isinstance(values, Array):
        values = view(values, values._layout.broadcast(indices.shape))
    _scatter(op, x, selections.along_axis(x._layout, indices._layout, 0), [indices], values)


def flatten(x: Array) -> Array:
    return _reshape(x, (x.size,))


def _reshape(x: Array, shape: tuple[int, ...]) -> Array:
    layout = x._layout.reshape(shape)
    return _reshape(packed(x), shape) if layout is None else view(x, layout)


def _outline(x: Array, key: Any) -> tuple[Outline, list[Any]]:
    """Return the outline of a key, and its arrays: masks on the device, integers anywhere."""
    parts: list[Any] = []
    arrays: list[Any] = []
    for item in key if isinstance(key, tuple) else (key,):
        if item.__class__ is Array or (item.__class__ is not slice and keys.is_array(item)):
            item = item if isinstance(item, Array) else on_host(item)
            is_mask = item.dtype.kind == "b"
            arrays.append(as_array("index", item, x) if is_mask else item)
            parts.append(arrays[-1]._layout if is_mask else keys.INDEXED)
        elif isinstance(item, slice):
            parts += (slice, *[keys.as_bound(n) for n in (item.start, item.stop, item.step)])
        else:
            parts.append(item if item is None or item is ... else keys.as_integer(item))
    return selections.outline(x._layout, *parts), arrays


def _select(x: Array, outline: Outline, arrays: list[Any]) -> tuple[Selection, list[Array]]:
    indices: list[Array] = []
    for array, (axis, flattened) in zip(arrays, outline.arrays, strict=True):
        if array.dtype.kind != "b":
            indices.append(checked_index("index", array, x, axis))
        else:
            indices += [history.places(array)] if flattened else _api.selection.nonzero(array)
    return selections.selection(*outline[:3], *[index._layout for index in indices]), indices


def _gather(x: Array, picks: Selection, indices: Sequence[Array]) -> Array:
    form, layout = selections.gather_form(picks)
    result = emit(form, [x, *indices], layout)
    bounds = x._storage.bounds and known_bounds(x)
    return with_bounds(result, *bounds) if bounds else result


def _scatter(
    op: Op, x: Array, picks: Selection, indices: Sequence[Array], value: Array | Scalar
) -> None:
    base, _, layouts, steps = picks
    if not base.size:
        return
    described: list[Any] = []
    inputs: list[Any] = []
    for y in (value, *map(view, indices, layouts)):
        # What the write itself might change is read first. NumPy sees to that itself.
        if isinstance(y, Array) and base.backend.defers and may_alias(x._storage, y._storage):
            y = _snapshot(y)
        described.append(y._layout if isinstance(y, Array) else None)
        inputs.append(y._storage if isinstance(y, Array) else y)
    scatter(x._storage, scatter_form(op, base, described[0], tuple(described[1:]), steps), inputs)


def _snapshot(x: Array) -> Array:
    layout = x._layout
    shape = [n if stride else 1 for n, stride in zip(layout.shape, layout.strides, strict=True)]
    result = copy(view(x, layout.view(shape, layout.strides, layout.offset)))
    return view(result, result._layout.broadcast(layout.shape))


def _varies(layout: Layout, picks: Selection) -> list[bool]:
    return [layout.strides[axis] != 0 for axis in picks.picked if layout.shape[axis] > 1]


def _is_distinct(picks: Selection, index: Array) -> bool:
    """Whether the first index alone keeps any element from being picked twice."""
    bounds = known_bounds(index)
    return (
        isinstance(bounds, DistinctBounds)
        and bounds[0] >= 0
        and all(_varies(picks.indices[0], picks))
        and _is_one_to_one(index._layout)
    )


@memoize
def _is_one_to_one(layout: Layout) -> bool:
    """Whether each axis steps over all the faster ones, which those of a sliding window do not."""
    covered = 0
    for step, extent in sorted(zip(map(abs, layout.strides), layout.shape, strict=True)):
        if extent > 1 and step <= covered:
            return False
        covered += step * (extent - 1)
    return True


def _last_wins(picks: Selection, indices: Sequence[Array], value: Array) -> Array:
    """Return ``value`` with all that go to one element replaced by the last: then order is moot."""
    base, picked, backend = picks.base, picks.picked, picks.base.backend
    if not any(_varies(value._layout, picks)):
        return value
    shape = base.shape[picked.start : picked.stop]
    count = math.prod(shape)
    # Each element that is written learns the number of its last writer. The others stay unset.
    dtype = INT32 if count < 2**31 else INT64
    table = contiguous(tuple([extent for extent, _ in picks.steps]), dtype, backend)
    last = _api.creation.allocate(table)
    claims = Selection(
        table.view(shape, (0,) * len(shape), 0),
        range(len(shape)),
        tuple([index.permute(picked) for index in picks.indices]),
        tuple(zip(table.shape, table.strides, strict=True)),
    )
    numbers = _reshape(progression(count, 0, 1, dtype, backend), shape)
    _scatter(WRITE, last, claims, indices, numbers)
    _scatter(WRITE_MAX, last, claims, indices, numbers)
    winners = _gather(last, claims, indices)
    if len(indices) == 1:
        history.learn_repeats(indices[0], winners, numbers)
    rows = _reshape(value, (*base.shape[: picked.start], count, *base.shape[picked.stop :]))
    return _reshape(gather(rows, flatten(winners), picked.start), base.shape)
