"""The layouts of keys that hold arrays. No value is looked at here."""

import math
from typing import Any, NamedTuple

from tenferro_xp._api.indexing import keys
from tenferro_xp._core.catalog.indexing import GATHER
from tenferro_xp._core.form import Form, make_form
from tenferro_xp._core.layout import (
    Layout,
    broadcast_shapes,
    contiguous,
    inverse,
    memoize,
    memory_order,
)
from tenferro_xp._graph import rules

Steps = tuple[tuple[int, int], ...]  # The extent and the stride that each index steps over.


class Outline(NamedTuple):
    """A key, with its arrays set aside."""

    rest: Layout  # The axes that no array selects from.
    steps: Steps
    place: int  # Where the axes of the indices go among those.
    arrays: tuple[tuple[int, bool], ...]  # The first axis of each; whether it is a flattened mask.
    # If the key is one mask and slices: the view that those give, and the mask lined up with it.
    masked: tuple[Layout, Layout] | None


class Selection(NamedTuple):
    """Elements picked from a view by index arrays. All the layouts have the result's shape."""

    base: Layout  # Where every index is 0.
    picked: range  # The axes that come from the indices.
    indices: tuple[Layout, ...]
    steps: Steps


def _width(item: Any) -> int:
    """Return how many axes an item of a key indexes."""
    if isinstance(item, Layout):
        return item.ndim
    return int(item is not None and item is not ...)


@memoize
def outline(layout: Layout, *parts: Any) -> Outline:
    """``parts`` is a flat key, with its layout for a mask and INDEXED for an array of integers."""
    items = keys.unflatten(parts)
    picking = [
        k for k, x in enumerate(items) if not (x is None or x is ... or isinstance(x, slice))
    ]
    items = keys.expand(items, sum(map(_width, items)), layout.ndim)
    merged, axis, kept, place, masked = layout, 0, 0, None, None
    basic: list[Any] = []
    arrays = []
    for position, item in enumerate(items):
        if item is None or isinstance(item, slice):
            kept += 1
        elif place is None:
            place = kept
        if isinstance(item, Layout):
            _check_mask(item, layout, axis)
            if len(picking) == 1 and item.ndim and item.size:
                whole = [*items[:position], *[slice(None)] * item.ndim, *items[position + 1 :]]
                lined_up = [..., *[None] * (len(items) - position - 1)]
                masked = keys.select(layout, whole)[0], keys.select(item, lined_up)[0]
            # Where strides allow, the mask's axes are indexed as one.
            at, shape = sum(x is not None for x in basic), merged.shape
            flat = merged.reshape(
                (*shape[:at], math.prod(shape[at : at + item.ndim]), *shape[at + item.ndim :])
            )
            merged = flat or merged
            basic += [keys.INDEXED] * (1 if flat else item.ndim)
            arrays.append((axis, flat is not None))
        else:
            basic.append(item)
            arrays += [(axis, False)] * (item is keys.INDEXED)
        axis += _width(item)
    together = picking[-1] - picking[0] == len(picking) - 1
    rest, steps = keys.select(merged, basic)
    return Outline(rest, tuple(steps), (place or 0) if together else 0, tuple(arrays), masked)


def _check_mask(mask: Layout, layout: Layout, axis: int) -> None:
    rules.check_one_device("index", [layout, mask])
    extents = layout.shape[axis : axis + mask.ndim]
    if any(n not in (0, extent) for n, extent in zip(mask.shape, extents, strict=True)):
        raise IndexError(
            f"index: a mask of shape {mask.shape} does not match axes of shape {extents}"
        )


def _broadcast(name: str, *layouts: Layout) -> tuple[int, ...]:
    try:
        return broadcast_shapes(name, *[x.shape for x in layouts])
    except ValueError as error:
        raise IndexError(*error.args) from None


@memoize
def selection(rest: Layout, steps: Steps, place: int, *indices: Layout) -> Selection:
    """Put the axes of the indices among those of ``rest``, at ``place``."""
    picked = _broadcast("index", *indices)
    shape = (*rest.shape[:place], *picked, *rest.shape[place:])
    strides = (*rest.strides[:place], *[0] * len(picked), *rest.strides[place:])
    before, after = (0,) * place, (0,) * (rest.ndim - place)
    spread = [
        x.view(shape, before + x.broadcast(picked).strides + after, x.offset) for x in indices
    ]
    base = rest.view(shape, strides, rest.offset)
    return Selection(base, range(place, place + len(picked)), tuple(spread), steps)


@memoize
def along_axis(layout: Layout, index: Layout, axis: int) -> Selection:
    rest, steps = keys.select(layout, [*[slice(None)] * axis, keys.INDEXED])
    return selection(rest, tuple(steps), axis, index)


@memoize
def within_slices(layout: Layout, index: Layout, axis: int) -> Selection:
    name = "take_along_axis"
    if index.ndim != layout.ndim:
        raise ValueError(f"{name}: x has {layout.ndim} axes and indices has {index.ndim}")
    rest, steps = keys.select(layout, [*[slice(None)] * axis, None, keys.INDEXED])
    shape = _broadcast(name, rest, index)
    return Selection(
        rest.broadcast(shape), range(len(shape)), (index.broadcast(shape),), tuple(steps)
    )


@memoize
def gather_form(picks: Selection) -> tuple[Form, Layout]:
    """Return the form of a gather, and the layout of its result, which lies as the source does."""
    base, picked, indices, steps = picks
    step = min(abs(stride) for _, stride in steps)
    strides = [s or step * (axis in picked) for axis, s in enumerate(base.strides)]
    order = memory_order(base.view(base.shape, strides, 0))
    operands = tuple([x.permute(order) for x in (base, *indices)])
    result = contiguous(operands[0].shape, base.dtype, base.backend)
    form = make_form(GATHER, operands, (*[x.dtype for x in operands], base.dtype), (result,), steps)
    return form, result.permute(inverse(order))
