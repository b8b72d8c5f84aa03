"""The linalg extension against NumPy. The shapes are chosen to reach each route of the backend."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tenferro_xp as xp
from tenferro_xp import linalg as la
from tenferro_xp._backends.cuda.linalg import cusolver, library, qr, systems

dtypes = pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
# A single call, a batched call, elimination by panels, and the small-matrix kernels.
SQUARES = [(9, 9), (2, 2, 10, 10), (2, 70, 70), (3, 3)]
RECTANGLES = [
    (12, 9),
    (2, 9, 14),
    (3, 40, 10),
    (2, 70, 66),
    (140, 130),
    (34, 80),
    (50, 1),
    (2, 1, 9),
    (3, 2),
]


@pytest.fixture(autouse=True)
def panels_from_70_rows(monkeypatch):
    monkeypatch.setattr(systems, "MAX_CUBLAS_LU", 64)


def noise(shape, dtype="float64", seed=0):
    re, im = np.random.default_rng(seed).standard_normal((2, *shape))
    return (re + 1j * im if np.dtype(dtype).kind == "c" else re).astype(dtype)


def adjoint(a):
    return a.conj().mT


def close(got, want, slack=1):
    """Equal shape and dtype, and equal values to within rounding at the scale of the largest."""
    got, want = np.asarray(got), np.asarray(want)
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    tolerance = 200 * slack * np.finfo(want.dtype).eps * np.abs(want).max(initial=0)
    assert_allclose(got, want, rtol=0, atol=tolerance)


def orthonormal(q):
    gram = adjoint(q) @ q
    close(gram, np.broadcast_to(np.eye(q.shape[-1], dtype=q.dtype), gram.shape), slack=4)


def check_svd(a, full):
    u, s, vh = map(np.asarray, la.svd(xp.asarray(a), full_matrices=full))
    want, k = np.linalg.svd(a, full_matrices=full), min(a.shape[-2:])
    assert (u.shape, vh.shape) == (want.U.shape, want.Vh.shape)
    close(s, want.S)
    close((u[..., :k] * s[..., None, :]) @ vh[..., :k, :], a, slack=4)
    orthonormal(u)
    orthonormal(adjoint(vh))
    close(la.svdvals(xp.asarray(a)), want.S)


@dtypes
@pytest.mark.parametrize("shape", SQUARES)
def test_lu_functions(device, dtype, shape):
    n = shape[-1]
    a = (noise(shape, dtype) / n + np.eye(n, dtype=dtype))[..., ::-1, :].copy()
    x, b = xp.asarray(a, copy=True), noise((*shape[:-1], 3), dtype, 1)
    close(la.inv(x), np.linalg.inv(a))
    close(la.solve(x, xp.asarray(b)), np.linalg.solve(a, b))
    close(la.det(x), np.linalg.det(a))
    for got, want in zip(la.slogdet(x * 3), np.linalg.slogdet(a * 3), strict=True):
        close(got, want)
    assert_array_equal(np.asarray(x), a)


@pytest.mark.parametrize(
    ("left", "right"),
    [((9, 9), (9,)), ((2, 9, 9), (9,)), ((9, 9), (2, 3, 9, 2)), ((2, 1, 9, 9), (3, 9, 2))],
)
def test_solve_broadcasts(device, left, right):
    a, b = noise(left) + 9 * np.eye(9), noise(right, "complex64")
    close(la.solve(xp.asarray(a), xp.asarray(b)), np.linalg.solve(a, b))


@pytest.mark.parametrize("dtype", ["float64", "complex64"])
@pytest.mark.parametrize("n", [65, 96, 300])
def test_elimination_pivots_like_lapack(gpu, dtype, n):
    a, b = noise((3, n, n), dtype), noise((3, n, 2), dtype, 1)
    x = np.asarray(la.solve(xp.asarray(a), xp.asarray(b)))
    close(a @ x, b, slack=float(np.abs(x).max()) * 2)
    for got, want in zip(la.slogdet(xp.asarray(a)), np.linalg.slogdet(a), strict=True):
        close(got, want, slack=100)


def test_determinants_survive_overflow_and_singularity(device):
    a = np.diag([1e200] * 5 + [1e-200] * 5)
    close(la.det(xp.asarray(a)), np.float64(1), slack=50)
    close(la.slogdet(xp.eye(10) * 1e300).logabsdet, np.float64(3000 * math.log(10)))
    assert float(la.det(xp.ones((9, 9)))) == 0
    assert [float(v) for v in la.slogdet(xp.ones((9, 9)))] == [0, -math.inf]


@dtypes
@pytest.mark.parametrize("shape", SQUARES)
def test_hermitian_functions_read_one_triangle(device, dtype, shape):
    b = noise(shape, dtype)
    a = b @ adjoint(b) + np.eye(shape[-1], dtype=dtype) * shape[-1]
    lower = xp.asarray(np.where(np.tri(shape[-1]), a, np.nan))
    close(la.cholesky(lower), np.linalg.cholesky(a))
    close(la.cholesky(xp.conj(lower.mT), upper=True), np.linalg.cholesky(a, upper=True))
    w, v = map(np.asarray, la.eigh(lower))
    close(w, np.linalg.eigvalsh(a))
    close(la.eigvalsh(lower), w)
    close((v * w[..., None, :]) @ adjoint(v), a)
    orthonormal(v)


@dtypes
@pytest.mark.parametrize("shape", [(1, 1), (7, 7), (2, 2, 5, 5)])
def test_eig(device, dtype, shape):
    a = noise(shape, dtype)
    w, v = map(np.asarray, la.eig(xp.asarray(a)))
    assert w.dtype == v.dtype == np.promote_types(dtype, "complex64")
    close(v * w[..., None, :], a @ v)
    assert_allclose(np.linalg.norm(v, axis=-2), 1, rtol=1e-5)
    close(np.sort(abs(np.asarray(la.eigvals(xp.asarray(a))))), np.sort(abs(np.linalg.eigvals(a))))


@dtypes
@pytest.mark.parametrize("shape", RECTANGLES)
def test_qr_has_lapacks_signs(device, dtype, shape):
    a = noise(shape, dtype)
    for mode in ("reduced", "complete"):
        for got, want in zip(la.qr(xp.asarray(a), mode=mode), np.linalg.qr(a, mode), strict=True):
            close(got, want, slack=4)


@dtypes
@pytest.mark.parametrize("shape", RECTANGLES)
def test_svd(device, dtype, shape):
    check_svd(noise(shape, dtype), full=True)
    check_svd(noise(shape, dtype), full=False)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("shape", [(12, 10), (2, 40, 36), (140, 130)])
def test_svd_of_deficient_rank(device, dtype, shape):
    check_svd(noise((*shape[:-1], 2), dtype) @ noise((2, shape[-1]), dtype), full=True)
    check_svd(np.zeros(shape, dtype), full=False)


@dtypes
@pytest.mark.parametrize("decades", [0, 2, 5, 12])
def test_tall_matrices_keep_full_accuracy(device, monkeypatch, dtype, decades):
    monkeypatch.setattr(qr, "MIN_TALL_ELEMENTS", 0)
    u, _, vh = np.linalg.svd(noise((5000, 6), dtype), full_matrices=False)
    a = (u * np.logspace(0, -decades, 6) @ vh).astype(dtype)
    q, r = map(np.asarray, la.qr(xp.asarray(a)))
    orthonormal(q)
    close(q @ r, a)
    assert_array_equal(r, np.triu(r))
    if not decades:
        close(r, np.linalg.qr(a).R)
    check_svd(a, full=False)


@pytest.mark.parametrize("scale", [1e-290, 1e290])
def test_spectra_of_extreme_matrices(device, scale):
    a = noise((12, 12)) * scale
    close(la.svdvals(xp.asarray(a)), np.linalg.svdvals(a))
    close(la.eigvalsh(xp.asarray(a)), np.linalg.eigvalsh(a))


@pytest.mark.parametrize("shape", SQUARES)
def test_failures_raise_at_the_call(device, shape):
    a = np.broadcast_to(np.eye(shape[-1]), shape).copy()
    a.flat[-1] = 0
    for function in (la.inv, la.cholesky, lambda x: la.solve(x, x)):
        with pytest.raises(np.linalg.LinAlgError, match=r"singular|positive definite"):
            function(xp.asarray(a))


@pytest.mark.parametrize("value", [math.nan, math.inf])
@pytest.mark.parametrize("shape", SQUARES)
def test_input_that_is_not_finite(device, shape, value):
    a = noise(shape)
    a[..., 1:, :] = value
    x = xp.asarray(a)
    for function in (la.svd, la.svdvals, la.eigh, la.eigvalsh, la.eig, la.eigvals):
        with pytest.raises(la.LinAlgError, match="NaN"):
            function(x)
    for result in (la.det(x), la.inv(x), la.qr(x).R):
        assert not np.isfinite(np.asarray(result)).all()


def test_nan_in_one_matrix_does_not_excuse_another_that_is_singular(device):
    a = np.stack([np.eye(9), np.full((9, 9), np.nan), np.zeros((9, 9))])
    a[1, :, 0] = 0
    inverses = np.asarray(la.inv(xp.asarray(a[:2])))
    assert (inverses[0] == np.eye(9)).all() and np.isnan(inverses[1]).all()
    with pytest.raises(la.LinAlgError, match="singular"):
        la.inv(xp.asarray(a))


@pytest.mark.real_gpu
def test_stack_of_more_than_65535_matrices(gpu):
    a = noise((66_000, 17, 17), "float32") + 17 * np.eye(17, dtype="float32")
    x = xp.asarray(a)
    for name in ("inv", "det", "cholesky", "eigvalsh", "svdvals"):
        close(getattr(la, name)(x)[-500:], getattr(np.linalg, name)(a[-500:]))
    close(la.qr(x).Q[-500:], np.linalg.qr(a[-500:]).Q)


def test_stacks_may_go_in_pieces(gpu, monkeypatch):
    monkeypatch.setattr(cusolver, "MAX_EIGH_BATCH", 2)
    monkeypatch.setattr(systems, "ROWS_PER_MATRIX", 0)
    a = noise((5, 9, 9)) + 9 * np.eye(9)
    close(la.inv(xp.asarray(a)), np.linalg.inv(a))
    close(la.cholesky(xp.asarray(a)), np.linalg.cholesky(a))
    close(la.eigvalsh(xp.asarray(a)), np.linalg.eigvalsh(a))


@pytest.mark.parametrize("shape", [(0, 0), (2, 0, 0), (0, 3, 3), (2, 3, 0), (0, 3)])
def test_empty_matrices(device, shape):
    names = ["qr", "svd", "svdvals", "pinv"]
    if shape[-1] == shape[-2]:
        names += ["det", "slogdet", "inv", "cholesky", "eigh", "eigvalsh"]
    for name in names:
        got, want = getattr(la, name)(xp.ones(shape)), getattr(np.linalg, name)(np.ones(shape))
        for pair in zip(got, want, strict=True) if isinstance(want, tuple) else [(got, want)]:
            close(*pair)


def test_integers_and_lists_are_taken_as_float64(device):
    close(la.inv([[1, 2], [3, 4]]), np.linalg.inv([[1, 2], [3, 4]]))
    close(la.vector_norm(xp.asarray([100, 100], dtype=xp.int8)), np.hypot(100.0, 100.0))


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_pinv_and_rank(device, dtype):
    a = noise((2, 12, 3), dtype) @ noise((3, 9), dtype)
    x = xp.asarray(a)
    close(la.pinv(x, rtol=1e-4), np.linalg.pinv(a, rtol=1e-4))
    assert np.asarray(la.matrix_rank(x)).tolist() == [3, 3]
    assert np.asarray(la.matrix_rank(x, rtol=xp.asarray([1e-3, 1.0]))).tolist() == [3, 0]


def test_norms(device):
    a = noise((2, 9, 3), "complex128")
    x = xp.asarray(a)
    for order in (0, 1, 2, 3, -1, math.inf, -math.inf):
        options = {"axis": (0, 2), "ord": order, "keepdims": True}
        close(la.vector_norm(x, **options), np.linalg.vector_norm(a, **options))
    for order in ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf):
        close(la.matrix_norm(x, ord=order), np.linalg.matrix_norm(a, ord=order))
    for args in [(), (1, 1), (1, (2, 1), True)]:
        close(la.norm(x, *args), np.linalg.norm(a, *args))


def test_composed_functions(device):
    a = noise((2, 3, 3))
    x = xp.asarray(a)
    for offset in (-4, -1, 0, 2):
        close(la.diagonal(x, offset=offset), np.linalg.diagonal(a, offset=offset))
        close(la.trace(x, offset=offset), np.linalg.trace(a, offset=offset))
    for n in (-3, 0, 1, 6):
        close(la.matrix_power(x, n), np.linalg.matrix_power(a, n), slack=10)
    for axis in (-1, -2):
        close(la.cross(x, x[0].T, axis=axis), np.linalg.cross(a, a[0].T, axis=axis))
    close(la.outer(x[0, 0], x[1, :2, 1]), np.outer(a[0, 0], a[1, :2, 1]))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (la.inv, la.LinAlgError, r"inv: expected .* \(2, 3\)"),
        (lambda x: la.svd(x[0]), la.LinAlgError, "svd: expected"),
        (lambda x: la.qr(x, mode="r"), ValueError, "qr: mode"),
        (lambda x: la.solve(x[:, :2], x[0]), ValueError, "solve: shapes"),
        (lambda x: la.svd(xp.astype(x, xp.float16)), TypeError, "svd: .* float16"),
        (lambda x: la.matrix_norm(x, ord=3), ValueError, "matrix_norm: ord"),
        (lambda x: la.cross(x, x, axis=-2), ValueError, "cross: .* extent 3"),
        (lambda x: la.outer(x, x), ValueError, "outer"),
    ],
)
def test_bad_arguments(device, call, error, message):
    with pytest.raises(error, match=message):
        call(xp.ones((2, 3)))


def test_library_errors_name_the_operation_and_the_cure(gpu, monkeypatch):
    x = xp.eye(9)
    la.eigvals(x)
    monkeypatch.setattr(cusolver.CUSOLVER, "function", lambda *_: lambda *_: 7)
    with pytest.raises(xp.BackendFailure, match=r"^eigvals: cusolverDnXgeev.*\(internal error\)"):
        la.eigvals(x)
    with pytest.raises(xp.BackendFailure, match=r"too old.*pip install"):
        library.Library("cuBLAS", {}, 3).call("cublasFromTheFuture", "")
