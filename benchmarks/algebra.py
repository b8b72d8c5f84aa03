"""How the sweep calls linear algebra and FFTs."""

import math
from typing import Any

from benchmarks.operations import COMPLEX, FLOAT, INEXACT, Call, Calls, family, plain
from benchmarks.shapes import MATRIX_KINDS, Dice, Operand, operand, prime_from

CHECKED = ("inv", "solve", "cholesky")


def dominant(xp: Any, x: Any) -> Any:
    """Well conditioned, with a determinant near 1."""
    n = x.shape[-1]
    return xp.eye(n, dtype=x.dtype, device=x.device) + x / (2 * n)


def symmetric(xp: Any, x: Any) -> Any:
    return (x + xp.matrix_transpose(x)) / 2


def magnitudes(xp: Any, values: Any) -> Any:
    return xp.sort(xp.abs(values), axis=-1)


PREPARE = {
    **dict.fromkeys(("det", "slogdet", "inv", "pinv", "solve", "matrix_rank"), dominant),
    **dict.fromkeys(("eigh", "eigvalsh"), symmetric),
    "cholesky": lambda xp, x: dominant(xp, symmetric(xp, x)),
}
# Vectors are unique only up to sign, and general eigenvalues come in any order.
COMPARABLE = {
    "qr": lambda xp, result: (xp.abs(result[0]), xp.abs(result[1])),
    "svd": lambda xp, result: result[1],
    "eigh": lambda xp, result: result[0],
    "eig": lambda xp, result: magnitudes(xp, result[0]),
    "eigvals": magnitudes,
}


def on_matrices(function: str, shape: tuple[int, ...], dtype: str) -> Call:
    operands = [operand(shape, dtype, span=(-1, 1))._replace(prepare=PREPARE.get(function))]
    if function == "solve":
        operands.append(operand((*shape[:-1], 2), dtype))
    keywords = {"full_matrices": False} if function == "svd" else {}
    call = plain(f"linalg.{function}", operands, *[5] * (function == "matrix_power"), **keywords)
    return call._replace(checked=function in CHECKED, comparable=COMPARABLE.get(function))


@family("stacked", "stacked.matmul stacked.det stacked.slogdet stacked.inv stacked.solve")
@family("stacked", "stacked.cholesky stacked.qr stacked.eigh stacked.svd")
def stacked(name: str, dice: Dice) -> Calls:
    function = name.removeprefix("stacked.")
    # Peers loop over the stack for some of these, or refuse a longer one.
    count = {"qr": 2**12, "eigh": 2**14, "svd": 2**14}.get(function, 2**19)
    for n in (dice.randint(2, 4), dice.randint(5, 8))[: 1 + dice.large]:
        shape, dtype = (dice.extent(count, 100), n, n), dice.choice(FLOAT[1:])
        if function == "matmul":
            yield plain(function, [operand(shape, dtype)] * 2)
        else:
            yield on_matrices(function, shape, dtype)


# The side of a large matrix, for a call of some milliseconds.
SIDES = {
    **dict.fromkeys(("cholesky", "det", "slogdet", "inv", "solve", "matrix_power"), 2048),
    **dict.fromkeys(("qr", "eigh", "eigvalsh"), 1024),
    **dict.fromkeys(("svd", "svdvals", "pinv", "matrix_rank"), 400),
    **dict.fromkeys(("eig", "eigvals"), 200),
}


@family("linalg", " ".join(f"linalg.{function}" for function in SIDES))
def factorizations(name: str, dice: Dice) -> Calls:
    function = name.removeprefix("linalg.")
    n = dice.extent(SIDES[function], 32)
    yield on_matrices(function, (n, n), dice.choice(FLOAT[1:]))
    if dice.large and function in ("qr", "svd"):
        tall = dice.extent(200_000, 200), dice.extent(32, 8)
        yield on_matrices(function, tall, dice.choice(FLOAT[1:]))


@family("linalg", "matmul")
def matmul(name: str, dice: Dice) -> Calls:
    n, long, short = dice.extent(2048, 40), dice.extent(2**20, 200), dice.extent(40, 8)
    side, dtype = dice.extent(8192, 50), dice.choice(FLOAT)
    products = [
        ((n, n), (n, n), dice.choice(INEXACT), dice.choice(["dense", "transposed"])),
        ((n, n), (n, n), dice.choice(["int32", "int64"]), "dense"),
        ((n, n), (n, n), dice.choice(["int8", "uint8"]), "dense"),
        ((long, short), (short, short), dtype, "dense"),
        ((short, long), (long, short), dtype, "transposed"),
        ((side, side), (side,), dtype, dice.choice(["dense", "transposed"])),
        ((n, short, short), (n, short, short), dtype, "dense"),
    ]
    for left, right, dtype, layout in products if dice.large else products[:2]:
        yield plain(name, [operand(left, dtype, layout), operand(right, dtype)])


@family("linalg", "tensordot einsum linalg.outer linalg.cross linalg.trace")
def products(name: str, dice: Dice) -> Calls:
    dtype, n, side = dice.choice(FLOAT), dice.extent(200, 12), dice.extent(6000, 50)
    cube, vectors = operand((n, n, n), dtype), operand((dice.elements(dtype, 3), 3), dtype)
    yield {
        "tensordot": plain(name, [cube, cube], axes=((0, 2), (2, 1))),
        "einsum": Call([cube, cube], lambda xp, a, b: xp.einsum("bij,bkj->bik", a, b)),
        "linalg.outer": plain(name, [operand((side,), dtype)] * 2),
        "linalg.cross": plain(name, [vectors, vectors]),
        "linalg.trace": plain(name, [operand((side, n // 2, n // 2), dtype)]),
    }[name]


@family("reductions", "vecdot linalg.vector_norm linalg.matrix_norm")
def norms(name: str, dice: Dice) -> Calls:
    for x in dice.operands(2, INEXACT, (*MATRIX_KINDS, "cube")):
        keywords = {} if name == "linalg.matrix_norm" else {"axis": dice.axis(x) - len(x.shape)}
        yield plain(name, [x] * (2 if name == "vecdot" else 1), **keywords)


@family("fft", "fft.fft fft.ifft fft.rfft fft.irfft fft.hfft fft.ihfft")
@family("fft", "fft.fftn fft.ifftn fft.rfftn fft.irfftn")
def transforms(name: str, dice: Dice) -> Calls:
    real_input = name in ("fft.rfft", "fft.ihfft", "fft.rfftn")
    real_output = name in ("fft.irfft", "fft.hfft", "fft.irfftn")
    for _ in range(1 + (dice.large and name in ("fft.fft", "fft.rfft"))):
        dtype = dice.choice(FLOAT if real_input else COMPLEX)
        n = dice.elements(dtype, 2)
        length = 2 ** dice.randint(5, 12 if dice.full else 7)
        length = dice.choice([length, length, length // 4 * 5, prime_from(length)])
        x = operand((2 ** int(math.log2(n // length)), length), dtype, span=(-1, 1))
        if name.endswith("n"):
            call = plain(name, [spectrum(x, "rfftn") if real_output else x], axes=(0, 1))
        else:
            axis = -1 if real_output else dice.axis(x)
            call = plain(name, [spectrum(x, "rfft") if real_output else x], axis=axis)
        yield call


def spectrum(x: Operand, transform: str) -> Operand:
    """That of a real signal: what libraries make of any other differs."""
    shape = x.shape[0], x.shape[1] // 2 * 2
    return x._replace(shape=shape, prepare=lambda xp, x: getattr(xp.fft, transform)(xp.real(x)))


@family("layout", "fft.fftshift fft.ifftshift")
def shifts(name: str, dice: Dice) -> Calls:
    for x in dice.operands(1, INEXACT):
        yield plain(name, [x])


@family("creation", "fft.fftfreq fft.rfftfreq")
def frequencies(name: str, dice: Dice) -> Calls:
    n, function = dice.elements("float64"), name.removeprefix("fft.")
    yield Call(
        [operand((1,), "float64")],
        lambda xp, x: getattr(xp.fft, function)(n, dtype=x.dtype, device=x.device),
        str(n),
    )
