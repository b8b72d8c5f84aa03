import itertools
import math
import operator

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tenferro_xp as xp
from tenferro_xp._api.powers import pow_primitive
from tenferro_xp._core import dtypes
from tenferro_xp._core.catalog import elementwise as ops
from tests.accuracy import together

pytestmark = pytest.mark.usefixtures("always_fuse")

INF, NAN = math.inf, math.nan
DTYPES = [dtype.name for dtype in (*dtypes.STANDARD, dtypes.FLOAT16)]
FLOATS = ["float16", "float32", "float64"]
COMPLEX = ["complex64", "complex128"]

ELEMENTARY = """acos acosh asin asinh atan atanh cos cosh exp expm1 log log1p log2 log10 sin sinh
    tan tanh sqrt"""
UNARY = f"""{ELEMENTARY} abs bitwise_invert ceil conj floor imag isfinite isinf isnan logical_not
    negative positive real reciprocal round sign signbit square trunc"""
COMPARISONS = "equal not_equal less less_equal greater greater_equal"
BINARY = f"""{COMPARISONS} add atan2 bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift
    bitwise_xor copysign divide floor_divide hypot logaddexp logical_and logical_or logical_xor
    maximum minimum multiply nextafter pow remainder subtract"""
ROUNDED = {*ELEMENTARY.split(), "atan2", "hypot", "logaddexp", "pow"} - {"sqrt"}
ROUNDED_IF_COMPLEX = {"abs", "divide", "multiply", "reciprocal", "sign", "sqrt", "square"}


@pytest.fixture(autouse=True)
def quiet_numpy():
    with np.errstate(all="ignore"):
        yield


def samples(dtype):
    """The edges of a dtype, and a few ordinary values."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        sizes = [0, 1, 2, 3, 7, info.bits - 1, info.bits, 100, 2**31, 2**32 + 5, info.max - 1]
        values = {info.min, info.max, *sizes, *[-n for n in sizes]}
        return np.array(sorted(n for n in values if info.min <= n <= info.max), dtype)
    if dtype.kind == "f":
        info = np.finfo(dtype)
        sizes = [0, info.smallest_subnormal, info.tiny, 0.1, 0.5, 1, 1.5, 2.5, 3, 7.7, 999.5]
        sizes = np.array([*sizes, info.max, INF, NAN], dtype)
        return np.concatenate([sizes, -sizes])
    return grid([-2.5, -1, -0.0, 0, 0.3, 1, 4], dtype)


def grid(parts, dtype):
    return np.array([complex(*pair) for pair in itertools.product(parts, repeat=2)], dtype)


def pairs(a, b):
    return np.repeat(a, b.size), np.tile(b, a.size)


def assert_same(got, want, name="", ulps=0, signed_zeros=True):
    assert (got.dtype, got.shape) == (want.dtype, want.shape), name
    if want.dtype.kind not in "fc":
        return assert_array_equal(got, want, name)
    info = np.finfo(want.dtype)
    slack = ulps * np.maximum(
        info.eps * np.nan_to_num(abs(want), posinf=0), info.smallest_subnormal
    )
    for g, w in ((got.real, want.real), (got.imag, want.imag)):
        close = abs(g - w) <= np.maximum(slack, ulps * info.eps * np.nan_to_num(abs(w), posinf=0))
        good = close | (g == w) | (np.isnan(g) & np.isnan(w))
        if signed_zeros:
            good &= (w != 0) | (np.signbit(g) == np.signbit(w))
        assert good.all(), (name, np.flatnonzero(~good), got[~good], want[~good])


def expected(name, *operands):
    """NumPy's result, but for the standard's special cases and our wider floats."""
    want = getattr(np, name)(*operands)
    if name == "round" and operands[0].dtype == bool:
        return operands[0]
    if want.dtype == np.float16 and operands[0].dtype.kind != "f":
        return expected(name, *[x.astype("float32") for x in operands])
    if want.dtype.kind == "f" and name == "floor_divide":
        return np.where(np.isinf(operands).any(axis=0), np.divide(*operands), want)
    if name == "nextafter":
        return np.where(np.equal(*operands), operands[1], want)
    return want


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_function_matches_numpy(device, dtype):
    a, b = pairs(samples(dtype), samples(dtype))
    x, y = xp.asarray(a), xp.asarray(b)
    calls = {name: [(x,), (a,)] for name in UNARY.split()}
    calls |= {name: [(x, y), (a, b)] for name in BINARY.split()}
    if a.dtype.kind in "iu":
        calls["pow"] = [(x, y & 127), (a, b & 127)]
        calls["reciprocal"] = [(x | 1,), (a | 1,)]
    if a.dtype.kind == "b":
        del calls["positive"]  # Versions of NumPy differ.
    results, wanted = {}, {}
    for name, (ours, theirs) in calls.items():
        try:
            wanted[name] = expected(name, *theirs)
        except TypeError:
            with pytest.raises(TypeError, match=f"^{name}: not defined for {dtype}"):
                getattr(xp, name)(*ours)
        else:
            results[name] = getattr(xp, name)(*ours)
    for name, got in together(results).items():
        want, is_complex = wanted[name], a.dtype.kind == "c"
        rounded = name in ROUNDED or (is_complex and name in ROUNDED_IF_COMPLEX)
        signed = name not in ("maximum", "minimum")
        if is_complex and name in ("pow", "reciprocal", "divide", "expm1", "log1p"):
            got, want, signed = got[np.isfinite(want)], want[np.isfinite(want)], False
        ulps = 64 if is_complex and name == "pow" else 8 * rounded
        assert_same(got, want, name, ulps, signed)


@pytest.mark.parametrize("dtype", COMPLEX)
def test_complex_special_cases_are_c99s(device, dtype):
    z = grid([-INF, -2, -1, -0.0, 0, 0.5, 1, INF, NAN], dtype)
    x = xp.asarray(z)
    names = set(ELEMENTARY.split()) - {"expm1", "log1p"}
    got = together({name: getattr(xp, name)(x) for name in [*ELEMENTARY.split(), "sign", "abs"]})
    wanted = {name: getattr(np, name)(z) for name in [*sorted(names), "abs"]}
    wanted["expm1"], wanted["log1p"] = np.exp(z) - 1, np.log(z + 1)
    wanted["log1p"].imag = np.arctan2(z.imag, z.real + 1)
    wanted["acosh"].imag[(z.real == 0) & np.isnan(z.imag)] = np.pi / 2
    wanted["sign"] = np.where(np.isnan(z), complex(NAN, NAN), np.sign(z))
    open_sign = ~np.isfinite(z)  # The standard leaves many signs open here.
    for name, want in wanted.items():
        assert_same(got[name][~open_sign], want[~open_sign], name, 8, name != "expm1")
        for part in (np.real, np.imag):
            assert_allclose(abs(part(got[name])), abs(part(want)), 1e-5, 1e-6, err_msg=name)
    at = (z.real == INF) & (z.imag == -2)
    assert_same(got["tanh"][at], np.array([complex(1, -0.0)], dtype))


@pytest.mark.parametrize("dtype", COMPLEX)
def test_complex_functions_reach_the_ends_of_the_range(device, dtype):
    info = np.finfo(dtype)
    for scale in (float(info.max) / 4.5, float(info.smallest_subnormal) * 1024):
        z, w = (xp.asarray([value * scale], dtype=dtype) for value in (3 + 4j, 4 - 4j))
        got = together({"sqrt": xp.sqrt(z), "log": xp.log(z)})
        assert_allclose(got["sqrt"], (2 + 1j) * math.sqrt(scale), rtol=1e-6)
        assert_allclose(got["log"], math.log(scale) + np.log(3 + 4j), rtol=1e-6)
        if str(device) != "cpu":  # NumPy's overflow.
            assert_allclose(np.asarray(z / w), -0.125 + 0.875j, rtol=1e-6)
            assert_allclose(np.asarray(xp.sign(z)), 0.6 + 0.8j, rtol=1e-6)


@pytest.mark.parametrize("dtype", COMPLEX)
def test_complex_order_is_numpys(device, dtype):
    a, b = pairs(*[grid([-1, 2, INF, NAN], dtype)] * 2)
    x, y = xp.asarray(a), xp.asarray(b)
    names = [*COMPARISONS.split(), "maximum", "minimum"]
    for name, got in together({name: getattr(xp, name)(x, y) for name in names}).items():
        assert_array_equal(got, getattr(np, name)(a, b), name)


@pytest.mark.parametrize("dtype", FLOATS + COMPLEX)
def test_extrema_commute_bit_for_bit(gpu, dtype):
    parts = [-0.0, 0, 1, NAN, -NAN]
    values = grid(parts, dtype) if dtype in COMPLEX else np.array(parts, dtype)
    x, y = map(xp.asarray, pairs(values, values))
    for function in (xp.maximum, xp.minimum):
        got = together({"xy": function(x, y), "yx": function(y, x)})
        assert got["xy"].tobytes() == got["yx"].tobytes()


def test_signed_and_unsigned_compare_by_value(device):
    a, b = pairs(samples("int64"), samples("uint64"))
    x, y = xp.asarray(a), xp.asarray(b)
    for ours, theirs in (((x, y), (a, b)), ((y, x), (b, a))):
        results = {name: getattr(xp, name)(*ours) for name in COMPARISONS.split()}
        for name, got in together(results).items():
            assert_array_equal(got, getattr(np, name)(*[v.astype(object) for v in theirs]), name)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_float_division_agrees_with_numpy_near_whole_quotients(device, dtype):
    rng = np.random.default_rng(0)
    b = rng.standard_normal(3000).astype(dtype)
    a = b * np.rint(rng.standard_normal(3000) * 2.0 ** rng.integers(0, 60, 3000)).astype(dtype)
    a = np.nextafter(a, a + rng.integers(-1, 2, 3000).astype(dtype) * abs(a))
    x, y = xp.asarray(a), xp.asarray(b)
    got = together({"//": x // y, "%": x % y})
    assert_same(got["//"], a // b)
    assert_same(got["%"], a % b)


@pytest.mark.parametrize("source", DTYPES)
def test_casts_match_numpy(device, source):
    a = samples(source)
    x = xp.asarray(a)
    targets = ["bool", *COMPLEX] if source in COMPLEX else DTYPES
    for target, got in together({name: xp.astype(x, name) for name in targets}).items():
        defined = np.full(a.shape, True)
        if a.dtype.kind == "f" and got.dtype.kind in "iu":
            wide = a.astype("float64")
            defined = (wide > np.iinfo(target).min - 1) & (wide < np.iinfo(target).max)
        assert_same(got[defined], a[defined].astype(target), target)


def test_floats_beyond_an_integer_dtype_saturate(gpu):
    x = xp.asarray([NAN, -INF, -1e30, 1e30, INF])
    for name, got in together({name: xp.astype(x, name) for name in ("int32", "int64")}).items():
        low, high = np.iinfo(name).min, np.iinfo(name).max
        assert got.tolist() == [0, low, low, high, high]
    assert np.asarray(xp.astype(xp.asarray([2.0**63, 2.0**64]), xp.uint64)).tolist() == [
        2**63,
        2**64 - 1,
    ]


def test_float16_converts_with_one_rounding(gpu):
    halves = np.arange(0x7C01, dtype="uint16").view("float16")
    assert_same(np.asarray(xp.astype(xp.asarray(-halves), xp.float32)), -halves.astype("float32"))
    ties = (halves[:-1].astype("float64") + np.minimum(halves[1:].astype("float64"), 65536)) / 2
    near = np.concatenate([ties, np.nextafter(ties, 0), np.nextafter(ties, INF)])
    assert_same(np.asarray(xp.astype(xp.asarray(near), xp.float16)), near.astype("float16"))


EXPONENTS = [0, 1, 2, 3, 4, 5, 12, 32, 33, -1, -2, -3, -7, 0.5, -0.5, 1.5, -1.5, 2.5, INF, NAN]


@pytest.mark.parametrize("dtype", FLOATS)
def test_known_exponents_keep_the_special_cases_of_pow(device, dtype):
    a = samples(dtype)
    x = xp.asarray(a)
    for exponent, got in together({e: x**e for e in EXPONENTS}).items():
        want = np.power(a.astype("float64"), np.full(a.shape, float(exponent))).astype(dtype)
        assert_same(got, want, exponent, ulps=3)


def test_a_power_has_the_same_bits_however_it_is_written(device):
    a = np.random.default_rng(0).uniform(0, 9, 100)
    for exponent in (3, 7, -1.5):
        x = xp.asarray(a, copy=True)
        plain, zero_d = x**exponent, xp.pow(x, xp.asarray(exponent))
        x **= exponent
        assert_array_equal(np.asarray(x), np.asarray(plain))
        assert_array_equal(np.asarray(zero_d), np.asarray(plain))


def test_known_exponents_promote_and_broadcast(device):
    a = np.array([1, 4, 100], "int8")
    for exponent in (2, 2.0, 0.5, True, 2 + 0j, np.float32(2), np.int64(2), np.full((2, 1), 2)):
        assert_same(np.asarray(xp.asarray(a) ** exponent), np.power(a, exponent), ulps=1)
    assert xp.pow(xp.asarray(a), xp.full((2, 1), 2)).shape == (2, 3)
    assert_array_equal(np.asarray(2 ** xp.asarray([0, 62])), [1, 2**62])


def test_a_square_costs_no_call_of_pow(gpu):
    x = xp.asarray([1.0, 2.0])
    assert pow_primitive(x, xp.asarray(2.0))[0] is pow_primitive(x, 2)[0] is ops.SQUARE


def test_negative_powers_of_integers_are_refused(device):
    x = xp.asarray([2, 3])
    for exponent in (-1, xp.asarray([1, -2]), xp.asarray([1, 2]) - 2):
        for power in (operator.pow, operator.ipow):
            with pytest.raises(ValueError, match=r"^pow: .*negative power"):
                power(x, exponent)
    assert_array_equal(np.asarray(x), [2, 3])
    assert (x[:0] ** -1).shape == (0,)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float16", "float64"])
def test_clip_matches_numpy(device, dtype):
    a = samples(dtype)
    low, high = a[:, None], a[:, None, None]
    x = xp.asarray(a)
    for limits in ((low, high), (low, None), (None, high), (None, None)):
        got = np.asarray(xp.clip(x, *limits))
        want = np.clip(a, *limits) if any(v is not None for v in limits) else a
        assert_same(got, want, signed_zeros=False)


def test_clip_keeps_the_dtype_unless_a_limit_is_of_a_higher_kind(device):
    x = xp.asarray([-100, 0, 100], dtype=xp.int8)
    wide = xp.asarray([-1000, -5, 1000])
    assert_same(np.asarray(xp.clip(x, -1000, 50)), np.int8([-100, 0, 50]))
    assert_same(np.asarray(xp.clip(x, max=wide)), np.int8([-128, -5, 100]))
    assert_same(np.asarray(xp.clip(x, 0.5)), np.array([0.5, 0.5, 100]))
    assert xp.clip(xp.astype(x, xp.float32), np.float64(0), wide).dtype == xp.float32
    with pytest.raises(TypeError, match=r"^clip"):
        xp.clip(xp.asarray([1j]), 0)
    with pytest.raises(ValueError, match=r"^clip: shapes"):
        xp.clip(x, xp.asarray([1, 2]))


def test_remainder_and_clip_make_indices_that_need_no_check(gpu):
    table, wild = xp.arange(5) * 10, xp.asarray([-7.0, 3.0, 99.0])
    index = xp.astype(wild, xp.int64)
    with xp.profile() as run:
        wrapped, clipped = table[index % 5], table[xp.clip(index, 0, 4)]
    assert not run.kernels
    assert np.asarray(wrapped).tolist() == [30, 30, 40]
    assert np.asarray(clipped).tolist() == [0, 30, 40]
    for bad in (index % 100, xp.clip(index, 0), xp.clip(index, max=4), xp.clip(index, 9, 5)):
        with pytest.raises(IndexError):
            table[bad]


def test_real_and_imag_are_views(device):
    a = np.arange(12).reshape(3, 4) * (1 + 2j)
    z = xp.asarray(a, copy=True) + 0
    for ns, v in ((xp, z), (np, a)):
        ns.real(v[::-1, 1::2].T)[0] = -1
        ns.imag(v)[1] += 5
    assert_array_equal(np.asarray(z), a)
    with pytest.raises(ValueError, match="read-only"):
        xp.imag(xp.zeros(2))[0] = 1
