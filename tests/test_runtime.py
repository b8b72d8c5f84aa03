"""Launch guards, error translation, contexts, and the life of a process."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import tenferro_xp as xp
from tenferro_xp._backends import resolve
from tenferro_xp._core.catalog.elementwise import COPY
from tenferro_xp._core.form import make_form
from tenferro_xp._core.op import Op
from tests import emulator

REVERSE = """
#include "shared.cuh"
struct Params { int* x; int last; };
extern "C" __global__ void kernel(Params p) {
  int* tile = dynamic_shared<int>() + p.last;
  tile[-int(threadIdx.x)] = threadIdx.x;
  __syncthreads();
  p.x[threadIdx.x] = tile[int(threadIdx.x) - 63];
}
"""


@pytest.fixture
def runtime(gpu):
    return resolve(gpu).runtime


def test_a_launch_can_take_more_than_48_kb_of_shared_memory(runtime):
    out = runtime.allocate(256)
    with xp.profile() as run:
        runtime.launch("reverse", REVERSE, 1, 64, "Pi", out.ptr, 14_999, shared=60_000)
        runtime.launch("nothing", REVERSE, 0, 64, "Pi", 0, 0)
    assert runtime.read(out.ptr, (64,), np.dtype("int32")).tolist() == list(range(63, -1, -1))
    assert [(x.name, x.seconds > 0) for x in run.kernels] == [("reverse", True)]


def test_a_grid_that_overflows_is_refused(runtime):
    with pytest.raises(xp.BackendFailure, match="reverse: 4,294,967,297 blocks overflow"):
        runtime.launch("reverse", REVERSE, 2**32 + 1, 64, "Pi", 0, 0)


@pytest.mark.parametrize(("threads", "format"), [(0, "Pi"), (2048, "Pi"), (64, "Pi5000x")])
def test_a_launch_beyond_cudas_limits_is_an_invalid_parameter(runtime, threads, format):
    with pytest.raises(xp.InvalidParameter, match=r"^reverse: "):
        runtime.launch("reverse", REVERSE, 1, threads, format, 0, 0)


def test_an_error_of_the_driver_names_the_kernel_and_keeps_its_cause(runtime):
    with pytest.raises(xp.BackendFailure, match=r"^reverse: ") as caught:
        runtime.launch("reverse", REVERSE, 1, 64, "Pi", 0, 0, shared=1 << 20)
    assert caught.value.__cause__.status == 1


@pytest.mark.emulated
@pytest.mark.parametrize(
    ("status", "expected"), [(101, xp.InvalidDevice), (2, MemoryError), (46, xp.BackendFailure)]
)
def test_only_the_invalid_device_code_is_an_invalid_device(monkeypatch, status, expected):
    def refuse():
        raise emulator.driver.CudaError(status, "the driver's words")

    monkeypatch.setattr(emulator.driver, "new_stream", refuse)
    with pytest.raises(expected, match="cuda:0: the driver's words") as caught:
        xp.cuda.Runtime(0)
    assert caught.value.__cause__.status == status


@pytest.mark.parametrize(
    ("op", "reason"), [(Op("unheard_of"), "no descriptor"), (COPY, "not as routine")]
)
def test_only_a_routine_can_be_called(gpu, op, reason):
    layout = xp.zeros(3)._layout
    with pytest.raises(xp.BackendFailure, match=f"{op.name}: .*{reason}"):
        layout.backend.call(make_form(op, (), (), (layout,), ()), [])


def test_dropped_kernels_come_back_from_disk(runtime, monkeypatch):
    from tenferro_xp._backends.cuda import context

    monkeypatch.setattr(context, "MAX_LOADED", 1)
    first, _ = runtime.functions([REVERSE, REVERSE + "\n"])
    with xp.profile() as run:
        (again,) = runtime.functions([REVERSE])
    assert again is not first
    assert runtime.functions([REVERSE]) == [again]
    assert not run.compilations


def test_new_threads_work_on_any_gpu_and_keep_their_own_context(runtime):
    from tenferro_xp._backends.cuda import driver

    def work(device):
        assert float(xp.sum(xp.arange(4.0, device=device))) == 6
        runtime.enter()
        mine = driver.current_context()
        assert float(xp.sum(xp.arange(5.0, device=device))) == 10
        return driver.current_context() == mine

    for device in xp.cuda.devices():
        with ThreadPoolExecutor(1) as thread:
            assert thread.submit(work, device).result()


def run_script(body, setup=None, **environment):
    if setup is None:
        setup = "from tests import emulator; emulator.install()" if emulator.active else ""
    script = f"import os, sys, numpy as np, tenferro_xp as xp\n{setup}\n{body}"
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", script]
    options = {"cwd": Path(__file__).parents[1], "env": os.environ | environment, "timeout": 120}
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


def test_importing_starts_nothing():
    body = """
from tenferro_xp import cuda
print([x for x in sys.modules if x.startswith(("cupy", "cuda.b")) or x.endswith("cuda.driver")])
"""
    assert run_script(body, setup="") == ["[]"]


def test_discovery_creates_no_context(gpu):
    body = """
assert xp.cuda.gpu_available() and xp.cuda.devices() and xp.cuda.memory_usage() == (0, 0)
from tenferro_xp._backends.cuda import driver
print(driver.current_context(), "tenferro_xp._backends.cuda.context" in sys.modules)
"""
    assert run_script(body) == ["0 False"]


def test_with_every_gpu_hidden_the_default_is_the_cpu():
    body = "print(xp.ones(2).device, xp.cuda.gpu_available(), xp.cuda.devices())"
    assert run_script(body, setup="", CUDA_VISIBLE_DEVICES="") == ["cpu False []"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_works_if_forked_before_first_use_and_is_told_if_after(gpu):
    body = """
def in_child(work):
    sys.stdout.flush()
    if not os.fork():
        try:
            print(work())
        except xp.BackendFailure as error:
            print("forked" in str(error) and "spawn" in str(error))
        sys.exit()
    assert os.wait()[1] == 0

in_child(lambda: float(xp.sum(xp.arange(4.0, device="cuda"))))
x = xp.asarray(np.arange(4.0), device="cuda")
print(float(xp.sum(x)))
in_child(lambda: float(xp.sum(x)))
in_child(lambda: xp.cuda.Runtime(0))
in_child(lambda: float(xp.sum(xp.ones(3, device="cpu"))))
print(float(xp.sum(x)))
"""
    assert run_script(body) == ["6.0", "6.0", "True", "True", "3.0", "6.0"]


def test_exit_is_clean_with_work_pending_memory_lent_and_a_thread_still_going(gpu):
    body = """
import threading
x = xp.cuda.upload(np.ones(1 << 20))
pending, capsule = x * 2, xp.arange(4.0, device="cuda").__dlpack__(stream=2)

def late():
    threading.main_thread().join()
    print(xp.cuda.download(x).sum())

threading.Thread(target=late).start()
"""
    assert run_script(body) == ["1048576.0"]
