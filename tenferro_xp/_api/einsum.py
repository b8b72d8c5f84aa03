"""Einstein summation, as a sequence of products of two operands."""

import string
from collections.abc import Sequence
from typing import Any

import numpy as np

from tenferro_xp._api.arguments import as_arrays, as_int
from tenferro_xp._api.linear_algebra import contract, sum_of_products
from tenferro_xp._api.manipulation import reverse_axes
from tenferro_xp._api.primitives import cast, packed, view
from tenferro_xp._api.reduction import reduce
from tenferro_xp._api.writes import assign
from tenferro_xp._array import Array
from tenferro_xp._core.catalog.reductions import SUM
from tenferro_xp._core.dtypes import as_dtype, promote
from tenferro_xp._core.layout import Layout, Shape, memoize
from tenferro_xp._graph.rules import check_one_device

_LETTERS = string.ascii_uppercase + string.ascii_lowercase
# The axes of an ellipsis are labelled from here upward, the last one first.
_FIRST_HIDDEN_LABEL = 0x100

# An operand, and a label for each of its axes.
_Term = tuple[Array, str]

_promote = memoize(promote)


def einsum(
    *operands: Any,
    out: Array | None = None,
    dtype: Any = None,
    order: str = "K",
    casting: Any = "safe",
    optimize: Any = False,
) -> Array:
    """Evaluate the Einstein summation convention, as ``numpy.einsum`` does.

    Takes subscripts and then arrays, as in ``einsum("ij,jk->ik", a, b)``, or arrays that alternate
    with lists of integers. Three or more operands are always multiplied in a cheap order, which
    opt_einsum finds; ``optimize`` may name its strategy or give a path.
    """
    subscripts, given = _split(operands)
    arrays = as_arrays("einsum", given)
    layouts = tuple([x._layout for x in arrays])
    inputs, output, views = _parse(subscripts, layouts)
    common = _promote(*[x.dtype for x in layouts]) if dtype is None else as_dtype("einsum", dtype)
    for x in layouts:
        _check_cast(x.dtype, common, casting)
    if order not in ("C", "F", "A", "K"):
        raise ValueError(f"einsum: order must be 'C', 'F', 'A' or 'K', not {order!r}")
    terms = [
        (cast(view(x, layout), common), labels)
        for x, layout, labels in zip(arrays, views, inputs, strict=True)
    ]
    for step in _path(inputs, output, tuple([x.shape for x in views]), optimize):
        first, *others = [terms.pop(k) for k in sorted(step, reverse=True)][::-1]
        while others:
            second = others.pop(0)
            first = _multiply(first, second, output + "".join(x[1] for x in terms + others))
        terms.append(first)
    (last,) = terms
    result = _arranged(_summed(last, output), output)
    if out is None:
        if order == "F":
            return reverse_axes(packed(reverse_axes(result)))
        return packed(result) if order == "C" else result
    if out.shape != result.shape:
        raise ValueError(f"einsum: out has shape {out.shape}, and the result {result.shape}")
    _check_cast(common, out.dtype, casting)
    assign(out, result)
    return out


def _check_cast(source: Any, target: Any, casting: Any) -> None:
    if source is not target and not np.can_cast(source, target, casting):
        raise TypeError(f"einsum: cannot cast {source} to {target} with casting={casting!r}")


def _split(operands: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    """Return the subscripts and the arrays, from either way of calling."""
    if len(operands) < 2:
        raise ValueError("einsum: subscripts and at least one operand are needed")
    if isinstance(operands[0], str):
        return operands[0], operands[1:]
    subscripts = ",".join(map(_spelled, operands[1::2]))
    if len(operands) % 2:
        return f"{subscripts}->{_spelled(operands[-1])}", operands[:-1:2]
    return subscripts, operands[::2]


def _spelled(labels: Sequence[Any]) -> str:
    numbers = [k if k is ... else as_int("einsum", "a subscript", k) for k in labels]
    if any(k is not ... and not 0 <= k < len(_LETTERS) for k in numbers):
        raise ValueError(f"einsum: subscripts {labels} must lie in [0, {len(_LETTERS)})")
    return "".join("..." if k is ... else _LETTERS[k] for k in numbers)


@memoize
def _parse(
    subscripts: str, layouts: tuple[Layout, ...]
) -> tuple[tuple[str, ...], str, tuple[Layout, ...]]:
    """Return the labels of the inputs and of the output, and a view of each input to match.

    In these views no label repeats, and none has to be broadcast.
    """
    check_one_device("einsum", layouts)
    left, arrow, right = subscripts.replace(" ", "").partition("->")
    terms = left.split(",")
    if len(terms) != len(layouts):
        raise ValueError(f"einsum: {subscripts!r} names {len(terms)} operands, not {len(layouts)}")
    hidden = [x.ndim - len(term.replace("...", "")) for term, x in zip(terms, layouts, strict=True)]
    inputs = [_expanded(term, count) for term, count in zip(terms, hidden, strict=True)]
    if not arrow:
        right = "..." + "".join(sorted(c for c in left if c in _LETTERS and left.count(c) == 1))
    output, extents = _expanded(right, max(hidden)), dict[str, int]()
    for labels, x in zip(inputs, layouts, strict=True):
        for label, extent in zip(labels, x.shape, strict=True):
            known = extents.setdefault(label, extent)
            if extent != x.shape[labels.index(label)] or (
                extent != known and 1 not in (extent, known)
            ):
                shapes = ", ".join(str(x.shape) for x in layouts)
                raise ValueError(f"einsum: shapes {shapes} do not fit {subscripts!r}")
            extents[label] = extent if known == 1 else known
    if len(set(output)) < len(output) or not extents.keys() >= set(output):
        raise ValueError(
            f"einsum: each label of the output {right!r} must be distinct, and an input's"
        )
    pairs = [_distinct(x, labels, extents) for x, labels in zip(layouts, inputs, strict=True)]
    return tuple(labels for _, labels in pairs), output, tuple(x for x, _ in pairs)


def _expanded(term: str, hidden: int) -> str:
    """Replace the ellipsis with ``hidden`` labels."""
    before, ellipsis, after = term.partition("...")
    if not set(before + after) <= set(_LETTERS):
        raise ValueError(f"einsum: {term!r} may hold only letters and one ellipsis")
    if hidden < 0 or (hidden and not ellipsis):
        raise ValueError(f"einsum: {term!r} does not fit {len(before + after) + hidden} axes")
    return before + "".join(chr(_FIRST_HIDDEN_LABEL + k) for k in range(hidden))[::-1] + after


def _distinct(x: Layout, labels: str, extents: dict[str, int]) -> tuple[Layout, str]:
    """Take the diagonal where a label repeats, and drop an axis that would be broadcast."""
    strides: dict[str, int] = {}
    for label, extent, stride in zip(labels, x.shape, x.strides, strict=True):
        if extent == extents[label]:
            strides[label] = strides.get(label, 0) + stride
    return x.view([extents[c] for c in strides], strides.values(), x.offset), "".join(strides)


def _path(inputs: tuple[str, ...], output: str, shapes: tuple[Shape, ...], optimize: Any) -> Any:
    """Return the operands of each step. They leave the list, and their product joins its end."""
    if len(inputs) < 3:
        return [range(len(inputs))]
    if isinstance(optimize, list | tuple) and optimize and optimize[0] == "einsum_path":
        return optimize[1:]
    return _searched_path(inputs, output, shapes, optimize if isinstance(optimize, str) else "auto")


@memoize
def _searched_path(
    inputs: tuple[str, ...], output: str, shapes: tuple[Shape, ...], strategy: str
) -> Any:
    import opt_einsum

    subscripts = f"{','.join(inputs)}->{output}"
    sizes = [tuple(max(n, 1) for n in shape) for shape in shapes]
    return opt_einsum.contract_path(subscripts, *sizes, shapes=True, optimize=strategy)[0]


def _arranged(term: _Term, labels: str) -> Array:
    """Return a view with an axis for each label: of extent 1 where the term has none."""
    x, own = term
    return view(x, _arranged_layout(x._layout, own, labels))


@memoize
def _arranged_layout(x: Layout, own: str, labels: str) -> Layout:
    axes = [own.find(label) for label in labels]
    shape, strides = (*x.shape, 1), (*x.strides, 0)
    return x.view([shape[k] for k in axes], [strides[k] for k in axes], x.offset)


def _summed(term: _Term, needed: str) -> _Term:
    """Sum over the labels that are not needed."""
    x, labels = term
    axes = tuple([k for k, label in enumerate(labels) if label not in needed])
    if not axes:
        return term
    return reduce(SUM, x, axes, False, x.dtype), "".join([c for c in labels if c in needed])


def _multiply(first: _Term, second: _Term, needed: str) -> _Term:
    first, second = _summed(first, needed + second[1]), _summed(second, needed + first[1])
    stack, left, inner, right = _roles(first[1], second[1], needed)
    kept = stack + left + right
    if not inner or (first[0]._layout.backend.defers and not (left and right)):
        a, b = _arranged(first, kept + inner), _arranged(second, kept + inner)
        return sum_of_products(a, b, tuple(range(-len(inner), 0))) if inner else a * b, kept
    a, b = _arranged(first, stack + left + inner), _arranged(second, stack + inner + right)
    return contract(a, b, len(stack), len(inner)), kept


@memoize
def _roles(first: str, second: str, needed: str) -> tuple[str, str, str, str]:
    """Return the labels that both keep, only the first has, both sum, and only the second has."""
    return (
        "".join(c for c in first if c in second and c in needed),
        "".join(c for c in first if c not in second),
        "".join(c for c in first if c in second and c not in needed),
        "".join(c for c in second if c not in first),
    )
