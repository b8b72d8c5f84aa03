"""Stacks of matrices in device memory, and the kernels that move them to and from LAPACK's form."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from tenferro_xp._backends.cuda.descriptors.descriptor import c_type
from tenferro_xp._core import dtypes
from tenferro_xp._core.backend import Buffer
from tenferro_xp._core.dtypes import DType
from tenferro_xp._core.layout import Layout, ceil_div

if TYPE_CHECKING:
    from tenferro_xp._backends.cuda.runtime import Runtime

THREADS = 256
WARP = 32
# Enough blocks to fill a multiprocessor several times over; the kernels loop over what is left.
BLOCKS_PER_MULTIPROCESSOR = 32
# Some batched calls spread the stack over a grid axis of this size.
MAX_BATCH = 65_535

# Which elements a copy reads, as in matrix_copy.cuh. The others become 0, or mirror the lower ones.
ALL, LOWER, UPPER, HERMITIAN = range(4)


@functools.cache
def _source(name: str, dtype: DType, out: DType) -> str:
    types = f"typedef {c_type(dtype)} T;\ntypedef {c_type(out)} Out;"
    return f'#include "matrix.cuh"\n{types}\n#include "matrix_{name}.cuh"\n'


def launch(
    runtime: Runtime,
    name: str,
    dtype: DType,
    items: int,
    format: str,
    *args: Any,
    threads: int = THREADS,
    out: DType | None = None,
) -> None:
    """Run kernels/matrix_<name>.cuh with a thread for each of ``items``, within reason."""
    source = _source(name, dtype, dtype if out is None else out)
    blocks = min(ceil_div(items, threads), BLOCKS_PER_MULTIPROCESSOR * runtime.multiprocessors)
    runtime.launch(f"matrix_{name}", source, blocks, threads, format, *args)


class Stack(NamedTuple):
    """A strided view of ``batch`` matrices. New stacks lie by columns, as the libraries want."""

    runtime: Runtime
    buffer: Any  # Keeps the memory alive. None for an operand.
    ptr: int
    dtype: DType
    batch: int
    rows: int
    columns: int
    strides: tuple[int, int, int]
    conjugated: bool = False  # Only `copy` can read such a view.

    @classmethod
    def of(cls, runtime: Runtime, layout: Layout, address: int) -> Stack:
        """Wrap a C-contiguous operand."""
        *stack, m, n = layout.shape
        return cls(runtime, None, address, layout.dtype, math.prod(stack), m, n, (m * n, n, 1))

    def new(self, rows: int, columns: int = 1, dtype: DType | None = None) -> Stack:
        """Return as many matrices, uninitialized."""
        dtype, size = self.dtype if dtype is None else dtype, rows * columns
        buffer = self.runtime.allocate(self.batch * size * dtype.itemsize)
        strides = (size, 1, rows)
        return Stack(self.runtime, buffer, buffer.ptr, dtype, self.batch, rows, columns, strides)

    def flags(self) -> Stack:
        """Return an int32 zero for each matrix."""
        flags = self.new(1, 1, dtypes.INT32)
        self.runtime.zero(flags.ptr, 4 * self.batch)
        return flags

    @property
    def T(self) -> Stack:
        step, down, across = self.strides
        return self._replace(rows=self.columns, columns=self.rows, strides=(step, across, down))

    @property
    def H(self) -> Stack:
        return self.T._replace(conjugated=self.dtype.kind == "c" and not self.conjugated)

    def below(self, row: int, column: int) -> Stack:
        """Return the part from this element on."""
        offset = row * self.strides[1] + column * self.strides[2]
        ptr = self.ptr + offset * self.dtype.itemsize
        return self._replace(ptr=ptr, rows=self.rows - row, columns=self.columns - column)

    def corner(self, rows: int, columns: int) -> Stack:
        return self._replace(rows=rows, columns=columns)

    def copy(
        self,
        keep: int = ALL,
        shape: tuple[int, int] | None = None,
        scale: tuple[Stack, int] | None = None,
        dtype: DType | None = None,
    ) -> Stack:
        """Return a copy that lies by columns, filled up to ``shape`` from an identity matrix.

        With ``scale``, each matrix is multiplied by 2 to the power of (its exponent times a sign),
        and on the way down what is not finite becomes 0.
        """
        out = self.new(*(shape or (self.rows, self.columns)), dtype)
        exponents, sign = (scale[0].ptr, scale[1]) if scale else (0, 0)
        items = out.batch * out.rows * out.columns
        args = *self._reading(keep), out.ptr, exponents, items, out.rows, out.columns, sign
        launch(self.runtime, "copy", self.dtype, items, "P5q2iPP4q", *args, out=out.dtype)
        return out

    def exponents(self, keep: int, failed: Stack) -> Stack:
        """Return each matrix's largest binary exponent, biased; flag one that is not finite."""
        out, items = self.flags(), self.batch * self.rows * self.columns
        args = *self._reading(keep), out.ptr, failed.ptr, items
        launch(self.runtime, "exponent", self.dtype, items, "P5q2iPPq", *args)
        return out

    def _reading(self, keep: int) -> tuple[int, ...]:
        return self.ptr, *self.strides, self.rows, self.columns, keep, self.conjugated

    def result(self) -> Buffer:
        """Return a buffer that holds the matrices in C order, which may be the one in use."""
        step, down, across = self.strides
        dense = (down == self.columns or self.rows == 1) and (across == 1 or self.columns == 1)
        usable = dense and step == self.rows * self.columns and not self.conjugated
        buffer: Buffer = self.buffer if usable else self.T.copy().buffer
        return buffer

    def pointers(self) -> Stack:
        """Return the address of each matrix, in device memory."""
        out, step = self.new(1, 1, dtypes.UINT64), self.strides[0] * self.dtype.itemsize
        args = out.ptr, self.ptr, step, self.batch
        launch(self.runtime, "pointers", dtypes.FLOAT32, self.batch, "PQQq", *args)
        return out


def any_flag(*flags: Stack) -> Buffer:
    """Return a routine's ``failed``, given one or two sets of flags or of LAPACK's ``info``."""
    first, last = flags[0], flags[-1]
    if first is last and first.batch == 1:
        return first.result()
    failed = first._replace(batch=1).flags()
    args = first.ptr, last.ptr, failed.ptr, first.batch
    launch(first.runtime, "any_flag", dtypes.FLOAT32, first.batch, "PPPq", *args)
    return failed.result()


def pieces(limit: int, *stacks: Stack) -> Iterator[tuple[int, ...]]:
    """Split stacks of one length. Yield a count of at most ``limit``, then an address in each."""
    total = stacks[0].batch
    for start in range(0, total, limit):
        addresses = [x.ptr + start * x.strides[0] * x.dtype.itemsize for x in stacks]
        yield min(limit, total - start), *addresses
