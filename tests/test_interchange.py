"""DLPack and the CUDA array interface, in both directions."""

import gc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tenferro_xp as xp
from tenferro_xp._backends import dlpack
from tenferro_xp._core.dtypes import FLOAT16, STANDARD
from tests.emulator import driver as emulated

VIEWS = [np.s_[...], np.s_[1:, 1:], np.s_[:, ::2], np.s_[2], np.s_[1, 2, ...], np.s_[:0]]


class Foreign:
    """Hides what an array is, so that only DLPack reaches it."""

    def __init__(self, x):
        self.x = x

    def __dlpack_device__(self):
        return self.x.__dlpack_device__()

    def __dlpack__(self, **options):
        self.options = options
        return self.x.__dlpack__(**options)


class Legacy(Foreign):
    def __dlpack__(self, stream=None):
        return self.x.__dlpack__(stream=stream)


class Interface:
    def __init__(self, x, **changes):
        self.x = x
        self.__cuda_array_interface__ = x.__cuda_array_interface__ | changes


def flags(capsule):
    return dlpack._open(capsule)[1].flags


def grid():
    host = np.arange(12.0).reshape(3, 4)
    return xp.asarray(host, copy=True), host


@pytest.mark.parametrize("dtype", [*STANDARD, FLOAT16], ids=str)
def test_every_dtype_crosses(device, dtype):
    host = np.arange(5).astype(dtype)
    x = xp.from_dlpack(Foreign(xp.asarray(host)[1:]))
    assert x.device == device
    assert_array_equal(np.from_dlpack(x, device="cpu"), host[1:], strict=True)


@pytest.mark.parametrize("producer", [Foreign, Legacy])
@pytest.mark.parametrize("key", VIEWS, ids=str)
def test_each_side_sees_the_others_writes_and_older_results_stand(device, producer, key):
    x, host = grid()
    older, expected = x + 1, host + 1
    y = xp.from_dlpack(producer(x[key].T if host[key].ndim == 2 else x[key]))
    mirror = host[key].T
    between, expected_between = y * 1, mirror * 1
    y += 100
    mirror += 100
    x *= 2
    host *= 2
    for ours, numpys in [(x, host), (y, mirror), (older, expected), (between, expected_between)]:
        assert_array_equal(np.asarray(ours), numpys)


def test_numpy_memory_is_imported_with_any_strides_and_stays_on_the_cpu(device):
    host = np.arange(24).reshape(4, 6)
    x = xp.from_dlpack(host[::-1, 4::-2])
    x[0, 0] = -1
    assert (str(x.device), host[3, 4]) == ("cpu", -1)
    assert_array_equal(np.asarray(x), host[::-1, 4::-2])
    moved = xp.from_dlpack(host[::-1], device=device)
    assert moved.device == device
    assert_array_equal(np.asarray(moved), host[::-1])


def test_copy_true_shares_nothing(device):
    x, host = grid()
    copies = [xp.from_dlpack(source, copy=True) for source in (x, Foreign(x))]
    capsule = x.__dlpack__(copy=True, max_version=(1, 0))
    assert (flags(capsule), flags(x.__dlpack__(max_version=(1, 0)))) == (2, 0)
    x += 1
    for copied in copies:
        assert_array_equal(np.asarray(copied), host)


def test_negative_strides_are_exported_only_as_a_copy(device):
    x, host = grid()
    assert flags(x[::-1].__dlpack__(max_version=(1, 0))) == 2
    assert min(dlpack.unpack(x[:, ::-1].__dlpack__()).strides) > 0
    assert_array_equal(np.asarray(xp.from_dlpack(Foreign(x[::-1]))), host[::-1])
    with pytest.raises(BufferError, match="negative strides"):
        x[::-1].__dlpack__(copy=False)


def test_read_only_memory_stays_so(device):
    x = xp.broadcast_to(xp.arange(3.0), (2, 3))
    assert flags(x.__dlpack__(max_version=(1, 0))) == 1
    frozen = np.arange(3.0)
    frozen.flags.writeable = False
    for imported in (xp.from_dlpack(Foreign(x)), xp.from_dlpack(frozen)):
        with pytest.raises(ValueError, match="read-only"):
            imported[...] = 0
    xp.from_dlpack(Legacy(x))[...] = 0
    assert np.asarray(x).tolist() == [[0, 1, 2]] * 2
    with pytest.raises(BufferError, match="read-only"):
        x.__dlpack__(copy=False)


@pytest.mark.parametrize(
    ("version", "name"), [(None, '"dltensor"'), ((0, 8), '"dltensor"'), ((2, 0), "versioned")]
)
def test_the_capsule_suits_the_consumers_version(device, version, name):
    assert name in repr(xp.ones(2).__dlpack__(max_version=version))


def test_a_host_export_from_the_gpu_is_a_copy(gpu):
    x, host = grid()
    assert x.__dlpack_device__() == (2, 0)
    assert flags(x.__dlpack__(dl_device=(1, 0), max_version=(1, 0))) == 2
    assert_array_equal(np.from_dlpack(x.T[::-1], device="cpu"), host.T[::-1])
    with pytest.raises(BufferError, match="copy=False"):
        x.__dlpack__(dl_device=(1, 0), copy=False)
    for error in (BufferError, ValueError):
        with pytest.raises(error, match="copy=False"):
            xp.from_dlpack(x, device="cpu", copy=False)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"dl_device": (8, 0)}, BufferError),
        ({"dl_device": (2, 99)}, BufferError),
        ({"dl_device": "cpu"}, TypeError),
        ({"max_version": 1}, TypeError),
        ({"stream": -2}, ValueError),
        ({"stream": "default"}, (TypeError, ValueError)),
    ],
)
def test_bad_export_arguments_are_refused(device, options, error):
    with pytest.raises(error):
        xp.ones(2).__dlpack__(**options)


def test_what_cannot_be_imported_is_refused():
    class Metal(Foreign):
        def __dlpack_device__(self):
            return 8, 0

    class Spent(Foreign):
        def __dlpack__(self, **options):
            dlpack.unpack(capsule := self.x.__dlpack__())
            return capsule

    host = np.arange(3)
    with pytest.raises(AttributeError, match="lacks __dlpack__"):
        xp.from_dlpack([1, 2])
    with pytest.raises(BufferError, match=r"device \(8, 0\)"):
        xp.from_dlpack(Metal(host))
    with pytest.raises(BufferError, match="unused DLPack capsule"):
        xp.from_dlpack(Spent(host))
    assert np.asarray(xp.from_dlpack(Metal(host), device="cpu")).tolist() == [0, 1, 2]


def test_an_import_keeps_its_source_alive_and_no_longer():
    host = np.arange(4.0)
    source, view = weakref.ref(host), xp.from_dlpack(host)[1:]
    del host
    assert source() is not None
    del view
    assert source() is None


def test_fusion_returns_when_the_last_consumer_lets_go(gpu, always_fuse):
    def launched_at_the_call():
        with xp.profile() as run:
            x + 1
        return bool(run.kernels)

    x = xp.arange(8.0)
    capsules = [x.__dlpack__(), x[1:].__dlpack__(max_version=(1, 0))]
    while capsules:
        assert launched_at_the_call()
        capsules.pop()
    assert not launched_at_the_call()


def test_a_capsule_may_die_while_an_exception_is_in_flight(device):
    with pytest.raises(ZeroDivisionError):
        print(xp.arange(3.0).__dlpack__(), 1 / 0)


def test_the_cuda_array_interface_shares_both_ways(gpu):
    x, host = grid()
    assert not hasattr(xp.ones(2, device="cpu"), "__cuda_array_interface__")
    assert x.__cuda_array_interface__ == {
        "version": 3,
        "shape": (3, 4),
        "typestr": "<f8",
        "strides": None,
        "data": (xp.cuda.device_ptr(x), False),
        "stream": xp.cuda.Runtime.of(gpu).stream,
    }
    for key in [*VIEWS, np.s_[::-1, 3:0:-2]]:
        y = xp.asarray(Interface(x[key]))
        y += 1
        host[key] += 1
        assert y.device == gpu
        assert_array_equal(np.asarray(y), host[key])
    assert_array_equal(np.asarray(x), host)


def test_a_faulty_interface_is_refused(gpu):
    x, host = grid()
    address = xp.cuda.device_ptr(x)
    for changes in (
        {"data": (address + 4, False)},
        {"data": (host.ctypes.data, False)},
        {"strides": (12, 8)},
        {"typestr": ">f8"},
        {"mask": x},
    ):
        with pytest.raises(BufferError):
            xp.asarray(Interface(x, **changes))


@pytest.mark.emulated
def test_streams_are_ordered_at_each_hand_over(gpu):
    ours, other = xp.cuda.Runtime.of(gpu).stream, xp.cuda.Runtime(0)
    x = xp.ones(4, device=other.device)
    gc.collect()
    xp.synchronize(x)
    emulated.log.clear()
    y = xp.from_dlpack(Foreign(x))
    assert list(emulated.log) == [("wait", ours, other.stream)]
    del y  # Our kernels must end before the owner has it back, and the owner's must then wait.
    xp.synchronize(x)
    assert list(emulated.log)[1:3] == [("synchronize", ours), ("synchronize", None)]
    emulated.log.clear()
    kept = xp.asarray(Interface(x)), x.__dlpack__(stream=-1), x.__dlpack__(stream=1)
    assert list(emulated.log) == [("wait", ours, other.stream)]
    del kept


def test_to_device_moves_any_view_between_all_devices(gpu):
    x, host = grid()
    assert x.to_device(gpu) is x
    for source in (*xp.cuda.devices(), xp.Device("cpu")):
        for target in (*xp.cuda.devices(), xp.Device("cpu")):
            for key in (np.s_[1:], np.s_[::-1, ::2], np.s_[:0], np.s_[1, 1]):
                moved = x.to_device(source)[key].to_device(target)
                assert moved.device == target
                assert_array_equal(np.asarray(moved), host[key])
    with pytest.raises(ValueError, match="stream"):
        xp.ones(2, device="cpu").to_device("cpu", stream=1)


PEERS = {
    "cupy": lambda y: y.data.ptr,
    "torch": lambda y: y.data_ptr(),
    "jax.numpy": lambda y: y.unsafe_buffer_pointer(),
}


@pytest.mark.real_gpu
@pytest.mark.filterwarnings("default")
@pytest.mark.parametrize("name", PEERS)
def test_peers_share_memory_both_ways(gpu, name, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    peer = pytest.importorskip(name)
    host = np.arange(12, dtype="float32").reshape(3, 4)
    x = xp.asarray(host) + 1
    theirs = peer.from_dlpack(x)
    assert PEERS[name](theirs) == xp.cuda.device_ptr(x)
    doubled = theirs * 2
    for ours in (xp.from_dlpack(doubled), xp.asarray(doubled)):
        assert xp.cuda.device_ptr(ours) == PEERS[name](doubled)
        assert_array_equal(np.asarray(ours - 1), 2 * host + 1)
    for key in (np.s_[::-1], np.s_[:0]):
        assert_array_equal(np.asarray(xp.from_dlpack(peer.from_dlpack(x[key]))), host[key] + 1)


@pytest.mark.real_gpu
@pytest.mark.parametrize(("name", "convert"), [("cupy", "asarray"), ("torch", "as_tensor")])
def test_peers_write_through_the_cuda_array_interface(gpu, name, convert):
    peer = pytest.importorskip(name)
    x = xp.arange(6.0)
    theirs = getattr(peer, convert)(Interface(x[::2]))
    theirs += 10
    assert np.asarray(x * 1).tolist() == [10, 1, 12, 3, 14, 5]


SLOW_COPY = """
extern "C" __global__ void slow_copy(double* to, const double* source) {
  for (long long began = clock64(); clock64() - began < 100000000;) {}
  *to = *(const volatile double*)source;
}
"""


@pytest.fixture
def slow_copy():
    kernel = pytest.importorskip("cupy").RawKernel(SLOW_COPY, "slow_copy")
    kernel.compile()
    return lambda to, source: kernel((1,), (1,), (to, source))


@pytest.mark.real_gpu
@pytest.mark.parametrize("take", [xp.from_dlpack, lambda y: xp.asarray(Interface(y))])
def test_an_import_waits_for_a_producer_on_its_own_stream(gpu, slow_copy, take):
    import cupy

    with cupy.cuda.Stream(non_blocking=True):
        y, seven = cupy.zeros(1), cupy.full(1, 7.0)
        slow_copy(y, seven)
        x = take(y)
        assert np.asarray(x).tolist() == [7]


@pytest.mark.real_gpu
def test_a_consumer_on_its_own_stream_reads_neither_early_nor_late(gpu, slow_copy):
    import cupy

    x, seven = xp.zeros(1), cupy.full(1, 7.0)
    xp.evaluate(xp.add(x, 1))
    with cupy.cuda.Stream.from_external(xp.cuda.Runtime.of(gpu)):
        slow_copy(cupy.from_dlpack(x), seven)
    with cupy.cuda.Stream(non_blocking=True):
        early, late = cupy.empty(1), cupy.empty(1)
        theirs = cupy.from_dlpack(x)
        early[:] = theirs
        slow_copy(late, theirs)
        del theirs
        x += 1
        xp.evaluate(x)
        assert (early.item(), late.item(), float(x[0])) == (7, 7, 8)
