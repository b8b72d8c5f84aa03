"""Special functions against mpmath and SciPy. Run with -s to see the errors that are measured."""

import functools
import inspect
import os
import subprocess
import sys

import mpmath as mp
import numpy as np
import pytest
import scipy.special
from numpy.testing import assert_allclose

import tenferro_xp as xp
from tenferro_xp import special
from tests.accuracy import DOCS, documented_bounds, exactly, together, ulps

pytestmark = pytest.mark.usefixtures("always_fuse")

BOUNDS = documented_bounds("special-and-random.md")
POINTS = 40
rng = np.random.default_rng(0)


def spread(low, high):
    return np.exp(rng.uniform(np.log(low), np.log(high), POINTS))


def line(low, high):
    """Both signs and all magnitudes, with half of the points spread evenly."""
    wide = rng.choice([low, high], POINTS) * spread(1e-8, 1)
    return np.where(rng.random(POINTS) < 0.5, wide, rng.uniform(low, high, POINTS))


def masses(least=1e-30):
    kinds = [spread(least, 1), 1 - spread(1e-7, 1), rng.random(POINTS)]
    return np.choose(rng.integers(0, 3, POINTS), kinds)


def lower_gamma(a, x):
    return x**a * mp.exp(-x) / mp.gamma(a + 1) * mp.hyp1f1(1, a + 1, x, maxterms=10**6)


def upper_gamma(a, x):
    return 1 - lower_gamma(a, x) if x < a else mp.gammainc(a, x, regularized=True)


def lower_beta(a, b, x, y):
    if x * b > y * a:
        return 1 - lower_beta(b, a, y, x)
    term, total, n = mp.mpf(1), 0, 0
    if y < 0.05:
        return mp.betainc(a, b, 0, x, regularized=True)
    while term > total * mp.eps:
        total, term, n = total + term, term * x * (a + b + n) / (a + 1 + n), n + 1
    return x**a * y**b / (a * mp.beta(a, b)) * total


def student(df, t):
    tail = lower_beta(df / 2, mp.mpf(0.5), df / (df + t * t), t * t / (df + t * t)) / 2
    return tail if t < 0 else 1 - tail


def fisher(m, n, x):
    return lower_beta(m / 2, n / 2, m * x / (m * x + n), n / (m * x + n))


def near_gamma():
    a = spread(1e-3, 1e5)
    return a, a * np.exp(line(-12, 4) / np.sqrt(np.maximum(a, 1)))


def near_beta():
    a, b = spread(1e-3, 1e3), spread(1e-3, 1e3)
    odds = a / b * np.exp(line(-8, 8) * np.sqrt(np.minimum(1 / a + 1 / b, 1)))
    return a, b, np.minimum(odds / (1 + odds), 1 - 1e-7)


FORWARD = {
    "erf": (mp.erf, line(-6, 6)),
    "erfc": (mp.erfc, line(-6, 27)),
    "erfcx": (lambda x: mp.exp(x * x) * mp.erfc(x), np.minimum(line(-9, 9), 0) + spread(1e-3, 1e9)),
    "erfinv": (mp.erfinv, masses() * rng.choice([-1, 1], POINTS)),
    "ndtr": (mp.ncdf, line(-38, 8)),
    "log_ndtr": (lambda x: mp.log(mp.ncdf(x)) if x < 0 else mp.log1p(-mp.ncdf(-x)), line(-99, 30)),
    "expit": (mp.sigmoid, line(-87, 40)),
    "log_expit": (lambda x: -mp.log1p(mp.exp(-x)), line(-900, 90)),
    "logit": (lambda p: mp.log(p / (1 - p)), masses()),
    "xlogy": (lambda x, y: x * mp.log(y), line(-9, 9), spread(1e-30, 1e30)),
    "xlog1py": (lambda x, y: x * mp.log1p(y), line(-9, 9), line(-1, 9)),
    "entr": (lambda x: -x * mp.log(x), masses()),
    "rel_entr": (lambda x, y: x * mp.log(x / y), masses(), masses()),
    "kl_div": (lambda x, y: x * mp.log(x / y) - x + y, masses(), masses()),
    "exprel": (lambda x: mp.expm1(x) / x, line(-99, 88)),
    "boxcox": (lambda x, k: mp.powm1(x, k) / k, spread(1e-3, 1e3), line(-3, 3)),
    "boxcox1p": (lambda x, k: mp.powm1(1 + x, k) / k, line(-1, 99), line(-3, 3)),
    "gamma": (mp.gamma, line(-30, 171)),
    "gammaln": (lambda x: mp.loggamma(x).real, spread(1e-9, 1e9)),
    "gammasgn": (lambda x: mp.sign(mp.gamma(x)), line(-30, 9)),
    "rgamma": (mp.rgamma, line(-30, 170)),
    "psi": (mp.digamma, np.concatenate([spread(1e-9, 1e9), 1.46163214 + line(-1.4, 9)])),
    "polygamma": (lambda n, x: mp.psi(int(n), x), np.ceil(spread(0.3, 20)), spread(1e-2, 1e3)),
    "gammainc": (lower_gamma, *near_gamma()),
    "gammaincc": (upper_gamma, *near_gamma()),
    "beta": (mp.beta, spread(1e-3, 1e6), spread(1e-3, 30)),
    "betaln": (lambda a, b: mp.log(mp.beta(a, b)), spread(1e-3, 1e9), spread(1e-3, 1e9)),
    "betainc": (lambda a, b, x: lower_beta(a, b, x, 1 - x), *near_beta()),
    "betaincc": (lambda a, b, x: lower_beta(b, a, 1 - x, x), *near_beta()),
    "chdtr": (lambda df, x: lower_gamma(df / 2, x / 2), *near_gamma()),
    "chdtrc": (lambda df, x: upper_gamma(df / 2, x / 2), spread(1, 500), spread(0.1, 1400)),
    "fdtr": (fisher, spread(1, 300), spread(1, 300), spread(1e-4, 30)),
    "fdtrc": (lambda m, n, x: fisher(n, m, 1 / x), spread(1, 99), spread(1, 1e4), spread(0.1, 99)),
    "stdtr": (student, spread(0.3, 1e9), line(-30, 9)),
    "j0": (mp.j0, line(-60, 60)),
    "j1": (mp.j1, line(-60, 60)),
    "y0": (functools.partial(mp.bessely, 0), spread(1e-3, 60)),
    "y1": (functools.partial(mp.bessely, 1), spread(1e-3, 60)),
    "yn": (mp.bessely, np.rint(line(-9, 20)), spread(0.5, 60)),
    "i0": (functools.partial(mp.besseli, 0), line(-80, 80)),
    "i1": (functools.partial(mp.besseli, 1), line(-80, 80)),
    "i0e": (lambda x: mp.besseli(0, x) * mp.exp(-abs(x)), line(-2e3, 2e3)),
    "i1e": (lambda x: mp.besseli(1, x) * mp.exp(-abs(x)), line(-2e3, 2e3)),
    "k0": (functools.partial(mp.besselk, 0), spread(1e-3, 700)),
    "k1": (functools.partial(mp.besselk, 1), spread(1e-3, 700)),
    "k0e": (lambda x: mp.besselk(0, x) * mp.exp(x), spread(1e-3, 1e6)),
    "k1e": (lambda x: mp.besselk(1, x) * mp.exp(x), spread(1e-3, 1e6)),
}
INVERSE = {
    "erfcinv": ("erfc", masses(1e-300)),
    "ndtri": ("ndtr", masses(1e-300)),
    "gammaincinv": ("gammainc", spread(0.5, 1e4), masses()),
    "gammainccinv": ("gammaincc", spread(0.5, 1e4), masses(1e-300)),
    "betaincinv": ("betainc", spread(0.5, 300), spread(1, 300), masses()),
    "betainccinv": ("betaincc", spread(0.5, 300), spread(5, 300), masses()),
    "chdtri": ("chdtrc", spread(1, 1e3), masses()),
    "fdtri": ("fdtr", spread(1, 300), spread(1, 300), masses()),
    "stdtrit": ("stdtr", spread(1, 1e6), masses()),
}
# Near their zeros, these are held to an absolute error.
ABSOLUTE = {"j0", "j1", "y0", "y1", "yn", "betaln"}


def root_near(function):
    """One step of the secant method, which is all that a nearly right answer needs."""

    def improve(*point):
        *shapes, p, x = point
        here, step = function(*shapes, x), x * mp.mpf(-1e-15)
        return x - (here - p) * step / (function(*shapes, x + step) - here)

    return improve


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_errors_are_within_the_documented_bounds(gpu, dtype):
    operands, over = {}, {}
    for name, (_, *values) in (FORWARD | INVERSE).items():
        operands[name] = [x.astype(dtype) for x in values]
        if name in INVERSE:
            operands[name][-1] = np.clip(operands[name][-1], np.finfo(dtype).tiny, 1 - 1e-7)
    results = {name: getattr(special, name)(*map(xp.asarray, x)) for name, x in operands.items()}
    print(f"\n{gpu} {dtype}, greatest error in ulps:")
    for name, got in together(results).items():
        if name in FORWARD:
            exact = exactly(FORWARD[name][0], *operands[name])
        else:
            start = np.maximum(got, np.finfo(dtype).smallest_subnormal, where=got == 0, out=+got)
            exact = exactly(root_near(FORWARD[INVERSE[name][0]][0]), *operands[name], start)
        errors = ulps(got, exact, least=int(name in ABSOLUTE))
        print(f"{name} {errors.max():.1f}", end="; ")
        if errors.max() > BOUNDS[name][dtype == "float64"]:
            over[name] = errors.max(), [x[errors.argmax()] for x in operands[name]]
    assert not over


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("arity", [1, 2, 3])
def test_the_edges_of_each_domain_are_scipys(device, arity):
    edges = [-3, -2.5, -1, -0.3, 0, 0.2, 0.5, 1, 2, 7.5, np.nan]
    grid = [x.ravel() for x in np.meshgrid(*[edges] * arity)]
    arrays = [xp.asarray(x) for x in grid]
    functions = {name: getattr(special, name) for name in special.__all__}
    results = {
        name: function(*arrays)
        for name, function in functions.items()
        if len(inspect.signature(function).parameters) == arity
    }
    for name, got in together(results).items():
        want = getattr(scipy.special, name)(*grid)
        if name in ("beta", "betaln", "stdtrit"):  # SciPy's signs of infinity are arbitrary here.
            got, want = (np.where(np.isfinite(want), x, np.isfinite(x)) for x in (got, want))
        assert_allclose(got, want, rtol=1e-11, atol=1e-15, err_msg=name)


def test_distributions_reach_their_limits(gpu):
    inf = xp.asarray([np.inf, np.inf])
    assert special.stdtr(3, inf * xp.asarray([-1, 1])).tolist() == [0, 1]
    assert special.chdtrc(3, inf).tolist() == special.fdtrc(3, 4, inf).tolist() == [0, 0]
    assert special.stdtrit(3, xp.asarray([0, 0.5, 1])).tolist() == [-np.inf, 0, np.inf]
    assert_allclose(np.asarray(special.stdtr(inf, -2)), scipy.special.ndtr(-2), rtol=1e-14)
    cauchy = special.stdtr(1, xp.asarray([-1e200, -1e10]))
    assert_allclose(np.asarray(cauchy) * np.pi, [1e-200, 1e-10], rtol=1e-13)
    assert_allclose(np.asarray(special.stdtrit(1, cauchy)), [-1e200, -1e10], rtol=1e-12)


def test_huge_shapes_approach_the_normal_distribution(gpu):
    a, z = np.array([[2.0**36], [2.0**38], [2.0**60]]), np.array([-4, -1, 0, 2])
    x, y = xp.asarray(a + z * np.sqrt(a)), xp.asarray(0.5 + z / np.sqrt(8 * a))
    for got in (special.gammainc(a, x), special.betainc(a, a, y)):
        assert_allclose(np.asarray(got), np.tile(scipy.special.ndtr(z), (3, 1)), rtol=2e-4)


def test_dtypes_follow_the_elementwise_rules(device):
    for given, dtype in (("float16",) * 2, ("int16", "float32"), ("int64", "float64")):
        got = special.chdtrc(3, xp.asarray([1, 2], dtype=given))
        assert got.dtype == dtype
        assert_allclose(np.asarray(got), scipy.special.chdtrc(3, [1, 2]), rtol=1e-3)
    x, z = np.array([0, 0, 2j]), np.array([0, np.nan, 1 + 1j])
    assert_allclose(np.asarray(special.xlogy(xp.asarray(x), z)), scipy.special.xlogy(x, z))
    with pytest.raises(TypeError, match=r"^erf: not defined for complex128"):
        special.erf(xp.asarray([1j]))


def test_a_test_statistic_and_its_p_value_are_one_kernel(gpu):
    a = np.linspace(-5, 5, 50)
    x = xp.asarray(a)
    with xp.profile() as run:
        got = np.asarray(2 * special.stdtr(7, -abs(x / 2)))
    assert len(run.kernels) == 1
    assert_allclose(got, 2 * scipy.special.stdtr(7, -abs(a / 2)))


DISPATCH = """
from tests import emulator
emulator.install()
import scipy.special
import tenferro_xp as xp

x = xp.asarray([0.25, 0.5], device="cuda")
with xp.profile() as run:
    y = scipy.special.ndtr(x) + scipy.special.stdtrit(x, x) + scipy.special.fdtrc(2, 3, x)
    assert not run.kernels, "SciPy took the operands to the host"
    xp.evaluate(y)
assert len(run.kernels) == 1
"""


def test_scipy_dispatches_to_us(gpu):
    env = {**os.environ, "SCIPY_ARRAY_API": "1", "TENFERRO_FUSION": "always"}
    subprocess.run([sys.executable, "-c", DISPATCH], env=env, cwd=DOCS.parent, check=True)
