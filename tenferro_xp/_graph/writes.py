"""Writes. One that is large, or at the edge of a small array, is a new value, and fuses.

Any other is launched at its call into the buffer, so that it costs only what it writes.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from tenferro_xp._core import events
from tenferro_xp._core.catalog.elementwise import COPY
from tenferro_xp._core.catalog.indexing import OVERLAY, WRITE
from tenferro_xp._core.dtypes import DType
from tenferro_xp._core.form import Form, make_form
from tenferro_xp._core.kernel import SMALL
from tenferro_xp._core.layout import Layout, contiguous, memoize
from tenferro_xp._core.op import Op
from tenferro_xp._graph.access import unravel
from tenferro_xp._graph.evaluate import evaluate
from tenferro_xp._graph.node import IMMEDIATE, Node, Storage, lock, pending_node
from tenferro_xp._graph.plan import call
from tenferro_xp._graph.record import replace
from tenferro_xp._graph.sharing import make_exclusive

# Rewriting all of a large array pays only for a write that covers at least this share of it.
MIN_FUSED_SHARE = 1 / 3
MAX_FUSED_COLUMNS = 9


class Write(NamedTuple):
    """An elementwise operation into a view, with its axes put in the order of the memory."""

    destination: Layout
    value: Form
    overlay: Form | None  # The storage's next value, if the write should be recorded as one.
    is_whole: bool


@memoize
def plan_write(
    op: Op,
    types: tuple[DType, ...],
    whole: Layout,
    target: Layout,
    operands: tuple[Layout | None, ...],
) -> Write:
    """Work out a write of operands, which have the shape of ``target``, a view of ``whole``."""
    flips = [axis for axis, stride in enumerate(target.strides) if stride < 0]
    axes = [axis for axis, extent in enumerate(target.shape) if extent > 1]
    axes.sort(key=lambda axis: -abs(target.strides[axis]))
    destination = target.flip(flips).permute(axes)
    operands = tuple([x and x.flip(flips).permute(axes) for x in operands])
    result = contiguous(destination.shape, target.dtype, target.backend)
    value = make_form(op, operands, types, (result,), ())
    if target.dtype != whole.dtype:
        return Write(destination, value, None, False)
    is_whole = destination.contiguous and target.size == whole.size
    return Write(destination, value, _overlay(whole, destination, _source(value)), is_whole)


def _source(value: Form) -> Layout | None:
    """Return how the written value is read: a plain copy needs no node of its own."""
    return value.operands[0] if value.op is COPY else value.result


def _overlay(whole: Layout, region: Layout, source: Layout | None) -> Form | None:
    """Return the overlay for a region that is a box in some reshape of the whole."""
    # Axes of extent 1 stand for the slowest and the fastest index, which may be fixed.
    steps = [*region.strides, 1]
    if len(steps) > 1 and steps[-2] == 1:
        steps.pop()
    extents = (*region.shape, 1)[: len(steps)]
    outer = [whole.size, *steps[:-1]]
    if not all(steps) or any(a % b for a, b in zip(outer, steps, strict=True)):
        return None
    shape = tuple([a // b for a, b in zip(outer, steps, strict=True)])
    start = tuple(unravel(region.offset, shape))
    bounds = list(zip(start, extents, shape, strict=True))
    if any(at + extent > full for at, extent, full in bounds):
        return None
    # Boundary conditions recur in a loop and are worth fusing. A moving index would never recur.
    at_edge = all(at <= 1 or at + extent == full for at, extent, full in bounds)
    # A column of short rows touches as much memory as all of them.
    columns = shape[-1] if len(shape) > 1 and shape[-1] <= MAX_FUSED_COLUMNS else extents[-1]
    touched = region.size // extents[-1] * columns
    if touched < whole.size * MIN_FUSED_SHARE and not (whole.size <= SMALL and at_edge):
        return None
    result = contiguous(shape, whole.dtype, whole.backend)
    boxes = (((0,) * len(shape), shape), (start, extents))
    operands = (result, source and source.reshape(extents))
    return make_form(OVERLAY, operands, (whole.dtype,) * 3, (result,), boxes)


def write(storage: Storage, plan: Write, operands: Sequence[Any]) -> None:
    """Carry out a write whose operands are storages and scalars."""
    destination, value, overlay, is_whole = plan
    if not destination.backend.defers:
        buffers = [x.node.buffer if x.__class__ is Storage else x for x in operands]
        stop = destination.backend.start_timer() if events.listeners else None
        destination.backend.update(value, buffers, storage.node.buffer, destination)
        if stop:
            events.report(events.Event("kernel", value.op.name, 2 * destination.nbytes, stop()))
        return
    with lock:
        if storage.node.depth < IMMEDIATE:
            if is_whole:
                return replace(storage, pending_node(value, _nodes(operands)))
            if overlay:
                return replace(
                    storage, pending_node(overlay, (storage.node, _value(value, operands)))
                )
        make_exclusive(storage)
        source: Layout | None
        if any(
            _overlaps(storage, destination, *pair)
            for pair in zip(operands, value.operands, strict=True)
        ):
            source, snapshot = value.result, [pending_node(value, _nodes(operands))]
            evaluate(snapshot[0])
        else:
            source, snapshot = _source(value), [_value(value, operands)]
        form = scatter_form(WRITE, destination, source, (), ())
        evaluate(pending_node(form, (storage.node, snapshot.pop())))


def scatter(storage: Storage, form: Form, operands: Sequence[Any]) -> None:
    """Launch an indexed write, whose value and indices share no memory with ``storage``."""
    if not form.result.backend.defers:
        call(form, _nodes([storage, *operands]))
        return
    with lock:
        make_exclusive(storage)
        evaluate(pending_node(form, _nodes([storage, *operands])))


@memoize
def scatter_form(
    op: Op,
    destination: Layout,
    value: Layout | None,
    indices: tuple[Layout, ...],
    steps: tuple[tuple[int, int], ...],
) -> Form:
    dtype = destination.dtype
    types = (dtype, dtype, *[x.dtype for x in indices], dtype)
    nothing = contiguous((0,), dtype, destination.backend)
    return make_form(op, (destination, value, *indices), types, (nothing,), steps)


def may_alias(a: Storage, b: Storage) -> bool:
    return a is b or min(a.node.depth, b.node.depth) >= IMMEDIATE


def _overlaps(storage: Storage, destination: Layout, operand: Any, layout: Layout | None) -> bool:
    """Whether an operand reads an element that another thread of the write may have changed."""
    if layout is None or not may_alias(storage, operand):
        return False
    if operand is storage and layout.same_elements(destination):
        return False
    (low, high), (first, end) = destination.span(), layout.span()
    apart = operand.node.buffer.ptr - storage.node.buffer.ptr
    return bool(low < end + apart and first + apart < high)


def _nodes(operands: Sequence[Any]) -> tuple[Any, ...]:
    nodes: tuple[Any, ...] = ()
    for x in operands:
        nodes += (x.node if x.__class__ is Storage else x,)
    return nodes


def _value(form: Form, operands: Sequence[Any]) -> Node | Any:
    return _nodes(operands)[0] if form.op is COPY else pending_node(form, _nodes(operands))
