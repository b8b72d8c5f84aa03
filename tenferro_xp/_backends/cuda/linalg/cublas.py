"""cuBLAS: matrix products, triangular solves, and LU and QR of whole stacks."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from tenferro_xp._backends.cuda.linalg.library import DATA_TYPES, LETTERS, Library, per_runtime
from tenferro_xp._backends.cuda.linalg.stack import MAX_BATCH, Stack, pieces
from tenferro_xp._core import dtypes
from tenferro_xp._core.backend import Buffer
from tenferro_xp._core.catalog.linalg import leading_dimension
from tenferro_xp._core.dtypes import DType
from tenferro_xp._core.form import Form
from tenferro_xp._core.layout import memoize

if TYPE_CHECKING:
    from tenferro_xp._backends.cuda.runtime import Runtime

_STATUSES = {
    1: "not initialized",
    7: "invalid value",
    8: "architecture mismatch",
    13: "execution failed",
    14: "internal error",
    15: "not supported",
}
CUBLAS = Library("cuBLAS", _STATUSES, out_of_memory=3)

PLAIN, TRANSPOSED, ADJOINT = range(3)
FILL_LOWER, FILL_UPPER = range(2)
LEFT = NON_UNIT = 0
_COMPUTE_32F, _COMPUTE_64F, _DEFAULT_ALGORITHM = 68, 70, -1
# Otherwise the default math mode, which has no TF32; atomics are off by default too.
_NO_REDUCED_PRECISION_REDUCTION = 16

_SCALARS = {dtype: np.array([0, 1, -1], dtype) for dtype in LETTERS}

# How BLAS reads a stack: (operation, leading dimension, step between matrices).
Reading = tuple[int, int, int]
Gemm = Callable[[int, int, int], None]


@functools.cache
def _scalar(value: int, dtype: DType) -> int:
    """Return the host address of 0, 1 or -1 in the dtype that ``dtype`` is computed in."""
    return _SCALARS[dtypes.promote(dtype, dtypes.FLOAT32)][value:].ctypes.data


@per_runtime
def _handle(runtime: Runtime) -> int:
    handle = CUBLAS.create(runtime, "cublasCreate_v2", "cublasDestroy_v2")
    CUBLAS.call("cublasSetStream_v2", "pp", handle, runtime.stream)
    CUBLAS.call("cublasSetMathMode", "pi", handle, _NO_REDUCED_PRECISION_REDUCTION)
    return handle


@memoize
def _gemm(
    runtime: Runtime,
    dtype: DType,
    sizes: tuple[int, int, int, int],
    a: Reading,
    b: Reading,
    c: Reading,
    subtract: bool = False,
) -> Gemm:
    """Return a function of three addresses for ``c = a @ b``, or for ``c -= a @ b``.

    The sizes are (batch, m, n, k).
    """
    batch, kind = sizes[0], DATA_TYPES[dtype]
    compute = _COMPUTE_64F if dtypes.to_real(dtype) == dtypes.FLOAT64 else _COMPUTE_32F
    alpha, beta = _scalar(-1 if subtract else 1, dtype), _scalar(int(subtract), dtype)
    first, second, out = pointers = [ctypes.c_void_p() for _ in range(3)]
    kept = 2 if batch == 1 else 3
    x, y, z = [(p, kind, *how[1:kept]) for p, how in zip(pointers, (a, b, c), strict=True)]
    values: list[Any] = [_handle(runtime), a[0], b[0], *sizes[1:], alpha, *x, *y, beta, *z]
    if batch == 1:
        symbol, signature = "cublasGemmEx_64", "piilllppilpilppilii"
    else:
        symbol, signature = "cublasGemmStridedBatchedEx_64", "piilllppillpillppilllii"
        values.append(batch)
    values += [compute, _DEFAULT_ALGORITHM]
    function = CUBLAS.function(symbol, signature)
    # Converting the arguments costs as much as the call, so it is done once.
    args = tuple(
        kind(value) if isinstance(value, int) else value
        for kind, value in zip(function.argtypes, values, strict=True)
    )

    def run(a_address: int, b_address: int, c_address: int) -> None:
        first.value, second.value, out.value = a_address, b_address, c_address
        if status := function(*args):
            raise CUBLAS.error(symbol, status)

    return run


def _transpose_of(shape: tuple[int, ...], strides: tuple[int, ...]) -> Reading:
    """BLAS takes a matrix that lies by rows for its transpose."""
    found = leading_dimension(shape, strides)
    assert found is not None
    return TRANSPOSED if found[0] else PLAIN, found[1], strides[0]


@memoize
def _matmul_for(runtime: Runtime, form: Form) -> Gemm:
    a, b = filter(None, form.operands)
    (batch, m, k), n = a.shape, b.shape[2]
    readings = _transpose_of(b.shape, b.strides), _transpose_of(a.shape, a.strides)
    return _gemm(runtime, a.dtype, (batch, n, m, k), *readings, (PLAIN, n, m * n))


def matmul(runtime: Runtime, form: Form, a: int, b: int) -> list[Buffer]:
    """A result in C order is, by columns, the product of the transposes in reverse."""
    out = runtime.allocate(form.result.nbytes)
    _matmul_for(runtime, form)(b, a, out.ptr)
    return [out]


def multiply(a: Stack, b: Stack, out: Stack | None = None, subtract: bool = False) -> Stack:
    """Return ``a @ b``, or ``out - a @ b``, by columns. A conjugated operand must lie by rows."""
    out = a.new(a.rows, b.columns) if out is None else out
    sizes = a.batch, a.rows, b.columns, a.columns
    gemm = _gemm(a.runtime, a.dtype, sizes, _reading(a), _reading(b), _reading(out), subtract)
    with a.runtime.timed("matmul"):
        gemm(a.ptr, b.ptr, out.ptr)
    return out


def _reading(x: Stack) -> Reading:
    step, down, across = x.strides
    if x.conjugated:
        return ADJOINT, down, step
    return _transpose_of((x.columns, x.rows), (step, across, down))


def _call(like: Stack, name: str, signature: str, *args: Any) -> None:
    CUBLAS.launch(
        like.runtime, f"cublas{LETTERS[like.dtype]}{name}", signature, _handle(like.runtime), *args
    )


def solve_lower(factor: Stack, b: Stack) -> None:
    """Overwrite one matrix ``b`` with ``inv(factor) @ b``."""
    modes, n = (LEFT, FILL_LOWER, PLAIN, NON_UNIT), b.rows
    args = *modes, n, b.columns, _scalar(1, b.dtype), factor.ptr, n, b.ptr, n
    _call(b, "trsm_v2_64", "piiiillpplpl", *args)


def solve_upper(factors: Stack, b: Stack) -> None:
    """Overwrite each ``b`` with ``inv(triu(factor)) @ b``."""
    modes, n = (LEFT, FILL_UPPER, PLAIN, NON_UNIT), b.rows
    for count, triangles, sides in pieces(MAX_BATCH, factors.pointers(), b.pointers()):
        args = *modes, n, b.columns, _scalar(1, b.dtype), triangles, n, sides, n, count
        _call(b, "trsmBatched", "piiiiiippipii", *args)


def factor_lu(a: Stack) -> Stack:
    """Overwrite ``a`` with its LU factors, and return the int32 pivots."""
    n = a.rows
    pivots, info = a.new(n, 1, dtypes.INT32), a.new(1, 1, dtypes.INT32)
    for count, matrices, swaps, status in pieces(MAX_BATCH, a.pointers(), pivots, info):
        _call(a, "getrfBatched", "pipippi", n, matrices, n, swaps, status, count)
    return pivots


def solve_lu(lu: Stack, pivots: Stack, b: Stack) -> None:
    """Overwrite ``b`` with the solutions."""
    n, unused = lu.rows, ctypes.byref(ctypes.c_int())
    for count, factors, swaps, sides in pieces(MAX_BATCH, lu.pointers(), pivots, b.pointers()):
        args = PLAIN, n, b.columns, factors, n, swaps, sides, n, unused, count
        _call(lu, "getrsBatched", "piiipippipi", *args)


def factor_qr(a: Stack, tau: Stack) -> None:
    """Overwrite ``a`` with R and the reflectors, whose factors go to ``tau``."""
    unused = ctypes.byref(ctypes.c_int())
    for count, matrices, factors in pieces(MAX_BATCH, a.pointers(), tau.pointers()):
        args = a.rows, a.columns, matrices, a.rows, factors, unused, count
        _call(a, "geqrfBatched", "piipippi", *args)
