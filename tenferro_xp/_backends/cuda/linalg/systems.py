"""Determinants, inverses, linear systems and Cholesky factors."""

from tenferro_xp._backends.cuda.linalg import cublas, cusolver
from tenferro_xp._backends.cuda.linalg.stack import (
    HERMITIAN,
    THREADS,
    UPPER,
    WARP,
    Stack,
    any_flag,
    launch,
)
from tenferro_xp._core import dtypes
from tenferro_xp._core.backend import Buffer
from tenferro_xp._core.catalog.linalg import DET
from tenferro_xp._core.form import Form

# A batched call gives each matrix one block, and a single call gives it the whole GPU. The first
# wins once the stack has a matrix for every so many rows.
ROWS_PER_MATRIX = 100
# cuBLAS's batched LU slows down sharply beyond this many rows, where ours turns to matrix products.
# A right-hand side counts as half a row.
MAX_CUBLAS_LU = 160
PANEL = 32  # As in matrix_eliminate.cuh.


def _is_batched(a: Stack) -> bool:
    return a.batch > 1 and a.batch * ROWS_PER_MATRIX >= a.rows


def _eliminate(a: Stack, b: Stack | None) -> Stack:
    """Leave U in ``a`` and the solutions in ``b``. Return the pivots."""
    batched = _is_batched(a)
    if batched and a.rows + (b.columns // 2 if b else 0) > MAX_CUBLAS_LU:
        return _eliminate_by_panels(a, b)
    library = cublas if batched else cusolver
    pivots: Stack = library.factor_lu(a)
    if b:
        library.solve_lu(a, pivots, b)
    return pivots


def _eliminate_by_panels(a: Stack, b: Stack | None) -> Stack:
    n, pivots = a.rows, a.new(a.rows, 1, dtypes.INT32)
    args = a.ptr, b.ptr if b else 0, pivots.ptr, a.batch, n, b.columns if b else 0
    for start in range(0, n, PANEL):
        launch(a.runtime, "eliminate", a.dtype, a.batch * THREADS, "3P4q", *args, start)
        stop = start + PANEL
        if stop < n:
            ratios = a.below(stop, start).corner(n - stop, PANEL)
            for x in filter(None, (a.below(0, stop), b)):
                finished = x.below(start, 0).corner(PANEL, x.columns)
                cublas.multiply(ratios, finished, x.below(stop, 0), subtract=True)
    if b:
        cublas.solve_upper(a, b)
    return pivots


def determinant(form: Form, a: Stack) -> list[Buffer]:
    lu = a.copy()
    pivots = _eliminate(lu, None)
    results = [a.runtime.allocate(x.nbytes) for x in form.results]
    logarithms = 0 if form.op is DET else results[1].ptr
    pointers = a.ptr, lu.ptr, pivots.ptr, results[0].ptr, logarithms
    args = *pointers, a.batch, a.rows, pivots.dtype.itemsize
    launch(a.runtime, "determinant", a.dtype, a.batch * WARP, "5P3q", *args)
    return results


def solve(form: Form, a: Stack, b: Stack | None = None) -> list[Buffer]:
    """Without ``b``, invert."""
    x = a.corner(0, 0).copy(shape=(a.rows, a.rows)) if b is None else b.copy()
    lu, failed = a.copy(), a._replace(batch=1).flags()
    _eliminate(lu, x)
    args = lu.ptr, failed.ptr, a.batch, a.rows
    launch(a.runtime, "zero_pivot", a.dtype, a.batch * a.rows, "PPqq", *args)
    return [x.result(), failed.result()]


def cholesky(form: Form, a: Stack) -> list[Buffer]:
    factor, info = a.copy(HERMITIAN), a.new(1, 1, dtypes.INT32)
    cusolver.factor_cholesky(factor, info, _is_batched(a))
    return [factor.T.copy(UPPER).buffer, any_flag(info)]
