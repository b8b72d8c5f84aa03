"""From pytest's JUnit file to a table by chapter."""

from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

COLUMNS = ("passed", "failed", "skipped")


class Outcome(NamedTuple):
    test: str  # module[.class]::name[parameters]
    status: str
    message: str


def read(path: Path) -> list[Outcome]:
    outcomes = []
    for case in ElementTree.parse(path).iter("testcase"):
        test = f"{case.get('classname')}::{case.get('name')}"
        problems = [*case.findall("failure"), *case.findall("error")]
        if problems:
            outcomes.append(Outcome(test, "failed", problems[0].get("message", "")))
        elif case.get("name"):
            outcomes.append(
                Outcome(test, "passed" if case.find("skipped") is None else "skipped", "")
            )
    return outcomes


def render(
    outcomes: list[Outcome],
    chapter: Callable[[Outcome], str],
    excuse: Callable[[Outcome], str | None],
) -> str:
    """Return the table, the failures whose cause is known, and then each of the others."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for outcome in outcomes:
        counts[chapter(outcome)][outcome.status] += 1
    rows = [*sorted(counts.items()), ("total", Counter(x.status for x in outcomes))]
    width = max(len(name) for name, _ in [*rows, ("chapter", None)])
    lines = ["", f"{'chapter':{width}}" + "".join(f"{column:>9}" for column in COLUMNS)]
    lines += [f"{name:{width}}" + "".join(f"{row[c]:9}" for c in COLUMNS) for name, row in rows]
    failures = [x for x in outcomes if x.status == "failed"]
    for cause, count in Counter(filter(None, map(excuse, failures))).most_common():
        lines.append(f"known, {count} failed: {cause}")
    for failure in failures:
        if not excuse(failure):
            first_line = failure.message.strip().partition("\n")[0]
            lines.append(f"FAILED {failure.test}: {first_line[:160]}")
    return "\n".join(lines)
