"""Recording operations, and the bounds on how long they may stay pending."""

from collections.abc import Sequence
from typing import Any
from weakref import ref

from tenferro_xp._core.form import Form
from tenferro_xp._graph import backlog, settings
from tenferro_xp._graph.backlog import recent
from tenferro_xp._graph.evaluate import evaluate, evaluate_together, note_allocation
from tenferro_xp._graph.node import IMMEDIATE, NO_BUFFER, Node, Storage, lock, stored
from tenferro_xp._graph.plan import call

# A chain this long is cut wherever it stands, and later ones are cut at the same place. A cut
# after a fixed count would drift against a loop's period, and compile a kernel for each phase.
HARD_DEPTH = 2 * settings.SOFT_DEPTH
MAX_CUT_PLACES = 256

_cut_places: set[tuple[Any, ...]] = set()


def record(form: Form, inputs: tuple[Any, ...], depth: int) -> Storage:
    """Return a new storage for an operation whose deepest input is ``depth`` deep."""
    node = Node()
    node.form = form
    node.inputs = inputs
    node.buffer = NO_BUFFER
    node.depth = depth + 1
    storage = Storage()
    storage.node = node
    storage.bounds = None
    if depth >= settings.depth_limit:
        settle(node)
        if not node.inputs:
            return storage
    recent.append(ref(storage))
    if len(recent) > backlog.review_at:
        review_backlog()
    return storage


def replace(storage: Storage, node: Node) -> None:
    """Put a pending node in a storage. The caller holds the lock, and no node beneath this one."""
    if node.depth >= IMMEDIATE:  # Should this fail, the storage must not be left reading that.
        settle(node)
    storage.node, storage.bounds = node, None
    recent.append(ref(storage))
    if node.depth > settings.depth_limit:
        settle(node)
    if len(recent) > backlog.review_at:
        review_backlog()


def run_now(form: Form, inputs: Sequence[Node]) -> list[Storage]:
    """Run a routine at its call, which lets it have several results or raise."""
    with lock:
        evaluate_together(inputs)
        note_allocation(sum(result.nbytes for result in form.results))
        leave = form.result.backend.enter()
        try:
            buffers = call(form, inputs)
        finally:
            if leave:
                leave()
    return [stored(*pair) for pair in zip(buffers, form.results, strict=True)]


def settle(node: Node) -> None:
    """Deal with a node that is past the depth limit."""
    form = node.form
    if not form.result.backend.defers:
        (node.buffer,) = call(form, node.inputs)
        node.form, node.inputs, node.depth = form.stored, (), IMMEDIATE
    elif node.depth >= IMMEDIATE or settings.fusion == "off":
        node.cut = "fusion is off" if node.depth < IMMEDIATE else "it read shared memory"
        evaluate(node)
    else:
        nodes = [x for x in node.inputs if x.__class__ is Node]
        place = (form.op, form.result, *[x.form.op for x in nodes])
        if node.depth > HARD_DEPTH:
            if len(_cut_places) == MAX_CUT_PLACES:
                _cut_places.clear()
            _cut_places.add(place)
        if place in _cut_places:
            # The caller still holds the operands, so cutting after this node would store both.
            evaluate_together([x for x in nodes if x.depth >= settings.SOFT_DEPTH // 2])
            node.depth = 1 + max(x.depth for x in nodes)


def review_backlog() -> None:
    with lock:
        if backlog.is_too_long():
            evaluate_all()


def evaluate_all() -> None:
    with lock:
        if nodes := backlog.pending_nodes():
            evaluate_together(nodes)
