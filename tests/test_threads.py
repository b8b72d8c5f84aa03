"""Threads that share pending arrays."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tenferro_xp as xp
from tenferro_xp._graph import sharing
from tests.deferred_cpu import DeferredCpu
from tests.differential import limits, program

THREADS = 4


@pytest.fixture(params=["deferred", "cuda"])
def place(request):
    """A device that defers, with threads switching as often as Python lets them."""
    device = DeferredCpu().device if request.param == "deferred" else request.getfixturevalue("gpu")
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    with limits.applied({"SOFT_DEPTH": 3, "MAX_PENDING_NODES": 16}), limits.fusion("auto"):
        yield device
    sys.setswitchinterval(interval)


def together(work):
    """Run ``work(k)`` in each thread, from the same moment. Return the results."""
    barrier = threading.Barrier(THREADS)
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(lambda k: (barrier.wait(), work(k))[1], range(THREADS)))


def test_a_pending_update_runs_once_whoever_asks(place):
    for _ in range(25):
        x = xp.asarray(np.arange(40), device=place)
        x += 1
        doubled = x * 2
        for k, got in enumerate(together(lambda k, x=x, y=doubled: np.asarray(y + x + k))):
            np.testing.assert_array_equal(got, 3 * np.arange(1, 41) + k)


@pytest.mark.parametrize("key", [..., slice(1, None), slice(7, 9)], ids=["all", "most", "few"])
def test_no_update_is_lost(place, key):
    x = xp.zeros(16, dtype=xp.int64, device=place)

    def work(k):
        part = x[key]
        for _ in range(60):
            part += 1

    together(work)
    expected = np.zeros(16)
    expected[key] = THREADS * 60
    np.testing.assert_array_equal(np.asarray(x), expected)


def test_scatters_to_different_elements_all_land(place):
    x = xp.zeros(2 * THREADS, dtype=xp.int64, device=place)

    def work(k):
        mine = xp.asarray([k, k + THREADS], device=place)
        for _ in range(20):
            x[mine] += 1

    together(work)
    assert np.asarray(x).tolist() == [20] * 2 * THREADS


@pytest.mark.parametrize("lends", [False, True], ids=["written", "exported and written"])
def test_a_result_never_sees_a_write_that_began_after_it(place, lends):
    x, lend = xp.zeros(16, dtype=xp.int64, device=place), program.scope([])["lend"]
    begun, finished = [0], threading.Event()

    def write():
        try:
            for _ in range(80):
                part = (lend(x) if lends else x)[7:9]
                for _ in range(2):
                    begun[0] += 1
                    part += 1
                del part
        finally:
            finished.set()

    def read():
        while not finished.is_set():
            results = [(x[7:9] * 1, begun[0]) for _ in range(8)]
            for result, at_most in results:
                first, second = np.asarray(result)
                assert first == second <= at_most

    together(lambda k: read() if k else write())
    assert int(x[8]) == 160


def test_a_result_recorded_in_the_middle_of_an_export_does_not_read_the_shared_memory(monkeypatch):
    x = xp.asarray(np.arange(4), device=DeferredCpu().device)
    make_exclusive, results = sharing.make_exclusive, []

    def switching_threads(storage):
        make_exclusive(storage)
        if not results:
            reader = threading.Thread(target=lambda: results.append(x * 2))
            reader.start()
            reader.join()

    monkeypatch.setattr(sharing, "make_exclusive", switching_threads)
    np.from_dlpack(x)[:] = 9
    assert np.asarray(results[0]).tolist() == [0, 2, 4, 6]
