"""Asking for pending work to be done, and seeing how it is done."""

from collections.abc import Iterator
from contextlib import contextmanager

from tenferro_xp._array import Array
from tenferro_xp._backends import in_use
from tenferro_xp._core import events
from tenferro_xp._graph import evaluate as graph
from tenferro_xp._graph.explanation import Explanation, explain_nodes
from tenferro_xp._graph.node import Node
from tenferro_xp._graph.profiling import Profile
from tenferro_xp._graph.record import evaluate_all


def evaluate(*arrays: Array) -> None:
    """Launch what these arrays need, so that each is in device memory. Do not wait for it."""
    if len(arrays) == 1 and arrays[0].__class__ is Array:
        graph.evaluate(arrays[0]._storage.node)
    else:
        graph.evaluate_together(_nodes("evaluate", arrays))


def synchronize(*arrays: Array) -> None:
    """Compute these arrays and wait for the device. With no argument, all that are still held."""
    if arrays:
        evaluate(*arrays)
    else:
        evaluate_all()
    for backend in {x._layout.backend for x in arrays} or [x() for x in in_use[:]]:
        if backend:
            backend.synchronize()


def explain(*arrays: Array) -> Explanation:
    """Describe the kernels that would compute these arrays, without running any."""
    return explain_nodes(_nodes("explain", arrays))


@contextmanager
def profile() -> Iterator[Profile]:
    """Record the kernels, compilations, host reads and transfers within a ``with`` block.

    Work that is still pending at the end of the block is not run, and so not recorded.
    """
    run = Profile()
    events.listeners.append(listener := run.hear)
    try:
        yield run
    finally:
        events.listeners.remove(listener)


def _nodes(name: str, arrays: tuple[Array, ...]) -> list[Node]:
    try:
        return [x._storage.node for x in arrays]
    except AttributeError as error:
        given = type(error.obj).__name__
        raise TypeError(f"{name}: expected arrays, not {given}; unpack a sequence with *") from None
