"""Whole programs against the eager libraries and against their compilers."""

import statistics
from functools import partial
from typing import Any

from benchmarks import report
from benchmarks.case import Case, Setup
from benchmarks.harness import Session
from benchmarks.inputs import Draw
from benchmarks.libraries import COMPILED, EAGER, OURS
from benchmarks.workloads import PROGRAMS, Program


def cases(setup: Setup) -> list[Case]:
    def inputs(program: Program, size: Any, draw: Draw) -> tuple[Any, ...]:
        return tuple(program.inputs(draw, size))

    return [
        Case(
            program.run.__name__,
            size,
            program.group,
            partial(inputs, program, program.small if setup.smoke else getattr(program, size)),
            program.run,
            **program.options,
        )
        for size in ("large", "small")
        for program in PROGRAMS
    ]


def main(session: Session) -> None:
    rows = session.compare(session.choose((OURS, *EAGER, *COMPILED)))
    large, small = report.of_size(rows, "large"), report.of_size(rows, "small")
    print()
    summarize_memory(large)
    firsts = {
        name: [first for row in large if (first := report.figure(row, name, "first_call"))]
        for name in session.results["versions"]
    }
    medians = [f"{name} {statistics.median(f) * 1e3:,.0f}" for name, f in firsts.items() if f]
    if medians:
        print("Median first call, on a busy machine (ms):", ", ".join(medians))
    report.target("Large against best eager", report.ratios(large), 5, 0.95)
    report.target("Large against best compiled", report.ratios(large, COMPILED), 1)
    report.target("Small against best eager", report.ratios(small), 3, 1)
    report.target("Small against best compiled", report.ratios(small, COMPILED), None)


def summarize_memory(rows: list[report.Row]) -> None:
    peaks = {
        row["name"]: [report.figure(row, name, "peak_bytes") for name in (OURS, "torch")]
        for row in rows
    }
    peaks = {name: pair for name, pair in peaks.items() if None not in pair}
    if not peaks:
        return
    ours, theirs = map(sum, zip(*peaks.values(), strict=True))
    cells = [f"{name} {a / 1e6:,.0f}/{b / 1e6:,.0f}" for name, (a, b) in peaks.items()]
    print("Peak MB beyond the inputs, ours/PyTorch's:", ", ".join(cells))
    above = [name for name, (a, b) in peaks.items() if a > b]
    print(f"In all {ours / 1e6:,.0f}/{theirs / 1e6:,.0f}; above in: {', '.join(above) or 'none'}")
