"""Recording a composite function in one go, from the nodes that it recorded the first time."""

import functools
from collections.abc import Callable
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar, cast

from tenferro_xp._api.primitives import wrap
from tenferro_xp._array import Array
from tenferro_xp._core.form import Form
from tenferro_xp._core.layout import Layout, memoize
from tenferro_xp._graph import settings
from tenferro_xp._graph.node import NO_BUFFER, Node, lock
from tenferro_xp._graph.record import record

F = TypeVar("F", bound=Callable[..., Array])

# A form, and what picks its inputs from the scalars, the argument and the nodes made so far.
_Step = tuple[Form, Callable[[tuple[Any, ...]], tuple[Any, ...]]]


class _Script(NamedTuple):
    scalars: tuple[Any, ...]
    steps: list[_Step]
    last: _Step
    layout: Layout


def replayed(function: F) -> F:
    """Speed up ``function(x, *options)``, which records what the layout and the options decide.

    It must not read, write or launch anything. Options are hashable, and tuples hold only ints.
    """

    @memoize
    def scripts(layout: Layout, *options: Any) -> list[_Script]:
        return []

    @functools.wraps(function)
    def replay(x: Array, *options: Any) -> Array:
        node = x._storage.node
        depth = node.depth
        if depth >= settings.depth_limit or x._storage.bounds:
            del node
            return function(x, *options)
        known = scripts(x._layout, *options)
        if not known:
            result = function(x, *options)
            known += filter(None, [_script(node, result)])
            return result
        values, steps, (last, pick_last), layout = known[0]
        values += (node,)
        for form, pick in steps:
            node = Node()
            node.form, node.inputs, node.buffer = form, pick(values), NO_BUFFER
            node.depth = depth = depth + 1
            values += (node,)
        inputs = pick_last(values)
        del node, values
        return wrap(record(last, inputs, depth), layout)

    return cast(F, replay)


def _script(argument: Node, result: Array) -> _Script | None:
    """Return how to make the result again, unless any of it is in memory or known to the host."""
    order: dict[Node, None] = {}
    with lock:
        _list_inputs_first(result._storage.node, argument, order)
        if not order or result._storage.bounds or not all(node.inputs for node in order):
            return None
        scalars = [x for node in order for x in node.inputs if x.__class__ is not Node]
        places = {node: k for k, node in enumerate([argument, *order], len(scalars))}
        numbers = iter(range(len(scalars)))
        steps: list[_Step] = []
        for node in order:
            first, *rest = [
                places[x] if x.__class__ is Node else next(numbers) for x in node.inputs
            ]
            pick = itemgetter(first, *rest) if rest else itemgetter(slice(first, first + 1))
            steps.append((node.form, pick))
    return _Script(tuple(scalars), steps[:-1], steps[-1], result._layout)


def _list_inputs_first(node: Any, argument: Node, order: dict[Node, None]) -> None:
    if node.__class__ is Node and node is not argument and node not in order:
        for source in node.inputs:
            _list_inputs_first(source, argument, order)
        order[node] = None
