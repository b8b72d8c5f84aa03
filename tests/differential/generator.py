"""Writes a random program, running each statement as it goes so that it knows every shape."""

import math

import numpy as np

from tenferro_xp._core import dtypes
from tests.differential import operations
from tests.differential.program import EXACT, Loop, Statement, steps

DTYPES = [dtype.name for dtype in (*dtypes.STANDARD, dtypes.FLOAT16)]
# Past 65,536 elements and 16,384 to a row, with every kind of long and short axis.
LARGE = [
    (70_001,), (131_072,), (260, 256), (257, 263), (4, 16_400), (3, 22_001), (17_000, 4),
    (23_000, 3), (34_000, 2), (9000, 8), (70, 1024), (1100, 64), (40, 44, 48), (5, 4400, 3),
    (17, 16_388), (66_000, 2),
]  # fmt: skip
MEDIUM = (2, 3, 4, 4, 7, 8, 12, 16, 24, 32, 33, 40, 64, 130, 260, 1030)
TINY = (0, 1, 1, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4, 5, 5, 6, 6, 8, 8)
MAX_NAMES = 10


class Value:
    """An expression that is only a name or a view of one, with NumPy's result for it."""

    def __init__(self, source, array):
        self.source, self.array = source, np.asarray(array)
        self.shape, self.ndim, self.size = self.array.shape, self.array.ndim, self.array.size
        self.dtype, self.kind = self.array.dtype.name, self.array.dtype.kind

    def __str__(self):
        return self.source


class Generator:
    def __init__(self, rng, lockstep, lines):
        self.rng, self.choice, self._lockstep, self._lines = rng, rng.choice, lockstep, lines
        self._arrays, self._count = lockstep.arrays, 0
        self._outer = None  # Within a loop, the names from before it.
        self._dtypes = [self.choice(["float32", "float64", *DTYPES[:: self.choice([1, 13])]])]
        self._dtypes += self._dtypes * 3 + rng.sample(DTYPES, rng.randrange(3))
        self.shape = self._draw_shape()
        self.max_size = max(300, 3 * math.prod(self.shape))
        # Each program leaves out many kinds of statement, so that the others meet more often.
        self._weights = [w * self.choice([0.02, 1, 1, 3]) for w in operations.WEIGHTS.values()]
        self._forgets = self.choice([0.1, 0.4, 0.7])

    def _draw_shape(self):
        if self.chance(0.04):
            return self.choice(LARGE)
        extents = MEDIUM if self.chance(0.35) else TINY
        while True:
            shape = tuple(self.rng.choices(extents, k=self.choice([1, 1, 2, 2, 2, 2, 3, 3, 4])))
            if math.prod(shape) <= 5000:
                return shape

    def write(self):
        self.create(self.shape)
        for _ in range(self.rng.randint(4, 16 if self.max_size > 20_000 else 30)):
            self._loop() if self.chance(0.02) else self._statement()
        names = list(self._arrays)
        self.rng.shuffle(names)
        if self.chance(0.3):
            self.emit(f"xp.evaluate({', '.join(names[:4])})")
        for name in names:
            self.emit(f"read({name})")
            if self.chance(0.5):
                self.emit(f"del {name}")

    def _statement(self):
        """Write one statement, and drop some of the arrays that it used or that have gone stale."""
        before, start = list(self._arrays), len(self._lines)
        self.rng.choices(list(operations.WEIGHTS), self._weights)[0](self)
        text = " ".join(line.source for line in self._lines[start:])
        added = [name for name in self._arrays if name not in before]
        used = [name for name in before if added and name in text] + added[:-1]
        dropped = [name for name in used if self.chance(self._forgets)]
        dropped += [name for name in added[-1:] if self._arrays[name].size > self.max_size]
        dropped += self.rng.sample(before, len(before) > MAX_NAMES or self.chance(0.03))
        dropped = [name for name in dict.fromkeys(dropped) if name not in (self._outer or ())]
        if 0 < len(dropped) < len(self._arrays):
            self.emit(f"del {', '.join(dropped)}")

    def _loop(self):
        state, lines, start = self.name(), self._lines, len(self._lines)
        self._outer = set(self._arrays)
        self.emit("i = 0")
        self._arrays[state.source] = self._arrays.pop(state.source)  # The likeliest operand.
        # Steps that differ only in what is still held must not be taken for one another.
        keeps = self.chance(0.4)
        for k in range(length := self.rng.randint(1, 5)):
            self._statement()
            if keeps and k == length // 2:
                self.emit(f"kept = {self.name()} if i % {self.choice('345')} == 2 else 0")
        operations.feed_back(self, state)
        locals_ = [name for name in self._arrays if name not in self._outer]
        if locals_ and self.chance(0.5):
            self.emit(f"del {', '.join(locals_)}")
        if self.chance(0.6):
            self.emit(f"xp.evaluate({state})")
        if keeps:
            self.emit("read(kept)")
        self._outer = None
        body = lines[start + 1 :]
        # The longest reach the depth at which pending work is cut.
        is_light = all(x.size < 1000 for x in self._arrays.values()) and len(body) < 12
        count = 110 if is_light and self.chance(0.05) else self.rng.randint(2, 9)
        lines[start:] = [Loop(count, body)]
        for done, statement in enumerate(list(steps(lines[start:]))):
            if done > len(body) and not self._lockstep.run(statement):
                whole, part = divmod(done, len(body) + 1)
                lines[start:] = [Loop(whole, body), Statement(f"i = {whole}"), *body[: part - 1]]
                return

    @property
    def in_loop(self):
        return self._outer is not None

    def chance(self, p):
        return self.rng.random() < p

    def emit(self, source, result=None, check=EXACT):
        self._lines.append(Statement(source, result, check))
        if not (accepted := self._lockstep.run(self._lines[-1])):
            self._lines.pop()
        return accepted

    def bind(self, expression, check=EXACT):
        """Give a new name to an expression. None if NumPy refuses it."""
        name = f"{'abcdefgh'[self._count % 8]}{self._count // 8}"
        self._count += 1
        return self.value(name) if self.emit(f"{name} = {expression}", name, check) else None

    def value(self, source):
        return Value(source, self._lockstep.peek(source))

    def dtype(self, kinds="biufc"):
        for names in (self._dtypes, DTYPES):
            if fitting := [name for name in names if np.dtype(name).kind in kinds]:
                return self.choice(fitting)

    def sample(self, shape, dtype, bounds=None):
        """Return the arguments of `sample` and `array`."""
        return f"({self.rng.randrange(100)}, {shape}, {dtype!r}{f', {bounds}' if bounds else ''})"

    def create(self, shape, kinds="biufc"):
        return self.bind(f"array{self.sample(shape, self.dtype(kinds))}")

    def name(self, kinds="biufc", fits=lambda array: True):
        """Return a named array, most often a recent one; a new one if none will do."""
        names = [k for k, x in self._arrays.items() if x.dtype.kind in kinds and fits(x)]
        if not names:
            return self.create(self.shape, kinds)
        # Arrays tend to shrink, so the larger ones are favoured.
        pair = self.rng.choices(names, k=2) if self.chance(0.5) else names[-1:] + names[-2:]
        pair = self.rng.sample(pair, 2)
        return self.value(max(pair, key=lambda name: self._arrays[name].size.bit_length()))

    def operand(self, kinds="biufc", ndim=0):
        x = self.name(kinds, lambda array: array.ndim >= ndim)
        return self.value(f"{x}[{self.key(x, keeps_rank=True)}]") if self.chance(0.2) else x

    def fitting(self, shape, kinds="biufc", near=None, exactly=False):
        """Return a value of ``shape``, or one that broadcasts to it: often a view of ``near``."""
        if not exactly and self.chance(0.3):
            shape = tuple([1 if self.chance(0.4) else n for n in shape[self.chance(0.3) :]])
        names = [k for k, x in self._arrays.items() if x.dtype.kind in kinds]
        self.rng.shuffle(names)
        if near and near.source in names and self.chance(0.4):
            names.insert(0, near.source)
        for x in map(self.value, names[: 6 * self.chance(0.92)]):
            if found := self._carve(x, shape):
                return found
        return self.create(shape, kinds)

    def _carve(self, x, shape):
        if x.shape == shape and self.chance(0.75):
            return self._alternating(x) if self.in_loop and self.chance(0.4) else x
        if x.ndim >= 2 and self.chance(0.25):
            x = self.value(f"{x}.mT")
        spare = x.ndim - len(shape)
        if spare >= 0 and x.size and all(map(int.__le__, shape, x.shape[spare:])):
            items = [*map(self.index, x.shape[:spare]), *map(self.window, x.shape[spare:], shape)]
            return self.value(f"{x}[{', '.join(items) or '...'}]")
        size = math.prod(shape)
        if size <= x.size and self.chance(0.5):
            flat = f"xp.reshape({x}, (-1,))" if x.ndim != 1 else x
            return self.value(f"xp.reshape({flat}[{self.window(x.size, size)}], {shape})")
        return None

    def _alternating(self, x):
        """Return ``x`` in most steps of a loop and its like in others, which varies aliasing."""
        alike = [k for k, y in self._arrays.items() if (y.shape, y.dtype) == (x.shape, x.dtype)]
        return self.value(f"({x} if (i + 2) % {self.choice('345')} else {self.choice(alike)})")

    def index(self, extent):
        if self.in_loop and self.chance(0.5):
            return f"i % {extent}"
        return str(self.choice([0, -1, self.rng.randrange(-extent, extent)]))

    def window(self, extent, count):
        """Return a slice that takes ``count`` of ``extent``."""
        if count == extent:
            return "::-1" if self.chance(0.15) else ":"
        if not count:
            return ":0"
        step = self.choice([1, 1, 1, 1, -1, 2, 2, -2, 3])
        step = step if (count - 1) * abs(step) < extent else 1
        span = (count - 1) * abs(step) + 1
        slack = extent - span
        if self.in_loop and step == 1 and self.chance(0.5):
            start = f"{self.choice([1, 4, 4, 16])} * i % {slack + 1}"
            return f"{start} : {start} + {count}"
        low = self.choice([0, slack, min(1, slack), self.rng.randint(0, slack)])
        if step < 0:
            return f"{low + span - 1}:{low - 1 if low else ''}:{step}"
        return f"{low or ''}:{low + span}" + f":{step}" * (step != 1)

    def slice(self, extent):
        near = [extent, extent, extent - 1, extent - 2, extent - 4, extent // 2]
        count = self.choice([*near, self.rng.randint(0, extent)])
        if count <= 0:
            count = 0 if self.chance(0.1) else extent
        return self.window(extent, count)

    def key(self, x, keeps_rank=False):
        """Return a basic index into ``x``."""
        drops = 0 if keeps_rank else 0.25
        items = [self.index(n) if n and self.chance(drops) else self.slice(n) for n in x.shape]
        if x.ndim < 4 and self.chance(drops / 2):
            items.insert(self.rng.randint(0, x.ndim), "None")
        return ", ".join(items) or "..."

    def scalar(self, kind):
        values = {"b": [True, False], "u": [0, 1, 2, 3, 7], "i": [0, 1, 2, 3, -1, -5]}
        value = self.choice(values.get(kind, [0.5, 2.0, 2, 1, -1.5, 0.1, 0.0, -0.0, 3]))
        if kind == "c" and self.chance(0.4):
            value = complex(value, 1)
        return f"({value} + i % 3)" if kind != "b" and self.in_loop and self.chance(0.3) else value

    def axis(self, x):
        return self.choice([-1, self.rng.randrange(x.ndim)]) if x.ndim else None

    def axes(self, x):
        if not x.ndim or self.chance(0.2):
            return None
        if self.chance(0.7):
            return self.axis(x)
        return tuple(self.rng.sample(range(x.ndim), self.rng.randint(0, x.ndim)))

    def factors(self, size):
        """Return a random shape with ``size`` elements."""
        shape = []
        for _ in range(self.rng.randrange(3)):
            divisors = [n for n in (*self.shape, 1, 2, 2, 3, 4, 5, 8) if n and size % n == 0]
            shape.append(self.choice(divisors))
            size //= shape[-1]
        shape.insert(self.rng.randint(0, len(shape)), size)
        return tuple(shape)

    def indices(self, extent, shape):
        """Return in-range indices, with duplicates: from the host, or of a range not known."""
        if not extent:
            shape, extent = (0,) * max(1, len(shape)), 1
        dtype = self.choice(["int64", "int64", "int32"])
        if self.chance(0.3):
            x = self.fitting(shape, "iu", exactly=True)
            return self.bind(f"xp.astype({x}, xp.int64) % {extent}")
        low = self.choice([0, -extent])
        return self.bind(f"array{self.sample(shape, dtype, (low, extent))}")

    def mask(self, shape):
        if self.chance(0.3):
            return self.fitting(shape, "b", exactly=True)
        x = self.fitting(shape, "iuf", exactly=True)
        return self.bind(f"{x} {self.choice('<>')} {self.choice([0, 1, 2])}")
