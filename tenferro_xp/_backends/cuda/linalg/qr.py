"""QR factorization, by the route that suits the shape."""

from tenferro_xp._backends.cuda.linalg import cublas, cusolver
from tenferro_xp._backends.cuda.linalg.stack import LOWER, WARP, Stack, launch
from tenferro_xp._core import dtypes
from tenferro_xp._core.backend import Buffer
from tenferro_xp._core.form import Form

# The batched call gives each matrix one block. It wins once the stack has a matrix for every so
# many elements of one.
ELEMENTS_PER_MATRIX = 2048

# Reflections pass over a tall matrix once for each column, and Cholesky QR a few times in all. That
# pays for its launches and its host read from this many elements, and rows for each column.
MIN_TALL_ELEMENTS = 1 << 22
MIN_TALL_RATIO = 8
MAX_TALL_COLUMNS = 256  # One block finds the signs, in time cubic in this.


def qr(form: Form, a: Stack) -> list[Buffer]:
    q, r = factor(a, form.result.shape[-1])
    return [q.result(), r.result()]


def factor(a: Stack, width: int, signed: bool = True) -> tuple[Stack, Stack]:
    """Return ``width`` columns of Q, and R. With 0, Q is unspecified and R has min(m, n) rows.

    Unless ``signed``, the signs of R's rows need not be LAPACK's.
    """
    m, n = a.rows, a.columns
    tall = m * n >= MIN_TALL_ELEMENTS and width <= n <= min(m // MIN_TALL_RATIO, MAX_TALL_COLUMNS)
    found = _by_cholesky(a, width > 0, signed) if tall and a.batch == 1 else None
    return found or _by_reflections(a, width)


def _by_reflections(a: Stack, width: int) -> tuple[Stack, Stack]:
    m, n, k = a.rows, a.columns, min(a.rows, a.columns)
    batched = a.batch > 1 and a.batch * ELEMENTS_PER_MATRIX >= m * n
    reflectors, tau = a.copy(), a.new(k)
    (cublas if batched else cusolver).factor_qr(reflectors, tau)
    r = reflectors.corner(max(width, k), n).T.copy(LOWER).T
    if not width:
        return reflectors, r
    if batched:
        q = a.new(m, width)
        args = reflectors.ptr, tau.ptr, q.ptr, a.batch, m, n, width
        launch(a.runtime, "reflect", a.dtype, a.batch * width * WARP, "3P4q", *args)
    else:
        q = reflectors if width == n else reflectors.corner(m, k).copy(shape=(m, width))
        cusolver.expand_reflectors(q, tau)
    return q, r


def _by_cholesky(a: Stack, with_q: bool, signed: bool) -> tuple[Stack, Stack] | None:
    """CholeskyQR2, on the transposes so that Q comes out in C order.

    It is as accurate as reflections if the first pass leaves Q nearly orthonormal; None otherwise.
    """
    n, runtime = a.columns, a.runtime
    q, info = a.T.copy(), a.new(1, 1, dtypes.INT32)
    first = cublas.multiply(q, q.H)
    cusolver.factor_cholesky(first, info, batched=False)
    cublas.solve_lower(first, q)
    second = cublas.multiply(q, q.H)
    launch(runtime, "near_identity", a.dtype, n * n, "PPq", second.ptr, info.ptr, n)
    if runtime.read(info.ptr, (), dtypes.INT32):
        return None
    cusolver.factor_cholesky(second, info, batched=False)
    if signed:
        top = q.corner(n, n).copy()
        cublas.solve_lower(second, top)
        launch(runtime, "signs", a.dtype, 1, "PPq", top.ptr, second.ptr, n, threads=1024)
    if with_q:
        cublas.solve_lower(second, q)
    return q.T, cublas.multiply(first.copy(LOWER), second.copy(LOWER)).T
