"""Our arrays as Dask's chunks, on its local schedulers and on a cluster of processes."""

import gc
import importlib.metadata
import os
import pickle
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tenferro_xp as xp
from tenferro_xp._interop import dask_hooks
from tests import emulator

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

from dask.sizeof import sizeof  # noqa: E402
from dask.tokenize import tokenize  # noqa: E402

HOST = np.random.default_rng(0).random((8, 8))
BLOCKS = 4

installed = pytest.mark.skipif(
    "tenferro_xp" not in importlib.metadata.entry_points(group="dask.sizeof").names,
    reason="entry points need `pip install -e .`",
)


@pytest.fixture(autouse=True, scope="module")
def registered():
    dask_hooks.register()  # For a checkout that is not installed.


def chunked():
    return da.from_array(xp.asarray(HOST), chunks=4)


def on_backend():
    return dask.config.set({"array.backend": "tenferro_xp"})


def is_computed(x):
    with xp.profile() as run:
        xp.evaluate(x)
    return not run.kernels


def smooth(block):
    return np.roll(block, 1, 0) + block + np.roll(block, -1, 1)


def assigned(a):
    a = a.copy()
    a[2:5, 1] = 3
    return a


PROGRAMS = {
    "elementwise": lambda a: da.where(a > 0.5, np.sin(a) * 2, a**2),
    "sum": lambda a: a.sum(),
    "mean": lambda a: a.mean(axis=0),
    "std": lambda a: a.std(axis=1, ddof=1),
    "argmax": lambda a: a.argmax(),
    "topk": lambda a: da.topk(a, 2, axis=0),
    "matmul": lambda a: a @ a.T,
    "dot": lambda a: da.dot(a, a),
    "slice": lambda a: a[1:7:2, ::-1],
    "assign": assigned,
    "rechunk": lambda a: a.rechunk((8, 2)),
    "overlap": lambda a: a.map_overlap(smooth, depth=1, boundary="reflect"),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_chunks_stay_on_the_device(device, always_fuse, name):
    result = PROGRAMS[name](chunked())
    with xp.profile() as run:
        found = result.compute()
    assert found.device == device
    assert not run.transfers
    assert_allclose(np.asarray(found), PROGRAMS[name](da.from_array(HOST, chunks=4)).compute())


def test_xarray_keeps_chunks_on_the_device(device, always_fuse):
    xr = pytest.importorskip("xarray")
    field = xr.DataArray(xp.asarray(HOST), dims=("time", "x")).chunk(4)
    with xp.profile() as run:
        found = (field - field.mean("time")).compute().data
    assert found.device == device
    assert not run.transfers
    assert_allclose(np.asarray(found), HOST - HOST.mean(axis=0))


@pytest.mark.parametrize("scheduler", ["threads", "sync"])
def test_a_task_is_one_kernel_and_is_done_when_it_ends(gpu, always_fuse, scheduler):
    a = chunked().persist()
    with xp.profile() as run:
        result = (np.sin(a) * 2 + np.exp(-a) / (1 + a)).persist(scheduler=scheduler)
    assert len(run.kernels) == BLOCKS
    assert all(map(is_computed, result.dask.values()))


def test_arrays_within_a_result_are_computed(gpu):
    x = xp.asarray(HOST)
    found = dask.delayed(lambda: {"parts": [x + 1, (x + 2,)]})().compute()
    assert is_computed(found["parts"][0])
    assert is_computed(found["parts"][1][0])


@installed
def test_generated_chunks_are_reduced_without_being_stored(gpu, always_fuse):
    chunk = 1 << 18
    with on_backend():
        x = da.random.default_rng(0).random(8 * chunk, chunks=chunk)
    xp.cuda.release_cache()
    before = sum(xp.cuda.memory_usage())
    assert float((x * x).mean().compute()) == pytest.approx(1 / 3, abs=2e-3)
    assert sum(xp.cuda.memory_usage()) - before < chunk


def test_of_a_slice_only_the_slice_is_kept(gpu):
    before = xp.cuda.memory_usage().in_use
    part = (xp.arange(1 << 20) * 2)[::1024]
    assert sizeof(part) == 8 * 1024
    assert xp.cuda.memory_usage().in_use - before <= 8 * 1024
    assert_array_equal(np.asarray(part), np.arange(0, 2 << 20, 2048))


def test_a_small_slice_does_not_keep_its_chunk_alive(gpu):
    before = xp.cuda.memory_usage().in_use
    whole = da.from_array(np.arange(1 << 18) * 2, chunks=1 << 17).map_blocks(xp.asarray).persist()
    part = whole[::1024].persist()
    del whole
    gc.collect()
    assert xp.cuda.memory_usage().in_use - before < 1 << 17
    assert part.compute().tolist() == list(range(0, 2 << 18, 2048))


def test_sizeof_leaves_views_aliased(device):
    x = xp.zeros(100)
    view = x[:2]
    assert sizeof(view) == 16
    view += 1
    assert float(xp.sum(x)) == 2
    assert sizeof(xp.broadcast_to(x, (1000, 100))) == 800


@pytest.mark.parametrize("size", [12, dask_hooks.MAX_HOST_HASH // 2])
def test_tokens_follow_the_values(device, size):
    host = np.arange(size, dtype=np.float32)
    x = xp.asarray(host, copy=True)
    first = tokenize(x, ensure_deterministic=True)
    assert first == tokenize(xp.arange(size, dtype=xp.float32))
    assert first == tokenize(xp.flip(xp.asarray(host[::-1])))
    assert first == tokenize(pickle.loads(pickle.dumps(x)))
    tokens = [first, tokenize(host), tokenize(x.view(xp.int32)), tokenize(xp.reshape(x, (2, -1)))]
    tokens.append(tokenize(xp.flip(x)))
    x[0] = -0.0
    tokens.append(tokenize(x))
    assert len(set(tokens)) == len(tokens)


@pytest.mark.parametrize("dtype", [xp.bool, xp.complex128])
def test_a_large_token_reads_sixteen_bytes(gpu, dtype):
    x = xp.zeros((2, dask_hooks.MAX_HOST_HASH), dtype=dtype)
    with xp.profile() as run:
        first = tokenize(x)
    assert [read.nbytes for read in run.host_reads + run.transfers] == [16]
    x[-1, -1] = 1j if dtype == xp.complex128 else True
    assert tokenize(x) != first


@installed
def test_the_backend_creates_chunks_on_the_device(device):
    with on_backend():
        ones, full = da.ones((4, 2), chunks=2), da.full(4, 7, chunks=2)
        made = dask.compute(ones, full, da.zeros(4, dtype=int), da.arange(4, chunks=2))
        drawn = [da.random.default_rng(1).normal(size=4, chunks=2) for _ in range(2)]
        drawn = dask.compute(*drawn, da.random.random(4, chunks=2), da.random.randint(5, size=4))
    assert {x.device for x in (*made, *drawn)} == {device}
    assert [x.tolist() for x in made] == [[[1, 1]] * 4, [7] * 4, [0] * 4, [0, 1, 2, 3]]
    assert drawn[0].tolist() == drawn[1].tolist()
    assert len(set(drawn[0].tolist())) == 4


@installed
def test_to_backend_moves_chunks_both_ways(device):
    there = da.from_array(HOST, chunks=4).to_backend("tenferro_xp")
    assert there.compute().device == device
    back = there.to_backend("numpy").compute()
    assert type(back) is np.ndarray
    assert_array_equal(back, HOST)


@installed
def test_registration_takes_no_call():
    script = """
import sys, tenferro_xp as xp
assert "dask" not in sys.modules
import dask.array as da
from dask.sizeof import sizeof
assert sizeof.dispatch(xp.Array) is not sizeof.dispatch(object)
assert (da.ones(3) - xp.arange(3)).compute().tolist() == [1, 0, -1]
"""
    environment = {**os.environ, "TENFERRO_DEVICE": "cpu"}
    subprocess.run([sys.executable, "-c", script], check=True, env=environment, timeout=120)


# On a cluster. What follows runs in the workers, which import this module.

GPUS = ["cuda:0", "cuda:1" if emulator.active else "cuda:0"]


@pytest.fixture(scope="module")
def cluster_client(tmp_path_factory):
    """Three workers: two with a GPU, and one on the CPU."""
    if emulator.active and emulator.unavailable():
        pytest.skip(emulator.unavailable())
    cluster = distributed.LocalCluster(
        n_workers=0,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        memory_limit="4GB",
        local_directory=tmp_path_factory.mktemp("dask"),
        preload=["from tests import emulator; emulator.install()\n"] * emulator.active,
    )
    worker = cluster.new_spec
    for name, device in enumerate([*GPUS, "cpu"]):
        environment = {"TENFERRO_DEVICE": device}
        cluster.worker_spec[name] = {**worker, "options": {**worker["options"], "env": environment}}
    with cluster, distributed.Client(cluster, set_as_default=False) as client:
        cluster.scale(3)
        client.wait_for_workers(3, timeout=120)
        client.run(wait_until, os.getpid)  # Has all the workers import this module at once.
        yield client


@pytest.fixture
def client(cluster_client):
    # On a busy machine, the cluster would give up on a worker that is still restarting.
    patience = {"distributed.deploy.lost-worker-timeout": "1h"}
    with cluster_client.as_current(), dask.config.set(patience, scheduler="distributed"):
        yield cluster_client


def describe(x):
    return str(x.device), is_computed(x), x.tolist()


def ramp(size=1000):
    return xp.arange(size) * 2


@installed
def test_an_array_lands_on_the_device_of_its_worker(client):
    made = client.submit(ramp, 3, workers=[0])
    for worker, device in enumerate([*GPUS, "cpu"]):
        found = client.submit(describe, made, workers=[worker], pure=False).result()
        assert found == (device, True, [0, 2, 4])
    with xp.default_device("cpu"):
        assert made.result().tolist() == [0, 2, 4]


def spill(dask_worker):
    while dask_worker.data.fast:
        dask_worker.data.evict()
    return xp.cuda.memory_usage().in_use


@installed
def test_results_are_counted_and_spilling_frees_the_device(client):
    made = client.submit(ramp, 100_000, workers=[0])
    distributed.wait(made)
    assert client.nbytes([made.key], summary=False) == {made.key: 800_000}
    (worker,) = client.who_has(made)[made.key]
    held = client.run(lambda: xp.cuda.memory_usage().in_use, workers=[worker])[worker]
    assert held - client.run(spill, workers=[worker])[worker] >= 800_000
    assert client.submit(describe, made, workers=[0]).result()[::2] == (
        GPUS[0],
        list(range(0, 200_000, 2)),
    )


def too_large_at_first(attempts):
    """Return pending work that no device holds, until the file counts two attempts."""
    with attempts.open("a") as file:
        file.write(".")
    return ramp(3 if len(attempts.read_text()) > 1 else 1 << 40)


@installed
def test_running_out_of_memory_fails_the_task_and_is_retried(client, tmp_path):
    failed = client.submit(too_large_at_first, tmp_path / "once", workers=[0])
    assert "Failed to pickle" in str(failed.exception(timeout=60))
    retried = client.submit(too_large_at_first, tmp_path / "twice", workers=[0], retries=1)
    assert client.submit(describe, retried).result(timeout=60)[2] == [0, 2, 4]


def gated(block, folder):
    """Tell which process is here, then wait for the test to open the gate."""
    (folder / str(os.getpid())).touch()
    wait_until((folder / "open").exists)
    return block


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@installed
def test_the_answer_survives_the_loss_of_a_worker(client, tmp_path, gpu):
    with on_backend():
        x = da.arange(1200, chunks=100, dtype=float)
    squares = (x * x).persist()
    distributed.wait(squares)
    assert {future.type for future in distributed.futures_of(squares)} == {xp.Array}
    victim = next(iter(client.who_has(squares).values()))[0]
    pid = client.run(os.getpid, workers=[victim])[victim]
    held = squares.map_blocks(gated, tmp_path, meta=squares._meta)
    answer = client.compute((held - held.mean()).rechunk(300).std())
    wait_until((tmp_path / str(pid)).exists)
    os.kill(pid, signal.SIGKILL)  # It is within a task, and holds chunks that no other has.
    (tmp_path / "open").touch()
    assert float(answer.result(timeout=120)) == pytest.approx(np.std(np.arange(1200.0) ** 2))
    assert victim not in client.nthreads()
    client.wait_for_workers(3, timeout=120)  # A cluster cannot close amid a restart.
