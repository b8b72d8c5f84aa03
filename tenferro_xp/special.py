"""Special functions under SciPy's names. They are elementwise, so they fuse like any other.

With ``SCIPY_ARRAY_API=1``, `scipy.special` calls these for our arrays.
"""

from tenferro_xp._api.primitives import apply, binary, unary
from tenferro_xp._array import Array
from tenferro_xp._core.catalog import special as ops

__all__ = [op.name for op in ops.FUNCTIONS] + ["digamma"]


def erf(x: Array, /) -> Array:
    """Return the error function."""
    return unary(ops.ERF, x)


def erfc(x: Array, /) -> Array:
    """Return ``1 - erf(x)``, accurate for large ``x``."""
    return unary(ops.ERFC, x)


def erfcx(x: Array, /) -> Array:
    """Return ``exp(x**2) * erfc(x)`` without intermediate overflow."""
    return unary(ops.ERFCX, x)


def erfinv(y: Array, /) -> Array:
    """Return the inverse of `erf`."""
    return unary(ops.ERFINV, y)


def erfcinv(y: Array, /) -> Array:
    """Return the inverse of `erfc`."""
    return unary(ops.ERFCINV, y)


def ndtr(x: Array, /) -> Array:
    """Return the standard normal distribution function."""
    return unary(ops.NDTR, x)


def log_ndtr(x: Array, /) -> Array:
    """Return ``log(ndtr(x))``, accurate in both tails."""
    return unary(ops.LOG_NDTR, x)


def ndtri(p: Array, /) -> Array:
    """Return the standard normal quantile, the inverse of `ndtr`."""
    return unary(ops.NDTRI, p)


def expit(x: Array, /) -> Array:
    """Return the logistic sigmoid, ``1 / (1 + exp(-x))``."""
    return unary(ops.EXPIT, x)


def log_expit(x: Array, /) -> Array:
    """Return ``log(expit(x))``, accurate in both tails."""
    return unary(ops.LOG_EXPIT, x)


def logit(p: Array, /) -> Array:
    """Return ``log(p / (1 - p))``, the inverse of `expit`."""
    return unary(ops.LOGIT, p)


def xlogy(x: Array | complex, y: Array | complex, /) -> Array:
    """Return ``x * log(y)``, and 0 where ``x`` is 0 and ``y`` is not NaN."""
    return binary(ops.XLOGY, x, y)


def xlog1py(x: Array | complex, y: Array | complex, /) -> Array:
    """Return ``x * log1p(y)``, and 0 where ``x`` is 0 and ``y`` is not NaN."""
    return binary(ops.XLOG1PY, x, y)


def entr(x: Array, /) -> Array:
    """Return ``-x * log(x)``: 0 at 0, and -inf for negative ``x``."""
    return unary(ops.ENTR, x)


def rel_entr(x: Array | float, y: Array | float, /) -> Array:
    """Return ``x * log(x / y)``: 0 where ``x`` is 0, and inf outside the domain."""
    return binary(ops.REL_ENTR, x, y)


def kl_div(x: Array | float, y: Array | float, /) -> Array:
    """Return ``rel_entr(x, y) - x + y``."""
    return binary(ops.KL_DIV, x, y)


def exprel(x: Array, /) -> Array:
    """Return ``(exp(x) - 1) / x``, and 1 at 0."""
    return unary(ops.EXPREL, x)


def boxcox(x: Array | float, lmbda: Array | float, /) -> Array:
    """Return ``(x**lmbda - 1) / lmbda``, and ``log(x)`` where ``lmbda`` is 0."""
    return binary(ops.BOXCOX, x, lmbda)


def boxcox1p(x: Array | float, lmbda: Array | float, /) -> Array:
    """Return ``boxcox(1 + x, lmbda)``, accurate for small ``x``."""
    return binary(ops.BOXCOX1P, x, lmbda)


def gamma(x: Array, /) -> Array:
    """Return the gamma function."""
    return unary(ops.GAMMA, x)


def gammaln(x: Array, /) -> Array:
    """Return ``log(abs(gamma(x)))``."""
    return unary(ops.GAMMALN, x)


def gammasgn(x: Array, /) -> Array:
    """Return the sign of ``gamma(x)``."""
    return unary(ops.GAMMASGN, x)


def rgamma(x: Array, /) -> Array:
    """Return ``1 / gamma(x)``, which is 0 at the poles."""
    return unary(ops.RGAMMA, x)


def psi(x: Array, /) -> Array:
    """Return the digamma function, the derivative of `gammaln`."""
    return unary(ops.PSI, x)


digamma = psi


def polygamma(n: Array | float, x: Array | float, /) -> Array:
    """Return the ``n``-th derivative of `psi`, for whole ``n`` from 0."""
    return binary(ops.POLYGAMMA, n, x)


def gammainc(a: Array | float, x: Array | float, /) -> Array:
    """Return the regularized lower incomplete gamma function."""
    return binary(ops.GAMMAINC, a, x)


def gammaincc(a: Array | float, x: Array | float, /) -> Array:
    """Return ``1 - gammainc(a, x)``, accurate where it is small."""
    return binary(ops.GAMMAINCC, a, x)


def gammaincinv(a: Array | float, p: Array | float, /) -> Array:
    """Return the ``x`` at which ``gammainc(a, x)`` is ``p``."""
    return binary(ops.GAMMAINCINV, a, p)


def gammainccinv(a: Array | float, p: Array | float, /) -> Array:
    """Return the ``x`` at which ``gammaincc(a, x)`` is ``p``."""
    return binary(ops.GAMMAINCCINV, a, p)


def beta(a: Array | float, b: Array | float, /) -> Array:
    """Return ``gamma(a) * gamma(b) / gamma(a + b)``."""
    return binary(ops.BETA, a, b)


def betaln(a: Array | float, b: Array | float, /) -> Array:
    """Return ``log(abs(beta(a, b)))``."""
    return binary(ops.BETALN, a, b)


def betainc(a: Array | float, b: Array | float, x: Array | float, /) -> Array:
    """Return the regularized incomplete beta function."""
    return apply(ops.BETAINC, a, b, x)


def betaincc(a: Array | float, b: Array | float, x: Array | float, /) -> Array:
    """Return ``1 - betainc(a, b, x)``, accurate where it is small."""
    return apply(ops.BETAINCC, a, b, x)


def betaincinv(a: Array | float, b: Array | float, p: Array | float, /) -> Array:
    """Return the ``x`` at which ``betainc(a, b, x)`` is ``p``."""
    return apply(ops.BETAINCINV, a, b, p)


def betainccinv(a: Array | float, b: Array | float, p: Array | float, /) -> Array:
    """Return the ``x`` at which ``betaincc(a, b, x)`` is ``p``."""
    return apply(ops.BETAINCCINV, a, b, p)


def chdtr(df: Array | float, x: Array | float, /) -> Array:
    """Return the chi-squared distribution function."""
    return binary(ops.CHDTR, df, x)


def chdtrc(df: Array | float, x: Array | float, /) -> Array:
    """Return the chi-squared survival function."""
    return binary(ops.CHDTRC, df, x)


def chdtri(df: Array | float, p: Array | float, /) -> Array:
    """Return the ``x`` at which ``chdtrc(df, x)`` is ``p``."""
    return binary(ops.CHDTRI, df, p)


def fdtr(dfn: Array | float, dfd: Array | float, x: Array | float, /) -> Array:
    """Return the F distribution function."""
    return apply(ops.FDTR, dfn, dfd, x)


def fdtrc(dfn: Array | float, dfd: Array | float, x: Array | float, /) -> Array:
    """Return the F survival function."""
    return apply(ops.FDTRC, dfn, dfd, x)


def fdtri(dfn: Array | float, dfd: Array | float, p: Array | float, /) -> Array:
    """Return the ``x`` at which ``fdtr(dfn, dfd, x)`` is ``p``."""
    return apply(ops.FDTRI, dfn, dfd, p)


def stdtr(df: Array | float, t: Array | float, /) -> Array:
    """Return Student's t distribution function."""
    return binary(ops.STDTR, df, t)


def stdtrit(df: Array | float, p: Array | float, /) -> Array:
    """Return the ``t`` at which ``stdtr(df, t)`` is ``p``."""
    return binary(ops.STDTRIT, df, p)


def j0(x: Array, /) -> Array:
    """Return the Bessel function of the first kind and order 0."""
    return unary(ops.J0, x)


def j1(x: Array, /) -> Array:
    """Return the Bessel function of the first kind and order 1."""
    return unary(ops.J1, x)


def y0(x: Array, /) -> Array:
    """Return the Bessel function of the second kind and order 0."""
    return unary(ops.Y0, x)


def y1(x: Array, /) -> Array:
    """Return the Bessel function of the second kind and order 1."""
    return unary(ops.Y1, x)


def yn(n: Array | float, x: Array | float, /) -> Array:
    """Return the Bessel function of the second kind and whole order ``n``."""
    return binary(ops.YN, n, x)


def i0(x: Array, /) -> Array:
    """Return the modified Bessel function of the first kind and order 0."""
    return unary(ops.I0, x)


def i1(x: Array, /) -> Array:
    """Return the modified Bessel function of the first kind and order 1."""
    return unary(ops.I1, x)


def i0e(x: Array, /) -> Array:
    """Return ``exp(-abs(x)) * i0(x)`` without intermediate overflow."""
    return unary(ops.I0E, x)


def i1e(x: Array, /) -> Array:
    """Return ``exp(-abs(x)) * i1(x)`` without intermediate overflow."""
    return unary(ops.I1E, x)


def k0(x: Array, /) -> Array:
    """Return the modified Bessel function of the second kind and order 0."""
    return unary(ops.K0, x)


def k1(x: Array, /) -> Array:
    """Return the modified Bessel function of the second kind and order 1."""
    return unary(ops.K1, x)


def k0e(x: Array, /) -> Array:
    """Return ``exp(x) * k0(x)`` without intermediate underflow."""
    return unary(ops.K0E, x)


def k1e(x: Array, /) -> Array:
    """Return ``exp(x) * k1(x)`` without intermediate underflow."""
    return unary(ops.K1E, x)
