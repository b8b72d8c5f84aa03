"""The few ways to make an array, from which every public function is composed.

`unary` and `binary` are most of what a small program costs, so they spell out their common cases.
"""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tenferro_xp._api.arguments import as_operands
from tenferro_xp._array import Array
from tenferro_xp._backends import resolve
from tenferro_xp._core import dtypes
from tenferro_xp._core.backend import Backend
from tenferro_xp._core.catalog.elementwise import COMPARISONS, COPY
from tenferro_xp._core.catalog.indexing import ARANGE, OVERLAY
from tenferro_xp._core.dtypes import BOOL, FLOAT32, FLOAT64, DType, Scalar
from tenferro_xp._core.form import Form, make_form
from tenferro_xp._core.layout import Layout, Shape, contiguous, inverse, memoize, memory_order
from tenferro_xp._core.op import Op
from tenferro_xp._graph import rules
from tenferro_xp._graph.node import IMMEDIATE, Storage
from tenferro_xp._graph.record import record, run_now

_new = object.__new__
_elementwise = rules.elementwise

# A float of smaller magnitude is finite in float32, so a launch can round it without a check.
_PLAIN_FLOAT = 3e38
_WEAK_KINDS: dict[Any, type] = {float: float, int: int, np.float64: float}

MAX_REMEMBERED = 8192
_forms: dict[Op, dict[Any, dict[Any, tuple[Form, Layout]]]] = {}
_remembered = itertools.count()


def wrap(storage: Storage, layout: Layout) -> Array:
    array = _new(Array)
    array._storage = storage
    array._layout = layout
    return array


def view(x: Array, layout: Layout) -> Array:
    """Return an array that aliases ``x``."""
    array = _new(Array)
    array._storage = x._storage
    array._layout = layout
    return array


def emit(form: Form, operands: Sequence[Array | Scalar], layout: Layout) -> Array:
    """Record ``form`` on the operands, and return its result seen through ``layout``."""
    inputs: list[Any] = []
    depth = 0 if layout.backend.defers else IMMEDIATE
    for x in operands:
        if isinstance(x, Array):
            node = x._storage.node
            inputs.append(node)
            if node.depth > depth:
                depth = node.depth
        else:
            inputs.append(x)
    return wrap(record(form, tuple(inputs), depth), layout)


def unary(op: Op, x: Any) -> Array:
    if x.__class__ is not Array or (x._storage.bounds and not x._layout.shape):
        return apply(op, x)
    try:
        found = _forms[op][x._layout][None]
    except KeyError:
        found = None
    array = _new(Array)
    form, array._layout = found or _remember(op, x._layout, None)
    node = x._storage.node
    array._storage = record(form, (node,), node.depth)
    return array


def binary(op: Op, x1: Any, x2: Any) -> Array:
    first: Any
    second: Any
    if x1.__class__ is Array:
        storage, first = x1._storage, x1._layout
        a = storage.node
        depth = a.depth
        if x2.__class__ is Array:
            b, second = x2._storage.node, x2._layout
            if b.depth > depth:
                depth = b.depth
        else:
            b, second = x2, x2.__class__
    elif x2.__class__ is Array:
        storage, second = x2._storage, x2._layout
        a, first, b = x1, x1.__class__, storage.node
        depth = b.depth
    else:
        return apply(op, x1, x2)
    try:
        found = _forms[op][first][second]
    except KeyError:
        found = None
    if found is None:
        if not all(isinstance(x, Layout) or x in _WEAK_KINDS for x in (first, second)):
            return apply(op, x1, x2)
        found = _remember(op, first, second)
    form, layout = found
    if b is x2:
        if not (second is float and form.takes_floats and -_PLAIN_FLOAT < b < _PLAIN_FLOAT):
            b = plain_scalar(b, form.dtypes[1])
    elif a is x1 and not (
        first is float and form.takes_floats and -_PLAIN_FLOAT < a < _PLAIN_FLOAT
    ):
        a = plain_scalar(a, form.dtypes[0])
    if a is None or b is None or (storage.bounds and not layout.shape):
        return apply(op, x1, x2)
    array = _new(Array)
    array._layout = layout
    array._storage = record(form, (a, b), depth)
    return array


def _remember(op: Op, first: Any, second: Any) -> tuple[Form, Layout]:
    """Put a rule where three look-ups find it, in a third of the time of a memoized call."""
    found = _elementwise(op, *[_WEAK_KINDS.get(x, x) for x in (first, second) if x])
    if next(_remembered) % MAX_REMEMBERED == 0:
        _forms.clear()
    _forms.setdefault(op, {}).setdefault(first, {})[second] = found
    return found


def plain_scalar(value: Any, dtype: DType) -> Any:
    """Return a scalar as an input of ``dtype`` if that takes no thought, else None."""
    if value.__class__ is np.float64:  # It is not weak, so it is plain only where it is exact.
        return float(value) if dtype is FLOAT64 else None
    if dtype is FLOAT64 or dtype is FLOAT32:
        return float(value) if -_PLAIN_FLOAT < value < _PLAIN_FLOAT else None
    return value if value.__class__ is int and 0 <= value < 128 and dtype.kind in "iu" else None


def apply(op: Op, *values: Any) -> Array:
    """Apply an elementwise operation to arrays, scalars and host data."""
    operands = as_operands(op.name, values)
    if op in COMPARISONS:
        operands = [
            _comparable(x, other) for x, other in zip(operands, operands[::-1], strict=True)
        ]
    form, layout = _elementwise(op, *describe(operands))
    operands = convert_scalars(op.name, operands, form.dtypes)
    if op.exact and not layout.shape and layout.backend.defers:
        folded = _fold(op, operands, form)
        if folded is not None:
            return fill((), folded, layout.dtype, layout.backend)
    return emit(form, operands, layout)


def describe(operands: Sequence[Array | Scalar]) -> list[rules.Operand]:
    return [x._layout if isinstance(x, Array) else type(x) for x in operands]


def convert_scalars(
    name: str, operands: Sequence[Array | Scalar], types: Sequence[DType]
) -> list[Array | Scalar]:
    return [
        x if isinstance(x, Array) else dtypes.convert_scalar(name, x, dtype)
        for x, dtype in zip(operands, types, strict=False)
    ]


def _comparable(x: Array | Scalar, other: Array | Scalar) -> Array | Scalar:
    """An integer beyond the range of the array that it is compared with acts as an infinity."""
    if type(x) is int and isinstance(other, Array) and other.dtype.kind in "biu":
        low, high = dtypes.INTEGER_RANGES.get(other.dtype, (0, 1))
        return -math.inf if x < low else math.inf if x > high else x
    return x


def _fold(op: Op, operands: Sequence[Array | Scalar], form: Form) -> Scalar | None:
    """Compute a 0-d result on the host if it knows every operand, which saves a later read."""
    values = [known_value(x) if isinstance(x, Array) else x for x in operands]
    if None in values or form.dtypes[0].kind == "c":
        return None
    cpu = resolve("cpu")
    result = contiguous((), form.result.dtype, cpu)
    (buffer,) = cpu.call(make_form(op, (None,) * len(values), form.dtypes, (result,), ()), values)
    value: Scalar = cpu.download(buffer, result).item()
    return value if value == value else None  # The sign of a NaN is the device's to choose.


def known_bounds(x: Array) -> tuple[Any, Any] | None:
    """Return what the host knows of the least and greatest value in ``x``, without a read."""
    storage = x._storage
    return storage.bounds if storage.node.form.result.dtype is x._layout.dtype else None


def known_value(x: Array) -> Any:
    """Return the value of every element of ``x`` if the host knows it, else None."""
    bounds = known_bounds(x)
    return bounds[0] if bounds and (bounds[0] is bounds[1] or bounds[0] == bounds[1]) else None


class DistinctBounds(tuple[int, int]):
    """The bounds of a storage in which no integer occurs twice."""


def with_bounds(x: Array, low: Any, high: Any, *, distinct: bool = False) -> Array:
    """Note that all of the storage of ``x`` lies in [low, high], until it is next written."""
    if x._storage.node.depth < IMMEDIATE:
        x._storage.bounds = DistinctBounds((low, high)) if distinct else (low, high)
    return x


@memoize
def _source_form(op: Op, shape: Shape, dtype: DType, compute: DType, backend: Backend) -> Form:
    result = contiguous(shape, dtype, backend)
    return make_form(op, (None,) * op.arity, (compute,) * (op.arity + 1), (result,), ())


def fill(shape: Shape, value: Any, dtype: DType, backend: Backend, name: str = "full") -> Array:
    """Return a new array with ``value`` everywhere."""
    form = _source_form(COPY, shape, dtype, dtype, backend)
    value = dtypes.convert_scalar(name, value, dtype)
    return with_bounds(emit(form, (value,), form.result), value, value)


def progression(count: int, start: Any, step: Any, dtype: DType, backend: Backend) -> Array:
    """Return ``start + i * step`` for i below ``count``: in wrapping int64, or else in float64."""
    integers = isinstance(start, int) and isinstance(step, int)
    form = _source_form(
        ARANGE, (count,), dtype, dtypes.INT64 if integers else dtypes.FLOAT64, backend
    )
    if not integers:
        return emit(form, (float(start), float(step)), form.result)
    result = emit(form, [(n + 2**63) % 2**64 - 2**63 for n in (start, step)], form.result)
    low, high = sorted((start, start + (count - 1) * step))
    least, greatest = dtypes.INTEGER_RANGES.get(dtype, (1, 0))
    if least <= low and high <= greatest:
        with_bounds(result, low, high, distinct=step != 0)
    return result


def copy(x: Array, dtype: DType | None = None, order: str = "K") -> Array:
    """Return a new array with the values of ``x``, in order "K" (as ``x`` lies) or "C"."""
    source = x._layout
    form, layout = rules.copy(source, source.dtype if dtype is None else dtype, order)
    result = emit(form, (x,), layout)
    if x._storage.bounds and (bounds := known_bounds(x)):
        limits = dtypes.INTEGER_RANGES.get(layout.dtype) if source.dtype.kind in "iu" else None
        if layout.dtype is source.dtype or (
            limits and limits[0] <= bounds[0] <= bounds[1] <= limits[1]
        ):
            with_bounds(result, *bounds)
    return result


def cast(x: Array, dtype: DType) -> Array:
    """Return ``x`` itself if it has ``dtype``, else a copy that does."""
    return x if x._layout.dtype == dtype else copy(x, dtype)


def packed(x: Array, dtype: DType | None = None) -> Array:
    """Return ``x`` C-contiguous and with ``dtype``, copying only if it is not both already."""
    layout = x._layout
    return (
        x if layout.contiguous and (dtype is None or dtype == layout.dtype) else copy(x, dtype, "C")
    )


def overlay(pieces: Sequence[Array], starts: Sequence[Shape], shape: Shape, dtype: DType) -> Array:
    """Return an array of ``shape`` that the pieces, none empty, cover from their ``starts``."""
    form, layout = _overlay_form(tuple([x._layout for x in pieces]), tuple(starts), shape, dtype)
    return emit(form, pieces, layout)


@memoize
def _overlay_form(
    pieces: tuple[Layout, ...], starts: tuple[Shape, ...], shape: Shape, dtype: DType
) -> tuple[Form, Layout]:
    order = memory_order(*pieces)
    pieces = tuple([x.permute(order) for x in pieces])
    boxes = [(tuple([at[k] for k in order]), x.shape) for at, x in zip(starts, pieces, strict=True)]
    result = contiguous(tuple([shape[k] for k in order]), dtype, pieces[0].backend)
    form = make_form(OVERLAY, pieces, (dtype,) * (len(pieces) + 1), (result,), tuple(boxes))
    return form, result.permute(inverse(order))


@memoize
def _routine_form(
    op: Op,
    operands: tuple[Layout, ...],
    results: tuple[tuple[Shape, DType], ...],
    params: tuple[Any, ...],
) -> Form:
    rules.check_one_device(op.name, operands)
    layouts = tuple(contiguous(shape, dtype, operands[0].backend) for shape, dtype in results)
    return make_form(
        op, operands, (*[x.dtype for x in operands], layouts[0].dtype), layouts, params
    )


def _true_bools(x: Array) -> Array:
    """A routine takes bools to be 0 or 1, which a view of bytes or shared memory need not hold."""
    node = x._storage.node
    is_ours = node.form.result.dtype is BOOL and node.depth < IMMEDIATE
    return x if is_ours or not x._layout.backend.defers else copy(x, order="C")


def _prepare_routine(
    op: Op,
    operands: Sequence[Array],
    results: Sequence[tuple[Shape, DType]],
    params: tuple[Any, ...],
) -> tuple[Form, list[Array]]:
    operands = [_true_bools(x) if x._layout.dtype is BOOL else x for x in operands]
    return _routine_form(op, tuple([x._layout for x in operands]), tuple(results), params), operands


def routine(op: Op, operands: Sequence[Array], shape: Shape, dtype: DType, *params: Any) -> Array:
    """Record a routine with one contiguous result. It never runs if that result is empty."""
    form, operands = _prepare_routine(op, operands, ((shape, dtype),), params)
    return emit(form, operands, form.result)


def routine_now(
    op: Op, operands: Sequence[Array], results: Sequence[tuple[Shape, DType]], *params: Any
) -> list[Array]:
    """Launch a routine at once. It has a contiguous result for each (shape, dtype)."""
    form, operands = _prepare_routine(op, operands, results, params)
    storages = run_now(form, [x._storage.node for x in operands])
    return list(map(wrap, storages, form.results))
