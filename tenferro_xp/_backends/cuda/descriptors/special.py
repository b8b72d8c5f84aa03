"""Descriptors of the special functions and of the random numbers."""

from tenferro_xp._backends.cuda.descriptors.descriptor import Descriptor, LaunchKind
from tenferro_xp._core.catalog import special as ops
from tenferro_xp._core.op import Op

_KINDS = {1: LaunchKind.UNARY, 2: LaunchKind.BINARY, 3: LaunchKind.TERNARY}

_REAL = {
    # Error functions and the normal distribution
    ops.ERF: "erf({0})",
    ops.ERFC: "erfc({0})",
    ops.ERFCX: "erfcx({0})",
    ops.ERFINV: "erfinv({0})",
    ops.ERFCINV: "erfcinv({0})",
    ops.NDTR: "normcdf({0})",
    ops.LOG_NDTR: "special::log_ndtr({0})",
    ops.NDTRI: "normcdfinv({0}) + 0",
    # Logistic functions, entropies and power transforms
    ops.EXPIT: "1 / (1 + exp(-{0}))",
    ops.LOG_EXPIT: "special::log_expit({0})",
    ops.LOGIT: "special::logit({0})",
    ops.ENTR: "special::entr({0})",
    ops.REL_ENTR: "special::rel_entr({0}, {1})",
    ops.KL_DIV: "special::kl_div({0}, {1})",
    ops.EXPREL: "special::exprel({0})",
    ops.BOXCOX: "special::boxcox(log(f64({0})), {1})",
    ops.BOXCOX1P: "special::boxcox(log1p(f64({0})), {1})",
    # Gamma and beta functions
    ops.GAMMA: "tgamma({0})",
    ops.GAMMALN: "lgamma({0})",
    ops.GAMMASGN: "special::gammasgn({0})",
    ops.RGAMMA: "special::rgamma({0})",
    ops.PSI: "gammas::digamma({0})",
    ops.POLYGAMMA: "gammas::polygamma({0}, {1})",
    ops.GAMMAINC: "tails::gamma({0}, {1}).lower",
    ops.GAMMAINCC: "tails::gamma({0}, {1}).upper",
    ops.GAMMAINCINV: "distributions::gamma_quantile({0}, {1}, 1.0 - {1})",
    ops.GAMMAINCCINV: "distributions::gamma_quantile({0}, 1.0 - {1}, {1})",
    ops.BETA: "gammas::beta({0}, {1})",
    ops.BETALN: "gammas::log_beta({0}, {1}).magnitude",
    ops.BETAINC: "distributions::beta({0}, {1}, {2}).lower",
    ops.BETAINCC: "distributions::beta({0}, {1}, {2}).upper",
    ops.BETAINCINV: "distributions::beta_quantile({0}, {1}, {2}, 1.0 - {2})",
    ops.BETAINCCINV: "distributions::beta_quantile({0}, {1}, 1.0 - {2}, {2})",
    # The chi-squared, F and t distributions
    ops.CHDTR: "tails::gamma(0.5 * {0}, 0.5 * {1}).lower",
    ops.CHDTRC: "tails::gamma(0.5 * {0}, 0.5 * {1}).upper",
    ops.CHDTRI: "2 * distributions::gamma_quantile(0.5 * {0}, 1.0 - {1}, {1})",
    ops.FDTR: "distributions::fisher({0}, {1}, {2}).lower",
    ops.FDTRC: "distributions::fisher({0}, {1}, {2}).upper",
    ops.FDTRI: "distributions::fisher_quantile({0}, {1}, {2})",
    ops.STDTR: "distributions::student({0}, {1})",
    ops.STDTRIT: "distributions::student_quantile({0}, {1})",
    # Bessel functions
    ops.J0: "j0(f64({0}))",
    ops.J1: "j1(f64({0}))",
    ops.Y0: "y0(f64({0}))",
    ops.Y1: "y1(f64({0}))",
    ops.YN: "bessel::y({0}, {1})",
    ops.I0: "cyl_bessel_i0({0})",
    ops.I1: "cyl_bessel_i1({0})",
    ops.I0E: "bessel::scaled_i<0>({0})",
    ops.I1E: "bessel::scaled_i<1>({0})",
    ops.K0: "bessel::k<0, false>({0})",
    ops.K1: "bessel::k<1, false>({0})",
    ops.K0E: "bessel::k<0, true>({0})",
    ops.K1E: "bessel::k<1, true>({0})",
}

_UNSIGNED = {
    ops.RANDOM_UINT64: "philox::bits({0}, {1})",
    ops.UNIFORM_FLOAT32: "philox::uniform32(philox::bits({0}, {1}))",
    ops.UNIFORM_FLOAT64: "philox::uniform64(philox::bits({0}, {1}))",
    ops.NORMAL_FLOAT32: "philox::normal32({0}, {1})",
    ops.NORMAL_FLOAT64: "philox::normal64({0}, {1})",
    ops.MULTIPLY_HIGH: "__umul64hi({0}, {1})",
}


def _times(log: str) -> Descriptor:
    product = "{0} == {T}{{}} && {1} == {1} ? {T}{{}} : {0} * "
    return Descriptor(
        LaunchKind.BINARY,
        real=product + log + "({1})",
        complex=product + "complex_math::" + log + "({1})",
    )


DESCRIPTORS: dict[Op, Descriptor] = {
    **{op: Descriptor(_KINDS[op.arity], real=code) for op, code in _REAL.items()},
    **{op: Descriptor(_KINDS[op.arity], integer=code) for op, code in _UNSIGNED.items()},
    ops.XLOGY: _times("log"),
    ops.XLOG1PY: _times("log1p"),
}
