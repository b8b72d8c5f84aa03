"""Kernels with reductions: how many elements a thread fetches at once, and the launch."""

from __future__ import annotations

from weakref import WeakKeyDictionary

from tenferro_xp._backends.cuda.fused.order import (
    BLOCK,
    COLUMN_BLOCKS_AT_ONCE,
    MAX_TEAM,
    Order,
    arrange,
)
from tenferro_xp._backends.cuda.fused.packing import Packing
from tenferro_xp._backends.cuda.fused.sweeps import Sweeps, structs
from tenferro_xp._backends.cuda.fused.writer import (
    Generated,
    Writer,
    loaded_bytes,
    loaded_registers,
    work,
)
from tenferro_xp._backends.cuda.runtime import Runtime
from tenferro_xp._core.backend import Buffer
from tenferro_xp._core.kernel import LOAD, LOOKUP, SMALL, STORE, Kernel, Rows
from tenferro_xp._core.layout import ceil_div

BYTES_IN_FLIGHT = 64  # For each thread.
MAX_LOADED_REGISTERS = 32  # Beyond this, too few threads fit on a multiprocessor.
MAX_ACCUMULATOR_BYTES = 48  # For each thread, which holds them twice.
MAX_UNROLLED_WORK = 1200  # Machine instructions; twice that for a row that stays on chip.
RESIDENT_BYTES = 1 << 17  # Of a block's elements in registers: half of what a multiprocessor has.

# For each runtime: counters that every kernel leaves at 0, and room for the totals of splits.
_scratch: WeakKeyDictionary[Runtime, dict[str, tuple[int, Buffer]]] = WeakKeyDictionary()


def generate(kernel: Kernel, runtime: Runtime) -> Generated:
    rows, sweeps = Rows.of(kernel.shape, kernel.reduced), Sweeps(kernel)
    columns, small = rows.inner > 1, rows.results * rows.length <= SMALL
    per_element = [x for k, x in enumerate(kernel.code) if k not in sweeps.of_row]
    cost, nbytes = work(per_element) + 1, max(1, loaded_bytes(per_element))
    width = _width(kernel, sweeps)
    order = arrange(rows, runtime.multiprocessors, width)

    value_bytes = [_accumulator_bytes(kernel, k) for k in sweeps.reductions]
    lanes = order.lanes if columns else order.run
    while lanes > 1 and (
        (kernel.shape[-1] % lanes and (columns or sum(kernel.reduced) > 1))  # A pack would wrap.
        or lanes * cost > MAX_UNROLLED_WORK
        or (columns and lanes * sum(value_bytes) > MAX_ACCUMULATOR_BYTES)
    ):
        lanes //= 2
    chunk, along = order.run * order.rounds, 1 if columns else lanes
    packs = chunk // along
    # A small launch takes the largest bound, so that one kernel serves every size.
    bound = MAX_TEAM if small else order.threads
    resident = (
        sweeps.count > 1
        and rows.length <= chunk * order.team
        and packs * lanes * cost <= 2 * MAX_UNROLLED_WORK
        and packs * lanes * nbytes * max(bound, BLOCK) <= RESIDENT_BYTES
    )
    most = min(
        MAX_UNROLLED_WORK // cost,
        BYTES_IN_FLIGHT // nbytes,
        MAX_LOADED_REGISTERS
        // max(1, loaded_registers(per_element))
        * (lanes if order.run > 4 or (columns and width > 1) else 1),
    )
    batch = (
        packs if resident else max(n for n in range(1, max(1, most // lanes) + 1) if packs % n == 0)
    )

    writer = Writer(kernel, Packing(kernel, lanes, reductions_vary=columns))
    tiles = _set_geometry(writer, rows, order, lanes)
    if order.splits > 1:
        teams = tiles * order.threads // order.team * order.splits
        partials = teams * (lanes if columns else 1) * sum(max(n, 16) for n in value_bytes)
        writer.arguments.scratch("tickets", _scratch_buffer(runtime, "tickets", 4 * tiles))
        writer.arguments.scratch("partials", _scratch_buffer(runtime, "partials", partials))
    constants = {
        "THREADS": bound,
        "BLOCKS_AT_ONCE": COLUMN_BLOCKS_AT_ONCE if columns and not small else 1,
        "COLUMNS": columns,
        "RUN": order.run,
        "ROUNDS": order.rounds,
        "BATCH": batch,
        "SWEEPS": sweeps.count,
        "RESIDENT": resident,
        "SPLIT": order.splits > 1,
        "STAGING_BYTES": max(value_bytes) * (bound if columns else 32),
    }
    body = structs(writer, sweeps, resident)
    source = writer.source(constants, body, "reduce.cuh", "reducers.cuh")
    return Generated(source, tiles * order.splits, order.threads, writer.arguments)


def _width(kernel: Kernel, sweeps: Sweeps) -> int:
    """Return how many narrow elements a thread may take in place of one, if order is moot."""
    code = kernel.code
    if sweeps.count > 1 or any(code[code[k].args[0]].dtype.kind in "fc" for k in sweeps.reductions):
        return 1
    sizes = [
        x.dtype.itemsize
        for k, x in enumerate(code)
        if x.op in (LOAD, LOOKUP, SMALL, STORE) and k not in sweeps.of_row
    ]
    return max(1, 4 // max(sizes, default=4))


def _set_geometry(writer: Writer, rows: Rows, order: Order, lanes: int) -> int:
    """Add the arguments that reduce.cuh names. Return how many blocks cover the rows."""
    across, along = (lanes, 1) if rows.inner > 1 else (1, lanes)
    tiles = ceil_div(rows.results, across * order.threads // order.team)
    for name, value in {
        "last": (rows.length - 1) // along * along,
        "last_row": rows.results - across,
        "team_bits": order.team.bit_length() - 1,
        "spacing_bits": order.spacing.bit_length() - 1,
        "splits": order.splits,
    }.items():
        writer.arguments.named(name, value)
    writer.arguments.divisor("tiles", tiles)
    return tiles


def _accumulator_bytes(kernel: Kernel, number: int) -> int:
    x = kernel.code[number]
    size = kernel.code[x.args[0]].dtype.itemsize
    return size if len(x.args) == 1 else 2 * max(size, 8)


def _scratch_buffer(runtime: Runtime, name: str, nbytes: int) -> Buffer:
    """Kernels on one stream run one after another, so they can share it."""
    buffers = _scratch.setdefault(runtime, {})
    if name not in buffers or buffers[name][0] < nbytes:
        nbytes = 1 << nbytes.bit_length()
        buffer = runtime.allocate(nbytes)
        runtime.zero(buffer.ptr, nbytes)
        buffers[name] = nbytes, buffer
    return buffers[name][1]
