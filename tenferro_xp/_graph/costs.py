"""Store or recompute. These choices change speed only, never a result."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from tenferro_xp._core.catalog.indexing import OVERLAY, WRITES
from tenferro_xp._core.catalog.reductions import STEPS
from tenferro_xp._core.form import Form
from tenferro_xp._core.kernel import SMALL, Rows
from tenferro_xp._core.layout import Layout, Shape, memoize
from tenferro_xp._core.op import Family
from tenferro_xp._graph.access import Access
from tenferro_xp._graph.trace import Graph

# Costs are in instructions, as the catalog's are. A GPU runs about ten while it moves a byte,
# and 80 million during one more launch. A load that hits the cache takes a few.
BYTE, LAUNCH, LOAD = 10, 80_000_000, 4
# A kernel waits for memory, so about half of its arithmetic is free.
HIDDEN = 2
# Copies of one expression within a kernel may come to this many operations: compiling takes time.
MAX_REPEATED_OPS = 48
# A thread handles an axis this short by itself, and computes what is constant along it once.
TINY_AXIS = 4
# With fewer rows than this, that would only make more kinds of kernel.
MIN_UNROLLED = 256
# A held value that was computed and not kept is stored the next time. Reading a part counts as 1.
WHOLE_PASS = 4

SHARED = "read by several kernels"


@memoize
def unrolled_length(form: Form) -> int:
    """Return the length of a reduction that is short enough to be written out, else 0."""
    results = form.result.size
    if form.op not in STEPS or (layout := form.operands[0]) is None or results < MIN_UNROLLED:
        return 0
    length = layout.size // results
    return length if length <= (2 * TINY_AXIS if results > SMALL else TINY_AXIS) else 0


def rows_of(form: Form) -> Rows | None:
    """Return the rows of a reduction or scan that needs a kernel of its own kind."""
    if form.op.family not in (Family.REDUCTION, Family.SCAN) or unrolled_length(form):
        return None
    layout = form.operands[0]
    return None if layout is None else Rows.of(layout.shape, form.params[0])


def is_routine(form: Form) -> bool:
    """Whether no kernel computes it: it is a library call, or there is nothing to compute."""
    return form.op.family is Family.ROUTINE or not (form.result.size or form.op in WRITES)


def distinct_bytes(layout: Layout) -> int:
    nbytes = layout.nbytes
    for extent, stride in zip(layout.shape, layout.strides, strict=True):
        if not stride and extent:
            nbytes //= extent
    return nbytes


class Cone(NamedTuple):
    """What it takes to compute one element of a node, if what lies beneath is inlined."""

    ops: int
    work: int
    sources: dict[int, int]  # The bytes that the whole node reads of each value in memory.

    @property
    def is_free(self) -> bool:
        return not self.sources and self.work <= 2 * LOAD


class Costs:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        edges = {(slot, *edge) for slot in graph.pending for edge in graph.arrays(slot)}
        readers = Counter([source for _, source, _ in edges])
        self.short_axes = _short_axes(graph)
        # `near` stops at a node with several readers, whose own turn will come; `far` does not.
        self.near = self._cones({slot for slot, count in readers.items() if count > 1})
        self.far = self._cones(()) if sum(graph.held) > graph.targets else self.near

    def _cones(self, shared: Collection[int]) -> dict[int, Cone]:
        cones: dict[int, Cone] = {}
        for slot in self.graph.pending:
            form = self.graph.forms[slot]
            if is_routine(form) or rows_of(form):
                continue
            ops, work = 1, form.op.cost * (4 if form.dtypes[0].kind == "c" else 1)
            sources: dict[int, int] = {}
            for source, layout in dict.fromkeys(self.graph.arrays(slot)):
                cone = cones.get(source)
                if cone is None or (source in shared and not cone.is_free):
                    cone = Cone(1, LOAD, {source: distinct_bytes(layout)})
                ops, work = ops + cone.ops, work + cone.work
                sources |= cone.sources
            repeats = unrolled_length(form) or 1
            cones[slot] = Cone(ops * repeats, work * repeats, sources)
        return cones

    def why_store(self, slot: int, reads: Collection[tuple[int, Access]]) -> str | None:
        """Return any reason to store a node that each (root, access) reads."""
        result, cone = self.graph.forms[slot].result, self.near[slot]
        if cone.is_free:
            return None
        per_root = Counter([root for root, _ in reads])
        copies = max(per_root.values())
        overlap = sum(access.points for _, access in reads) > result.size * len(per_root)
        # Written out within one another, short reductions would crowd out their own operands.
        nested = copies > TINY_AXIS and unrolled_length(self.graph.forms[slot])
        if nested or (overlap and (copies - 1) * cone.ops > MAX_REPEATED_OPS):
            return "read at several indices"
        again = sum(_evaluations(access) for _, access in reads) - result.size
        if again <= 0:
            return None
        recompute = again * cone.work // HIDDEN
        store = 2 * result.nbytes * BYTE + LAUNCH
        if len(per_root) == 1:
            reason = "read under a broadcast" if len(reads) == 1 else "read at several indices"
            return reason if recompute > store else None
        # The kernel of one reader can store it on the way, without a launch.
        recompute += (len(per_root) - 1) * sum(cone.sources.values()) * BYTE
        store = len(per_root) * result.nbytes * BYTE
        return SHARED if recompute > store else None

    def passes_if_left(self, slot: int, reads: Collection[tuple[int, Access]]) -> int | None:
        """Return what leaving a held node pending counts against it; None if it should be kept."""
        graph, cone = self.graph, self.far[slot]
        result = graph.forms[slot].result
        if cone.is_free:
            return 0
        if result.size <= SMALL:
            return None
        if 2 * sum(access.points for _, access in reads) < result.size:
            return 1
        # Left pending, it would keep a large buffer alive in its own place.
        if any(not graph.held[k] and 4 * n >= result.nbytes for k, n in cone.sources.items()):
            return None
        recompute = cone.work * result.size // HIDDEN + sum(cone.sources.values()) * BYTE
        passes = recompute / (result.nbytes * BYTE)
        return 0 if passes <= 1.25 else WHOLE_PASS if passes <= 2.25 else None


def _short_axes(graph: Graph) -> dict[Shape, int]:
    """Return shapes with a short axis that is summed, or is stacked and then computed with.

    A thread that computes all along such an axis can go straight on with the parts, so a chain of
    steps on, say, 3-vectors needs no pass in between.
    """
    found = {}
    for slot in graph.pending:
        form = graph.forms[slot]
        for source, layout in graph.arrays(slot):
            stacked = graph.forms[source]
            if unrolled_length(form):
                shape, axes = layout.shape, {k for k, flag in enumerate(form.params[0]) if flag}
            elif stacked.op is OVERLAY and form.op.family is Family.ELEMENTWISE:
                shape = stacked.result.shape
                axes = {k for _, box in stacked.params for k, n in enumerate(box) if n != shape[k]}
            else:
                continue
            if (
                len(axes) == 1
                and shape[min(axes)] <= TINY_AXIS
                and math.prod(shape) >= 2 * MIN_UNROLLED
            ):
                found[shape] = min(axes)
    return found


def _evaluations(access: Access) -> int:
    """Return how many times a kernel computes an element for this access."""
    extent = access.box[-1][1] - access.box[-1][0] if access.box else 1
    shared = 1 < extent <= TINY_AXIS and not access.strides[-1]
    return access.points // extent if shared else access.points


def is_small(graph: Graph) -> bool:
    """Whether fusing the graph would save launches and little else."""
    forms = [graph.forms[slot] for slot in graph.pending]
    return all(x.size <= 4 * SMALL for form in forms for x in (form.result, *form.operands) if x)
