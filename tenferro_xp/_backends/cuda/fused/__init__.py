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
    generated = [_generate(kernel, runtime) for kernel in kernels]
    functions = runtime.functions([x.source for x in generated])
    launches = []
    for kernel, (_, blocks, threads, arguments), function in zip(
        kernels, generated, functions, strict=True
    ):
        memory, start = runtime.launcher(kernel.name, function, blocks, threads, arguments.nbytes)
        launches.append(Launch(*arguments.binder(memory), start))
    return launches


def _generate(kernel: Kernel, runtime: Runtime) -> Generated:
    return reductions.generate(kernel, runtime) if any(kernel.reduced) else maps.generate(kernel)
