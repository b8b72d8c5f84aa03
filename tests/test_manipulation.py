import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tenferro_xp as xp
from tests.compare import put, quick, same, views

VIEWS = [
    "flip(x)",
    "flip(x, axis=-1)",
    "expand_dims(x, axis=(0, -1))",
    "squeeze(x[None], axis=0)",
    "moveaxis(x, (0, 1), (-1, 0))",
    "permute_dims(x, (-1, *range(x.ndim - 1)))",
    "reshape(x, (x.size,))",
    "reshape(x, x.shape[::-1])",
]
COPIES = [
    "concat([x, x[:0], x[::-1] > 0])",
    "concat([x, x.T], axis=None)",
    "concat([x] * 9, axis=-1)",
    "stack([x, x + 1], axis=1)",
    "roll(x, 5)",
    "roll(x, (1, -7, 2), axis=(0, 1, 0))",
    "tile(x, (2, 1))",
    "tile(x, (2, 1, 0, 3))",
    "repeat(x, 2, axis=0)",
    "repeat(x, xp.arange(x.shape[-1]) % 3, axis=-1)",
    "diff(x, axis=0, n=2, prepend=1.0, append=x)",
    "diff(x > 0)",
    "pad(x, ((1, 0), (2, 3)), constant_values=(7, 8))",
    "unstack(x, axis=1)",
    "broadcast_arrays(x, xp.ones((2, *x.shape)))",
]


@pytest.mark.parametrize("call", VIEWS)
@quick
@given(views(min_dims=2))
def test_views_alias_where_numpys_do(call, pair):
    with xp.default_device("cpu"):
        x, a = pair
        got, want = eval(f"xp.{call}", {"xp": xp, "x": x}), eval(f"xp.{call}", {"xp": np, "x": a})
        same(got, want)
        got[...] = want[...] = 99
        same(x, a)


@pytest.mark.parametrize("call", COPIES)
@quick
@given(data=st.data())
def test_matches_numpy_on_any_strides(device, call, data):
    x, a = data.draw(views(min_dims=2, max_dims=2))
    same(eval(f"xp.{call}", {"xp": xp, "x": x}), eval(f"xp.{call}", {"xp": np, "x": a}))


def test_roll_and_tile_over_many_axes(device):
    a = np.arange(32).reshape((2,) * 5)
    same(xp.roll(put(a), 1, axis=(0, 1, 2, 3, 4)), np.roll(a, 1, axis=(0, 1, 2, 3, 4)))
    wide = np.arange(2).reshape((1,) * 39 + (2,))
    assert xp.tile(put(wide), (2,)).reshape(-1).tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize("mode", ["edge", "wrap", "reflect", "symmetric"])
def test_pad_wider_than_the_array(device, mode):
    a = np.arange(3.0)[None]
    same(xp.pad(put(a), (8, 2), mode), np.pad(a, (8, 2), mode))


def test_broadcast_views_refuse_writes(device):
    with pytest.raises(ValueError, match="read-only"):
        xp.broadcast_to(xp.ones(2), (3, 2))[0] = 1


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ("reshape(x, (4, -1))", ValueError, r"\(2, 3\) cannot take shape \(4, -1\)"),
        ("reshape(x, (-1, -1))", ValueError, "one extent of -1"),
        ("reshape(x[:0], (0, -1))", ValueError, "cannot take"),
        ("reshape(x.T, (6,), copy=False)", ValueError, "needs a copy"),
        ("broadcast_to(x, (3,))", ValueError, "does not broadcast"),
        ("broadcast_shapes((2,), (3,))", ValueError, "could not be broadcast"),
        ("expand_dims(x, axis=3)", IndexError, "out of bounds"),
        ("squeeze(x, axis=0)", ValueError, "extent 1"),
        ("permute_dims(x, (0,))", ValueError, "do not permute"),
        ("permute_dims(x, (0, 0))", ValueError, "twice"),
        ("moveaxis(x, (0, 1), 0)", ValueError, "different numbers"),
        ("concat([])", ValueError, "at least one"),
        ("concat([x, x.T])", ValueError, r"\(2, 3\) and \(3, 2\)"),
        ("concat([x[0, 0]])", ValueError, "use stack"),
        ("stack([x, x[0]])", ValueError, "differ"),
        ("roll(x, (1, 2, 3), axis=(0, 1))", ValueError, "differ in length"),
        ("tile(x, (-1,))", ValueError, "negative"),
        ("repeat(x, -1)", ValueError, "negative"),
        ("repeat(x, [1, -1], axis=0)", ValueError, "negative"),
        ("repeat(x, [1, 2], axis=1)", ValueError, "extent 3"),
        ("repeat(x, x[0], axis=1)", TypeError, "integers"),
        ("pad(x, -1)", ValueError, "negative"),
        ("pad(x, (1, 2, 3))", ValueError, "pair for each"),
        ("pad(x[:0], 1, 'wrap')", ValueError, "axis 0 is empty"),
        ("diff(x, n=-1)", ValueError, "negative"),
    ],
)
def test_errors_name_the_function(call, error, message):
    with pytest.raises(error, match=f"^{call.partition('(')[0]}: .*{message}"):
        eval(f"xp.{call}", {"xp": xp, "x": xp.ones((2, 3), device="cpu")})


def test_devices_do_not_mix(gpu):
    with pytest.raises(ValueError, match="concat: x1 is on cuda:0 and x2 is on cpu"):
        xp.concat([xp.ones(1), xp.ones(1, device="cpu")])


def test_joins_are_index_arithmetic(gpu, always_fuse):
    def program(ns, x):
        return (
            ns.roll(x, 1, axis=0)
            + ns.concat([x[:, 1:], -x[:, :1]], axis=1)
            + ns.tile(x[:1], (8, 1))
        )

    a = np.arange(64.0).reshape(8, 8)
    x = put(a)
    with xp.profile() as run:
        same(program(xp, x), program(np, a))
    assert len(run.kernels) == 1
