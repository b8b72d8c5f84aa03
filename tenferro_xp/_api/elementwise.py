"""The standard's elementwise functions."""

from tenferro_xp._api.arguments import as_array
from tenferro_xp._api.clamping import clamp
from tenferro_xp._api.powers import pow_primitive
from tenferro_xp._api.primitives import binary, fill, known_bounds, unary, view, with_bounds
from tenferro_xp._array import Array
from tenferro_xp._core.catalog import elementwise as ops
from tenferro_xp._core.dtypes import to_real
from tenferro_xp._core.layout import Layout, memoize, strided


def abs(x: Array, /) -> Array:
    """Return the absolute value of each element; of a complex one, its magnitude."""
    return unary(ops.ABS, x)


def acos(x: Array, /) -> Array:
    """Return the inverse cosine, in radians."""
    return unary(ops.ACOS, x)


def acosh(x: Array, /) -> Array:
    """Return the inverse hyperbolic cosine."""
    return unary(ops.ACOSH, x)


def add(x1: Array | complex, x2: Array | complex, /) -> Array:
    """Return ``x1 + x2``. Integers wrap."""
    return binary(ops.ADD, x1, x2)


def asin(x: Array, /) -> Array:
    """Return the inverse sine, in radians."""
    return unary(ops.ASIN, x)


def asinh(x: Array, /) -> Array:
    """Return the inverse hyperbolic sine."""
    return unary(ops.ASINH, x)


def atan(x: Array, /) -> Array:
    """Return the inverse tangent, in radians."""
    return unary(ops.ATAN, x)


def atan2(x1: Array | float, x2: Array | float, /) -> Array:
    """Return the angle of the point with ordinate ``x1`` and abscissa ``x2``, in [-pi, pi]."""
    return binary(ops.ATAN2, x1, x2)


def atanh(x: Array, /) -> Array:
    """Return the inverse hyperbolic tangent."""
    return unary(ops.ATANH, x)


def bitwise_and(x1: Array | int, x2: Array | int, /) -> Array:
    """Return ``x1 & x2``."""
    return binary(ops.BITWISE_AND, x1, x2)


def bitwise_invert(x: Array, /) -> Array:
    """Return ``~x``."""
    return unary(ops.BITWISE_INVERT, x)


def bitwise_left_shift(x1: Array | int, x2: Array | int, /) -> Array:
    """Return ``x1 << x2``. A shift by the dtype's width or more gives 0."""
    return binary(ops.BITWISE_LEFT_SHIFT, x1, x2)


def bitwise_or(x1: Array | int, x2: Array | int, /) -> Array:
    """Return ``x1 | x2``."""
    return binary(ops.BITWISE_OR, x1, x2)


def bitwise_right_shift(x1: Array | int, x2: Array | int, /) -> Array:
    """Return ``x1 >> x2``, keeping the sign. A shift by the width or more gives 0 or -1."""
    return binary(ops.BITWISE_RIGHT_SHIFT, x1, x2)


def bitwise_xor(x1: Array | int, x2: Array | int, /) -> Array:
    """Return ``x1 ^ x2``."""
    return binary(ops.BITWISE_XOR, x1, x2)


def ceil(x: Array, /) -> Array:
    """Round up to a whole number, keeping the dtype."""
    return unary(ops.CEIL, x)


def clip(x: Array, /, min: Array | float | None = None, max: Array | float | None = None) -> Array:
    """Clamp ``x`` to ``[min, max]``. NaN propagates, and ``max`` wins where the limits cross.

    The result has the dtype of ``x``, unless a limit is of a higher kind (a float for integers).
    """
    return clamp(x, min, max)


def conj(x: Array, /) -> Array:
    """Return the complex conjugate."""
    return unary(ops.CONJ, x)


def copysign(x1: Array | float, x2: Array | float, /) -> Array:
    """Return the magnitude of ``x1`` with the sign bit of ``x2``."""
    return binary(ops.COPYSIGN, x1, x2)


def cos(x: Array, /) -> Array:
    """Return the cosine of angles in radians."""
    return unary(ops.COS, x)


def cosh(x: Array, /) -> Array:
    """Return the hyperbolic cosine."""
    return unary(ops.COSH, x)


def divide(x1: Array | complex, x2: Array | complex, /) -> Array:
    """Return ``x1 / x2``. Integers are divided as float64."""
    return binary(ops.DIVIDE, x1, x2)


def equal(x1: Array | complex, x2: Array | complex, /) -> Array:
    """Return ``x1 == x2``."""
    return binary(ops.EQUAL, x1, x2)


def exp(x: Array, /) -> Array:
    """Return ``e ** x``."""
    return unary(ops.EXP, x)


def expm1(x: Array, /) -> Array:
    """Return ``exp(x) - 1``, accurate for small ``x``."""
    return unary(ops.EXPM1, x)


def floor(x: Array, /) -> Array:
    """Round down to a whole number, keeping the dtype."""
    return unary(ops.FLOOR, x)


def floor_divide(x1: Array | float, x2: Array | float, /) -> Array:
    """Return ``x1 // x2``, rounded toward minus infinity. An integer divided by 0 gives 0."""
    return binary(ops.FLOOR_DIVIDE, x1, x2)


def greater(x1: Array | float, x2: Array | float, /) -> Array:
    """Return ``x1 > x2``."""
    return binary(ops.GREATER, x1, x2)


def greater_equal(x1: Array | float, x2: Array | float, /) -> Array:
    """Return ``x1 >= x2``."""
    return binary(ops.GREATER_EQUAL, x1, x2)


def hypot(x1: Array | float, x2: Array | float, /) -> Array:
    """Return ``sqrt(x1**2 + x2**2)`` without intermediate overflow."""
    return binary(ops.HYPOT, x1, x2)


def imag(x: Array, /) -> Array:
    """Return a view of the imaginary parts; for a real array, read-only zeros."""
    x = as_array("imag", x)
    layout = x._layout
    if layout.dtype.kind == "c":
        return view(x, _part(layout, 1))
    zeros = fill(layout.shape, 0, layout.dtype, layout.backend)
    return view(zeros, zeros._layout.read_only())


def isfinite(x: Array, /) -> Array:
    """Return whether each element is neither infinite nor NaN."""
    return unary(ops.ISFINITE, x)


def isinf(x: Array, /) -> Array:
    """Return whether each element, or either of its parts, is infinite."""
    return unary(ops.ISINF, x)


def isnan(x: Array, /) -> Array:
    """Return whether each element, or either of its parts, is NaN."""
    return unary(ops.ISNAN, x)


def less(x1: Array | float, x2: Array | float, /) -> Array:
    """Return ``x1 < x2``."""
    return binary(ops.LESS, x1, x2)


def less_equal(x1: Array | float, x2: Array | float, /) -> Array:
    """Return ``x1 <= x2``."""
    return binary(ops.LESS_EQUAL, x1, x2)


def log(x: Array, /) -> Array:
    """Return the natural logarithm."""
    return unary(ops.LOG, x)


def log1p(x: Array, /) -> Array:
    """Return ``log(1 + x)``, accurate for small ``x``."""
    return unary(ops.LOG1P, x)


def log2(x: Array, /) -> Array:
    """Return the base-2 logarithm."""
    return unary(ops.LOG2, x)


def log10(x: Array, /) -> Array:
    """Return the base-10 logarithm."""
    return unary(ops.LOG10, x)


def logaddexp(x1: Array | float, x2: Array | float, /) -> Array:
    """Return ``log(exp(x1) + exp(x2))`` without intermediate overflow."""
    return binary(ops.LOGADDEXP, x1, x2)


def logical_and(x1: Array | bool, x2: Array | bool, /) -> Array:
    """Return whether both elements are true."""
    return binary(ops.LOGICAL_AND, x1, x2)


def logical_not(x: Array, /) -> Array:
    """Return whether each element is false."""
    return unary(ops.LOGICAL_NOT, x)


def logical_or(x1: Array | bool, x2: Array | bool, /) -> Array:
    """Return whether either element is true."""
    return binary(ops.LOGICAL_OR, x1, x2)


def logical_xor(x1: Array | bool, x2: Array | bool, /) -> Array:
    """Return whether exactly one of the elements is true."""
    return binary(ops.LOGICAL_XOR, x1, x2)


def maximum(x1: Array | float, x2: Array | float, /) -> Array:
    """Return the greater of each pair of elements, or NaN if either is NaN."""
    return binary(ops.MAXIMUM, x1, x2)


def minimum(x1: Array | float, x2: Array | float, /) -> Array:
    """Return the lesser of each pair of elements, or NaN if either is NaN."""
    return binary(ops.MINIMUM, x1, x2)


def multiply(x1: Array | complex, x2: Array | complex, /) -> Array:
    """Return ``x1 * x2``. Integers wrap."""
    return binary(ops.MULTIPLY, x1, x2)


def negative(x: Array, /) -> Array:
    """Return ``-x``."""
    return unary(ops.NEGATIVE, x)


def nextafter(x1: Array | float, x2: Array | float, /) -> Array:
    """Return the representable number next to ``x1`` in the direction of ``x2``."""
    return binary(ops.NEXTAFTER, x1, x2)


def not_equal(x1: Array | complex, x2: Array | complex, /) -> Array:
    """Return ``x1 != x2``."""
    return binary(ops.NOT_EQUAL, x1, x2)


def positive(x: Array, /) -> Array:
    """Return ``+x``, which is a copy."""
    return unary(ops.POSITIVE, x)


def pow(x1: Array | complex, x2: Array | complex, /) -> Array:
    """Return ``x1 ** x2``. A negative power of an integer is a ValueError."""
    op, operands = pow_primitive(x1, x2)
    return unary(op, *operands) if op.arity == 1 else binary(op, *operands)


def real(x: Array, /) -> Array:
    """Return a view of the real parts."""
    x = as_array("real", x)
    layout = x._layout
    return view(x, _part(layout, 0) if layout.dtype.kind == "c" else layout)


def reciprocal(x: Array, /) -> Array:
    """Return ``1 / x``, in the dtype of ``x``."""
    return unary(ops.RECIPROCAL, x)


def remainder(x1: Array | float, x2: Array | float, /) -> Array:
    """Return ``x1 % x2``, which has the sign of ``x2``. An integer modulo 0 gives 0."""
    result = binary(ops.REMAINDER, x1, x2)
    if result._layout.dtype.kind in "iu" and not result._storage.bounds:
        divisors = (x2, x2) if type(x2) is int else isinstance(x2, Array) and known_bounds(x2)
        if divisors and divisors[0] > 0:
            with_bounds(result, 0, divisors[1] - 1)
    return result


def round(x: Array, /) -> Array:
    """Round to the nearest whole number, ties to even, keeping the dtype."""
    return unary(ops.ROUND, x)


def rsqrt(x: Array, /) -> Array:
    """Return ``1 / sqrt(x)``. This function is not in the standard."""
    return unary(ops.RSQRT, x)


def sign(x: Array, /) -> Array:
    """Return ``x / abs(x)``, and 0 where ``x`` is 0."""
    return unary(ops.SIGN, x)


def signbit(x: Array, /) -> Array:
    """Return whether the sign bit is set, as it is in -0.0."""
    return unary(ops.SIGNBIT, x)


def sin(x: Array, /) -> Array:
    """Return the sine of angles in radians."""
    return unary(ops.SIN, x)


def sinh(x: Array, /) -> Array:
    """Return the hyperbolic sine."""
    return unary(ops.SINH, x)


def sqrt(x: Array, /) -> Array:
    """Return the principal square root."""
    return unary(ops.SQRT, x)


def square(x: Array, /) -> Array:
    """Return ``x * x``."""
    return unary(ops.SQUARE, x)


def subtract(x1: Array | complex, x2: Array | complex, /) -> Array:
    """Return ``x1 - x2``. Integers wrap."""
    return binary(ops.SUBTRACT, x1, x2)


def tan(x: Array, /) -> Array:
    """Return the tangent of angles in radians."""
    return unary(ops.TAN, x)


def tanh(x: Array, /) -> Array:
    """Return the hyperbolic tangent."""
    return unary(ops.TANH, x)


def trunc(x: Array, /) -> Array:
    """Round toward zero to a whole number, keeping the dtype."""
    return unary(ops.TRUNC, x)


@memoize
def _part(layout: Layout, index: int) -> Layout:
    """Return the layout of the real (0) or imaginary (1) parts of a complex one."""
    strides, offset = [2 * stride for stride in layout.strides], 2 * layout.offset + index
    dtype = to_real(layout.dtype)
    return strided(layout.shape, strides, offset, dtype, layout.backend, layout.writable)
