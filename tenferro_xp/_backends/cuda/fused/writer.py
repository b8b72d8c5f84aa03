"""CUDA statements for the planner's instructions, a pack of lanes at a time."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from tenferro_xp._backends.cuda.descriptors.descriptor import c_type
from tenferro_xp._backends.cuda.descriptors.expression import expression
from tenferro_xp._backends.cuda.fused.arguments import Arguments
from tenferro_xp._backends.cuda.fused.packing import WARP, Packing
from tenferro_xp._core.catalog.indexing import WRITE, WRITES
from tenferro_xp._core.kernel import (
    CONSTANT,
    GUARD,
    LOAD,
    LOOKUP,
    POSITION,
    SCALAR,
    STORE,
    WRAP,
    Instruction,
    Kernel,
)
from tenferro_xp._core.layout import ceil_div
from tenferro_xp._core.op import Family

SINKS = (STORE, *WRITES)
# Past this many index functions, equal strides are passed once. Below, that only adds variants.
MAX_UNSHARED_STRIDES = 4


class Generated(NamedTuple):
    source: str
    blocks: int
    threads: int
    arguments: Arguments


def work(code: Iterable[Instruction]) -> int:
    """Return roughly how many machine instructions one element compiles to."""
    return sum(
        x.op.cost
        * (4 if x.dtype.kind == "c" else 2 if x.dtype.itemsize == 8 and x.op.cost > 1 else 1)
        for x in code
        if x.op is not SCALAR and x.op is not CONSTANT
    )


def loaded_bytes(code: Iterable[Instruction]) -> int:
    """Return the bytes that one element has in flight from memory: shifted loads share theirs."""
    loads = [x for x in code if (x.op is LOAD and x.at and any(x.at.strides)) or x.op is LOOKUP]
    return sum({x.slot: x.dtype.itemsize for x in loads}.values())


def loaded_registers(code: Iterable[Instruction]) -> int:
    return sum(ceil_div(x.dtype.itemsize, 4) for x in code if x.op is LOAD or x.op is LOOKUP)


def fetching(code: Sequence[Instruction]) -> set[int]:
    """Return the loads whose addresses depend on no memory, with all that leads to them."""
    found: set[int] = set()
    for number in reversed(range(len(code))):
        if number in found or code[number].op is LOAD:
            found.update((number, *code[number].args))
    return found


class Writer:
    """Writes the structs of one kernel. A value is a member only if several functions use it."""

    def __init__(self, kernel: Kernel, packing: Packing) -> None:
        self.kernel, self.code, self.packing = kernel, kernel.code, packing
        self.arguments = Arguments(kernel.reach)
        self.headers: set[str] = set()
        self.fetching = fetching(self.code)
        self.members = {*self.fetching, *self.numbers(LOOKUP)}
        self.members.update(k for x in self.code if x.op in SINKS for k in x.args)
        # What to put before the values and the coordinates that belong to another struct.
        self.outer_values: Collection[int] = ()
        self.outer_axes: Collection[int] = ()
        self.custom: Callable[[int], str] = str  # The expression of a reduction or a scan.
        self._shares_strides = sum(x.at is not None for x in self.code) > MAX_UNSHARED_STRIDES

    def numbers(self, *ops: object) -> list[int]:
        return [k for k, x in enumerate(self.code) if x.op in ops]

    def value(self, number: int) -> str:
        x = self.code[number]
        if x.op is SCALAR:
            return self.arguments.scalar(x.slot, x.dtype)
        if x.op is CONSTANT:
            return f"i64({self.arguments.number('constant', number, x.extent)})"
        name = f"row.v{number}" if number in self.outer_values else f"v{number}"
        return f"{name}[lane]" if self.packing.varies[number] and number in self.members else name

    def declare(self, numbers: Iterable[int], axes: Iterable[int]) -> list[str]:
        lines = [f"Index i{axis};" for axis in axes]
        for k in numbers:
            if k in self.members and self.code[k].op not in (SCALAR, CONSTANT):
                lines.append(
                    f"{c_type(self.code[k].dtype)} v{k}{'[LANES]' * self.packing.varies[k]};"
                )
        return lines

    def locate(self, axes: Sequence[int], extents: Sequence[int], *then: str) -> list[str]:
        """Return the function that sets the coordinates from a flat index."""
        lines = [
            f"i{axis} = peel(index, {self.arguments.divisor(f'extent{axis}', extents[axis])});"
            for axis in reversed(axes[1:])
        ]
        lines += [f"i{axis} = index;" for axis in axes[:1]]
        return function("void locate(const Params& p, Index index)", [*lines, *then])

    def statements(self, numbers: Iterable[int], after: Sequence[str] = ()) -> list[str]:
        """Return code for some instructions, in order. ``after`` runs last in each lane."""
        lines: list[str] = []
        per_lane: list[str] = []
        for k in numbers:
            x = self.code[k]
            if x.op is SCALAR or x.op is CONSTANT:
                continue
            if k in self.packing.whole:
                lines.append(self._whole_pack(k))
            elif x.op in SINKS:
                (per_lane if self.packing.varies[k] else lines).append(self._store(k))
            else:
                kind = "" if k in self.members else f"const {c_type(x.dtype)} "
                statement = f"{kind}{self.value(k)} = {self._expression(k)};"
                (per_lane if self.packing.varies[k] else lines).append(statement)
        per_lane += after
        return [*lines, *block("EACH_LANE", per_lane)] if per_lane else lines

    def if_present(self, statement: str) -> str:
        if self.packing.spread:
            return f"if (lane * {WARP} >= repeated) {statement}"
        return f"if (lane < {self._lanes()}) {statement}" if self.packing.ragged else statement

    def _lanes(self) -> str:
        length = self.arguments.number("length", None, self.kernel.shape[-1])
        return f"smaller(LANES, {length} - i{len(self.kernel.shape) - 1})"

    def _expression(self, number: int) -> str:
        x = self.code[number]
        args = list(map(self.value, x.args))
        if x.op is LOAD or x.op is LOOKUP:
            tests = args[bool(x.extent) :]
            if self.packing.ragged and self.packing.varies[number]:
                tests.append(f"lane < {self._lanes()}")
            read = f"load_one{self._address(number)}"
            return f"{' && '.join(tests)} ? {read} : {c_type(x.dtype)}()" if tests else read
        if x.op is GUARD:
            return self._guard(number)
        if x.op is POSITION:
            return f"{self._offset(number)} + {self._steps(number)}"
        if x.op is WRAP:
            return f"wrap({', '.join(args)})"
        if x.op.family in (Family.REDUCTION, Family.SCAN):
            return self.custom(number)
        text, headers = expression(x.op, [self.code[k].dtype for k in x.args], x.dtype, args)
        self.headers |= headers
        return text

    def _guard(self, number: int) -> str:
        _, _, _, at, _, extent = self.code[number]
        is_lane = at and at.strides[-1] == 1 and not any(at.strides[:-1])
        if at and is_lane and self.packing.spans_axis and self.packing.varies[number]:
            return f"lane >= {-at.offset} && lane < {extent - at.offset}"  # The compiler decides.
        width = self.arguments.number("width", number, extent)
        return f"within({self._offset(number)} + {self._steps(number)}, {width})"

    def _whole_pack(self, number: int) -> str:
        x, address = self.code[number], self._address(number)
        if x.op is not STORE:
            guards = " && ".join(map(self.value, x.args[bool(x.extent) :]))
            return f"load_pack(v{number}, {address}{', ' * bool(guards)}{guards});"
        lanes = f", {self._lanes()}" if self.packing.ragged else ""
        fill = f"{c_type(x.dtype)} pack[LANES]; EACH_LANE pack[lane] = {self.value(x.args[0])};"
        return f"{{ {fill} store_pack({address}, pack{lanes}); }}"

    def _store(self, number: int) -> str:
        x = self.code[number]
        address, value = self._address(number), self.value(x.args[0])
        plain = x.op is STORE or x.op is WRITE
        statement = f"*{address} = {value};" if plain else f"{x.op.name}({address}, {value});"
        return self.if_present(statement) if self.packing.varies[number] else statement

    def _address(self, number: int) -> str:
        x = self.code[number]
        index = self._steps(number, address=True)
        if x.extent or x.op in WRITES:
            index += f" + Index({self.value(x.args[x.op in WRITES])})"
        # Added last, a lane is an immediate offset in the instruction.
        lane = self._lane(number) if x.at and x.at.strides[-1] == 1 else ""
        pointer = self.arguments.pointer(x.slot, x.dtype)
        return f"({pointer} + ({self._offset(number)} + ({index})){lane})"

    def _offset(self, number: int) -> str:
        at = self.code[number].at
        assert at is not None
        return self.arguments.number("offset", number, at.offset)

    def _lane(self, number: int) -> str:
        if not self.packing.varies[number] or number in self.packing.whole:
            return ""
        return f" + lane * {WARP}" if self.packing.spread else " + lane"

    def _steps(self, number: int, address: bool = False) -> str:
        at = self.code[number].at
        assert at is not None
        terms, last = [], len(at.strides) - 1
        for axis, stride in enumerate(at.strides):
            coordinate = f"row.i{axis}" if axis in self.outer_axes else f"i{axis}"
            if axis == last and (stride != 1 or not address) and self._lane(number):
                coordinate = f"({coordinate}{self._lane(number)})"
            if axis == last and stride == 1:
                terms.append(coordinate)
            elif stride:
                owner = at.strides if self._shares_strides else number
                terms.append(
                    f"{coordinate} * {self.arguments.number('stride', (owner, axis), stride)}"
                )
        return " + ".join(terms) or "0"

    def source(
        self, constants: Mapping[str, int | str], body: Sequence[str], skeleton: str, *support: str
    ) -> str:
        lines = [f"typedef {'int' if self.arguments.index_bits == 32 else 'long long'} Index;"]
        lines += [
            f"#define {name} {value}"
            if isinstance(value, str)
            else f"constexpr int {name} = {value:d};"
            for name, value in {"LANES": self.packing.lanes, **constants}.items()
        ]
        lines += [f'#include "{name}"' for name in ("fused.cuh", *sorted(self.headers), *support)]
        return "\n".join(
            [*lines, "", self.arguments.declaration(), "", *body, "", f'#include "{skeleton}"', ""]
        )


def block(head: str, lines: Iterable[str], end: str = "") -> list[str]:
    return [f"{head} {{", *["  " + line for line in lines], "}" + end]


def function(signature: str, lines: Iterable[str], template: str = "") -> list[str]:
    return block(f"{template}DEVICE {signature}", lines)
