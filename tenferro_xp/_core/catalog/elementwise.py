"""Elementwise primitives. Operands have the result's shape, or are scalars."""

from tenferro_xp._core.op import (
    ANY,
    ARITHMETIC,
    BITWISE,
    DEAR,
    DIVISION,
    FLOATING,
    INTEGER,
    LOGICAL,
    MAGNITUDE,
    MODERATE,
    NUMERIC,
    PREDICATE,
    REAL,
    REAL_ARITHMETIC,
    REAL_FLOATING,
    REAL_PREDICATE,
    VERY_DEAR,
    Op,
)

# The operand itself: with the casts of its form, this is also `astype` and `full`.
COPY = Op("copy", arity=1, policy=ANY)
# (condition, x1, x2). The condition is cast to bool and takes no part in promotion.
WHERE = Op("where", arity=3, policy=ANY)

ABS = Op("abs", arity=1, policy=MAGNITUDE, exact=True)
ACOS = Op("acos", arity=1, policy=FLOATING, cost=DEAR)
ACOSH = Op("acosh", arity=1, policy=FLOATING, cost=DEAR)
ADD = Op("add", arity=2, policy=ANY, exact=True)
ASIN = Op("asin", arity=1, policy=FLOATING, cost=DEAR)
ASINH = Op("asinh", arity=1, policy=FLOATING, cost=DEAR)
ATAN = Op("atan", arity=1, policy=FLOATING, cost=DEAR)
ATAN2 = Op("atan2", arity=2, policy=REAL_FLOATING, cost=DEAR)
ATANH = Op("atanh", arity=1, policy=FLOATING, cost=DEAR)
BITWISE_AND = Op("bitwise_and", arity=2, policy=BITWISE, exact=True)
BITWISE_INVERT = Op("bitwise_invert", arity=1, policy=BITWISE, exact=True)
BITWISE_LEFT_SHIFT = Op("bitwise_left_shift", arity=2, policy=INTEGER, exact=True)
BITWISE_OR = Op("bitwise_or", arity=2, policy=BITWISE, exact=True)
BITWISE_RIGHT_SHIFT = Op("bitwise_right_shift", arity=2, policy=INTEGER, exact=True)
BITWISE_XOR = Op("bitwise_xor", arity=2, policy=BITWISE, exact=True)
CEIL = Op("ceil", arity=1, policy=REAL, exact=True)
CLIP = Op("clip", arity=3, policy=REAL)
CONJ = Op("conj", arity=1, policy=ARITHMETIC)
COPYSIGN = Op("copysign", arity=2, policy=REAL_FLOATING)
COS = Op("cos", arity=1, policy=FLOATING, cost=DEAR)
COSH = Op("cosh", arity=1, policy=FLOATING, cost=DEAR)
DIVIDE = Op("divide", arity=2, policy=DIVISION, cost=MODERATE, exact=True)
EQUAL = Op("equal", arity=2, policy=PREDICATE, exact=True)
EXP = Op("exp", arity=1, policy=FLOATING, cost=DEAR)
EXPM1 = Op("expm1", arity=1, policy=FLOATING, cost=DEAR)
FLOOR = Op("floor", arity=1, policy=REAL, exact=True)
FLOOR_DIVIDE = Op("floor_divide", arity=2, policy=REAL_ARITHMETIC, cost=DEAR, exact=True)
GREATER = Op("greater", arity=2, policy=PREDICATE, exact=True)
GREATER_EQUAL = Op("greater_equal", arity=2, policy=PREDICATE, exact=True)
HYPOT = Op("hypot", arity=2, policy=REAL_FLOATING, cost=DEAR)
IMAG_PART = Op("imag", arity=1, policy=MAGNITUDE)
ISFINITE = Op("isfinite", arity=1, policy=PREDICATE, exact=True)
ISINF = Op("isinf", arity=1, policy=PREDICATE, exact=True)
ISNAN = Op("isnan", arity=1, policy=PREDICATE, exact=True)
LESS = Op("less", arity=2, policy=PREDICATE, exact=True)
LESS_EQUAL = Op("less_equal", arity=2, policy=PREDICATE, exact=True)
LOG = Op("log", arity=1, policy=FLOATING, cost=DEAR)
LOG1P = Op("log1p", arity=1, policy=FLOATING, cost=DEAR)
LOG2 = Op("log2", arity=1, policy=FLOATING, cost=DEAR)
LOG10 = Op("log10", arity=1, policy=FLOATING, cost=DEAR)
LOGADDEXP = Op("logaddexp", arity=2, policy=REAL_FLOATING, cost=VERY_DEAR)
LOGICAL_AND = Op("logical_and", arity=2, policy=LOGICAL, exact=True)
LOGICAL_NOT = Op("logical_not", arity=1, policy=LOGICAL, exact=True)
LOGICAL_OR = Op("logical_or", arity=2, policy=LOGICAL, exact=True)
LOGICAL_XOR = Op("logical_xor", arity=2, policy=LOGICAL, exact=True)
MAXIMUM = Op("maximum", arity=2, policy=ANY)
MINIMUM = Op("minimum", arity=2, policy=ANY)
MULTIPLY = Op("multiply", arity=2, policy=ANY, exact=True)
NEGATIVE = Op("negative", arity=1, policy=NUMERIC, exact=True)
NEXTAFTER = Op("nextafter", arity=2, policy=REAL_FLOATING, cost=MODERATE)
NOT_EQUAL = Op("not_equal", arity=2, policy=PREDICATE, exact=True)
POSITIVE = Op("positive", arity=1, policy=NUMERIC, exact=True)
POW = Op("pow", arity=2, policy=ARITHMETIC, cost=VERY_DEAR)
REAL_PART = Op("real", arity=1, policy=MAGNITUDE)
RECIPROCAL = Op("reciprocal", arity=1, policy=ARITHMETIC, cost=MODERATE)
REMAINDER = Op("remainder", arity=2, policy=REAL_ARITHMETIC, cost=DEAR, exact=True)
ROUND = Op("round", arity=1, policy=ANY, exact=True)
RSQRT = Op("rsqrt", arity=1, policy=REAL_FLOATING, cost=MODERATE)
SIGN = Op("sign", arity=1, policy=NUMERIC)
SIGNBIT = Op("signbit", arity=1, policy=REAL_PREDICATE)
SIN = Op("sin", arity=1, policy=FLOATING, cost=DEAR)
SINH = Op("sinh", arity=1, policy=FLOATING, cost=DEAR)
SQRT = Op("sqrt", arity=1, policy=FLOATING, cost=MODERATE, exact=True)
SQUARE = Op("square", arity=1, policy=ARITHMETIC, exact=True)
SUBTRACT = Op("subtract", arity=2, policy=NUMERIC, exact=True)
TAN = Op("tan", arity=1, policy=FLOATING, cost=DEAR)
TANH = Op("tanh", arity=1, policy=FLOATING, cost=DEAR)
TRUNC = Op("trunc", arity=1, policy=REAL, exact=True)

# `pow` of real floats with an exponent that is known at the call. Each keeps pow's special cases.
CUBE = Op("cube", arity=1, policy=REAL_FLOATING)
FOURTH_POWER = Op("fourth_power", arity=1, policy=REAL_FLOATING)
POW_HALF = Op("pow_half", arity=1, policy=REAL_FLOATING, cost=MODERATE)
POW_MINUS_HALF = Op("pow_minus_half", arity=1, policy=REAL_FLOATING, cost=MODERATE)
POW_THREE_HALVES = Op("pow_three_halves", arity=1, policy=REAL_FLOATING, cost=MODERATE)
POW_MINUS_THREE_HALVES = Op("pow_minus_three_halves", arity=1, policy=REAL_FLOATING, cost=MODERATE)
FIXED_POWERS: dict[float, Op] = {
    3: CUBE,
    4: FOURTH_POWER,
    0.5: POW_HALF,
    -0.5: POW_MINUS_HALF,
    1.5: POW_THREE_HALVES,
    -1.5: POW_MINUS_THREE_HALVES,
}
# (x, n): the scalar n is a small whole number other than 0.
WHOLE_POWER = Op("whole_power", arity=2, policy=REAL_FLOATING, cost=DEAR)

# These alone may be handed operands of two dtypes, int64 and uint64, and compare them by value.
COMPARISONS = (EQUAL, NOT_EQUAL, LESS, LESS_EQUAL, GREATER, GREATER_EQUAL)
