"""NumPy in lockstep with an unfused run. After each statement it adopts our result, so that
rounding errors never grow and an exact operation can be compared exactly.
"""

import copy
import math
import re
import warnings

import numpy as np
import scipy.special

from tests.differential import program
from tests.differential.program import CLOSE, OURS, SUMMED, VIEW

# By the bytes of a real number: far below the error that a wrong element would cause.
TOLERANCES = {2: 3e-2, 4: 3e-4, 8: 1e-10}


class Difference(AssertionError):
    """``kind`` says what went wrong, and stays the same while a program is shrunk."""

    def __init__(self, kind, detail):
        super().__init__(f"{kind}: {detail}")
        self.kind = kind


class Undefined(Exception):
    """NumPy's answer would be arbitrary."""


class NumPy:
    """NumPy, with the few parts of our namespace that it lacks or spells otherwise."""

    special = scipy.special

    def __getattr__(self, name):
        return getattr(np, name)

    def astype(self, x, dtype):
        if x.dtype.kind == "f" and np.dtype(dtype).kind in "iu":
            info, wide = np.iinfo(dtype), x.astype(float)
            if not np.all((wide >= info.min) & (wide < info.max)):
                raise Undefined
        return x.astype(dtype)

    def sort(self, x, axis, descending):
        return np.take_along_axis(x, self.argsort(x, axis, descending), axis)

    def argsort(self, x, axis, descending):
        if descending:  # Ties keep their order, and NaN stays last.
            x = -x if x.dtype.kind == "f" else ~x
        return np.argsort(x, axis, kind="stable")

    def quantile(self, x, q, axis):
        # NumPy subtracts neighbours in their own dtype, where integers wrap.
        return np.quantile(x.astype(float) if x.dtype.kind in "iu" else x, q, axis)

    def unique_values(self, x):
        return np.unique_counts(x).values

    def positive(self, x):
        if x.dtype.kind == "b":  # Refused, as it was before NumPy 2.6.
            raise TypeError
        return +x

    def rsqrt(self, x):
        return 1 / np.sqrt(x)

    def evaluate(self, *arrays):
        pass

    synchronize = explain = evaluate


def numpy_scope(log):
    """Return the globals under which NumPy runs a program."""
    return {
        **program.scope(log),
        "xp": NumPy(),
        "array": program.sample,
        "lend": lambda x: x.copy("K") if _runs_backwards(x) else x[...],
        "old": copy.deepcopy,
    }


class Lockstep:
    """``bound`` is told the shape and dtype of what each statement gives a name to."""

    def __init__(self, bound):
        self._bound = bound
        self.log, self._expected_log = [], []
        self._ours = program.scope(self.log)
        self._helpers = numpy_scope(self._expected_log)
        self.arrays = {}  # NumPy's, by name.

    def peek(self, expression):
        """Return NumPy's value of an expression."""
        if expression in self.arrays:
            return self.arrays[expression]
        return eval(expression, self._helpers, self.arrays)

    def run(self, statement):
        """Run a statement on both sides and compare. Return False if NumPy refuses it."""
        text, name, check = statement
        code = numpy_code = program.compiled(text)
        if _writes(statement):
            numpy_code = program.compiled(_on_old_values(text))
        operands = [self.arrays[k] for k in code.co_names if k in self.arrays]
        slack = _slack(operands, check) if check in (CLOSE, SUMMED) else None  # Before any write.
        try:
            with warnings.catch_warnings(action="ignore"):
                if check is not OURS:
                    exec(numpy_code, self._helpers, self.arrays)
        except Undefined:
            check = OURS
        except (ArithmeticError, LookupError, NameError, TypeError, ValueError):
            return False
        for other in self.arrays.keys() & {"i", "kept"}:  # These are never operands.
            self._helpers[other] = self.arrays.pop(other)
        if check is OURS and any(_is_unbound(k, name, self.arrays) for k in code.co_names):
            return False
        try:
            exec(code, self._ours)
            ours = None if name is None else np.array(self._ours[name])
        except Exception as error:
            raise Difference(f"unfused raises {type(error).__name__}", statement.source) from error
        if self._expected_log:
            _compare(statement, self.log[-1], self._expected_log.pop(), None)
        if name is not None:
            self._adopt(statement, check, ours, slack)
        return True

    def _adopt(self, statement, check, ours, slack):
        name = statement.result
        expected = self.arrays.get(name)
        if check is not OURS:
            _compare(statement, ours, np.asarray(expected), slack)
        if _writes(statement):
            expected[...] = ours
            return
        self._bound[statement] = ours.shape, ours.dtype.name
        if check is not VIEW or not isinstance(expected, np.ndarray):
            self.arrays[name] = ours  # With our strides, which decide what later views alias.


def _writes(statement):
    return statement.result and not statement.source.startswith(f"{statement.result} = ")


def _on_old_values(write):
    """Copy the key and the value first: some of NumPy's assignments read what they have written."""
    name, key, operator, value = re.fullmatch(r"(\w+)(\[.*?\])? (\S*=) (.*)", write).groups()
    return f"{name}{f'[old(xp.s_{key})]' if key else ''} {operator} old({value})"


def _is_unbound(word, result, arrays):
    return word != result and word[1:].isdigit() and word not in arrays


def _runs_backwards(x):
    return x.size and any(n > 1 and step < 0 for n, step in zip(x.shape, x.strides, strict=True))


def _slack(operands, check):
    """Return how large the terms of a result may be (infinite, if one is NaN), and how many."""
    with np.errstate(all="ignore"):
        largest = [float(np.abs(x).max(initial=1)) for x in operands]
    scale = math.prod(largest) if all(map(math.isfinite, largest)) else math.inf
    return scale, max([0, *[x.size for x in operands]]) if check is SUMMED else 0


def _compare(statement, ours, expected, slack):
    # NumPy computes sin(int8) and the like in float16.
    is_wider = (ours.dtype, expected.dtype) == (np.float32, np.float16)
    if ours.shape != expected.shape or not (ours.dtype == expected.dtype or is_wider):
        found = f"{ours.dtype}{ours.shape} and not {expected.dtype}{expected.shape}"
        raise Difference("NumPy has another shape or dtype", f"{statement.source} gives {found}")
    with np.errstate(all="ignore"):
        wrong = ours != expected
        if not wrong.any():
            return
        wrong &= (ours == ours) | (expected == expected)
        if slack and ours.dtype.kind in "fc":
            scale, terms = slack
            info, size = np.finfo(expected.dtype), np.abs(expected).astype(float)
            # Special cases and overflow have tests of their own, and there the standard decides.
            ordinary = size < math.sqrt(info.max)
            error = np.abs(ours.astype(complex) - expected)
            tolerance = TOLERANCES[info.dtype.itemsize] + terms * float(info.eps)
            allowed = tolerance * (scale + size.max(where=ordinary, initial=0))
            wrong &= ordinary & (scale < math.sqrt(info.max)) & ~(error <= allowed)
    if wrong.any():
        detail = f"{statement.source} {first_of(wrong, ours, expected)}"
        raise Difference("NumPy has other values", detail)


def first_of(wrong, got, expected):
    at = tuple(map(int, np.argwhere(wrong)[0]))
    count = np.count_nonzero(wrong)
    return f"gives {got[at]!r} and not {expected[at]!r} at {at} ({count} of {got.size} differ)"
