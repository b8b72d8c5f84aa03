"""Pending work, plans, compilations and memory stay bounded, however a program goes on."""

import sys

import numpy as np
import pytest

import tenferro_xp as xp
from tests.deferred_cpu import DeferredCpu
from tests.differential import limits
from tests.differential.endurance import pending_nodes, unread_loop

SIZE = 1000
BYTES = 8 * SIZE
# The planner's sizes, scaled down so that an array of SIZE is large and sixteen fill the bound.
SCALED = {"SMALL": 64, "LAUNCH": 1000, "MAX_PENDING_BYTES": 16 * BYTES, "REVIEW_BYTES": 2 * BYTES}


@pytest.fixture
def backend():
    backend = DeferredCpu()
    with xp.default_device(backend.device), limits.fusion("auto"):
        yield backend


def vector(size=SIZE):
    return xp.asarray(np.linspace(1, 2, size))


def calls_made_by(function, *args):
    """Count calls, of Python and of C, which stand in for time."""
    count = 0

    def hear(frame, event, arg):
        nonlocal count
        count += 1

    sys.setprofile(hear)
    try:
        function(*args)
    finally:
        sys.setprofile(None)
    return count


ABSURD = {
    "rank": lambda x: xp.zeros((1,) * 65),
    "a rank of thousands": lambda x: xp.zeros((2,) * 10_000),
    "rank by reshape": lambda x: xp.reshape(x, (-1, *[1] * 64)),
    "rank by indexing": lambda x: x[(None,) * 64],
    "rank by tiling": lambda x: xp.tile(x, (1,) * 65),
    "extent": lambda x: xp.empty(10**30),
    "size": lambda x: xp.ones((2**40, 2**40)),
    "size beside an empty axis": lambda x: xp.ones((0, 2**40, 2**40)),
    "size by broadcasting": lambda x: xp.broadcast_to(x, (2**61, 4)),
    "size by an operator": lambda x: xp.ones((2**40, 1)) + xp.ones(2**40),
    "size by tiling": lambda x: xp.tile(x, (2**62,)),
    "size by repeating": lambda x: xp.repeat(x, 2**62),
    "arange": lambda x: xp.arange(1e30),
    "linspace": lambda x: xp.linspace(0, 1, 10**30),
    "eye": lambda x: xp.eye(2**40),
}


@pytest.mark.parametrize("case", ABSURD)
def test_an_absurd_shape_is_refused_before_any_work(backend, case):
    x = vector(4)
    with pytest.raises(ValueError, match=r"at most 64 axes|exceeds 2\*\*63 bytes|cannot count"):
        ABSURD[case](x)
    assert calls_made_by(pytest.raises, ValueError, ABSURD[case], x) < 5000
    assert (backend.launches, backend.peak) == (0, 32)


def test_an_array_too_large_for_memory_can_be_read_in_part(gpu):
    x = xp.arange(2**38) * 2
    with pytest.raises(MemoryError):
        xp.evaluate(x)
    assert int(x[2**37]) == 2**38


def test_the_greatest_rank_works(gpu):
    host = np.arange(2**6).reshape((2,) * 6 + (1,) * 58)
    x = xp.permute_dims(xp.asarray(host), tuple(range(64))[::-1])
    np.testing.assert_array_equal(np.asarray(xp.sum(x + 1, axis=-2)), (host.T + 1).sum(-2))


def test_a_long_loop_without_a_read_stays_flat(backend):
    samples = list(unread_loop(backend.device, 6000))
    settled = samples[3]
    for sample in samples[4:]:
        assert sample.plans == settled.plans
        assert sample.pending_nodes < 1000
        assert sample.device_bytes < 10_000
        assert sample.host_blocks < settled.host_blocks + 6000


def test_a_shared_subexpression_is_not_walked_as_a_tree(backend):
    def doubling(depth):
        x = xp.asarray([1.0, 2.0, 3.0])
        for _ in range(depth):
            x = x + xp.roll(x, 1)
        assert float(xp.sum(x)) == pytest.approx(6 * 2.0**depth)

    with limits.fusion("always"):
        assert calls_made_by(doubling, 40) < 8 * calls_made_by(doubling, 10)


def pairwise_total(x, width):
    terms = [x * k for k in range(width)]
    while len(terms) > 1:
        terms = [*map(xp.add, terms[::2], terms[1::2]), *terms[len(terms) // 2 * 2 :]]
    return terms[0]


WIDE = {
    "a tree": pairwise_total,
    "a chain": lambda x, width: sum([x * k for k in range(width)]),
    "a stack": lambda x, width: xp.sum(xp.stack([x * k for k in range(width)]), axis=0),
    "reductions": lambda x, width: sum([xp.max(x * k) for k in range(width)]),
}


@pytest.mark.parametrize("case", WIDE)
def test_cost_is_linear_in_the_width_of_a_graph(backend, case):
    def run(width):
        with limits.fusion("always"):
            assert float(xp.max(WIDE[case](xp.arange(2.0) + vector(2), width))) == 1.5 * width * (
                width - 1
            )

    assert calls_made_by(run, 1000) < 20 * calls_made_by(run, 100)
    assert len(backend.sources) < 60


def test_held_results_are_computed_before_they_pile_up(backend):
    x, results = vector(4), []
    with limits.applied({"MAX_PENDING_NODES": 200}):
        for k in range(2000):
            results.append(x * k)
            if k % 333 == 0:
                assert pending_nodes() < 400
    assert float(results[1234][0]) == 1234


@pytest.mark.parametrize("period", [1, 2, 3, 7, 13, 31, 50, 97, 101, 200, 257])
def test_a_steady_loop_stops_compiling(backend, period):
    functions = [xp.sin, xp.cos, xp.tanh, xp.negative, xp.abs, xp.atan]
    body = [functions[k] for k in np.random.default_rng(period).integers(0, 6, period)]
    x, compiled = vector(8), []
    with limits.fusion("always"):
        for _ in range(2):
            for _ in range(max(8, 3000 // period)):
                for function in body:
                    x = function(x)
            compiled.append(backend.compiled)
    assert compiled[0] == compiled[1] <= 12


def test_a_moving_index_compiles_nothing_new(backend):
    table, x = xp.zeros((300, 8)), vector(8)
    for step in range(300):
        x = x * 0.5 + table[step - 1]
        table[step] = x
        if step == 50:
            compiled = backend.compiled
    assert backend.compiled <= compiled + 4


def solver(steps):
    """Conjugate gradients: the residual is read, and the solution is never among its ancestors."""
    diagonal = xp.asarray(np.linspace(1, 1e4, SIZE))
    x, r, p = xp.zeros(SIZE), vector(), vector()
    squares = xp.sum(r * r)
    for _ in range(steps):
        product = diagonal * p
        rate = squares / xp.sum(p * product)
        x += rate * p
        r -= rate * product
        before, squares = squares, xp.sum(r * r)
        assert float(squares) > 0
        p = r + squares / before * p
    return x


def uploads(steps):
    total = xp.zeros(SIZE)
    for _ in range(steps):
        total += vector()
    return total


def library_calls(steps):
    x, total = xp.reshape(vector(), (100, 10)), 0
    for step in range(steps):
        total = total + x @ xp.full((10, 10), step / 8)
    return total


def sorts(steps):
    x, total = vector(), 0
    for step in range(steps):
        total = total + xp.sort(x * step)
    return total


def statistics(steps):
    """Each small result, held and not read, would keep a large array alive."""
    return xp.stack([xp.mean(vector()) for _ in range(steps)])


def elements(steps):
    x, history = vector(), []
    for _ in range(steps):
        x = xp.sin(x)
        xp.evaluate(x)
        history.append(x[0])
    return xp.stack(history)


@pytest.mark.parametrize("work", [solver, uploads, library_calls, sorts, statistics, elements])
def test_pending_work_does_not_hoard_memory(backend, work):
    with limits.applied(SCALED), limits.fusion("always"):
        xp.evaluate(work(120))
    assert backend.peak < SCALED["MAX_PENDING_BYTES"] + 12 * BYTES
