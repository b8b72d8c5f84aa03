"""Libraries keep our arrays on the device, which a right answer alone would not show."""

import os
import subprocess
import sys

import numpy as np
import pytest

import tenferro_xp as xp
from tests.compare import put

# SciPy reads this once, on import, and other tests have imported it.
DISPATCHES = os.environ.get("SCIPY_ARRAY_API") == "1"
needs_dispatch = pytest.mark.skipif(not DISPATCHES, reason="run by test_scipy_and_sklearn")

DATA = np.random.default_rng(0).standard_normal((600, 4))
LARGE = DATA[:, 0].nbytes  # Results and checks that are smaller than a column may be read.


def check(call, names, unwrap=lambda result: result):
    """Evaluate ``call`` on NumPy's array and on ours."""
    want, x = unwrap(eval(call, {**names, "x": DATA.copy()})), put(DATA)
    with xp.profile() as run:
        got = unwrap(eval(call, {**names, "x": x}))
        xp.evaluate(got)
    assert got.device == x.device
    assert [e for e in (*run.transfers, *run.host_reads) if e.nbytes >= LARGE] == []
    np.testing.assert_allclose(got, want, rtol=1e-7, atol=1e-9)


@pytest.mark.skipif(DISPATCHES, reason="they run in this process")
def test_scipy_and_sklearn(gpu):
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "dispatch"]
    environment = {**os.environ, "SCIPY_ARRAY_API": "1"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert " passed" in done.stdout


@needs_dispatch
@pytest.mark.parametrize(
    "call",
    [
        "scipy.stats.zscore(x)",
        "scipy.stats.describe(x).kurtosis",
        "scipy.stats.ttest_ind(x, x[::-1] + 0.1).pvalue",
        "scipy.stats.pearsonr(x[:, 0], x[:, 1]).pvalue",
        "scipy.special.logsumexp(x, axis=1)",
        "scipy.special.ndtr(x)",
        "scipy.fft.rfft(x, axis=0)",
        "scipy.integrate.trapezoid(x, axis=0)",
        "scipy.spatial.transform.Rotation.from_quat(x).as_matrix()",
    ],
)
def test_scipy_dispatch(gpu, call):
    check(call, {"scipy": pytest.importorskip("scipy")})


@needs_dispatch
@pytest.mark.parametrize(
    "call",
    [
        "sklearn.preprocessing.StandardScaler().fit_transform(x)",
        "sklearn.preprocessing.MinMaxScaler().fit_transform(x)",
        "sklearn.decomposition.PCA(2, svd_solver='covariance_eigh').fit_transform(x)",
        "sklearn.linear_model.Ridge(solver='svd').fit(x[:, 1:], x[:, 0]).predict(x[:, 1:])",
        "sklearn.metrics.pairwise.rbf_kernel(x, x[:5])",
    ],
)
def test_sklearn_dispatch(gpu, call):
    sklearn = pytest.importorskip("sklearn")
    with sklearn.config_context(array_api_dispatch=True):
        check(call, {"sklearn": sklearn})


def test_sklearn_on_the_host_leaves_its_input_alone(device):
    scaler = pytest.importorskip("sklearn.preprocessing").StandardScaler
    x = put(DATA)
    np.testing.assert_allclose(scaler().fit_transform(x), scaler().fit_transform(DATA))
    np.testing.assert_array_equal(x, DATA)


@pytest.mark.parametrize(
    "call",
    [
        "(a - a.mean('t')) / a.std('t')",
        "a.where(a > 0).max('t')",
        "a.fillna(0).cumsum('t')",
        "np.exp(a).sum('k') * a.isel(k=0)",
        "a.median('t')",
        "a.argmax('t')",
        "a.shift(t=2).rolling(t=3).mean()",
        "a.diff('t').T.clip(-1, 1)",
        "xr.concat([a, a], 'k').roll(t=3)",
        "xr.dot(a, a, dim='t')",
    ],
)
def test_xarray(gpu, call):
    xr = pytest.importorskip("xarray")
    labelled = f"(lambda a: {call})(xr.DataArray(x, dims=('t', 'k')))"
    check(labelled, {"xr": xr, "np": np}, lambda result: result.data)


@pytest.mark.parametrize(
    "call",
    [
        "rearrange(x, '(a b) k -> b (k a)', a=3)",
        "reduce(x, '(a b) k -> a k', 'mean', b=6)",
        "repeat(x, 't k -> t (k r)', r=2)",
        "pack([x, x[:, 0]], 't *')[0]",
    ],
)
def test_einops(gpu, call):
    pytest.importorskip("einops")
    from einops import array_api

    check(f"einops.{call}", {"einops": array_api})
