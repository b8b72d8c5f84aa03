"""The first pass of planning: choose the roots, which are stored, and inline the rest into them.

It runs from the targets down, so that all the ways in which a node is read are known at its turn.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tenferro_xp._core import dtypes
from tenferro_xp._core.catalog.elementwise import IMAG_PART, REAL_PART
from tenferro_xp._core.catalog.indexing import BUFFER, GATHER, OVERLAY, WRITES
from tenferro_xp._core.dtypes import DType
from tenferro_xp._core.form import Form
from tenferro_xp._core.layout import Layout, Shape, memoize
from tenferro_xp._core.op import Family, Op
from tenferro_xp._graph.access import Access, NotAffine, into_piece, through
from tenferro_xp._graph.costs import WHOLE_PASS, Costs, is_routine, rows_of
from tenferro_xp._graph.trace import Graph

MAX_OPS = 256  # In one kernel: compiling takes about 0.3 ms for each.
MAX_WORDS = 440  # Of 8 bytes, in a kernel's 4 KB of arguments, with room for its geometry.
# The most bytes that pending work, or a kernel that waits to run, may keep alive by itself.
MAX_PENDING_BYTES = 1 << 29


@dataclass(eq=False)
class Term:
    """A node as one root reads it. It is loaded from memory unless ``operands`` is set."""

    slot: int
    access: Access
    dtype: DType
    operands: list[Operand] | None = None


class Operand(NamedTuple):
    slot: int
    access: Access | None = None  # None for a scalar.
    term: Term | None = None  # None too for the buffer that is indexed or written.
    part: Op | None = None  # The real or imaginary part of a complex term is meant.


@dataclass(eq=False)
class Root:
    """A node that is computed whole, over ``shape``."""

    slot: int
    reason: str
    shape: Shape = ()
    reduced: tuple[bool, ...] | None = None
    # Its own terms: one, or one for each place along a short axis that ``shape`` leaves out.
    tops: list[Term] = field(default_factory=list)
    terms: list[Term] = field(default_factory=list)  # Readers before what they read.
    writes: list[tuple[Shape, Shape, int]] = field(
        default_factory=list
    )  # Where each of `tops` goes.
    # (slot, access, dtype) of what it needs in memory; with no access if it may read any element.
    reads: list[tuple[int, Access | None, DType | None]] = field(default_factory=list)
    ops: int = 0
    words: int = 0
    waiting_bytes: int = 0
    fenced: bool = False  # It must not share a kernel with its readers.


class Inliner:
    """``hoarded`` names stored nodes of which a root should not wait for many at once."""

    def __init__(self, graph: Graph, costs: Costs, hoarded: Collection[int] = ()) -> None:
        self.graph, self.costs, self.hoarded = graph, costs, hoarded
        self.roots: dict[int, Root] = {}
        self.left_pending: dict[int, int] = {}  # Held nodes, with the passes that this adds.
        self._needed = dict.fromkeys(range(graph.targets), "asked for")
        self._terms: list[dict[tuple[int, Access, DType], Term]] = [{} for _ in graph.forms]
        for slot in reversed(graph.order):
            self._visit(slot)
        self.roots = dict(reversed(self.roots.items()))

    def _visit(self, slot: int) -> None:
        form, terms = self.graph.forms[slot], self._terms[slot]
        if form.op is not BUFFER and (terms or slot in self._needed):
            reason = self._needed.get(slot) or self._why_store(slot) or self._inline(slot)
            if reason is None:
                return
            self._add_root(slot, reason)
        for (reader, access, dtype), term in terms.items():
            self.roots[reader].terms.append(term)
            self.roots[reader].reads.append((slot, access, dtype))

    def _why_store(self, slot: int) -> str | None:
        form = self.graph.forms[slot]
        if is_routine(form):
            return "a library call"
        if rows_of(form):
            return f"a {form.op.family.name.lower()}"
        reads = [(reader, access) for reader, access, _ in self._terms[slot]]
        if self.graph.held[slot]:
            # The statement that writes a value holds it, and is most often the last to.
            forms, inputs = self.graph.forms, self.graph.inputs
            is_written = all(forms[k].op in WRITES and inputs[k][1] == slot for k, _ in reads)
            passes = WHOLE_PASS if is_written else self.costs.passes_if_left(slot, reads)
            if passes is None:
                return "still held"
            self.left_pending[slot] = passes
        return self.costs.why_store(slot, reads)

    def _inline(self, slot: int) -> str | None:
        """Compute the node wherever it is read, or return why that cannot be."""
        form, terms = self.graph.forms[slot], self._terms[slot]
        try:
            expansions = [_expand(form, access) for _, access, _ in terms]
        except NotAffine:
            return "read through a reshape that strides cannot follow"
        waiting = self._hoarded_bytes(slot)
        for reader, uses in itertools.groupby(sorted(reader for reader, _, _ in terms)):
            root = self.roots[reader]
            added = len(list(uses)) * max(map(len, expansions))
            # A node with no array operands takes no more room than the load that it replaces.
            if self.graph.arrays(slot) and (
                root.ops + added > MAX_OPS or root.words + added * _words(root) > MAX_WORDS
            ):
                return "the kernel is full"
            if waiting and root.waiting_bytes and root.waiting_bytes + waiting > MAX_PENDING_BYTES:
                return _FENCE
        for ((reader, _, _), term), expansion in zip(terms.items(), expansions, strict=True):
            root = self.roots[reader]
            root.words -= _words(root)
            root.waiting_bytes += waiting
            self._attach(root, term, expansion)
        return None

    def _hoarded_bytes(self, slot: int) -> int:
        return sum(x.nbytes for k, x in self.graph.arrays(slot) if k in self.hoarded)

    def _add_root(self, slot: int, reason: str) -> None:
        form = self.graph.forms[slot]
        self.left_pending.pop(slot, None)
        root = self.roots[slot] = Root(slot, reason, fenced=reason is _FENCE)
        if is_routine(form):
            for source, _ in self.graph.arrays(slot) if form.result.size else ():
                self._need(root, source, "read by a library call")
            return
        first, rows = form.operands[0], rows_of(form)
        root.shape = first.shape if first and (rows or form.op in WRITES) else form.result.shape
        root.reduced = form.params[0] if rows else None
        root.waiting_bytes = self._hoarded_bytes(slot)
        accesses = [whole := Access.whole(root.shape)]
        axis = None if rows or form.op in WRITES else self.costs.short_axes.get(root.shape)
        if axis is not None:
            places = [place * whole.strides[axis] for place in range(root.shape[axis])]
            root.shape, strides, box = (
                _without(x, axis) for x in (root.shape, whole.strides, whole.box)
            )
            accesses = [Access(strides, place, box) for place in places]
        for access in accesses:
            root.tops.append(Term(slot, access, form.result.dtype))
            root.writes.append((root.shape, access.strides, access.offset))
            self._attach(root, root.tops[-1], _expand(form, access))
        if rows:
            root.writes = [((form.result.size,), (1,), 0)]
        root.words += (1 + len(accesses)) * _words(root)

    def _attach(self, root: Root, term: Term, expansion: list[tuple[int, Access | None]]) -> None:
        form, inputs = self.graph.forms[term.slot], self.graph.inputs[term.slot]
        root.terms.append(term)
        root.ops += max(1, len(expansion) - 1)
        term.operands = []
        for position, access in expansion:
            source, layout = inputs[position], form.operands[position]
            if form.op is OVERLAY and access and access.box != term.access.box:
                root.words += 3 * sum(map(tuple.__ne__, access.box, term.access.box))
            if layout is None or access is None:
                root.words += 2 if form.dtypes[position].itemsize > 8 else 1
                term.operands.append(Operand(source, access))
            elif position == 0 and (form.op is GATHER or form.op in WRITES):
                root.words += _words(root) + 2 * len(form.params)
                self._need(root, source, "indexed by an array")
                term.operands.append(Operand(source, access))
            else:
                term.operands.append(self._read(root, source, access, layout.dtype))

    def _read(self, root: Root, slot: int, access: Access, dtype: DType) -> Operand:
        form, part, seen = self.graph.forms[slot], None, access
        actual = form.result.dtype
        if dtype != actual and form.op is not BUFFER:
            if dtype == dtypes.to_real(actual) and not any(step % 2 for step in access.strides):
                part, dtype = IMAG_PART if access.offset % 2 else REAL_PART, actual
                strides = tuple([step // 2 for step in access.strides])
                seen = Access(strides, access.offset // 2, access.box)
            else:
                self._needed.setdefault(slot, "viewed as another dtype")
        term = self._terms[slot].get((root.slot, seen, dtype))
        if term is None:
            term = self._terms[slot][root.slot, seen, dtype] = Term(slot, seen, dtype)
            root.words += _words(root)
        return Operand(slot, access, term, part)

    def _need(self, root: Root, slot: int, reason: str) -> None:
        self._needed.setdefault(slot, reason)
        root.reads.append((slot, None, None))


_FENCE = "too much memory would wait for one kernel"


def _without(values: tuple[Any, ...], axis: int) -> tuple[Any, ...]:
    return values[:axis] + values[axis + 1 :]


def _words(root: Root) -> int:
    """Return the most arguments that one load takes: an address, an offset and strides."""
    return len(root.shape) + 3


def _expand(form: Form, access: Access) -> list[tuple[int, Access | None]]:
    """Return which operands a node reads, and how, when it is itself read by ``access``."""
    if form.op is OVERLAY:
        return _expand_overlay(form, access)
    if form.op.family is Family.REDUCTION and not rows_of(form):
        first, offsets = _unrolled(form)
        start = through(access, first)
        return [(0, start._replace(offset=start.offset + offset)) for offset in offsets]
    return [(k, None if x is None else through(access, x)) for k, x in enumerate(form.operands)]


def _expand_overlay(form: Form, access: Access) -> list[tuple[int, Access | None]]:
    pieces: list[tuple[int, Access | None]] = []
    for position, (layout, (start, shape)) in enumerate(
        zip(form.operands, form.params, strict=True)
    ):
        piece = layout or form.result.view(shape, (0,) * len(shape), 0)
        found = into_piece(access, form.result.shape, start, piece)
        if found is not None:
            if found.box == access.box:
                pieces.clear()
            pieces.append((position, found))
    return pieces


@memoize
def _unrolled(form: Form) -> tuple[Layout, list[int]]:
    """Return the first slice of a short reduction's operand, and the offsets of all from it."""
    layout = form.operands[0]
    assert layout is not None
    reduced = form.params[0]
    steps = [
        [k * stride for k in range(extent)]
        for extent, stride, flag in zip(layout.shape, layout.strides, reduced, strict=True)
        if flag
    ]
    first = layout.permute([axis for axis, flag in enumerate(reduced) if not flag])
    return first, list(map(sum, itertools.product(*steps)))
