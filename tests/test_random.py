import collections
import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import tenferro_xp as xp
from tenferro_xp.random import Generator, default_rng

pytestmark = pytest.mark.usefixtures("always_fuse")

UNLIKELY = 1e-4


def generator_at(key, position):
    rng = Generator()
    rng.__setstate__((key, position, None))
    return rng


def words(rng, count):
    return rng.integers(2**64, size=count, dtype=xp.uint64).tolist()


@pytest.mark.parametrize(
    ("key", "counter", "word"),
    [
        (0, 0, 0x6CD10DF2_FF1DAE59),
        (2**32 - 1, 2**64 - 1, 0xAB4FD7AD_2C3F628B),
        (0x13198A2E, 0x85A308D3_243F6A88, 0xF62A4C12_DD7CE038),
    ],
)
def test_the_stream_is_philox(device, key, counter, word):
    """The known answers of Random123."""
    assert words(generator_at(key, (counter - 1) % 2**64), 3)[1] == word


def test_a_seed_gives_the_same_numbers_on_every_device(gpu):
    def draws(rng):
        return [
            rng.random((3, 50)),
            rng.random(50, xp.float32),
            rng.uniform(-2, 5, 50),
            rng.integers(-5, 1000, 50),
            rng.integers(-(2**62), 2**63, 50),
            rng.permutation(50),
            rng.choice(10**9, 50, replace=False),
            rng.standard_normal(50),
            rng.standard_normal(50, xp.float32),
        ]

    host, ours = draws(default_rng(5, device="cpu")), draws(default_rng(5))
    assert {str(x.device) for x in host} == {"cpu"} and {x.device for x in ours} == {gpu}
    for a, b in zip(host[:-2], ours[:-2], strict=True):
        assert_array_equal(np.asarray(a), np.asarray(b), strict=True)
    assert_allclose(np.asarray(host[-2]), np.asarray(ours[-2]), atol=1e-14, strict=True)
    assert_allclose(np.asarray(host[-1]), np.asarray(ours[-1]), atol=1e-5, strict=True)


def test_floats_follow_their_distributions(device):
    rng, n = default_rng(1), 40_000
    for sample, law in (
        (rng.random(n), stats.uniform()),
        (rng.random(n, xp.float32), stats.uniform()),
        (rng.uniform(-2, 3, n), stats.uniform(-2, 5)),
        (rng.standard_normal(n, xp.float32), stats.norm()),
        (rng.normal(4, 0.5, n), stats.norm(4, 0.5)),
    ):
        x = np.asarray(sample).astype("float64")
        assert stats.kstest(x, law.cdf).pvalue > UNLIKELY
        assert stats.pearsonr(x[1:], x[:-1]).pvalue > UNLIKELY


@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [(0, 2, "bool"), (-128, 128, "int8"), (-3, 2**32 - 3, "int64"), (5, 3 * 2**62, "uint64")],
)
def test_integers_scale_a_long_fraction(device, low, high, dtype):
    first, second = words(generator_at(7, 0), 200), words(generator_at(7 ^ 2**32 - 1, 0), 200)
    wide = high - low > 2**32
    want = [
        low + ((a << 64 | b * wide) * (high - low) >> 128)
        for a, b in zip(first, second, strict=True)
    ]
    got = generator_at(7, 0).integers(low, high, 200, dtype)
    assert got.dtype == dtype and got.tolist() == want
    lows = xp.full(200, low, dtype=dtype)
    assert generator_at(7, 0).integers(lows, high - 1, dtype=dtype, endpoint=True).tolist() == want


def test_parameters_broadcast(device):
    rng = default_rng(0)
    assert rng.random().shape == rng.integers(5).shape == rng.choice([1, 2]).shape == ()
    assert rng.normal([[0], [100]], np.zeros(3)).tolist() == [[0] * 3, [100] * 3]
    assert rng.integers([1, 5], [2, 6], (3, 2)).tolist() == [[1, 5]] * 3
    assert rng.integers(0, size=0).shape == rng.choice([], 0).shape == (0,)
    out = xp.zeros((2, 3))
    assert rng.random(out=out) is out and bool(xp.all(out > 0))


def test_every_permutation_is_as_likely():
    rng = default_rng(2, device="cpu")
    counts = collections.Counter(tuple(rng.permutation(3).tolist()) for _ in range(600))
    assert len(counts) == 6 and stats.chisquare(list(counts.values())).pvalue > UNLIKELY


def test_shuffling_moves_whole_slices(device):
    a = np.arange(40).reshape(2, 20)
    x, order = xp.asarray(a, copy=True), default_rng(3).permutation(20).tolist()
    default_rng(3).shuffle(x, axis=-1)
    assert sorted(order) == list(range(20)) != order
    assert_array_equal(np.asarray(x), a[:, order])


def test_choice_follows_its_weights(device):
    rng, p = default_rng(4), np.array([0, 0.5, 0.2, 0, 0.3, 0])
    counts = np.bincount(np.asarray(rng.choice(6, 5000, p=p)), minlength=6)
    assert stats.chisquare(counts[p > 0], 5000 * p[p > 0]).pvalue > UNLIKELY
    assert sorted(rng.choice(6, 3, replace=False, p=p).tolist()) == [1, 2, 4]
    assert rng.choice(3, 2, replace=False, p=[1e-12, 1 - 1e-6, 1e-6]).tolist() == [1, 2]
    assert rng.choice(np.ones((2, 5, 3)), (4, 1), axis=1).shape == (2, 4, 1, 3)
    for count in (200, 4000):
        assert len(set(rng.choice(count, 200, replace=False).tolist())) == 200


def test_draws_fuse_and_seeds_compile_nothing(gpu):
    def estimate(seed, n):
        rng = default_rng(seed)
        return float(xp.sum(rng.random(n) ** 2 + rng.random(n) ** 2 < 1)) / n

    estimate(0, 1000)
    with xp.profile() as run:
        assert abs(4 * estimate(1, 1004) - np.pi) < 0.2
    assert len(run.kernels) == 1 and not run.compilations


def test_copies_continue_the_stream(device):
    rng = default_rng([1, 2])
    whole = words(default_rng([1, 2]), 9)
    assert words(rng, 4) == whole[:4] and default_rng(rng) is rng
    for twin in (copy.copy(rng), pickle.loads(pickle.dumps(rng)), rng):
        assert words(twin, 5) == whole[4:]
    assert words(default_rng(), 2) != words(default_rng(), 2)


def test_threads_share_out_one_stream():
    rng = default_rng(0, device="cpu")
    with ThreadPoolExecutor(8) as pool:
        drawn = [word for part in pool.map(lambda _: words(rng, 5), range(200)) for word in part]
    assert sorted(drawn) == sorted(words(default_rng(0, device="cpu"), 1000))


@pytest.mark.parametrize(
    ("error", "method", "args"),
    [
        (TypeError, "random", (3, "int32")),
        (ValueError, "random", (-1,)),
        (ValueError, "normal", (0, -1)),
        (ValueError, "normal", (0, [1, -1])),
        (ValueError, "normal", ([0, 1], 1, 1)),
        (ValueError, "uniform", (0, np.inf)),
        (ValueError, "integers", (5, 5)),
        (ValueError, "integers", (0, 300, 3, "uint8")),
        (TypeError, "integers", (0, 5, 3, "float32")),
        (ValueError, "choice", (0,)),
        (ValueError, "choice", (3, 4, False)),
        (ValueError, "choice", (2, 1, True, [0.5, 0.6])),
        (ValueError, "choice", (2, 1, True, [-1, 2])),
        (ValueError, "choice", (2, 2, False, [0, 1])),
        (TypeError, "permutation", (2.5,)),
        (TypeError, "shuffle", ([1, 2],)),
    ],
)
def test_bad_arguments_raise_and_leave_the_stream_alone(error, method, args):
    rng = default_rng(0, device="cpu")
    with pytest.raises(error, match=f"^{method}: "):
        getattr(rng, method)(*args)
    assert words(rng, 2) == words(default_rng(0, device="cpu"), 2)
