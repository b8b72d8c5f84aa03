"""What a suite is made of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from benchmarks.inputs import Draw


class Setup(NamedTuple):
    """All that a worker process needs to build the same cases as its parent."""

    suite: str
    seed: int = 0
    device: str = "cuda"
    smoke: bool = False  # Tiny sizes, to try the benchmarks themselves.


@dataclass(frozen=True)
class Case:
    name: str
    size: str
    group: str
    inputs: Callable[[Draw], tuple[Any, ...]]
    run: Callable[..., Any]  # run(xp, *inputs) returns an array or a tuple of them.
    detail: str = ""
    tags: tuple[str, ...] = ()
    # A loop that reads from the device cannot be traced: compilers get its body, `run`'s `step=`.
    step: Callable[..., Any] | None = None
    # Calls launched per wait. 1 measures latency; more hide the wait's own cost.
    batch: int = 1
    # Picks what is comparable from a result that is not unique, such as a decomposition.
    comparable: Callable[[Any, Any], Any] | None = None
    tolerance: float | None = None

    @property
    def key(self) -> str:
        return " ".join(filter(None, (self.name, self.size, self.detail)))
