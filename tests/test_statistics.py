import array_api_strict as strict
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tenferro_xp as xp
from tenferro_xp._api import statistics
from tests.compare import put, quick, same, views

TOTAL = ["sum", "prod", "all", "any", "count_nonzero"]
PARTIAL = ["max", "min", "mean", "var", "std", "argmax", "argmin"]


@pytest.mark.parametrize("name", TOTAL + PARTIAL)
@quick
@given(data=st.data())
def test_matches_the_reference_on_any_axes(device, name, data):
    x, a = data.draw(views(min_dims=1, min_side=int(name in PARTIAL)))
    one = st.integers(-a.ndim, a.ndim - 1)
    several = st.lists(one, unique_by=lambda k: k % a.ndim).map(tuple)
    options = {
        "axis": data.draw(st.none() | (one if name.startswith("arg") else one | several)),
        "keepdims": data.draw(st.booleans()),
    }
    want = getattr(strict, name)(strict.asarray(a), **options)
    same(getattr(xp, name)(x, **options), np.from_dlpack(want), rtol=1e-13)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "float16", "complex64"])
@pytest.mark.parametrize("length", [1, 5])
def test_result_dtypes_are_numpys(device, dtype, length):
    a = np.arange(1, length + 1).astype(dtype)
    for name in ("sum", "prod", "mean", "var", "any"):
        same(getattr(xp, name)(put(a)), getattr(np, name)(a), rtol=1e-3)


def test_empty_reductions(device):
    x = xp.ones((0, 3))
    same(xp.mean(x, axis=0), np.full(3, np.nan))
    same(xp.max(x, axis=1), np.ones(0))
    same(xp.var(put([1.0, 2.0]), correction=2), np.float64("nan"))
    for function in (xp.max, xp.argmin):
        with pytest.raises(ValueError, match=rf"{function.__name__}: .*\(0, 3\) has no elements"):
            function(x, axis=0)


@pytest.mark.parametrize("name", TOTAL + PARTIAL)
def test_a_bad_axis_names_the_function(name):
    x = xp.ones((2, 2), device="cpu")
    getattr(xp, name)(x, axis=1)
    for axis, error in ((2, np.exceptions.AxisError), (1.0, TypeError), ((1.0,), TypeError)):
        with pytest.raises(error, match=f"^{name}: "):
            getattr(xp, name)(x, axis=axis)


@pytest.fixture
def one_pass(monkeypatch):
    """Treat every array as too large for the cache, and every row as too long for the chip."""
    monkeypatch.setattr(statistics, "MAX_CACHED_BYTES", 0)
    monkeypatch.setattr(statistics, "MAX_RESIDENT_ROW", 0)


@pytest.mark.parametrize("axis", [None, 0, (0, 1)])
def test_one_pass_variance_survives_a_large_mean(gpu, one_pass, axis):
    noise = np.random.default_rng(0).standard_normal((700, 3, 2))
    a = (noise + 1e4 + np.arange(700)[:, None, None] / 100).astype("float32")
    same(xp.var(put(a), axis=axis), a.astype(float).var(axis).astype("float32"), rtol=1e-5)
    z = noise * (1 + 2j) + 1e9j
    same(xp.std(put(z), axis=axis, correction=1), z.std(axis, ddof=1), rtol=1e-6)


def test_one_pass_variance_keeps_special_values(gpu, one_pass):
    a = np.full((500, 4), 0.1, "float32")
    a[0, 1:] = np.nan, np.inf, 1e30
    same(xp.var(put(a), axis=0), np.array([0, np.nan, np.nan, np.inf], "float32"), rtol=1e-12)


def test_one_pass_variance_reads_its_data_once(gpu, always_fuse, one_pass):
    x = put(np.random.default_rng(0).standard_normal((20_000, 4)))
    with xp.profile() as run:
        xp.evaluate(xp.mean(x, axis=0), xp.std(x, axis=0))
    assert x.nbytes <= sum(kernel.nbytes for kernel in run.kernels) < 1.2 * x.nbytes


def test_an_argmax_is_a_trusted_index(gpu):
    x = put(np.arange(12.0).reshape(3, 4))
    with xp.profile() as run:
        picked = xp.take(x[0], xp.argmax(x, axis=1))
    assert not run.host_reads
    same(picked, np.full(3, 3.0))


@pytest.mark.parametrize("other", [0, 1000, -2.5, 1j, True, np.float64(2), [4, 5, 6]])
def test_where_promotes_like_numpy(device, other):
    a = np.array([1, -2, 3], "float32")
    same(xp.where(put(a) > 0, put(a), other), np.where(a > 0, a, other))
    same(xp.where(put(a) > 0, other, 1), np.where(a > 0, other, 1))
