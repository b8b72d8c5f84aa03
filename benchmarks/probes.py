"""Measurements that are not a median of warm calls. Each runs in a worker process."""

import random
import statistics
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from benchmarks.case import Setup
from benchmarks.inputs import UploadedDraw
from benchmarks.libraries import Library
from benchmarks.measure import Trial, cases_of, median_seconds

Reply = dict[str, Any]

# A program is at full speed once the median of this many calls is this close to its last speed.
WINDOW, CLOSE_ENOUGH = 9, 1.25

UNARY = ("sin", "cos", "tanh", "abs", "negative", "square", "atan")
BINARY = ("add", "subtract", "multiply", "maximum", "minimum", "hypot")
ENDINGS = (None, None, "sum", "max", "mean")

_prepared: list[Trial] = []


def prepare(library: Library, setup: Setup, key: str) -> Reply:
    """Upload a program's inputs for `first_call` or `reach_full_speed`, compiling nothing."""
    _prepared[:] = [Trial(cases_of(setup)[key], UploadedDraw(library, setup.seed))]
    return {}


def first_call(library: Library) -> Reply:
    return {"seconds": _prepared[0].seconds()}


def reach_full_speed(library: Library, duration: float) -> Reply:
    times: list[float] = []
    deadline = perf_counter() + duration
    while perf_counter() < deadline or len(times) < 10 * WINDOW:
        times.append(_prepared[0].seconds())
    steady = statistics.median(times[-len(times) // 10 :])
    calls = next(
        count
        for count in range(len(times))
        if statistics.median(times[count : count + WINDOW]) <= CLOSE_ENOUGH * steady
        and times[count] <= CLOSE_ENOUGH * steady
    )
    return {"seconds": sum(times[:calls]), "note": f"{calls} calls, then {steady * 1e6:.1f} us"}


def random_expression(rng: random.Random, depth: int) -> Any:
    """A tree of (function, *operands) tuples, whose leaves number the inputs."""
    if depth == 0:
        return rng.randrange(3)
    if rng.random() < 0.35:
        return rng.choice(UNARY), random_expression(rng, depth - 1)
    other = 0.5 if rng.random() < 0.3 else random_expression(rng, rng.randrange(depth))
    return rng.choice(BINARY), random_expression(rng, depth - 1), other


def compute(xp: Any, tree: Any, inputs: list[Any]) -> Any:
    if isinstance(tree, tuple):
        return getattr(xp, tree[0])(*[compute(xp, operand, inputs) for operand in tree[1:]])
    return inputs[tree] if isinstance(tree, int) else tree


def one_off_expressions(library: Library, count: int, seed: int) -> Reply:
    rng = random.Random(seed)
    trees: dict[Any, None] = {}
    while len(trees) < count:
        tree, ending = random_expression(rng, rng.randint(2, 4)), rng.choice(ENDINGS)
        trees[(ending, tree) if ending else tree] = None
    draw = UploadedDraw(library, seed)
    inputs = [draw(1000) for _ in range(3)]
    library.wait(inputs)
    start = perf_counter()
    for tree in trees:
        result = compute(library.xp, tree, inputs)
        library.force(result)
        library.wait(result)
    return {"seconds": perf_counter() - start}


def transfer(library: Library, direction: str, nbytes: int) -> Reply:
    host = np.arange(nbytes // 8)

    def upload() -> Any:
        array = library.upload(host)
        library.force(array)
        library.wait(array)
        return array

    array = upload()
    if not np.array_equal(library.download(array), host):
        raise AssertionError("the array came back changed")
    move = upload if direction == "upload" else partial(library.download, array)

    def sample() -> float:
        start = perf_counter()
        moved = move()
        seconds = perf_counter() - start
        del moved  # Unmapping it is no part of the transfer.
        return seconds

    seconds = median_seconds(sample)
    return {"seconds": seconds, "note": f"{nbytes / seconds / 1e9:.1f} GB/s"}
