"""Evaluation: find the plan for some pending nodes, or decide that none is worth making."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, TypeVar

from tenferro_xp._core.form import Form
from tenferro_xp._graph import backlog, settings
from tenferro_xp._graph.costs import WHOLE_PASS, is_small
from tenferro_xp._graph.inline import MAX_PENDING_BYTES
from tenferro_xp._graph.node import Node, lock
from tenferro_xp._graph.plan import Plan
from tenferro_xp._graph.planner import make_plan
from tenferro_xp._graph.recognizer import Recognizer, make_recognizer
from tenferro_xp._graph.trace import Graph, Key, trace

# A compilation costs as much as ten thousand launches, and much small work never comes again.
RUNS_BEFORE_FUSING = 2
MAX_TARGETS = 256  # Of one plan, since parts of planning are quadratic in its kernels.
USES_BEFORE_RECOGNIZING = 3
MAX_RECOGNIZERS, MAX_RECURRING_FORMS = 4, 1024
MAX_CACHED_WORDS = 1 << 20  # In the keys of each cache.
# What pending work keeps alive is counted each time that this much has been allocated.
REVIEW_BYTES = MAX_PENDING_BYTES // 8

T = TypeVar("T")


class Cache(dict[Key, T]):
    """A dictionary that forgets its older half when its keys grow too long in all."""

    words = 0

    def add(self, key: Key, value: T) -> T:
        if key not in self:
            self.words += len(key) + 128
        self[key] = value
        if self.words > MAX_CACHED_WORDS:
            for old in list(self)[: len(self) // 2 + 1]:
                self.words -= len(old) + 128
                del self[old]
        return value


@dataclass(slots=True)
class Route:
    """What to do for a trace before its plan runs: skip into buffers, and merge equal nodes."""

    plan: Plan
    shifts: dict[int, int]
    rewirings: list[tuple[int, int, int]]
    uses: int = 0
    recognize: Recognizer | None = None


# A trace finds its route in one look-up. Traces that differ only in reference counts, or in where
# their views start, share a plan; until there is one, the entry counts the runs.
_routes: Cache[Route] = Cache()
_plans: Cache[Plan | int] = Cache()
# By the form of the first target: the recurring routes to try before tracing at all.
_recurring: dict[Form, list[tuple[Recognizer, Route]]] = {}
_kinds_met: set[tuple[Any, ...]] = set()
_allocated = 0
_inputs = attrgetter("inputs")


def evaluate(node: Node) -> None:
    """Launch what it takes to have the node in memory."""
    if node.inputs:
        with lock:
            if node.inputs:
                _evaluate([node])


def evaluate_together(nodes: Iterable[Node]) -> None:
    with lock:
        rest = nodes
        while rest := list(filter(_inputs, dict.fromkeys(rest))):
            backend = rest[0].form.result.backend
            _evaluate([x for x in rest[:MAX_TARGETS] if x.form.result.backend is backend])


def note_allocation(nbytes: int) -> None:
    """Call before allocating outside a plan, so that what only pending work holds can go."""
    global _allocated
    _allocated += nbytes
    if _allocated > REVIEW_BYTES:
        with lock:
            _allocated = 0
            evaluate_together(backlog.hoarders([]))


def _evaluate(targets: list[Node], reviewed: bool = False) -> None:
    """Evaluate distinct pending nodes of one backend."""
    global _allocated
    for recognize, route in _recurring.get(targets[0].form, ()):  # noqa: B007
        if found := recognize(targets):
            nodes, values = found
            break
    else:
        nodes = targets.copy()
        key, values = trace(nodes)
        traced = _routes.get(key) or _find_route(key, nodes)
        if traced is None:
            return
        route = traced
        _follow(route, key, len(nodes), values)
    plan = route.plan
    if route.rewirings:
        _rewire(nodes, route.rewirings)
    _allocated += plan.allocates
    if _allocated > REVIEW_BYTES and not reviewed:
        _allocated = 0
        if len(backlog.pending_nodes()) > len(targets):
            nodes.clear()  # Or they would look held.
            more = backlog.hoarders(targets)
            evaluate_together([x for x in more if x.form.result.backend is not plan.backend])
            return _evaluate([*targets, *[x for x in more if x.inputs]], True)
    if plan.left_pending and (overdue := _overdue(plan, nodes)):
        nodes.clear()
        return _evaluate(targets + overdue, reviewed)
    plan.run(nodes, values)


def _follow(route: Route, key: Key, size: int, values: list[Any]) -> None:
    """Shift the values of a trace, and make its route quicker to find if it recurs."""
    for slot, nbytes in route.shifts.items():
        values[slot] += nbytes
    route.uses += 1
    if route.uses >= USES_BEFORE_RECOGNIZING:
        if route.recognize is None:
            route.recognize = make_recognizer(Graph(key, size), route.shifts, bool(route.rewirings))
        if len(_recurring) >= MAX_RECURRING_FORMS:
            _recurring.clear()
        others = [entry for entry in _recurring.get(key[1], ()) if entry[1] is not route]
        _recurring[key[1]] = [(route.recognize, route), *others][:MAX_RECOGNIZERS]


def _find_route(key: Key, nodes: list[Node]) -> Route | None:
    """Return the route of a new trace, or None having run it operation by operation."""
    graph = Graph(key, len(nodes))
    rewirings = graph.merge_equal_nodes()
    shifts = graph.shifts()
    essence = graph.essence(shifts)
    plan = _plans.get(essence, 0)
    if isinstance(plan, int):
        if runs_unfused(graph, plan):
            _plans.add(essence, plan + 1)
            _compile_ahead([graph.forms[slot] for slot in graph.pending])
            _rewire(nodes, rewirings)
            queue = [nodes[slot] for slot in reversed(graph.pending)]
            nodes.clear()
            while queue:
                evaluate(queue.pop())
            return None
        plan = make_plan(graph, shifts)
        _plans.add(essence, plan)
    return _routes.add(key, Route(plan, shifts, rewirings))


def _compile_ahead(forms: list[Form]) -> None:
    """Have the kernels of operations that look new compiled side by side, not one after another."""
    new = {(x.op, x.dtypes, x.result.ndim, *map(bool, x.operands)): x for x in forms}
    forms = [form for kind, form in new.items() if kind not in _kinds_met]
    _kinds_met.update(new)
    if len(forms) > 1:
        plans = [make_plan(Graph.of_one(form), {}) for form in forms]
        plans[0].backend.compile([x.kernel for plan in plans for x in plan.steps if x.kernel])


def runs_unfused(graph: Graph, runs: int) -> bool:
    if len(graph.pending) == 1 or settings.fusion == "always":
        return False
    return settings.fusion == "off" or (runs < RUNS_BEFORE_FUSING and is_small(graph))


def _rewire(nodes: list[Node], rewirings: list[tuple[int, int, int]]) -> None:
    for reader, operand, source in rewirings:
        inputs: list[Any] = list(nodes[reader].inputs)
        inputs[operand] = nodes[source]
        nodes[reader].inputs = tuple(inputs)


def _overdue(plan: Plan, nodes: list[Node]) -> list[Node]:
    """Return the held nodes that should be kept after all. If there are none, count this pass.

    One is overdue if it was computed before, or builds on one that was and has since been dropped,
    as the state of a loop does.
    """
    overdue = [
        nodes[slot]
        for slot, _, beneath in plan.left_pending
        if getattr(nodes[slot], "passes", 0) >= WHOLE_PASS
        or any(
            nodes[k].inputs and getattr(nodes[k], "passes", 1) % WHOLE_PASS == 0 for k in beneath
        )
    ]
    for slot, passes, _ in () if overdue else plan.left_pending:
        nodes[slot].passes = getattr(nodes[slot], "passes", 0) + passes
    return overdue


def forget_plans() -> None:
    with lock:
        _recurring.clear()
        for cache in (_routes, _plans):
            cache.clear()
            cache.words = 0
