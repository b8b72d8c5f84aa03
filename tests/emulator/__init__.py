"""Runs the CUDA backend without a GPU: its kernels, unchanged, are built with g++.

Only the driver calls, the compiler and the vendor libraries are replaced. In a script, call
`install` before the first array is made; for pytest, pass ``-p tests.emulator.plugin``.
"""

import importlib
import importlib.util
import os
import shutil
import sys
import tempfile

from tenferro_xp._backends import cuda
from tenferro_xp._backends.cuda import compiler, discovery

# Few multiprocessors keep grids small, and make small arrays span several blocks.
GPU = discovery.Gpu("Emulated GPU", compute_capability=90, multiprocessors=4, nbytes=16 << 30)

active = False


def unavailable():
    """Return why kernels cannot be emulated here, or None."""
    if sys.platform != "linux" or not shutil.which("g++"):
        return "there is no GPU, and the emulator needs g++ on Linux"
    return None


def install():
    """Make "cuda:0" and "cuda:1" emulated GPUs, or absent ones if `unavailable`."""
    global active
    if active:
        return
    from tests.emulator import driver, toolchain

    if hasattr(os, "getuid"):  # Apart from the user's real kernels, and kept for the next run.
        folder = os.path.join(tempfile.gettempdir(), f"tenferro_xp-emulator-{os.getuid()}")
        os.environ.setdefault("TENFERRO_CACHE_DIR", folder)
    sys.modules[f"{cuda.__name__}.driver"] = cuda.driver = driver
    compiler.toolchain = toolchain
    discovery.system = _system
    discovery.obstacle.cache_clear()
    active = True
    if importlib.util.find_spec(f"{__name__}.vendor"):
        importlib.import_module(f"{__name__}.vendor").install()


def _system():
    discovery._started_in = discovery._started_in or os.getpid()
    return discovery.System(13000, () if _UNAVAILABLE else (GPU, GPU))


_UNAVAILABLE = unavailable()
