"""Kernels without a reduction."""

import math
from collections.abc import Collection

from tenferro_xp._backends.cuda import tiles
from tenferro_xp._backends.cuda.descriptors.descriptor import c_type
from tenferro_xp._backends.cuda.fused.order import power_of_two
from tenferro_xp._backends.cuda.fused.packing import PACK_BYTES, WARP, Packing
from tenferro_xp._backends.cuda.fused.writer import (
    SINKS,
    Generated,
    Writer,
    block,
    function,
    loaded_bytes,
    loaded_registers,
    work,
)
from tenferro_xp._core.kernel import GUARD, LOAD, SMALL, Kernel
from tenferro_xp._core.layout import ceil_div

THREADS = 256
BYTES_IN_FLIGHT = 32  # For each thread: about what hides the latency of memory.
MAX_LOADED_REGISTERS = 48  # Beyond this, too few threads fit on a multiprocessor.
MAX_PACKS, MAX_SPREAD = 4, 8
# Past this many machine instructions, copies of the body cost more to compile than they gain.
MAX_UNROLLED_WORK = 600
MAX_JOINED = 9
TILE = 1024
MAX_TURNED_BYTES = 32  # Of one element, so that a tile fits in static shared memory.


def generate(kernel: Kernel) -> Generated:
    code, shape = kernel.code, kernel.shape
    packing, packs = Packing(kernel, 1), 1
    # Small work is bound by its launch, so one variant serves every alignment.
    if math.prod(shape) > SMALL:
        kernel = _joined_axis_last(kernel)
        code, shape = kernel.code, kernel.shape
        if not _is_joined(kernel, -1) and (turned := _turned_loads(kernel)):
            return _transposing(kernel, *turned)
        copies = max(1, MAX_UNROLLED_WORK // work(code))
        wanted = min(
            BYTES_IN_FLIGHT // max(loaded_bytes(code), 1),
            MAX_LOADED_REGISTERS // max(loaded_registers(code), 1),
            copies,
        )
        packing = _packing(kernel, copies, power_of_two(max(1, wanted), down=True))
        packs = power_of_two(max(1, min(wanted // packing.lanes, MAX_PACKS)), down=True)
    writer, lanes = Writer(kernel, packing), packing.lanes
    then, more = [], []
    if packing.spread:  # Rows are padded to whole warps.
        last = len(shape) - 1
        then = [f"spread(i{last}, repeated, {writer.arguments.named('length', shape[-1])});"]
        more = ["int repeated;"]
        shape = (*shape[:-1], ceil_div(shape[-1], WARP * lanes) * WARP * lanes)
    size = math.prod(shape)
    writer.arguments.named("last", (size - 1) // lanes * lanes)
    body = _element(writer, writer.locate(range(len(shape)), shape, *then), writer.fetching, more)
    source = writer.source({"THREADS": THREADS, "PACKS": packs}, body, "map.cuh")
    return Generated(source, ceil_div(size, THREADS * packs * lanes), THREADS, writer.arguments)


def _is_joined(kernel: Kernel, axis: int) -> bool:
    """Whether pieces are joined along so short an axis that a thread can take all of it.

    Each lane then computes only its own piece.
    """
    steps = [x.at.strides for x in kernel.code if x.op is GUARD and x.at]
    is_cut = any(strides[axis] == sum(map(abs, strides)) == 1 for strides in steps)
    return is_cut and kernel.shape[axis] <= MAX_JOINED and work(kernel.code) <= MAX_UNROLLED_WORK


def _joined_axis_last(kernel: Kernel) -> Kernel:
    axes = list(range(len(kernel.shape)))
    joined = [axis for axis in axes if _is_joined(kernel, axis)]
    if not joined:
        return kernel
    axes.append(axes.pop(joined[-1]))
    code = [
        x._replace(at=x.at._replace(strides=tuple([x.at.strides[k] for k in axes]))) if x.at else x
        for x in kernel.code
    ]
    return kernel._replace(shape=tuple([kernel.shape[k] for k in axes]), code=tuple(code))


def _packing(kernel: Kernel, copies: int, wanted: int) -> Packing:
    code, extent = kernel.code, kernel.shape[-1]
    if _is_joined(kernel, -1):
        return Packing(kernel, extent)
    if extent <= 4:  # What is constant along so short an axis is computed once for all of it.
        packing = Packing(kernel, extent)
        if work(x for x, varies in zip(code, packing.varies, strict=True) if not varies) >= 8:
            return packing
    moving = {
        k: x.dtype.itemsize for k, x in enumerate(code) if x.slot >= 0 and x.at and x.at.strides[-1]
    }
    widest = max(moving.values(), default=PACK_BYTES)
    lanes = most = min(PACK_BYTES // widest, power_of_two(max(2, copies), down=True))
    while len(kernel.shape) > 1 and extent % lanes:
        lanes //= 2
    packing = Packing(kernel, lanes)
    # Neighbouring threads that each walk a pack element by element would waste the cache's width.
    walked = [size for k, size in moving.items() if k not in packing.whole]
    if walked:
        lanes = max(1, min(lanes, 4 // max(walked)))
    if lanes < most and (lanes == 1 or lanes * widest < 4):
        spread = min(max(wanted, 2), MAX_SPREAD, power_of_two(copies, down=True))
        # The padding that ends each row is computed for nothing.
        while spread > 1 and (extent < WARP * spread or -extent % (WARP * spread) > extent // 8):
            spread //= 2
        if spread > 1:
            return Packing(kernel, spread, spread=True)
    return Packing(kernel, lanes)


def _element(
    writer: Writer, locate: list[str], loads: Collection[int], more: list[str]
) -> list[str]:
    everything = range(len(writer.code))
    computed = [
        k for k in everything if k not in writer.fetching and writer.code[k].op not in SINKS
    ]
    members = [
        *writer.declare(everything, range(len(writer.kernel.shape))),
        *more,
        *locate,
        *function("void load(const Params& p)", writer.statements(sorted(loads))),
        *function("void compute(const Params& p)", writer.statements(computed)),
        *function("void store(const Params& p)", writer.statements(writer.numbers(*SINKS))),
    ]
    return block("struct Element", members, ";")


def _turned_loads(kernel: Kernel) -> tuple[int, list[int]] | None:
    """Return an axis other than the fastest along which loads are nearly contiguous, and those."""
    shape, found, nbytes = kernel.shape, dict[int, list[int]](), 0
    for k, x in enumerate(kernel.code):
        if x.op is not LOAD or x.at is None or x.extent or shape[-1] <= 4:
            continue
        step, axis = min(
            [(abs(s), axis) for axis, s in enumerate(x.at.strides) if s], default=(0, 0)
        )
        is_turned = (
            step <= 2 and step < abs(x.at.strides[-1]) and shape[axis] * shape[-1] >= TILE // 2
        )
        if is_turned and (nbytes := nbytes + max(4, x.dtype.itemsize)) <= MAX_TURNED_BYTES:
            found.setdefault(axis, []).append(k)
    return max(found.items(), key=lambda item: len(item[1]), default=None)


def _transposing(kernel: Kernel, down: int, turned: list[int]) -> Generated:
    shape, across = list(kernel.shape), len(kernel.shape) - 1
    side = math.isqrt(TILE)
    width = min(power_of_two(shape[across]), TILE // min(side, power_of_two(shape[down])))
    height = TILE // width
    tiles.validate((height, width))
    writer = Writer(kernel, Packing(kernel, 1))
    for name, value in {
        "rows": shape[down],
        "columns": shape[across],
        "height_bits": height.bit_length() - 1,
        "width_bits": width.bit_length() - 1,
    }.items():
        writer.arguments.named(name, value)
    shape[down], shape[across] = ceil_div(shape[down], height), ceil_div(shape[across], width)
    turned.sort(key=lambda k: -kernel.code[k].dtype.itemsize)
    guards = sorted({guard for k in turned for guard in kernel.code[k].args})
    values = ", ".join(f"v{k}" for k in turned)
    more = [
        *block("struct Turned", [f"{c_type(kernel.code[k].dtype)} v{k};" for k in turned], ";"),
        *function(
            "Turned load_turned(const Params& p)",
            [*writer.statements(guards + turned), f"return {{{values}}};"],
        ),
        *function("void take(const Turned& from)", [f"v{k} = from.v{k};" for k in turned]),
    ]
    locate = writer.locate(range(len(shape)), shape)
    body = _element(writer, locate, writer.fetching.difference(turned), more)
    constants: dict[str, int | str] = {
        "THREADS": THREADS,
        "TILE": TILE,
        "DOWN": f"i{down}",
        "ACROSS": f"i{across}",
    }
    source = writer.source(constants, body, "transposing_map.cuh")
    return Generated(source, math.prod(shape), THREADS, writer.arguments)
