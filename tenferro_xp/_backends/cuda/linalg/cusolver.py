"""cuSOLVER. Every stack here is dense and lies by columns, and ``a`` is overwritten.

Only where the library has no batched call is a stack walked one matrix at a time.
"""

from __future__ import annotations

import ctypes
from typing import TYPE_CHECKING, NamedTuple

from tenferro_xp._backends.cuda.linalg.cublas import FILL_LOWER, PLAIN
from tenferro_xp._backends.cuda.linalg.library import DATA_TYPES, LETTERS, Library, per_runtime
from tenferro_xp._backends.cuda.linalg.stack import MAX_BATCH, Stack, pieces
from tenferro_xp._core import dtypes
from tenferro_xp._core.errors import BackendFailure

if TYPE_CHECKING:
    from tenferro_xp._backends.cuda.runtime import Runtime

_STATUSES = {
    1: "not initialized",
    3: "invalid value",
    4: "architecture mismatch",
    6: "execution failed",
    7: "internal error",
    9: "not supported",
}
CUSOLVER = Library("cuSOLVER", _STATUSES, out_of_memory=2)

MAX_BATCHED_JACOBI = 32  # All that gesvdjBatched takes.
# syevBatched wants much scratch for each matrix, however small, and indexes with 32 bits.
MAX_EIGH_BATCH = 4096
MAX_EIGH_ELEMENTS = 1 << 26


class _Context(NamedTuple):
    handle: int
    params: int
    jacobi: int


@per_runtime
def _context(runtime: Runtime) -> _Context:
    handle, params, jacobi = [
        CUSOLVER.create(runtime, f"cusolverDnCreate{what}", f"cusolverDnDestroy{what}")
        for what in ("", "Params", "GesvdjInfo")
    ]
    CUSOLVER.call("cusolverDnSetStream", "pp", handle, runtime.stream)
    return _Context(handle, params, jacobi)


def _generic(
    a: Stack,
    name: str,
    signature: str,
    args: tuple[int, ...],
    info: int,
    *,
    pivots: int = 0,
    batch: int = 0,
    error: int = 0,
) -> None:
    """Call a function of the 64-bit interface, with the workspaces that it asks for."""
    runtime, symbol, compute = a.runtime, f"cusolverDnX{name}", DATA_TYPES[a.dtype]
    front = *_context(runtime)[:2], *args
    swaps, count = [pivots] if pivots else [], [batch] if batch else []
    last, last_signature = ([error], "p") if error else (count, "l" * len(count))
    on_device, on_host = ctypes.c_size_t(), ctypes.c_size_t()
    query = *front, compute, ctypes.byref(on_device), ctypes.byref(on_host), *count
    CUSOLVER.call(f"{symbol}_bufferSize", f"pp{signature}ipp" + "l" * len(count), *query)
    device, host = runtime.allocate(max(on_device.value, 1)), (ctypes.c_char * on_host.value)()
    work = device.ptr, on_device.value, ctypes.addressof(host), on_host.value
    signature = f"pp{signature}{'p' * len(swaps)}ipzpzp{last_signature}"
    CUSOLVER.launch(a.runtime, symbol, signature, *front, *swaps, compute, *work, info, *last)
    if on_host.value:  # Queued work may still use it.
        runtime.read(info, (), dtypes.INT32)


def _typed(
    a: Stack, name: str, signature: str, args: tuple[int, ...], info: int, *tail: int
) -> None:
    """Call a function of the 32-bit interface. ``tail`` is the Jacobi settings, then a count."""
    symbol, size = f"cusolverDn{LETTERS[a.dtype]}{name}", ctypes.c_int()
    if a.rows * a.columns >= 2**31:
        raise BackendFailure(CUSOLVER.name, f"{symbol} takes fewer than 2**31 elements")
    front, ending = (_context(a.runtime).handle, *args), "pi"[: len(tail)]
    CUSOLVER.call(
        f"{symbol}_bufferSize", f"p{signature}p{ending}", *front, ctypes.byref(size), *tail
    )
    work = a.runtime.allocate(max(size.value, 1) * a.dtype.itemsize)
    CUSOLVER.launch(
        a.runtime, symbol, f"p{signature}pip{ending}", *front, work.ptr, size.value, info, *tail
    )


def factor_lu(a: Stack) -> Stack:
    """Return the int64 pivots."""
    n, kind = a.rows, DATA_TYPES[a.dtype]
    pivots, info = a.new(n, 1, dtypes.INT64), a.new(1, 1, dtypes.INT32)
    for _, matrix, swaps, status in pieces(1, a, pivots, info):
        _generic(a, "getrf", "llipl", (n, n, kind, matrix, n), status, pivots=swaps)
    return pivots


def solve_lu(lu: Stack, pivots: Stack, b: Stack) -> None:
    """Overwrite ``b`` with the solutions."""
    n, kind, unused = lu.rows, DATA_TYPES[lu.dtype], lu.new(1, 1, dtypes.INT32)
    front = *_context(lu.runtime)[:2], PLAIN, n, b.columns
    for _, factors, swaps, sides in pieces(1, lu, pivots, b):
        args = kind, factors, n, swaps, kind, sides, n, unused.ptr
        CUSOLVER.launch(lu.runtime, "cusolverDnXgetrs", "ppilliplpiplp", *front, *args)


def factor_cholesky(a: Stack, info: Stack, batched: bool) -> None:
    """Use and overwrite the lower triangles."""
    n, kind = a.rows, DATA_TYPES[a.dtype]
    if batched:
        symbol, handle = f"cusolverDn{LETTERS[a.dtype]}potrfBatched", _context(a.runtime).handle
        for count, matrices, status in pieces(MAX_BATCH, a.pointers(), info):
            CUSOLVER.launch(
                a.runtime, symbol, "piipipi", handle, FILL_LOWER, n, matrices, n, status, count
            )
    else:
        for _, matrix, status in pieces(1, a, info):
            _generic(a, "potrf", "ilipl", (FILL_LOWER, n, kind, matrix, n), status)


def factor_qr(a: Stack, tau: Stack) -> None:
    """Leave R and the reflectors in ``a``, and their factors in ``tau``."""
    kind, unused = DATA_TYPES[a.dtype], a.new(1, 1, dtypes.INT32)
    for _, matrix, factors in pieces(1, a, tau):
        args = a.rows, a.columns, kind, matrix, a.rows, kind, factors
        _generic(a, "geqrf", "lliplip", args, unused.ptr)


def expand_reflectors(a: Stack, tau: Stack) -> None:
    """Turn what `factor_qr` left into Q."""
    name, unused = "ungqr" if a.dtype.kind == "c" else "orgqr", a.new(1, 1, dtypes.INT32)
    for _, matrix, factors in pieces(1, a, tau):
        args = a.rows, a.columns, tau.rows, matrix, a.rows, factors
        _typed(a, name, "iiipip", args, unused.ptr)


def eigh(a: Stack, info: Stack, vectors: bool) -> Stack:
    """Return the eigenvalues, and leave the eigenvectors in ``a``."""
    n, w = a.rows, a.new(a.rows, 1, dtypes.to_real(a.dtype))
    limit = max(1, min(MAX_EIGH_BATCH, MAX_EIGH_ELEMENTS // n**2))
    for count, matrix, values, status in pieces(limit, a, w, info):
        args = vectors, FILL_LOWER, n, DATA_TYPES[a.dtype], matrix, n, DATA_TYPES[w.dtype], values
        if count == 1:
            _generic(a, "syevd", "iiliplip", args, status)
        else:
            _generic(a, "syevBatched", "iiliplip", args, status, batch=count)
    return w


def eig(a: Stack, info: Stack, vectors: bool) -> tuple[Stack, Stack]:
    """Return the eigenvalues, and the eigenvectors in LAPACK's packing with the dtype of ``a``."""
    n, kind = a.rows, DATA_TYPES[a.dtype]
    w, v = a.new(n, 1, dtypes.to_complex(a.dtype)), a.new(n, n if vectors else 1)
    for _, matrix, values, right, status in pieces(1, a, w, v, info):
        front = False, vectors, n, kind, matrix, n, DATA_TYPES[w.dtype], values
        _generic(a, "geev", "iiliplipiplipl", (*front, kind, 0, n, kind, right, n), status)
    return w, v


def _svd_results(a: Stack, width: int) -> tuple[Stack, Stack, Stack]:
    n = a.columns
    return a.new(a.rows, width), a.new(n, 1, dtypes.to_real(a.dtype)), a.new(n, n)


def svd_jacobi(a: Stack, info: Stack, width: int) -> tuple[Stack, Stack, Stack]:
    """Return ``width`` columns of u, then s and vh, of matrices that are not wide.

    With a width of 0, only s is computed, here and in the other two.
    """
    m, n, settings = a.rows, a.columns, _context(a.runtime).jacobi
    u, s, v = _svd_results(a, m)
    limit = MAX_BATCH if m <= MAX_BATCHED_JACOBI else 1
    for count, matrix, left, values, right, status in pieces(limit, a, u, s, v, info):
        args = m, n, matrix, m, values, left, m, right, n
        if limit > 1:
            _typed(a, "gesvdjBatched", "iiipippipi", (width > 0, *args), status, settings, count)
        else:
            _typed(a, "gesvdj", "iiiipippipi", (width > 0, width <= n, *args), status, settings)
    return u.corner(m, width), s, v.H


def svd_polar(
    a: Stack, info: Stack, width: int, tolerance: float
) -> tuple[Stack, Stack, Stack] | None:
    """By polar decomposition. None if that had to perturb a matrix by more than ``tolerance``."""
    m, n, kind = a.rows, a.columns, DATA_TYPES[a.dtype]
    u, s, v = _svd_results(a, max(width, n))
    error = ctypes.c_double()
    for _, matrix, left, values, right, status in pieces(1, a, u, s, v, info):
        front = width > 0, width <= n, m, n, kind, matrix, m, DATA_TYPES[s.dtype], values
        args = *front, kind, left, m, kind, right, n
        _generic(a, "gesvdp", "iilliplipiplipl", args, status, error=ctypes.addressof(error))
        if error.value > tolerance:
            return None
    return u, s, v.H


def svd_bidiagonal(a: Stack, info: Stack, width: int) -> tuple[Stack, Stack, Stack]:
    """By QR iteration, as LAPACK's gesvd."""
    m, n, kind = a.rows, a.columns, DATA_TYPES[a.dtype]
    u, s, vh = _svd_results(a, max(width, 1))
    job = ord("N" if not width else "S" if width == n else "A")
    for _, matrix, left, values, right, status in pieces(1, a, u, s, vh, info):
        front = job, job, m, n, kind, matrix, m, DATA_TYPES[s.dtype], values
        _generic(a, "gesvd", "cclliplipiplipl", (*front, kind, left, m, kind, right, n), status)
    return u, s, vh
