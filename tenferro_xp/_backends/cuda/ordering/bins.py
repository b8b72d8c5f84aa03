"""Counts and sums in bins."""

from tenferro_xp._backends.cuda.ordering.common import (
    MAX_SHARED,
    WARP,
    floor_power_of_two,
    operand,
    source,
)
from tenferro_xp._backends.cuda.runtime import Runtime
from tenferro_xp._core import dtypes
from tenferro_xp._core.backend import Buffer
from tenferro_xp._core.catalog.ordering import HISTOGRAM, MAX_WEIGHTED_BINS
from tenferro_xp._core.form import Form
from tenferro_xp._core.layout import ceil_div, memoize

# Large blocks, because each ends by adding all of its bins to the result.
COUNT_THREADS = 512
BLOCKS_PER_MULTIPROCESSOR = 6
MIN_BLOCK_ELEMENTS = 16_384
# As many warps as have room for their own sums.
SUM_WARPS = MAX_SHARED // (8 * MAX_WEIGHTED_BINS)


def count(runtime: Runtime, form: Form, x: int, edges: int = 0) -> list[Buffer]:
    text, blocks, size, bins, copies = _plan(form, runtime.multiprocessors)
    out = runtime.allocate(form.result.nbytes)
    if blocks > 1 or not copies:
        runtime.zero(out.ptr, form.result.nbytes)
    arguments = (x, edges, out.ptr, size, bins, copies)
    runtime.launch(
        form.op.name, text, blocks, COUNT_THREADS, "3P2qi0q", *arguments, shared=4 * bins * copies
    )
    return [out]


@memoize
def _plan(form: Form, multiprocessors: int) -> tuple[str, int, int, int, int]:
    x, bins, has_edges = operand(form), form.result.size, form.op is HISTOGRAM
    edge = operand(form, 1).dtype if has_edges else dtypes.INT64
    text = source("bincount", T=x.dtype, Edge=edge, THREADS=COUNT_THREADS, EDGES=has_edges)
    blocks = min(ceil_div(x.size, MIN_BLOCK_ELEMENTS), BLOCKS_PER_MULTIPROCESSOR * multiprocessors)
    return text, blocks, x.size, bins, _copies(MAX_SHARED // 4, bins)


def add_weights(runtime: Runtime, form: Form, x: int, weights: int) -> list[Buffer]:
    layout, (blocks, bins) = operand(form), form.result.shape
    threads, copies = SUM_WARPS * WARP, _copies(MAX_WEIGHTED_BINS, bins)
    out = runtime.allocate(form.result.nbytes)
    text = source("binsum", T=layout.dtype, THREADS=threads)
    arguments = (x, weights, out.ptr, layout.size, bins, copies)
    shared = 8 * SUM_WARPS * bins * copies
    runtime.launch("binsum", text, blocks, threads, "3Pq2i", *arguments, shared=shared)
    return [out]


def _copies(room: int, bins: int) -> int:
    """Return how many copies of the bins to keep: at most one for each lane."""
    return min(floor_power_of_two(room // bins), WARP)
