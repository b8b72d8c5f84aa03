"""Arrays assembled from pieces: `concat`, `stack` and `roll`."""

import itertools
from collections.abc import Sequence
from typing import Any

from tenferro_xp._api.arguments import as_array, as_arrays, as_axis, as_int, as_ints
from tenferro_xp._api.creation import allocate
from tenferro_xp._api.manipulation import expanded, narrowed, reshape
from tenferro_xp._api.primitives import copy, overlay, view
from tenferro_xp._api.replay import replayed
from tenferro_xp._api.writes import assign
from tenferro_xp._array import Array
from tenferro_xp._core.dtypes import DType, promote
from tenferro_xp._core.layout import Layout, Shape, contiguous, inverse, memoize, memory_order
from tenferro_xp._graph.rules import check_one_device

# Each piece of an overlay is a guarded load in the kernel that reads it; more are written in turn.
MAX_PIECES = 8
# Rolling an axis doubles the number of pieces.
MAX_ROLLED_AXES = MAX_PIECES.bit_length() - 1


def concat(arrays: tuple[Array, ...] | list[Array], /, *, axis: int | None = 0) -> Array:
    """Join arrays along an existing axis. With ``axis=None`` they are flattened first."""
    pieces = _pieces("concat", arrays)
    if axis is None:
        pieces, axis = [reshape(x, (-1,)) for x in pieces], 0
    return _join("concat", pieces, as_int("concat", "axis", axis))


def stack(arrays: tuple[Array, ...] | list[Array], /, *, axis: int = 0) -> Array:
    """Join arrays of one shape along a new axis, which is ``axis`` of the result."""
    pieces, axis = _pieces("stack", arrays), as_int("stack", "axis", axis)
    shape = pieces[0]._layout.shape
    for x in pieces:
        if x._layout.shape != shape:
            raise ValueError(f"stack: shapes {shape} and {x.shape} differ")
    return _join("stack", [view(x, expanded("stack", x._layout, (axis,))) for x in pieces], axis)


def _pieces(name: str, arrays: Any) -> list[Array]:
    if not hasattr(arrays, "__getitem__"):
        raise TypeError(f"{name}: expected a list or tuple of arrays, not {type(arrays).__name__}")
    pieces = as_arrays(name, arrays)
    if not pieces:
        raise ValueError(f"{name}: at least one array is needed")
    return pieces


def _join(name: str, pieces: list[Array], axis: int) -> Array:
    few = len(pieces) <= MAX_PIECES
    plan = _cached_join_plan if few else _join_plan
    shape, dtype, starts = plan(name, tuple([x._layout for x in pieces]), axis)
    filled = [x for x in pieces if x._layout.size]
    if 0 < len(filled) <= MAX_PIECES:
        return overlay(filled, starts, shape, dtype)
    order = memory_order(*{x._layout for x in pieces})
    memory = contiguous(tuple([shape[k] for k in order]), dtype, pieces[0]._layout.backend)
    result = view(allocate(memory), memory.permute(inverse(order)))
    for x, start in zip(filled, starts, strict=True):
        offset = start[axis] * result._layout.strides[axis]
        assign(view(result, result._layout.view(x.shape, result._layout.strides, offset)), x)
    return result


def _join_plan(
    name: str, pieces: tuple[Layout, ...], axis: int
) -> tuple[Shape, DType, tuple[Shape, ...]]:
    """Return the shape and dtype of the result, and where each piece that is not empty starts."""
    check_one_device(name, pieces)
    first = pieces[0].shape
    if not first:
        raise ValueError(f"{name}: 0-d arrays have no axis to join along; use stack")
    axis = as_axis(name, axis, len(first))
    before, after = first[:axis], first[axis + 1 :]
    starts, length = [], 0
    for x in pieces:
        if x.ndim != len(first) or (x.shape[:axis], x.shape[axis + 1 :]) != (before, after):
            raise ValueError(f"{name}: shapes {first} and {x.shape} differ outside axis {axis}")
        if x.size:
            starts.append((0,) * axis + (length,) + (0,) * len(after))
        length += x.shape[axis]
    return (*before, length, *after), promote(*{x.dtype for x in pieces}), tuple(starts)


_cached_join_plan = memoize(_join_plan)


def roll(
    x: Array, /, shift: int | tuple[int, ...], *, axis: int | tuple[int, ...] | None = None
) -> Array:
    """Return ``x`` shifted toward larger indices, with what falls off the end put at the start.

    With ``axis=None`` the elements are shifted in C order, as if ``x`` were flat.
    """
    if shift.__class__ is not int:
        shift = as_ints("roll", "shift", shift)
    if axis is not None and axis.__class__ is not int:
        axis = as_ints("roll", "axis", axis)
    return _roll(as_array("roll", x), shift, axis)


@replayed
def _roll(x: Array, shift: Any, axis: Any) -> Array:
    if axis is None:
        return reshape(_roll(reshape(x, (-1,)), shift, 0), x.shape)
    moves = _moves(x._layout, as_ints("roll", "shift", shift), as_ints("roll", "axis", axis))
    if not moves:
        return copy(x)
    for group in moves:
        layout = x._layout
        parts, starts = _rolled_parts(layout, group)
        x = overlay([view(x, part) for part in parts], starts, layout.shape, layout.dtype)
    return x


def _moves(layout: Layout, shifts: Shape, axes: Shape) -> list[tuple[tuple[int, int], ...]]:
    """Return the (axis, shift) pairs that change anything, in groups that fit one overlay."""
    count = len(axes) if len(shifts) == 1 else len(shifts)
    if len(axes) not in (1, count):
        raise ValueError(f"roll: shift {shifts} and axis {axes} differ in length")
    totals = [0] * layout.ndim
    for k in range(count):
        totals[as_axis("roll", axes[k % len(axes)], layout.ndim)] += shifts[k % len(shifts)]
    moves = [
        (k, totals[k] % n) for k, n in enumerate(layout.shape) if layout.size and totals[k] % n
    ]
    return [tuple(moves[k : k + MAX_ROLLED_AXES]) for k in range(0, len(moves), MAX_ROLLED_AXES)]


def _rolled_parts(
    layout: Layout, moves: tuple[tuple[int, int], ...]
) -> tuple[Sequence[Layout], Sequence[Shape]]:
    parts, starts = [], []
    for wraps in itertools.product((True, False), repeat=len(moves)):
        part, start = layout, [0] * layout.ndim
        for (axis, shift), wrapped in zip(moves, wraps, strict=True):
            rest = layout.shape[axis] - shift
            part = narrowed(part, axis, rest, shift) if wrapped else narrowed(part, axis, 0, rest)
            start[axis] = 0 if wrapped else shift
        parts.append(part)
        starts.append(tuple(start))
    return tuple(parts), tuple(starts)
