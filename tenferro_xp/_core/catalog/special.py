"""Elementwise primitives beyond the standard: SciPy's special functions, and random numbers."""

from tenferro_xp._core.op import DEAR, FLOATING, MODERATE, REAL_FLOATING, VERY_DEAR, Op, Policy

ITERATIVE = 500  # The cost of a series, a continued fraction or a search for a root.


# Error functions and the normal distribution
ERF = Op("erf", arity=1, policy=REAL_FLOATING, cost=DEAR)
ERFC = Op("erfc", arity=1, policy=REAL_FLOATING, cost=DEAR)
ERFCX = Op("erfcx", arity=1, policy=REAL_FLOATING, cost=DEAR)
ERFINV = Op("erfinv", arity=1, policy=REAL_FLOATING, cost=DEAR)
ERFCINV = Op("erfcinv", arity=1, policy=REAL_FLOATING, cost=VERY_DEAR)
NDTR = Op("ndtr", arity=1, policy=REAL_FLOATING, cost=DEAR)
LOG_NDTR = Op("log_ndtr", arity=1, policy=REAL_FLOATING, cost=VERY_DEAR)
NDTRI = Op("ndtri", arity=1, policy=REAL_FLOATING, cost=VERY_DEAR)

# Logistic functions, entropies and power transforms
EXPIT = Op("expit", arity=1, policy=REAL_FLOATING, cost=DEAR)
LOG_EXPIT = Op("log_expit", arity=1, policy=REAL_FLOATING, cost=VERY_DEAR)
LOGIT = Op("logit", arity=1, policy=REAL_FLOATING, cost=DEAR)
XLOGY = Op("xlogy", arity=2, policy=FLOATING, cost=DEAR)
XLOG1PY = Op("xlog1py", arity=2, policy=FLOATING, cost=DEAR)
ENTR = Op("entr", arity=1, policy=REAL_FLOATING, cost=DEAR)
REL_ENTR = Op("rel_entr", arity=2, policy=REAL_FLOATING, cost=VERY_DEAR)
KL_DIV = Op("kl_div", arity=2, policy=REAL_FLOATING, cost=VERY_DEAR)
EXPREL = Op("exprel", arity=1, policy=REAL_FLOATING, cost=DEAR)
BOXCOX = Op("boxcox", arity=2, policy=REAL_FLOATING, cost=VERY_DEAR)
BOXCOX1P = Op("boxcox1p", arity=2, policy=REAL_FLOATING, cost=VERY_DEAR)

# Gamma and beta functions
GAMMA = Op("gamma", arity=1, policy=REAL_FLOATING, cost=VERY_DEAR)
GAMMALN = Op("gammaln", arity=1, policy=REAL_FLOATING, cost=VERY_DEAR)
GAMMASGN = Op("gammasgn", arity=1, policy=REAL_FLOATING, cost=MODERATE)
RGAMMA = Op("rgamma", arity=1, policy=REAL_FLOATING, cost=VERY_DEAR)
PSI = Op("psi", arity=1, policy=REAL_FLOATING, cost=VERY_DEAR)
POLYGAMMA = Op("polygamma", arity=2, policy=REAL_FLOATING, cost=ITERATIVE)
GAMMAINC = Op("gammainc", arity=2, policy=REAL_FLOATING, cost=ITERATIVE)
GAMMAINCC = Op("gammaincc", arity=2, policy=REAL_FLOATING, cost=ITERATIVE)
GAMMAINCINV = Op("gammaincinv", arity=2, policy=REAL_FLOATING, cost=ITERATIVE)
GAMMAINCCINV = Op("gammainccinv", arity=2, policy=REAL_FLOATING, cost=ITERATIVE)
BETA = Op("beta", arity=2, policy=REAL_FLOATING, cost=ITERATIVE)
BETALN = Op("betaln", arity=2, policy=REAL_FLOATING, cost=ITERATIVE)
BETAINC = Op("betainc", arity=3, policy=REAL_FLOATING, cost=ITERATIVE)
BETAINCC = Op("betaincc", arity=3, policy=REAL_FLOATING, cost=ITERATIVE)
BETAINCINV = Op("betaincinv", arity=3, policy=REAL_FLOATING, cost=ITERATIVE)
BETAINCCINV = Op("betainccinv", arity=3, policy=REAL_FLOATING, cost=ITERATIVE)

# The chi-squared, F and t distributions
CHDTR = Op("chdtr", arity=2, policy=REAL_FLOATING, cost=ITERATIVE)
CHDTRC = Op("chdtrc", arity=2, policy=REAL_FLOATING, cost=ITERATIVE)
CHDTRI = Op("chdtri", arity=2, policy=REAL_FLOATING, cost=ITERATIVE)
FDTR = Op("fdtr", arity=3, policy=REAL_FLOATING, cost=ITERATIVE)
FDTRC = Op("fdtrc", arity=3, policy=REAL_FLOATING, cost=ITERATIVE)
FDTRI = Op("fdtri", arity=3, policy=REAL_FLOATING, cost=ITERATIVE)
STDTR = Op("stdtr", arity=2, policy=REAL_FLOATING, cost=ITERATIVE)
STDTRIT = Op("stdtrit", arity=2, policy=REAL_FLOATING, cost=ITERATIVE)

# Bessel functions
J0 = Op("j0", arity=1, policy=REAL_FLOATING, cost=VERY_DEAR)
J1 = Op("j1", arity=1, policy=REAL_FLOATING, cost=VERY_DEAR)
Y0 = Op("y0", arity=1, policy=REAL_FLOATING, cost=VERY_DEAR)
Y1 = Op("y1", arity=1, policy=REAL_FLOATING, cost=VERY_DEAR)
YN = Op("yn", arity=2, policy=REAL_FLOATING, cost=ITERATIVE)
I0 = Op("i0", arity=1, policy=REAL_FLOATING, cost=VERY_DEAR)
I1 = Op("i1", arity=1, policy=REAL_FLOATING, cost=VERY_DEAR)
I0E = Op("i0e", arity=1, policy=REAL_FLOATING, cost=VERY_DEAR)
I1E = Op("i1e", arity=1, policy=REAL_FLOATING, cost=VERY_DEAR)
K0 = Op("k0", arity=1, policy=REAL_FLOATING, cost=ITERATIVE)
K1 = Op("k1", arity=1, policy=REAL_FLOATING, cost=ITERATIVE)
K0E = Op("k0e", arity=1, policy=REAL_FLOATING, cost=ITERATIVE)
K1E = Op("k1e", arity=1, policy=REAL_FLOATING, cost=ITERATIVE)

# All of the above, each under SciPy's name for it.
FUNCTIONS = tuple(op for op in list(globals().values()) if isinstance(op, Op))

# (counter, key), both uint64; the key fits 32 bits. Each names the dtype that it yields.
_WORDS = Policy("u")
RANDOM_UINT64 = Op("random_uint64", arity=2, policy=_WORDS, cost=DEAR)
UNIFORM_FLOAT32 = Op("uniform_float32", arity=2, policy=_WORDS, cost=DEAR)
UNIFORM_FLOAT64 = Op("uniform_float64", arity=2, policy=_WORDS, cost=DEAR)
NORMAL_FLOAT32 = Op("normal_float32", arity=2, policy=_WORDS, cost=VERY_DEAR)
NORMAL_FLOAT64 = Op("normal_float64", arity=2, policy=_WORDS, cost=VERY_DEAR)

# The upper 64 bits of the product of two uint64.
MULTIPLY_HIGH = Op("multiply_high", arity=2, policy=_WORDS)
