"""Straight-line code that recognizes one recurring graph, several times as fast as a trace."""

from collections import Counter
from collections.abc import Callable
from sys import getrefcount
from typing import Any, TypeAlias

from tenferro_xp._core.catalog.indexing import BUFFER
from tenferro_xp._graph.node import Node
from tenferro_xp._graph.trace import OWN_REFERENCES, Graph

# Given the targets, returns the nodes and the values as `trace` would, or None for another graph.
Recognizer: TypeAlias = Callable[[list[Node]], tuple[list[Node], list[Any]] | None]


def make_recognizer(graph: Graph, shifts: dict[int, int], merges: bool) -> Recognizer:
    """``graph`` is as traced. If its plan ``merges`` nodes, equal scalars must stay equal."""
    names = [f"x{slot}" for slot in range(graph.size + len(graph.equal_scalar))]
    lines = [
        f"if len(targets) != {graph.targets}: return",
        f"{_listed(names[: graph.targets])} = targets",
    ]
    seen, repeats = set(range(graph.targets)), 0
    for slot, inputs in enumerate(graph.inputs):
        lines.append(f"if x{slot}.form is not form{slot}: return")
        again: dict[str, int] = {}
        operands = []
        for source in inputs:
            operands.append(f"again{len(again)}" if source in seen else names[source])
            if source in seen:
                again[operands[-1]] = source
            seen.add(source)
        if inputs:
            lines.append(f"{_listed(operands)} = x{slot}.inputs")
        lines += [f"if {name} is not x{source}: return" for name, source in again.items()]
        repeats = max(repeats, len(again))
    lines += [f"again{k} = None" for k in range(repeats)]

    for slot, first in enumerate(graph.equal_scalar, graph.size) if merges else ():
        if slot != graph.size + first:
            lines.append(f"if x{slot} != x{graph.size + first} or not x{slot}: return")

    # Each count is at least that of the graph's own references, so their sum shows any other.
    readers = Counter([source for inputs in graph.inputs for source in inputs])
    others = range(graph.targets, graph.size)
    if loose := [slot for slot in others if not graph.held[slot]]:
        expected = sum(OWN_REFERENCES + 1 + readers[slot] for slot in loose)
        listed = _listed([names[slot] for slot in loose])
        lines.append(f"if sum(map(getrefcount, ({listed}))) != {expected}: return")
    held = [slot for slot in others if graph.held[slot]]
    lines += [
        f"if getrefcount(x{k}) <= {_references_of_a_local() + readers[k]}: return" for k in held
    ]
    # A held buffer may stand in two slots, since it is only read. A pending node may not.
    pending = [*range(graph.targets), *[k for k in held if graph.forms[k].op is not BUFFER]]
    if len(pending) > graph.targets:
        lines.append(f"if len({{{_listed([names[k] for k in pending])}}}) < {len(pending)}: return")

    values = [
        f"x{slot}.buffer.ptr{f' + {shifts[slot]}' if slot in shifts else ''}"
        if form.op is BUFFER
        else "0"
        for slot, form in enumerate(graph.forms)
    ]
    lines.append(
        f"return [{_listed(names[: graph.size])}], [{_listed(values + names[graph.size :])}]"
    )
    scope: dict[str, Any] = {f"form{slot}": form for slot, form in enumerate(graph.forms)}
    scope["getrefcount"] = getrefcount
    exec("\n ".join(["def recognize(targets):", *lines]), scope)
    recognize: Recognizer = scope.pop("recognize")
    return recognize


def _listed(names: list[str]) -> str:
    return ", ".join(names) + ","


def _references_of_a_local() -> int:
    local = object()
    return getrefcount(local)
