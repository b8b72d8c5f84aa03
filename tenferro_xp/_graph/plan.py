"""Plans, and how one is run so that no interruption can leave an array wrong."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tenferro_xp._core import events
from tenferro_xp._core.backend import Backend, Buffer, Launch
from tenferro_xp._core.form import Form
from tenferro_xp._core.kernel import Kernel
from tenferro_xp._graph.costs import distinct_bytes
from tenferro_xp._graph.node import NO_BUFFER, Node


@dataclass(slots=True)
class Step:
    """One kernel, or one routine if it has none."""

    kernel: Kernel | None
    outputs: list[tuple[int, int, int | None]]  # Slot, bytes, and the slot whose buffer it takes.
    dying: list[int]  # Slots that nothing reads afterwards.
    operations: dict[int, str]
    nbytes: int
    reasons: list[str]
    launch: Launch | None = None


class Plan:
    __slots__ = ("allocates", "backend", "left_pending", "steps")

    def __init__(
        self, backend: Backend, steps: list[Step], left_pending: list[tuple[int, int, list[int]]]
    ) -> None:
        self.backend = backend
        self.steps = steps
        # Held nodes that are computed and not kept: slot, passes added, unheld slots beneath.
        self.left_pending = left_pending
        self.allocates = sum(nbytes for step in steps for _, nbytes, _ in step.outputs)

    def _compile(self, wanted: Step) -> Launch:
        steps = [step for step in self.steps if step.kernel]
        launches = self.backend.compile([step.kernel for step in steps if step.kernel])
        for step, launch in zip(steps, launches, strict=True):
            step.launch = launch
        return next(x for step, x in zip(steps, launches, strict=True) if step is wanted)

    def run(self, nodes: list[Node], values: list[Any]) -> None:
        backend = self.backend
        leave = backend.enter()
        # A kernel may overwrite its input. So once it is queued its results are committed, come
        # what may, or `x += 1` could run twice.
        queued = None
        try:
            for step in self.steps:
                if step.kernel is None:
                    slot, nbytes, _ = step.outputs[0]
                    node = nodes[slot]
                    node.buffer = call(node.form, node.inputs)[0] if nbytes else backend.allocate(0)
                    values[slot] = node.buffer.ptr
                else:
                    for slot, nbytes, donor in step.outputs:
                        buffer = backend.allocate(nbytes) if donor is None else nodes[donor].buffer
                        nodes[slot].buffer = buffer
                        values[slot] = buffer.ptr
                    del buffer
                    # Compiled only now, so that an array too large for any GPU is a MemoryError.
                    pick, bind, start = step.launch or self._compile(step)
                    bind(*pick(values))
                    stop = backend.start_timer() if events.listeners else None
                    queued = step
                    start()
                    if stop:
                        events.report(events.Event("kernel", step.kernel.name, step.nbytes, stop()))
                for slot, _, _ in step.outputs:
                    node = nodes[slot]
                    node.form, node.inputs, node.depth = node.form.stored, (), 0
                queued = None
                for slot in step.dying:
                    nodes[slot].buffer = NO_BUFFER
        except BaseException as error:
            self._recover(nodes, queued, error)
            raise
        finally:
            if leave:
                leave()

    def _recover(self, nodes: list[Node], queued: Step | None, error: BaseException) -> None:
        failure = None
        if queued and queued.kernel:
            failure = self.backend.launch_error(queued.kernel.name, error)
            for slot, _, _ in () if failure else queued.outputs:
                node = nodes[slot]
                node.form, node.inputs, node.depth = node.form.stored, (), 0
        for node in nodes:
            if node.inputs:
                node.buffer = NO_BUFFER
        nodes.clear()  # A traceback would keep them alive.
        if failure:
            raise failure from error


def call(form: Form, inputs: Sequence[Any]) -> Sequence[Buffer]:
    """Have the backend run one operation on nodes that are in memory."""
    backend = form.result.backend
    buffers = [x.buffer if x.__class__ is Node else x for x in inputs]
    if not events.listeners:
        return backend.call(form, buffers)
    # A routine reports its own kernels. One that has none is a library call, and counts as one.
    heard: list[events.Event] = []
    events.listeners.append(listener := heard.append)
    try:
        stop = backend.start_timer()
        results = backend.call(form, buffers)
        seconds = stop()
    finally:
        events.listeners.remove(listener)
    if not any(event.kind == "kernel" for event in heard):
        nbytes = sum(distinct_bytes(x) for x in (*form.operands, *form.results) if x)
        events.report(events.Event("kernel", form.op.name, nbytes, seconds))
    return results
