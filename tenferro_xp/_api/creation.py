"""New arrays. All but `empty` are computed from the index, and so fuse into their readers."""

import math
from typing import Any, Literal

import numpy as np

from tenferro_xp._api.arguments import as_array, as_arrays, as_int, as_shape
from tenferro_xp._api.data_types import result_type
from tenferro_xp._api.manipulation import expanded, reshape, stretched
from tenferro_xp._api.primitives import (
    apply,
    binary,
    cast,
    copy,
    fill,
    progression,
    unary,
    view,
    wrap,
)
from tenferro_xp._api.replay import replayed
from tenferro_xp._array import Array
from tenferro_xp._backends import Device, resolve
from tenferro_xp._core import dtypes
from tenferro_xp._core.backend import Backend
from tenferro_xp._core.catalog import elementwise as ops
from tenferro_xp._core.dtypes import FLOAT64, INT64, SCALAR_DEFAULTS, DType, as_dtype
from tenferro_xp._core.layout import Layout, contiguous, inverse, memoize, memory_order
from tenferro_xp._core.op import Op
from tenferro_xp._graph.evaluate import note_allocation
from tenferro_xp._graph.node import stored
from tenferro_xp._graph.rules import check_one_device

Place = Device | str | None


def _layout(name: str, shape: Any, dtype: Any, device: Place) -> Layout:
    dtype = FLOAT64 if dtype is None else as_dtype(name, dtype)
    return contiguous(as_shape(name, shape), dtype, resolve(device))


def _layouts_like(name: str, x: Array, dtype: Any, device: Place) -> tuple[Layout, Layout]:
    """Return the layout of new memory, and its view with the shape and memory order of ``x``."""
    layout = as_array(name, x)._layout
    dtype = layout.dtype if dtype is None else as_dtype(name, dtype)
    return _in_order_of(layout, dtype, layout.backend if device is None else resolve(device))


@memoize
def _in_order_of(layout: Layout, dtype: DType, backend: Backend) -> tuple[Layout, Layout]:
    order = memory_order(layout)
    memory = contiguous(layout.permute(order).shape, dtype, backend)
    return memory, memory.permute(inverse(order))


def allocate(layout: Layout) -> Array:
    """Return an array in memory of its own, for a contiguous layout."""
    if not layout.size:
        return _filled("empty", layout, 0)
    note_allocation(layout.nbytes)
    leave = layout.backend.enter()
    try:
        return wrap(stored(layout.backend.allocate(layout.nbytes), layout), layout)
    finally:
        if leave is not None:
            leave()


def _filled(name: str, layout: Layout, value: Any) -> Array:
    return fill(layout.shape, value, layout.dtype, layout.backend, name)


def empty(
    shape: int | tuple[int, ...], *, dtype: DType | None = None, device: Place = None
) -> Array:
    """Return an array whose memory is allocated but not written. The default dtype is float64."""
    return allocate(_layout("empty", shape, dtype, device))


def zeros(
    shape: int | tuple[int, ...], *, dtype: DType | None = None, device: Place = None
) -> Array:
    """Return an array of zeros. The default dtype is float64."""
    return _filled("zeros", _layout("zeros", shape, dtype, device), 0)


def ones(
    shape: int | tuple[int, ...], *, dtype: DType | None = None, device: Place = None
) -> Array:
    """Return an array of ones. The default dtype is float64."""
    return _filled("ones", _layout("ones", shape, dtype, device), 1)


def full(
    shape: int | tuple[int, ...],
    fill_value: complex | Array,
    *,
    dtype: DType | None = None,
    device: Place = None,
) -> Array:
    """Return an array of ``fill_value``: a scalar, or an array that broadcasts to ``shape``."""
    if type(fill_value) in SCALAR_DEFAULTS:
        dtype = dtypes.scalar_dtype(fill_value) if dtype is None else dtype
        return _filled("full", _layout("full", shape, dtype, device), fill_value)
    value = _fill_array("full", fill_value, dtype, device)
    return copy(view(value, stretched("full", value._layout, as_shape("full", shape))), order="C")


def _fill_array(name: str, value: Any, dtype: Any, device: Place) -> Array:
    if not isinstance(value, Array):
        value = as_array(name, value, zeros((), device=device))
    value = value if device is None else value.to_device(device)
    return value if dtype is None else cast(value, as_dtype(name, dtype))


def empty_like(x: Array, /, *, dtype: DType | None = None, device: Place = None) -> Array:
    """Like `empty`, with the shape of ``x``, and by default its dtype and device."""
    memory, layout = _layouts_like("empty_like", x, dtype, device)
    return view(allocate(memory), layout)


def zeros_like(x: Array, /, *, dtype: DType | None = None, device: Place = None) -> Array:
    """Return zeros with the shape of ``x``, and by default its dtype and device."""
    memory, layout = _layouts_like("zeros_like", x, dtype, device)
    return view(_filled("zeros_like", memory, 0), layout)


def ones_like(x: Array, /, *, dtype: DType | None = None, device: Place = None) -> Array:
    """Return ones with the shape of ``x``, and by default its dtype and device."""
    memory, layout = _layouts_like("ones_like", x, dtype, device)
    return view(_filled("ones_like", memory, 1), layout)


def full_like(
    x: Array, /, fill_value: complex | Array, *, dtype: DType | None = None, device: Place = None
) -> Array:
    """Return ``fill_value`` with the shape of ``x``, and by default its dtype and device."""
    memory, layout = _layouts_like("full_like", x, dtype, device)
    if type(fill_value) in SCALAR_DEFAULTS:
        return view(_filled("full_like", memory, fill_value), layout)
    value = _fill_array("full_like", fill_value, layout.dtype, layout.backend.device)
    value = view(value, stretched("full_like", value._layout, layout.shape))
    return view(copy(view(value, value._layout.permute(memory_order(layout))), order="C"), layout)


def _numbers(name: str, values: tuple[Any, ...], device: Place) -> tuple[list[Any], Backend]:
    """Return the values as Python scalars, and the backend: by default, that of a 0-d array."""
    numbers = []
    for value in values:
        if isinstance(value, Array | np.ndarray | np.generic) and not value.ndim:
            device = value.device if device is None and isinstance(value, Array) else device
            value = value.item()
        if not isinstance(value, int | float | complex):
            raise TypeError(f"{name}: expected a scalar, not {type(value).__name__}")
        numbers.append(value)
    return numbers, resolve(device)


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: DType | None = None,
    device: Place = None,
) -> Array:
    """Return ``start, start + step, ...`` up to but not including ``stop``.

    With one argument, count from 0 to it. The default dtype is int64 for integers, else float64.
    """
    given = (0, start, step) if stop is None else (start, stop, step)
    (first, last, delta), backend = _numbers("arange", given, device)
    if isinstance(first + last + delta, complex):
        raise TypeError(f"arange: start, stop and step must be real, not {given}")
    if delta == 0:
        raise ZeroDivisionError("arange: step must not be 0")
    integers = isinstance(first + last + delta, int)
    if dtype is None and integers:  # Only a dtype that was asked for may wrap around.
        dtypes.convert_scalar("arange", last - 1 if delta > 0 else last + 1, INT64)
    dtype = (INT64 if integers else FLOAT64) if dtype is None else as_dtype("arange", dtype)
    steps = -((first - last) // delta) if integers else (last - first) / delta
    if not steps < 2**63:
        raise ValueError(f"arange: cannot count from {first} to {last} in steps of {delta}")
    # A quotient that underflows, or an infinite step, still leaves room for the first element.
    count = math.ceil(max(steps, last > first if delta > 0 else last < first))
    if count < 2:
        return fill((count,), first if count else 0, dtype, backend, "arange")
    if dtype.kind in "iu":
        first, second = [dtypes.convert_scalar("arange", n, dtype) for n in (first, first + delta)]
        delta = second - first
    elif not integers or max(abs(first), abs(last)) >= 2**63:
        first, delta = float(first), float((first + delta) - first)  # Rounded as NumPy's step is.
    return progression(count, first, delta, dtype, backend)


def linspace(
    start: complex,
    stop: complex,
    /,
    num: int,
    *,
    dtype: DType | None = None,
    device: Place = None,
    endpoint: bool = True,
) -> Array:
    """Return ``num`` evenly spaced values from ``start`` to ``stop``, or to one step before it."""
    ends = (start, stop)
    (start, stop), backend = _numbers("linspace", ends, device)
    num = as_int("linspace", "num", num)
    if num < 0:
        raise ValueError(f"linspace: num must not be negative, but is {num}")
    # As in NumPy, ends that have a dtype set the precision of the arithmetic.
    natural = result_type(1.0, *ends)
    start, stop = [dtypes.convert_scalar("linspace", end, natural) for end in (start, stop)]
    intervals = max(num - bool(endpoint), 1)
    width = dtypes.convert_scalar("linspace", stop - start, natural)
    step = dtypes.convert_scalar("linspace", width / intervals, natural)
    dtype = natural if dtype is None else as_dtype("linspace", dtype)
    if natural.kind == "c" and dtype.kind != "c":
        raise TypeError(f"linspace: complex ends need a complex dtype, not {dtype}")
    if num < 2:
        values = fill((num,), start, natural, backend)
    elif natural is FLOAT64 and step:
        values = progression(num, start, step, FLOAT64, backend)
    else:
        index = progression(num, 0, 1, dtypes.to_real(natural), backend)
        values = (index * step if step else index / intervals * width) + start
    if endpoint and num > 1 and not backend.defers:
        values[-1] = stop
    elif endpoint and num > 1:
        values = apply(ops.WHERE, _counting(num, 0, backend) == num - 1, stop, values)
    return cast(unary(ops.FLOOR, values) if dtype.kind in "iu" else values, dtype)


def _counting(count: int, start: int, backend: Backend) -> Array:
    """Return consecutive integers, to be compared: narrow ones are faster."""
    reach = count + abs(start)
    narrowest = dtypes.INT32 if backend.defers or reach >= 2**15 else dtypes.INT16
    return progression(count, start, 1, narrowest if reach < 2**31 else INT64, backend)


def _against_diagonal(op: Op, rows: int, columns: int, k: int, backend: Backend) -> Array:
    """Return the matrix ``op(row + k, column)``."""
    shifted = _counting(rows, max(-rows, min(k, columns)), backend)
    shifted = view(shifted, expanded(op.name, shifted._layout, (1,)))
    return binary(op, shifted, _counting(columns, 0, backend))


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DType | None = None,
    device: Place = None,
) -> Array:
    """Return a matrix with ones on diagonal ``k`` (above the main one if positive), else zeros."""
    layout = _layout("eye", (n_rows, n_rows if n_cols is None else n_cols), dtype, device)
    (rows, columns), k = layout.shape, as_int("eye", "k", k)
    if layout.backend.defers:
        return cast(_against_diagonal(ops.EQUAL, rows, columns, k, layout.backend), layout.dtype)
    result = _filled("eye", layout, 0)
    length = max(0, min(rows + min(k, 0), columns - max(k, 0)))
    view(result, layout.view([length], [columns + 1], max(k, -k * columns)))[...] = True
    return result


def tril(x: Array, /, *, k: int = 0) -> Array:
    """Return each matrix of ``x`` with zeros above diagonal ``k``."""
    return _triangle(as_array("tril", x), "tril", ops.GREATER_EQUAL, as_int("tril", "k", k))


def triu(x: Array, /, *, k: int = 0) -> Array:
    """Return each matrix of ``x`` with zeros below diagonal ``k``."""
    return _triangle(as_array("triu", x), "triu", ops.LESS_EQUAL, as_int("triu", "k", k))


@replayed
def _triangle(x: Array, name: str, op: Op, k: int) -> Array:
    if x.ndim < 2:
        raise ValueError(f"{name}: x must have at least two axes, but has shape {x.shape}")
    rows, columns = x.shape[-2:]
    kept = _against_diagonal(op, rows, columns, k, x._layout.backend)
    return apply(ops.WHERE, kept, x, False)


def meshgrid(*arrays: Array, indexing: Literal["xy", "ij"] = "xy") -> tuple[Array, ...]:
    """Return one coordinate array for each vector, all with one axis for each vector.

    With ``indexing="xy"`` the first two axes are swapped, so that the first vector runs along rows.
    """
    if indexing not in ("xy", "ij"):
        raise ValueError(f"meshgrid: indexing must be 'xy' or 'ij', not {indexing!r}")
    vectors = [reshape(x, (-1,)) for x in as_arrays("meshgrid", arrays)]
    if vectors:
        check_one_device("meshgrid", [x._layout for x in vectors])
    axes = list(range(len(vectors)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    shape = [vectors[k].size for k in axes]
    grids = []
    for axis, x in zip(axes, vectors, strict=True):
        strides = [x._layout.strides[0] * (k == axis) for k in range(len(axes))]
        grids.append(copy(view(x, x._layout.view(shape, strides, x._layout.offset)), order="C"))
    return tuple(grids)
