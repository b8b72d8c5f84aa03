"""Descriptors of the elementwise primitives. expression.py says how their code is read."""

from tenferro_xp._backends.cuda.descriptors.descriptor import Descriptor, LaunchKind
from tenferro_xp._core.catalog import elementwise as ops
from tenferro_xp._core.op import Op

UNARY, BINARY = LaunchKind.UNARY, LaunchKind.BINARY

_ELEMENTARY = (
    *(ops.SQRT, ops.EXP, ops.EXPM1, ops.LOG, ops.LOG1P, ops.LOG2, ops.LOG10),
    *(ops.SIN, ops.COS, ops.TAN, ops.ASIN, ops.ACOS, ops.ATAN),
    *(ops.SINH, ops.COSH, ops.TANH, ops.ASINH, ops.ACOSH, ops.ATANH),
)


def _elementary(name: str) -> Descriptor:
    return Descriptor(UNARY, real=name + "({0})", complex=f"complex_math::{name}({{0}})")


def _arithmetic(symbol: str, boolean: str | None = None) -> Descriptor:
    return Descriptor(
        BINARY,
        "{0} " + symbol + " {1}",
        boolean=boolean,
        integer="{U}({0}) " + symbol + " {U}({1})",  # Signed overflow is undefined in C++.
    )


def _extremum(name: str, symbol: str) -> Descriptor:
    return Descriptor(
        BINARY,
        "{0} " + symbol + " {1} ? {0} : {1}",
        real="extrema::" + name + "({0}, {1})",
        complex="complex::" + name + "({0}, {1})",
    )


def _comparison(symbol: str) -> Descriptor:
    return Descriptor(LaunchKind.COMPARE, "{0} " + symbol + " {1}")


def _division(part: str) -> Descriptor:
    call = "::divide({0}, {1})." + part
    return Descriptor(BINARY, integer="integers" + call, real="reals" + call)


def _classification(test: str, of_integers: str, joint: str) -> Descriptor:
    of_parts = test + "({0}.re) " + joint + " " + test + "({0}.im)"
    return Descriptor(UNARY, of_integers, real=test + "({0})", complex=of_parts)


DESCRIPTORS: dict[Op, Descriptor] = {
    **{op: _elementary(op.name) for op in _ELEMENTARY},
    ops.COPY: Descriptor(UNARY, "cast<{R}>({0})", half="cast<{R}>({0})"),
    ops.WHERE: Descriptor(LaunchKind.SELECT, "{0} ? {1} : {2}", half="{0} ? {1} : {2}"),
    # Arithmetic
    ops.ADD: _arithmetic("+", boolean="{0} | {1}"),
    ops.SUBTRACT: _arithmetic("-"),
    ops.MULTIPLY: _arithmetic("*", boolean="{0} & {1}"),
    ops.DIVIDE: Descriptor(BINARY, real="{0} / {1}", complex="{0} / {1}"),
    ops.FLOOR_DIVIDE: _division("quotient"),
    ops.REMAINDER: _division("remainder"),
    ops.POSITIVE: Descriptor(UNARY, "{0}", half="{0}"),
    ops.NEGATIVE: Descriptor(
        UNARY, "-{0}", integer="0 - {U}({0})", half="f16{{u16({0}.bits ^ 0x8000)}}"
    ),
    ops.RECIPROCAL: Descriptor(
        UNARY,
        integer="integers::abs({0}) == 1 ? {0} : 0",
        real="1 / {0}",
        complex="{T}{{1, 0}} / {0}",
    ),
    ops.HYPOT: Descriptor(BINARY, real="reals::hypotenuse({0}, {1})"),
    ops.ATAN2: Descriptor(BINARY, real="atan2({0}, {1})"),
    ops.LOGADDEXP: Descriptor(BINARY, real="reals::logaddexp({0}, {1})"),
    # Powers
    ops.POW: Descriptor(
        BINARY,
        integer="integers::pow({0}, {1})",
        real="pow({0}, {1})",
        complex="complex_math::pow({0}, {1})",
    ),
    ops.SQUARE: Descriptor(UNARY, "{0} * {0}", integer="{U}({0}) * {U}({0})"),
    ops.CUBE: Descriptor(UNARY, real="{0} * {0} * {0}"),
    ops.FOURTH_POWER: Descriptor(UNARY, real="({0} * {0}) * ({0} * {0})"),
    ops.WHOLE_POWER: Descriptor(BINARY, real="reals::whole_power({0}, int({1}))"),
    ops.RSQRT: Descriptor(UNARY, real="rsqrt({0})"),
    ops.POW_HALF: Descriptor(UNARY, real="sqrt(reals::root_base({0}))"),
    ops.POW_MINUS_HALF: Descriptor(UNARY, real="rsqrt(reals::root_base({0}))"),
    ops.POW_THREE_HALVES: Descriptor(UNARY, real="reals::pow_three_halves({0})"),
    ops.POW_MINUS_THREE_HALVES: Descriptor(UNARY, real="reals::pow_minus_three_halves({0})"),
    # Signs and parts
    ops.ABS: Descriptor(
        UNARY,
        boolean="{0}",
        integer="integers::abs({0})",
        real="fabs({0})",
        complex="reals::hypotenuse({0}.re, {0}.im)",
    ),
    ops.SIGN: Descriptor(
        UNARY, integer="integers::sign({0})", real="reals::sign({0})", complex="complex::sign({0})"
    ),
    # The GPU drops the sign of a NaN that it converts from float16.
    ops.SIGNBIT: Descriptor(UNARY, real="signbit({0})", half="{0}.bits >> 15"),
    ops.COPYSIGN: Descriptor(
        BINARY,
        real="copysign({0}, {1})",
        half="f16{{u16(({0}.bits & 0x7fff) | ({1}.bits & 0x8000))}}",
    ),
    ops.CONJ: Descriptor(UNARY, "{0}", complex="{T}{{{0}.re, -{0}.im}}"),
    ops.REAL_PART: Descriptor(UNARY, "{0}", complex="{0}.re"),
    ops.IMAG_PART: Descriptor(UNARY, "0", complex="{0}.im"),
    # Rounding
    ops.CEIL: Descriptor(UNARY, boolean="{0}", integer="{0}", real="ceil({0})"),
    ops.FLOOR: Descriptor(UNARY, boolean="{0}", integer="{0}", real="floor({0})"),
    ops.TRUNC: Descriptor(UNARY, boolean="{0}", integer="{0}", real="trunc({0})"),
    ops.ROUND: Descriptor(
        UNARY, "{0}", real="rint({0})", complex="{T}{{rint({0}.re), rint({0}.im)}}"
    ),
    ops.NEXTAFTER: Descriptor(
        BINARY,
        real="{0} == {1} ? {1} : nextafter({0}, {1})",
        half="reals::nextafter_half({0}, {1})",
    ),
    # Order
    ops.EQUAL: _comparison("=="),
    ops.NOT_EQUAL: _comparison("!="),
    ops.LESS: _comparison("<"),
    ops.LESS_EQUAL: _comparison("<="),
    ops.GREATER: _comparison(">"),
    ops.GREATER_EQUAL: _comparison(">="),
    ops.MAXIMUM: _extremum("maximum", ">"),
    ops.MINIMUM: _extremum("minimum", "<"),
    ops.CLIP: Descriptor(
        LaunchKind.CLAMP,
        boolean="({0} | {1}) & {2}",
        integer="{0} > {2} || {1} > {2} ? {2} : {0} < {1} ? {1} : {0}",
        real="extrema::minimum(extrema::maximum({0}, {1}), {2})",
    ),
    ops.ISFINITE: _classification("isfinite", "true", "&&"),
    ops.ISINF: _classification("isinf", "false", "||"),
    ops.ISNAN: _classification("isnan", "false", "||"),
    # Bits and logic
    ops.BITWISE_AND: Descriptor(BINARY, boolean="{0} & {1}", integer="{0} & {1}"),
    ops.BITWISE_OR: Descriptor(BINARY, boolean="{0} | {1}", integer="{0} | {1}"),
    ops.BITWISE_XOR: Descriptor(BINARY, boolean="{0} != {1}", integer="{0} ^ {1}"),
    ops.BITWISE_INVERT: Descriptor(UNARY, boolean="!{0}", integer="~{0}"),
    ops.BITWISE_LEFT_SHIFT: Descriptor(BINARY, integer="integers::shift_left({0}, {1})"),
    ops.BITWISE_RIGHT_SHIFT: Descriptor(BINARY, integer="integers::shift_right({0}, {1})"),
    ops.LOGICAL_AND: Descriptor(BINARY, boolean="{0} & {1}"),
    ops.LOGICAL_OR: Descriptor(BINARY, boolean="{0} | {1}"),
    ops.LOGICAL_XOR: Descriptor(BINARY, boolean="{0} != {1}"),
    ops.LOGICAL_NOT: Descriptor(UNARY, boolean="!{0}"),
}
