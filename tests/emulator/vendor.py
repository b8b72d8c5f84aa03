"""cuBLAS, cuSOLVER and cuFFT as C functions that NumPy and SciPy carry out.

They take the real argument lists through ctypes, check them as the libraries do, and destroy what
the libraries may destroy. Device addresses are host addresses here.
"""

import ctypes
import itertools
import re
import traceback

import numpy as np

from tenferro_xp._backends.cuda.linalg import library
from tenferro_xp._backends.cuda.linalg.stack import MAX_BATCH

DTYPES = {0: "f4", 1: "f8", 2: "f2", 4: "c8", 5: "c16", "S": "f4", "D": "f8", "C": "c8", "Z": "c16"}
INTERNAL_ERRORS = {"cuBLAS": 14, "cuSOLVER": 7, "cuFFT": 5}
WORKSPACE = 64

plans = {}
_plan_numbers = itertools.count(1)


def install():
    library.find_symbol = find_symbol


def find_symbol(name, symbol, prototype):
    letter, stem = re.fullmatch(
        r"(?:cublas|cusolverDn|cufft)(X(?=[a-su-z])|[SDCZ](?=get|geq|ges|trs|pot|org|ung)|)(.*)",
        symbol.removesuffix("_64").removesuffix("_v2"),
    ).groups()
    if stem.endswith("_bufferSize"):
        function = _generic_size if letter == "X" else _typed_size
    elif name == "cuFFT":
        function = globals()[f"fft_{stem}"]
    else:
        function = _create if "Create" in stem else globals().get(stem, _ignore)
    if function is _ignore and not stem.startswith(("Set", "Destroy")):
        raise AttributeError(symbol)

    def call(*args):
        try:
            with np.errstate(all="ignore"):
                function(*([letter] if letter in DTYPES else []), *args)
        except Exception:  # None can cross a C frame.
            traceback.print_exc()
            return INTERNAL_ERRORS[name]
        return 0

    return prototype(call)


def view(address, dtype, shape, strides):
    dtype = np.dtype(DTYPES.get(dtype, dtype))
    assert address and address % dtype.itemsize == 0
    last = sum((n - 1) * step for n, step in zip(shape, strides, strict=True))
    memory = (ctypes.c_char * ((last + 1) * dtype.itemsize)).from_address(address)
    return np.ndarray(shape, dtype, memory, 0, [step * dtype.itemsize for step in strides])


def vector(address, dtype, n=1):
    return view(address, dtype, (n,), (1,))


def matrices(address, dtype, m, n, ld, count, step=None):
    assert ld >= m > 0 and n > 0
    return view(address, dtype, (count, m, n), (ld * n if step is None else step, 1, ld))


def matrix(address, dtype, m, n, ld):
    return matrices(address, dtype, m, n, ld, 1)[0]


def listed(pointers, dtype, m, n, ld, count):
    return [matrix(int(p), dtype, m, n, ld) for p in vector(pointers, "u8", count)]


def lapack(name, a, *args, **options):
    import scipy.linalg

    return scipy.linalg.get_lapack_funcs(name, (a,))(a, *args, **options)


def _ignore(*args):
    pass


def _create(handle):
    vector(handle, "u8")[0] = 1


def _generic_size(*args):
    for size in (
        args[-2:] if args[-1] > MAX_BATCH else args[-3:-1]
    ):  # A count may follow the pointers.
        vector(size, "u8")[0] = WORKSPACE


def _typed_size(kind, *args):
    sizes = [p for p in args[-3:] if p > MAX_BATCH]  # Settings and a count, both small, may follow.
    vector(sizes[-1], "i4")[0] = WORKSPACE


def _finish(work, *info):
    """Use the four workspace arguments of a 64-bit call, and set its ``info``."""
    device, device_bytes, host, host_bytes, status = work
    assert device_bytes == host_bytes == WORKSPACE
    vector(device, "u1", WORKSPACE)[:] = vector(host, "u1", WORKSPACE)[:] = 255
    vector(status, "i4", len(info))[:] = info


# cuBLAS


def GemmStridedBatchedEx(handle, op_a, op_b, m, n, k, alpha, *rest):
    a, b, beta, c, (count, compute, _) = rest[:4], rest[4:8], rest[8], rest[9:13], rest[13:]
    kind = np.promote_types(DTYPES[c[1]], "f4")
    assert a[1] == b[1] == c[1] and compute == (70 if kind in ("f8", "c16") else 68)
    alpha, beta = vector(alpha, kind)[0], vector(beta, kind)[0]

    def read(op, rows, columns, address, dtype, ld, step):
        assert step >= 0
        if op == 0:
            return matrices(address, dtype, rows, columns, ld, count, step)
        x = matrices(address, dtype, columns, rows, ld, count, step).mT
        return x.conj() if op == 2 else x

    out, product = (
        read(0, m, n, *c),
        np.matmul(read(op_a, m, k, *a), read(op_b, k, n, *b), dtype=kind),
    )
    out[...] = alpha * product + beta * out if beta else product


def GemmEx(*args):
    GemmStridedBatchedEx(*args[:10], 0, *args[10:13], 0, *args[13:17], 0, 1, *args[17:])


def trsm(kind, handle, side, fill, op, diagonal, m, n, alpha, a, lda, b, ldb):
    assert (side, op, diagonal, vector(alpha, kind)[0]) == (0, 0, 0, 1)
    b = matrix(b, kind, m, n, ldb)
    b[...] = lapack("trtrs", matrix(a, kind, m, m, lda), b, lower=fill == 0)[0]


def trsmBatched(*args):
    *front, a, lda, b, ldb, count = args
    for x, y in zip(vector(a, "u8", count), vector(b, "u8", count), strict=True):
        trsm(*front, int(x), lda, int(y), ldb)


def _getrf(a, pivots):
    a[...], swaps, info = lapack("getrf", a)
    pivots[:] = swaps + 1
    return info


def _getrs(op, lu, pivots, b):
    b[...] = lapack("getrs", lu, pivots - 1, b, trans=op)[0]


def _geqrf(a, tau):
    a[...], tau[:], *_ = lapack("geqrf", a)


def _potrf(fill, a):
    a[...], info = lapack("potrf", a, lower=fill == 0, clean=False)
    return info


def getrfBatched(kind, handle, n, a, lda, pivots, info, count):
    pivots = vector(pivots, "i4", count * n).reshape(count, n)
    vector(info, "i4", count)[:] = list(map(_getrf, listed(a, kind, n, n, lda, count), pivots))


def getrsBatched(kind, handle, op, n, columns, a, lda, pivots, b, ldb, info, count):
    pivots = vector(pivots, "i4", count * n).reshape(count, n)
    sides = listed(b, kind, n, columns, ldb, count)
    for args in zip(listed(a, kind, n, n, lda, count), pivots, sides, strict=True):
        _getrs(op, *args)


def geqrfBatched(kind, handle, m, n, a, lda, tau, info, count):
    taus = listed(tau, kind, min(m, n), 1, m, count)
    for x, factors in zip(listed(a, kind, m, n, lda, count), taus, strict=True):
        _geqrf(x, factors[:, 0])


# cuSOLVER


def getrf(handle, params, m, n, kind, a, lda, pivots, compute, *work):
    _finish(work, _getrf(matrix(a, kind, m, n, lda), vector(pivots, "i8", n)))


def getrs(handle, params, op, n, columns, kind, a, lda, pivots, kind_b, b, ldb, info):
    sides = matrix(b, kind_b, n, columns, ldb)
    _getrs(op, matrix(a, kind, n, n, lda), vector(pivots, "i8", n), sides)


def potrf(handle, params, fill, n, kind, a, lda, compute, *work):
    _finish(work, _potrf(fill, matrix(a, kind, n, n, lda)))


def potrfBatched(kind, handle, fill, n, a, lda, info, count):
    vector(info, "i4", count)[:] = [_potrf(fill, x) for x in listed(a, kind, n, n, lda, count)]


def geqrf(handle, params, m, n, kind, a, lda, kind_tau, tau, compute, *work):
    _geqrf(matrix(a, kind, m, n, lda), vector(tau, kind_tau, min(m, n)))
    _finish(work, 0)


def orgqr(kind, handle, m, n, k, a, lda, tau, work, size, info):
    assert m >= n >= k
    a = matrix(a, kind, m, n, lda)
    a[...] = lapack("ungqr" if kind in "CZ" else "orgqr", a, vector(tau, kind, k))[0]


ungqr = orgqr


def _consume(a):
    """The iterative solvers destroy their input, and must never be given NaN or an infinity."""
    values, a[...] = a.copy(), np.nan
    assert np.isfinite(values).all()
    return values


def syevBatched(handle, params, job, fill, n, kind, a, lda, kind_w, w, compute, *work):
    a, count = matrices(a, kind, n, n, lda, work[-1]), work[-1]
    values, vectors = np.linalg.eigh(_consume(a), "LU"[fill])
    vector(w, kind_w, count * n)[:] = values.ravel()
    if job:
        a[...] = vectors
    _finish(work[:-1], *[0] * count)


def syevd(*args):
    syevBatched(*args, 1)


def geev(handle, params, left, right, n, kind, a, lda, kind_w, w, *rest):
    assert not left
    values, vectors = np.linalg.eig(_consume(matrix(a, kind, n, n, lda)))
    vector(w, kind_w, n)[:] = values
    if right:
        out = matrix(rest[4], rest[3], n, n, rest[5])
        real = out.dtype.kind == "f"
        out[...] = np.where(values.imag < 0, -vectors.imag, vectors.real) if real else vectors
    _finish(rest[7:], 0)


def _svd(a, count, full, s, u, v, adjoint):
    """``s`` is (type, address); ``u`` and ``v`` add a leading dimension, or are None."""
    m, n = a.shape[1:]
    left, values, right = np.linalg.svd(_consume(a), full_matrices=full)
    vector(s[1], values.dtype, count * n)[:] = values.ravel()
    if u:
        matrices(u[1], u[0], m, m if full else n, u[2], count)[...] = left
        matrices(v[1], v[0], n, n, v[2], count)[...] = right if adjoint else right.conj().mT
    return values


def gesvdjBatched(kind, handle, job, m, n, a, lda, s, u, ldu, v, ldv, *rest):
    _, size, info, _, count = rest
    assert n <= m <= 32 and size == WORKSPACE
    a = matrices(a, kind, m, n, lda, count)
    _svd(a, count, True, (kind, s), job and (kind, u, ldu), (kind, v, ldv), adjoint=False)
    vector(info, "i4", count)[:] = 0


def gesvdj(kind, handle, job, economy, m, n, a, lda, s, u, ldu, v, ldv, work, size, info, params):
    a = matrices(a, kind, m, n, lda, 1)
    _svd(a, 1, not economy, (kind, s), job and (kind, u, ldu), (kind, v, ldv), adjoint=False)
    vector(info, "i4")[0] = 0


def gesvdp(handle, params, job, economy, m, n, kind, a, lda, *rest):
    a = matrices(a, kind, m, n, lda, 1)
    s = _svd(a, 1, not economy, rest[:2], job and rest[2:5], rest[5:8], adjoint=False)[0]
    # The library perturbs a nearly singular matrix, and says by how much.
    error = 1e-3 * s[0] * (s[-1] < 100 * np.finfo(s.dtype).eps * s[0])
    vector(rest[1], rest[0], n)[:] += error
    vector(rest[-1], "f8")[0] = error
    _finish(rest[9:-1], 0)


def gesvd(handle, params, job_u, job_v, m, n, kind, a, lda, *rest):
    assert m >= n and chr(job_u) in "ASN" and (chr(job_v) == "N") == (chr(job_u) == "N")
    a, u = matrices(a, kind, m, n, lda, 1), chr(job_u) != "N" and rest[2:5]
    _svd(a, 1, chr(job_u) == "A", rest[:2], u, rest[5:8], adjoint=True)
    _finish(rest[9:], 0)


# cuFFT


def fft_Create(handle):
    vector(handle, "i4")[0] = number = next(_plan_numbers)
    plans[number] = {}


def fft_Destroy(handle):
    del plans[handle]


def fft_SetAutoAllocation(handle, allocates):
    assert not allocates


def fft_SetStream(handle, stream):
    assert stream


def fft_SetWorkArea(handle, work):
    plans[handle]["work"] = work


def fft_XtMakePlanMany(handle, rank, lengths, *rest):
    *_, batch, size, execution = rest
    assert 1 <= rank <= 3 and execution in (4, 5)

    def side(extents, stride, distance, kind):
        extents = vector(extents, "i8", rank).tolist()
        steps = [stride * int(np.prod(extents[k + 1 :])) for k in range(rank)]
        return kind, (batch, *extents), (distance, *steps)

    lengths = vector(lengths, "i8", rank).tolist()
    plans[handle].update(lengths=lengths, source=side(*rest[:4]), result=side(*rest[4:8]))
    vector(size, "u8")[0] = WORKSPACE


def fft_XtExec(handle, source, result, direction):
    plan = plans[handle]
    vector(plan.pop("work"), "u1", WORKSPACE)[:] = 255
    x, out = view(source, *plan["source"]), view(result, *plan["result"])
    args = plan["lengths"], range(1, x.ndim)
    if x.dtype.kind == "f":
        assert source % out.itemsize == 0
        out[...] = np.fft.rfftn(x, *args)
    elif out.dtype.kind == "f":
        out[...] = np.fft.irfftn(x, *args, "forward")
        error = np.abs(np.fft.rfftn(out, *args, "forward") - x).max()
        assert not error > 1e-4 * np.abs(x).max() + 1e-30, "the input is not Hermitian"
        x[...] = np.nan
    else:
        out[...] = np.fft.fftn(x, *args) if direction < 0 else np.fft.ifftn(x, *args, "forward")
