"""`xp.cuda`: discovery, runtimes, transfers, pointers and memory."""

import copy
import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tenferro_xp as xp
from tenferro_xp import cuda
from tenferro_xp._core.dtypes import FLOAT16, STANDARD

pytestmark = pytest.mark.usefixtures("gpu")

DOUBLE = """
struct Params { double* x; long long n; };
extern "C" __global__ void kernel(Params p) { if (threadIdx.x < p.n) p.x[threadIdx.x] *= 2; }
"""


def test_discovery_lists_devices_that_can_be_used():
    assert cuda.gpu_available()
    assert [str(x) for x in cuda.devices()] == [f"cuda:{k}" for k in range(len(cuda.devices()))]
    for device in cuda.devices():
        assert float(xp.sum(xp.arange(5.0, device=device))) == 10


@pytest.mark.parametrize("ask", [cuda.Runtime, lambda k: xp.zeros(1, device=f"cuda:{k}")])
def test_an_ordinal_that_does_not_exist_is_an_invalid_device(ask):
    with pytest.raises(xp.InvalidDevice, match=r"cuda:99.*sees cuda:0"):
        ask(99)


def test_identity_tells_runtimes_of_one_gpu_apart(gpu):
    first, second = cuda.Runtime(0), cuda.Runtime(0)
    copies = [first, copy.copy(first), copy.deepcopy(first), cuda.Runtime.of(first.device)]
    assert len({x.identity for x in copies}) == len(set(copies)) == 1
    others = [first, second, cuda.Runtime.of(gpu)]
    assert len({x.identity for x in others}) == len({x.stream for x in others} - {0}) == 3


def test_arrays_of_two_runtimes_meet_only_by_moving():
    first, second = cuda.Runtime(0), cuda.Runtime(0)
    host = np.arange(24.0).reshape(4, 6)
    x, y = cuda.upload(host, first), cuda.upload(host, second.device)
    with pytest.raises(ValueError, match="to_device"):
        x + y
    for key in (np.s_[:], np.s_[1:], np.s_[::-1, ::2]):
        with xp.profile() as run:
            total = x[key].T.to_device(second.device) + y[key].T
        assert total.device == second.device
        assert not run.transfers
        assert_array_equal(cuda.download(total), 2 * host[key].T)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [*STANDARD, FLOAT16], ids=str)
def test_round_trip_keeps_values_dtype_and_order(dtype, order):
    host = np.arange(24).reshape(2, 3, 4).astype(dtype, order=order)
    back = cuda.download(cuda.upload(host))
    assert_array_equal(back, host, strict=True)
    assert back.strides == host.strides


@pytest.mark.parametrize("nbytes", [0, 2, 256 << 10, (256 << 10) + 1, 2 << 20, (19 << 20) + 13])
def test_transfers_of_every_size_class_are_snapshots(nbytes):
    host = np.random.default_rng(0).integers(0, 256, nbytes, np.uint8)
    expected = host.copy()
    x = cuda.upload(host)
    host[:] = 0
    first, second = cuda.download(x), cuda.download(x[1:])
    assert np.array_equal(first, expected)
    assert np.array_equal(second, expected[1:])


def test_threads_transfer_side_by_side():
    def round_trips(k):
        hosts = [np.full(n, k) for n in (3, 500, 400_000)] * 4
        return all(np.array_equal(cuda.download(cuda.upload(x)), x) for x in hosts)

    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(round_trips, range(8)))


@pytest.mark.parametrize("function", [cuda.download, cuda.device_ptr])
@pytest.mark.parametrize("size", [0, 3])
def test_a_host_array_is_refused_by_name(function, size):
    with pytest.raises(xp.BackendFailure, match=f"^{function.__name__}: .*host memory"):
        function(xp.zeros(size, device="cpu"))


def test_upload_goes_to_a_gpu_whatever_the_default(gpu):
    with xp.default_device("cpu"):
        x = cuda.upload(xp.asarray([1, 2]))
    assert (x.device, cuda.download(x).tolist()) == (gpu, [1, 2])
    with pytest.raises(xp.BackendFailure, match="upload: cpu is not a GPU"):
        cuda.upload([1, 2], "cpu")


def run_with_cupy(address, n, runtime):
    import cupy

    source = 'extern "C" __global__ void twice(double* x) { x[threadIdx.x] *= 2; }'
    with cupy.cuda.Stream.from_external(runtime):
        cupy.RawKernel(source, "twice")((1,), (n,), (np.uintp(address),))


def run_with_our_launcher(address, n, runtime):
    runtime._backend.runtime.launch("double", DOUBLE, 1, 32, "Pq", address, n)


@pytest.mark.parametrize(
    "double", [run_with_our_launcher, pytest.param(run_with_cupy, marks=pytest.mark.real_gpu)]
)
def test_a_users_kernel_is_in_order_with_our_operations(gpu, double):
    x = xp.arange(6.0) + 1
    before = x * 10
    address = cuda.device_ptr(x[2:])
    x += 1
    between = x + 0
    double(address, 4, cuda.Runtime.of(gpu))
    assert cuda.device_ptr(x) + 16 == address
    assert cuda.download(x - 1).tolist() == [1, 2, 7, 9, 11, 13]
    assert cuda.download(between).tolist() == [2, 3, 4, 5, 6, 7]
    assert cuda.download(before).tolist() == [10, 20, 30, 40, 50, 60]


def test_memory_is_counted_cached_and_released():
    runtime = cuda.Runtime(0)
    x = cuda.upload(np.zeros(1 << 17), runtime)
    assert cuda.memory_usage(runtime) == (1 << 20, 0)
    del x
    assert cuda.memory_usage(runtime.device) == (0, 1 << 20)
    cuda.release_cache(runtime)
    assert cuda.memory_usage(runtime) == cuda.memory_usage("cpu") == (0, 0)


def test_out_of_memory_gives_the_sizes_and_loses_nothing():
    x = xp.arange(4.0) + 1
    huge = xp.ones(1 << 40)
    with pytest.raises(MemoryError, match=r"cuda:0 is out of memory: 8,796,093,022,208 bytes"):
        xp.evaluate(huge)
    assert float(huge[5]) == 1
    assert cuda.download(x).tolist() == [1, 2, 3, 4]


@pytest.mark.emulated
def test_caches_of_every_runtime_are_released_before_giving_up(monkeypatch):
    from tests.emulator import driver

    ours, theirs = cuda.Runtime(1), cuda.Runtime(1)
    gc.collect()
    taken = driver.memory_limit - ours._backend.runtime.context.within(driver.memory_info)[0]
    monkeypatch.setattr(driver, "memory_limit", taken + (10 << 20))
    plans = [ours._backend.allocate(4 << 20)]
    ours._backend.runtime.on_low_memory.append(plans.clear)
    theirs._backend.allocate(4 << 20)
    x = xp.ones(1 << 20, device=ours.device)
    xp.evaluate(x)
    assert not plans
    assert cuda.memory_usage(theirs) == (0, 0)
