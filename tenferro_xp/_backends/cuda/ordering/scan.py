"""Cumulative sums and products. The shape and dtype alone choose the order of the operations."""

from typing import NamedTuple

from tenferro_xp._backends.cuda.ordering.common import (
    THREADS,
    WARP,
    around,
    operand,
    source,
    spacing,
)
from tenferro_xp._backends.cuda.runtime import Runtime
from tenferro_xp._core import dtypes
from tenferro_xp._core.backend import Buffer
from tenferro_xp._core.catalog.ordering import CUMULATIVE_PROD
from tenferro_xp._core.dtypes import DType
from tenferro_xp._core.form import Form
from tenferro_xp._core.layout import ceil_div, memoize

# A thread for each column keeps the memory busy given this many columns,
MIN_WALKED_COLUMNS = 1 << 17
# and is done sooner than a tile, which they would not fill, if they have this few rows.
MAX_WALKED_ROWS = 128
# Such a thread loads this much ahead, or for a short column only a few rows, which frees registers.
BYTES_IN_FLIGHT = 64
FEW_ROWS = 4
# Rows for each thread of a tile, by the accumulator's size. One more than a row of shared memory's
# banks holds, so that no width of tile has a bank conflict.
ITEMS = {4: 33, 8: 17, 16: 9}


class _Plan(NamedTuple):
    source: str
    blocks: int
    format: str
    arguments: tuple[int, ...]
    board_bytes: int = 0


def scan(runtime: Runtime, form: Form, x: int) -> list[Buffer]:
    text, blocks, format, arguments, board_bytes = _plan(form)
    out = runtime.allocate(form.result.nbytes)
    board = 0
    if board_bytes:
        posts = runtime.allocate(board_bytes)
        board = posts.ptr
        runtime.zero(board, board_bytes)
    runtime.launch(form.op.name, text, blocks, THREADS, format, x, out.ptr, board, *arguments)
    return [out]


@memoize
def _plan(form: Form) -> _Plan:
    x, dtype, (axis,) = operand(form), form.result.dtype, form.params
    outer, length, inner = around(x, axis)
    initial = form.result.shape[axis] - length
    types = _types(x.dtype, dtype)
    total = types["T"]
    product = form.op is CUMULATIVE_PROD

    columns = outer * inner
    if inner >= WARP and (columns >= MIN_WALKED_COLUMNS or outer * length <= MAX_WALKED_ROWS):
        ahead = BYTES_IN_FLIGHT // total.itemsize if length > 2 * FEW_ROWS else FEW_ROWS
        text = source("scan_columns", PRODUCT=product, THREADS=THREADS, IN_FLIGHT=ahead, **types)
        arguments = (spacing(x), columns, length, inner, initial)
        return _Plan(text, ceil_div(columns, THREADS), "3P5q", arguments)

    items = ITEMS[total.itemsize]
    across = ceil_div(inner, WARP)
    width = ceil_div(inner, across)
    height = THREADS // width * items
    links = ceil_div(length, height)
    if links == 1:
        height -= height % length
        blocks, board_bytes = across * ceil_div(outer * length, height), 0
    else:
        blocks = across * outer * links
        board_bytes = 8 + 2 * blocks * width * total.itemsize
    text = source("scan_tiles", PRODUCT=product, THREADS=THREADS, ITEMS=items, **types)
    sizes = (spacing(x), outer * length, length, inner, initial, width, height, across, links)
    return _Plan(text, blocks, "3P5q4I", sizes, board_bytes)


def _types(given: DType, result: DType) -> dict[str, DType]:
    """Return the types that are loaded, stored and accumulated."""
    if result.kind not in "iu":
        return {"In": given, "Out": result, "T": dtypes.promote(result, dtypes.FLOAT32)}
    # Unsigned arithmetic wraps, and gives the bits of the signed result too.
    total = dtypes.UINT64 if result.itemsize == 8 else dtypes.UINT32
    if given.kind in "iu" and given.itemsize == result.itemsize == total.itemsize:
        given = result = total
    return {"In": given, "Out": result, "T": total}
