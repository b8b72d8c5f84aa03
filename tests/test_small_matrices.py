import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tenferro_xp as xp
from tenferro_xp._backends.cuda import compiler, small_matrices
from tenferro_xp._backends.cuda.small_matrices import LONG_STACK, VERY_LONG_STACK

DTYPES = ["float32", "float64", "complex64", "complex128"]
SHORT, LONG = 24, LONG_STACK + 3
# Sizes as arguments; then compiled in, in registers and in shared memory.
SQUARE = [(dtype, SHORT, n) for dtype in DTYPES for n in (1, 2, 5, 8)]
SQUARE += [("float64", LONG, 3), ("complex64", LONG, 4), ("float32", LONG, 7)]
RECTANGULAR = [(*case, case[-1]) for case in SQUARE]
RECTANGULAR += [(d, SHORT, *shape) for d in DTYPES for shape in [(8, 3), (2, 7), (4, 1), (1, 4)]]
RECTANGULAR += [("complex128", LONG, 2, 3), ("float64", LONG, 6, 2)]


def adjoint(a):
    return a.conj().mT


def widened(a):
    return a.astype(np.result_type(a, np.float64))


def normal(dtype, *shape):
    parts = np.random.default_rng(shape).standard_normal((2, *shape))
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


def with_spectrum(dtype, count, m, n, values):
    u, _, vh = np.linalg.svd(widened(normal(dtype, count, m, n)), full_matrices=False)
    return (u * values @ vh).astype(dtype)


def hard(dtype, count, m, n):
    """Random matrices, of which the first few are awkward in some way."""
    a, k, info = normal(dtype, count, m, n), min(m, n), np.finfo(dtype)
    a[0], a[1], a[2] = 0, 1, np.eye(m, n)
    a[3, -1] = 0
    a[4, :, 0] = 0
    a[5, :, -1] = a[5, :, 0]
    a[6] *= info.max / 64
    a[7] *= info.tiny * 64
    a[8] *= np.geomspace(1, info.tiny**0.75, n)
    a[9] *= np.geomspace(info.tiny**0.75, 1, m)[:, None]
    a[10] = np.eye(m, n)[::-1]
    a[11] = np.eye(m, n) + a[11] * info.eps
    for i, values in enumerate([np.geomspace(1, info.eps, k), np.arange(k) // 3, np.ones(k)], 12):
        a[i] = with_spectrum(dtype, 1, m, n, values)[0]
    return a


def call(name, *arrays, **options):
    """Return NumPy copies of the results, having checked that one kernel of ours made them."""
    arrays = [xp.asarray(a) for a in arrays]
    with xp.profile() as run:
        results = getattr(xp.linalg, name)(*arrays, **options)
        copies = list(map(np.asarray, results if isinstance(results, tuple) else [results]))
    assert [k.name for k in run.kernels].count(f"small_{name}") == 1
    return copies if len(copies) > 1 else copies[0]


def assert_near(actual, expected, dtype, scale=None):
    """Each matrix is within a few roundings of the one expected, relative to its largest entry."""
    assert actual.shape == expected.shape
    scale = np.abs(expected).max((-2, -1)) if scale is None else scale
    error = np.abs(actual - expected).max((-2, -1))
    assert (error <= np.finfo(dtype).eps * (8 + 4 * max(actual.shape[-2:])) * scale).all()


def assert_orthonormal(q):
    gram = adjoint(widened(q)) @ q
    assert_near(gram, np.broadcast_to(np.eye(q.shape[-1]), gram.shape), q.dtype)


@pytest.mark.parametrize(("dtype", "count", "n"), SQUARE)
def test_solutions_are_backward_stable(gpu, dtype, count, n):
    info = np.finfo(dtype)
    a = with_spectrum(dtype, count, n, n, np.geomspace(1, info.eps**0.75, n))
    a[0] = np.eye(n)[::-1] + np.eye(n) * info.eps  # Ruinous without pivoting.
    a[1], a[2] = a[0] * (info.max**0.75), a[0] * (info.tiny**0.75)
    b, identity = normal(dtype, count, n, 2), np.broadcast_to(np.eye(n), a.shape)
    for x, right in [(call("solve", a, b), b), (call("inv", a), identity)]:
        assert x.dtype == dtype
        assert_near(widened(a) @ x, right, dtype, abs(a).max((1, 2)) * abs(x).max((1, 2)))


@pytest.mark.parametrize(("dtype", "count", "n"), SQUARE)
def test_determinants(gpu, dtype, count, n):
    a = with_spectrum(dtype, count, n, n, np.linspace(1, 3, n))
    a[0, -1], a[1] = 0, np.eye(n)[::-1]
    tolerance = 40 * np.finfo(dtype).eps
    assert_allclose(call("det", a), np.linalg.det(widened(a)), rtol=tolerance)
    a[2] *= np.finfo(dtype).max / 8
    a[3] *= np.finfo(dtype).tiny * 64
    for actual, expected in zip(call("slogdet", a), np.linalg.slogdet(widened(a)), strict=True):
        assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


def test_a_determinant_in_range_survives_partial_products_that_are_not(gpu):
    values = np.array([1e200, 1e200, -1e-200, 1e-200])
    a = np.stack([np.diag(values), np.diag(values[::-1]), np.diag([5e-324, 2.0**537, 2.0**537, 1])])
    assert_allclose(call("det", a), [-1, -1, 1], rtol=1e-15)


@pytest.mark.parametrize(("dtype", "count", "n"), SQUARE)
def test_cholesky_reads_only_the_lower_triangle(gpu, dtype, count, n):
    root = with_spectrum(dtype, count, n, n, np.geomspace(1, np.finfo(dtype).eps ** 0.3, n))
    a = root @ adjoint(root)
    lower = call("cholesky", np.where(np.tri(n), a, np.nan))
    assert_array_equal(np.triu(lower, 1), 0)
    assert_near(widened(lower) @ adjoint(lower), a, dtype)


@pytest.mark.parametrize("mode", ["reduced", "complete"])
@pytest.mark.parametrize(("dtype", "count", "m", "n"), RECTANGULAR)
def test_qr_has_lapacks_signs(gpu, dtype, count, m, n, mode):
    a = hard(dtype, count, m, n)
    q, r = call("qr", a, mode=mode)
    assert_orthonormal(q)
    assert_array_equal(np.tril(r, -1), 0)
    assert_near(widened(q) @ r, a, dtype)
    plain = [0, 2, 10, -1]
    assert_allclose(q[plain], np.linalg.qr(a[plain], mode).Q, atol=1e3 * np.finfo(dtype).eps)


@pytest.mark.parametrize(("dtype", "count", "n"), SQUARE)
def test_eigh(gpu, dtype, count, n):
    a = hard(dtype, count, n, n)
    a[-4:] = a[14] * (np.arange(n) // [[2], [3], [4], [9]] - 1)[:, None] @ adjoint(a[14])
    whole = np.tril(a, -1) + adjoint(np.tril(a, -1)) + a.real * np.eye(n)
    a = np.where(np.tri(n), a, np.nan)
    values, vectors = call("eigh", a)
    assert_orthonormal(vectors)
    assert_near(widened(vectors) * values[:, None] @ adjoint(vectors), whole, dtype)
    for found in (values, call("eigvalsh", a)):
        assert_near(found[:, None], np.linalg.eigvalsh(whole)[:, None], dtype)


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize(("dtype", "count", "m", "n"), RECTANGULAR)
def test_svd_is_orthonormal_whatever_the_rank(gpu, dtype, count, m, n, full):
    a, k = hard(dtype, count, m, n), min(m, n)
    u, values, vh = call("svd", a, full_matrices=full)
    assert (u.shape[-1], vh.shape[-2]) == ((m, n) if full else (k, k))
    assert_orthonormal(u)
    assert_orthonormal(adjoint(vh))
    assert_near(widened(u[..., :k]) * values[:, None] @ vh[:, :k], a, dtype)
    for found in (values, call("svdvals", a)):
        assert_near(found[:, None], np.linalg.svdvals(widened(a))[:, None], dtype)


def test_very_long_stacks_of_larger_matrices(gpu):
    a = hard("float64", VERY_LONG_STACK, 9, 2)
    u, values, vh = call("svd", a, full_matrices=False)
    assert_near(u * values[:, None] @ vh, a, "float64")
    a = normal("float32", VERY_LONG_STACK, 16, 16) + 8 * np.eye(16, dtype="float32")
    assert_allclose(call("det", a), np.linalg.det(a), rtol=1e-5)


@pytest.mark.parametrize(("dtype", "count"), [("float64", LONG), ("complex64", SHORT)])
def test_one_faulty_matrix_is_reported(gpu, dtype, count):
    def stack(last):
        return xp.asarray(np.array([np.eye(3)] * (count - 1) + [last], dtype))

    for singular in ([[49, 1, 3], [2, 5, 1], [49, 1, 3]], [[1, 2, 0], [3, 6, 0], [0, 0, 1]]):
        with pytest.raises(np.linalg.LinAlgError):
            xp.linalg.inv(stack(singular))
        with pytest.raises(np.linalg.LinAlgError):
            xp.linalg.solve(stack(singular), xp.ones((count, 3, 2), dtype=dtype))
    for last in (0, -1):
        with pytest.raises(np.linalg.LinAlgError):
            xp.linalg.cholesky(stack(np.diag([1, 1, last])))
    for name in ("eigh", "eigvalsh", "svd", "svdvals"):
        for value in (np.nan, np.inf):
            with pytest.raises(np.linalg.LinAlgError):
                getattr(xp.linalg, name)(stack([[1, 0, 0], [0, 1, 0], [value, 0, 1]]))


@pytest.mark.parametrize("name", ["det", "inv", "cholesky", "qr"])
def test_nan_stays_in_its_own_matrix(gpu, name):
    a = np.stack([np.eye(2), [[1, 0], [np.nan, 1]], np.eye(2)])
    results = call(name, a)
    result = results[1] if name == "qr" else results
    assert np.isnan(result).reshape(3, -1).any(1).tolist() == [False, True, False]


def test_short_stacks_of_any_size_share_a_kernel(gpu):
    call("svd", normal("float64", 2, 2))
    with xp.profile() as run:
        for m, n in [(1, 1), (3, 8), (7, 4)]:
            call("svd", normal("float64", 2, n, m, n))
    assert not run.compilations


@pytest.mark.parametrize(("name", "n"), [("inv", 3), ("eigh", 3), ("svd", 3), ("qr", 5)])
def test_no_array_falls_into_local_memory(gpu, name, n, monkeypatch):
    pytest.importorskip("cuda.bindings.nvrtc")
    plans, plan = [], small_matrices._plan
    monkeypatch.setattr(small_matrices, "_plan", lambda f: plans.append(plan(f)) or plans[-1])
    call(name, normal("float64", LONG, n, n))
    ptx = compiler.compile_cubin(plans[0].source, 990)  # An unknown GPU is given PTX.
    assert b".shared" in ptx and b".local" not in ptx
