"""Determinants, inverses, linear systems and Cholesky factors."""

from tenferro_xp._backends.cuda.linalg import cublas, cusolver
from tenferro_xp._backends.cuda.linalg.stack import HERMITIAN, UPPER, WARP, Stack, any_flag, launch
from tenferro_xp._core import dtypes
from tenferro_xp._core.backend import Buffer
from tenferro_xp._core.catalog.linalg import DET
from tenferro_xp._core.form import Form

# A batched call gives each matrix one block, and a single call gives it the whole GPU. The first
# wins once the stack has a matrix for every so many rows.
ROWS_PER_MATRIX = 32


def _is_batched(a: Stack) -> bool:
    return a.batch > 1 and a.batch * ROWS_PER_MATRIX >= a.rows


def _factor_lu(a: Stack) -> tuple[Stack, Stack, Stack]:
    lu, info = a.copy(), a.new(1, 1, dtypes.INT32)
    return lu, (cublas if _is_batched(a) else cusolver).factor_lu(lu, info), info


def determinant(form: Form, a: Stack) -> list[Buffer]:
    lu, pivots, _ = _factor_lu(a)
    results = [a.runtime.allocate(x.nbytes) for x in form.results]
    logarithms = 0 if form.op is DET else results[1].ptr
    args = lu.ptr, pivots.ptr, results[0].ptr, logarithms, a.batch, a.rows, pivots.dtype.itemsize
    launch(a.runtime, "determinant", a.dtype, a.batch * WARP, "4P3q", *args)
    return results


def solve(form: Form, a: Stack, b: Stack | None = None) -> list[Buffer]:
    """Without ``b``, invert."""
    lu, pivots, info = _factor_lu(a)
    x = a.corner(0, 0).copy(shape=(a.rows, a.rows)) if b is None else b.copy()
    (cublas if _is_batched(a) else cusolver).solve_lu(lu, pivots, x)
    return [x.result(), any_flag(info)]


def cholesky(form: Form, a: Stack) -> list[Buffer]:
    factor, info = a.copy(HERMITIAN), a.new(1, 1, dtypes.INT32)
    cusolver.factor_cholesky(factor, info, _is_batched(a))
    return [factor.T.copy(UPPER).buffer, any_flag(info)]
