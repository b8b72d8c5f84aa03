"""Quantiles, histograms and the reductions that pass over NaN."""

import math
import warnings

import numpy as np
import pytest

import tenferro_xp as xp
from tests.compare import put, same

METHODS = """inverted_cdf averaged_inverted_cdf closest_observation interpolated_inverted_cdf hazen
weibull linear median_unbiased normal_unbiased lower higher midpoint nearest""".split()  # noqa: SIM905


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def with_gaps():
    a = noise(4, 5, 6)
    a[a > 1.3] = a[1, 2] = np.nan
    return a


def like_numpy(name, a, *args, rtol=1e-12, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        want = getattr(np, name)(a, *args, **options)
    same(getattr(xp, name)(put(a), *args, **options), want, rtol)


@pytest.mark.parametrize(
    "name",
    ["nansum", "nanprod", "nanmean", "nanvar", "nanstd", "nanmin", "nanmax", "nanmedian", "median"],
)
def test_reductions(device, name):
    for axis in (None, 2, (2, 0)):
        like_numpy(name, with_gaps(), axis, keepdims=axis == 2)


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "float32", "complex64"])
def test_result_dtypes(dtype):
    a = (np.arange(12).reshape(3, 4) % 5).astype(dtype)
    with xp.default_device("cpu"):
        for name in ("nansum", "nanmean", "nanstd", "nanmax", "nancumsum", "median", "nanmedian"):
            like_numpy(name, a, 1, rtol=2e-3)
        like_numpy("nanmean", a, dtype="complex128")


def test_scans_and_indices(device):
    for name in ("nancumsum", "nancumprod", "nanargmin", "nanargmax"):
        for axis in (None, 1):
            like_numpy(name, with_gaps(), axis)
    with pytest.raises(ValueError, match="All-NaN"):
        xp.nanargmax(put(with_gaps()), axis=2)


def test_degrees_of_freedom_and_out(device):
    like_numpy("nanvar", with_gaps(), 0, ddof=3)
    out = xp.zeros((5, 6))
    assert xp.nansum(put(with_gaps()), 0, out=out) is out
    same(out, np.nansum(with_gaps(), 0), 1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_quantile_methods(method):
    steps = np.arange(21) / 20
    with xp.default_device("cpu"):
        for q in (0.0, 0.25, 0.5, 0.63, 1.0, steps):
            like_numpy("quantile", noise(3, 10), q, 1, method=method)
            like_numpy("quantile", np.arange(11) ** 2, q, method=method)
            like_numpy("nanquantile", with_gaps(), q, 2, method=method)


def test_quantile_shapes(device):
    for name in ("quantile", "nanquantile"):
        like_numpy(name, with_gaps(), 0.3, 0)
        like_numpy(name, with_gaps(), [0.1, 0.9], (0, 1), keepdims=True)
    like_numpy("quantile", noise(9), [[0.1], [0.2]])
    like_numpy("median", noise(3, 0), 1)
    with pytest.raises(ValueError, match=r"range \[0, 1\]"):
        xp.quantile(put([1.0]), 50)


@pytest.mark.parametrize("bins", [1, 3, 1000, 2000, 13_000])
def test_bincount(device, bins):
    x = np.random.default_rng(0).integers(0, bins, 17_000)
    x[5000:9000] = 0
    like_numpy("bincount", x, rtol=0)
    like_numpy("bincount", x[:50], minlength=bins + 2, rtol=0)
    like_numpy("bincount", x[:9000], noise(9000))


def test_many_weighted_bins_keep_their_own_scale(device):
    groups = [[1e300, 3e299], [1e-300, 3e-301], [5e-324] * 3, [np.inf, 1], [-np.inf], [np.nan, 1]]
    groups += [[np.inf, -np.inf], [0.0], [1.0, 2.0**-50, -1.0]]
    x = [k for k, group in enumerate(groups) for _ in group]
    got = xp.bincount(put(x), put([w for group in groups for w in group]), minlength=5000)
    np.testing.assert_allclose(np.asarray(got)[:10], [*map(sum, groups), 0], rtol=1e-15)


def test_bincount_refuses_bad_input(device):
    with pytest.raises(ValueError, match="negative"):
        xp.bincount(put([1, -1]))
    with pytest.raises(TypeError, match="integers"):
        xp.bincount(put([1.0]))
    with pytest.raises(ValueError, match="shape"):
        xp.bincount(put([1, 2]), put([1.0]))


@pytest.mark.parametrize("dtype", ["int16", "float32"])
def test_histogram(device, dtype):
    a = (noise(30, 40) * 20).round().astype(dtype)
    for bins, limits in ((10, None), (40, (-20, 20)), ([-30, -1, 0, 0, 7, 20], None)):
        like_numpy("histogram", a, bins, limits, rtol=0)
    for weights in (noise(30, 40), noise(30, 40) * (1 + 2j), np.full(a.shape, 2**53 // 999)):
        like_numpy("histogram", a, 7, (-20, 20), weights=weights, rtol=1e-9)
    like_numpy("histogram", a, density=True)
    like_numpy("histogram", a[:0], 3)


def test_histogram_of_nan_needs_a_range(device):
    a = np.array([0.5, math.nan, math.inf, 1.0])
    like_numpy("histogram", a, 2, (0, 1), rtol=0)
    with pytest.raises(ValueError, match=r"histogram: .*not finite"):
        xp.histogram(put(a))
