"""Eigenvalues and singular values.

The iterative solvers may overflow, or never end, on extreme input. So each matrix is scaled by a
power of two, which is exact, and what is not finite is flagged and replaced before they see it.
"""

import numpy as np

from tenferro_xp._backends.cuda.linalg import cublas, cusolver, qr
from tenferro_xp._backends.cuda.linalg.stack import ALL, HERMITIAN, Stack, any_flag, launch
from tenferro_xp._core.backend import Buffer
from tenferro_xp._core.catalog.linalg import EIG, EIGH, SVDVALS
from tenferro_xp._core.dtypes import FLOAT64, promote, to_real
from tenferro_xp._core.form import Form

# From this many rows for each column, it is faster to decompose the R of a QR factorization.
MIN_QR_RATIO = 2
# The polar method is the fastest beyond these sizes: for values alone, and with vectors. The error
# of Jacobi's method also grows with the size.
MAX_BIDIAGONAL = 96
MAX_JACOBI = 128


def _normalize(a: Stack, keep: int = ALL) -> tuple[Stack, Stack, Stack]:
    """Return the scaled copy, the exponents, and flags for the matrices that are not finite."""
    flags = a.flags()
    exponents = a.exponents(keep, flags)
    return a.copy(keep, scale=(exponents, -1)), exponents, flags


def _restore(values: Stack, exponents: Stack) -> Buffer:
    return values.copy(scale=(exponents, 1)).result()


def eigh(form: Form, a: Stack) -> list[Buffer]:
    (work, exponents, flags), info = _normalize(a, HERMITIAN), a.flags()
    values = cusolver.eigh(work, info, form.op is EIGH)
    vectors = [work.result()] if form.op is EIGH else []
    return [_restore(values, exponents), *vectors, any_flag(flags, info)]


def eig(form: Form, a: Stack) -> list[Buffer]:
    (work, exponents, flags), info = _normalize(a), a.flags()
    values, packed = cusolver.eig(work, info, form.op is EIG)
    vectors = [_unpack(values, packed)] if form.op is EIG else []
    return [_restore(values, exponents), *vectors, any_flag(flags, info)]


def _unpack(values: Stack, packed: Stack) -> Buffer:
    if packed.dtype.kind == "c":
        return packed.result()
    n = packed.rows
    out, items = values.new(n, n).T, packed.batch * n * n
    args = packed.ptr, values.ptr, out.ptr, items, n
    launch(packed.runtime, "eigenvectors", packed.dtype, items, "3P2q", *args)
    return out.result()


def svd(form: Form, a: Stack) -> list[Buffer]:
    wide = a.rows < a.columns
    (work, exponents, flags), info = _normalize(a.T if wide else a), a.flags()
    if form.op is SVDVALS:
        return [_restore(_svd(work, info, 0)[1], exponents), any_flag(flags, info)]
    u, s, vh = _svd(work, info, form.results[2].shape[-2] if wide else form.result.shape[-1])
    if wide:
        u, vh = vh.T, u.T
    return [u.result(), _restore(s, exponents), vh.result(), any_flag(flags, info)]


def _svd(a: Stack, info: Stack, width: int) -> tuple[Stack, Stack, Stack]:
    """Return ``width`` columns of u, then s and vh, of scratch matrices that are not wide."""
    m, n = a.rows, a.columns
    if m <= cusolver.MAX_BATCHED_JACOBI:
        return cusolver.svd_jacobi(a, info, width)
    if m >= MIN_QR_RATIO * n or n <= cusolver.MAX_BATCHED_JACOBI:
        q, r = qr.factor(a, width, signed=False)
        rotation, s, vh = _svd(r.corner(n, n).copy(), info, min(width, n))
        if width == n:
            q = cublas.multiply(rotation.T, q.T).T
        elif width:
            cublas.multiply(q.corner(m, n).copy(), rotation, out=q.corner(m, n))
        return q, s, vh
    if not width and n <= MAX_BIDIAGONAL:
        return cusolver.svd_bidiagonal(a, info, width)
    if width and n <= MAX_JACOBI:
        return cusolver.svd_jacobi(a, info, width)
    return _svd_polar(a, info, width) or cusolver.svd_bidiagonal(a, info, width)


def _svd_polar(a: Stack, info: Stack, width: int) -> tuple[Stack, Stack, Stack] | None:
    """Always in double precision: in single, even a random matrix is perturbed beyond use."""
    # The largest singular value of a normalized matrix is at least 1/2.
    tolerance, wide = float(np.finfo(a.dtype).eps) / 2, promote(a.dtype, FLOAT64)
    found = cusolver.svd_polar(a.copy(dtype=wide), info, width, tolerance)
    if found is None or wide is a.dtype:
        return found
    u, s, vh = found
    if width:
        u, vh = u.copy(dtype=a.dtype), vh.copy(dtype=a.dtype)
    return u, s.copy(dtype=to_real(a.dtype)), vh
