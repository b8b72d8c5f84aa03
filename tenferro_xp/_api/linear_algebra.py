"""Products of matrices and tensors. Each comes down to `matmul`, or to a sum that fuses."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from tenferro_xp._api.arguments import as_array, as_arrays, as_axes, as_axis, as_int, as_ints
from tenferro_xp._api.manipulation import reshape
from tenferro_xp._api.primitives import binary, cast, copy, emit, fill, packed, unary, view, wrap
from tenferro_xp._api.reduction import reduce
from tenferro_xp._array import Array
from tenferro_xp._core.catalog.elementwise import CONJ, MULTIPLY
from tenferro_xp._core.catalog.linalg import MATMUL, leading_dimension
from tenferro_xp._core.catalog.reductions import SUM
from tenferro_xp._core.dtypes import BOOL, FLOAT16, FLOAT32, promote
from tenferro_xp._core.form import Form, make_form
from tenferro_xp._core.layout import Layout, Shape, broadcast_shapes, contiguous, memoize
from tenferro_xp._graph import rules
from tenferro_xp._graph.node import pending_node
from tenferro_xp._graph.record import record
from tenferro_xp._graph.rules import check_one_device

# With an operand no larger than this both ways, a product is bound by memory and wastes nearly all
# of a BLAS tile, so it is a sum that fuses.
MAX_TINY_SIDE = 8
# So is a stack of products with no side longer than this, since each has a tile to itself.
MAX_STACKED_SIDE = 16
# So is any product this small: a library call would take the host longer than the GPU takes.
MAX_SUMMED_PRODUCTS = 1 << 18
# Matrices with fewer rows are worth copying into one tall matrix, if they share the other operand.
MIN_BATCHED_ROWS = 32


class _Product(NamedTuple):
    """How to multiply two layouts: by ``form`` as they lie, or else by ``finish`` on two views."""

    result: Layout
    a: Layout
    b: Layout
    swapped: bool = False  # Whether ``a`` is a view of the second operand, and ``b`` of the first.
    form: Form | None = None
    finish: Callable[[Array, Array], Array] | None = None
    products: Form | None = None  # If ``form`` is a sum, what it adds up.


def matmul(x1: Array, x2: Array, /) -> Array:
    """Return the matrix product over the last two axes; the others broadcast.

    A 1-d ``x1`` is a row and a 1-d ``x2`` a column, and the added axis is dropped again.
    """
    if x1.__class__ is not Array or x2.__class__ is not Array:
        x1, x2 = as_arrays("matmul", (x1, x2))
    result, a, b, swapped, form, finish, products = _plan(x1._layout, x2._layout)
    if swapped:
        x1, x2 = x2, x1
    if form is not None and products is not None:
        node = pending_node(products, (x1._storage.node, x2._storage.node))
        return wrap(record(form, (node,), node.depth), result)
    if form is not None:
        return emit(form, (x1, x2), result)
    if finish is None:
        return fill(result.shape, 0, result.dtype, result.backend)
    product = finish(view(x1, a), view(x2, b))
    product._layout = result
    return product


@memoize
def _plan(x1: Layout, x2: Layout) -> _Product:
    check_one_device("matmul", (x1, x2))
    if not (x1.ndim and x2.ndim):
        raise ValueError(f"matmul: shapes {x1.shape} and {x2.shape} include a scalar; use multiply")
    a = x1 if x1.ndim > 1 else _with_unit_axis(x1, 0)
    b = x2 if x2.ndim > 1 else _with_unit_axis(x2, 1)
    (m, k), (inner, n) = a.shape[-2:], b.shape[-2:]
    if k != inner:
        raise ValueError(
            f"matmul: shapes {x1.shape} and {x2.shape} do not align: {k} is not {inner}"
        )
    try:
        stack = broadcast_shapes("matmul", a.shape[:-2], b.shape[:-2])
    except ValueError:
        shapes = f"{x1.shape} and {x2.shape}"
        raise ValueError(f"matmul: shapes {shapes} could not be broadcast together") from None
    shape = (*stack, *x1.shape[-2:-1], *x2.shape[1:][-1:])
    result = contiguous(shape, promote(a.dtype, b.dtype), a.backend)
    if not (result.size and k):
        return _Product(result, a, b)
    if a.dtype != b.dtype:
        return _Product(result, a, b, finish=_after_casts)
    a, b = a.broadcast((*stack, m, k)), b.broadcast((*stack, k, n))
    if not a.backend.defers:
        return _direct(result, a, b)
    if n == 1 < m:  # A column and a row lie alike, so the transposed product has the same result.
        return _plan_deferred(result, _transposed(b), _transposed(a))._replace(swapped=True)
    return _plan_deferred(result, a, b)


def _plan_deferred(result: Layout, a: Layout, b: Layout) -> _Product:
    *stack, m, k = a.shape
    n = b.shape[-1]
    if k == 1 or n == 1 or max(k, n) <= MAX_TINY_SIDE or result.size * k <= MAX_SUMMED_PRODUCTS:
        return _as_sum(result, a, b)
    # Matrices that meet the same b are the rows of one taller matrix.
    kept = max([axis + 1 for axis in range(len(stack)) if b.strides[axis]], default=0)
    rows = math.prod(stack[kept:]) * m
    if tall := a.reshape((*stack[:kept], rows, k)):
        a, m = tall, rows
        b = b.view((*stack[:kept], k, n), b.strides[:kept] + b.strides[-2:], b.offset)
    elif m < MIN_BATCHED_ROWS:
        return _Product(result, a, b, finish=lambda x, y: matmul(copy(x, order="C"), y))
    if m == 1 or max(k, m) <= MAX_TINY_SIDE or (kept and max(m, k, n) <= MAX_STACKED_SIDE):
        return _as_sum(result, a, b)
    left, right = _as_batch(a), _as_batch(b)
    if left and right:
        return _direct(result, left, right)
    return _Product(result, a, b, finish=_after_copies)


def _direct(result: Layout, a: Layout, b: Layout) -> _Product:
    return _Product(result, a, b, form=make_form(MATMUL, (a, b), (a.dtype,) * 3, (result,), ()))


def _as_batch(x: Layout) -> Layout | None:
    """Return a stack with one stack axis, if MATMUL can read it where it lies."""
    batch = x.reshape((math.prod(x.shape[:-2]), *x.shape[-2:]))
    if batch is None or x.dtype.kind in "biu":
        return batch
    return batch if batch.strides[0] >= 0 and leading_dimension(x.shape, x.strides) else None


def _after_casts(a: Array, b: Array) -> Array:
    dtype = promote(a.dtype, b.dtype)
    return matmul(cast(a, dtype), cast(b, dtype))


def _after_copies(a: Array, b: Array) -> Array:
    return matmul(_readable(a), _readable(b))


def _readable(x: Array) -> Array:
    layout = x._layout
    if _as_batch(layout):
        return x
    if any(layout.strides[:-2]):
        return copy(x, order="C")
    one = copy(view(x, layout.permute((-2, -1))), order="C")  # All the matrices are this one.
    return view(one, one._layout.broadcast(layout.shape))


def _as_sum(result: Layout, a: Layout, b: Layout) -> _Product:
    rows, columns = _with_unit_axis(a, a.ndim - 1), _with_unit_axis(_transposed(b), b.ndim - 2)
    products, layout = rules.elementwise(MULTIPLY, rows, columns)
    summed = rules.reduction(SUM, layout, (layout.ndim - 1,), a.dtype, False)
    if summed and summed[1].contiguous and a.dtype not in (BOOL, FLOAT16):
        return _Product(result, rows, columns, form=summed[0], products=products)
    return _Product(result, rows, columns, finish=lambda x, y: packed(sum_of_products(x, y, -1)))


def sum_of_products(a: Array, b: Array, axis: int | Shape) -> Array:
    """Return ``sum(a * b, axis)`` in the operands' dtype, but round float16 only at the end."""
    dtype = a._layout.dtype
    if dtype is FLOAT16:
        return cast(sum_of_products(cast(a, FLOAT32), cast(b, FLOAT32), axis), dtype)
    return reduce(SUM, binary(MULTIPLY, a, b), axis, False, dtype)


def _with_unit_axis(x: Layout, axis: int) -> Layout:
    shape, strides = x.shape, x.strides
    return x.view(
        (*shape[:axis], 1, *shape[axis:]), (*strides[:axis], 0, *strides[axis:]), x.offset
    )


@memoize
def _transposed(x: Layout) -> Layout:
    if x.ndim < 2:
        raise ValueError(f"matrix_transpose: shape {x.shape} has fewer than two axes")
    return x.permute((*range(x.ndim - 2), -1, -2))


def matrix_transpose(x: Array, /) -> Array:
    """Return a view with the last two axes exchanged."""
    x = as_array("matrix_transpose", x)
    return view(x, _transposed(x._layout))


def conjugated(x: Array) -> Array:
    return unary(CONJ, x) if x._layout.dtype.kind == "c" else x


def vecdot(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """Return the dot products of ``conj(x1)`` and ``x2`` along ``axis``; the others broadcast."""
    if x1.__class__ is not Array or x2.__class__ is not Array:
        x1, x2 = as_arrays("vecdot", (x1, x2))
    x1 = conjugated(x1)
    rows, columns, result = _plan_vecdot(x1._layout, x2._layout, as_int("vecdot", "axis", axis))
    return view(matmul(view(x1, rows), view(x2, columns)), result)


@memoize
def _plan_vecdot(x1: Layout, x2: Layout, axis: int) -> tuple[Layout, Layout, Layout]:
    check_one_device("vecdot", (x1, x2))
    a, b = [vectors_along("vecdot", x, axis) for x in (x1, x2)]
    if a.shape[-1] != b.shape[-1]:
        raise ValueError(f"vecdot: shapes {x1.shape} and {x2.shape} differ along axis {axis}")
    shape = broadcast_shapes("vecdot", a.shape[:-1], b.shape[:-1])
    result = contiguous(shape, promote(a.dtype, b.dtype), a.backend)
    return _with_unit_axis(a, a.ndim - 1), _with_unit_axis(b, b.ndim), result


def vectors_along(name: str, x: Layout, axis: int) -> Layout:
    """Return the view in which ``axis`` is the last."""
    axis = as_axis(name, axis, x.ndim)
    return x.permute([*[k for k in range(x.ndim) if k != axis], axis])


def tensordot(
    x1: Array, x2: Array, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2
) -> Array:
    """Contract the last ``axes`` axes of ``x1`` with the first of ``x2``, or two lists of axes.

    The result has the other axes of ``x1``, then those of ``x2``. Nothing is conjugated.
    """
    x1, x2 = as_arrays("tensordot", (x1, x2))
    if isinstance(axes, Sequence):
        if len(axes) != 2:
            raise ValueError(f"tensordot: axes must be a count or two lists of axes, not {axes}")
        first, second = [as_ints("tensordot", "an axis", k) for k in axes]
    else:
        count = as_int("tensordot", "axes", axes)
        if not 0 <= count <= min(x1.ndim, x2.ndim):
            raise ValueError(f"tensordot: shapes {x1.shape} and {x2.shape} have no {count} axes")
        first, second = tuple(range(-count, 0)), tuple(range(count))
    a, b = _plan_tensordot(x1._layout, x2._layout, first, second)
    return contract(view(x1, a), view(x2, b), 0, len(first))


@memoize
def _plan_tensordot(x1: Layout, x2: Layout, first: Shape, second: Shape) -> tuple[Layout, Layout]:
    check_one_device("tensordot", (x1, x2))
    first, second = as_axes("tensordot", first, x1.ndim), as_axes("tensordot", second, x2.ndim)
    if [x1.shape[k] for k in first] != [x2.shape[k] for k in second]:
        raise ValueError(
            f"tensordot: axes {first} of shape {x1.shape} do not match {second} of {x2.shape}"
        )
    # In memory order, the contracted axes most often merge without a copy.
    pairs = sorted(zip(first, second, strict=True), key=lambda pair: -abs(x1.strides[pair[0]]))
    a = x1.permute([k for k in range(x1.ndim) if k not in first] + [k for k, _ in pairs])
    b = x2.permute([k for _, k in pairs] + [k for k in range(x2.ndim) if k not in second])
    return a, b


def contract(a: Array, b: Array, stacked: int, summed: int) -> Array:
    """Multiply (*stack, *left, *inner) by (*stack, *inner, *right), given the counts of axes."""
    left, right, shape = _matrix_shapes(a._layout.shape, b._layout.shape, stacked, summed)
    return reshape(matmul(reshape(a, left), reshape(b, right)), shape)


@memoize
def _matrix_shapes(a: Shape, b: Shape, stacked: int, summed: int) -> tuple[Shape, Shape, Shape]:
    stack, cut = a[:stacked], len(a) - summed
    left, right = a[stacked:cut], b[stacked + summed :]
    m, k, n = math.prod(left), math.prod(a[cut:]), math.prod(right)
    return (*stack, m, k), (*stack, k, n), (*stack, *left, *right)
