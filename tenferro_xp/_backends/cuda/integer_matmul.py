"""Products of integer and bool matrices, exact modulo 2**bits, which cuBLAS does not offer."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

from tenferro_xp._backends.cuda import tiles
from tenferro_xp._core.backend import Buffer
from tenferro_xp._core.dtypes import DType
from tenferro_xp._core.form import Form
from tenferro_xp._core.layout import ceil_div, memoize

if TYPE_CHECKING:
    from tenferro_xp._backends.cuda.runtime import Runtime

SIDE = 16
THREADS = SIDE * SIDE
WARP = 32
# The register kernel's extents: 1, 4 or 8 outputs to a thread along each axis.
NARROW, MEDIUM, WIDE = 16, 64, 128
# The tensor-core kernel's tile: two steps of two operands take 32 KB, so two blocks fit anywhere.
SLAB_EXTENT, SLAB_DEPTH, WMMA_SHAPE = 128, 64, (16, 16, 16)
# By item size, the least m and n at which the tensor cores repay rewriting the operands. They
# take 1, 3 and 10 byte products an element; the 36 of a 64-bit one would gain nothing.
MIN_WMMA_EXTENT = {1: 32, 2: 96, 4: 512, 8: math.inf}
# Tiles are mostly padding with fewer rows or columns, fewer elements in a result or in an operand,
# or fewer products a matrix than these.
MIN_TILED_EXTENT, MIN_TILED_ELEMENTS, MIN_TILED_PRODUCTS = 3, 64, NARROW**3
# Less work in all than this takes no longer than its launch, so one kernel serves every shape.
MIN_TILED_WORK = 2**16
# Blocks that keep a multiprocessor busy: fewer fit when each thread holds a large tile.
LIGHT_BLOCKS, HEAVY_BLOCKS = 8, 2
# A split ends in an atomic addition for each output, so a thread first takes this many steps.
MIN_STEPS = 16
# A count of true products must not wrap to zero.
MAX_DEPTH = 2**30


class Operand(NamedTuple):
    """The strides of an operand, seen with k last."""

    batch_stride: int
    row_stride: int
    k_stride: int


class Plan(NamedTuple):
    kernel: str
    source: str
    blocks: int
    product: tuple[int, ...]  # batch, m, n, k, splits, depth
    a: Operand
    b: Operand
    lane_bits: int


def matmul(runtime: Runtime, form: Form, a: int, b: int) -> list[Buffer]:
    """Multiply (batch, m, k) by (batch, k, n), whatever their strides."""
    plan, result = _plan(form, runtime.multiprocessors), form.result
    batch, m, n, k, splits, _ = plan.product
    dtype = result.dtype
    if plan.kernel == "wmma":
        left, left_bands = _slabs(runtime, dtype, a, plan.a, batch, m, k)
        right, right_bands = _slabs(runtime, dtype, b, plan.b, batch, n, k)
        operands: tuple[int, ...] = (left.ptr, left_bands, right.ptr, right_bands)
    elif plan.kernel == "tiled":
        operands = (a, *plan.a, b, *plan.b)
    else:
        operands = (a, *plan.a, b, *plan.b, plan.lane_bits)

    nbytes = result.nbytes if splits == 1 else result.size * max(dtype.itemsize, 4)
    sums = runtime.allocate(nbytes)
    if splits > 1:
        runtime.zero(sums.ptr, nbytes)
    _launch(runtime, plan.kernel, plan.source, plan.blocks, sums.ptr, *plan.product, *operands)
    if nbytes == result.nbytes:
        return [sums]
    out, blocks = runtime.allocate(result.nbytes), ceil_div(result.size, THREADS)
    _launch(runtime, "narrow", _source("narrow", dtype), blocks, out.ptr, sums.ptr, result.size)
    return [out]


@memoize
def _plan(form: Form, multiprocessors: int) -> Plan:
    x, y = form.operands
    assert x is not None and y is not None
    (batch, m, k), n, dtype = x.shape, y.shape[2], x.dtype
    a, b = Operand(*x.strides), Operand(y.strides[0], y.strides[2], y.strides[1])

    def split(blocks: int, resident: int, step: int) -> tuple[int, int]:
        wanted = min(resident * multiprocessors // blocks, k // (MIN_STEPS * step))
        depth = min(ceil_div(k, max(wanted, 1) * step) * step, MAX_DEPTH)
        return ceil_div(k, depth), depth

    if (
        min(m, n) < MIN_TILED_EXTENT
        or min(m * n, m * k, n * k) < MIN_TILED_ELEMENTS
        or m * n * k < MIN_TILED_PRODUCTS
        or m * n * k * batch < MIN_TILED_WORK
    ):
        lanes = _lanes(a if m >= n else b, max(m, n), k)
        threads = batch * m * n * lanes
        splits, depth = split(ceil_div(threads, WARP), LIGHT_BLOCKS * THREADS // WARP, lanes)
        blocks, product = ceil_div(threads * splits, THREADS), (batch, m, n, k, splits, depth)
        source = _source("direct", dtype)
        return Plan("direct", source, blocks, product, a, b, lanes.bit_length() - 1)

    # k is padded to whole slabs, which costs more the more byte products there are.
    if min(m, n) >= MIN_WMMA_EXTENT[dtype.itemsize] and k >= SLAB_DEPTH // 2 * dtype.itemsize:
        kernel, rows, columns, step = "wmma", SLAB_EXTENT, SLAB_EXTENT, SLAB_DEPTH
        tiles.validate((rows, columns, step), WMMA_SHAPE)
        source = _source(kernel, dtype, EXTENT=rows, DEPTH=step, THREADS=THREADS)
    else:
        kernel, rows, columns, step = "tiled", _extent(m, dtype), _extent(n, dtype), SIDE
        tiles.validate((rows, columns, step))
        source = _source(kernel, dtype, ROWS=rows, COLUMNS=columns, SIDE=SIDE)
    blocks = batch * ceil_div(m, rows) * ceil_div(n, columns)
    resident = LIGHT_BLOCKS if rows * columns < MEDIUM * MEDIUM else HEAVY_BLOCKS
    splits, depth = split(blocks, resident, step)
    return Plan(kernel, source, blocks * splits, (batch, m, n, k, splits, depth), a, b, 0)


def _lanes(larger: Operand, rows: int, k: int) -> int:
    """Return how many threads share an output, so that a warp reads neighbouring elements."""
    if rows >= WARP and abs(larger.row_stride) < abs(larger.k_stride):
        return 1
    return min(WARP, 1 << (k // 16).bit_length())


def _extent(size: int, dtype: DType) -> int:
    if size <= 2 * NARROW:
        return NARROW
    # More than 4 x 4 sums of 64 bits would spill from the registers.
    return MEDIUM if size <= 4 * WIDE or dtype.itemsize == 8 else WIDE


def _slabs(
    runtime: Runtime, dtype: DType, address: int, x: Operand, batch: int, rows: int, k: int
) -> tuple[Buffer, int]:
    """Return an operand as the tensor cores read it, and the bands from one matrix to the next."""
    bands = ceil_div(rows, SLAB_EXTENT)
    blocks = (batch if x.batch_stride else 1) * bands * ceil_div(k, SLAB_DEPTH)
    slabs = runtime.allocate(blocks * SLAB_EXTENT * SLAB_DEPTH * dtype.itemsize)
    source = _source("planes", dtype, EXTENT=SLAB_EXTENT, DEPTH=SLAB_DEPTH, THREADS=THREADS)
    _launch(runtime, "planes", source, blocks, slabs.ptr, address, *x, rows, k)
    return slabs, bands if x.batch_stride else 0


@memoize
def _source(kernel: str, dtype: DType, **constants: int) -> str:
    element = "bool" if dtype.kind == "b" else f"u{8 * dtype.itemsize}"
    lines = ['#include "prelude.cuh"', f"typedef {element} T;"]
    lines += [f"constexpr int {name} = {value};" for name, value in constants.items()]
    return "\n".join([*lines, f'#include "integer_{kernel}.cuh"\n'])


def _launch(runtime: Runtime, kernel: str, source: str, blocks: int, *args: int) -> None:
    runtime.launch(f"matmul_{kernel}", source, blocks, THREADS, f"{len(args)}q", *args)
