"""Binary searches: `searchsorted`, and `isin` after a sort."""

from tenferro_xp._backends.cuda.ordering.common import operand, source, spacing
from tenferro_xp._backends.cuda.ordering.sort import sort_lines
from tenferro_xp._backends.cuda.runtime import Runtime
from tenferro_xp._core import dtypes
from tenferro_xp._core.backend import Buffer
from tenferro_xp._core.form import Form
from tenferro_xp._core.layout import ceil_div, memoize

# Large blocks, each of which serves many queries from one sample of the table.
THREADS = 512
MAX_SAMPLE_BYTES = 1 << 15
# Whether two or three blocks fit at once, these make whole waves.
BLOCKS_PER_MULTIPROCESSOR = 6


def searchsorted(runtime: Runtime, form: Form, table: int, queries: int) -> list[Buffer]:
    text, blocks, shared, arguments = _plan(form, runtime.multiprocessors)
    out = runtime.allocate(form.result.nbytes)
    addresses = (table, queries, out.ptr)
    runtime.launch(
        form.op.name, text, blocks, THREADS, "3P5q", *addresses, *arguments, shared=shared
    )
    return [out]


def isin(runtime: Runtime, form: Form, table: int, queries: int) -> list[Buffer]:
    layout = operand(form)
    if layout.size == 1:
        return searchsorted(runtime, form, table, queries)
    ordered = sort_lines(runtime, table, (1, layout.size, 1), layout.dtype)
    return searchsorted(runtime, form, ordered.ptr, queries)


@memoize
def _plan(form: Form, multiprocessors: int) -> tuple[str, int, int, tuple[int, ...]]:
    table, queries = operand(form), operand(form, 1)
    dtype = dtypes.UINT8 if table.dtype is dtypes.BOOL else table.dtype
    blocks = min(ceil_div(queries.size, THREADS), BLOCKS_PER_MULTIPROCESSOR * multiprocessors)
    # A block samples no more entries than it has queries.
    samples = min(2 * table.size, queries.size // blocks, MAX_SAMPLE_BYTES // dtype.itemsize)
    depth = samples.bit_length() - 1
    text = source(
        "search",
        T=dtype,
        Index=dtypes.UINT64 if table.size >> 31 else dtypes.UINT32,
        THREADS=THREADS,
        ANSWER=form.params[0].upper() if form.params else "MEMBERSHIP",
    )
    arguments = (spacing(table), spacing(queries), table.size, queries.size, depth)
    return text, blocks, dtype.itemsize << depth, arguments
