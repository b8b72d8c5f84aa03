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
ROWS_PER_MATRIX = 128
# cuBLAS's batched LU slows down sharply beyond this size, where ours turns to matrix products.
MAX_CUBLAS_LU = 64
PANEL = 32  # As in matrix_eliminate.cuh.


def _is_batched(a: Stack) -> bool:
    return a.batch > 1 and a.batch * ROWS_PER_MATRIX >= a.rows


def _eliminate(a: Stack, b: Stack | None) -> tuple[Stack, Stack]:
    """Leave U in ``a`` and the solutions in ``b``. Return the pivots, and flags for a zero one."""
    batched = _is_batched(a)
    if batched and a.rows > MAX_CUBLAS_LU:
        return _eliminate_by_panels(a, b)
    library, info = cublas if batched else cusolver, a.new(1, 1, dtypes.INT32)
    pivots = library.factor_lu(a, info)
    if b:
        library.solve_lu(a, pivots, b)
    return pivots, info


def _eliminate_by_panels(a: Stack, b: Stack | None) -> tuple[Stack, Stack]:
    n = a.rows
    pivots, info = a.new(n, 1, dtypes.INT32), a.flags()
    args = a.ptr, b.ptr if b else 0, pivots.ptr, info.ptr, a.batch, n, b.columns if b else 0
    for start in range(0, n, PANEL):
        launch(a.runtime, "eliminate", a.dtype, a.batch * THREADS, "4P4q", *args, start)
        stop = start + PANEL
        if stop < n:
            ratios = a.below(stop, start).corner(n - stop, PANEL)
            for x in filter(None, (a.below(0, stop), b)):
                finished = x.below(start, 0).corner(PANEL, x.columns)
                cublas.multiply(ratios, finished, x.below(stop, 0), subtract=True)
    if b:
        cublas.solve_upper(a, b)
    return pivots, info


def determinant(form: Form, a: Stack) -> list[Buffer]:
    lu = a.copy()
    pivots, _ = _eliminate(lu, None)
    results = [a.runtime.allocate(x.nbytes) for x in form.results]
    logarithms = 0 if form.op is DET else results[1].ptr
    args = lu.ptr, pivots.ptr, results[0].ptr, logarithms, a.batch, a.rows, pivots.dtype.itemsize
    launch(a.runtime, "determinant", a.dtype, a.batch * WARP, "4P3q", *args)
    return results


def solve(form: Form, a: Stack, b: Stack | None = None) -> list[Buffer]:
    """Without ``b``, invert."""
    x = a.corner(0, 0).copy(shape=(a.rows, a.rows)) if b is None else b.copy()
    _, info = _eliminate(a.copy(), x)
    return [x.result(), any_flag(info)]


def cholesky(form: Form, a: Stack) -> list[Buffer]:
    factor, info = a.copy(HERMITIAN), a.new(1, 1, dtypes.INT32)
    cusolver.factor_cholesky(factor, info, _is_batched(a))
    return [factor.T.copy(UPPER).buffer, any_flag(info)]
