"""Generated kernels: from the planner's straight-line code to CUDA source and a launch."""

from collections.abc import Sequence

from tenferro_xp._backends.cuda.fused import maps, order, reductions
from tenferro_xp._backends.cuda.fused.writer import Generated
from tenferro_xp._backends.cuda.runtime import Runtime
from tenferro_xp._core.backend import Launch
from tenferro_xp._core.kernel import Kernel, Rows


def keeps_rows(rows: Rows, runtime: Runtime) -> bool:
    return order.arrange(rows, runtime.multiprocessors).splits == 1


def source(kernel: Kernel, runtime: Runtime) -> str:
    return _generate(kernel, runtime).source


def compile(kernels: Sequence[Kernel], runtime: Runtime) -> list[Launch]:
    # The steps of a loop differ only in their slots, and are generated once.
    renumbered = [_renumber(kernel) for kernel in kernels]
    generated = {x: _generate(x, runtime) for x in dict.fromkeys(x for x, _ in renumbered)}
    functions = runtime.functions([generated[kernel].source for kernel, _ in renumbered])
    launches = []
    for (kernel, slots), function in zip(renumbered, functions, strict=True):
        _, blocks, threads, arguments = generated[kernel]
        memory, start = runtime.launcher(kernel.name, function, blocks, threads, arguments.nbytes)
        launches.append(Launch(*arguments.binder(memory, slots), start))
    return launches


def _renumber(kernel: Kernel) -> tuple[Kernel, list[int]]:
    """Return the kernel with its slots counted from 0, and the plan's slot for each."""
    numbers: dict[int, int] = {}
    code = [
        x._replace(slot=numbers.setdefault(x.slot, len(numbers))) if x.slot >= 0 else x
        for x in kernel.code
    ]
    return kernel._replace(code=tuple(code)), list(numbers)


def _generate(kernel: Kernel, runtime: Runtime) -> Generated:
    return reductions.generate(kernel, runtime) if any(kernel.reduced) else maps.generate(kernel)
