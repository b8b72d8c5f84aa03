"""Reduce a generated array that no GPU holds, with Dask on our chunks and on CuPy's."""

import itertools
import json
import statistics
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import dask
import dask.array as da
import distributed
import numpy as np

import tenferro_xp as xp

# Every run has its own, or the cluster could answer with what it kept from the last one.
SEEDS = itertools.count()


def integral(size: int, chunk: int, seed: int) -> da.Array:
    """Chains of elementwise work, with no random generator in the comparison."""
    x = da.arange(seed, seed + size, dtype=np.float64, chunks=chunk) / size
    return (da.exp(-x * x) * x + da.sqrt(1 + x * x)).mean()


def deviation(size: int, chunk: int, seed: int) -> da.Array:
    """Two passes over each chunk."""
    x = da.random.default_rng(seed).random(size, dtype=np.float32, chunks=chunk)
    return (x * x + 2 * x).std()


def roughness(size: int, chunk: int, seed: int) -> da.Array:
    """Neighbours exchange their edges, so every chunk is stored."""
    x = da.random.default_rng(seed).random(size, dtype=np.float32, chunks=chunk)
    return x.map_overlap(squared_steps, depth=1, boundary="none").mean()


def squared_steps(block: Any) -> Any:
    return (block - np.roll(block, 1)) ** 2


class Program(NamedTuple):
    build: Callable[[int, int, int], da.Array]
    itemsize: int
    limit: float  # The answer for an endless array, in closed form.


PROGRAMS = [
    Program(integral, 8, (1 - np.exp(-1) + np.sqrt(2) + np.arcsinh(1)) / 2),
    Program(deviation, 4, np.sqrt(34 / 45)),
    Program(roughness, 4, 1 / 6),
]


def drain_pool(backend: str) -> int:
    """Empty this process's pool. Return what it had taken from the driver, which is its peak."""
    if backend == "cupy":
        import cupy

        pool = cupy.get_default_memory_pool()
        peak = pool.total_bytes()
        pool.free_all_blocks()
    else:
        peak = sum(xp.cuda.memory_usage())
        xp.cuda.release_cache()
    return int(peak)


def run(program: Program, backend: str, size: int, chunk: int) -> tuple[float, float]:
    """Return the answer, and the seconds from building the graph to having it on the host."""
    start = perf_counter()
    with dask.config.set({"array.backend": backend}):
        result = program.build(size, chunk, next(SEEDS))
    answer = result.map_blocks(read, backend, meta=np.empty(())).compute()
    return float(answer), perf_counter() - start


def read(block: Any, backend: str) -> np.ndarray:
    """Read the answer on the worker, so that neither library's serializer is timed."""
    if type(block).__module__ != backend:
        raise TypeError(f"the {backend} backend gave a {type(block)}")
    return np.array(float(block))


def measure(program: Program, backend: str, size: int, chunk: int, repeats: int) -> dict[str, Any]:
    run(program, backend, size, chunk)  # Compiles, and fills the pool.
    runs = [run(program, backend, size, chunk) for _ in range(repeats)]
    answers, seconds = zip(*runs, strict=True)
    # Six standard errors, and some rounding in float32 sums.
    allowed = 6 / size**0.5 + 1e-4
    return {
        "seconds": statistics.median(seconds),
        "runs": seconds,
        "peak_bytes": max(distributed.get_client().run(drain_pool, backend).values()),
        "answer": answers[0],
        "right": bool(np.allclose(answers, program.limit, rtol=0, atol=allowed)),
    }


def main(
    gigabytes: float, chunk_gigabytes: float, repeats: int, backends: list[str], path: Path | None
) -> int:
    print(f"{gigabytes:g} GB in chunks of {chunk_gigabytes:g} GB, on {xp.empty(0).device}")
    rows: dict[str, dict[str, Any]] = {}
    cluster = distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=2,  # So that one task is prepared while another waits for the GPU.
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # Or it takes port 8787.
    )
    with cluster, distributed.Client(cluster):
        for program in PROGRAMS:
            name = program.build.__name__
            size, chunk = (round(x * 1e9 / program.itemsize) for x in (gigabytes, chunk_gigabytes))
            row = rows[name] = {}
            for backend in backends:
                found = row[backend] = measure(program, backend, size, chunk, repeats)
                print(
                    f"{name:10} {backend:12} {found['seconds']:7.3f} s  "
                    f"peak {found['peak_bytes'] / 1e6:10,.1f} MB  answer {found['answer']:.6f}"
                    + ("" if found["right"] else "  WRONG")
                )
                if path:
                    path.write_text(json.dumps(rows, indent=1))
            if len(row) == 2:
                ratio = row["cupy"]["seconds"] / row["tenferro_xp"]["seconds"]
                print(f"{name:10} {ratio:.2f} times CuPy's speed")
    return int(not all(found["right"] for row in rows.values() for found in row.values()))
