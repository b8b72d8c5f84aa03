"""Input as people give it, against NumPy."""

import array
import collections
import fractions
import math

import numpy as np
import pandas as pd
import pytest

import tenferro_xp as xp
from tests.compare import put, same

pytestmark = pytest.mark.usefixtures("device")


@pytest.mark.parametrize("container", [pd.Series, pd.Index, collections.deque])
@pytest.mark.parametrize("key", [[2, 0], [True, False, True]])
def test_any_sequence_is_a_key_and_a_value(container, key):
    a = np.arange(3.0)
    x = put(a)
    same(x[container(key)], a[key])
    x[container(key)] = container([7, 8])
    a[key] = [7, 8]
    same(x, a)


def test_assignment_converts_other_numbers_and_buffers():
    x = xp.zeros(3)
    x[0] = fractions.Fraction(1, 4)
    x[1:] = array.array("i", [5, 6])
    same(x, np.array([0.25, 5, 6]))


@pytest.mark.parametrize(
    ("value", "error"),
    [
        (np.int64(300), OverflowError),
        (np.float64("nan"), ValueError),
        (math.nan, ValueError),
        (math.inf, OverflowError),
    ],
)
def test_a_scalar_that_does_not_fit_is_not_assigned(value, error):
    x = put([1, 2], "int8")
    with pytest.raises(error, match=r"^setitem: "):
        x[0] = value
    same(x, np.int8([1, 2]))


def test_integers_beyond_int64():
    same(xp.full(2, 2**63), np.full(2, 2**63))
    with pytest.raises(OverflowError, match=r"^add: "):
        xp.ones(2) + 10**400


def test_a_bool_is_a_count_but_no_axis_or_extent():
    x = xp.ones((2, 2))
    for call in (
        lambda: xp.sum(x, axis=True),
        lambda: xp.argmax(x, axis=False),
        lambda: xp.zeros((2, True)),
        lambda: xp.reshape(x, (True, 4)),
    ):
        with pytest.raises(TypeError, match="must be an integer"):
            call()
    same(xp.eye(2, k=True), np.eye(2, k=True))


@pytest.mark.parametrize("rows", [2, 20_000])
def test_any_nonzero_byte_of_a_host_bool_is_true(rows):
    a = np.tile(np.uint8([255, 0, 2, 1]), (rows, 1)).view(bool).T
    x = xp.asarray(a)
    assert x.flags.f_contiguous
    same(~x, ~a)
    same(xp.sum(x), np.sum(a))


def test_sorting_with_no_axis_flattens():
    a = np.array([[3, 1], [2, 0]]).T
    same(xp.sort(put(a), axis=None), np.sort(a, axis=None))
    same(xp.argsort(put(a), axis=None), np.argsort(a, axis=None))


@pytest.mark.parametrize("count", [2, 9])
def test_concat_keeps_the_memory_order_of_any_number_of_pieces(count):
    a = np.arange(6.0).reshape(3, 2).T
    joined = xp.concat([put(a)] * count)
    assert joined.flags.f_contiguous
    same(joined, np.concat([a] * count))


def test_a_negative_number_beside_the_exponents_is_not_one_of_them():
    exponents = xp.arange(-2, 3)
    same(2 ** exponents[2:], np.array([1, 2, 4]))
    same(2 ** exponents[exponents >= 0], np.array([1, 2, 4]))
    with pytest.raises(ValueError, match="negative power -1"):
        2 ** exponents[1:]


def test_devices_do_not_mix_in_a_list_or_as_a_count(gpu):
    here, there = xp.ones(1, dtype=xp.int64, device=gpu), xp.ones(1, dtype=xp.int64, device="cpu")
    for call in (lambda: xp.asarray([[here], [there]]), lambda: xp.repeat(here, there)):
        with pytest.raises(ValueError, match="to_device"):
            call()
    assert xp.asarray([here, there], device="cpu").tolist() == [[1], [1]]
    assert xp.asarray([[[2]], [there]]).device == there.device


def test_the_parts_of_a_complex_array_can_be_set():
    z = put([1 + 2j, 3j])
    z.real += 1
    z.imag = [7, 8]
    same(z, np.array([2 + 7j, 1 + 8j]))
    with pytest.raises(TypeError, match="no imaginary part"):
        xp.ones(2).imag = 1


def test_pythons_round_and_del():
    x = put([1.0, 2.0, 2.0])
    assert (round(xp.mean(x), 2), round(xp.mean(x))) == (1.67, 2)
    with pytest.raises(TypeError, match="0-d"):
        round(x)
    with pytest.raises(ValueError, match=r"^del: "):
        del x[0]


def write_through_ravel(x):
    x[:, ::2].ravel()[0] = 9
    x.ravel()[1] = 8
    return x


def copy_where(x):
    big = x.astype("int64") + 2**60
    np.copyto(big, x, casting="unsafe", where=x > 5)
    return big


@pytest.mark.parametrize(
    "call",
    [
        write_through_ravel,
        copy_where,
        lambda x: x.reshape(np.array([4, 3]), order="F"),
        lambda x: x.take([]),
        lambda x: x.take([[1], [0]], 1),
        lambda x: np.percentile(x, 50),
        lambda x: np.average(x, 1, np.int8([1, 1, 2, 4])),
    ],
)
def test_numpys_calls_keep_its_aliasing_and_dtypes(call):
    a = np.arange(12, dtype="float32").reshape(3, 4)
    same(call(put(a)), call(a))


@pytest.mark.parametrize("repeats", [1, 20_000])
def test_any_byte_but_zero_is_true(device, repeats):
    host = np.tile(np.uint8([255, 0, 2, 1, 128]), repeats)
    x = xp.asarray(host).view(bool)
    assert int(xp.sum(x)) == xp.nonzero(x)[0].size == int(xp.cumulative_sum(x)[-1]) == 4 * repeats
    assert np.array_equal(np.asarray(~x).view("uint8"), host == 0)
