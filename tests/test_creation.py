import array

import numpy as np
import pytest

import tenferro_xp as xp
from tests.compare import put, same

CALLS = [
    "zeros((2, 0))",
    "ones([2, 3], dtype=bool)",
    "full(3, 7)",
    "full((), 1.9, dtype='int8')",
    "full((2, 2), np.float32(1.5))",
    "full((2, 2), xp.asarray([1, 2]), dtype=complex)",
    "full_like(xp.ones((2, 3)).T, xp.asarray([1, 2]))",
    "zeros_like(xp.ones((2, 3)).T, dtype='uint8')",
    "arange(5)",
    "arange(5, 5)",
    "arange(7, -3, -4)",
    "arange(0.1, 2.3, 0.1)",
    "arange(1, 2, np.inf)",
    "arange(np.int64(4), dtype='float32')",
    "arange(0.5, 6, 1.7, dtype='int32')",
    "arange(2**64 - 3, 2**64 - 1, dtype='uint64')",
    "arange(300, dtype='uint8')",
    "linspace(0, 1, 0)",
    "linspace(3, 7, 1)",
    "linspace(0.1, 0.7, 38)",
    "linspace(-1, 2, 7, endpoint=False)",
    "linspace(0, 5e-324, 9)",
    "linspace(-5, 5, 4, dtype='int64')",
    "linspace(1j, 4, 5)",
    "linspace(np.float32(0.1), np.float32(0.7), 38)",
    "logspace(0, 3, 4, base=2)",
    "diag(xp.arange(3), 2)",
    "eye(3)",
    "eye(2, 5, k=2, dtype='int8')",
    "eye(5, 2, k=-4)",
    "eye(3, k=10**12)",
    "tril(xp.ones((2, 3, 4), dtype=bool), k=-1)",
    "triu(xp.full((4, 3), np.inf), k=1)",
    "meshgrid(xp.arange(2), xp.arange(3.0), xp.arange(4))",
    "meshgrid(xp.arange(2), xp.arange(3)[::-1], indexing='ij')",
    "meshgrid(xp.arange(2))",
    "asarray(True)",
    "asarray(2**63)",
    "asarray([[1, 2.5]])",
    "asarray([])",
    "asarray(range(3), dtype='float32')",
    "asarray(np.float32(2))",
    "asarray(array.array('h', [1, 2]))",
    "asarray(np.array([1.5, 2], dtype=object), dtype=float)",
    "asarray([[xp.asarray(1), 2.0], xp.arange(2)])",
    "asarray(np.zeros(3, 'i1,f8')['f1'])",
    "astype(xp.asarray([0.0, 2.5]), xp.bool)",
]


@pytest.mark.parametrize("call", CALLS)
def test_matches_numpy(device, call):
    got, want = (eval(f"xp.{call}", {**globals(), "xp": ns, "array": array}) for ns in (xp, np))
    same(got, want)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ("zeros(-1)", ValueError, "negative extent"),
        ("ones((2.0,))", TypeError, "must be an integer"),
        ("empty(2, dtype='U3')", TypeError, "not supported"),
        ("full(2, 300, dtype='int8')", OverflowError, "300 is out of bounds for int8"),
        ("full(2, [1, 2, 3])", ValueError, "does not broadcast"),
        ("arange(0, 1, 0)", ZeroDivisionError, "step"),
        ("arange(np.nan)", ValueError, "cannot count"),
        ("arange(2**63 - 2, 2**63 + 2)", OverflowError, "int64"),
        ("arange(1j)", TypeError, "real"),
        ("linspace(0, 1, -1)", ValueError, "negative"),
        ("linspace(0, 1, 2.0)", TypeError, "num must be an integer"),
        ("tril(xp.ones(3))", ValueError, "two axes"),
        ("meshgrid(indexing='x')", ValueError, "'xy' or 'ij'"),
        ("astype(xp.asarray(1j), xp.float64)", TypeError, "imaginary"),
        ("asarray(None)", TypeError, "None"),
        ("asarray('a')", TypeError, "must hold numbers"),
        ("asarray(2**70)", OverflowError, "64"),
        ("asarray([1], copy=False)", ValueError, "copy=False"),
        ("asarray(xp.ones(1), dtype=int, copy=False)", ValueError, "copy=False"),
    ],
)
def test_errors_name_the_function(device, call, error, message):
    with pytest.raises(error, match=f"^{call.partition('(')[0]}: .*{message}"):
        eval(f"xp.{call}")


def test_asarray_shares_host_memory_only_on_the_cpu(device):
    a = np.arange(6.0)
    x, private = xp.asarray(a[::-2]), xp.asarray(a[::-2], copy=True)
    a[5] = -1
    on_cpu = device == xp.Device("cpu")
    assert (float(x[0]), float(private[0])) == (-1 if on_cpu else 5, 5)
    assert xp.asarray(x) is xp.asarray(x, copy=False, device=device) is x
    if not on_cpu:
        with pytest.raises(ValueError, match="host memory must be copied"):
            xp.asarray(a, copy=False)


def test_asarray_makes_foreign_byte_order_native(device):
    same(xp.asarray(np.array([1, 2], ">i4")), np.array([1, 2], "int32"))


def test_the_device_of_an_argument_outranks_the_default(gpu):
    x = put([1.0, 2.0])
    with xp.default_device("cpu"), xp.profile() as run:
        made = [xp.asarray([x, x]), xp.asarray([[x[0], 1]]), xp.full(3, x[0]), xp.empty_like(x)]
        assert xp.ones_like(x, device="cpu").device == xp.ones(1).device != gpu
    assert [y.device for y in made] == [gpu] * 4
    assert not run.transfers
    assert not run.host_reads


def test_like_keeps_the_memory_order(device):
    transposed = xp.ones((2, 3)).T
    for made in (xp.empty_like(transposed), xp.full_like(transposed, transposed[0, 0])):
        assert xp.reshape(made.T, (6,), copy=False).shape == (6,)


def test_generated_arrays_fuse_into_their_reader(gpu, always_fuse):
    def program(ns):
        u, v = ns.meshgrid(ns.linspace(0, 1, 40), ns.arange(40.0))
        return ns.tril(u * v) + ns.eye(40) + ns.ones((40, 1))

    with xp.profile() as run:
        same(program(xp), program(np))
    assert len(run.kernels) == 1
