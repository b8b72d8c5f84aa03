"""The libraries under test behind one interface. Each is imported only when it is made."""

import importlib
import os
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

OURS = "tenferro_xp"
EAGER = ("cupy", "torch", "jax")
COMPILED = ("torch.compile", "jax.jit")

# Many workers share the GPU. Freeing is slow, so they keep their caches while this much is free.
MIN_FREE_SHARE = 0.4

Function = Callable[..., Any]


def parts(results: Any) -> tuple[Any, ...]:
    return tuple(results) if isinstance(results, tuple | list) else (results,)


class Library:
    """NumPy, and what the others do unless they say otherwise."""

    xp: Any = np
    version: str = np.__version__
    placement: Any = None  # The `device=` of new arrays.

    def __init__(self, device: str) -> None:
        self.on_gpu = device == "cuda"

    def upload(self, array: Any) -> Any:
        return self.xp.asarray(array, device=self.placement)

    def download(self, array: Any) -> Any:
        return np.asarray(array)

    def force(self, results: Any) -> None:
        """Launch whatever it takes to have `results` in device memory."""

    def wait(self, results: Any) -> None:
        """Return once `results`, and all that was launched before them, are complete."""

    def compile(self, function: Function) -> Function:
        """The form in which ``function(xp, *arrays)`` is timed."""
        return function

    def helper(self, function: Function, static: int) -> Function:
        """The form in which untimed work runs; its first `static` arguments are not arrays."""
        return function

    def make_default(self) -> None:
        """Place arrays on the benchmark's device when other code names none."""

    def inspect(self, call: Callable[[], object]) -> dict[str, Any]:
        """What else can be learnt from one call: `peak_bytes` beyond the inputs, and more."""
        return {}

    def remark(self) -> str:
        """What has slowed the library, since it was last asked, that its times do not show."""
        return ""

    def release(self) -> None:
        """Give cached memory back if the GPU is short of it."""


def short_of_memory(free: int, total: int) -> bool:
    return free < MIN_FREE_SHARE * total


class Tenferro(Library):
    def __init__(self, device: str) -> None:
        super().__init__(device)
        self.xp = importlib.import_module(OURS)
        self.version, self.placement = self.xp.__version__, self.xp.Device(device)

    def force(self, results: Any) -> None:
        xp = self.xp
        if type(results) is xp.Array:
            xp.evaluate(results)
        else:
            xp.evaluate(*[part for part in parts(results) if type(part) is xp.Array])

    def wait(self, results: Any) -> None:
        self.xp.synchronize()

    def inspect(self, call: Callable[[], object]) -> dict[str, Any]:
        with self.xp.profile() as run:
            call()
        found = {"kernels": len(run.kernels), "profile": str(run)}
        if self.on_gpu:
            found["peak_bytes"] = pool_peak(call)
        return found

    def release(self) -> None:
        if self.on_gpu:
            import cupy

            if short_of_memory(*cupy.cuda.runtime.memGetInfo()):
                self.xp.cuda.release_cache()


def pool_peak(call: Callable[[], object]) -> int:
    """The most bytes that `call` has out of CuPy's memory pools at once."""
    import cupy

    class Watch(cupy.cuda.MemoryHook):  # type: ignore[misc]
        name = "benchmark"
        used = peak = 0

        def malloc_postprocess(self, **event: int) -> None:
            self.used += event["mem_size"]
            self.peak = max(self.peak, self.used)

        def free_postprocess(self, **event: int) -> None:
            self.used -= event["mem_size"]

    watch = Watch()
    with watch:
        call()
    return watch.peak


class CuPy(Library):
    def __init__(self, device: str) -> None:
        super().__init__(device)
        self.cupy = importlib.import_module("cupy")
        self.xp = importlib.import_module("array_api_compat.cupy")
        self.version = self.cupy.__version__
        self.synchronize = self.cupy.cuda.get_current_stream().synchronize
        self.synchronize()

    def upload(self, array: Any) -> Any:
        return self.cupy.asarray(array)

    def download(self, array: Any) -> Any:
        return self.cupy.asnumpy(array)

    def wait(self, results: Any) -> None:
        self.synchronize()

    def release(self) -> None:
        if short_of_memory(*self.cupy.cuda.runtime.memGetInfo()):
            self.cupy.fft.config.get_plan_cache().clear()
            self.cupy.get_default_memory_pool().free_all_blocks()


class Torch(Library):
    def __init__(self, device: str) -> None:
        super().__init__(device)
        self.torch = importlib.import_module("torch")
        self.xp = importlib.import_module("array_api_compat.torch")
        self.version, self.placement = str(self.torch.__version__), self.torch.device(device)
        self.synchronize = self.torch.cuda.current_stream().synchronize if self.on_gpu else tuple

    def download(self, array: Any) -> Any:
        return array.numpy(force=True) if self.torch.is_tensor(array) else np.asarray(array)

    def wait(self, results: Any) -> None:
        self.synchronize()

    def make_default(self) -> None:
        # This slows every call by a little, so only suites that need it ask for it.
        self.torch.set_default_device(self.placement)

    def inspect(self, call: Callable[[], object]) -> dict[str, Any]:
        if not self.on_gpu:
            return {}
        cuda = self.torch.cuda
        cuda.reset_peak_memory_stats()
        before = cuda.memory_allocated()
        call()
        return {"peak_bytes": cuda.max_memory_allocated() - before}

    def release(self) -> None:
        if self.on_gpu and short_of_memory(*self.torch.cuda.mem_get_info()):
            self.torch.cuda.empty_cache()


class TorchCompile(Torch):
    def compile(self, function: Function) -> Function:
        return self.torch.compile(function, dynamic=False)  # type: ignore[no-any-return]

    def remark(self) -> str:
        breaks = importlib.import_module("torch._dynamo.utils").counters.pop("graph_break", None)
        return "graph breaks" if breaks else ""


class Jax(Library):
    def __init__(self, device: str) -> None:
        super().__init__(device)
        os.environ["JAX_PLATFORMS"] = "cuda,cpu" if self.on_gpu else "cpu"
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        self.jax = importlib.import_module("jax")
        self.jax.config.update("jax_enable_x64", True)
        self.jax.config.update("jax_default_matmul_precision", "highest")
        self.xp, self.version = importlib.import_module("jax.numpy"), self.jax.__version__
        self.jit = cache(lambda f, static: self.jax.jit(f, static_argnums=tuple(range(static))))
        self.jax.devices()

    def upload(self, array: Any) -> Any:
        return self.jax.device_put(array)

    def wait(self, results: Any) -> None:
        for part in parts(results):
            if hasattr(part, "block_until_ready"):
                part.block_until_ready()

    def helper(self, function: Function, static: int) -> Function:
        # One compilation for the shape, where eager JAX would make one per operation.
        return self.jit(function, static)  # type: ignore[no-any-return]


class JaxJit(Jax):
    def compile(self, function: Function) -> Function:
        # A static argument would take every call off JAX's fastest path.
        jitted = self.jax.jit(lambda *arrays: function(self.xp, *arrays))
        return lambda xp, *arrays: jitted(*arrays)


LIBRARIES: dict[str, type[Library]] = {
    OURS: Tenferro,
    "cupy": CuPy,
    "torch": Torch,
    "jax": Jax,
    "torch.compile": TorchCompile,
    "jax.jit": JaxJit,
    "numpy": Library,
}
