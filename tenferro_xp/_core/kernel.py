"""Kernels as the planner hands them to a backend: straight-line code over an index space."""

import math
from typing import NamedTuple

from tenferro_xp._core.dtypes import DType
from tenferro_xp._core.layout import Shape
from tenferro_xp._core.op import Family, Op

SMALL = 1 << 16  # Up to this many elements, a kernel's time is that of its launch.

# Besides these, an instruction is an elementwise op, a reduction, or a WRITE of (value, distance)
# to `slot` at `at + distance`. A cast is a COPY to another dtype.
SCALAR = Op("scalar", family=Family.INDEXING)  # The scalar in `slot`.
CONSTANT = Op("constant", family=Family.INDEXING)  # The integer `extent`.
POSITION = Op("position", family=Family.INDEXING)  # The value of `at`.
GUARD = Op("guard", family=Family.INDEXING)  # Whether 0 <= `at` < `extent`.
# (*guards): `slot` at `at`, where all guards hold. If it has an `extent`, its first argument is a
# distance to add to `at`: a multiple of that, which depends on no memory.
LOAD = Op("load", family=Family.INDEXING)
LOOKUP = Op("lookup", family=Family.INDEXING)  # The same, always with a distance, from anywhere.
STORE = Op("store", family=Family.INDEXING)  # (value): to `slot` at `at`.
WRAP = Op("wrap", arity=2)  # (i, extent): i counted from the end if negative, and kept in range.


class Affine(NamedTuple):
    """The function ``offset + point @ strides`` on a kernel's index space."""

    strides: Shape
    offset: int


class Instruction(NamedTuple):
    op: Op
    dtype: DType
    args: tuple[int, ...] = ()  # Earlier instructions.
    at: Affine | None = None
    slot: int = -1  # Which of the plan's addresses and scalars.
    extent: int = 0


class Rows(NamedTuple):
    """The sizes from which a backend picks the order of a reduction. Fusion changes none."""

    results: int
    length: int
    inner: int  # How many results lie side by side in memory: 1 if the fastest axis is reduced.

    @classmethod
    def of(cls, shape: Shape, reduced: tuple[bool, ...]) -> "Rows":
        length = math.prod([n for n, flag in zip(shape, reduced, strict=True) if flag])
        last = max(k for k, flag in enumerate(reduced) if flag)
        return cls(math.prod(shape) // length, length, math.prod(shape[last + 1 :]))


class Kernel(NamedTuple):
    """Runs ``code`` at each point of ``shape``. A reduction's value is the same along its row."""

    name: str
    shape: Shape
    reduced: tuple[bool, ...]
    code: tuple[Instruction, ...]
    reach: int  # No position, and no index into a buffer, is larger than this.
