"""Ratios and summaries of measured rows. A ratio above 1 means that tenferro_xp is faster."""

import statistics
from collections.abc import Iterable
from typing import Any

from benchmarks.libraries import COMPILED, EAGER, LIBRARIES, OURS

Row = dict[str, Any]

UNCOMPILED = (*EAGER, "numpy")


def machine(found: dict[str, Any]) -> str:
    rate = found["copy_bytes_per_second"] / 1e9
    return f"{found['device']}, {found['cores']} cores, copy {rate:,.0f} GB/s, {found['date']}"


def figure(row: Row, library: str, name: str = "seconds") -> Any:
    return row["libraries"].get(library, {}).get(name)


def verdict(row: Row) -> str:
    """What stands against our time, if anything. Peers have faults too: one must agree."""
    if OURS in row["libraries"] and figure(row, OURS) is None:
        return "FAILED"
    checks = [timing["agrees"] for timing in row["libraries"].values() if "agrees" in timing]
    return "WRONG" if checks and not any(checks) else ""


def ratio(row: Row, peers: Iterable[str] = UNCOMPILED) -> float | None:
    """The time of the fastest of `peers` over ours."""
    times = [seconds for peer in peers if (seconds := figure(row, peer))]
    if not times or verdict(row) or OURS not in row["libraries"]:
        return None
    return float(min(times) / figure(row, OURS))


def share(row: Row) -> float | None:
    """Our speed as a share of the copy ceiling, were each input and result moved just once."""
    if row["size"] != "large" or row["group"] == "cpu" or not figure(row, OURS):
        return None
    return float(figure(row, OURS, "least_bytes") / figure(row, OURS) / row["ceiling"])


def number(value: float | None, form: str, scale: float = 1) -> str:
    return "-" if value is None else format(value * scale, form)


def microseconds(seconds: float | None) -> str:
    return number(seconds, ",.1f" if seconds and seconds < 1e-4 else ",.0f", 1e6)


def line(row: Row) -> str:
    timings = {name: row["libraries"][name] for name in LIBRARIES if name in row["libraries"]}
    cells = [f"{row['key']:<34}"]
    notes = [verdict(row)]
    for name, timing in timings.items():
        label = "ours" if name == OURS else name + "*" * timing.get("earlier", False)
        cells.append(f"{label} {microseconds(timing.get('seconds')):>6}")
        if "error" in timing:
            notes.append(f"[{label}: {timing['error'][: 200 if name == OURS else 50]}]")
        elif timing.get("agrees") is False:
            notes.append(f"[{label} differs]")
        elif timing.get("remark"):
            notes.append(f"[{label}: {timing['remark']}]")
    cells.append(f"us  x{number(ratio(row), '.2f')}")
    if any(name in timings for name in COMPILED):
        cells.append(f"x{number(ratio(row, COMPILED), '.2f')} compiled")
    if share(row):
        cells.append(f"{share(row):.0%} of copy")
    if figure(row, OURS, "kernels"):
        cells.append(f"{figure(row, OURS, 'kernels')} kernels")
    if OURS in timings and not any("agrees" in timing for timing in timings.values()):
        notes.append("[unchecked]")
    return " ".join(filter(None, cells + notes))


def target(
    title: str, values: dict[str, float | None], mean: float | None, least: float | None = None
) -> None:
    """Print the geometric mean and the worst of some ratios, each against its target."""
    known = {key: value for key, value in values.items() if value}
    if not known:
        return

    def against(value: float, goal: float | None) -> str:
        outcome = f" ({'meets' if value >= goal else 'MISSES'} {goal:.3g})" if goal else ""
        return f"{value:.2f}{outcome}"

    worst = min(known, key=known.__getitem__)
    below = sum(value < (least or 0) for value in known.values())
    print(
        f"{title}: {against(statistics.geometric_mean(known.values()), mean)}"
        f" over {len(known)} of {len(values)}; worst {against(known[worst], least)}, {worst}"
        + (f"; {below} below" if below else "")
    )


def ratios(rows: Iterable[Row], peers: Iterable[str] = UNCOMPILED) -> dict[str, float | None]:
    return {row["key"]: ratio(row, peers) for row in rows}


def of_size(rows: Iterable[Row], size: str) -> list[Row]:
    return [row for row in rows if row["size"] == size]
