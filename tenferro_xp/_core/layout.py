"""Layouts: how an array's indices map to the elements of a flat buffer."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, TypeAlias

from tenferro_xp._core.dtypes import DType

if TYPE_CHECKING:
    from tenferro_xp._core.backend import Backend

Shape: TypeAlias = tuple[int, ...]

MAX_RANK = 64  # NumPy's, so that every array can be read on the host.
MAX_BYTES = 2**63 - 1

# Whatever depends only on layouts is worked out once: a program meets few, over and over.
# `typed` keeps a faulty `axis=1.0` from finding the answer for `axis=1`.
memoize = lru_cache(maxsize=4096, typed=True)
# For arguments that have been checked: it is quicker.
memoize_exact = lru_cache(maxsize=4096)


class Layout:
    """All about an array but its values. Strides and offset count elements.

    Layouts are interned, so that caches can key on their identity. The table is bounded: two equal
    layouts may be distinct objects, which may cost time and must never change a result.
    """

    __slots__ = (
        "backend",
        "contiguous",
        "dtype",
        "nbytes",
        "ndim",
        "offset",
        "shape",
        "size",
        "strides",
        "writable",
    )

    def __init__(
        self,
        shape: Shape,
        strides: Shape,
        offset: int,
        dtype: DType,
        backend: Backend,
        writable: bool,
    ) -> None:
        self.shape = shape
        self.strides = strides
        self.offset = offset
        self.dtype = dtype
        self.backend = backend
        self.writable = writable
        self.ndim = len(shape)
        self.contiguous = strides == c_strides(shape)
        self.size = math.prod(shape)
        self.nbytes = self.size * dtype.itemsize
        if math.prod(filter(None, shape)) * dtype.itemsize > MAX_BYTES:
            raise ValueError(f"an array of shape {shape} and dtype {dtype} exceeds 2**63 bytes")

    def __repr__(self) -> str:
        return f"Layout({self.shape}, strides={self.strides}, offset={self.offset}, {self.dtype})"

    def view(self, shape: Iterable[int], strides: Iterable[int], offset: int) -> Layout:
        """Return another layout over the same buffer."""
        return strided(tuple(shape), strides, offset, self.dtype, self.backend, self.writable)

    def permute(self, axes: Sequence[int]) -> Layout:
        """Reorder the axes. Those of extent 1 may be left out."""
        shape, strides = self.shape, self.strides
        return self.view([shape[k] for k in axes], [strides[k] for k in axes], self.offset)

    def flip(self, axes: Iterable[int]) -> Layout:
        strides, offset = list(self.strides), self.offset
        for axis in axes:
            offset += strides[axis] * (self.shape[axis] - 1)
            strides[axis] = -strides[axis]
        return self.view(self.shape, strides, offset)

    def broadcast(self, shape: Shape) -> Layout:
        """Stretch to ``shape``, which the caller has checked."""
        if shape == self.shape:
            return self
        return self.view(shape, (0,) * (len(shape) - self.ndim) + self.strides, self.offset)

    def read_only(self) -> Layout:
        return strided(self.shape, self.strides, self.offset, self.dtype, self.backend, False)

    def reshape(self, shape: Shape) -> Layout | None:
        """Return the same elements in C order under ``shape``, or None if that takes a copy."""
        if self.contiguous:
            return self.view(shape, c_strides(shape), self.offset)
        runs, strides = self.runs(), []
        left = step = 1
        for extent in reversed(shape):
            if left == 1 and extent > 1:
                left, step = runs.pop()
            if left % extent:
                return None
            strides.append(step)
            left, step = left // extent, step * extent
        return self.view(shape, reversed(strides), self.offset)

    def runs(self) -> list[tuple[int, int]]:
        """Return the fewest (extent, stride) pairs that visit the same elements in C order."""
        runs: list[tuple[int, int]] = []
        for extent, stride in zip(self.shape, self.strides, strict=True):
            if runs and runs[-1][1] == extent * stride and extent > 1:
                runs[-1] = (runs[-1][0] * extent, stride)
            elif extent > 1:
                runs.append((extent, stride))
        return runs

    def span(self) -> tuple[int, int]:
        """Return the first byte that is addressed and the one after the last."""
        low, high = reach(self.shape, self.strides, self.offset)
        return low * self.dtype.itemsize, (high + bool(self.size)) * self.dtype.itemsize

    def is_dense(self) -> bool:
        """Whether some order of the axes is contiguous."""
        return self.contiguous or self.permute(memory_order(self)).contiguous

    def same_elements(self, other: Layout) -> bool:
        return self is other or (
            (self.shape, self.strides, self.offset, self.dtype)
            == (other.shape, other.strides, other.offset, other.dtype)
        )


_intern = lru_cache(maxsize=16_384)(Layout)


def strided(
    shape: Shape,
    strides: Iterable[int],
    offset: int,
    dtype: DType,
    backend: Backend,
    writable: bool = True,
) -> Layout:
    """Return the interned layout. A stride that is never stepped along is 0."""
    if 0 in shape:
        return _intern(shape, (0,) * len(shape), 0, dtype, backend, writable)
    steps = tuple([s if n > 1 else 0 for n, s in zip(shape, strides, strict=True)])
    return _intern(shape, steps, offset, dtype, backend, writable)


@memoize
def contiguous(shape: Shape, dtype: DType, backend: Backend) -> Layout:
    return strided(shape, c_strides(shape), 0, dtype, backend)


@memoize
def c_strides(shape: Shape) -> Shape:
    if len(shape) > MAX_RANK:
        raise ValueError(f"an array has at most {MAX_RANK} axes, not {len(shape)}")
    strides, step = [], int(0 not in shape)
    for extent in reversed(shape):
        strides.append(step if extent > 1 else 0)
        step *= extent
    return tuple(reversed(strides))


def reach(shape: Shape, strides: Sequence[int], offset: int) -> tuple[int, int]:
    """Return the least and the greatest value of ``offset + index @ strides`` within ``shape``."""
    low = high = offset
    for extent, stride in zip(shape, strides, strict=True):
        if stride < 0:
            low += stride * (extent - 1)
        else:
            high += stride * (extent - 1)
    return low, high


def memory_order(*layouts: Layout) -> list[int]:
    """Return the axes from slowest to fastest as NumPy's order "K": C order unless all agree."""
    order: list[int] = []
    for axis in reversed(range(layouts[0].ndim)):
        place = 0
        for position, other in enumerate(order):
            pairs = [(abs(x.strides[axis]), abs(x.strides[other])) for x in layouts]
            faster = [mine < theirs for mine, theirs in pairs if mine and theirs]
            if not all(faster):
                break
            if faster:
                place = position + 1
        order.insert(place, axis)
    return order


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def inverse(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


def broadcast_shapes(name: str, *shapes: Shape) -> Shape:
    result = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis, extent in enumerate(shape, len(result) - len(shape)):
            if result[axis] == 1:
                result[axis] = extent
            elif extent not in (1, result[axis]):
                listed = ", ".join(map(str, shapes[:-1]))
                raise ValueError(f"{name}: shapes {listed} and {shapes[-1]} do not broadcast")
    return tuple(result)
