"""A loop that never reads, and what it costs as it goes on."""

import sys
import time
from collections import namedtuple

import numpy as np

import tenferro_xp as xp
from tenferro_xp._graph import backlog, evaluate
from tenferro_xp._graph.node import lock
from tenferro_xp._graph.trace import trace

Sample = namedtuple("Sample", "steps seconds pending_nodes plans host_blocks device_bytes")


def pending_nodes():
    """Count the nodes that pending work keeps alive."""
    with lock:
        if nodes := backlog.pending_nodes():
            trace(nodes)
    return len(nodes)


def device_bytes(device):
    backend = device._backend
    return backend.in_use if hasattr(backend, "in_use") else backend.memory_usage().in_use


def unread_loop(device, steps, samples=10):
    """Yield a `Sample` after each part of the loop, and check its result at the end."""
    x, v = (xp.asarray(np.arange(64) * k, device=device) for k in (1, 2))
    total, began = xp.zeros((), dtype=xp.int64, device=device), time.perf_counter()
    for step in range(1, steps + 1):
        x += v
        v = v + 1
        total = total + x[3]
        if step % (steps // samples) == 0:
            counts = pending_nodes(), len(evaluate._plans), sys.getallocatedblocks()
            yield Sample(step, round(time.perf_counter() - began, 2), *counts, device_bytes(device))
    expected = np.arange(64) * (1 + 2 * steps) + steps * (steps - 1) // 2
    np.testing.assert_array_equal(np.asarray(x), expected)
    assert int(total) == sum(3 + 6 * n + n * (n - 1) // 2 for n in range(1, steps + 1))
