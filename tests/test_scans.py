"""Running sums and products, through each kernel and each kind of tile."""

import numpy as np
import pytest
from hypothesis import given

import tenferro_xp as xp
from tests.compare import put, quick, same, views


def integers(shape, dtype):
    return np.random.default_rng(0).integers(-9, 10, shape).astype(dtype)


@pytest.mark.parametrize("initial", [False, True])
@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((1,), 0),
        ((4000,), 0),
        ((9000, 1), 1),  # Many lines in a tile,
        ((3000, 3), 1),
        ((400, 33), 1),
        ((9, 1000), 1),
        ((30, 50, 7), 1),
        ((5, 40, 70), 1),
        ((45_000,), 0),  # a chain of tiles,
        ((2, 9000), 1),
        ((2, 3000, 3), 1),
        ((700, 50), 0),
        ((20, 600), 0),  # and a thread for each column.
        ((3, 5, 40), 1),
    ],
)
def test_every_shape_class(device, shape, axis, initial):
    for dtype in ("float32", "int64"):
        a = integers(shape, dtype)
        got = xp.cumulative_sum(put(a), axis=axis, include_initial=initial)
        same(got, np.cumulative_sum(a, axis=axis, include_initial=initial))


def test_a_chain_with_three_levels(gpu):
    a = integers((75 * 72, 32), "complex128") * (1 + 2j)
    same(xp.cumulative_sum(put(a), axis=0), np.cumsum(a, axis=0))


@pytest.mark.parametrize(
    ("given_dtype", "dtype"),
    [
        ("bool", None),
        ("bool", "bool"),
        ("int8", None),
        ("uint16", None),
        ("int64", "int8"),
        ("float64", "int32"),
        ("float16", None),
        ("int32", "complex64"),
    ],
)
def test_dtypes(device, given_dtype, dtype):
    a = (np.arange(1, 61).reshape(20, 3) % 3 * 1.5 + 1).astype(given_dtype)
    same(xp.cumulative_sum(put(a), axis=0, dtype=dtype), np.cumsum(a, axis=0, dtype=dtype))
    same(xp.cumulative_prod(put(a), axis=1, dtype=dtype), np.cumprod(a, axis=1, dtype=dtype))


def test_long_products_wrap(device):
    a = integers(10_000, "int64") | 1
    same(
        xp.cumulative_prod(put(a), include_initial=True),
        np.cumulative_prod(a, include_initial=True),
    )


def test_any_view(device):
    @quick
    @given(views(min_dims=1))
    def check(pair):
        x, a = pair
        for axis in range(a.ndim):
            got = xp.cumulative_sum(x, axis=axis, include_initial=True)
            same(got, np.cumulative_sum(a, axis=axis, include_initial=True))

    check()
    same(xp.cumulative_sum(put(2.0)), np.array([2.0]))
    same(xp.cumulative_sum(xp.broadcast_to(put(2.0), (3,))), np.array([2.0, 4, 6]))


def test_special_values_stay_in_their_own_line(device):
    a = np.full((300, 40), -0.0)
    a[::3, 20], a[1::3, 30] = np.nan, np.inf
    got = np.asarray(xp.cumulative_sum(put(a), axis=1))
    np.testing.assert_array_equal(got, a.cumsum(axis=1))
    assert np.signbit(got[got == 0]).all()


def test_bad_axes(device):
    with pytest.raises(ValueError, match=r"cumulative_sum: .* needs an axis"):
        xp.cumulative_sum(xp.ones((2, 2)))
    with pytest.raises(np.exceptions.AxisError):
        xp.cumulative_prod(xp.ones(2), axis=1)


def test_casts_transposes_and_the_initial_value_cost_no_kernel(gpu):
    x = put(integers((60, 70), "int8"))
    for operand in (x, x.T, xp.flip(x)):
        with xp.profile() as run:
            xp.evaluate(xp.cumulative_sum(operand, axis=1, include_initial=True))
        assert len(run.kernels) == 1


@pytest.mark.real_gpu
@pytest.mark.parametrize("shape", [(30_000_001,), (3_000_001, 7), (300_001, 100), (200, 140_000)])
def test_large_scans_are_accurate_and_repeat(gpu, shape):
    a = np.random.default_rng(0).random(shape, "float32")
    x = put(a)
    first = np.asarray(xp.cumulative_sum(x, axis=0))
    np.testing.assert_allclose(first, a.cumsum(axis=0, dtype="float64"), rtol=1e-5)
    for _ in range(5):
        same(xp.cumulative_sum(x, axis=0), first)
