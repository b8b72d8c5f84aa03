"""The third pass of planning: turn a group of roots into the straight-line code of one kernel."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from functools import reduce

from tenferro_xp._core.catalog.elementwise import (
    ADD,
    COPY,
    LOGICAL_AND,
    LOGICAL_NOT,
    MULTIPLY,
    WHERE,
)
from tenferro_xp._core.catalog.indexing import ARANGE, GATHER, OVERLAY, WRITES
from tenferro_xp._core.catalog.reductions import STEPS
from tenferro_xp._core.dtypes import BOOL, INT64, DType, to_real
from tenferro_xp._core.form import Form
from tenferro_xp._core.kernel import (
    CONSTANT,
    GUARD,
    LOAD,
    LOOKUP,
    POSITION,
    SCALAR,
    STORE,
    WRAP,
    Affine,
    Instruction,
    Kernel,
)
from tenferro_xp._core.layout import ceil_div, reach
from tenferro_xp._core.op import Family, Op
from tenferro_xp._graph.access import Access, Box, align
from tenferro_xp._graph.inline import Operand, Root, Term
from tenferro_xp._graph.space import Space
from tenferro_xp._graph.trace import Graph

MIN_UNBOXED_SHARE = 0.75


class Lowering:
    """``spans`` gives the bytes of each node that are known to exist, ``shifts`` those skipped."""

    def __init__(
        self, graph: Graph, space: Space, spans: dict[int, tuple[int, int]], shifts: dict[int, int]
    ) -> None:
        self.graph, self.space, self.spans, self.shifts = graph, space, spans, shifts
        self.code: list[Instruction] = []
        self.operations: dict[int, str] = {}  # The name of each node that is computed.
        self._numbers: dict[Instruction, int] = {}
        self._results: dict[tuple[int, Affine], int] = {}
        self._farthest = 0  # The largest distance that an index array can add.

    def kernel(self, roots: Sequence[Root], outputs: Collection[int]) -> Kernel:
        for root in roots:
            self._root = root
            self._values: dict[Term, int] = {}
            for term in reversed(self._root.terms):
                self._values[term] = (
                    self._load(term) if term.operands is None else self._compute(term)
                )
            for top, place in zip(self._root.tops, self._root.writes, strict=True):
                at = self.space.embed(*place)
                value = self._results[top.slot, at] = self._values[top]
                if top.slot in outputs and self.graph.forms[top.slot].op not in WRITES:
                    self._emit(STORE, top.dtype, value, at=at, slot=top.slot)
        space, code = _merge_axes(self.space, _without_dead_code(self.code))
        largest = [
            abs(x.at.offset) + x.extent + reach(space.shape, list(map(abs, x.at.strides)), 0)[1]
            for x in code
            if x.at
        ]
        bound = max(math.prod(space.shape), max(largest) + self._farthest)
        return Kernel(_name(list(self.operations.values())), *space, tuple(code), bound)

    def _emit(
        self,
        op: Op,
        dtype: DType,
        *args: int,
        at: Affine | None = None,
        slot: int = -1,
        extent: int = 0,
    ) -> int:
        instruction = Instruction(op, dtype, args, at, slot, extent)
        number = self._numbers.setdefault(instruction, len(self.code))
        if number == len(self.code):
            self.code.append(instruction)
        return number

    def _cast(self, value: int, dtype: DType) -> int:
        return value if self.code[value].dtype == dtype else self._emit(COPY, dtype, value)

    def _at(self, access: Access, slot: int = -1, itemsize: int = 1) -> Affine:
        offset = access.offset - self.shifts.get(slot, 0) // itemsize
        return self.space.embed(self._root.shape, access.strides, offset)

    def _guards(self, box: Box, within: Box | None = None) -> list[int]:
        """Return tests that, inside ``within``, hold just at the points of ``box``."""
        shape, guards = self._root.shape, []
        for axis, (start, stop) in enumerate(box):
            if (start, stop) != (within[axis] if within else (0, shape[axis])):
                at = self.space.embed(
                    shape, tuple([int(k == axis) for k in range(len(box))]), -start
                )
                guards.append(self._emit(GUARD, BOOL, at=at, extent=stop - start))
        return guards

    def _load(self, term: Term) -> int:
        if (result := self._results.get((term.slot, self._at(term.access)))) is not None:
            return result
        access, size, shape = term.access, term.dtype.itemsize, self._root.shape
        low, high = reach(shape, access.strides, access.offset)
        first, end = self.spans[term.slot]
        first, end = ceil_div(first, size), end // size
        # Outside its box the value goes unused. If that is only a rim, a load need only stay in
        # bounds: then those of one address are one load, whatever their boxes.
        if access.points < MIN_UNBOXED_SHARE * math.prod(shape):
            guards = self._guards(access.box)
        elif low < first or high >= end:
            at = self.space.embed(shape, access.strides, access.offset - first)
            guards = [self._emit(GUARD, BOOL, at=at, extent=end - first)]
        else:
            guards = []
        at = self._at(access, term.slot, size)
        return self._emit(LOAD, term.dtype, *guards, at=at, slot=term.slot)

    def _operand(self, operand: Operand, dtype: DType) -> int:
        if operand.term is None:
            return self._emit(SCALAR, dtype, slot=operand.slot)
        value = self._values[operand.term]
        if operand.part:
            value = self._emit(operand.part, to_real(operand.term.dtype), value)
        return self._cast(value, dtype)

    def _compute(self, term: Term) -> int:
        form, operands = self.graph.forms[term.slot], term.operands or []
        op, dtype = form.op, form.dtypes[-1]
        self.operations[term.slot] = op.name
        if op is GATHER or op in WRITES:
            return self._indexed(form, term, operands)
        if op is OVERLAY:
            return self._overlay(term, operands, dtype)
        types = form.dtypes[:1] * len(operands) if op.family is Family.REDUCTION else form.dtypes
        args = list(map(self._operand, operands, types))
        value = args[0]
        if op is ARANGE:
            position = self._cast(self._emit(POSITION, INT64, at=self._at(term.access)), dtype)
            value = self._emit(ADD, dtype, args[0], self._emit(MULTIPLY, dtype, position, args[1]))
        elif op.family is Family.REDUCTION and len(args) > 1:
            value = reduce(lambda a, b: self._emit(STEPS[op], dtype, a, b), args)
        elif op.family is Family.REDUCTION and op not in STEPS:
            at = self.space.embed(self._root.shape, form.params[1], 0)
            value = self._emit(op, dtype, value, self._emit(POSITION, INT64, at=at))
        elif op is not COPY:
            value = self._emit(op, dtype, *args)
        return self._cast(value, form.result.dtype)

    def _overlay(self, term: Term, pieces: list[Operand], dtype: DType) -> int:
        def inside(piece: Operand) -> int:
            assert piece.access is not None
            guards = self._guards(piece.access.box, term.access.box)
            return reduce(lambda a, b: self._emit(LOGICAL_AND, BOOL, a, b), guards)

        def choose(values: list[int]) -> int:
            chosen = values[0]
            for value, piece in zip(values[1:], pieces[1:], strict=True):
                chosen = self._emit(WHERE, self.code[value].dtype, inside(piece), value, chosen)
            return chosen

        values = [self._operand(piece, dtype) for piece in pieces]
        slot, first = pieces[0].slot, self.code[values[0]]
        is_base = len(pieces) == 2 and pieces[0].access and pieces[0].access.box == term.access.box
        if is_base and first.op is LOAD and [x[0] for x in self._root.reads].count(first.slot) == 1:
            # What a write hides, and nothing else needs, is not read.
            shows = self._emit(LOGICAL_NOT, BOOL, inside(pieces[1]))
            values[0] = self._emit(
                LOAD, dtype, *first.args, shows, at=first.at, slot=first.slot, extent=first.extent
            )
        loaded = all((self.code[k].op, self.code[k].slot) == (LOAD, slot) for k in values)
        direct = loaded and all(x.slot == slot and x.term and not x.term.operands for x in pieces)
        aligned = align([x.access for x in pieces if x.access]) if direct else None
        distances = [x.offset - aligned[0].offset for x in aligned] if aligned else []
        if not (aligned and any(distances)):
            return choose(values)
        # Pieces of one buffer, as `roll` has them, take one load from a chosen place.
        self._farthest = max(self._farthest, *map(abs, distances))
        distance = choose(list(map(self._constant, distances)))
        guards, at = self._guards(term.access.box), self._at(aligned[0], slot, dtype.itemsize)
        return self._emit(
            LOAD, dtype, distance, *guards, at=at, slot=slot, extent=math.gcd(*distances)
        )

    def _indexed(self, form: Form, term: Term, operands: list[Operand]) -> int:
        """Lower a gather or a write."""
        (slot, access, _, _), dtype = operands[0], form.dtypes[0]
        assert access is not None
        at, moves = self._at(access, slot, dtype.itemsize), []
        for operand, (extent, stride) in zip(operands[::-1], form.params[::-1], strict=False):
            index = self._operand(operand, INT64)
            index = self._emit(WRAP, INT64, index, self._constant(extent))
            moves.append(self._emit(MULTIPLY, INT64, index, self._constant(stride)))
        self._farthest = max(self._farthest, sum(n * max(1, abs(step)) for n, step in form.params))
        distance = [reduce(lambda a, b: self._emit(ADD, INT64, a, b), moves)] if moves else []
        if form.op is GATHER:
            guards, unit = (
                self._guards(access.box),
                math.gcd(*[step for _, step in form.params]) or 1,
            )
            return self._emit(LOOKUP, dtype, *distance, *guards, at=at, slot=slot, extent=unit)
        value = self._operand(operands[1], dtype)
        return self._emit(form.op if distance else STORE, dtype, value, *distance, at=at, slot=slot)

    def _constant(self, value: int) -> int:
        # Equal constants stay apart, so that the code is the same whether or not they are equal.
        self.code.append(Instruction(CONSTANT, INT64, extent=value))
        return len(self.code) - 1


def _without_dead_code(code: list[Instruction]) -> list[Instruction]:
    live: set[int] = set()
    for number in reversed(range(len(code))):
        if number in live or code[number].op is STORE or code[number].op in WRITES:
            live.update((number, *code[number].args))
    if len(live) == len(code):
        return code
    numbers = {old: new for new, old in enumerate(sorted(live))}
    return [code[k]._replace(args=tuple([numbers[arg] for arg in code[k].args])) for k in numbers]


def _merge_axes(space: Space, code: list[Instruction]) -> tuple[Space, list[Instruction]]:
    """Join neighbouring axes wherever every index function steps over them as over one."""
    functions = {x.at.strides for x in code if x.at}
    shape, reduced = space
    extents: list[int] = []
    axes: list[int] = []  # The fastest axis of each run.
    for axis, extent in enumerate(shape):
        if (
            axis
            and reduced[axis - 1] == reduced[axis]
            and all(strides[axis - 1] == strides[axis] * extent for strides in functions)
        ):
            extents[-1], axes[-1] = extents[-1] * extent, axis
        else:
            extents.append(extent)
            axes.append(axis)
    # A single point is given one contiguous axis, which lets it use the kernels of other sizes.
    merged = {strides: tuple([strides[k] for k in axes]) or (1,) for strides in functions}
    code = [x._replace(at=Affine(merged[x.at.strides], x.at.offset)) if x.at else x for x in code]
    return Space(tuple(extents) or (1,), tuple([reduced[k] for k in axes]) or (False,)), code


def _name(operations: list[str]) -> str:
    names = list(dict.fromkeys(operations))
    return "+".join(names if len(names) <= 6 else [*names[:3], "...", *names[-2:]])
