"""Index arithmetic: which elements of a node a kernel reads, carried through views."""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from tenferro_xp._core.kernel import Affine
from tenferro_xp._core.layout import Layout, Shape, c_strides, ceil_div, memoize, reach

# A (start, stop) for each axis of a kernel's index space.
Box: TypeAlias = tuple[tuple[int, int], ...]


class Access(NamedTuple):
    """At the points of ``box``, the element whose flat index is ``offset + point @ strides``."""

    strides: Shape
    offset: int
    box: Box

    @classmethod
    def whole(cls, shape: Shape) -> "Access":
        return cls(c_strides(shape), 0, tuple([(0, extent) for extent in shape]))

    @property
    def points(self) -> int:
        return math.prod([stop - start for start, stop in self.box])


class NotAffine(Exception):
    """No strides say how it is read, as when a reshape joins axes that an operand keeps apart."""


@memoize
def through(access: Access, operand: Layout) -> Access:
    """Return how an operand is read when the node, which has its shape, is read by ``access``."""
    if operand.contiguous:
        return Access(access.strides, access.offset + operand.offset, access.box)
    extents, steps = zip(*operand.runs(), strict=True)
    coordinates = _coordinates(access, extents)
    return _combine(coordinates, steps, operand.offset, access.box)


@memoize
def into_piece(access: Access, shape: Shape, start: Shape, piece: Layout) -> Access | None:
    """Return how the piece at ``start`` of a node of ``shape`` is read, if it ever is."""
    coordinates = _coordinates(access, shape)
    box = list(access.box)
    for (strides, offset), low, extent, full in zip(
        coordinates, start, piece.shape, shape, strict=True
    ):
        if extent == full:
            continue
        axes = [axis for axis, stride in enumerate(strides) if stride]
        if len(axes) > 1:
            raise NotAffine
        first, last = low - offset, low + extent - 1 - offset
        if not axes:
            if not first <= 0 <= last:
                return None
            continue
        (axis,), step = axes, strides[axes[0]]
        if step < 0:
            first, last, step = -last, -first, -step
        box[axis] = (max(box[axis][0], ceil_div(first, step)), min(box[axis][1], last // step + 1))
        if box[axis][0] >= box[axis][1]:
            return None
    origin = piece.offset - _dot(start, piece.strides)
    return _combine(coordinates, piece.strides, origin, tuple(box))


def align(accesses: Sequence[Access]) -> list[Access] | None:
    """Restate accesses with the same strides, if they differ only where a box is one thick."""
    strides = []
    for axis in range(len(accesses[0].box)):
        steps = {x.strides[axis] for x in accesses if x.box[axis][1] - x.box[axis][0] > 1}
        if len(steps) > 1:
            return None
        strides.append(max(steps, default=0))
    corners = [[start for start, _ in x.box] for x in accesses]
    return [
        Access(tuple(strides), x.offset + _dot(corner, x.strides) - _dot(corner, strides), x.box)
        for x, corner in zip(accesses, corners, strict=True)
    ]


def _coordinates(access: Access, shape: Sequence[int]) -> list[Affine]:
    """Return each coordinate in ``shape`` of the element that is read."""
    strides, offset, box = access
    corner = [start for start, _ in box]
    extents = tuple([stop - start for start, stop in box])
    first = offset + _dot(corner, strides)
    origin = unravel(first, shape)
    neighbours = [
        unravel(first + stride, shape) if stride and extent > 1 else origin
        for stride, extent in zip(strides, extents, strict=True)
    ]
    coordinates = []
    for axis, at in enumerate(origin):
        steps = tuple([neighbour[axis] - at for neighbour in neighbours])
        low, high = reach(extents, steps, at)
        if low < 0 or high >= shape[axis]:  # It would carry into another axis.
            raise NotAffine
        coordinates.append(Affine(steps, at - _dot(corner, steps)))
    return coordinates


def _combine(coordinates: list[Affine], weights: Sequence[int], offset: int, box: Box) -> Access:
    strides = [_dot([x.strides[axis] for x in coordinates], weights) for axis in range(len(box))]
    return Access(tuple(strides), offset + _dot([x.offset for x in coordinates], weights), box)


def unravel(index: int, shape: Sequence[int]) -> list[int]:
    point = []
    for extent in reversed(shape):
        index, at = divmod(index, extent)
        point.append(at)
    return point[::-1]


def _dot(a: Sequence[int], b: Sequence[int]) -> int:
    return sum(map(int.__mul__, a, b))
