"""Random numbers with NumPy's `Generator` interface.

Each number is a pure function of a key and of its position in the stream. So a draw is one more
elementwise operation, which fuses, and a seed gives the same integers and uniforms on every device.
"""

from __future__ import annotations

import math
import threading
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from tenferro_xp._api import cumulative, elementwise, selection, sets, sorting
from tenferro_xp._api.arguments import as_axis, as_int, as_shape
from tenferro_xp._api.conversion import asarray
from tenferro_xp._api.indexing import gather
from tenferro_xp._api.manipulation import reshape
from tenferro_xp._api.primitives import binary, cast, copy, emit, progression, with_bounds
from tenferro_xp._api.searching import where
from tenferro_xp._api.statistics import sum as total
from tenferro_xp._api.utility import all as every
from tenferro_xp._api.writes import assign
from tenferro_xp._array import Array
from tenferro_xp._backends import Device, resolve
from tenferro_xp._core.backend import Backend
from tenferro_xp._core.catalog import special as ops
from tenferro_xp._core.dtypes import (
    FLOAT32,
    FLOAT64,
    INT64,
    INTEGER_RANGES,
    UINT64,
    DType,
    as_dtype,
)
from tenferro_xp._core.form import Form, make_form
from tenferro_xp._core.layout import Layout, Shape, broadcast_shapes, contiguous, memoize
from tenferro_xp._core.op import Op

__all__ = ["Generator", "default_rng"]

Size: TypeAlias = int | Sequence[int] | None

_UNIFORM = {FLOAT32: ops.UNIFORM_FLOAT32, FLOAT64: ops.UNIFORM_FLOAT64}
_NORMAL = {FLOAT32: ops.NORMAL_FLOAT32, FLOAT64: ops.NORMAL_FLOAT64}

# A sample this many times smaller than its population is cheaper to draw with repeats, and then to
# rid of them, than to cut from a permutation.
SPARSE_SAMPLE = 16


def default_rng(seed: Any = None, *, device: Device | str | None = None) -> Generator:
    """Return a generator. ``seed`` is what NumPy's takes; a `Generator` is returned as it is.

    Without ``device``, each draw goes to the device of its array arguments or to the default one.
    """
    return seed if isinstance(seed, Generator) else Generator(seed, device=device)


class Generator:
    """A stream of random numbers. Threads may share one; a copy or a pickle repeats its stream."""

    def __init__(self, seed: Any = None, *, device: Device | str | None = None) -> None:
        key, position = np.random.default_rng(seed).bit_generator.random_raw(2).tolist()
        self.__setstate__((key % 2**32, position, None if device is None else Device(device)))

    def __getstate__(self) -> tuple[int, int, Device | None]:
        return self._key, self._position, self._device

    def __setstate__(self, state: tuple[int, int, Device | None]) -> None:
        self._key, self._position, self._device = state
        self._lock = threading.Lock()

    def random(self, size: Size = None, dtype: Any = FLOAT64, out: Array | None = None) -> Array:
        """Return floats that are uniform in [0, 1), with 53 random bits (24 in float32)."""
        return self._floats("random", _UNIFORM, size, dtype, out)

    def standard_normal(
        self, size: Size = None, dtype: Any = FLOAT64, out: Array | None = None
    ) -> Array:
        """Return normal floats with mean 0 and standard deviation 1."""
        return self._floats("standard_normal", _NORMAL, size, dtype, out)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Size = None) -> Array:
        """Return float64 numbers that are uniform between ``low`` and ``high``."""
        (low, high), shape, backend = self._parameters("uniform", size, low, high)
        width = high * 1.0 - low
        _require((width >= 0) & (width < math.inf), "uniform: high - low is negative or not finite")
        unit = self._draw(ops.UNIFORM_FLOAT64, FLOAT64, self._counters(shape, backend))
        return elementwise.add(unit * width, low)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Size = None) -> Array:
        """Return normal float64 numbers with mean ``loc`` and standard deviation ``scale``."""
        (loc, scale), shape, backend = self._parameters("normal", size, loc, scale)
        _require((scale >= 0) | (scale != scale), "normal: scale is negative")
        unit = self._draw(ops.NORMAL_FLOAT64, FLOAT64, self._counters(shape, backend))
        return elementwise.add(unit * scale, loc)

    def integers(
        self,
        low: Any,
        high: Any = None,
        size: Size = None,
        dtype: Any = INT64,
        endpoint: bool = False,
    ) -> Array:
        """Return integers in [low, high), or in [0, low) if ``high`` is None.

        No value's probability is off by more than one part in 2**32.
        """
        dtype = as_dtype("integers", dtype)
        if dtype.kind not in "biu":
            raise TypeError(f"integers: dtype must be an integer or boolean one, not {dtype}")
        limits = (0, low) if high is None else (low, high)
        limits, shape, backend = self._parameters("integers", size, *limits)
        low, high = [
            int(x) if not isinstance(x, Array) else x if x.dtype == UINT64 else cast(x, INT64)
            for x in limits
        ]
        if 0 in shape:
            return cast(self._counters(shape, backend), dtype)
        _require(low <= high if endpoint else low < high, "integers: no integer lies in the range")
        last = high if endpoint else high - 1
        least, greatest = INTEGER_RANGES.get(dtype, (0, 1))
        _require((low >= least) & (last <= greatest), f"integers: the range does not fit {dtype}")
        result = cast(self._between(low, last, self._counters(shape, backend)), dtype)
        known = isinstance(low, int) and isinstance(last, int) and dtype.kind != "b"
        return with_bounds(result, low, last) if known else result

    def permutation(self, x: Any, axis: int = 0) -> Array:
        """Return ``x`` shuffled along ``axis``; for an integer, a shuffled ``arange(x)``."""
        items, count, backend = self._population("permutation", x, axis)
        return _pick(items, self._order(count, backend), axis)

    def shuffle(self, x: Array, axis: int = 0) -> None:
        """Shuffle ``x`` along ``axis``, in place."""
        if not isinstance(x, Array) or not x.ndim:
            raise TypeError("shuffle: expected an array with an axis; use permutation() for others")
        assign(x, self.permutation(x, axis))

    def choice(
        self,
        a: Any,
        size: Size = None,
        replace: bool = True,
        p: Any = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Array:
        """Return a sample of ``a`` along ``axis``, or of ``arange(a)``, with probabilities ``p``.

        The sample is in random order whatever ``shuffle`` says.
        """
        items, count, backend = self._population("choice", a, axis, p)
        shape = () if size is None else as_shape("choice", size)
        wanted = math.prod(shape)
        if wanted > count and not (replace and count):
            raise ValueError(f"choice: cannot take {wanted} from a population of {count}")
        if p is not None:
            picks = self._weighted(_probabilities(p, count, backend), wanted, replace)
        elif replace or not wanted:
            picks = cast(self._between(0, count - 1, self._counters((wanted,), backend)), INT64)
        else:
            picks = self._distinct(count, wanted, backend)
        return _pick(items, reshape(with_bounds(picks, 0, max(count - 1, 0)), shape), axis)

    def _counters(self, shape: Shape, backend: Backend) -> Array:
        """Take the next positions of the stream, one for each element."""
        count = contiguous(shape, UINT64, backend).size
        with self._lock:
            start = self._position
            self._position = (start + count) % 2**64
        return reshape(progression(count, start, 1, UINT64, backend), shape)

    def _draw(self, op: Op, dtype: DType, counters: Array, flip: int = 0) -> Array:
        form = _draw_form(op, counters._layout, dtype)
        return emit(form, (counters, self._key ^ flip), form.result)

    def _floats(
        self, name: str, choices: dict[Any, Op], size: Size, dtype: Any, out: Array | None
    ) -> Array:
        dtype = as_dtype(name, dtype)
        if dtype not in choices:
            raise TypeError(f"{name}: dtype must be float32 or float64, not {dtype}")
        if out is not None and (not isinstance(out, Array) or out.dtype != dtype):
            raise TypeError(f"{name}: out must be an array of dtype {dtype}")
        _, shape, backend = self._parameters(name, size, *(() if out is None else (out,)))
        if out is not None and out.shape != shape:
            raise ValueError(f"{name}: size {shape} is not the shape of out, {out.shape}")
        result = self._draw(choices[dtype], dtype, self._counters(shape, backend))
        if out is None:
            return result
        assign(out, result)
        return out

    def _between(self, low: Any, last: Any, counters: Array) -> Array:
        """Return ``low + floor(u * (last - low + 1))`` in uint64, for a random fraction u."""
        low, last = [cast(x, UINT64) if isinstance(x, Array) else x % 2**64 for x in (low, last)]
        span = last - low + 1
        span = span if isinstance(span, Array) else span % 2**64
        word = self._draw(ops.RANDOM_UINT64, UINT64, counters)
        offset = binary(ops.MULTIPLY_HIGH, word, span)
        if isinstance(span, Array) or not 0 < span <= 2**32:
            # A wide span gives u 64 more bits, which carry at most 1. A span of 2**64 reads as 0.
            more = self._draw(ops.RANDOM_UINT64, UINT64, counters, flip=2**32 - 1)
            carry = (binary(ops.MULTIPLY_HIGH, more, span) > ~(word * span)) & (span > 2**32)
            offset = where(asarray(span == 0, device=word.device), word, offset + carry)
        return elementwise.add(offset, low)

    def _order(self, count: int, backend: Backend) -> Array:
        # Distinct counters give distinct words, so there are no ties.
        return sorting.argsort(
            self._draw(ops.RANDOM_UINT64, UINT64, self._counters((count,), backend))
        )

    def _distinct(self, count: int, wanted: int, backend: Backend) -> Array:
        while wanted * SPARSE_SAMPLE < count:
            draws = cast(self._between(0, count - 1, self._counters((2 * wanted,), backend)), INT64)
            firsts = sets.unique_all(draws).indices
            if firsts.size >= wanted:
                return gather(draws, sorting.sort(firsts)[:wanted], 0)
        return copy(self._order(count, backend)[:wanted])

    def _weighted(self, p: Array, wanted: int, replace: bool) -> Array:
        if not replace:
            _require(
                total(p > 0) >= wanted, f"choice: fewer than {wanted} entries of p are positive"
            )
        counters = self._counters((wanted,) if replace else p.shape, p._layout.backend)
        uniform = self._draw(ops.UNIFORM_FLOAT64, FLOAT64, counters)
        if replace:
            edges = cumulative.cumulative_sum(p)
            return selection.searchsorted(edges / edges[-1], uniform, side="right")
        # The first to finish, of exponential clocks that run at the rates p.
        return copy(sorting.argsort(elementwise.log1p(-uniform) / -p)[:wanted])

    def _backend(self, *values: Any) -> Backend:
        arrays = (x.device for x in values if isinstance(x, Array))
        return resolve(self._device or next(arrays, None))

    def _parameters(self, name: str, size: Size, *values: Any) -> tuple[Any, Shape, Backend]:
        """Return the values as Python numbers or arrays, and the shape and backend of the draw."""
        backend = self._backend(*values)
        found = [_parameter(name, x, backend) for x in values]
        shapes = [x.shape for x in found if isinstance(x, Array)]
        if size is None:
            return found, broadcast_shapes(name, *shapes), backend
        shape = as_shape(name, size)
        if shapes and broadcast_shapes(name, shape, *shapes) != shape:
            raise ValueError(f"{name}: size {shape} does not hold parameters of shapes {shapes}")
        return found, shape, backend

    def _population(self, name: str, x: Any, axis: int, *more: Any) -> tuple[Any, int, Backend]:
        """Return the array to draw from (None for a range), its length and the backend."""
        backend = self._backend(x, *more)
        items = x if isinstance(x, int | np.integer) else _placed(name, x, backend)
        if isinstance(items, Array) and items.ndim:
            return items, items.shape[as_axis(name, axis, items.ndim)], backend
        return None, max(as_int(name, "a population without axes", x), 0), backend


@memoize
def _draw_form(op: Op, counters: Layout, dtype: DType) -> Form:
    result = contiguous(counters.shape, dtype, counters.backend)
    return make_form(op, (counters, None), (UINT64, UINT64, dtype), (result,), ())


def _placed(name: str, x: Any, backend: Backend) -> Array:
    if not isinstance(x, Array):
        return asarray(x, device=backend.device)
    if x._layout.backend is not backend:
        raise ValueError(
            f"{name}: an argument is on {x.device} and the draw is on {backend.device}; "
            "move it with .to_device()"
        )
    return x


def _parameter(name: str, x: Any, backend: Backend) -> Any:
    x = x.item() if isinstance(x, np.generic) else x
    if not isinstance(x, int | float):
        x = _placed(name, x, backend)
        if x.dtype.kind == "c":
            raise TypeError(f"{name}: parameters must be real, not {x.dtype}")
    return x


def _probabilities(p: Any, count: int, backend: Backend) -> Array:
    given = _placed("choice", p, backend)
    if given.shape != (count,):
        raise ValueError(f"choice: p has shape {given.shape}, not ({count},)")
    tolerance = math.sqrt(np.finfo(given.dtype if given.dtype.kind == "f" else FLOAT64).eps)
    wide = cast(given, FLOAT64)
    valid = every(wide >= 0) & (abs(total(wide) - 1) <= tolerance)
    _require(valid, "choice: probabilities must be non-negative and sum to 1")
    return wide


def _pick(items: Array | None, indices: Array, axis: int) -> Array:
    return indices if items is None else gather(items, indices, axis % items.ndim)


def _require(condition: Array | bool, message: str) -> None:
    if not (every(condition) if isinstance(condition, Array) else condition):
        raise ValueError(message)
