"""A profile: a timeline, and a table that traces each row to the user's line."""

import linecache
import math
import os
import sys

from tenferro_xp._backends import in_use
from tenferro_xp._graph.profiling import INSTALLED, Profile, Record
from tenferro_xp._graph.reports import counted, format_bytes, format_seconds
from tenferro_xp._interop.display.markup import Markup, bar, tag

# The lane and the colour of each kind of record.
_KINDS = {
    "kernel": ("kernels", "kernel"),
    "compilation": ("compiling", "compilation"),
    "host read": ("host reads", "read"),
    "upload": ("transfers", "transfer"),
    "download": ("transfers", "transfer"),
}
# A lane is this many units wide. Records that meet in one are drawn as one, which bounds its size.
LANE_UNITS = 500
MAX_ROWS, MAX_FOLDED_ROWS = 8, 100
MAX_QUOTED = 90  # Characters of a line of source.

_ON_CPU = (
    "On the CPU device each kernel is one NumPy call, made at its line, and nothing waits or is "
    "transferred. A GPU fuses neighbouring operations, and launches them where a value is needed."
)
_EMPTY = "Work that is still pending is not recorded: end the block with synchronize(result)."

Span = tuple[float, float, Record]


def draw(profile: Profile) -> list[str]:
    parts: list[str] = [tag("div", tag("b", "Profile:"), profile.headline)]
    queued = any(backend.defers for ref in in_use[:] if (backend := ref()))
    if profile.records:
        parts += [_timeline(spans(profile.records, queued)), *_tables(profile.groups())]
    if not queued or not profile.kernels:
        parts.append(tag("div.note", _EMPTY if queued else _ON_CPU))
    return parts


def spans(records: list[Record], queued: bool) -> list[Span]:
    """Place the records in time. The host's are heard of as they end.

    Of a queued kernel only the length is measured. It starts when it is issued or when the one
    before it ends, and it has ended by the time that a later read returns.
    """
    ends, busy_until = [], 0.0
    for x in records:
        if queued and x.kind == "kernel":
            busy_until = max(busy_until, x.at) + x.seconds
            ends.append(busy_until)
        else:
            busy_until = x.at if x.kind in ("host read", "download") else busy_until
            ends.append(x.at)
    placed, deadline = [], math.inf
    for x, end in zip(reversed(records), reversed(ends), strict=True):
        if x.kind == "kernel":
            end = min(end, deadline)
            deadline = end - x.seconds
        elif x.kind in ("host read", "download"):
            deadline = end
        placed.append((max(end - x.seconds, 0.0), end, x))
    return placed[::-1]


def _timeline(placed: list[Span]) -> Markup:
    length = max(end for _, end, _ in placed)
    cells = []
    for label, colour in dict.fromkeys(_KINDS.values()):
        if lane := sorted((x for x in placed if _KINDS[x[2].kind][0] == label), key=lambda x: x[0]):
            busy = sum(x.seconds for _, _, x in lane)
            marks = _marks(lane, LANE_UNITS / length)
            box = f"0 0 {LANE_UNITS} 1"
            cells += [
                tag("span.faint", label),
                tag(f"svg.lane.{colour}", *marks, viewBox=box, preserveAspectRatio="none"),
                tag("span.faint", format_seconds(busy)),
            ]
    ticks = [tag("span", format_seconds(length * k / 4) if k else "0") for k in range(5)]
    return tag("div.grid", *cells, tag("span"), tag("div.axis.faint", *ticks))


def _marks(lane: list[Span], scale: float) -> list[Markup]:
    runs: list[tuple[int, int, list[Record]]] = []
    for start, end, record in lane:
        left = min(int(start * scale), LANE_UNITS - 1)
        right, like = max(int(end * scale), left + 1), [record]
        if runs and left < runs[-1][1]:
            left, before, like = runs.pop()
            right = max(right, before)
            like.append(record)
        runs.append((left, right, like))
    marks = []
    for left, right, like in runs:
        what = (len(like) == 1 and _name(like[0])) or counted(len(like), like[0].kind)
        tip = tag("title", f"{what}: {format_seconds(sum(x.seconds for x in like))}")
        marks.append(tag("rect", tip, x=left, width=max(right - left - 0.5, 1), height=1))
    return marks


def _tables(groups: list[list[Record]]) -> list[Markup]:
    """Host reads stay in sight however brief they are, since each one cuts fusion."""
    slowest = sum(x.seconds for x in groups[0]) or 1.0
    reads = [k for k, like in enumerate(groups) if like[0].kind == "host read"][:MAX_ROWS]
    shown = {*range(MAX_ROWS), *reads}
    rest = [like for k, like in enumerate(groups) if k not in shown]
    tables = [_table([like for k, like in enumerate(groups) if k in shown], slowest)]
    if rest:
        label = counted(len(rest), "more row")
        if len(rest) > MAX_FOLDED_ROWS:
            label += f", of which {MAX_FOLDED_ROWS} are here; print() lists them all"
        folded = _table(rest[:MAX_FOLDED_ROWS], slowest)
        tables.append(tag("details.note", tag("summary", label), folded))
    return tables


def _table(groups: list[list[Record]], slowest: float) -> Markup:
    numbers = [tag("th.number", x) for x in ("count", "bytes", "time")]
    rows = [tag("tr", tag("th", "what", colspan=2), *numbers, tag("th"), tag("th", "line"))]
    above = ""
    for like in groups:
        first, seconds = like[0], sum(x.seconds for x in like)
        colour, nbytes = _KINDS[first.kind][1], sum(x.nbytes for x in like)
        amounts = f"{len(like):,}", format_bytes(nbytes) if nbytes else "", format_seconds(seconds)
        row = tag(
            "tr",
            tag("td", tag(f"span.chip.{colour}", first.kind)),
            tag("td.code", _name(first)),
            *[tag("td.number", amount) for amount in amounts],
            tag("td", bar(seconds / slowest, colour)),
            tag("td", *_origin(first, quoted=first.user_line != above)),
        )
        rows.append(row)
        above = first.user_line
    return tag("table.table", *rows)


def _name(record: Record) -> str:
    return (
        ""
        if record.kind == "compilation"
        else record.name.replace("+", " ").replace("()", " scalar")
    )


def _origin(record: Record, quoted: bool) -> list[Markup]:
    path, _, number = record.user_line.rpartition(":")
    code = linecache.getline(path, int(number)).strip() if quoted and number.isdigit() else ""
    if len(code) > MAX_QUOTED:
        code = code[:MAX_QUOTED] + "\N{HORIZONTAL ELLIPSIS}"
    place = _short(record.user_line)
    if record.line != record.user_line and record.kind not in ("kernel", "compilation"):
        place += f", in {_short(record.line)}"
    return [tag("div.code", code), tag("div.faint", place, title=record.line)]


def _short(line: str) -> str:
    """Name a line by its notebook cell, by its path within a library, or by its file."""
    path, _, number = line.rpartition(":")
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell and (cell := shell.compile.format_code_name(path)):
        return f"{cell[1]}, line {number}"
    return line.rpartition(INSTALLED if INSTALLED in path else os.sep)[2]
