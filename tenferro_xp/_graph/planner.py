"""Planning: from a graph to the steps that compute its targets, and the buffers that they use."""

from __future__ import annotations

import math

from tenferro_xp._core.catalog.indexing import BUFFER
from tenferro_xp._core.kernel import LOAD, STORE, Affine, Instruction, Kernel
from tenferro_xp._graph.costs import Costs, distinct_bytes, is_routine
from tenferro_xp._graph.group import Group, Grouper
from tenferro_xp._graph.inline import MAX_PENDING_BYTES, Inliner
from tenferro_xp._graph.lower import Lowering
from tenferro_xp._graph.plan import Plan, Step
from tenferro_xp._graph.space import Space
from tenferro_xp._graph.trace import Graph


def make_plan(graph: Graph, shifts: dict[int, int]) -> Plan:
    costs = Costs(graph)
    inliner = Inliner(graph, costs)
    groups = Grouper(graph, inliner.roots).schedule()
    if hoarded := _hoarded(graph, groups):
        inliner = Inliner(graph, costs, hoarded)
        groups = Grouper(graph, inliner.roots).schedule()

    # What outlives the plan: held nodes, and all that those left pending will read later.
    held = [slot for slot in graph.order if graph.held[slot]]
    kept = graph.ancestors(held, stop=inliner.roots)
    read = {slot for group in groups for slot in _inputs(group)}
    stored = {slot for slot in inliner.roots if slot in kept or slot in read}

    # A node lives until no step that has yet to run has it beneath its roots, read or not: should
    # the plan be interrupted, what is still pending must be whole.
    last_step: dict[int, int] = {}
    for k, group in enumerate(groups):
        operands = [source for root in group.roots for source, _ in graph.arrays(root.slot)]
        last_step |= dict.fromkeys(graph.ancestors(operands, stop=stored), k)
    dying: list[list[int]] = [[] for _ in groups]
    for slot, k in last_step.items():
        if slot not in kept and (slot in stored or graph.forms[slot].op is BUFFER):
            dying[k].append(slot)

    spans = _spans(graph)
    steps = [
        _step(graph, group, stored, dead, spans, shifts)
        for group, dead in zip(groups, dying, strict=True)
    ]
    left_pending = [
        (slot, passes, [k for k in graph.ancestors([slot], stop=stored) if not graph.held[k]])
        for slot, passes in inliner.left_pending.items()
        if not costs.far[slot].is_free
    ]
    return Plan(graph.forms[0].result.backend, steps, left_pending)


def _inputs(group: Group) -> set[int]:
    return {slot for slot in group.sources if not group.members >> slot & 1}


def _hoarded(graph: Graph, groups: list[Group]) -> set[int]:
    """Return the results that pile up for one late kernel, as in a loop that keeps a total."""
    hoarded: set[int] = set()
    for group in groups:
        born = [slot for slot in _inputs(group) if graph.forms[slot].op is not BUFFER]
        sizes = sorted(graph.forms[slot].result.nbytes for slot in born)
        if sum(sizes[:-2]) > MAX_PENDING_BYTES // 2:
            hoarded.update(born)
    return hoarded


def _spans(graph: Graph) -> dict[int, tuple[int, int]]:
    """Return bytes that each node is known to have. Of a buffer, a plan sees only the views."""
    spans = {slot: (0, graph.forms[slot].result.nbytes) for slot in graph.pending}
    for slot in graph.pending:
        for source, layout in graph.arrays(slot):
            low, high = layout.span()
            first, end = spans.get(source, (low, high))
            spans[source] = (min(first, low), max(end, high))
    return spans


def _step(
    graph: Graph,
    group: Group,
    stored: set[int],
    dying: list[int],
    spans: dict[int, tuple[int, int]],
    shifts: dict[int, int],
) -> Step:
    roots = [root for root in group.roots if root.slot in stored]
    slots = [root.slot for root in roots]
    reasons = list(dict.fromkeys(root.reason for root in roots))
    first = group.roots[0]
    kernel, donors = None, {}
    if is_routine(form := graph.forms[first.slot]):
        operations = {first.slot: form.op.name}
        moved = unfused_bytes(graph, first.slot)
    else:
        lowering = Lowering(graph, group.space or Space.of(first.shape, None), spans, shifts)
        kernel = lowering.kernel(group.roots, slots)
        operations, moved = lowering.operations, _bytes_moved(kernel, spans)
        donors = _donors(graph, kernel, [slot for slot in dying if slot not in shifts])
    outputs = [(slot, graph.forms[slot].result.nbytes, donors.get(slot)) for slot in slots]
    return Step(kernel, outputs, dying, operations, moved, reasons)


def _donors(graph: Graph, kernel: Kernel, dying: list[int]) -> dict[int, int]:
    """Pair results with dying inputs that are read only where the same point writes."""
    loads: dict[int, list[Instruction]] = {}
    stores: dict[int, set[tuple[Affine | None, int]]] = {}
    for x in kernel.code:
        if x.at and x.slot in dying:
            loads.setdefault(x.slot, []).append(x)
        # A result of a whole row is written while other threads may still read its place.
        elif x.op is STORE and x.at and all(x.at.strides):
            stores.setdefault(x.slot, set()).add((x.at, x.dtype.itemsize))
    donors = {}
    for result, written in stores.items():
        for slot, uses in loads.items():
            if graph.forms[slot].result.nbytes == graph.forms[result].result.nbytes and all(
                x.op is LOAD and not x.extent and (x.at, x.dtype.itemsize) in written for x in uses
            ):
                donors[result] = slot
                del loads[slot]
                break
    return donors


def _bytes_moved(kernel: Kernel, spans: dict[int, tuple[int, int]]) -> int:
    """Return the traffic of a kernel whose repeated reads of an element hit the cache."""
    loaded: dict[int, int] = {}
    other = 0
    for x in kernel.code:
        if x.at and x.slot >= 0:
            affine = x.op is LOAD or x.op is STORE
            extents = [
                n for n, s in zip(kernel.shape, x.at.strides, strict=True) if s or not affine
            ]
            nbytes = math.prod(extents) * x.dtype.itemsize
            if x.op is LOAD:
                first, end = spans[x.slot]
                loaded[x.slot] = min(loaded.get(x.slot, 0) + nbytes, end - first)
            else:
                other += nbytes
    return sum(loaded.values()) + other


def unfused_bytes(graph: Graph, slot: int) -> int:
    operands = dict.fromkeys(graph.arrays(slot))
    return graph.forms[slot].result.nbytes + sum(distinct_bytes(x) for _, x in operands)
