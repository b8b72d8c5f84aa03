"""Programs: lines of Python over ``xp`` and the few helpers here, and the limits they run under."""

from collections import namedtuple
from functools import lru_cache

import numpy as np

import tenferro_xp as xp

# How a statement's result is held against NumPy's.
EXACT = "exact"
CLOSE = "close"
SUMMED = "summed"  # Close, with room for the rounding of as many terms as an operand has.
VIEW = "view"  # Exact, and it aliases its operand wherever NumPy's does.
OURS = "ours"  # NumPy has no answer: fused and unfused must still agree.

# `result` names the array that it binds or writes, if any.
Statement = namedtuple("Statement", "source result check", defaults=(None, EXACT))
Loop = namedtuple("Loop", "count body")
Program = namedtuple("Program", "lines limits")


def steps(lines):
    """Yield the statements in the order that they run."""
    for line in lines:
        if isinstance(line, Loop):
            for i in range(line.count):
                yield Statement(f"i = {i}")
                yield from line.body
        else:
            yield line


def source(program):
    text = [f"# {name} = {value}" for name, value in program.limits.items()]
    for line in program.lines:
        if isinstance(line, Loop):
            text += [f"for i in range({line.count}):", *[f"    {x.source}" for x in line.body]]
        else:
            text.append(line.source)
    return "\n".join(text)


@lru_cache(maxsize=1024)
def compiled(text):
    return compile(text, text, "exec")


@lru_cache(maxsize=32)
def _sample(seed, shape, dtype, bounds):
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if bounds or dtype.kind in "biu":
        low, high = bounds or {"b": (0, 2), "i": (-9, 10), "u": (0, 20)}[dtype.kind]
        values = rng.integers(low, high, shape).astype(dtype)
        if not bounds and dtype.kind != "b" and seed % 4 == 0:
            values = rng.integers(0, 2**64, shape, np.uint64).astype(dtype)
        return np.asarray(values)
    parts = rng.uniform(-3, 3, (2, *shape))
    if seed % 4 == 0:  # Ties.
        parts = parts.round()
    if seed % 16 == 1:
        odd = rng.choice([np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-40, 1e-310], parts.shape)
        parts = np.where(rng.random(parts.shape) < 0.1, odd, parts)
    values = np.empty(shape, dtype)
    values.real = parts[0]
    if dtype.kind == "c":
        values.imag = parts[1]
    return values


def sample(seed, shape, dtype, bounds=None):
    """Return a NumPy array of random values, integers in ``range(*bounds)`` if that is given."""
    return _sample(seed, shape, dtype, bounds).copy()


class _Foreign:
    """Hides whose array it is, so that it crosses by DLPack as another library's would."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def scope(log):
    """Return the globals of a program. ``read`` appends a host copy to ``log``."""
    return {
        "xp": xp,
        "sample": sample,
        "array": lambda *args: xp.asarray(sample(*args), copy=True),
        # The result shares the memory of `x` and nothing else, so each is foreign to the other.
        "lend": lambda x: xp.from_dlpack(_Foreign(x), device=x.device),
        "read": lambda x: log.append(np.array(x)),
    }
