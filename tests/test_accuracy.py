"""Errors against mpmath stay within the bounds in docs/numerics.md. Run with -s to see them."""

import functools

import mpmath as mp
import numpy as np
import pytest

import tenferro_xp as xp
from tests.accuracy import documented_bounds, exactly, together, ulps

BOUNDS = documented_bounds("numerics.md")
COLUMNS = ["float32", "float64", "complex64", "complex128"]
POINTS = 60  # Of each kind.

NAMES = "sqrt exp expm1 log log1p log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"
UNARY = {name: getattr(mp, name) for name in NAMES.split()} | {"log2": lambda x: mp.log(x, 2)}
REAL = {
    "rsqrt": lambda x: 1 / mp.sqrt(x),
    "atan2": mp.atan2,
    "hypot": mp.hypot,
    "pow": mp.power,
    "logaddexp": lambda x, y: max(x, y) + mp.log1p(mp.exp(-abs(x - y))),
}
COMPLEX = {"abs": abs, "sign": mp.sign, "multiply": mp.fmul, "divide": mp.fdiv}
TWO_OPERANDS = {"atan2", "hypot", "pow", "logaddexp", "multiply", "divide"}
EXPONENTS = [3, 4, 0.5, -0.5, 1.5, -1.5, -2, 7, -12, 32]


def reals(rng, dtype):
    """Ordinary, wide, tiny to huge, and near 1."""
    info = np.finfo(dtype)
    sizes = [
        rng.uniform(0, 1, POINTS),
        rng.uniform(0, 80, POINTS),
        2 ** rng.uniform(-30, 30, POINTS),
        2 ** rng.uniform(info.minexp, info.maxexp - 1, POINTS),
        1 + rng.uniform(-1, 1, POINTS) * 2 ** rng.uniform(-20, 0, POINTS),
    ]
    return rng.permutation(np.concatenate(sizes) * rng.choice([-1, 1], 5 * POINTS)).astype(dtype)


def operand(seed, dtype):
    rng, part = np.random.default_rng(seed), np.finfo(dtype).dtype
    if np.dtype(dtype).kind == "f":
        return reals(rng, dtype)
    return (reals(rng, part) + 1j * reals(rng, part)).astype(dtype)[: 2 * POINTS]


def tame(x, limit):
    """Keep the operands of exponentials where the result is not far out of range."""
    return np.where(np.maximum(abs(x.real), abs(x.imag)) < limit, x, 0.7)


@functools.cache
def problems(dtype):
    """Return, for each function, its operands and its exact values."""
    x, y, is_complex = operand(0, dtype), operand(1, dtype), "complex" in dtype
    found = {}
    for name, function in (UNARY | (COMPLEX if is_complex else REAL)).items():
        operands = (x, y) if name in TWO_OPERANDS else (x,)
        if name in ("exp", "expm1", "sinh", "cosh") or (is_complex and name in ("sin", "cos")):
            operands = (tame(x, 88),)
        elif name in ("tan", "tanh"):
            operands = (tame(x, 1e9),)
        elif name == "pow":
            operands = abs(x), tame(y, 100)
        if is_complex:  # mpmath's inverse functions cancel, by as many digits as the parts differ.
            function = mp.extradps(650 if name[0] == "a" else 0)(function)
        found[name] = operands, exactly(function, *operands)
    for n in () if is_complex else EXPONENTS:
        found[f"x**{n}"] = (x,), exactly(lambda x, n=n: x**n, x)
    return found


@pytest.mark.parametrize("dtype", COLUMNS)
def test_errors_are_within_the_documented_bounds(device, always_fuse, dtype):
    results, over = {}, {}
    for name, (operands, _) in problems(dtype).items():
        arrays = [xp.asarray(x) for x in operands]
        power = name.startswith("x**")
        results[name] = arrays[0] ** float(name[3:]) if power else getattr(xp, name)(*arrays)
    print(f"\n{device} {dtype}, greatest error in ulps:")
    for name, got in together(results).items():
        operands, exact = problems(dtype)[name]
        inside = np.array(["complex" in dtype or isinstance(x, mp.mpf) for x in exact])
        assert np.isnan(got[~inside]).all(), name
        errors = ulps(got, exact, least=1 if name == "logaddexp" else 0)
        errors[~inside] = 0
        print(f"{name} {errors.max():.2f}", end="; ")
        bounds = BOUNDS.get(name) or BOUNDS["x**n"]
        if errors.max() > bounds[COLUMNS.index(dtype) % len(bounds)]:
            over[name] = errors.max(), [x[errors.argmax()] for x in operands]
    assert not over
