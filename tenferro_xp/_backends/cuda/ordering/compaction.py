"""Stream compaction: counting a mask by pieces, then writing what each piece selects."""

from tenferro_xp._backends.cuda.ordering.common import THREADS, operand, source, spacing
from tenferro_xp._backends.cuda.runtime import Runtime
from tenferro_xp._core import dtypes
from tenferro_xp._core.backend import Buffer
from tenferro_xp._core.catalog.ordering import NONZERO
from tenferro_xp._core.dtypes import DType
from tenferro_xp._core.form import Form
from tenferro_xp._core.layout import ceil_div, memoize

_TALLY = source("tally", THREADS=THREADS)
# Elements are only moved, so one kernel serves all dtypes of a size.
_BY_SIZE: dict[int, DType] = {
    dtype.itemsize: dtype
    for dtype in (dtypes.UINT8, dtypes.UINT16, dtypes.UINT32, dtypes.UINT64, dtypes.COMPLEX128)
}


def tally(runtime: Runtime, form: Form, mask: int) -> list[Buffer]:
    out = runtime.allocate(form.result.nbytes)
    arguments = (mask, out.ptr, operand(form).size, *form.params)
    runtime.launch("tally", _TALLY, form.result.size, THREADS, "2P2q", *arguments)
    return [out]


def nonzero(runtime: Runtime, form: Form, mask: int, tally: int = 0) -> list[Buffer]:
    return compress(runtime, form, mask, 0, tally)


def compress(runtime: Runtime, form: Form, mask: int, x: int, tally: int = 0) -> list[Buffer]:
    text, blocks, format, arguments = _plan(form)
    results = [runtime.allocate(layout.nbytes) for layout in form.results]
    addresses = [buffer.ptr for buffer in results]
    if tally:
        addresses.append(0)
    runtime.launch(
        form.op.name, text, blocks, THREADS, format, mask, tally, x, *addresses, *arguments
    )
    return results


@memoize
def _plan(form: Form) -> tuple[str, int, str, tuple[int, ...]]:
    mask, (piece,), indices = operand(form), form.params, form.op is NONZERO
    dtype: DType
    if indices:
        dtype, shape, step = dtypes.INT64, mask.shape, 0
    else:
        dtype, shape, step = _BY_SIZE[form.result.dtype.itemsize], (0,), spacing(operand(form, 1))
    text = source("compact", T=dtype, THREADS=THREADS, INDICES=indices, RESULTS=len(shape))
    format = f"{4 + len(shape)}P{3 + len(shape)}q"
    return text, ceil_div(mask.size, piece), format, (step, mask.size, piece, *shape)
