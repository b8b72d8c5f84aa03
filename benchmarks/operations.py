"""How the sweep calls each function of the namespace, but for linear algebra and FFTs."""

import math
from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import Any, NamedTuple

from benchmarks.shapes import KINDS, MATRIX_KINDS, Dice, Operand, operand
from benchmarks.workloads import assign

Function = Callable[..., Any]

FLOAT, COMPLEX = ("float32", "float32", "float64"), ("complex64", "complex128")
INTEGER = ("uint8", "int16", "int32", "int64")
REAL, INEXACT = FLOAT + INTEGER, FLOAT * 2 + COMPLEX
NUMERIC = FLOAT + REAL + COMPLEX
ANY = (*NUMERIC, "bool")
NOT_FLAT = KINDS[1:]


class Call(NamedTuple):
    operands: list[Operand]
    run: Function  # run(xp, *arrays)
    detail: str = ""
    checked: bool = False  # Must read back from the device whether to raise.
    comparable: Function | None = None


Calls = Iterator[Call]
Family = Callable[[str, Dice], Calls]

# Each function's group, and what draws calls of it.
FUNCTIONS: dict[str, tuple[str, Family]] = {}


def family(group: str, names: str) -> Callable[[Family], Family]:
    def register(calls: Family) -> Family:
        FUNCTIONS.update(dict.fromkeys(names.split(), (group, calls)))
        return calls

    return register


def plain(name: str, operands: list[Operand], *args: Any, **keywords: Any) -> Call:
    """``xp.<name>(*operands, *args, **keywords)``"""
    find = attrgetter(name)
    detail = [*map(str, args), *(f"{key}={value}" for key, value in keywords.items())]
    return Call(
        operands, lambda xp, *arrays: find(xp)(*arrays, *args, **keywords), " ".join(detail)
    )


def maps(names: str, arity: int, dtypes: tuple[str, ...], span: Any = None, count: int = 1) -> None:
    @family("maps", names)
    def calls(name: str, dice: Dice) -> Calls:
        for x in dice.operands(count, dtypes, span=span):
            yield plain(name, [x._replace(layout="dense")] * (arity - 1) + [x])


maps("acos asin asinh atan atanh cos cosh exp expm1 log log1p log2 log10", 1, INEXACT)
maps("reciprocal sin sinh sqrt tan tanh isfinite isinf isnan", 1, INEXACT)
maps("acosh", 1, INEXACT, (1.1, 9))
maps("abs negative square", 1, NUMERIC)
maps("ceil floor round sign signbit trunc", 1, FLOAT, (-9, 9))
maps("conj", 1, COMPLEX)
maps("add multiply", 2, NUMERIC, count=4)
maps("subtract equal not_equal", 2, NUMERIC)
maps("divide pow", 2, INEXACT)
maps("greater greater_equal less less_equal maximum minimum floor_divide remainder", 2, REAL)
maps("atan2 copysign hypot logaddexp nextafter", 2, FLOAT)
maps("bitwise_invert", 1, INTEGER)
maps("bitwise_and bitwise_or bitwise_xor", 2, INTEGER)
maps("bitwise_left_shift bitwise_right_shift", 2, INTEGER, (0, 6))
maps("logical_not", 1, ("bool",))
maps("logical_and logical_or logical_xor", 2, ("bool",))


@family("maps", "where")
def where(name: str, dice: Dice) -> Calls:
    for x in dice.operands(2, ANY):
        yield plain(name, [operand(x.shape, "bool"), x, x._replace(layout="dense")])


@family("maps", "clip")
def clip(name: str, dice: Dice) -> Calls:
    for x in dice.operands(1, FLOAT):
        yield plain(name, [x], 0.3, 0.6)


@family("maps", "astype")
def astype(name: str, dice: Dice) -> Calls:
    for x in dice.operands(3, REAL, shrink=2, span=(1, 100)):
        to = dice.choice([dtype for dtype in REAL if dtype != x.dtype])
        yield Call([x], lambda xp, x, to=to: xp.astype(x, getattr(xp, to)), to)


def reductions(names: str, count: int, dtypes: tuple[str, ...], span: Any = None) -> None:
    @family("reductions", names)
    def calls(name: str, dice: Dice) -> Calls:
        for x in dice.operands(count, dtypes, span=span):
            axes: list[Any] = [*range(len(x.shape))] * 2 + [None]
            if len(x.shape) == 3 and "arg" not in name:
                axes += [(0, 1), (0, 2), (1, 2)]
            yield plain(name, [x], axis=dice.choice(axes))


reductions("sum", 12, NUMERIC)
reductions("max min argmax argmin", 6, REAL)
reductions("mean var std", 5, FLOAT)
reductions("count_nonzero", 3, (*REAL, "bool"), (0, 2))
reductions("prod", 3, ("float64",), (0.9999, 1.0001))
# Nearly every element has to be looked at.
reductions("all", 3, ("bool",), (0, 1 - 1e-8))
reductions("any", 3, ("bool",), (0, 1e-8))


@family("scans", "cumulative_sum cumulative_prod")
def scans(name: str, dice: Dice) -> Calls:
    sums = dice.operands(9, (*FLOAT, "int32", "int64"))
    products = dice.operands(3, ("float64",), span=(0.9999, 1.0001))
    for x in sums if name == "cumulative_sum" else products:
        yield plain(name, [x], axis=dice.axis(x))


@family("sorts", "sort argsort")
def sorts(name: str, dice: Dice) -> Calls:
    for x in dice.operands(7, REAL, shrink=4):
        yield plain(name, [x], axis=dice.axis(x), stable=True)


def ascending(xp: Any, x: Any) -> Any:
    return xp.sort(x)


@family("sorts", "unique_values unique_counts unique_inverse unique_all")
def sets(name: str, dice: Dice) -> Calls:
    distinct = dice.choice([100, 10**4, 10**7])
    for x in dice.operands(2, ("int32", "int64"), shrink=4, span=(0, distinct)):
        # The order of the values is each library's own.
        def values(xp: Any, result: Any) -> Any:
            return ascending(xp, result if name == "unique_values" else result.values)

        yield plain(name, [x])._replace(detail=f"of {distinct}", comparable=values)


@family("sorts", "isin")
def isin(name: str, dice: Dice) -> Calls:
    for x in dice.operands(2, ("int32", "int64"), shrink=8, span=(0, 10**5)):
        count = dice.choice([10, dice.extent(30_000, 300)])
        yield plain(name, [x, operand((count,), x.dtype, span=(0, 10**5))])


@family("indexing", "searchsorted")
def searchsorted(name: str, dice: Dice) -> Calls:
    for x in dice.operands(3, FLOAT, shrink=4):
        count = dice.extent(dice.choice([100, 10**4, 10**7]), 100)
        yield plain(name, [operand((count,), x.dtype)._replace(prepare=ascending), x])


@family("indexing", "take take_along_axis")
def take(name: str, dice: Dice) -> Calls:
    for x in dice.operands(5, (*FLOAT, "int32", "int64"), shrink=2):
        axis = dice.axis(x)
        shape = (x.shape[axis],) if name == "take" else x.shape
        indices = operand(shape, "int64", span=(0, x.shape[axis]))
        yield plain(name, [x, indices], axis=axis)._replace(checked=True)


@family("indexing", "get_rows set_rows get_points")
def integer_indexing(name: str, dice: Dice) -> Calls:
    for x in dice.operands(3, REAL, MATRIX_KINDS if name == "get_points" else KINDS, shrink=2):
        if name == "get_points":
            points = [operand((math.prod(x.shape) // 4,), "int64", span=(0, n)) for n in x.shape]
            yield Call([x, *points], lambda xp, x, i, j: x[i, j], checked=True)
            continue
        rows = operand((x.shape[0],), "int64", span=(0, x.shape[0]))
        if name == "get_rows":
            yield Call([x, rows], lambda xp, x, i: x[i, ...], checked=True)
        else:
            # Without duplicates, of which peers keep any one.
            order = operand(rows.shape, "int64", span=(0, 2**50))
            order = order._replace(prepare=lambda xp, keys: xp.argsort(keys))
            operands = [x._replace(layout="dense"), order, x]
            yield Call(operands, lambda xp, *args: assign(*args), checked=True)


@family("indexing", "get_mask set_mask nonzero")
def masks(name: str, dice: Dice) -> Calls:
    for x in dice.operands(3, FLOAT + INTEGER[2:]):
        share = dice.choice([0.01, 0.5, 0.9])
        mask = operand(x.shape, "bool", span=(0, share))
        detail = f"{share:.0%} true"
        if name == "get_mask":
            yield Call([x, mask], lambda xp, x, mask: x[mask], detail)
        elif name == "set_mask":
            yield Call([x._replace(layout="dense"), mask], lambda xp, x, m: assign(x, m, 0), detail)
        else:
            yield plain(name, [mask._replace(layout=x.layout)])._replace(detail=detail)


@family("layout", "set_slice")
def set_slice(name: str, dice: Dice) -> Calls:
    for x in dice.operands(3, ANY):
        target = operand((*x.shape[:-1], x.shape[-1] + 2), x.dtype)
        yield Call([target, x], lambda xp, to, x: assign(to, (..., slice(1, -1)), x))


@family("layout", "permute_dims flip")
def rearranged(name: str, dice: Dice) -> Calls:
    """Flattened, so that the data has to move."""
    for x in dice.operands(8 if name == "permute_dims" else 3, ANY, NOT_FLAT):
        orders = [(1, 0)] if len(x.shape) == 2 else [(0, 2, 1), (1, 0, 2), (2, 0, 1), (2, 1, 0)]
        keywords = (
            {"axes": dice.choice(orders)} if name == "permute_dims" else {"axis": dice.axis(x)}
        )
        call = plain(name, [x._replace(layout="dense")], **keywords)
        yield call._replace(run=lambda xp, x, run=call.run: xp.reshape(run(xp, x), (-1,)))


@family("layout", "concat stack")
def joins(name: str, dice: Dice) -> Calls:
    pieces = dice.choice([2, 3, 8])
    for x in dice.operands(4, ANY, shrink=pieces):
        axis = dice.randrange(len(x.shape) + (name == "stack"))
        yield Call(
            [x] * pieces, lambda xp, *xs, axis=axis: getattr(xp, name)(xs, axis=axis), f"{axis=}"
        )


@family("layout", "roll repeat tile diff tril triu")
def along_an_axis(name: str, dice: Dice) -> Calls:
    kinds = NOT_FLAT if name.startswith("tri") else KINDS
    for x in dice.operands(3, NUMERIC, kinds, shrink=3 if name in ("repeat", "tile") else 1):
        axis = dice.axis(x)
        yield {
            "roll": plain(name, [x], 1 + x.shape[axis] // 3, axis=axis),
            "repeat": plain(name, [x], 3, axis=axis),
            "tile": plain(name, [x], (3,) + (1,) * (len(x.shape) - axis - 1)),
            "diff": plain(name, [x], axis=axis),
        }.get(name, plain(name, [x], k=1))


@family("copies", "asarray")
def copies(name: str, dice: Dice) -> Calls:
    for x in dice.operands(3, ANY):
        yield plain(name, [x], copy=True)


@family("creation", "zeros ones full empty zeros_like ones_like full_like empty_like")
def fills(name: str, dice: Dice) -> Calls:
    for x in dice.operands(1, NUMERIC):
        value = (3,) * name.startswith("full")
        call = plain(name, [x], *value) if name.endswith("like") else made(name, x, x.shape, *value)
        if name.startswith("empty"):
            call = call._replace(comparable=lambda xp, result: xp.zeros_like(result))
        yield call


def made(name: str, like: Operand, *args: Any) -> Call:
    """A creation function, on the device and with the dtype of a token input."""
    return Call(
        [operand((1,), like.dtype)],
        lambda xp, x: getattr(xp, name)(*args, dtype=x.dtype, device=x.device),
        " ".join(map(str, args)),
    )


@family("creation", "arange linspace eye")
def ranges(name: str, dice: Dice) -> Calls:
    for x in dice.operands(1, ("int32", "int64") if name == "arange" else FLOAT, ("square",)):
        n = math.prod(x.shape)
        yield made(name, x, *{"arange": (n,), "linspace": (0, 1, n), "eye": x.shape}[name])


VIEWS: dict[str, Function] = {
    "broadcast_arrays": lambda xp, x: xp.broadcast_arrays(x, x[:1, ...]),
    "broadcast_to": lambda xp, x: xp.broadcast_to(x, (3, *x.shape)),
    "expand_dims": lambda xp, x: xp.expand_dims(x, axis=1),
    "get_slice": lambda xp, x: x[1:, ::2],
    "imag": lambda xp, x: xp.imag(x),
    "linalg.diagonal": lambda xp, x: xp.linalg.diagonal(x),
    "matrix_transpose": lambda xp, x: xp.matrix_transpose(x),
    "meshgrid": lambda xp, x: xp.meshgrid(x[0, :], x[:, 0]),
    "moveaxis": lambda xp, x: xp.moveaxis(x, 0, 1),
    "positive": lambda xp, x: xp.positive(x),
    "real": lambda xp, x: xp.real(x),
    "reshape": lambda xp, x: xp.reshape(x, (-1,)),
    "squeeze": lambda xp, x: xp.squeeze(x[:1, ...], axis=0),
    "unstack": lambda xp, x: xp.unstack(x[:4, ...]),
}


@family("views", " ".join(VIEWS))
def views(name: str, dice: Dice) -> Calls:
    """Small only: in some library each of these moves no data, whatever the size."""
    if not dice.large:
        yield Call([operand(dice.shape("prime", 2000), "complex64")], VIEWS[name])


@family("beyond", "nansum nanmean nanmax nanstd nancumsum median quantile")
def numpy_reductions(name: str, dice: Dice) -> Calls:
    sorts = name in ("median", "quantile")
    for x in dice.operands(2, FLOAT, shrink=4 if sorts else 1):
        call = plain(name, [x], *[0.3] * (name == "quantile"), axis=dice.axis(x))
        if name == "median":  # PyTorch's is another function: the lower middle, and its index.
            call = call._replace(comparable=lambda xp, r: r[0] if isinstance(r, tuple) else r)
        if name == "nanstd":  # Along a broadcast axis it is 0, and relative error means nothing.
            call = call._replace(comparable=lambda xp, r: r + 0.1)
        yield call


@family("beyond", "bincount histogram")
def counts(name: str, dice: Dice) -> Calls:
    for bins in (10, dice.extent(100_000, 200))[: 1 + dice.large]:
        shape = dice.shape("flat", dice.elements("int64"))
        if name == "bincount":
            yield plain(name, [operand(shape, "int64", span=(0, bins))])._replace(checked=True)
        else:
            yield plain(name, [operand(shape, "float64")], bins=bins, range=(0.0, 1.0))
