"""Indexing and assignment, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tenferro_xp as xp
from tenferro_xp._api.indexing import advanced

pytestmark = pytest.mark.usefixtures("device")

SHAPE = (4, 5, 6)
MASK = np.random.default_rng(0).random(SHAPE) > 0.5
ROWS = np.array([[3], [0], [3]])

KEYS = [
    np.s_[1],
    np.s_[-1, 2, 3],
    np.s_[..., None, ::-2],
    np.s_[1:3, ::2, 10:],
    np.s_[np.int8(2), np.uint64(1) :],
    np.s_[()],
    np.s_[[0, -1, 0]],
    np.s_[[]],
    np.s_[:, [4, 4, 1], 1:],
    np.s_[ROWS, :, [1, 5]],
    np.s_[:, ROWS, [1, 1]],
    np.s_[2, :, [0, 3]],
    np.s_[:, [0, 1], ..., [2, 3]],
    np.s_[None, ROWS.astype("uint8"), None],
    np.s_[np.array(2)],
    np.s_[MASK],
    np.s_[MASK[:, :, 0]],
    np.s_[MASK[:, 0, 0], 1],
    np.s_[1:, MASK[0]],
    np.s_[..., MASK[0, 0]],
    np.s_[[0, 1], :, np.arange(6) < 2],
    np.s_[np.zeros(SHAPE, bool)],
    np.s_[True],
    np.s_[:, False],
]


def on_device(key):
    items = key if isinstance(key, tuple) else (key,)
    return tuple(xp.asarray(x) if isinstance(x, np.ndarray) else x for x in items)


def pairs():
    """Yield the same array in NumPy and here, contiguous and then as a strided view."""
    host = np.arange(120.0).reshape(SHAPE)
    yield host, xp.asarray(host, copy=True)
    host = np.arange(240.0).reshape(6, 10, 4)
    yield host.T[::-1, ::2], xp.permute_dims(xp.asarray(host, copy=True), (2, 1, 0))[::-1, ::2]


@pytest.mark.parametrize("key", KEYS, ids=range(len(KEYS)))
def test_getitem(key):
    for host, x in pairs():
        assert_array_equal(np.asarray(x[key]), host[key], strict=True)
        assert_array_equal(np.asarray((x + 1)[on_device(key)]), host[key] + 1, strict=True)


@pytest.mark.parametrize("key", KEYS, ids=range(len(KEYS)))
def test_setitem(key):
    for host, x in pairs():
        values = np.asarray(-np.arange(host[key].size).reshape(host[key].shape))
        for value in (0.5, values, np.float32(2)):
            host[key] = value
            x[on_device(key)] = value
            assert_array_equal(np.asarray(x), host)
        host[key] += 1
        x[key] += 1
        assert_array_equal(np.asarray(x), host)


def test_a_scatter_reads_its_own_array_first():
    host = np.random.default_rng(0).permutation(1000)
    x = xp.asarray(host, copy=True)
    x[x] = x[::-1]
    expected = host.copy()
    expected[host] = host[::-1]
    assert_array_equal(np.asarray(x), expected)


def test_take_and_take_along_axis():
    for host, x in pairs():
        order = np.argsort(-host, axis=1)[:, :2, :1] - 5
        assert_array_equal(np.asarray(xp.take(x, xp.asarray([5, -6]), axis=-1)), host[..., [5, -6]])
        assert_array_equal(np.asarray(xp.take(x, [[7, 100]])), host.take([[7, 100]]))
        got = xp.take_along_axis(x, xp.asarray(order), axis=1)
        assert_array_equal(np.asarray(got), np.take_along_axis(host, order, 1))


@pytest.mark.parametrize(
    ("key", "message"),
    [
        (4, "4 is out of bounds for axis 0 with size 4"),
        (np.s_[:, [0, -6]], "-6 is out of bounds for axis 1 with size 5"),
        (np.array([2**63], "uint64"), "out of bounds"),
        (np.s_[0, 0, 0, 0], "too many"),
        (np.s_[..., 0, ...], "only one ellipsis"),
        (1.0, "not an integer"),
        (np.array([1.0]), "must be integers"),
        (MASK[0], r"mask of shape \(5, 6\)"),
        (np.s_[[0, 1], [0, 1, 2]], "do not broadcast"),
    ],
)
def test_a_bad_key_raises_and_changes_nothing(key, message):
    host, x = next(pairs())
    for form in (key, on_device(key)):
        with pytest.raises(IndexError, match=message):
            x[form]
        with pytest.raises(IndexError, match=message):
            x[form] = 0
    assert_array_equal(np.asarray(x), host)


def test_a_bad_value_raises_and_changes_nothing():
    x = xp.arange(6, dtype=xp.int8)
    for key in (slice(3), [0, 1, 2], x < 3):
        for value, error in [(xp.ones(2), ValueError), (300, OverflowError), (1j, TypeError)]:
            with pytest.raises(error, match="setitem"):
                x[key] = value
    with pytest.raises(TypeError, match="add: cannot cast a float64 result to int8 in place"):
        x += 0.5
    with pytest.raises(ValueError, match="read-only"):
        xp.broadcast_to(x, (2, 6))[0] = 1
    assert x.tolist() == list(range(6))


@pytest.mark.parametrize("flip", [1, -1])
def test_sliding_windows_over_distinct_indices_repeat_them(gpu, monkeypatch, flip):
    # The emulator's threads run in order, so the values alone would not show a race.
    settled, settle = [], advanced._last_wins
    monkeypatch.setattr(advanced, "_last_wins", lambda *args: settled.append(1) or settle(*args))
    values = np.arange(12.0).reshape(4, 3)
    want, x = np.zeros(12), xp.zeros(12, device=gpu)
    x[xp.arange(12, device=gpu).reshape(4, 3)[::flip]] = values * 0
    assert not settled
    for ns, target in ((np, want), (xp, x)):
        numbers = ns.arange(6, device=target.device)
        target[ns.lib.stride_tricks.sliding_window_view(numbers, 3)[::flip]] = values
    assert settled
    assert_array_equal(np.asarray(x), want)
