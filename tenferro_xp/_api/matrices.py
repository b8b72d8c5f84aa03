"""Diagonals, small products and powers, composed from other functions."""

from tenferro_xp._api.arguments import as_array, as_arrays, as_int
from tenferro_xp._api.factorizations import check_matrices, identities, inv
from tenferro_xp._api.joining import concat
from tenferro_xp._api.linear_algebra import matmul, vectors_along
from tenferro_xp._api.manipulation import expand_dims, narrowed
from tenferro_xp._api.primitives import copy, view
from tenferro_xp._api.reduction import reduce
from tenferro_xp._array import Array
from tenferro_xp._core.catalog.reductions import SUM
from tenferro_xp._core.dtypes import DType
from tenferro_xp._core.layout import Layout, broadcast_shapes, memoize
from tenferro_xp._graph.rules import check_one_device


@memoize
def _diagonal(name: str, x: Layout, offset: int) -> Layout:
    check_matrices(name, x.shape, square=False)
    (*stack, m, n), (*steps, down, across) = x.shape, x.strides
    row, column = max(-offset, 0), max(offset, 0)
    shape = *stack, max(0, min(m - row, n - column))
    return x.view(
        shape, (*steps, down + across), x.offset + row * down + column * across
    ).read_only()


def diagonal(x: Array, /, *, offset: int = 0) -> Array:
    """Return a read-only view of each matrix's diagonal; above the main one if ``offset > 0``."""
    x = as_array("diagonal", x)
    return view(x, _diagonal("diagonal", x._layout, as_int("diagonal", "offset", offset)))


def trace(x: Array, /, *, offset: int = 0, dtype: DType | None = None) -> Array:
    """Return the sum along each matrix's diagonal. ``dtype`` is as for `sum`."""
    x = as_array("trace", x)
    layout = _diagonal("trace", x._layout, as_int("trace", "offset", offset))
    return reduce(SUM, view(x, layout), -1, False, dtype)


def outer(x1: Array, x2: Array, /) -> Array:
    """Return the matrix of all products of an element of ``x1`` and one of ``x2``, both 1-d."""
    x1, x2 = as_arrays("outer", (x1, x2))
    check_one_device("outer", (x1._layout, x2._layout))
    if x1.ndim != 1 or x2.ndim != 1:
        raise ValueError(f"outer: expected two vectors, not shapes {x1.shape} and {x2.shape}")
    return expand_dims(x1, axis=1) * x2


def cross(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """Return the cross products of the 3-vectors along ``axis``; the other axes broadcast."""
    x1, x2 = as_arrays("cross", (x1, x2))
    first, second = _components(x1._layout, x2._layout, as_int("cross", "axis", axis))
    a, b = [view(x1, layout) for layout in first], [view(x2, layout) for layout in second]
    return concat([a[k - 2] * b[k - 1] - a[k - 1] * b[k - 2] for k in range(3)], axis=axis)


@memoize
def _components(x1: Layout, x2: Layout, axis: int) -> list[list[Layout]]:
    """Return three views of each operand, with extent 1 along ``axis`` of the result."""
    check_one_device("cross", (x1, x2))
    a, b = vectors_along("cross", x1, axis), vectors_along("cross", x2, axis)
    if a.shape[-1] != 3 or b.shape[-1] != 3:
        raise ValueError(
            f"cross: axis {axis} of shapes {x1.shape} and {x2.shape} must have extent 3"
        )
    shape = broadcast_shapes("cross", a.shape, b.shape)
    order = list(range(len(shape) - 1))
    order.insert(axis % len(shape), -1)
    return [
        [narrowed(x.broadcast(shape), -1, k, 1).permute(order) for k in range(3)] for x in (a, b)
    ]


def matrix_power(x: Array, n: int, /) -> Array:
    """Return each square matrix to the power ``n``. A negative power is one of the inverse."""
    x, n = as_array("matrix_power", x), as_int("matrix_power", "n", n)
    check_matrices("matrix_power", x.shape, square=True)
    if n == 0:
        return identities(x.shape, x.dtype, x)
    if n == 1:
        return copy(x)
    result = base = inv(x) if n < 0 else x
    for bit in f"{abs(n):b}"[1:]:
        result = matmul(result, result)
        if bit == "1":
            result = matmul(result, base)
    return result
