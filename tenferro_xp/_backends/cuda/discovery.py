"""Which GPUs there are, and what stands in the way of using them. Creates no context."""

import ctypes
import functools
import importlib
import os
import sys
import warnings
from typing import NamedTuple

from tenferro_xp._core.errors import BackendFailure, InvalidDevice

OLDEST_CAPABILITY = 75
OLDEST_CUPY = (14, 2)

_FIRST_DRIVER = {12: 525, 13: 580}  # The NVIDIA driver release that each CUDA major needs.
_STUB_LIBRARY, _NO_DEVICE = 34, 100
_MULTIPROCESSORS, _MAJOR, _MINOR = 16, 75, 76
_LIBRARIES = {
    "cuBLAS": ("cublas", "matmul"),
    "cuSOLVER": ("cusolver", "linalg"),
    "cuFFT": ("cufft", "fft"),
}

FORKED = (
    "CUDA cannot be used in a process forked after its parent first used it; start workers with "
    "multiprocessing's 'spawn' or 'forkserver' method, or fork before the first array is made"
)


class Gpu(NamedTuple):
    name: str
    compute_capability: int
    multiprocessors: int
    nbytes: int


class System(NamedTuple):
    """What NVIDIA's driver says, before CuPy is involved."""

    cuda_version: int = 0  # The newest that the driver runs, as 13000 for 13.0; 0 without one.
    gpus: tuple[Gpu, ...] = ()
    fault: str = ""  # Why a driver that is there would not start.


_started_in: int | None = None  # The process that initialized CUDA.


@functools.cache
def system() -> System:
    global _started_in
    try:
        cuda = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return System()
    version = ctypes.c_int()
    cuda.cuDriverGetVersion(ctypes.byref(version))
    if status := cuda.cuInit(0):
        if status in (_NO_DEVICE, _STUB_LIBRARY):
            return System(version.value)
        text = ctypes.c_char_p()
        cuda.cuGetErrorString(status, ctypes.byref(text))
        return System(version.value, fault=f"CUDA error {status}, {(text.value or b'').decode()}")
    _started_in = os.getpid()
    count = ctypes.c_int()
    cuda.cuDeviceGetCount(ctypes.byref(count))
    return System(version.value, tuple(_describe(cuda, k) for k in range(count.value)))


def _describe(cuda: ctypes.CDLL, ordinal: int) -> Gpu:
    device, nbytes, name = ctypes.c_int(), ctypes.c_size_t(), ctypes.create_string_buffer(256)
    cuda.cuDeviceGet(ctypes.byref(device), ordinal)
    cuda.cuDeviceGetName(name, len(name), device)
    cuda.cuDeviceTotalMem_v2(ctypes.byref(nbytes), device)

    def attribute(code: int) -> int:
        value = ctypes.c_int()
        cuda.cuDeviceGetAttribute(ctypes.byref(value), code, device)
        return value.value

    capability = 10 * attribute(_MAJOR) + attribute(_MINOR)
    return Gpu(name.value.decode(), capability, attribute(_MULTIPROCESSORS), nbytes.value)


def is_forked() -> bool:
    return _started_in not in (None, os.getpid())


@functools.cache
def obstacle() -> str:
    """Return why the GPU that this machine has cannot be used, with the cure; else nothing."""
    found = system()
    if found.fault:
        return f"the NVIDIA driver did not start ({found.fault}); see what nvidia-smi says"
    if not found.gpus:
        return ""
    if found.cuda_version < 12000:
        return _old_driver(12)
    if all(map(too_old, found.gpus)):
        return too_old(found.gpus[0])
    try:
        driver = importlib.import_module(f"{__package__}.driver")
    except Exception as error:  # A broken install can raise anything.
        return f"CuPy or cuda-bindings cannot be imported ({_brief(error)}); {_install()}"
    if tuple(map(int, driver.VERSION.split(".")[:2])) < OLDEST_CUPY:
        return f"CuPy {driver.VERSION} is too old; {_install()}"
    if found.cuda_version // 1000 < driver.CUDA_MAJOR:
        return f"{_old_driver(driver.CUDA_MAJOR)}, or uninstall CuPy and {_install()}"
    from tenferro_xp._backends.cuda import compiler, nvrtc

    try:
        major, minor = compiler.toolchain.version()
        compiler.toolchain.identity()
    except Exception as error:
        return f"NVRTC cannot be loaded ({_brief(error)}); {_install()}"
    if (major, minor) < nvrtc.OLDEST or major > found.cuda_version // 1000:
        return f"NVRTC {major}.{minor} is too old, or too new for the driver; {_install()}"
    return ""


def usable_count(warn: bool = False) -> int:
    """Return how many GPUs can be used. With ``warn``, say so if one is there and cannot be."""
    if not obstacle():
        return len(system().gpus)
    if warn:
        warnings.warn(f"tenferro_xp is using the CPU: {obstacle()}", RuntimeWarning, stacklevel=2)
    return 0


def require(ordinal: int) -> Gpu:
    """Return the GPU with this ordinal, or raise why it cannot be used."""
    name, gpus = f"cuda:{ordinal}", system().gpus
    if not usable_count():
        raise BackendFailure(name, absence())
    if not 0 <= ordinal < len(gpus):
        present = ", ".join(f"cuda:{k}" for k in range(len(gpus)))
        raise InvalidDevice(f"{name}: invalid device ordinal; this process sees {present}")
    return gpus[ordinal]


def report() -> list[str]:
    """Return lines on the GPUs, the driver and the libraries: found, or how to get them."""
    found = system()
    lines = [
        f"cuda:{k}: {gpu.name}, {gpu.nbytes / 2**30:.0f} GiB, {gpu.multiprocessors} "
        f"multiprocessors, compute capability {gpu.compute_capability / 10}"
        for k, gpu in enumerate(found.gpus)
    ]
    if found.cuda_version:
        lines.append(f"driver: runs CUDA up to {_dotted(found.cuda_version)}")
    if obstacle():
        return [*lines, f"The GPU cannot be used: {obstacle()}"]
    if not found.gpus:
        return [*lines, f"GPU: {absence()}", f"On a machine that has one, {_install()}"]
    from tenferro_xp._backends.cuda import cache, compiler, driver

    lines.append(f"CuPy: {driver.VERSION}, for CUDA {driver.CUDA_MAJOR}")
    lines.append("NVRTC: {}.{}".format(*compiler.toolchain.version()))
    for title, (name, user) in _LIBRARIES.items():
        try:
            pathfinder = importlib.import_module("cuda.pathfinder")
            lines.append(f"{title}: {pathfinder.load_nvidia_dynamic_lib(name).abs_path}")
        except Exception:
            lines.append(f"{title}: missing, and {user} needs it; {_install()}")
    return [*lines, f"kernel cache: {cache.folder()}"]


def absence() -> str:
    """Return why no GPU can be used."""
    if obstacle():
        return obstacle()
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if not system().cuda_version:
        return "no NVIDIA driver was found"
    hidden = "" if visible is None else f" (CUDA_VISIBLE_DEVICES is {visible!r})"
    return f"the NVIDIA driver sees no GPU{hidden}"


def _install() -> str:
    major = 12 if 0 < system().cuda_version < 13000 else 13
    return f"run: pip install 'tenferro_xp[cuda{major}]'"


def _old_driver(major: int) -> str:
    return (
        f"the NVIDIA driver runs CUDA up to {_dotted(system().cuda_version)} and {major}.0 is "
        f"needed; update it to release {_FIRST_DRIVER.get(major, 'a current one')} or later"
    )


def too_old(gpu: Gpu) -> str:
    """Return why our kernels cannot run on this GPU; else nothing."""
    if gpu.compute_capability >= OLDEST_CAPABILITY:
        return ""
    have, need = gpu.compute_capability / 10, OLDEST_CAPABILITY / 10
    return f"{gpu.name} has compute capability {have}, and {need} or more is needed"


def _dotted(version: int) -> str:
    return f"{version // 1000}.{version % 1000 // 10}"


def _brief(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
