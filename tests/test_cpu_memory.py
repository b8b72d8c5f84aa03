"""The CPU device reuses the memory of results, but never while anything can see it."""

import numpy as np
import pytest

import tenferro_xp as xp
from tenferro_xp._backends.cpu import memory

SIZE = 50_021


def test_a_dropped_result_is_reused():
    x = xp.ones(SIZE, device="cpu")
    assert len({np.asarray(x + k).ctypes.data for k in range(20)}) == 1


@pytest.mark.parametrize(
    "hold",
    [lambda y: y[5:], lambda y: np.asarray(y)[5:], np.from_dlpack, lambda y: np.asarray(y).data],
)
@pytest.mark.parametrize("make", [lambda x: x + 1, xp.cumulative_prod, lambda x: xp.roll(x, 1)])
def test_memory_that_is_still_seen_is_not(make, hold):
    x = xp.ones(SIZE, device="cpu")
    held = hold(make(x))
    before = np.array(held)
    for k in range(20):
        x - k
    assert np.array_equal(np.asarray(held), before)


def test_few_blocks_are_kept():
    for extra in range(30):
        xp.ones(SIZE + extra, device="cpu")
    assert len(memory._recent) == memory.MAX_KEPT_BLOCKS
