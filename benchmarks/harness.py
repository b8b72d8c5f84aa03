"""Compile every case in parallel, then time each alone on an otherwise idle machine."""

import json
import math
import os
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from time import perf_counter
from typing import Any

from benchmarks import machine, report
from benchmarks.answers import agree
from benchmarks.case import Case, Setup
from benchmarks.libraries import OURS
from benchmarks.measure import cases_of, measure, warm_up
from benchmarks.workers import Reply, Worker, stop_all

# The cores are shared out in proportion to the time that each library spends compiling.
COMPILE_WEIGHT = {OURS: 3, "cupy": 5, "torch": 1.5, "jax": 5, "torch.compile": 10, "jax.jit": 3}
# Each worker holds a CUDA context, and JAX's never give memory back.
MAX_WORKERS, MIN_CASES_PER_WORKER = 6, 4
# A peer whose rough time is this many times the case's best is not run again.
HOPELESS = 100
SAVE_SECONDS = 3


@dataclass
class Session:
    setup: Setup
    libraries: list[str] | None = None
    only: list[str] = field(default_factory=list)
    sizes: list[str] = field(default_factory=list)
    json: Path | None = None
    peers_from: Path | None = None
    profile: bool = False
    timeout: float = 60
    cores: int = os.cpu_count() or 1

    def __post_init__(self) -> None:
        self.started = self.saved = perf_counter()
        self.results: dict[str, Any] = self.setup._asdict() | {"versions": {}, "rows": []}
        self.earlier: dict[str, report.Row] = {}
        if self.peers_from:
            earlier = json.loads(self.peers_from.read_text())
            if Setup(*(earlier[name] for name in Setup._fields)) != self.setup:
                raise SystemExit(f"{self.peers_from} is of another suite, seed, device or size")
            self.earlier = {row["key"]: row for row in earlier["rows"]}
            self.results["peers_from"] = earlier["machine"]
            self.results["versions"] |= earlier["versions"]
            print(f"* Peers' figures are from an earlier run: {report.machine(earlier['machine'])}")

    def wants(self, *names: str) -> bool:
        return not self.only or any(fnmatchcase(n, glob) for n in names for glob in self.only)

    def choose(self, usual: tuple[str, ...]) -> list[str]:
        """Of the libraries that some cases are usually run on, those to run now."""
        if self.libraries:
            return [name for name in self.libraries if name in usual or name == "numpy"]
        if self.peers_from:
            return [OURS]
        return [name for name in usual if name != "cupy" or self.setup.device == "cuda"]

    def save(self) -> None:
        self.saved = perf_counter()
        if self.json:
            partial = self.json.with_suffix(".partial")
            partial.write_text(json.dumps(self.results))
            partial.replace(self.json)

    def describe_machine(self) -> None:
        if "machine" not in self.results:
            self.results["machine"] = machine.describe(self.setup)
            print(report.machine(self.results["machine"]))

    def compare(
        self, libraries: list[str], groups: tuple[str, ...] = (), device: str = ""
    ) -> list[report.Row]:
        """Time the chosen cases of the suite, or of some of its `groups`."""
        cases = [
            case
            for case in cases_of(self.setup).values()
            if self.wants(case.name, case.group, *case.tags)
            and case.size in (self.sizes or [case.size])
            and case.group in (groups or [case.group])
        ]
        if not cases:
            return []
        total = sum(COMPILE_WEIGHT.get(name, 1) for name in libraries)
        most = min(MAX_WORKERS, len(cases) // MIN_CASES_PER_WORKER)
        workers = [
            Worker(name, device or self.setup.device)
            for name in libraries
            for _ in range(
                max(1, min(most, round(self.cores * COMPILE_WEIGHT.get(name, 1) / total)))
            )
        ]
        try:
            self.describe_machine()
            warmed = self.warm_all(workers, cases)
            print(f"{len(cases)} cases compiled by {perf_counter() - self.started:.0f} s")
            return [self.time_case(case, warmed[case.key]) for case in cases]
        finally:
            self.save()
            stop_all(workers)

    def warm_all(
        self, workers: list[Worker], cases: list[Case]
    ) -> dict[str, dict[str, tuple[Worker, Reply]]]:
        """For each case and library, the worker that has compiled it and what that found."""
        queues = {worker.library: deque(case.key for case in cases) for worker in workers}
        warmed: dict[str, dict[str, tuple[Worker, Reply]]] = {case.key: {} for case in cases}

        def drain(worker: Worker) -> None:
            name, queue = worker.library, queues[worker.library]
            held: list[str] = []
            greeting = worker.ready()
            self.results["versions"][name] = greeting.get("version") or greeting["error"]
            while True:
                try:
                    key = queue.popleft()
                except IndexError:
                    return
                reply = worker.ask(warm_up, self.setup, key, timeout=self.timeout)
                warmed[key][name] = worker, reply
                if reply.get("fatal"):
                    queue.extend(held)  # What it had compiled went with the process.
                    held.clear()
                else:
                    held.append(key)
                if "error" in reply and name == OURS:
                    print(f"{key}: {reply['error']}")

        pool = ThreadPoolExecutor(len(workers))
        try:
            list(pool.map(drain, workers))
        finally:
            for queue in queues.values():
                queue.clear()
            pool.shutdown(wait=False)
        return warmed

    def time_case(self, case: Case, warmed: dict[str, tuple[Worker, Reply]]) -> report.Row:
        timings = {
            name: timing | {"earlier": True}
            for name, timing in self.earlier.get(case.key, {}).get("libraries", {}).items()
            if name != OURS
        }
        for name in sorted(warmed, key=lambda name: warmed[name][1].get("rough", 0)):
            worker, found = warmed[name]
            best = min((t["seconds"] for t in timings.values() if "seconds" in t), default=math.inf)
            rough = found.get("rough", 0)
            if name != OURS and rough > max(0.5, HOPELESS * best):
                found = found | {"error": f"not timed: about {rough:.1f} s a call"}
            elif not found.get("fatal"):
                # A failure while warming up may have come from the others' use of memory.
                kept = {field: found.get(field) for field in ("first_call", "remark")}
                found = kept | worker.ask(measure, self.setup, case.key, timeout=self.timeout)
            timings[name] = found
        ours = timings.get(OURS, {})
        for name, timing in timings.items():
            if name != OURS and "answer" in ours and "answer" in timing:
                timing["agrees"] = agree(ours["answer"], timing["answer"])
        profile = ours.pop("profile", "")
        row = {name: getattr(case, name) for name in ("key", "name", "size", "group", "tags")}
        row |= {"libraries": timings, "ceiling": self.results["machine"]["copy_bytes_per_second"]}
        self.results["rows"].append(row)
        print(report.line(row))
        if self.profile:
            print(profile or ours.get("traceback", ""))
        if perf_counter() - self.saved > SAVE_SECONDS:
            self.save()
        return row
