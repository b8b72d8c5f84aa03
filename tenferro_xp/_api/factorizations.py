"""Factorizations of stacks of matrices, and what is computed from them."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from tenferro_xp._api.arguments import as_array, as_arrays
from tenferro_xp._api.creation import eye
from tenferro_xp._api.host import read_scalar
from tenferro_xp._api.linear_algebra import conjugated, matmul, matrix_transpose
from tenferro_xp._api.manipulation import broadcast_to, expand_dims, moveaxis, narrow, reshape
from tenferro_xp._api.primitives import apply, copy, fill, packed, routine, routine_now, unary
from tenferro_xp._api.reduction import reduce
from tenferro_xp._array import Array
from tenferro_xp._core.catalog import linalg as ops
from tenferro_xp._core.catalog.elementwise import ISNAN, WHERE
from tenferro_xp._core.catalog.reductions import ANY, SUM
from tenferro_xp._core.dtypes import FLOAT16, FLOAT64, INT32, DType, promote, to_complex, to_real
from tenferro_xp._core.layout import Layout, Shape, broadcast_shapes, memoize
from tenferro_xp._core.op import Op
from tenferro_xp._graph.rules import check_one_device

_SINGULAR = "singular matrix"
_NOT_CONVERGED = "did not converge; the matrix may hold NaN or an infinity"
_FAILURES = {
    ops.INV: _SINGULAR,
    ops.SOLVE: _SINGULAR,
    ops.CHOLESKY: "the matrix is not positive definite",
    **dict.fromkeys(
        (ops.EIGH, ops.EIGVALSH, ops.SVD, ops.SVDVALS, ops.EIG, ops.EIGVALS), _NOT_CONVERGED
    ),
}


class EigResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class QRResult(NamedTuple):
    Q: Array
    R: Array


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


def check_matrices(name: str, shape: Shape, square: bool) -> None:
    if len(shape) < 2 or (square and shape[-1] != shape[-2]):
        wanted = "(..., n, n)" if square else "(..., m, n)"
        raise LinAlgError(f"{name}: expected matrices of shape {wanted}, not {shape}")


@memoize
def _dtype(name: str, layout: Layout, square: bool) -> DType:
    check_matrices(name, layout.shape, square)
    if layout.dtype is FLOAT16:
        raise TypeError(f"{name}: not defined for float16; convert to float32 with astype")
    return FLOAT64 if layout.dtype.kind in "biu" else layout.dtype


def _matrices(name: str, x: Array, square: bool = True) -> Array:
    """Return ``x`` as the primitives take it."""
    x = as_array(name, x)
    return packed(x, _dtype(name, x._layout, square))


def _factor(op: Op, operands: Sequence[Array], *results: tuple[Shape, DType]) -> list[Array]:
    if not operands[-1]._layout.size:  # The only factor that is not empty then is a complete basis.
        return [identities(*result, operands[0]) for result in results]
    if op not in _FAILURES:
        return routine_now(op, operands, results)
    *arrays, failed = routine_now(op, operands, (*results, ((), INT32)))
    if not read_scalar(failed):
        return arrays
    if op in (ops.INV, ops.SOLVE):
        # cuSOLVER may turn a column of NaN into a zero pivot. In NumPy, such a result is NaN.
        a, *others = operands
        has_nan = reduce(ANY, unary(ISNAN, a), (-2, -1), True)
        if read_scalar(reduce(ANY, has_nan, None, False)):
            finite = packed(apply(WHERE, has_nan, identities(a.shape, a.dtype, a), a))
            return [apply(WHERE, has_nan, math.nan, _factor(op, (finite, *others), *results)[0])]
    raise LinAlgError(f"{op.name}: {_FAILURES[op]}")


def identities(shape: Shape, dtype: DType, like: Array) -> Array:
    if 0 in shape:
        return fill(shape, 0, dtype, like._layout.backend)
    return copy(broadcast_to(eye(shape[-1], dtype=dtype, device=like.device), shape), order="C")


def det(x: Array, /) -> Array:
    """Return the determinant of each square matrix."""
    x = _matrices("det", x)
    if not x.size:
        return fill(x.shape[:-2], 1, x.dtype, x._layout.backend)
    return routine(ops.DET, (x,), x.shape[:-2], x.dtype)


def slogdet(x: Array, /) -> SlogdetResult:
    """Return the sign and the logarithm of the magnitude of each determinant; 0 and -inf for 0."""
    x = _matrices("slogdet", x)
    stack, real, backend = x.shape[:-2], to_real(x.dtype), x._layout.backend
    if not x.size:
        return SlogdetResult(fill(stack, 1, x.dtype, backend), fill(stack, 0, real, backend))
    return SlogdetResult(*_factor(ops.SLOGDET, (x,), (stack, x.dtype), (stack, real)))


def inv(x: Array, /) -> Array:
    """Return the inverse of each square matrix. A singular one raises `LinAlgError`."""
    x = _matrices("inv", x)
    return _factor(ops.INV, (x,), (x.shape, x.dtype))[0]


def solve(x1: Array, x2: Array, /) -> Array:
    """Return ``x`` with ``x1 @ x == x2``. A singular ``x1`` raises `LinAlgError`.

    ``x2`` is one vector if it is 1-d, and else a stack of matrices that broadcasts with ``x1``.
    """
    a, b = as_arrays("solve", (x1, x2))
    check_one_device("solve", (a._layout, b._layout))
    dtype = _dtype("solve", a._layout, True)
    n = a.shape[-1]
    if b.shape[-2:][:1] != (n,):
        raise ValueError(f"solve: shapes {a.shape} and {b.shape} do not align")
    if b.ndim == 1:
        return reshape(solve(a, reshape(b, (n, 1))), a.shape[:-1])
    dtype = promote(dtype, _dtype("solve", b._layout, False))
    if a.shape[:-2] != b.shape[:-2]:
        stack = broadcast_shapes("solve", a.shape[:-2], b.shape[:-2])
        b = broadcast_to(b, stack + b.shape[-2:])
        if a.size == n * n and b.size:  # One factorization serves all the columns.
            b = moveaxis(b, -2, 0)
            columns = solve(reshape(a, (n, n)), reshape(b, (n, -1)))
            return packed(moveaxis(reshape(columns, b.shape), 0, -2))
        a = broadcast_to(a, (*stack, n, n))
    return _factor(ops.SOLVE, (packed(a, dtype), packed(b, dtype)), (b.shape, dtype))[0]


def cholesky(x: Array, /, *, upper: bool = False) -> Array:
    """Return the lower, or upper, Cholesky factor of each Hermitian matrix.

    Only that triangle of ``x`` is read. If it is not positive definite, this raises `LinAlgError`.
    """
    x = as_array("cholesky", x)
    if upper and x.ndim > 1:
        return matrix_transpose(cholesky(matrix_transpose(x)))
    x = _matrices("cholesky", x)
    return _factor(ops.CHOLESKY, (x,), (x.shape, x.dtype))[0]


def qr(x: Array, /, *, mode: Literal["reduced", "complete"] = "reduced") -> QRResult:
    """Return orthonormal ``Q`` and upper triangular ``R`` with ``Q @ R == x``.

    ``Q`` has min(m, n) columns, or all m of them in the mode "complete".
    """
    if mode not in ("reduced", "complete"):
        raise ValueError(f"qr: mode must be 'reduced' or 'complete', not {mode!r}")
    x = _matrices("qr", x, square=False)
    *stack, m, n = x.shape
    k = m if mode == "complete" else min(m, n)
    return QRResult(*_factor(ops.QR, (x,), ((*stack, m, k), x.dtype), ((*stack, k, n), x.dtype)))


def eigh(x: Array, /) -> EigResult:
    """Return the ascending eigenvalues of each Hermitian matrix, and its eigenvectors in columns.

    Only the lower triangle is read.
    """
    x = _matrices("eigh", x)
    return EigResult(*_factor(ops.EIGH, (x,), (x.shape[:-1], to_real(x.dtype)), (x.shape, x.dtype)))


def eigvalsh(x: Array, /) -> Array:
    """Return the ascending eigenvalues of each Hermitian matrix, from its lower triangle."""
    x = _matrices("eigvalsh", x)
    return _factor(ops.EIGVALSH, (x,), (x.shape[:-1], to_real(x.dtype)))[0]


def eig(x: Array, /) -> EigResult:
    """Return the complex eigenvalues of each square matrix, and unit eigenvectors in columns."""
    x = _matrices("eig", x)
    dtype = to_complex(x.dtype)
    return EigResult(*_factor(ops.EIG, (x,), (x.shape[:-1], dtype), (x.shape, dtype)))


def eigvals(x: Array, /) -> Array:
    """Return the complex eigenvalues of each square matrix, in no particular order."""
    x = _matrices("eigvals", x)
    return _factor(ops.EIGVALS, (x,), (x.shape[:-1], to_complex(x.dtype)))[0]


def svd(x: Array, /, *, full_matrices: bool = True) -> SVDResult:
    """Return ``U``, the descending singular values ``S``, and ``Vh`` of each matrix.

    ``U`` and ``Vh`` are square, or with ``full_matrices=False`` have min(m, n) columns and rows.
    """
    x = _matrices("svd", x, square=False)
    *stack, m, n = x.shape
    k = min(m, n)
    u, vh = ((*stack, m, m), (*stack, n, n)) if full_matrices else ((*stack, m, k), (*stack, k, n))
    values = (*stack, k), to_real(x.dtype)
    return SVDResult(*_factor(ops.SVD, (x,), (u, x.dtype), values, (vh, x.dtype)))


def svdvals(x: Array, /) -> Array:
    """Return the descending singular values of each matrix."""
    x = _matrices("svdvals", x, square=False)
    return _factor(ops.SVDVALS, (x,), ((*x.shape[:-2], min(x.shape[-2:])), to_real(x.dtype)))[0]


def _significant(name: str, s: Array, shape: Shape, rtol: float | Array | None) -> Array:
    """Return which singular values exceed ``rtol`` times the largest of their matrix."""
    if rtol is None:
        rtol = max(shape[-2:]) * float(np.finfo(s.dtype).eps)
    elif not isinstance(rtol, int | float):
        rtol = expand_dims(as_array(name, rtol, s), axis=-1)
    return s > narrow(s, -1, 0, min(1, s.shape[-1])) * rtol


def matrix_rank(x: Array, /, *, rtol: float | Array | None = None) -> Array:
    """Return how many singular values of each matrix exceed ``rtol`` times the largest.

    By default ``rtol`` is max(m, n) times the dtype's epsilon.
    """
    x = _matrices("matrix_rank", x, square=False)
    return reduce(SUM, _significant("matrix_rank", svdvals(x), x.shape, rtol), -1, False)


def pinv(x: Array, /, *, rtol: float | Array | None = None) -> Array:
    """Return the pseudo-inverse of each matrix. ``rtol`` is as for `matrix_rank`."""
    x = _matrices("pinv", x, square=False)
    u, s, vh = svd(x, full_matrices=False)
    inverse = apply(WHERE, _significant("pinv", s, x.shape, rtol), 1 / s, 0.0)
    scaled = matrix_transpose(vh) * expand_dims(inverse, axis=-2)
    return conjugated(matmul(scaled, matrix_transpose(u)))
