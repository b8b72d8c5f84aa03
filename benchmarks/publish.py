"""The figures of `programs` as Markdown tables and an SVG chart."""

import json
import math
import statistics
from html import escape
from pathlib import Path

from benchmarks import report
from benchmarks.libraries import COMPILED, EAGER, OURS
from benchmarks.report import Row, figure, number

COMPARISONS = {"best eager": report.UNCOMPILED, "best compiled": COMPILED}
SIZES = ("large", "small")

LABEL_WIDTH, PANEL_WIDTH, GAP, TOP, ROW_HEIGHT = 170, 190, 14, 64, 20
VALUE_WIDTH = 34  # Room for a number beyond the longest bar.
FASTER, SLOWER, INK, RULE = "#2b6cb0", "#c2410c", "#1f2328", "#d8dee4"


def mean_ratio(rows: list[Row], peers: tuple[str, ...]) -> float | None:
    known = [value for value in report.ratios(rows, peers).values() if value]
    return statistics.geometric_mean(known) if known else None


def ratio_cell(value: float | None) -> str:
    return f"**{value:.2f}** (slower)" if value and value < 1 else number(value, ".2f")


def time_cell(row: Row, library: str) -> str:
    if figure(row, library, "error"):
        return "no result"
    differs = figure(row, library, "agrees") is False
    return report.microseconds(figure(row, library)) + " (differs)" * differs


def table(rows: list[Row], size: str) -> str:
    libraries = (OURS, *EAGER, *COMPILED)
    header = [f"{size.capitalize()} (µs)", *libraries, *(f"vs {name}" for name in COMPARISONS)]
    header += ["kernels"] + ["of copy speed", "peak MB (PyTorch)"] * (size == "large")
    lines = [header, ["---"] + ["---:"] * (len(header) - 1)]
    for row in rows:
        ours, torch = (number(figure(row, n, "peak_bytes"), ",.0f", 1e-6) for n in (OURS, "torch"))
        cells = [f"{row['name']} {report.verdict(row)}".strip()]
        cells += [time_cell(row, name) for name in libraries]
        cells += [ratio_cell(report.ratio(row, peers)) for peers in COMPARISONS.values()]
        cells += [number(figure(row, OURS, "kernels"), "d"), number(report.share(row), ".0%")]
        lines.append([*cells, f"{ours} ({torch})"][: len(header)])
    means = [ratio_cell(mean_ratio(rows, peers)) for peers in COMPARISONS.values()]
    last = ["geometric mean", *[""] * len(libraries), *means]
    lines.append(last + [""] * (len(header) - len(last)))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def text(x: float, y: float, content: str, anchor: str, bold: bool = False) -> str:
    weight = ' font-weight="bold"' * bold
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"{weight}>{escape(content)}</text>'


def chart(rows: list[Row], caption: str) -> str:
    """Bars from parity on one logarithmic scale, so that half is as long as double."""
    names = [*dict.fromkeys(row["name"] for row in rows), "geometric mean"]
    panels = {}
    for size in SIZES:
        sized = report.of_size(rows, size)
        for title, peers in COMPARISONS.items():
            values = {row["name"]: report.ratio(row, peers) for row in sized}
            panels[f"{size}, vs {title}"] = values | {names[-1]: mean_ratio(sized, peers)}
    logs = [math.log2(value) for panel in panels.values() for value in panel.values() if value]
    low, high = min([-1, *logs]), max([1, *logs])
    scale = (PANEL_WIDTH - 2 * VALUE_WIDTH) / (high - low)
    width, bottom = LABEL_WIDTH + len(panels) * (PANEL_WIDTH + GAP), TOP + len(names) * ROW_HEIGHT
    title = "Speed of tenferro_xp over the peer's: right of the line is faster, left is slower"
    shapes = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {bottom + 34}" role="img"'
        f' font-family="sans-serif" font-size="12" fill="{INK}"><title>{title}</title>',
        '<rect width="100%" height="100%" fill="white"/>',
        text(GAP, 22, f"{title} (log scale)", "start", bold=True),
        text(GAP, bottom + 22, caption, "start"),
    ]
    for index, name in enumerate(names):
        y = TOP + index * ROW_HEIGHT
        shapes.append(f'<path d="M{GAP} {y}H{width - GAP}" stroke="{RULE}"/>')
        shapes.append(text(LABEL_WIDTH - 8, y + 14, name, "end", bold=name == names[-1]))
    for column, (heading, panel) in enumerate(panels.items()):
        left = LABEL_WIDTH + column * (PANEL_WIDTH + GAP)
        parity = left + VALUE_WIDTH - low * scale
        shapes.append(text(left + PANEL_WIDTH / 2, TOP - 10, heading, "middle", bold=True))
        for index, name in enumerate(names):
            y, value = TOP + index * ROW_HEIGHT, panel.get(name)
            end = parity + math.log2(value or 1) * scale
            wins = end >= parity
            shapes.append(
                f'<path d="M{parity:.1f} {y + 10}H{end:.1f}" stroke-width="12"'
                f' stroke="{FASTER if wins else SLOWER}"/>'
            )
            label = number(value, ".1f" if value and value >= 10 else ".2f")
            shapes.append(
                text(end + (4 if wins else -4), y + 14, label, "start" if wins else "end")
            )
        shapes.append(f'<path d="M{parity:.1f} {TOP}V{bottom}" stroke="{INK}"/>')
    return "\n".join([*shapes, "</svg>\n"])


def main(source: Path, chart_path: Path | None) -> None:
    results = json.loads(source.read_text())
    if results["suite"] != "programs":
        raise SystemExit(f"{source} holds the figures of {results['suite']}, not of programs")
    caption = report.machine(results["machine"]) + "."
    if results["smoke"]:
        caption += " A smoke run, at tiny sizes."
    if "peers_from" in results:
        caption += " Peers were timed in an earlier run."
    print(caption, ", ".join(" ".join(pair) for pair in results["versions"].items()) + ".")
    for size in SIZES:
        if rows := report.of_size(results["rows"], size):
            print(f"\n{table(rows, size)}")
    if chart_path:
        chart_path.write_text(chart(results["rows"], caption), encoding="utf-8")
