"""The kinds of statement in a program. Each takes the generator, and may write nothing."""

import math

from tests.differential.program import CLOSE, EXACT, OURS, SUMMED, VIEW

ANY, REAL, NUMERIC, FLOATING, BITS = "biufc", "biuf", "iufc", "fc", "biu"

# By the kinds of dtype that they are given.
EXACT_UNARY = {
    NUMERIC: "negative positive conj round",
    ANY: "isnan isinf isfinite logical_not",
    "iuf": "abs ceil floor trunc sign square negative",
    BITS: "bitwise_invert",
}
CLOSE_UNARY = {
    NUMERIC: "abs acos acosh asin asinh atan atanh cos cosh exp expm1 log log1p log2 log10 sign "
    "sin sinh sqrt square tan tanh",
    FLOATING: "reciprocal sin cos tanh exp sqrt",
    "f": "rsqrt special.erf special.erfc special.expit special.ndtr special.gammaln special.i0e",
}
EXACT_BINARY = {
    ANY: "+ + - == != logical_and logical_or logical_xor",
    REAL: "+ + - - * * * / < <= > >= maximum minimum",
    "iuf": "+ - * / % maximum",
    "iu": "// % << >> & | ^",
    BITS: "& | ^",
    "f": "+ - * nextafter",
}
CLOSE_BINARY = {FLOATING: "* / * pow", "f": "atan2 hypot logaddexp // special.xlogy"}
IN_PLACE = {"b": "& | ^ + *", "i": "+ - * // % & ^", "u": "+ - * | >>", "f": "+ + - * /"}

WEIGHTS = {}


def weight(share):
    def register(function):
        WEIGHTS[function] = share
        return function

    return register


def _function(g, table):
    kinds = g.choice(list(table))
    return g.choice(table[kinds].split()), kinds


@weight(3)
def creation(g):
    shape = g.shape if g.chance(0.7) else g.name().shape
    dtype, size = g.dtype(), math.prod(shape)
    numeric = f"dtype=xp.{g.dtype(NUMERIC)}"
    if g.chance(0.5):
        return g.create(shape)
    like = g.name()
    options = [
        (f"xp.{g.choice(['zeros', 'ones'])}({shape}, dtype=xp.{dtype})", EXACT),
        (f"xp.full({shape}, {g.scalar('u')}, {numeric})", EXACT),
        (f"xp.full_like({like}, {g.scalar(like.kind)})", EXACT),
        (f"xp.zeros_like({like})", EXACT),
        (f"xp.asarray({g.scalar('f')})", EXACT),
        (f"xp.reshape(xp.arange(3, {3 + 2 * size}, 2), {shape})", EXACT),
        (f"xp.arange({min(shape[-1], 100) if shape else 2}, {numeric})", EXACT),
        (f"xp.reshape(xp.linspace(-1, 2, {size}), {shape})", CLOSE),
        (f"xp.eye(*{(3, 3, *shape)[-2:]}, k={g.scalar('i')}, dtype=xp.{dtype})", EXACT),
        (f"xp.asarray(sample{g.sample(shape[::-1], dtype)}.T, copy=True)", EXACT),
        (f"xp.random.default_rng(7).{g.choice(['random', 'standard_normal'])}({shape})", OURS),
        (f"xp.random.default_rng(7).integers(-5, 9, {shape})", OURS),
    ]
    g.bind(*g.choice(options))


@weight(8)
def unary(g):
    check = g.choice([EXACT, CLOSE])
    name, kinds = _function(g, EXACT_UNARY if check is EXACT else CLOSE_UNARY)
    x = g.operand(kinds)
    if not (name.startswith("special") and x.dtype == "float16"):
        g.bind(f"xp.{name}({x})", check)


@weight(20)
def binary(g):
    check = CLOSE if g.chance(0.15) else EXACT
    name, kinds = _function(g, EXACT_BINARY if check is EXACT else CLOSE_BINARY)
    x = g.operand(kinds)
    pair = [x, g.scalar(x.kind) if g.chance(0.25) else g.fitting(x.shape, kinds, x)]
    if g.chance(0.08) and x.ndim and 4 * x.size < g.max_size:  # Both are broadcast.
        pair = [
            f"{x}[..., None]",
            g.fitting((g.rng.randint(2, g.max_size // (x.size or 99)),), kinds),
        ]
    a, b = pair[:: g.choice([1, 1, -1])]
    check = OURS if name.startswith("special") else check
    g.bind(f"xp.{name}({a}, {b})" if name[0].isalpha() else f"{a} {name} {b}", check)


@weight(4)
def selection(g):
    x = g.operand("iuf")
    y = g.fitting(x.shape, "iuf", x)
    signed = f"xp.where(xp.isnan({y}), 1, {y})"  # The sign of a NaN is part of its payload.
    form = g.rng.randrange(8)
    if form < 4:
        return g.bind(f"xp.where({g.mask(x.shape)}, {x}, {g.choice([y, y, g.scalar(x.kind)])})")
    powers = [2, 3, 4] + [0.5, -0.5, 1.5, -1, -2, 7] * (x.kind == "f")
    options = [
        (f"xp.clip({x}, 1, 2)", EXACT),
        (f"{x} ** {g.choice(powers)}", CLOSE),
        (f"xp.copysign({x}, {signed})", CLOSE),
        (f"xp.signbit({signed})", EXACT),
    ]
    g.bind(*options[form - 4])


@weight(4)
def copy(g):
    x = g.operand()
    dtype = g.dtype("bc" if x.kind == "c" else ANY)
    g.bind(f"xp.astype({x}, xp.{dtype})" if g.chance(0.6) else f"xp.asarray({x}, copy=True)")


@weight(14)
def view(g):
    x = g.name()
    order = tuple(g.rng.sample(range(x.ndim), x.ndim))
    options = [f"{x}[{g.key(x)}]"] * 4 + [f"xp.reshape({x}, {g.factors(x.size)})"] * 2
    if x.ndim:
        options += [f"xp.flip({x}, axis={g.axes(x)})"]
        options += [f"xp.unstack({x}, axis={k})[-1]" for k, n in enumerate(x.shape) if n < 5][:1]
    if x.ndim > 1:
        options += [f"xp.permute_dims({x}, {order})", f"{x}.mT", f"xp.moveaxis({x}, 0, -1)"]
        options += [f"xp.linalg.diagonal({x}, offset={g.choice([0, 1, -1])})"] * g.chance(0.3)
    if x.ndim < 4:
        wider = (g.choice([1, 2, 3]), *[g.choice([1, 3]) if n == 1 else n for n in x.shape])
        options += [f"xp.broadcast_to({x}, {wider})", f"xp.expand_dims({x}, axis=-1)"]
    if 1 in x.shape:
        options += [f"xp.squeeze({x}, axis={x.shape.index(1)})"]
    if x.kind == "c":
        options += [f"xp.real({x})", f"xp.imag({x})"] * 3
    g.bind(g.choice(options), VIEW)


@weight(2)
def interchange(g):
    g.bind(f"lend({g.operand()})", VIEW)


def _writable(g):
    return g.name(fits=lambda array: array.flags.writeable)


def _storable(x):
    """Return the kinds that can be stored in ``x`` with a defined result."""
    return {"c": ANY, "f": REAL}.get(x.kind, BITS)


def _write(g, x, target, shape, assigns):
    """Assign to the expression ``target``, which is part of ``x``, or update it in place."""
    kinds = _storable(x) if assigns or x.kind in FLOATING else x.kind
    value = g.scalar(x.kind) if g.chance(0.3) else g.fitting(shape, kinds, x)
    operator = "" if assigns else g.choice(IN_PLACE.get(x.kind, "+ - *").split())
    check = CLOSE if x.kind == "c" and operator == "*" else EXACT
    g.emit(f"{target} {operator}= {value}", x.source, check)


@weight(14)
def write(g):
    x, assigns = _writable(g), g.chance(0.55)
    key = g.key(x) if g.chance(0.7) else "..."
    target = x if key == "..." and not assigns else f"{x}[{key}]"
    _write(g, x, target, g.value(f"{x}[{key}]").shape, assigns)


@weight(4)
def masking(g):
    x = _writable(g)
    first = g.rng.randint(0, max(0, x.ndim - 1)) * g.chance(0.3)
    stop = x.ndim if g.chance(0.7) else min(x.ndim, first + 1)
    target = f"{x}[{':, ' * first}{g.mask(x.shape[first:stop])}]"
    if g.in_loop or g.chance(0.4):  # How many are picked may change from one step to the next.
        _write(g, x, target, (), g.chance(0.8))
    elif g.chance(0.5):
        _write(g, x, target, g.value(target).shape, g.chance(0.7))
    else:
        g.bind(target)


@weight(6)
def indexing(g):
    x = g.name(fits=lambda array: array.ndim and array.size)
    axis = g.rng.randrange(x.ndim)
    extent, form = x.shape[axis], g.rng.randrange(6)
    shape = g.choice([(extent,), (extent,), g.factors(extent)[:2], (3,), (2, 2), (1,), (), (0,)])
    if form == 0:
        shape = (*x.shape[:axis], g.choice([1, 2, extent]), *x.shape[axis + 1 :])
        return g.bind(f"xp.take_along_axis({x}, {g.indices(extent, shape)}, axis={axis})")
    if form == 1:
        return g.bind(f"xp.take({x}, {g.indices(extent, shape)}, axis={axis})")
    items = [g.index(n) if n and g.chance(0.15) else g.slice(n) for n in x.shape]
    for k in {axis, g.rng.randrange(x.ndim) if g.chance(0.4) else axis}:
        items[k] = str(g.indices(x.shape[k], shape))
    target = f"{x}[{', '.join(items)}]"
    if form < 4 or not x.array.flags.writeable or not x.size:
        return g.bind(target)
    _write(g, x, target, g.value(target).shape, g.chance(0.7))


@weight(1.5)
def reuse(g):
    """Select by one index or mask several times, and now and then change it or view it anew."""
    x = _writable(g)
    if g.in_loop or not x.ndim or not x.size:
        return
    n = x.shape[0]
    distinct = f"xp.argsort(array{g.sample((n,), 'float64')}, axis=0, descending=False)"
    key = g.choice(
        [lambda: g.mask(x.shape), lambda: g.indices(n, (n,)), lambda: g.bind(distinct)]
    )()
    for _ in range(g.rng.randint(3, 6)):
        if g.chance(0.2) and key.source.isalnum():
            g.emit(f"{key}[0] = {key}[-1]", key.source)
        views = [f"{key}[::-1]", f"xp.broadcast_to({key}[:1], {key.shape})"]
        target = f"{x}[{g.choice(views) if g.chance(0.25) else key}]"
        if g.chance(0.4):
            g.emit(f"read({target})")
        else:
            _write(g, x, target, g.value(target).shape, g.chance(0.7))


@weight(7)
def joining(g):
    x = g.operand(ndim=1)
    axis, form = g.axis(x), g.rng.randrange(11)
    count = 11 if x.size < 20 and g.chance(0.1) else g.choice([1, 1, 2, 3])
    if form < 5:
        pieces, shape = [x], list(x.shape)
        for _ in range(count):
            if form < 3:
                shape[axis] = g.choice([1, 1, 2, 4, x.shape[axis], x.shape[axis] // 2])
            pieces.append(g.fitting(tuple(shape), g.choice([x.kind, ANY]), x, exactly=True))
        g.rng.shuffle(pieces)
        listed = ", ".join(map(str, pieces))
        return g.bind(f"xp.{'concat' if form < 3 else 'stack'}([{listed}], axis={axis})")
    options = [
        f"xp.roll({x}, {g.scalar('i')}, axis={g.axes(x) or axis})",
        f"xp.roll({x}, {g.choice([1, -1, 4])}, axis={g.choice([axis, axis, None])})",
        f"xp.tile({x}, {g.choice([(2,), (2, 1), (1, 3)])})",
        f"xp.repeat({x}, 2, axis={g.choice([axis, None])})"
        if g.chance(0.6)
        else f"xp.repeat({x}, array{g.sample((x.shape[axis],), 'int64', (0, 3))}, axis={axis})",
        f"xp.{g.choice(['tril', 'triu'])}({x}, k={g.scalar('i')})"
        if x.ndim > 1
        else f"xp.positive({x})",
        f"xp.diff({x}, axis={axis}, n={g.choice([1, 1, 2])})",
    ]
    g.bind(options[form - 5])


def _reduce(g, x, keepdims):
    names = ["sum"] * 4 + ["mean", "mean", "all", "any", "count_nonzero", "nansum"]
    if x.kind != "c":
        names += ["max", "max", "min", "argmax", "argmin", "var", "std", "nanmax", "median"]
    name = "prod" if g.chance(0.06) and (x.kind in BITS or x.size < 30) else g.choice(names)
    axis = g.choice([None, g.axis(x)]) if name.startswith("arg") else g.axes(x)
    if name == "median" and not x.size:
        return None
    check = EXACT if "max" in name or "min" in name else SUMMED
    return g.bind(f"xp.{name}({x}, axis={axis}, keepdims={keepdims})", check)


@weight(8)
def reduction(g):
    _reduce(g, g.operand(), g.chance(0.4))


@weight(4)
def normalization(g):
    """Use a reduction along the rows that it came from, as softmax does."""
    x = g.operand(NUMERIC, ndim=1)
    for _ in range(g.choice([1, 1, 2, 3])):
        total = x and _reduce(g, x, True)
        x = total and g.bind(f"{x} {g.choice('+-')} {total}")


@weight(4)
def ordering(g):
    x = g.operand(REAL, ndim=1)
    axis, flat = g.axis(x), f"xp.reshape({x}, (-1,))"
    order = f"axis={axis}, descending={g.chance(0.3)}"
    options = [
        (f"xp.cumulative_sum({x}, axis={axis}, include_initial={g.chance(0.3)})", SUMMED),
        (f"xp.cumulative_{'prod' if x.kind in BITS else 'sum'}({x}, axis={axis})", SUMMED),
        (f"xp.sort({x}, {order})", EXACT),
        (f"xp.argsort({x}, {order})", EXACT),
        (f"xp.searchsorted(xp.sort({flat}[::2], axis=0, descending=False), {x})", EXACT),
        (f"xp.isin({x}, {flat}[:3])", EXACT),
        (f"xp.bincount(xp.astype({flat} > 0, xp.int64), minlength=3)", EXACT),
    ]
    if not g.in_loop:
        options += [(f"xp.nonzero({x})[{axis}]", EXACT), (f"xp.unique_values({x})", EXACT)]
        options += [(f"xp.unique_counts({x}).counts", EXACT)]
    if x.kind in "iu" and x.size:
        options += [(f"xp.quantile({x}, 0.3, axis={axis})", CLOSE)]
        options += [(f"xp.unique_inverse({x}).inverse_indices", EXACT)]
        options += [(f"xp.histogram({x}, bins=4, range=(-8.5, 7.5))[0]", EXACT)]
    g.bind(*g.choice(options))


@weight(3)
def linear_algebra(g):
    x = g.operand(NUMERIC, ndim=1)
    inner, kinds, form = x.shape[-1], x.kind, g.rng.randrange(7)
    if form < 3:
        shape = g.choice([(inner,), (inner, g.choice([1, 2, 3, min(inner, 16)]))])
        if math.prod(shape) <= g.max_size:
            g.bind(f"{x} @ {g.fitting(shape, kinds, x, exactly=True)}", SUMMED)
    elif form == 3:
        g.bind(f"xp.vecdot({x}, {g.fitting(x.shape, kinds, x, exactly=True)})", SUMMED)
    elif form == 4:
        g.bind(f"xp.einsum('...i,i->...', {x}, {g.fitting((inner,), kinds, exactly=True)})", SUMMED)
    elif x.kind in FLOATING and x.dtype != "float16" and x.size:
        name = g.choice(["fft.fft", "fft.ifft", "fft.fftshift", "linalg.vector_norm"])
        g.bind(f"xp.{name}({x})", SUMMED)


@weight(1)
def square_matrices(g):
    """Factor a matrix that its diagonal keeps well conditioned."""
    n = g.choice([1, 2, 3, 4, 9])
    x = g.fitting((*g.choice([(), (), (3,)]), n, n), "f", exactly=True)
    bounded = g.bind(f"xp.where(xp.abs({x}) < 2, xp.astype({x}, xp.float64), 1)")
    a = g.bind(f"{bounded} + {bounded}.mT + {5 * n} * xp.eye({n})")
    name = g.choice(["inv", "det", "cholesky", "eigvalsh", "svdvals", "trace"])
    g.bind(f"xp.linalg.{name}({a})" if g.chance(0.8) else f"xp.linalg.solve({a}, {bounded})", CLOSE)


@weight(5)
def reading(g):
    x, y = g.name(), g.name()
    options = [f"read({x})", f"read({x}[{g.key(x)}])", f"xp.evaluate({x})"] * 2
    options += [f"xp.evaluate({x}, {y})", g.choice(["xp.synchronize()", f"xp.explain({x})"])]
    if x.size:
        options += [f"read({x}[{', '.join(map(g.index, x.shape)) or '...'}].item())"] * 2
    g.emit(g.choice(options))


def feed_back(g, state):
    """End the body of a loop by making its next step depend on this one."""
    kinds = _storable(state) if state.kind in FLOATING else state.kind
    step = f"{state} + {g.fitting(state.shape, kinds)}"
    if not state.array.flags.writeable or g.chance(0.5):
        g.emit(f"{state} = xp.astype({step}, xp.{state.dtype})", state.source)
    elif g.chance(0.5):
        g.emit(step.replace("+", "+=", 1), state.source)
    else:
        key = g.key(state)
        _write(g, state, f"{state}[{key}]", g.value(f"{state}[{key}]").shape, False)
