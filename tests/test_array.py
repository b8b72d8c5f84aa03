import copy
import operator
import pickle

import numpy as np
import pytest

import tenferro_xp as xp
from tests.compare import put, same

ARITHMETIC = ["add", "sub", "mul", "floordiv", "mod", "pow", "and", "or", "xor", "lshift", "rshift"]


@pytest.mark.parametrize("name", [*ARITHMETIC, "truediv", "lt", "le", "gt", "ge", "eq", "ne"])
def test_operators_take_host_data_on_either_side(device, name):
    op, a = getattr(operator, f"__{name}__"), np.array([1, 2, 5])
    for other in (3, np.int64(3), np.array([3, 1, 2]), [3, 1, 2]):
        same(op(put(a), other), op(a, other))
        same(op(other, put(a)), op(other, a))


@pytest.mark.parametrize("name", ARITHMETIC)
def test_in_place_operators_write_through_views(device, name):
    op, a = getattr(operator, f"__i{name}__"), np.array([1, 2, 5, 7])
    x = put(a)
    tail = x[1:]
    assert op(tail, 2) is tail
    op(a[1:], 2)
    same(x, a)


def test_in_place_operators_keep_dtype_and_shape(device):
    x = put([[1, 2], [3, 4]])
    for op, other in ((operator.ipow, 0.5), (operator.imatmul, xp.eye(2)), (operator.itruediv, 2)):
        with pytest.raises(TypeError, match="float64"):
            op(x, other)
    with pytest.raises(ValueError, match="shape"):
        x @= x[:, :1]
    x @= x
    same(x, np.array([[7, 10], [15, 22]]))


def test_operators_give_way_to_foreign_types(device):
    class Other:
        __radd__ = __rpow__ = __rmatmul__ = __gt__ = lambda self, x: "theirs"

    x = xp.ones(2)
    for op in (operator.add, operator.iadd, operator.pow, operator.imatmul, operator.lt):
        assert op(x, Other()) == "theirs"
    assert operator.eq(x, None) is False
    with pytest.raises(TypeError, match="unsupported operand"):
        x - "a"
    with pytest.raises(TypeError, match="bitwise_and: not defined for float64"):
        x & x
    with pytest.raises(TypeError, match="unhashable"):
        hash(x)


def test_conversion_to_python(device):
    x = put([[1.5, -2.5], [0.0, 4.0]])
    assert (float(x[0, 0]), int(x[0, 1]), complex(x[1, 1]), bool(x[1, :1])) == (1.5, -2, 4, False)
    assert (x.item(1), x.item(1, 1), x.item((0, 0)), x[:1, :1].item()) == (-2.5, 4.0, 1.5, 1.5)
    assert x.T.tolist() == [row.tolist() for row in x.T] == [[1.5, 0.0], [-2.5, 4.0]]
    assert (len(x), x.nbytes, x.itemsize, 4 in x, 5 in x) == (2, 32, 8, True, False)
    assert "abc"[put(2, "uint8")] == "c"


@pytest.mark.parametrize(
    ("convert", "values", "error"),
    [
        (bool, [1, 2], ValueError),
        (bool, [], ValueError),
        (float, [1.0, 2.0], TypeError),
        (float, 1j, TypeError),
        (int, np.nan, ValueError),
        (int, np.inf, OverflowError),
        (operator.index, 1.0, TypeError),
        (operator.index, True, TypeError),
        (len, 1, TypeError),
        (iter, 1, TypeError),
        (xp.Array.item, [1, 2], ValueError),
    ],
)
def test_conversions_that_numpy_refuses(convert, values, error):
    with pytest.raises(error):
        convert(xp.asarray(values, device="cpu"))


@pytest.mark.parametrize("shape", [(), (0,), (2, 0), (5,), (2000,), (40, 7, 1, 6), (2, 900)])
def test_text_is_numpys(device, shape):
    a = np.random.default_rng(0).standard_normal(shape).T
    x = put(a)
    assert str(x) == f"{x}" == str(a)
    values = np.array2string(a, separator=", ", prefix="Array(", suffix=",")
    assert repr(x).startswith(f"Array({values},")
    assert repr(x).endswith(f"dtype=float64, device='{device}')")


def test_format_applies_to_each_element(device):
    assert f"{put(2.0) / 3:.3f} {put([1, 2]):03d}" == "0.667 [001 002]"


def test_printing_a_large_array_moves_only_its_edges(gpu):
    x = xp.reshape(xp.arange(10**10), (10**5, 10**5)) + 1
    with xp.profile() as run:
        text = repr(x)
    assert "9999999999, 10000000000]], shape=(100000, 100000)" in " ".join(text.split())
    assert sum(event.nbytes for event in run.transfers) == 36 * 8


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, xp.Array, xp.Array.copy])
def test_copies_are_independent(device, duplicate):
    x = put([1, 2])
    y = duplicate(x)
    y += 1
    assert (x.tolist(), y.tolist(), y.device) == ([1, 2], [2, 3], device)


def test_pickle_holds_only_the_view_and_lands_on_the_readers_device(device):
    data = pickle.dumps(xp.arange(100_000, device="cpu")[::-25_000])
    assert len(data) < 300
    assert b"tenferro_xp._" not in data
    x = pickle.loads(data)
    x += 1
    assert (x.device, x.tolist()) == (device, [100_000, 75_000, 50_000, 25_000])


def test_flags_are_numpys():
    for call in ("x", "x.T[0]", "x[:1]", "x[:, ::2]", "np.broadcast_to(x, (2, 2, 3))"):
        got, want = (
            eval(call, {"x": x, "np": np}).flags
            for x in (xp.ones((2, 3), device="cpu"), np.ones((2, 3)))
        )
        for name in ("c_contiguous", "f_contiguous", "owndata", "writeable"):
            assert getattr(got, name) == got[name.upper()] == getattr(want, name)


def test_view_reads_and_writes_the_same_bytes(device):
    a = np.arange(12.0).reshape(3, 4)
    x = put(a) + 0
    for dtype in ("int64", "uint8", "complex128"):
        same(x[1:].view(dtype), a[1:].view(dtype))
    for array in (x, a):
        array.view("int64")[0] = 1
    same(x, a)
    for bad in (x.T, x[:, :3], x[0, 0]):
        with pytest.raises(ValueError, match="view: cannot read float64"):
            bad.view("complex128")


@pytest.mark.parametrize(
    "call",
    [
        "sum(1)",
        "sum(axis=(0, 2), dtype='float32', keepdims=True)",
        "mean(0)",
        "std(ddof=1)",
        "var(-1)",
        "max(0)",
        "argmin(axis=1)",
        "any()",
        "cumsum()",
        "clip(2, 9)",
        "reshape(3, -1)",
        "reshape((4, 3), order='F')",
        "transpose()",
        "transpose(1, 0, 2)",
        "swapaxes(0, -1)",
        "squeeze()",
        "T.ravel('K')",
        "flatten('F')",
        "astype('int8')",
        "repeat(2, 0)",
        "take([[0, 1]], 2)",
        "round(1)",
        "nonzero()",
    ],
)
def test_methods_are_numpys(device, call):
    a = np.arange(12.0).reshape(3, 1, 4) / 3
    same(eval(f"x.{call}", {"x": put(a)}), eval(f"x.{call}", {"x": a}), rtol=1e-6)


def test_an_array_can_be_made_read_only(device):
    x = xp.arange(3)
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        x[1:][0] = 5
    with pytest.raises(ValueError, match="stays so"):
        x.flags.writeable = True
    assert (x + 1).flags.writeable
