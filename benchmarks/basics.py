"""Single operations, the CPU device, and what a process pays once: import, compilation, transfer.

Its groups are "large", "small", "cpu" and the names in `PROBES`.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks import probes, programs, report
from benchmarks.case import Case, Setup
from benchmarks.harness import Session
from benchmarks.libraries import EAGER, OURS
from benchmarks.workers import Reply, Worker, stop_all
from benchmarks.workloads import PROGRAMS

Function = Callable[..., Any]

# Each first call takes four fresh processes, so every third program stands for the rest.
SAMPLED_PROGRAMS = [program.run.__name__ for program in PROGRAMS[::3]]
REPEATING_PROGRAMS = ("black_scholes", "softmax", "conjugate_gradient")

OPERATIONS: dict[str, Function] = {
    "add": lambda xp, a, b: a + b,
    "sum": lambda xp, a: xp.sum(a),
    "slice_add": lambda xp, a: a[1:] + a[:-1],
}
CPU_OPERATIONS: dict[str, Function] = OPERATIONS | {
    "scale": lambda xp, a: 2.0 * a,
    "exp": lambda xp, a: xp.exp(a),
    "where": lambda xp, a, b: xp.where(a > b, a, b),
    "column_mean": lambda xp, a: xp.mean(a, axis=0),
    "std": lambda xp, a: xp.std(a),
    "argmax": lambda xp, a: xp.argmax(a, axis=1),
    "cumulative_sum": lambda xp, a: xp.cumulative_sum(a, axis=1),
    "concat": lambda xp, a, b: xp.concat([a, b]),
    "transpose": lambda xp, a: xp.reshape(a.T, (-1,)),
    "sort": lambda xp, a: xp.sort(a[: a.shape[0] // 8, :], stable=True),
    "matmul": lambda xp, a, b: a[: a.shape[0] // 8, :] @ b,
}


def cases(setup: Setup) -> list[Case]:
    def case(name: str, size: str, group: str, shape: Any, dtype: str, **options: Any) -> Case:
        run = CPU_OPERATIONS[name]
        operands = range(run.__code__.co_argcount - 1)
        return Case(
            name,
            size,
            group,
            lambda draw: tuple(draw(shape, dtype) for _ in operands),
            run,
            **options,
        )

    n, side = (1000, 32) if setup.smoke else (2**27, 2048)
    return [
        replace(programs.cases(setup)[0], group="large"),
        *(case(name, "large", "large", n, "float32", batch=4) for name in ("add", "sum")),
        *(case(name, "small", "small", 1000, "float32", batch=50) for name in OPERATIONS),
        *(case(name, "small", "small", 1000, "float32", detail="waited") for name in OPERATIONS),
        *(
            case(name, "large", "cpu", (side, side), "float64", detail="cpu")
            for name in CPU_OPERATIONS
        ),
    ]


def record(session: Session, title: str, reply: Reply, most: float | None = None) -> None:
    session.results.setdefault("probes", {})[title] = reply
    session.save()
    if "error" in reply:
        print(f"{title}: FAILED {reply['error']}")
        return
    seconds = reply["seconds"]
    goal = f"({'meets' if seconds <= most else 'MISSES'} {most * 1e3:,.1f})" if most else ""
    print(f"{title}: {seconds * 1e3:,.1f} ms {goal} {reply.get('note', '')}".rstrip())


@contextmanager
def fresh(session: Session, jobs: list[tuple[str, str]], root: str) -> Iterator[list[Worker]]:
    """An idle process for each (library, program), with disk caches of its own under `root`."""
    workers = []
    for index, (library, _) in enumerate(jobs):
        # NVRTC keeps a cache too, in CUDA_CACHE_PATH.
        variables = ("TENFERRO_CACHE_DIR", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH")
        caches = {variable: str(Path(root, f"{index}-{variable}")) for variable in variables}
        workers.append(Worker(library, session.setup.device, **caches))

    def prepare(worker: Worker, job: tuple[str, str]) -> None:
        worker.ready()
        if job[1]:
            setup = session.setup._replace(suite="programs")
            reply = worker.ask(probes.prepare, setup, job[1], timeout=session.timeout)
            if "error" in reply:
                print(*job, reply["error"])

    try:
        with ThreadPoolExecutor(len(workers) or 1) as pool:
            list(pool.map(prepare, workers, jobs))
        yield workers
    finally:
        stop_all(workers)


def time_first_calls(session: Session) -> None:
    libraries = session.choose((OURS, "cupy"))
    jobs = [(library, f"{name} large") for name in SAMPLED_PROGRAMS for library in libraries]
    with tempfile.TemporaryDirectory() as root:
        for state in ("empty", "warm"):
            with fresh(session, jobs, root) as workers:
                replies = {
                    job: worker.ask(probes.first_call, timeout=session.timeout)
                    for job, worker in zip(jobs, workers, strict=True)
                }
            for (library, key), reply in replies.items():
                half = replies.get(("cupy", key), {}).get("seconds", 0) / 2
                most = (half if state == "empty" else 0.02) if library == OURS else None
                record(session, f"First call, {state} cache, {key}, {library}", reply, most)


def time_one_offs(session: Session) -> None:
    with tempfile.TemporaryDirectory() as root:
        for state, most in (("empty", 5), ("warm", 0.5)):
            with fresh(session, [(OURS, "")], root) as (worker,):
                reply = worker.ask(
                    probes.one_off_expressions, 500, session.setup.seed, timeout=session.timeout
                )
            record(session, f"500 small expressions once each, {state} cache", reply, most)


def time_full_speed(session: Session) -> None:
    jobs = [(OURS, f"{name} small") for name in REPEATING_PROGRAMS]
    with tempfile.TemporaryDirectory() as root, fresh(session, jobs, root) as workers:
        for (_, key), worker in zip(jobs, workers, strict=True):
            reply = worker.ask(probes.reach_full_speed, 1.5, timeout=session.timeout)
            record(session, f"Until full speed, empty cache, {key}", reply, 0.5)


def time_transfers(session: Session) -> None:
    nbytes = 1 << (16 if session.setup.smoke else 28)
    jobs = [(library, "") for library in session.choose(("cupy", OURS))]
    with tempfile.TemporaryDirectory() as root, fresh(session, jobs, root) as workers:
        for direction in ("upload", "download"):
            replies = {
                worker.library: worker.ask(
                    probes.transfer, direction, nbytes, timeout=session.timeout
                )
                for worker in workers
            }
            for library, reply in replies.items():
                most = replies.get("cupy", {}).get("seconds", 0) / 2.5 if library == OURS else None
                record(
                    session, f"{direction.capitalize()} {nbytes >> 20} MB, {library}", reply, most
                )


def time_import(session: Session) -> None:
    code = (
        "import numpy, time; start = time.perf_counter(); import tenferro_xp;"
        "print(time.perf_counter() - start)"
    )
    # The first run writes the bytecode, which an installed package has.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, "-c", code]
    times = [float(subprocess.check_output(command, env=environment)) for _ in range(6)]
    record(session, "Import, on top of NumPy's", {"seconds": statistics.median(times[1:])}, 0.05)


PROBES = {
    "import": time_import,
    "transfers": time_transfers,
    "one_off": time_one_offs,
    "full_speed": time_full_speed,
    "first_call": time_first_calls,
}


def main(session: Session) -> None:
    rows = session.compare(session.choose((OURS, *EAGER)), ("large", "small"))
    on_cpu = session.compare([OURS, "numpy"], ("cpu",), device="cpu")
    for name, probe in PROBES.items():
        if session.wants(name):
            session.describe_machine()
            probe(session)
    print()
    for row in report.of_size(rows, "large"):
        goal = 10 if row["name"] == "black_scholes" else 0.9
        report.target("Against CuPy and PyTorch", report.ratios([row], ("cupy", "torch")), goal)
    small = report.ratios(report.of_size(rows, "small"), ("torch",))
    report.target("One small operation against PyTorch", small, None, 1 / 1.3)
    report.target("The CPU device against NumPy", report.ratios(on_cpu, ("numpy",)), None, 1 / 1.1)
