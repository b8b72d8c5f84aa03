"""Keys that hold arrays of integers or booleans: gathers and scatters."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tenferro_xp._api import writes
from tenferro_xp._api.arguments import as_array
from tenferro_xp._api.host import from_host, read_scalar, to_host
from tenferro_xp._api.indexing import keys
from tenferro_xp._api.primitives import (
    copy,
    emit,
    known_bounds,
    overlay,
    packed,
    progression,
    view,
    with_bounds,
    wrap,
)
from tenferro_xp._array import Array
from tenferro_xp._core.catalog.elementwise import COPY, WHERE
from tenferro_xp._core.catalog.indexing import GATHER, WRITE, WRITE_MAX
from tenferro_xp._core.catalog.reductions import MAX, MIN
from tenferro_xp._core.dtypes import INT32, INT64, Scalar
from tenferro_xp._core.form import Form, make_form
from tenferro_xp._core.layout import Layout, broadcast_shapes, contiguous, memoize
from tenferro_xp._core.op import Op
from tenferro_xp._graph import rules
from tenferro_xp._graph.node import stored
from tenferro_xp._graph.writes import may_alias, scatter, scatter_form


class Selection(NamedTuple):
    """Elements picked from a view by index arrays. All the layouts have the result's shape."""

    base: Layout  # Where every index is 0.
    picked: range  # The axes that come from the indices.
    indices: tuple[Layout, ...]
    steps: tuple[tuple[int, int], ...]  # The extent and stride that each index steps over.


def getitem(x: Array, key: Any) -> Array:
    items = _items(x, key)
    if _is_mask_of(x, items) and items[0].ndim == x.ndim > 0:
        from tenferro_xp._api.selection import compress

        return compress(x, items[0])
    selection, indices, _ = _select(x, items)
    return _gather(x, selection, indices)


def setitem(x: Array, key: Any, value: Any) -> None:
    writes.check_writable("setitem", x._layout)
    items, value = _items(x, key), writes.as_value(x, value)
    if isinstance(value, Array):
        writes.check_assignable(x._layout, value._layout)
    else:
        value = writes.as_input(COPY, value, x.dtype)
    if not _write_through_mask(x, items, value):
        selection, indices, distinct = _select(x, items)
        if isinstance(value, Array):
            value = view(value, writes.stretch("setitem", value._layout, selection.base.shape))
            if not distinct and x._layout.backend.defers and selection.base.size:
                value = _last_wins(selection, indices, value)
        _scatter(WRITE, x, selection, indices, value)


def gather(x: Array, indices: Array, axis: int) -> Array:
    """Return ``take(x, indices, axis=axis)`` for indices that are known to be in range."""
    return _gather(x, _along_axis(x._layout, indices._layout, axis), [indices])


def gather_along(x: Array, indices: Array, axis: int) -> Array:
    return _gather(x, _within_slices(x._layout, indices._layout, axis), [indices])


def accumulate(op: Op, x: Array, indices: Array, values: Array | Scalar) -> None:
    """Combine ``values`` into the 1-d ``x`` at indices that are known to be in range."""
    if isinstance(values, Array):
        values = view(values, values._layout.broadcast(indices.shape))
    _scatter(op, x, _along_axis(x._layout, indices._layout, 0), [indices], values)


def value_range(x: Array) -> tuple[int, int]:
    """Return bounds on the integers in a non-empty array: those known, or else the exact ones."""
    return known_bounds(x) or read_range(x)


def read_range(x: Array) -> tuple[int, int]:
    found = [
        rules.reduction(op, x._layout, tuple(range(x.ndim)), x.dtype, False) for op in (MIN, MAX)
    ]
    if None in found:
        low = high = int(read_scalar(x))
    else:
        ends = [emit(form, (x,), layout.broadcast((1,))) for form, layout in filter(None, found)]
        both = overlay(ends, [(0,), (1,)], (2,), x.dtype)
        del ends
        low, high = to_host(both, "host read").tolist()
    whole = x._storage.node.form.result
    if x._layout.is_dense() and (x.size, x.dtype) == (whole.size, whole.dtype):
        with_bounds(x, low, high)
    return low, high


def checked_index(name: str, index: Any, x: Array, axis: int) -> Array:
    """Return an index into an axis of ``x`` as an array of integers, having checked its range."""
    index = index if isinstance(index, Array) else _on_host(index)
    if index.dtype.kind not in "iu":
        raise IndexError(f"{name}: indices must be integers, not {index.dtype}")
    extent = x._layout.shape[axis]
    if not isinstance(index, Array):
        if index.size:
            keys.check_range(name, int(index.min()), int(index.max()), axis, extent)
        return from_host(index, x._layout.backend)
    if index._layout.backend is not x._layout.backend:
        rules.check_one_device(name, [x._layout, index._layout])
    bounds = known_bounds(index)
    if index._layout.size and not (bounds and -extent <= bounds[0] and bounds[1] < extent):
        keys.check_range(name, *read_range(index), axis, extent)
    return index


def flatten(x: Array) -> Array:
    layout = x._layout.reshape((x.size,))
    return flatten(packed(x)) if layout is None else view(x, layout)


def _on_host(index: Any) -> Any:
    array = np.asarray(index)
    return array if array.size or isinstance(index, np.ndarray) else array.astype(INT64)


def _items(x: Array, key: Any) -> list[Any]:
    """Return a key's items as None, ellipses, slices, masks on the device, and integer arrays."""
    items = []
    for item in key if isinstance(key, tuple) else (key,):
        if not (item is None or item is ... or isinstance(item, slice | Array)):
            if isinstance(item, keys.ARRAY_LIKE):
                item = _on_host(item)
                item = as_array("index", item, x) if item.dtype.kind == "b" else item
            else:
                item = keys.as_integer(item)
        items.append(item)
    return items


def _is_mask(item: Any) -> bool:
    return isinstance(item, Array) and item.dtype.kind == "b"


def _is_mask_of(x: Array, items: list[Any]) -> bool:
    """Whether the key is one mask that fits the leading axes."""
    if len(items) != 1 or not _is_mask(items[0]):
        return False
    rules.check_one_device("index", [x._layout, items[0]._layout])
    return bool(items[0].shape == x.shape[: items[0].ndim])


def _write_through_mask(x: Array, items: list[Any], value: Array | Scalar) -> bool:
    """Write by `where` if one mask selects and all that it picks get one value: that fuses."""
    masks = [k for k, item in enumerate(items) if _is_mask(item)]
    others = [item for item in items if not _is_mask(item)]
    if len(masks) != 1 or not all(item is ... or isinstance(item, slice) for item in others):
        return False
    mask, dots = items[masks[0]], sum(item is ... for item in others)
    if not (mask.ndim and mask.size) or (
        isinstance(value, Array) and (value.size != 1 or value.ndim > 1)
    ):
        return False
    items = keys.expand(items, len(others) - dots + mask.ndim, x.ndim)
    place = next(k for k, item in enumerate(items) if item is mask)
    items[place : place + 1] = [slice(None)] * mask.ndim
    target = view(x, keys.select(x._layout, items)[0])
    _check_mask(mask, x._layout, place)
    condition = keys.select(mask._layout, [..., *[None] * (x.ndim - place - mask.ndim)])[0]
    if isinstance(value, Array):
        value = copy(value, x.dtype)
    writes.write(WHERE, target, [view(mask, condition), value, target])
    return True


def _check_mask(mask: Array, layout: Layout, axis: int) -> None:
    rules.check_one_device("index", [layout, mask._layout])
    extents = layout.shape[axis : axis + mask.ndim]
    if any(n not in (0, extent) for n, extent in zip(mask.shape, extents, strict=True)):
        raise IndexError(
            f"index: a mask of shape {mask.shape} does not match axes of shape {extents}"
        )


def _select(x: Array, items: list[Any]) -> tuple[Selection, list[Array], bool]:
    """Return what a key picks, its index arrays, and whether no element can be picked twice."""
    from tenferro_xp._api.selection import flat_nonzero, nonzero

    picking = [
        k
        for k, item in enumerate(items)
        if not (item is None or item is ... or isinstance(item, slice))
    ]
    used = sum(
        item.ndim if _is_mask(item) else item is not None and item is not ... for item in items
    )
    layout, axis, kept, place = x._layout, 0, 0, None
    basic: list[Any] = []
    indices: list[Array] = []
    distinct = False
    for item in keys.expand(items, used, x.ndim):
        if item is None or isinstance(item, slice):
            basic.append(item)
            axis, kept = axis + (item is not None), kept + 1
            continue
        place = kept if place is None else place
        if isinstance(item, int):
            basic.append(item)
            axis += 1
        elif not _is_mask(item):
            basic.append(keys.INDEXED)
            indices.append(checked_index("index", item, x, axis))
            axis += 1
        else:
            _check_mask(item, x._layout, axis)
            # Where strides allow, the mask's axes are indexed as one.
            at = sum(entry is not None for entry in basic)
            merged = (
                *layout.shape[:at],
                math.prod(layout.shape[at : at + item.ndim]),
                *layout.shape[at + item.ndim :],
            )
            reshaped = layout.reshape(merged)
            found = nonzero(item) if reshaped is None else [flat_nonzero(flatten(item))]
            layout = reshaped or layout
            basic += [keys.INDEXED] * len(found)
            indices += found
            axis += item.ndim
            distinct = distinct or found[0].size > 1
    rest, steps = keys.select(layout, basic)
    together = picking[-1] - picking[0] == len(picking) - 1
    layouts = tuple([index._layout for index in indices])
    selection = _selection(rest, (place or 0) if together else 0, layouts, tuple(steps))
    return selection, indices, distinct and len(picking) == 1


@memoize
def _selection(
    rest: Layout, place: int, indices: tuple[Layout, ...], steps: tuple[tuple[int, int], ...]
) -> Selection:
    """Put the axes of the indices among those of ``rest``, at ``place``."""
    try:
        picked = broadcast_shapes("index", *[index.shape for index in indices])
    except ValueError as error:
        raise IndexError(*error.args) from None
    shape = (*rest.shape[:place], *picked, *rest.shape[place:])
    strides = (*rest.strides[:place], *[0] * len(picked), *rest.strides[place:])
    before, after = (0,) * place, (0,) * (rest.ndim - place)
    spread = [
        x.view(shape, before + x.broadcast(picked).strides + after, x.offset) for x in indices
    ]
    return Selection(
        rest.view(shape, strides, rest.offset),
        range(place, place + len(picked)),
        tuple(spread),
        steps,
    )


@memoize
def _along_axis(layout: Layout, index: Layout, axis: int) -> Selection:
    rest, steps = keys.select(layout, [*[slice(None)] * axis, keys.INDEXED])
    return _selection(rest, axis, (index,), tuple(steps))


@memoize
def _within_slices(layout: Layout, index: Layout, axis: int) -> Selection:
    name = "take_along_axis"
    if index.ndim != layout.ndim:
        raise ValueError(f"{name}: x has {layout.ndim} axes and indices has {index.ndim}")
    rest, steps = keys.select(layout, [*[slice(None)] * axis, None, keys.INDEXED])
    try:
        shape = broadcast_shapes(name, rest.shape, index.shape)
    except ValueError as error:
        raise IndexError(*error.args) from None
    return Selection(
        rest.broadcast(shape), range(len(shape)), (index.broadcast(shape),), tuple(steps)
    )


@memoize
def _gather_form(selection: Selection) -> Form:
    base, _, indices, steps = selection
    types = (base.dtype, *[index.dtype for index in indices], base.dtype)
    result = contiguous(base.shape, base.dtype, base.backend)
    return make_form(GATHER, (base, *indices), types, (result,), steps)


def _gather(x: Array, selection: Selection, indices: Sequence[Array]) -> Array:
    form = _gather_form(selection)
    result = emit(form, [x, *indices], form.result)
    bounds = known_bounds(x)
    return with_bounds(result, *bounds) if bounds else result


def _scatter(
    op: Op, x: Array, selection: Selection, indices: Sequence[Array], value: Array | Scalar
) -> None:
    base, _, layouts, steps = selection
    if not base.size:
        return
    operands = [value, *map(view, indices, layouts)]
    # What the write itself might change is read first.
    operands = [
        _snapshot(y) if isinstance(y, Array) and may_alias(x._storage, y._storage) else y
        for y in operands
    ]
    described: list[Any] = [y._layout if isinstance(y, Array) else None for y in operands]
    form = scatter_form(op, base, described[0], tuple(described[1:]), steps)
    scatter(x._storage, form, [y._storage if isinstance(y, Array) else y for y in operands])


def _snapshot(x: Array) -> Array:
    layout = x._layout
    if not layout.backend.defers:  # NumPy sees to overlap itself.
        return x
    result = copy(view(x, _without_repeats(layout)))
    return view(result, result._layout.broadcast(layout.shape))


def _without_repeats(layout: Layout) -> Layout:
    shape = [n if stride else 1 for n, stride in zip(layout.shape, layout.strides, strict=True)]
    return layout.view(shape, layout.strides, layout.offset)


def _last_wins(selection: Selection, indices: Sequence[Array], value: Array) -> Array:
    """Return ``value`` with all that go to one element replaced by the last, so that order is moot."""
    base, backend = selection.base, selection.base.backend
    picked = selection.picked
    if not any(value._layout.strides[axis] for axis in picked):
        return value
    shape = tuple([base.shape[axis] for axis in picked])
    count = math.prod(shape)
    # Each element that is written learns the number of its last writer. The others stay unset.
    dtype = INT32 if count < 2**31 else INT64
    table = contiguous(tuple([extent for extent, _ in selection.steps]), dtype, backend)
    last = wrap(stored(backend.allocate(table.nbytes), table), table)
    claims = Selection(
        table.view(shape, (0,) * len(shape), 0),
        range(len(shape)),
        tuple([index.permute(picked) for index in selection.indices]),
        tuple(zip(table.shape, table.strides, strict=True)),
    )
    numbers = view(progression(count, 0, 1, dtype, backend), contiguous(shape, dtype, backend))
    _scatter(WRITE, last, claims, indices, numbers)
    _scatter(WRITE_MAX, last, claims, indices, numbers)
    merged = (*base.shape[: picked.start], count, *base.shape[picked.stop :])
    if value._layout.reshape(merged) is None:
        value = packed(value)
    rows = view(value, value._layout.reshape(merged) or value._layout)
    result = gather(rows, flatten(_gather(last, claims, indices)), picked.start)
    return view(result, contiguous(base.shape, value.dtype, backend))
