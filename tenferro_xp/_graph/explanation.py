"""What `explain` returns: a plan, told in the terms of the program."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from tenferro_xp._graph.evaluate import RUNS_BEFORE_FUSING, runs_unfused
from tenferro_xp._graph.node import IMMEDIATE, Node, lock
from tenferro_xp._graph.plan import Step
from tenferro_xp._graph.planner import make_plan, unfused_bytes
from tenferro_xp._graph.reports import Report, counted, format_bytes
from tenferro_xp._graph.trace import Graph, trace


@dataclass(frozen=True)
class PlannedKernel:
    """One launch: a fused kernel, or a library call, which has no source."""

    operations: tuple[str, ...]
    results: tuple[str, ...]  # The dtype and shape of each value that it stores.
    nbytes: int
    reasons: tuple[str, ...]  # Why those values are stored.
    after: tuple[int, ...]  # The earlier kernels whose results it reads, counted from 1.
    _source: Callable[[], str] | None = field(repr=False)

    @property
    def source(self) -> str | None:
        """The generated code."""
        return self._source() if self._source else None

    @property
    def summary(self) -> str:
        counts = Counter(self.operations).items()
        return ", ".join(name if n == 1 else f"{name} x{n}" for name, n in counts)


@dataclass(frozen=True, repr=False)
class Explanation(Report):
    """The kernels that would compute some arrays. Print it, or show it in a notebook."""

    kernels: tuple[PlannedKernel, ...]
    unfused_bytes: int
    notes: tuple[str, ...]

    @property
    def nbytes(self) -> int:
        """The bytes of device memory that the kernels read and write."""
        return sum(kernel.nbytes for kernel in self.kernels)

    @property
    def headline(self) -> str:
        if not self.kernels:
            return "nothing is pending"
        operations = sum(len(x.operations) for x in self.kernels)
        return (
            f"{counted(operations, 'operation')} in {counted(len(self.kernels), 'kernel')}, "
            f"moving {format_bytes(self.nbytes)} (unfused: {format_bytes(self.unfused_bytes)})"
        )

    def __repr__(self) -> str:
        lines = [self.headline]
        for number, kernel in enumerate(self.kernels, 1):
            lines.append(f"{number:>3}. {kernel.summary}: {format_bytes(kernel.nbytes)}")
            lines.append(f"     stores {', '.join(kernel.results)}: {'; '.join(kernel.reasons)}")
        return "\n".join([*lines, *[f"note: {note}" for note in self.notes]])


def explain_nodes(targets: list[Node]) -> Explanation:
    kernels: list[PlannedKernel] = []
    notes = [note for node in targets if (note := _note(node))]
    unfused = 0
    with lock:
        pending = [node for node in dict.fromkeys(targets) if node.inputs]
        for backend in dict.fromkeys([node.form.result.backend for node in pending]):
            nodes = [node for node in pending if node.form.result.backend is backend]
            graph = Graph(trace(nodes)[0], len(nodes))
            unfused += sum(unfused_bytes(graph, slot) for slot in graph.pending)
            graph.merge_equal_nodes()
            notes += filter(None, map(_note, nodes))
            if runs_unfused(graph, 0):
                notes.append(f"work this small runs unfused its first {RUNS_BEFORE_FUSING} times")
            stored_by: dict[int, int] = {}
            for step in make_plan(graph, graph.shifts()).steps:
                results = [graph.forms[slot].result for slot, _, _ in step.outputs]
                kernels.append(
                    PlannedKernel(
                        tuple(step.operations.values()),
                        tuple(f"{x.dtype}{list(x.shape)}" for x in results),
                        step.nbytes,
                        tuple(step.reasons),
                        tuple(sorted({stored_by[k] for k in _reads(graph, step) & {*stored_by}})),
                        partial(backend.source, step.kernel) if step.kernel else None,
                    )
                )
                stored_by |= {slot: len(kernels) for slot, _, _ in step.outputs}
    if targets and not kernels and not notes:
        notes.append("these values are in memory already; explain an array before it is read")
    return Explanation(tuple(kernels), unfused, tuple(dict.fromkeys(notes)))


def _reads(graph: Graph, step: Step) -> set[int]:
    if step.kernel:
        return {instruction.slot for instruction in step.kernel.code}
    return set(graph.inputs[step.outputs[0][0]])


def _note(node: Node) -> str | None:
    backend = node.form.result.backend
    if not backend.defers:
        return (
            f"on {backend.device}, every operation runs at its call, so only a GPU has a plan to "
            "show; profile() lists the operations of a block, with their bytes, times and lines"
        )
    if node.depth >= IMMEDIATE:
        return (
            "an array is shared with another library, so operations on it run at their call; "
            "those on asarray(x, copy=True) fuse"
        )
    return f"a value was computed at its call: {node.cut}" if hasattr(node, "cut") else None
