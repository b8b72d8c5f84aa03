"""Every function of the namespace, on shapes drawn from the seed: a new seed is an untuned test."""

from collections.abc import Iterator
from typing import Any

from benchmarks import algebra, report  # noqa: F401 (algebra adds its functions)
from benchmarks.case import Case, Setup
from benchmarks.harness import Session
from benchmarks.libraries import EAGER, OURS
from benchmarks.operations import FUNCTIONS, Call
from benchmarks.shapes import Dice

BATCH = {"large": 4, "small": 20}
WORST_SHOWN = {"large": 30, "small": 12}
# The groups in which the peers have their cliffs, and those that should run at a copy's speed.
HARD_GROUPS = ("reductions", "scans", "sorts", "indexing", "layout")
STREAMING_GROUPS = ("maps", "copies", "reductions")
# No kernel runs this far above the speed of a copy.
IMPOSSIBLE_SHARE = 1.5


def as_case(name: str, group: str, size: str, call: Call) -> Case:
    operands = call.operands
    dense = all(operand.layout == "dense" for operand in operands)

    # Views are taken in the timed call: JAX has none, and would otherwise get a free copy.
    def on_views(xp: Any, *arrays: Any) -> Any:
        return call.run(xp, *[o.view(xp, x) for o, x in zip(operands, arrays, strict=True)])

    return Case(
        name,
        size,
        group,
        lambda draw: tuple(operand.make(draw) for operand in operands),
        call.run if dense else on_views,
        " ".join([*dict.fromkeys(map(str, operands)), call.detail]).strip(),
        tags=("dense",) * dense + ("checked",) * call.checked,
        batch=BATCH[size],
        comparable=call.comparable,
    )


def cases(setup: Setup) -> Iterator[Case]:
    for size in BATCH:
        for name, (group, calls) in FUNCTIONS.items():
            dice = Dice(f"{setup.seed} {name} {size}", size == "large", setup.smoke)
            for call in calls(name, dice):
                yield as_case(name, group, size, call)


def moves_no_data(row: report.Row) -> bool:
    """A copy put off until someone writes would beat any peer, and says nothing of kernels."""
    return not report.figure(row, OURS, "kernels") and (report.share(row) or 0) > IMPOSSIBLE_SHARE


def main(session: Session) -> None:
    rows = session.compare(session.choose((OURS, *EAGER)))
    idle = [row["name"] for row in rows if moves_no_data(row)]
    rows = [row for row in rows if not moves_no_data(row)]
    for size, shown in WORST_SHOWN.items():
        compared = [row for row in report.of_size(rows, size) if report.ratio(row)]
        if compared:
            print(f"\nWorst {size} calls:")
        for row in sorted(compared, key=lambda row: report.ratio(row) or 0)[:shown]:
            print(report.line(row))
    print()
    if idle:
        print(f"Left out, since they launched no kernel: {len(idle)} of", *dict.fromkeys(idle))
    summarize(report.of_size(rows, "large"), report.of_size(rows, "small"))


def summarize(large: list[report.Row], small: list[report.Row]) -> None:
    def within(*groups: str) -> list[report.Row]:
        return [row for row in large if row["group"] in groups]

    for group in dict.fromkeys(row["group"] for row in large):
        report.target(f"  {group}", report.ratios(within(group)), 2 if group == "stacked" else None)
    report.target("Large against the best peer", report.ratios(large), 1, 0.9)
    hard = within(*HARD_GROUPS)
    report.target(", ".join(HARD_GROUPS).capitalize(), report.ratios(hard), 1.2)
    for peer in EAGER:
        report.target(f"  against {peer} alone", report.ratios(hard, (peer,)), 2)
    for group in STREAMING_GROUPS:
        shares = {row["key"]: report.share(row) for row in within(group) if "dense" in row["tags"]}
        report.target(f"Share of copy speed, dense {group}", shares, 0.85, 0.85)
    unchecked = [row for row in small if "checked" not in row["tags"]]
    report.target("Small against the best peer", report.ratios(unchecked), 0.8, 0.5)
    checked = [row for row in small if "checked" in row["tags"]]
    report.target("Small calls that read a check back", report.ratios(checked), None)
