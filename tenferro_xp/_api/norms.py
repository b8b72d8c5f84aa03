"""Norms of vectors and matrices, composed from reductions so that they fuse."""

import math
from typing import Any, Literal

from tenferro_xp._api.arguments import as_array, as_axes, as_ints
from tenferro_xp._api.factorizations import check_matrices, svdvals
from tenferro_xp._api.manipulation import expand_dims, moveaxis
from tenferro_xp._api.primitives import binary, cast, unary
from tenferro_xp._api.reduction import extent, reduce
from tenferro_xp._api.replay import replayed
from tenferro_xp._array import Array, Axes
from tenferro_xp._core.catalog import elementwise as ops
from tenferro_xp._core.catalog.reductions import MAX, MIN, SUM
from tenferro_xp._core.dtypes import FLOAT16, FLOAT32, FLOAT64, to_real
from tenferro_xp._core.layout import memoize

_axes = memoize(as_axes)


def vector_norm(
    x: Array, /, *, axis: Axes = None, keepdims: bool = False, ord: int | float = 2
) -> Array:
    """Return ``sum(abs(x)**ord)**(1/ord)`` over ``axis``, by default over all of ``x``.

    ``ord`` inf and -inf give the greatest and the least magnitude, and 0 counts what is not zero.
    """
    x = as_array("vector_norm", x)
    if axis is not None and axis.__class__ is not int:
        axis = as_ints("vector_norm", "axis", axis)
    axes, dtype = _axes("vector_norm", axis, len(x._layout.shape)), x._layout.dtype
    if not hasattr(ord, "__float__"):
        raise ValueError(f"vector_norm: ord must be a number, not {ord!r}")
    wide = FLOAT32 if dtype is FLOAT16 else FLOAT64 if dtype.kind in "biu" else dtype
    result = _vector_norm(cast(x, wide), axes, keepdims, float(ord))
    return cast(result, FLOAT16) if dtype is FLOAT16 else result


@replayed
def _vector_norm(x: Array, axes: tuple[int, ...], keepdims: bool, order: float) -> Array:
    if order == 2:
        if x._layout.dtype.kind == "c":
            re, im = unary(ops.REAL_PART, x), unary(ops.IMAG_PART, x)
            squares = re * re + im * im
        else:
            squares = unary(ops.SQUARE, x)
        return unary(ops.SQRT, reduce(SUM, squares, axes, keepdims))
    if order == 0:
        return reduce(SUM, binary(ops.NOT_EQUAL, x, 0), axes, keepdims, to_real(x.dtype))
    sizes = unary(ops.ABS, x)
    if order == 1 or (order == math.inf and not extent(x._layout, axes)):
        return reduce(SUM, sizes, axes, keepdims)
    if math.isinf(order):
        return reduce(MAX if order > 0 else MIN, sizes, axes, keepdims)
    return reduce(SUM, sizes**order, axes, keepdims) ** (1 / order)


def matrix_norm(
    x: Array,
    /,
    *,
    keepdims: bool = False,
    ord: int | float | Literal["fro", "nuc"] | None = "fro",
) -> Array:
    """Return a norm of each matrix.

    ``ord`` is "fro" (Frobenius), "nuc" (the sum of the singular values), 1 (the greatest column
    sum), inf (row sum) or 2 (singular value). Negated, the last three take the least instead.
    """
    x = as_array("matrix_norm", x)
    check_matrices("matrix_norm", x.shape, square=False)
    if ord is None or ord == "fro":
        return vector_norm(x, axis=(-2, -1), keepdims=keepdims)
    if ord in ("nuc", 2, -2):
        sizes = svdvals(x)
    elif ord in (1, -1, math.inf, -math.inf):
        sizes = vector_norm(x, axis=-2 if ord in (1, -1) else -1, ord=1)
    else:
        raise ValueError(f"matrix_norm: ord must be 'fro', 'nuc', ±1, ±2 or ±inf, not {ord!r}")
    result = vector_norm(sizes, axis=-1, ord=1 if isinstance(ord, str) else ord * math.inf)
    return expand_dims(result, axis=(-2, -1)) if keepdims else result


def norm(x: Array, ord: Any = None, axis: Axes = None, keepdims: bool = False) -> Array:
    """Return `vector_norm` over one axis or `matrix_norm` over two, as ``numpy.linalg.norm``."""
    x = as_array("norm", x)
    axes = as_axes("norm", axis, x.ndim)
    if len(axes) == 1 or (ord is None and axis is None):
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=2 if ord is None else ord)
    if len(axes) != 2:
        raise ValueError(f"norm: a norm is over one axis or two, not over {axes}")
    result = matrix_norm(moveaxis(x, axes, (-2, -1)), ord=ord)
    return expand_dims(result, axis=axes) if keepdims else result
