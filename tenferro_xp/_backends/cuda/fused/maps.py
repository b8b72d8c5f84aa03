"""Kernels without a reduction."""

import math

from tenferro_xp._backends.cuda import tiles
from tenferro_xp._backends.cuda.descriptors.descriptor import c_type
from tenferro_xp._backends.cuda.fused.order import SMALL, power_of_two
from tenferro_xp._backends.cuda.fused.writer import (
    PACK_BYTES,
    SINKS,
    Generated,
    Packing,
    Writer,
    block,
    function,
    loaded_bytes,
    work,
)
from tenferro_xp._core.kernel import GUARD, LOAD, Kernel

THREADS = 256
BYTES_IN_FLIGHT = 32  # For each thread: about what hides the latency of memory.
MAX_PACKS = 4
# Of machine instructions in a kernel, past which copies of the body cost more to compile than they gain.
MAX_UNROLLED_WORK = 600
TILE = 1024
MAX_TURNED_BYTES = 32  # Of one element, so that a tile fits in static shared memory.


def generate(kernel: Kernel) -> Generated:
    size = math.prod(kernel.shape)
    # Small work is bound by its launch, so one variant serves every alignment.
    if size > SMALL and (turned := _turned_loads(kernel)):
        return _transposing(kernel, *turned)
    packing, packs = Packing(kernel, 1), 1
    if size > SMALL:
        copies = max(1, MAX_UNROLLED_WORK // work(kernel.code))
        packing = _packing(kernel, copies)
        wanted = BYTES_IN_FLIGHT // (max(loaded_bytes(kernel.code), 1) * packing.lanes)
        packs = power_of_two(max(1, min(wanted, copies // packing.lanes, MAX_PACKS)), down=True)
    writer = Writer(kernel, packing)
    writer.arguments.named("last", (size - 1) // packing.lanes * packing.lanes)
    body = _element(writer, kernel.shape, writer.numbers(LOAD, GUARD), [])
    source = writer.source({"THREADS": THREADS, "PACKS": packs}, body, "map.cuh")
    return Generated(
        source, -(-size // (THREADS * packs * packing.lanes)), THREADS, writer.arguments
    )


def _packing(kernel: Kernel, copies: int) -> Packing:
    code, extent = kernel.code, kernel.shape[-1]
    if extent <= 4:  # What is constant along so short an axis is computed once for all of it.
        packing = Packing(kernel, extent)
        if work(x for x, varies in zip(code, packing.varies, strict=True) if not varies) >= 8:
            return packing
    accesses = [k for k, x in enumerate(code) if x.at and x.slot >= 0]
    widest = max(
        (code[k].dtype.itemsize for k in accesses if (at := code[k].at) and at.strides[-1]),
        default=PACK_BYTES,
    )
    lanes = min(PACK_BYTES // widest, power_of_two(max(2, copies), down=True))
    while len(kernel.shape) > 1 and extent % lanes:
        lanes //= 2
    packing = Packing(kernel, lanes)
    # Neighbouring threads that each walk a pack element by element would waste the cache's width.
    walked = [
        code[k].dtype.itemsize
        for k in accesses
        if packing.varies[k] and k not in packing.whole and (at := code[k].at) and at.strides[-1]
    ]
    return Packing(kernel, max(1, min(lanes, 4 // max(walked)))) if walked else packing


def _element(
    writer: Writer, extents: tuple[int, ...], loads: list[int], more: list[str]
) -> list[str]:
    everything, axes = range(len(writer.code)), range(len(extents))
    computed = [k for k, x in enumerate(writer.code) if x.op not in (LOAD, GUARD, *SINKS)]
    members = [
        *writer.declare(everything, axes),
        *writer.locate(axes, extents),
        *function("void load(const Params& p)", writer.statements(loads)),
        *function("void compute(const Params& p)", writer.statements(computed)),
        *function("void store(const Params& p)", writer.statements(writer.numbers(*SINKS))),
        *more,
    ]
    return block("struct Element", members, ";")


def _turned_loads(kernel: Kernel) -> tuple[int, list[int]] | None:
    """Return an axis other than the fastest along which loads are nearly contiguous, and those."""
    shape, found, nbytes = kernel.shape, dict[int, list[int]](), 0
    for k, x in enumerate(kernel.code):
        if x.op is not LOAD or x.at is None or shape[-1] <= 4:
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
    shape[down], shape[across] = -(-shape[down] // height), -(-shape[across] // width)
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
    loads = [k for k in writer.numbers(LOAD, GUARD) if k not in turned]
    constants: dict[str, int | str] = {
        "THREADS": THREADS,
        "TILE": TILE,
        "DOWN": f"i{down}",
        "ACROSS": f"i{across}",
    }
    source = writer.source(
        constants, _element(writer, tuple(shape), loads, more), "transposing_map.cuh"
    )
    return Generated(source, math.prod(shape), THREADS, writer.arguments)
