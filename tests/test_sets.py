"""Masks, `nonzero`, distinct values and membership."""

import numpy as np
import pytest
from hypothesis import given

import tenferro_xp as xp
from tenferro_xp._api import selection, sets
from tests.compare import put, quick, same, views
from tests.test_sorting import awkward


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 1])
@pytest.mark.parametrize("shape", [(1,), (9001,), (41, 503), (3, 70, 101)])
def test_masks_of_any_density(device, shape, share):
    mask = np.random.default_rng(0).random(shape) < share
    a = awkward(shape, "float32")
    same(xp.nonzero(put(mask)), np.nonzero(mask))
    same(put(a)[put(mask)], a[mask])


@pytest.mark.parametrize("dtype", ["bool", "float16", "int64", "complex128"])
def test_long_pieces_of_an_unaligned_mask(device, monkeypatch, dtype):
    monkeypatch.setattr(selection, "MAX_PIECES", 2)
    a, mask = awkward((20_001,), dtype), awkward((20_004,), "bool")
    same(put(a)[::-1][put(mask)[3:]], a[::-1][mask[3:]])
    same(xp.nonzero(put(a)), np.nonzero(a))


@pytest.mark.parametrize(("size", "kernels"), [(5000, 1), (20_000, 2)])
def test_a_mask_costs_one_read(gpu, size, kernels):
    x, mask = put(np.arange(size)), put(awkward((size,), "bool"))
    with xp.profile() as run:
        xp.evaluate(x[mask])
    assert (len(run.kernels), len(run.host_reads)) == (kernels, 1)


def test_nonzero_needs_an_axis(device):
    with pytest.raises(ValueError, match="0-d"):
        xp.nonzero(put(1))


def check_unique(x, a):
    values, indices, inverse, counts = np.unique(a, True, True, True, equal_nan=False)
    inverse = inverse.reshape(a.shape)
    same(xp.unique_all(x), (values, indices, inverse, counts))
    same(xp.unique_inverse(x), (values, inverse))
    same(xp.unique_counts(x), (values, counts))
    same(xp.unique_values(x), values)


@pytest.mark.parametrize("dtype", ["bool", "int16", "float32", "complex128"])
def test_unique(device, dtype):
    a = awkward((20, 30), dtype)
    check_unique(put(a), a)


def test_any_view(device):
    @quick
    @given(views())
    def check(pair):
        x, a = pair
        check_unique(x, a)
        same(x[x > 0], a[a > 0])
        same(xp.isin(x, x + 3), np.isin(a, a + 3))

    check()


@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [(1, 9, "int64"), (-128, 127, "int8"), (2**64 - 50, 2**64 - 1, "uint64"), (0, 10**9, "int64")],
)
def test_narrow_integers_are_counted_and_not_sorted(device, monkeypatch, low, high, dtype):
    monkeypatch.setattr(sets, "MIN_COUNTED", 100)
    a = np.random.default_rng(0).integers(low, high, (20, 20), dtype, endpoint=True)
    check_unique(put(a), a)
    with xp.profile() as run:
        xp.unique_values(put(a))
    assert high - low > a.size or "sort" not in [kernel.name for kernel in run.kernels]


@pytest.mark.parametrize("dtype", ["bool", "int16", "float32", "complex128"])
def test_isin(device, dtype):
    a = awkward((700,), dtype)
    for count in (0, 1, 40):
        same(xp.isin(put(a), put(a[:count])), np.isin(a, a[:count]))
    same(xp.isin(put(a), 1, invert=True), a != 1)


def test_isin_compares_integers_by_value(device):
    signed, unsigned = put([-1, 2**62 + 1, 5]), put([2**64 - 1, 2**62, 5], "uint64")
    same(xp.isin(signed, unsigned), np.array([False, False, True]))
    same(xp.isin(unsigned, signed), np.array([False, False, True]))
    same(xp.isin(300, put([44], "uint8")), np.False_)


@pytest.mark.real_gpu
def test_large_masks_and_sets(gpu):
    for a in (awkward((5_000_001,), "float32"), np.random.default_rng(0).integers(0, 10**9, 2**22)):
        same(put(a)[put(a) > 3], a[a > 3])
        check_unique(put(a), a)


@pytest.mark.real_gpu
def test_more_than_two_to_the_32_elements(gpu):
    size, places = 2**32 + 5, np.array([7, 2**31 + 1, 2**32 + 3])
    x = xp.zeros(size, dtype=xp.uint8)
    x[put(places)] = 1
    same(xp.nonzero(x), (places,))
    running = xp.cumulative_sum(x, dtype=xp.uint8)
    same(xp.searchsorted(running, put([1, 2, 3], "uint8")), places)
    same(xp.bincount(x), np.array([size - 3, 3]))
    same(xp.sort(x)[-4:], np.array([0, 1, 1, 1], "uint8"))
