"""Sorts and searches, through each kernel."""

import numpy as np
import pytest
from hypothesis import given

import tenferro_xp as xp
from tenferro_xp._api import sorting
from tests.compare import put, quick, same, views


def awkward(shape, dtype):
    """Many ties, both zeros, both extremes, and NaNs of either sign."""
    rng, dtype = np.random.default_rng(1), np.dtype(dtype)
    if dtype.kind == "c":
        return awkward((*shape, 2), np.finfo(dtype).dtype).view(dtype)[..., 0]
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    if dtype.kind == "f":
        special = [0.0, -0.0, np.inf, -np.inf, np.nan, -np.nan]
    else:
        special = [0, np.iinfo(dtype).min, np.iinfo(dtype).max]
    ordinary = rng.integers(-50, 50, shape).astype(dtype)
    return np.where(rng.random(shape) < 0.3, rng.choice(np.array(special, dtype), shape), ordinary)


def check_sort(a, axis=-1, descending=False):
    keys = a if not descending else -a if a.dtype.kind in "fc" else ~a
    order = np.argsort(keys, axis, kind="stable")
    same(xp.argsort(put(a), axis=axis, descending=descending), order)
    got = np.asarray(xp.sort(put(a), axis=axis, descending=descending))
    assert got.dtype == a.dtype
    assert got.tobytes() == np.take_along_axis(a, order, axis).tobytes()


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((1,), 0),
        ((700, 2), 1),  # Several lines in a block,
        ((300, 15), 1),
        ((50, 100), 1),
        ((4, 7, 300), 1),  # side by side,
        ((90, 40, 3), 1),
        ((1000, 9), 0),
        ((1100, 3), 0),  # transposed first,
        ((7680,), 0),  # one line in a block,
        ((2, 7681), 1),  # and one, two or three merges in memory.
        ((17_001,), 0),
        ((31_003,), 0),
    ],
)
def test_every_shape_class(device, shape, axis):
    check_sort(awkward(shape, "float32"), axis)


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("dtype", ["bool", "int16", "uint64", "float16", "float64", "complex128"])
def test_dtypes_in_both_directions(device, dtype, descending):
    check_sort(awkward((2600 if dtype == "complex128" else 500,), dtype), descending=descending)


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_radix_sort_keeps_ties_and_bits(gpu, monkeypatch, dtype, descending):
    from tenferro_xp._backends.cuda.ordering import sort

    monkeypatch.setattr(sort, "MIN_REPEATED_RADIX_LENGTH", 5000)
    monkeypatch.setattr(sort, "RADIX_PIECES", 2)
    with xp.profile() as run:
        check_sort(awkward((2, 5003), dtype), descending=descending)
    assert sum(kernel.name == "radix_sort" for kernel in run.kernels) == 4


@pytest.mark.parametrize(
    ("low", "span", "dtype"),
    [
        (-100, 255, "int64"),
        (-(2**63), 256, "int64"),
        (2**63, 2**32 - 1, "uint64"),
        (0, 2**32, "int64"),
    ],
)
def test_long_lines_of_integers_in_any_range(gpu, monkeypatch, low, span, dtype):
    monkeypatch.setattr(sorting, "MIN_NARROWED", 100)
    a = np.random.default_rng(0).integers(low, low + span, 200, dtype)
    a[:2] = np.array([low + span, low], dtype)
    check_sort(a)


@pytest.mark.real_gpu
@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64"])
@pytest.mark.parametrize("shape", [(3_000_001,), (9, 200_001), (30_001, 100)])
def test_large_sorts(gpu, shape, dtype, descending):
    check_sort(awkward(shape, dtype), descending=descending)


def test_any_view(device):
    @quick
    @given(views(min_dims=1))
    def check(pair):
        x, a = pair
        for axis in range(a.ndim):
            same(xp.sort(x, axis=axis), np.sort(a, axis))
            same(xp.argsort(x, axis=axis), np.argsort(a, axis, kind="stable"))
        same(xp.searchsorted(put([3.0, 0, -3])[::-1], x), np.searchsorted([-3.0, 0, 3], a))

    check()


def test_a_small_sort_is_one_kernel_and_its_indices_need_no_check(gpu):
    x = put(awkward((60, 70), "float32"))
    with xp.profile() as run:
        order = xp.argsort(x, axis=0)
        xp.evaluate(order)
        xp.take_along_axis(x, order, axis=0)
    assert len(run.kernels) == 1
    assert not run.host_reads


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("dtype", ["int16", "float16", "float32", "complex64"])
def test_searchsorted(device, dtype, side):
    for size, count in ((0, 3), (1, 9), (7, 600), (64, 64), (3000, 1), (3000, 1100)):
        table, queries = np.sort(awkward((size,), dtype)), awkward((count,), dtype)
        same(
            xp.searchsorted(put(table), put(queries), side=side), table.searchsorted(queries, side)
        )


def test_searchsorted_with_more_queries_than_threads(gpu):
    table, queries = np.sort(awkward((999,), "float32")), awkward((70_001,), "float32")
    same(xp.searchsorted(put(table), put(queries)), table.searchsorted(queries))


def test_searchsorted_operands(device):
    a = np.array([5, 1, 100, 3], "int8")
    x = put(np.sort(a))
    assert [int(xp.searchsorted(x, v)) for v in (3, 3.5, 1000, -1000, 2**70)] == [1, 2, 4, 0, 4]
    same(xp.searchsorted(put(a), [4, 6], sorter=put(np.argsort(a))), np.array([2, 3]))
    with pytest.raises(ValueError, match="side"):
        xp.searchsorted(x, 1, side="middle")
    with pytest.raises(ValueError, match="one axis"):
        xp.searchsorted(x[None], 1)
    with pytest.raises(IndexError):
        xp.searchsorted(x, 1, sorter=put([0, 1, 2, 9]))
