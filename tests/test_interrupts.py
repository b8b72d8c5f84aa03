"""After Ctrl-C at any point, or MemoryError at any allocation, every array is still right."""

import contextlib
import dis
import functools
import itertools
import sys
import threading
import weakref
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import tenferro_xp as xp
from tenferro_xp._graph import evaluate
from tenferro_xp._graph.node import lock
from tests.deferred_cpu import DeferredCpu
from tests.differential import limits, program
from tests.differential.program import compiled
from tests.differential.reference import numpy_scope

PACKAGE, TESTS = str(Path(xp.__file__).parent), str(Path(__file__).parent)
# The test backends stand for C code, and weakref runs finalizers: no interrupt comes from within.
OPAQUE = (TESTS, weakref.__file__)

START = "x = array(1, (6, 8), 'int64', (-9, 9)); y = array(2, (6, 8), 'int64', (-9, 9))"
# What is pending, what is cut short, and what comes afterwards.
SCENARIOS = {
    "an update that reuses its buffer": ("x += 1; y *= 3", "xp.evaluate(x, y)", ""),
    "several kernels and a library call": (
        "x += 1; t = x * y; y -= xp.max(t, axis=0); z = (t @ y.T)[:, :1] + x; del t; x *= 2",
        "xp.evaluate(z, x)",
        "",
    ),
    "equal values": ("a = x + y; b = x + y; z = a * b; del a, x", "xp.evaluate(z)", "y += 1"),
    "a hidden value": (
        "t = xp.cumulative_sum(x, axis=0); t[:3] = y[:3]; del x",
        "xp.evaluate(-t[1], t)",
        "",
    ),
    "a recorded write": ("t = x[0] * 2", "x[1:-1] += y[2:]", ""),
    "a write into the buffer": ("x += y; t = x[0] * 2", "x[2:4, 3:5] += y[:2, :2]", ""),
    "an overlapping write": ("t = x[3] + 1", "x[2, 2:6] += x[2, 1:5]", ""),
    "a scatter": ("k = array(3, (9,), 'int64', (0, 3)); t = -x", "x[k, 0] += x[k, 1] * k", ""),
    "a write to shared memory": ("s = lend(x); y += 1", "x += y", "s *= 2"),
    "a write from shared memory": ("s = lend(y)", "x += s", "y += 100"),
    "an export": ("x += 1; t = x * 2", "x.__dlpack__()", "lend(x)[0] += 100"),
    "a cut of a long chain": ("for _ in range(8): x += y", "x += 1", ""),
}
LIMITS = {"SOFT_DEPTH": 4, "CHEAP_COPY_BYTES": 0}


def arrays_of(names):
    return {k: np.array(x).tolist() for k, x in names.items() if hasattr(x, "__dlpack__")}


def attempts(scenario, trouble, error):
    """Run a scenario until ``trouble`` no longer raises. Return how many times it did."""
    pending, action, afterwards = map(compiled, SCENARIOS[scenario])
    allowed = []  # The action has either happened, once, or not at all.
    for codes in ([pending, action, afterwards], [pending, afterwards]):
        names = numpy_scope([])
        for code in (compiled(START), *codes):
            exec(code, names)
        allowed.append(arrays_of(names))
    for count in itertools.count():
        names = program.scope([])
        exec(compiled(START), names)
        exec(pending, names)
        try:
            with trouble():
                exec(action, names)
        except error as raised:
            exec(afterwards, names)  # With the traceback still alive, as it is in a notebook.
            assert not lock._is_owned(), raised
            assert arrays_of(names) in allowed, raised
        else:
            exec(afterwards, names)
            assert arrays_of(names) == allowed[0]
            return count


@functools.cache
def loop_heads(code):
    return {x.argval for x in dis.get_instructions(code) if x.opname == "JUMP_BACKWARD"}


class Interrupter:
    """Raises KeyboardInterrupt at the first point that it has not yet tried.

    CPython delivers a signal on entering a function, jumping backwards and returning from C.
    """

    TOOL = 4

    def __init__(self, visits):
        self.visits, self.tried = visits, set()

    @contextlib.contextmanager
    def __call__(self):
        monitoring, events = sys.monitoring, sys.monitoring.events
        self.seen, self.thread = Counter(), threading.get_ident()
        callbacks = {
            events.PY_START: lambda code, at: self._point(code, at),
            events.PY_RESUME: lambda code, at: self._point(code, at),
            # Python 3.12.1 mishandles an exception from a JUMP event.
            events.INSTRUCTION: lambda code, at: (
                self._point(code, at) if at in loop_heads(code) else monitoring.DISABLE
            ),
            # CPython 3.14 itself fails to guard the gap between `__enter__` and the block.
            events.C_RETURN: lambda code, at, called, _: (
                getattr(called, "__name__", "") != "__enter__" and self._point(code, at)
            ),
            events.PY_RETURN: lambda code, at, _: (
                code.co_filename.startswith(TESTS)
                and code.co_name != "__del__"
                and self._point(code, at, depth=3)
            ),
        }
        monitoring.use_tool_id(self.TOOL, "interrupter")
        for event, callback in callbacks.items():
            monitoring.register_callback(self.TOOL, event, callback)
        monitoring.set_events(self.TOOL, sum(callbacks) | events.CALL | events.C_RAISE)
        try:
            yield
        finally:
            monitoring.set_events(self.TOOL, 0)
            monitoring.free_tool_id(self.TOOL)

    def _point(self, code, at, depth=2):
        frame = caller = sys._getframe(depth)
        if self.thread != threading.get_ident() or not frame.f_code.co_filename.startswith(PACKAGE):
            return
        place = (code, at, frame.f_lasti)
        self.seen[place] += 1
        point = (place, self.seen[place])
        if point[1] > self.visits or point in self.tried:
            return
        while caller.f_code is not attempts.__code__:
            if caller.f_code.co_filename.startswith(OPAQUE):
                return
            caller = caller.f_back
        self.tried.add(point)
        self.thread = None
        raise KeyboardInterrupt(f"{frame.f_code.co_filename}:{frame.f_lineno}, visit {point[1]}")


needs_monitoring = pytest.mark.skipif(sys.version_info < (3, 12), reason="needs sys.monitoring")


@pytest.fixture
def backend():
    backend = DeferredCpu()
    with xp.default_device(backend.device), limits.applied(LIMITS):
        yield backend


@needs_monitoring
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_ctrl_c_at_any_point(backend, scenario):
    with limits.fusion("always"):
        attempts(scenario, contextlib.nullcontext, ())
        assert attempts(scenario, Interrupter(visits=4), KeyboardInterrupt) > 10


@needs_monitoring
@pytest.mark.parametrize("mode", ["always", "auto"])
def test_ctrl_c_while_planning(backend, mode):
    interrupter = Interrupter(visits=1)

    def with_no_plans():
        evaluate.forget_plans()
        return interrupter()

    with limits.fusion(mode):
        assert attempts("equal values", with_no_plans, KeyboardInterrupt) > 100


@needs_monitoring
@pytest.mark.parametrize(
    "scenario", ["an update that reuses its buffer", "a write to shared memory"]
)
def test_ctrl_c_around_a_cuda_launch(gpu, always_fuse, scenario):
    attempts(scenario, contextlib.nullcontext, ())
    assert attempts(scenario, Interrupter(visits=2), KeyboardInterrupt) > 10


@needs_monitoring
def test_a_launch_that_is_not_committed_is_noticed(backend, always_fuse, monkeypatch):
    monkeypatch.setattr(backend, "launch_error", lambda name, error: error)  # "It never ran."
    with pytest.raises(AssertionError, match=r"plan\.py"):
        attempts("an update that reuses its buffer", Interrupter(visits=1), KeyboardInterrupt)


@pytest.mark.parametrize("mode", ["always", "auto", "off"])
def test_memory_error_at_any_allocation(backend, mode):
    allocate = backend.allocate

    @contextlib.contextmanager
    def running_out(scenario, turns):
        left = iter(range(next(turns)))

        def limited(nbytes):
            if next(left, None) is None:
                raise MemoryError(scenario)
            return allocate(nbytes)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(backend, "allocate", limited)
            yield

    with limits.fusion(mode):
        failures = [
            attempts(name, functools.partial(running_out, name, itertools.count()), MemoryError)
            for name in SCENARIOS
        ]
    assert sum(failures) > 10
