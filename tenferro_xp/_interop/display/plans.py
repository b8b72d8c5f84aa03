"""A plan: a card for each kernel, and between the cards what is stored and why."""

from collections import Counter

from tenferro_xp._graph.explanation import Explanation, PlannedKernel
from tenferro_xp._graph.reports import counted, format_bytes
from tenferro_xp._interop.display.markup import Markup, bar, tag

MAX_CARDS = 24  # Each brings its source, and a notebook is saved with all that it shows.


def draw(plan: Explanation) -> list[str]:
    parts: list[str] = [tag("div", tag("b", "Plan:"), plan.headline)]
    if plan.kernels:
        steps = [x for pair in enumerate(plan.kernels[:MAX_CARDS], 1) for x in _step(*pair)]
        parts += [_traffic(plan), tag("div", *steps)]
    notes = list(plan.notes)
    if (more := len(plan.kernels) - MAX_CARDS) > 0:
        notes.insert(0, f"print() lists {counted(more, 'more kernel')}")
    return [*parts, *[tag("div.note", f"Note: {note}.") for note in notes]]


def _traffic(plan: Explanation) -> Markup:
    most = max(plan.nbytes, plan.unfused_bytes, 1)
    rows = (("fused", plan.nbytes, "kernel"), ("unfused", plan.unfused_bytes, "plain"))
    cells = [
        cell
        for label, nbytes, kind in rows
        for cell in (
            tag("span.faint", label),
            bar(nbytes / most, kind),
            tag("span.faint", format_bytes(nbytes)),
        )
    ]
    return tag("div.grid", *cells)


def _step(number: int, kernel: PlannedKernel) -> tuple[Markup, Markup]:
    source = kernel.source
    kind = "kernel" if source else "library"
    reads = f"reads {', '.join(map(str, kernel.after))}" if kernel.after else ""
    title = tag(
        "div.row",
        tag("b", f"{number}. {'Kernel' if source else 'Library call'}"),
        tag("span.faint", reads),
        tag("span.faint.end", f"moves {format_bytes(kernel.nbytes)}"),
    )
    card = tag(
        f"div.card.{kind}",
        title,
        tag("div.row", *[tag("span.chip", x) for x in _tallied(kernel.operations)]),
        tag("details", tag("summary.faint", "source"), tag("pre.text", source)) if source else "",
    )
    stores = tag("span.code", ", ".join(_tallied(kernel.results)))
    return card, tag(
        "div.cut", "stores", stores, tag("span.faint", f"({'; '.join(kernel.reasons)})")
    )


def _tallied(names: tuple[str, ...]) -> list[str]:
    times = "\N{MULTIPLICATION SIGN}"
    return [name if n == 1 else f"{name} {times}{n}" for name, n in Counter(names).items()]
