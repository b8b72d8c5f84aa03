"""Stable sorts: a merge sort that starts on chip, and CuPy's radix sort for very long lines."""

from typing import NamedTuple

from tenferro_xp._backends.cuda import driver
from tenferro_xp._backends.cuda.ordering.common import (
    THREADS,
    WARP,
    around,
    operand,
    source,
)
from tenferro_xp._backends.cuda.runtime import Runtime
from tenferro_xp._core import dtypes
from tenferro_xp._core.backend import Buffer
from tenferro_xp._core.catalog.ordering import ARGSORT
from tenferro_xp._core.dtypes import DType
from tenferro_xp._core.form import Form
from tenferro_xp._core.layout import ceil_div, memoize

# The largest block, and its keys for each thread by their size: with 16-bit positions beside them,
# they fill the shared memory. Lines of a few keys would leave most of such a share empty.
MAX_THREADS = 512
ITEMS = {1: 15, 2: 15, 4: 15, 8: 9, 16: 5}
FEW_ITEMS = 5
# A radix sort makes a pass for each byte of the key, a merge sort one for each doubling of a line.
# From this length for each byte the first is faster.
RADIX_LENGTH_PER_BYTE = 1 << 18
# It takes one line at a time, so each of several must take much longer than a call does.
MIN_REPEATED_RADIX_LENGTH = 1 << 22
# Blocks that prepare the keys of a radix sort. Each adds up a count from all of the others.
RADIX_PIECES = 2048


class _Pass(NamedTuple):
    source: str
    blocks: int
    arguments: tuple[int, ...]


class _Plan(NamedTuple):
    tiles: _Pass
    threads: int
    shared: int
    merges: tuple[_Pass, ...]
    scratch_bytes: int  # What one pass leaves for the next: any indices, then the keys.
    index_bytes: int


def sort(runtime: Runtime, form: Form, x: int) -> list[Buffer]:
    layout, (axis, descending, _) = operand(form), form.params
    shape = around(layout, axis)
    return [sort_lines(runtime, x, shape, layout.dtype, descending, form.op is ARGSORT)]


def sort_lines(
    runtime: Runtime,
    x: int,
    shape: tuple[int, int, int],
    dtype: DType,
    descending: bool = False,
    indices: bool = False,
) -> Buffer:
    """Return the values or the indices that sort the middle axis of a contiguous array."""
    name = "argsort" if indices else "sort"
    dtype = dtypes.UINT8 if dtype is dtypes.BOOL else dtype
    outer, length, inner = shape
    out = runtime.allocate(outer * length * inner * (8 if indices else dtype.itemsize))
    plan = _plan(shape, dtype, descending, indices)
    if plan is None:
        for start in range(0, outer * length, length):
            line, to = x + start * dtype.itemsize, start * (8 if indices else dtype.itemsize)
            _radix_sort(runtime, name, line, out.ptr + to, length, dtype, descending, indices)
        return out

    # Counted back from the result, passes write to two places in turn. A sort's result is one.
    result = (0, 0, out.ptr) if indices else (out.ptr, 0, 0)
    spare = [runtime.allocate(plan.scratch_bytes) for _ in plan.merges[: 1 + indices]]
    turns = [(buffer.ptr + plan.index_bytes, buffer.ptr, 0) for buffer in spare] + [result]
    places = [result] + [turns[k % 2] for k in range(len(plan.merges))]
    text, blocks, arguments = plan.tiles
    runtime.launch(
        name, text, blocks, plan.threads, "4P3q4I", x, *places[-1], *arguments, shared=plan.shared
    )
    for text, blocks, arguments in plan.merges:
        runs = places.pop()[:2]
        runtime.launch(name, text, blocks, THREADS, "5P2q2I", *runs, *places[-1], *arguments)
    return out


@memoize
def _plan(
    shape: tuple[int, int, int], dtype: DType, descending: bool, indices: bool
) -> _Plan | None:
    """Return the passes of a merge sort, or None where a radix sort is faster."""
    outer, length, inner = shape
    has_radix_sort = dtype.kind != "c" and dtype is not dtypes.FLOAT16
    enough = MIN_REPEATED_RADIX_LENGTH if outer > 1 else RADIX_LENGTH_PER_BYTE * dtype.itemsize
    if has_radix_sort and length >= enough:
        return None
    lines, items = outer * inner, FEW_ITEMS if length <= FEW_ITEMS else ITEMS[dtype.itemsize]
    index = dtypes.INT64 if indices and length >> 32 else dtypes.UINT32

    def text(header: str, threads: int) -> str:
        return source(
            header,
            T=dtype,
            Index=index,
            THREADS=threads,
            ITEMS=items,
            DESCENDING=descending,
            INDICES=indices,
        )

    passes = (ceil_div(length, MAX_THREADS * items) - 1).bit_length()
    run = ceil_div(length, 1 << passes)
    runs, team = ceil_div(length, run), ceil_div(run, items)
    # Strided lines are read side by side, so there the more of them the better.
    teams = 1 if passes else min(max((MAX_THREADS if inner > 1 else THREADS) // team, 1), lines)
    threads = ceil_div(team * teams, WARP) * WARP
    tiles = _Pass(
        text("sort_tiles", MAX_THREADS),
        ceil_div(lines, teams) * runs,
        (lines, length, inner, run, runs, team, teams),
    )
    shared = (threads * items + 2) * (dtype.itemsize + 2 * indices)
    merges = []
    for size in (run << k for k in range(passes)):
        pairs, blocks = ceil_div(length, 2 * size), ceil_div(2 * size, THREADS * items)
        arguments = (length, size, pairs, blocks)
        merges.append(_Pass(text("sort_merge", THREADS), lines * pairs * blocks, arguments))
    index_bytes = ceil_div(lines * length * index.itemsize, 256) * 256 * indices
    scratch_bytes = index_bytes + lines * length * dtype.itemsize
    return _Plan(tiles, threads, shared, tuple(merges), scratch_bytes, index_bytes)


def _radix_sort(
    runtime: Runtime,
    name: str,
    x: int,
    out: int,
    length: int,
    dtype: DType,
    descending: bool,
    indices: bool,
) -> None:
    piece = ceil_div(length, RADIX_PIECES * THREADS) * THREADS
    blocks = ceil_div(length, piece)
    tally, spare = runtime.allocate(8 * blocks), runtime.allocate(length * dtype.itemsize * indices)
    keys = spare.ptr if indices else out
    launch = (name, source("radix_keys", T=dtype, THREADS=THREADS), blocks, THREADS, "3P2q2?0q")
    arguments = (x, keys, tally.ptr, length, piece, descending)
    runtime.launch(*launch, *arguments, False)
    if indices:
        driver.argsort(runtime, dtype, out, keys, length)
        return
    driver.sort(runtime, dtype, keys, length)
    if descending or dtype.kind == "f":
        runtime.launch(*launch, *arguments, True)
