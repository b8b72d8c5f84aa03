"""What a worker process does with a case: compile it, and later time it."""

import gc
import importlib
import math
import statistics
from collections.abc import Callable
from functools import cache, partial
from time import perf_counter
from typing import Any

from benchmarks.answers import digest
from benchmarks.case import Case, Setup
from benchmarks.inputs import Draw
from benchmarks.libraries import Library, Tenferro, parts

# Per case and library: sampling stops at this many seconds or this many samples.
BUDGET, MIN_SAMPLES, MAX_SAMPLES, MAX_BATCHES = 0.03, 5, 100, 15
WARM_UP_CALLS = {"small": 10, "medium": 3, "large": 2}
# A call longer than this is repeated as little as possible.
SLOW_SECONDS = 0.1
# A first call longer than this may be slow in itself, and not for its compilation.
SUSPECT_SECONDS = 1.0


@cache
def cases_of(setup: Setup) -> dict[str, Case]:
    suite = importlib.import_module(f"benchmarks.{setup.suite}")
    return {case.key: case for case in suite.cases(setup)}


@cache
def compiled(library: Library, case: Case) -> Callable[..., Any]:
    if case.step:
        return partial(case.run, step=library.compile(case.step))
    return library.compile(case.run)


class Trial:
    """A case with its inputs in device memory."""

    def __init__(self, case: Case, draw: Draw) -> None:
        self.library = library = draw.library
        self.inputs = case.inputs(draw)
        self.run = partial(compiled(library, case), library.xp, *self.inputs)
        library.force(self.inputs)
        library.wait(self.inputs)

    def call(self, batch: int = 1) -> tuple[float, Any]:
        """Seconds per call, with every call's results in device memory, and the last results."""
        run, force, wait = self.run, self.library.force, self.library.wait
        start = perf_counter()
        for _ in range(batch - 1):
            force(run())
        results = run()
        force(results)
        wait(results)
        return (perf_counter() - start) / batch, results

    def seconds(self, batch: int = 1) -> float:
        return self.call(batch)[0]


def median_seconds(sample: Callable[[], float], most: int = MAX_SAMPLES) -> float:
    deadline = perf_counter() + BUDGET
    samples = [sample()]
    least = MIN_SAMPLES if samples[0] < SLOW_SECONDS / MIN_SAMPLES else 3
    while len(samples) < least or (len(samples) < most and perf_counter() < deadline):
        samples.append(sample())
    return statistics.median(samples)


def nbytes(arrays: Any) -> int:
    return sum(math.prod(x.shape) * x.dtype.itemsize for x in parts(arrays) if hasattr(x, "dtype"))


def warm_up(library: Library, setup: Setup, key: str) -> dict[str, Any]:
    """Compile all that timing will need. Other workers are busy, so these times are rough."""
    case = cases_of(setup)[key]
    trial = Trial(case, Draw(library, setup.seed))
    first, results = trial.call()
    digest(library, case, results)
    del results
    found: dict[str, Any] = {"first_call": first, "remark": library.remark()}
    if first > SUSPECT_SECONDS:
        found["rough"] = trial.seconds()
    if case.size != "large" and found.get("rough", 0) < SLOW_SECONDS:
        # Small work may be compiled only once it has repeated.
        median_seconds(trial.seconds)
    return found


def measure(library: Library, setup: Setup, key: str) -> dict[str, Any]:
    case = cases_of(setup)[key]
    trial = Trial(case, Draw(library, setup.seed))
    # Some cases write to their inputs, so the answer is that of the first call.
    seconds, results = trial.call()
    found: dict[str, Any] = {
        "answer": digest(library, case, results),
        "least_bytes": nbytes(trial.inputs) + nbytes(results),
    }
    del results
    # One slow call proves nothing: work on small arrays is compiled when it first repeats.
    seconds = min(seconds, trial.seconds())
    if seconds < SLOW_SECONDS:
        for _ in range(WARM_UP_CALLS[case.size] - 2):
            seconds = trial.seconds()
        batch = case.batch if seconds * case.batch < BUDGET / MIN_SAMPLES else 1
        seconds = median_seconds(
            partial(trial.seconds, batch), MAX_BATCHES if batch > 1 else MAX_SAMPLES
        )
    if seconds < SLOW_SECONDS or isinstance(library, Tenferro):
        found |= library.inspect(trial.seconds)
    return found | {"seconds": seconds}


def tidy(library: Library) -> None:
    """Between cases. Frozen objects are skipped by the collections that fall in timed regions."""
    gc.collect()
    gc.freeze()
    library.release()
