"""The passes that a kernel with reductions makes over each row, and their source."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from tenferro_xp._backends.cuda.descriptors import describe
from tenferro_xp._backends.cuda.descriptors.descriptor import LaunchKind, c_type
from tenferro_xp._backends.cuda.descriptors.expression import expression
from tenferro_xp._backends.cuda.fused.writer import (
    Writer,
    block,
    function,
)
from tenferro_xp._core.catalog.elementwise import GREATER, ISNAN, LESS
from tenferro_xp._core.catalog.reductions import ARGMAX, SCANS, STEPS
from tenferro_xp._core.dtypes import BOOL, DType
from tenferro_xp._core.kernel import STORE, Kernel
from tenferro_xp._core.op import Family, Op


class Sweeps:
    """When each instruction can run, and whether it is the same all along a row."""

    def __init__(self, kernel: Kernel) -> None:
        self.code = kernel.code
        self.ready: list[int] = []  # After how many sweeps.
        self.of_row: set[int] = set()
        self.reductions: list[int] = []
        self.stores: list[int] = []  # Those of elements, which all wait for the last sweep.
        for k, x in enumerate(kernel.code):
            is_reduction = x.op.family in (Family.REDUCTION, Family.SCAN)
            self.ready.append(max([self.ready[arg] for arg in x.args], default=0) + is_reduction)
            moves = x.at and any(s and r for s, r in zip(x.at.strides, kernel.reduced, strict=True))
            is_constant = not moves and self.of_row.issuperset(x.args)
            if (is_reduction or is_constant) and x.op not in SCANS:
                self.of_row.add(k)
            elif x.op is STORE:
                self.stores.append(k)
            if is_reduction:
                self.reductions.append(k)
        self.count = max(
            [self.ready[k] for k in self.reductions] + [self.ready[k] + 1 for k in self.stores]
        )

    def reduced_in(self, sweep: int) -> list[int]:
        return [k for k in self.reductions if self.ready[k] == sweep + 1]

    def needed_in(self, sweep: int) -> list[int]:
        """Return the instructions that a sweep runs for each element, if it starts from memory."""
        ends = self.reduced_in(sweep) + (self.stores if sweep == self.count - 1 else [])
        needed = {arg for k in ends for arg in self.code[k].args}
        for k in reversed(range(len(self.code))):
            if k in needed and k not in self.of_row:
                needed.update(self.code[k].args)
        return sorted(needed - self.of_row)


def structs(writer: Writer, sweeps: Sweeps, resident: bool) -> list[str]:
    lines: list[str] = []
    writer.members |= sweeps.of_row
    stages = [sweeps.needed_in(sweep) for sweep in range(sweeps.count)]
    if resident:  # Each value is loaded or computed only once.
        done: set[int] = set()
        for sweep, stage in enumerate(stages):
            writer.members |= done.intersection(stage)
            stages[sweep] = [k for k in stage if k not in done]
            done.update(stage)
    loads = [[k for k in stage if k in writer.fetching] for stage in stages]
    for k in sweeps.reductions:
        lines += _reducer(writer, k)
    lines.append("template <int> struct Sweep;")
    for sweep in range(sweeps.count):
        reducers = ", ".join(_accumulator(writer, k) for k in sweeps.reduced_in(sweep))
        lines.append(f"template <> struct Sweep<{sweep}> {{ typedef Totals<{reducers}> Sums; }};")
    return [*lines, *_row(writer, sweeps), *_element(writer, sweeps, loads, stages)]


def _accumulator(writer: Writer, number: int) -> str:
    return f"{'Scan' if writer.code[number].op in SCANS else 'Accumulator'}<Reducer{number}>"


def _reducer(writer: Writer, number: int) -> list[str]:
    x, kernel = writer.code[number], writer.kernel
    name, op, dtype = f"Reducer{number}", x.op, writer.code[x.args[0]].dtype

    def apply(step: Op, result: DType, *operands: str) -> str:
        text, headers = expression(step, [dtype] * len(operands), result, operands)
        writer.headers |= headers
        return text

    ctype = c_type(dtype)
    start = str(describe(op, LaunchKind.SCAN if op in SCANS else LaunchKind.REDUCTION).code).format(
        T=ctype
    )
    if len(x.args) == 1:
        value, step, more = ctype, apply(STEPS[SCANS.get(op, op)], dtype, "a", "b"), []
    else:
        value, start, step = (
            f"Found<{ctype}>",
            f"{{{start}, extreme<Index, true>()}}",
            f"better<{name}>(a, b)",
        )
        beats = apply(GREATER if op is ARGMAX else LESS, BOOL, "a", "b")
        at = writer.code[x.args[1]].at
        steps = (
            [s for s, reduced in zip(at.strides, kernel.reduced, strict=True) if reduced]
            if at
            else []
        )
        more = [
            f"static constexpr bool IN_ORDER = {steps == sorted(steps, reverse=True):d};",
            f"static DEVICE bool is_nan({ctype} a) {{ return {apply(ISNAN, BOOL, 'a')}; }}",
            f"static DEVICE bool beats({ctype} a, {ctype} b) {{ return {beats}; }}",
        ]
    members = [
        f"typedef {value} Value;",
        *more,
        f"static DEVICE Value start() {{ return {start}; }}",
        f"static DEVICE Value step(Value a, Value b) {{ return {step}; }}",
    ]
    return block(f"struct {name}", members, ";")


def _by_sweep(signature: str, count: int, write: Callable[[int], Iterable[str]]) -> list[str]:
    cases = [line for k in range(count) for line in block(f"if constexpr (SWEEP == {k})", write(k))]
    return function(
        signature, cases, f"template <int SWEEP{', class Sums' * ('Sums' in signature)}> "
    )


def _row(writer: Writer, sweeps: Sweeps) -> list[str]:
    code, kernel = writer.code, writer.kernel
    axes = [axis for axis, reduced in enumerate(kernel.reduced) if not reduced]
    values = sorted(k for k in sweeps.of_row if code[k].op is not STORE)
    stores = sorted(sweeps.of_row.difference(values))
    scans = writer.numbers(*SCANS)

    def result(k: int) -> str:
        lane = "lane" if writer.packing.varies[k] else "0"
        if code[k].op in SCANS:
            return f"row.scan{k}.advance(pack, {lane}, {writer.value(code[k].args[0])})"
        return f"result(total<Reducer{k}>(sums, {lane}))"

    def after(count: int) -> list[str]:
        kept = [f"scan{k} = sums;" for k in scans if sweeps.ready[k] == count]
        return kept + writer.statements(k for k in values if sweeps.ready[k] == count)

    writer.custom = result
    members = [
        *writer.declare(values, axes),
        *[f"{_accumulator(writer, k)} scan{k};" for k in scans],
        *writer.locate(axes, kernel.shape),
        *function("void begin(const Params& p)", after(0)),
        *_by_sweep(
            "void advance(const Params& p, const Sums& sums)", sweeps.count, lambda k: after(k + 1)
        ),
        *function("void store(const Params& p)", writer.statements(stores)),
    ]
    writer.outer_values, writer.outer_axes = sweeps.of_row, axes
    return block("struct Row", members, ";")


def _element(
    writer: Writer, sweeps: Sweeps, loads: list[list[int]], stages: list[list[int]]
) -> list[str]:
    code, kernel = writer.code, writer.kernel
    axes = [axis for axis, reduced in enumerate(kernel.reduced) if reduced]

    def feed(k: int) -> str:
        value, *position = map(writer.value, code[k].args)
        operand = f"{{{value}, Index({position[0]})}}" if position else value
        return writer.if_present(f"feed<Reducer{k}>(sums, pack, lane, {operand});")

    def compute(sweep: int) -> list[str]:
        numbers = [k for k in stages[sweep] if k not in writer.fetching]
        return writer.statements(numbers, list(map(feed, sweeps.reduced_in(sweep))))

    members = [
        *writer.declare([k for k in range(len(code)) if k not in sweeps.of_row], axes),
        *writer.locate(axes, kernel.shape),
        *_by_sweep(
            "void load(const Params& p, const Row& row)",
            len(loads),
            lambda k: writer.statements(loads[k]),
        ),
        *_by_sweep(
            "void compute(const Params& p, Row& row, Sums& sums, int pack)", sweeps.count, compute
        ),
        *function("void store(const Params& p, const Row& row)", writer.statements(sweeps.stores)),
    ]
    return block("struct Element", members, ";")
