"""Shapes, layouts and operands for the sweep, drawn from a seed."""

import math
import random
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from benchmarks.inputs import Draw, Shape

MATRIX_KINDS = ("tall", "wide", "square", "prime", "few columns", "few rows")
KINDS = ("flat", *MATRIX_KINDS, "cube", "thin middle")
VIEWS = ("transposed", "strided", "broadcast")

# A large operand is several times the L2 cache; generating it takes 8 bytes an element.
LARGE_BYTES, MAX_ELEMENTS = 1 << 28, 1 << 27


class Operand(NamedTuple):
    """An input. One that is not "dense" is a view, which the timed call takes of a dense array."""

    shape: Shape
    dtype: str
    low: float
    high: float
    layout: str = "dense"
    prepare: Callable[[Any, Any], Any] | None = None  # Untimed: sorts it, say.

    def make(self, draw: Draw) -> Any:
        stored = {
            "transposed": self.shape[::-1],
            "strided": (*self.shape[:-1], 2 * self.shape[-1]),
            "broadcast": (1, *self.shape[1:]),
        }.get(self.layout, self.shape)
        array = draw(stored, self.dtype, self.low, self.high)
        return self.prepare(draw.xp, array) if self.prepare else array

    def view(self, xp: Any, array: Any) -> Any:
        if self.layout == "transposed":
            return xp.permute_dims(array, tuple(reversed(range(len(self.shape)))))
        if self.layout == "strided":
            return array[..., ::2]
        return xp.broadcast_to(array, self.shape) if self.layout == "broadcast" else array

    def __str__(self) -> str:
        layout = "" if self.layout == "dense" else f" {self.layout}"
        return f"{self.dtype}[{','.join(map(str, self.shape))}]{layout}"


def operand(shape: Shape, dtype: str, layout: str = "dense", span: Any = None) -> Operand:
    """By default its values are in the domain of nearly every function, and none is zero."""
    usual = (0, 0.5) if dtype == "bool" else (1, 100) if "int" in dtype else (0.1, 0.9)
    low, high = span or usual
    return Operand(shape, dtype, low, high, layout)


def prime_from(n: int) -> int:
    return next(
        m for m in range(max(n, 2), 2 * n + 3) if all(m % d for d in range(2, math.isqrt(m) + 1))
    )


class Dice(random.Random):
    """The choices for one function at one size; they do not depend on any other's."""

    def __init__(self, seed: str, large: bool, smoke: bool) -> None:
        super().__init__(seed)
        self.large, self.full = large, large and not smoke

    def elements(self, dtype: str, shrink: int = 1) -> int:
        if not self.full:
            return self.randint(1000, 4000)
        most = min(LARGE_BYTES // np.dtype(dtype).itemsize, MAX_ELEMENTS)
        return int(most * self.uniform(0.7, 1)) // shrink

    def extent(self, large: int, small: int) -> int:
        """Around `large` or `small`; half of the time exactly that."""
        extent = large if self.full else small
        return self.choice([extent, round(extent * self.uniform(0.7, 1.2))])

    def shape(self, kind: str, n: int) -> Shape:
        root, few = math.isqrt(n), self.randint(2, 7)
        short = round(2 ** self.uniform(3, min(9, math.log2(root))))
        side = 2 ** int(math.log2(root))
        near = round(root * self.uniform(0.7, 1.4))
        first, second = (round(n ** (1 / 3) * 2 ** self.uniform(-1.5, 1.5)) for _ in range(2))
        return {
            "flat": (n,),
            "tall": (n // short, short),
            "wide": (short, n // short),
            "square": (side, n // side // 8 * 8),
            "prime": (prime_from(near), prime_from(n // near)),
            "few columns": (n // few, few),
            "few rows": (few, n // few),
            "cube": (first, second, max(2, n // first // second)),
            "thin middle": (near, few, max(2, n // near // few)),
        }[kind]

    def operands(
        self,
        count: int,
        dtypes: tuple[str, ...],
        kinds: tuple[str, ...] = KINDS,
        shrink: int = 1,
        span: Any = None,
    ) -> Iterator[Operand]:
        """`count` operands of different kinds if large, else one. A third are views."""
        for kind in self.sample(kinds * math.ceil(count / len(kinds)), count):
            dtype = self.choice(dtypes)
            views = ("strided",) if kind == "flat" else VIEWS
            layout = self.choice(views) if self.random() < 1 / 3 else "dense"
            yield operand(self.shape(kind, self.elements(dtype, shrink)), dtype, layout, span)
            if not self.large:
                return

    def axis(self, x: Operand) -> int:
        return self.randrange(len(x.shape))
