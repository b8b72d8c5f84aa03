"""IPython's magics. Unlike ``%timeit``, they compute what a statement makes, and wait for it."""

import ast
import re
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from IPython.core import error, magic

from tenferro_xp._api.evaluation import profile, synchronize
from tenferro_xp._graph.profiling import Profile
from tenferro_xp._graph.record import evaluate_all
from tenferro_xp._graph.reports import format_seconds

# Unless told how often, a statement runs for this long, and at least this many times.
TIMING_SECONDS, MIN_RUNS = 0.5, 3
# Small work is fused only once it has recurred, and each stage of a program in its turn.
WARM_UP_RUNS, MAX_WARM_UP_SECONDS = 8, 3.0

_COMPUTE = "__tenferro_compute__"


@dataclass(frozen=True, repr=False)
class Timing:
    """Seconds from a statement's start until the device had finished, and one run's profile."""

    first: float
    runs: list[float]
    profile: Profile

    @property
    def median(self) -> float:
        return statistics.median(self.runs)

    def __repr__(self) -> str:
        busy = sum(kernel.seconds for kernel in self.profile.kernels)
        times = (
            f"{format_seconds(self.median)} per run (median of {len(self.runs):,}; "
            f"best {format_seconds(min(self.runs))}, first {format_seconds(self.first)})"
        )
        counts = f"one more run: {self.profile.headline}; {format_seconds(busy)} in kernels"
        return f"{times}\n{counts}" if self.profile.records else times


def register(shell: Any) -> None:
    def xp_timeit(line: str, cell: str | None = None) -> Timing:
        """Time a statement or a cell, with all the device's work: ``%xp_timeit [-n RUNS] code``.

        Every array that it yields, assigns or writes is computed. Its assignments are not kept.
        """
        count = re.match(r"\s*-n\s*(\d+)(?:\s+|$)", line)
        wanted = int(count[1]) if count else None
        if wanted == 0:
            raise error.UsageError("xp_timeit: -n must be at least 1")
        code = line[count.end() :] if count else line
        return _time(_prepare(shell, "xp_timeit", code, cell, dict(shell.user_ns)), wanted)

    def xp_profile(line: str, cell: str | None = None) -> Profile:
        """Run a statement or a cell once, compute all that it makes, and show its profile."""
        return _profile(_prepare(shell, "xp_profile", line, cell, shell.user_ns))

    for function in (xp_timeit, xp_profile):
        shell.register_magic_function(magic.no_var_expand(function), "line_cell")


def _time(run: Callable[[], float], wanted: int | None) -> Timing:
    first = run()
    until = time.perf_counter() + MAX_WARM_UP_SECONDS
    for _ in range(WARM_UP_RUNS):
        run()
        if time.perf_counter() > until:
            break
    runs: list[float] = []
    until = time.perf_counter() + TIMING_SECONDS
    while len(runs) < (wanted or MIN_RUNS) or (not wanted and time.perf_counter() < until):
        runs.append(run())
    return Timing(first, runs, _profile(run))


def _profile(run: Callable[[], float]) -> Profile:
    with profile() as heard:
        run()
    return heard


def _prepare(
    shell: Any, name: str, line: str, cell: str | None, names: dict[str, Any]
) -> Callable[[], float]:
    """Return what runs the code to its end on the device, and gives the seconds that it took."""
    if cell is not None and line.strip():
        raise error.UsageError(f"{name}: unexpected {line.strip()!r}; the code goes on later lines")
    source = shell.transform_cell(line if cell is None else cell)
    if not source.strip():
        raise error.UsageError(f"{name}: give a statement, as in %{name} x + 1")
    if cell is not None:  # Lines keep the numbers that they have in the cell.
        source = f"# %%{name}\n{source}"
    path = shell.compile.cache(source, _cell_number(shell))
    tree = shell.compile.ast_parse(source, path)
    # What the code leaves pending is computed as if by its last line, for a profile to name.
    last = tree.body[-1] if tree.body else tree
    tree.body.append(ast.copy_location(ast.Expr(ast.Constant(...)), last))
    code = compile(ast.fix_missing_locations(_ComputeDropped().visit(tree)), path, "exec")
    names[_COMPUTE] = _compute
    synchronize()  # Or the inputs' own pending work would be counted, perhaps in every run.

    def run() -> float:
        began = time.perf_counter()
        exec(code, names)
        synchronize()
        return time.perf_counter() - began

    return run


def _cell_number(shell: Any) -> int:
    return max(len(shell.history_manager.input_hist_raw) - 1, 0)


class _ComputeDropped(ast.NodeTransformer):
    """A value that is dropped is never computed, so hand each bare expression to `_compute`."""

    def visit_Expr(self, node: ast.Expr) -> ast.Expr:
        node.value = ast.Call(ast.Name(_COMPUTE, ast.Load()), [node.value], [])
        return node

    def visit_FunctionDef(self, node: ast.AST) -> ast.AST:
        return node

    visit_AsyncFunctionDef = visit_ClassDef = visit_FunctionDef


def _compute(value: object) -> None:
    """While this holds ``value``, the arrays anywhere inside it are among those pending."""
    if value is not None:
        evaluate_all()
