import numpy as np
import pytest

import tenferro_xp as xp
from tests.compare import put, same

A = np.array([[4.0, -1.5, 2.25], [-1.5, 5.0, 0.0], [2.25, 0.0, 7.0]])

CALLS = """
sin(x); arctan2(x, 2); power(2, x); multiply(np.float64(2), x); subtract(A, x); matmul(A, x)
add(x, 1, dtype='float32'); divmod(x, 2); fmax(x, np.nan); rint(x); deg2rad(x); exp2(x)
add.reduce(x); maximum.reduce(x, axis=1, initial=4.5); add.accumulate(x); multiply.outer(x[0], x[1])
sum(x); sum(x, 0, 'float32', keepdims=True); sum(x, where=x > 0); max(x[:0], axis=0, initial=1)
mean(x, axis=1); std(x, ddof=1); var(x, 0); ptp(x, 0); argmax(x, 1); all(x, 0); count_nonzero(x, 1)
cumsum(x); cumprod(x, 1); sort(x, None); argsort(x[0]); median(x, 0); quantile(x, 0.25, axis=1)
nanmean(x, axis=0); nanstd(x, ddof=1); nansum(x, 1); average(x, 0, [1, 2, 3]); average(x, weights=x)
concatenate([x, A], 1); stack([x, x], -1); hstack([x[0], 1]); vstack([x, x[0]]); append(x, 1)
column_stack([x[0], x]); split(x, 3); array_split(x, [1], 1); atleast_2d(x[0, 0]); ravel(x, 'F')
reshape(x, -1); transpose(x); moveaxis(x, 0, 1); expand_dims(x, 1); squeeze(x[:1]); flip(x, 0)
roll(x, 1, 0); tile(x, 2); repeat(x, 2, 1); broadcast_to(x, (2, 3, 3)); tril(x, -1); diff(x, 1, 0)
zeros_like(x, shape=(2,)); full_like(x, 2, int); ones(2, like=x); asarray([1, 2], like=x); copy(x)
where(x > 0, x, 0); where(x > 0); argwhere(x); flatnonzero(x); take(x, [0, 4]); isin(x, [0, 4])
take_along_axis(x, np.argsort(x), 1); searchsorted(np.sort(x[0]), 3, 'right'); unique(x)
unique(np.where(x > 2, np.nan, x), True, True, True); clip(x.astype(int), 0.5, 3); round(x * 1j, 1)
isclose(x, 4); nan_to_num(np.where(x > 4, np.inf, x)); real(x); angle(x + 1j)
diag(x[0], -1); diag(x); meshgrid(x[0], x[1]); fft.fftn(x); array(x, ndmin=3, like=x); cov(x[0])
cov(x, x[0], False); corrcoef(x); convolve(x[0], [1, 2], 'same'); convolve([1, 2], x[1]); pad(x, 1)
interp(x, [-1, 0, 5], [3, 1, 2], right=9); interp([np.nan, 1, 2], np.sort(x[0]), x[1])
gradient(x); gradient(x, 2, [0, 1, 4], edge_order=2); gradient(x[:2], [1, 3], axis=0)
digitize(x, [0, 4]); digitize(x, [4, 0], True); partition(x, (0, 1)); argpartition(x[0], 1)
unravel_index(np.argmax(x), (3, 3)); ravel_multi_index(np.nonzero(x), (3, 4))
arange(0, 3, 1, float, like=x); asarray(x, order='F', like=x); isin(x, [4], assume_unique=True)
polyval(x[0], x); lib.stride_tricks.sliding_window_view(x, 2, 1); bincount(np.argmax(x, 0))
trace(x); dot(x, x[0]); outer(x, [1, 2]); tensordot(x, x, 1); einsum('ij,jk', x, x)
linalg.norm(x); linalg.norm(x, 1); linalg.norm(x, axis=0); linalg.solve(x, A); linalg.det(x)
linalg.cholesky(x); linalg.svd(x, compute_uv=False); linalg.eigvalsh(x); fft.rfft(x, 4, 0)
"""


@pytest.mark.parametrize("call", CALLS.strip().replace("\n", "; ").split("; "))
def test_numpy_functions_stay_on_the_device(device, call):
    got, want = (eval(f"np.{call}", {**globals(), "x": x}) for x in (put(A), A))
    same(got, want, rtol=1e-6)
    assert (got[0] if isinstance(got, tuple | list) else got).device == device


def test_questions_get_python_answers(device):
    x = put(A)
    assert (np.shape(x), np.ndim(x), np.size(x, 0), np.result_type(x, 1j)) == (
        (3, 3),
        2,
        3,
        complex,
    )
    assert np.allclose(x, A + 1e-9) is np.array_equal(x, A.T) is True
    assert np.array_equal(x, A + 1) is np.iscomplexobj(x) is False


def test_may_share_memory(device):
    x = put(A)
    assert np.may_share_memory(x, x.T[1]) and np.may_share_memory(np.asarray(x), x)
    assert not any(np.may_share_memory(x[0], other) for other in (x[1], x + 1, A))


def test_out_and_where(device):
    x, out, host = put(A), xp.ones((3, 3)), np.zeros((3, 3))
    assert np.add(x, 1, out=out, where=A > 0) is out
    same(out, np.where(A > 0, A + 1, 1))
    assert np.sum(x, axis=0, out=out[0]) is not None
    same(out[0], A.sum(0))
    np.copyto(out, 0, where=x < 0)
    assert float(out[0, 1]) == 0
    host += x
    np.testing.assert_array_equal(host, A)
    with pytest.raises(TypeError, match="add: cannot cast float64 to int64"):
        np.add(x, 1, out=xp.ones((3, 3), dtype=int))


@pytest.mark.parametrize(
    "call",
    [
        "polyfit(x[0], x[1], 1)",
        "gcd(x, 2)",
        "add.at(x, 0, 1)",
        "mean(x, where=A > 0)",
        "isin(x, x, kind='sort')",
    ],
)
def test_what_is_missing_says_how_to_go_on(device, call):
    with pytest.raises(TypeError, match=r"call np\.asarray\(x\) first"):
        eval(f"np.{call}", {**globals(), "x": put(A)})


def test_other_array_types_get_their_turn(device):
    class Other:
        __array_ufunc__ = __array_function__ = lambda *args, **kwargs: "theirs"

    assert np.add(put(A), Other()) == np.concatenate([put(A), Other()]) == "theirs"


def test_scipys_ufuncs_are_our_special_functions(device):
    special = pytest.importorskip("scipy.special")
    same(special.erf(put(A)), special.erf(A), rtol=1e-14)


def test_a_write_to_the_host_copy_of_a_gpu_array_raises(gpu):
    x = put(A)
    with pytest.raises(ValueError, match="read-only"):
        np.asarray(x)[0] = 0
    with pytest.raises(ValueError, match="must be copied"):
        np.asarray(x, copy=False)


def test_numpy_shares_the_memory_of_a_cpu_array():
    x = xp.zeros(3, device="cpu")
    host = np.asarray(x[::-1])
    host[0] = 5
    x += 1
    assert (x.tolist(), host.tolist()) == ([1, 1, 6], [6, 1, 1])
    assert not np.asarray(xp.broadcast_to(x, (2, 3))).flags.writeable


def test_a_copy_that_was_asked_for_is_private_and_writable(device):
    x = put(A)
    np.array(x)[0] = np.asarray(x, dtype="float32")[0] = 0
    same(x, A)
