"""Index spaces of kernels, and the common space in which two kernels can run as one."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Sequence
from typing import NamedTuple

from tenferro_xp._core.kernel import Affine, Rows
from tenferro_xp._core.layout import Shape, memoize


class Space(NamedTuple):
    """Axes longer than 1, each reduced or kept."""

    shape: Shape
    reduced: tuple[bool, ...]

    @classmethod
    def of(cls, shape: Shape, reduced: tuple[bool, ...] | None) -> Space:
        if reduced is None:
            shape = tuple([extent for extent in shape if extent > 1])
        return cls(shape, reduced or (False,) * len(shape))

    @property
    def rows(self) -> Rows | None:
        return Rows.of(*self) if any(self.reduced) else None

    def axes(self, size: int) -> Sequence[int]:
        """Return the axes over which something of ``size`` elements runs: all, or the kept."""
        if size == math.prod(self.shape):
            return range(len(self.shape))
        return [axis for axis, flag in enumerate(self.reduced) if not flag]

    @memoize
    def embed(self, shape: Shape, strides: Shape, offset: int) -> Affine:
        """Restate a function on ``shape``, whose axes are runs of ours."""
        runs = [pair for pair in zip(shape, strides, strict=True) if pair[0] > 1]
        result, left, step = [0] * len(self.shape), 1, 0
        for axis in reversed(self.axes(math.prod(shape))):
            if left == 1:
                left, step = runs.pop()
            result[axis] = step
            left, step = left // self.shape[axis], step * self.shape[axis]
        return Affine(tuple(result), offset)

    @memoize
    def join(self, other: Space) -> Space | None:
        """Return the space that splits the axes of both, if there is one."""
        if self == other:
            return self
        if any(other.reduced) and not any(self.reduced):
            return other.join(self)
        joined = self._split(other.shape)
        if joined and any(other.reduced) and joined != other._split(self.shape):
            return None
        return joined

    def _split(self, shape: Shape) -> Space | None:
        size = math.prod(shape)
        axes = self.axes(size)
        own = [self.shape[axis] for axis in axes]
        ends = sorted(
            {*itertools.accumulate(own, operator.mul), *itertools.accumulate(shape, operator.mul)}
        )
        if math.prod(own) != size or any(b % a for a, b in itertools.pairwise(ends)):
            return None
        pieces = (b // a for a, b in itertools.pairwise([1, *ends]))
        extents, flags = [], []
        for axis, left in enumerate(self.shape):
            while left > 1:
                extent = next(pieces) if axis in axes else left
                extents.append(extent)
                flags.append(self.reduced[axis])
                left //= extent
        return Space(tuple(extents), tuple(flags))
